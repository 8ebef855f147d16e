"""A bank's event stream. Each consumer has its own cursor, so none blocks another."""

from collections.abc import Sequence
from typing import NamedTuple

from steelyard.store.connection.database import Database, Script
from steelyard.store.keys import BankKeys

_ADVANCE = Script("advance_cursor", "cursor")
_PEEK = Script("peek_work")


class OutboxEntry(NamedTuple):
    id: str
    kind: str
    session_id: str


class Cursor(NamedTuple):
    """The arguments of `advance_cursor` in cursor.lua. Pass `key` in the script's KEYS."""

    key: str
    consumer: str
    before: str
    after: str


class PendingWork(NamedTuple):
    events: int
    open_sessions: int
    overdue: list[str]


def peek_pending_work(database: Database, keys: BankKeys, now: float, limit: int) -> PendingWork:
    events, open_sessions, overdue = database.run(
        _PEEK, [keys.outbox, keys.open], [repr(now), limit], write=False
    )
    return PendingWork(events, open_sessions, [session_id.decode() for session_id in overdue])


def read_cursors(database: Database, keys: BankKeys, consumers: Sequence[str]) -> list[str]:
    entry_ids = database.call("HMGET", keys.key("cursors"), *consumers)
    return [entry_id.decode() if entry_id else "0-0" for entry_id in entry_ids]


def read_entries_after(
    database: Database, keys: BankKeys, after_id: str, limit: int
) -> list[OutboxEntry]:
    entries = database.call("XRANGE", keys.outbox, f"({after_id}", "+", "COUNT", limit)
    return [
        OutboxEntry(id.decode(), kind.decode(), session.decode()) for id, (kind, session) in entries
    ]


def advance_cursor(database: Database, keys: BankKeys, cursor: Cursor) -> None:
    database.run(_ADVANCE, [cursor.key, keys.outbox], cursor[1:])


def trim_stream(database: Database, keys: BankKeys, consumers: Sequence[str]) -> None:
    """Delete the events that all `consumers` have processed."""
    consumed_ids = (
        tuple(map(int, entry_id.split("-"))) for entry_id in read_cursors(database, keys, consumers)
    )
    milliseconds, sequence = min(consumed_ids)
    database.call("XTRIM", keys.outbox, "MINID", f"{milliseconds}-{sequence + 1}")
