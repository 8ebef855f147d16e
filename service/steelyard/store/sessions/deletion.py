"""The steps of deletion, and the journal from which an interrupted one resumes.

Every step is idempotent, and Redis accepts it at `maxmemory`. Long steps are generators that yield
after each batch, so that a caller can interleave other work.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import batched, groupby
from typing import Literal

from steelyard.store import records
from steelyard.store.connection.database import Database, Script
from steelyard.store.keys import BANKS, BankKeys, get_tenant_key
from steelyard.store.records import Record
from steelyard.store.sessions import session_store
from steelyard.store.sessions.session_record import Session

JOURNAL = "{steelyard}:deletions"
SESSIONS_PER_BATCH = 100
KEYS_PER_SCAN = 2_000
# A deleted bank's tombstone rejects in-flight writes for this many seconds.
TOMBSTONE_SECONDS = 3_600

_SAVE = Script("save_deletion")
_UNLIST = Script("unlist")
_CLOSE_BANK = Script("close_bank")
_STOP_STARTS = Script("stop_starts")
_DELETE_SESSIONS = Script("delete_session", "versions", "cohort")

type Kind = Literal["bank", "test", "examinee"]


@dataclass(frozen=True)
class Deletion:
    """A journal entry. `target` identifies the data even after `name` has been reused.

    It is a test's directory entry, a bank's `tag`, or an examinee's session ids by bank tag.
    """

    id: str
    kind: Kind
    tenant: str
    name: str
    target: Record
    force: bool
    session_count: int
    caller_id: str
    requested_at: float


def save_deletion(database: Database, deletion: Deletion) -> None:
    database.run(_SAVE, [JOURNAL], [deletion.id, records.encode_record(asdict(deletion))])


def list_deletions(database: Database) -> list[Deletion]:
    return [Deletion(**record) for record in records.read_all_records(database, JOURNAL).values()]


def is_pending(database: Database, deletion: Deletion) -> bool:
    return bool(database.call("HEXISTS", JOURNAL, deletion.id))


def remove_deletion(database: Database, deletion: Deletion) -> None:
    database.call("HDEL", JOURNAL, deletion.id)


def delete_sessions(
    database: Database, sessions: Sequence[Session], only_if_unchanged: bool = False
) -> int:
    """Delete `sessions`, atomically for each run of one bank's sessions. Return how many existed.

    With `only_if_unchanged`, a session that has changed since it was read is not deleted.
    """
    deleted_count = 0
    for tag, bank_sessions in groupby(sessions, lambda session: session.keys.tag):
        keys = BankKeys(tag)
        script_keys = list(keys.versions)
        arguments: list[str | int | bytes] = []
        for session in bank_sessions:
            header = session.head
            script_keys += [
                keys.session(session.id),
                keys.cohort(header["uid"], header["cohort"]),
                keys.open,
                keys.get_test_sessions_key(header["uid"]),
                keys.examinee(header.get("examinee", "")),
            ]
            arguments += [session.id, header["uid"], header["bank_version"]]
            arguments += [
                session.timer_bytes if only_if_unchanged else b"*",
                session.amendment_bytes,
            ]
        deleted_count += database.run(_DELETE_SESSIONS, script_keys, arguments)
    return deleted_count


def stop_starts(database: Database, keys: BankKeys, uid: str, only_if_unused: bool) -> bool:
    script_keys = [keys.key("bank"), keys.get_test_sessions_key(uid)]
    return bool(database.run(_STOP_STARTS, script_keys, [uid, int(only_if_unused)]))


def unlist_test(database: Database, tenant: str, name: str, entry: Record) -> None:
    database.run(_UNLIST, [get_tenant_key(tenant, "tests")], [name, records.encode_record(entry)])


def purge_test(database: Database, keys: BankKeys, uid: str) -> Iterator[None]:
    """Delete the sessions, versions and counts that an unlisted test has on one bank."""
    # A concurrent definition of the test may have reopened it before it was unlisted.
    stop_starts(database, keys, uid, only_if_unused=False)
    for batch in batched(
        session_store.iterate_test_sessions(database, keys, uid), SESSIONS_PER_BATCH, strict=False
    ):
        delete_sessions(database, batch)
        yield
    yield from _delete_by_prefix(database, keys.key(f"test:{uid}:"))


def close_bank(database: Database, keys: BankKeys) -> None:
    database.run(_CLOSE_BANK, [keys.key("bank")], [])


def is_bank_closed(database: Database, keys: BankKeys) -> bool:
    return bool(database.call("HEXISTS", keys.key("bank"), "deleting"))


def purge_bank(database: Database, tenant: str, name: str, keys: BankKeys) -> Iterator[None]:
    """Unlist a closed bank and delete all its keys."""
    tombstone = keys.key("bank")
    database.run(_UNLIST, [get_tenant_key(tenant, "banks")], [name, keys.tag])
    # The second pass removes keys that in-flight requests wrote during the first.
    for _ in range(2):
        database.call("HDEL", BANKS, keys.tag)
        yield from _delete_by_prefix(database, keys.prefix, excluded_key=tombstone.encode())
    database.call("EXPIRE", tombstone, TOMBSTONE_SECONDS)


def _delete_by_prefix(database: Database, prefix: str, excluded_key: bytes = b"") -> Iterator[None]:
    cursor = b""
    while cursor != b"0":
        cursor, keys = database.call(
            "SCAN", cursor or 0, "MATCH", prefix + "*", "COUNT", KEYS_PER_SCAN
        )
        if keys := [key for key in keys if key != excluded_key]:
            database.call("UNLINK", *keys)
        yield
