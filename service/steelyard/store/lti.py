"""A tenant's LTI data: platform registrations, the tool's keys, and expiring records."""

import secrets

from steelyard.store import records
from steelyard.store.connection.database import Database
from steelyard.store.keys import BankKeys, compute_digest, get_tenant_key
from steelyard.store.records import Record


def read_platforms(database: Database, tenant: str) -> dict[str, Record]:
    return records.read_all_records(database, get_tenant_key(tenant, "lti:platforms"))


def swap_platform(
    database: Database, tenant: str, identity: str, old: Record | None, new: Record | None
) -> bool:
    return records.swap_record(
        database, get_tenant_key(tenant, "lti:platforms"), identity, old, new
    )


def read_tool_keys(database: Database, tenant: str) -> Record | None:
    return records.read_record(database, get_tenant_key(tenant, "lti:tool"), "keys")


def swap_tool_keys(database: Database, tenant: str, old: Record | None, new: Record) -> bool:
    return records.swap_record(database, get_tenant_key(tenant, "lti:tool"), "keys", old, new)


class ExpiringRecordStore:
    """Expiring records of one kind, keyed by the digest of a name (a secret or a URL)."""

    def __init__(self, kind: str, ttl_seconds: int) -> None:
        self.kind, self.ttl_seconds = kind, ttl_seconds

    def _get_key(self, tenant: str, name: str) -> str:
        return get_tenant_key(tenant, f"lti:{self.kind}:{compute_digest(name.encode())}")

    def put(self, database: Database, tenant: str, record: Record, name: str | None = None) -> str:
        name = name or secrets.token_urlsafe(24)
        database.call(
            "SET",
            self._get_key(tenant, name),
            records.encode_record(record),
            "EX",
            self.ttl_seconds,
        )
        return name

    def claim(self, database: Database, tenant: str, name: str) -> bool:
        """Return True to the first caller for `name`, and False until that claim expires."""
        return bool(
            database.call("SET", self._get_key(tenant, name), 1, "NX", "EX", self.ttl_seconds)
        )

    def get(self, database: Database, tenant: str, name: str) -> Record | None:
        data = database.call("GET", self._get_key(tenant, name))
        return None if data is None else records.decode_record(data)

    def take(self, database: Database, tenant: str, name: str) -> Record | None:
        """Read and delete the record atomically, so at most one caller receives it."""
        data = database.call("GETDEL", self._get_key(tenant, name))
        return None if data is None else records.decode_record(data)


def add_course_session(
    database: Database, keys: BankKeys, uid: str, course: str, id: str, started_at: float
) -> bool:
    """Add session `id` to `course`. Return False if it was already a member."""
    return bool(database.call("ZADD", _get_course_key(keys, uid, course), repr(started_at), id))


def list_course_sessions(
    database: Database, keys: BankKeys, uid: str, course: str
) -> list[tuple[float, str]]:
    """Return (start time, session id) for the sessions of test `uid` in `course`."""
    ids_and_scores = database.call(
        "ZRANGE", _get_course_key(keys, uid, course), 0, -1, "WITHSCORES"
    )
    return [
        (float(started_at), id.decode())
        for id, started_at in zip(ids_and_scores[::2], ids_and_scores[1::2], strict=True)
    ]


def is_course_session(
    database: Database, keys: BankKeys, uid: str, course: str, session_id: str
) -> bool:
    return database.call("ZSCORE", _get_course_key(keys, uid, course), session_id) is not None


def read_link(database: Database, tenant: str, link: str) -> Record | None:
    return records.read_record(database, get_tenant_key(tenant, "lti:links"), link)


def swap_link(database: Database, tenant: str, link: str, old: Record | None, new: Record) -> bool:
    return records.swap_record(database, get_tenant_key(tenant, "lti:links"), link, old, new)


def join_link(database: Database, keys: BankKeys, uid: str, session_id: str, link: str) -> None:
    database.call("RPUSH", _get_links_key(keys, uid, session_id), link)


def read_joined_links(database: Database, keys: BankKeys, uid: str, session_id: str) -> list[str]:
    """Return the resource links that resumed the session, oldest first."""
    links = database.call("LRANGE", _get_links_key(keys, uid, session_id), 0, -1)
    return [link.decode() for link in links]


def _get_links_key(keys: BankKeys, uid: str, session_id: str) -> str:
    return keys.key(f"test:{uid}:links:{session_id}")


def get_grades_key(keys: BankKeys, uid: str) -> str:
    return keys.key(f"test:{uid}:grades")


def _get_course_key(keys: BankKeys, uid: str, course: str) -> str:
    return keys.key(f"test:{uid}:course:{course}")
