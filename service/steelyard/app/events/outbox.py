"""Hands what happened to sessions to those who act on it, in order and at least once."""

from collections.abc import Callable
from typing import NamedTuple

from steelyard.app.service import Service
from steelyard.store import outbox as store
from steelyard.store.banks.bank_store import BankName
from steelyard.store.outbox import Cursor
from steelyard.store.sessions import session_store
from steelyard.store.sessions.session_record import Session

BATCH = 200


class Event(NamedTuple):
    """`kind` is finished, corrected, voided, reopened or refinished (ended after reopening).

    `session` is as it stands now, not as it was, so it may have no ending.
    """

    id: str
    kind: str
    session: Session


class Batch(NamedTuple):
    """Events of one bank. Those of sessions deleted since are left out.

    The same batch may come again, or reach two workers. A consumer that must act exactly once makes
    its writes in a script that first calls `advance_cursor` (cursor.lua) with `cursor`.
    """

    bank: BankName
    events: list[Event]
    cursor: Cursor


Consumer = Callable[[Service, Batch], None]


def deliver(service: Service, bank: BankName, name: str, consumer: Consumer) -> bool:
    """Give one consumer its next batch. False if there was none."""
    database, keys = service.database, bank.keys
    (place,) = store.read_cursors(database, keys, [name])
    entries = store.read_entries_after(database, keys, place, BATCH)
    if not entries:
        return False
    ids = list({entry.session_id for entry in entries})
    found = {session.id: session for session in session_store.read_sessions(database, keys, ids)}
    events = [Event(e.id, e.kind, found[e.session_id]) for e in entries if e.session_id in found]
    cursor = Cursor(keys.key("cursors"), name, place, entries[-1].id)
    consumer(service, Batch(bank, events, cursor))
    store.advance_cursor(database, keys, cursor)
    return True
