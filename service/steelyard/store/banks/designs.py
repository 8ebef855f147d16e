"""Tests: a tenant's index by name, and the design versions, stored under the bank's hash tag."""

from steelyard.errors import NotFound
from steelyard.store import records
from steelyard.store.connection.capacity import reserve_memory
from steelyard.store.connection.database import Database
from steelyard.store.keys import BankKeys, compute_digest, get_tenant_key
from steelyard.store.records import Record


def find_test_entry(database: Database, tenant: str, name: str) -> Record | None:
    return records.read_record(database, get_tenant_key(tenant, "tests"), name)


def read_test_index(database: Database, tenant: str) -> dict[str, Record]:
    return dict(sorted(records.read_all_records(database, get_tenant_key(tenant, "tests")).items()))


def swap_test_entry(
    database: Database, tenant: str, name: str, old: Record | None, new: Record | None
) -> bool:
    return records.swap_record(database, get_tenant_key(tenant, "tests"), name, old, new)


def save_version(database: Database, keys: BankKeys, version: Record) -> str:
    body = records.encode_record(version)
    name = compute_digest(body)
    with reserve_memory(database, keys.prefix, len(body)):
        database.batch(
            [
                ("HSET", _get_versions_key(keys, version["uid"]), name, body),
                ("HSET", keys.key("bank"), f"test:{version['uid']}", version["name"]),
            ]
        )
    return name


def read_version(database: Database, keys: BankKeys, uid: str, name: str) -> Record:
    version = records.read_record(database, _get_versions_key(keys, uid), name)
    if version is None:
        raise NotFound("That test has been deleted.")
    return version


def list_versions(database: Database, keys: BankKeys, uid: str) -> list[Record]:
    return list(records.read_all_records(database, _get_versions_key(keys, uid)).values())


def read_test_counts(database: Database, keys: BankKeys, uid: str) -> dict[str, int]:
    """Return the lifetime counts: `starts`, `breaches`, and the exposure count of each serial."""
    reply = database.call("HGETALL", keys.get_test_counts_key(uid))
    return {
        field.decode(): int(count) for field, count in zip(reply[::2], reply[1::2], strict=True)
    }


def read_test_totals(database: Database, keys: BankKeys, uid: str) -> tuple[int, int]:
    """Return the number of stored sessions and of forced exposure cap breaches."""
    session_count, breaches = database.batch(
        [
            ("ZCARD", keys.get_test_sessions_key(uid)),
            ("HGET", keys.get_test_counts_key(uid), "breaches"),
        ]
    )
    return session_count, int(breaches or 0)


def _get_versions_key(keys: BankKeys, uid: str) -> str:
    return keys.key(f"test:{uid}:versions")
