"""Moves old finished sessions out of Redis, once their file is complete and on the disk."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

from steelyard.app import audit, timestamps
from steelyard.app.banks import bank_version
from steelyard.app.banks.bank_version import BankVersion, Item
from steelyard.app.caller import Caller
from steelyard.app.designs import compiled_tests, definitions
from steelyard.app.events import deliveries
from steelyard.app.results import records
from steelyard.app.service import Service
from steelyard.errors import NotFound
from steelyard.store import outbox
from steelyard.store.atomic_file import remove_abandoned_files, write_json_lines
from steelyard.store.banks import bank_store, designs
from steelyard.store.keys import FORMAT, BankKeys, compute_digest
from steelyard.store.records import Record
from steelyard.store.sessions import deletion, session_store
from steelyard.store.sessions.session_record import Session

SESSIONS_PER_FILE = 500
_EVENTS_PER_READ = 1_000
_CONTENT = "content"


def archive_due(service: Service) -> bool:
    """Archive one file's worth of sessions. False if none was due."""
    if not service.settings.archive_after:
        return False
    for tenant in sorted({bank.tenant for bank in bank_store.list_all_banks(service.database)}):
        for name, test in designs.read_test_index(service.database, tenant).items():
            # A test or bank that is being deleted must not hold up the others.
            with suppress(NotFound):
                due = list(islice(_due(service, tenant, test), SESSIONS_PER_FILE))
                if due and not _counts_attempts(service, tenant, name):
                    _archive(service, tenant, name, due)
                    return True
    return False


def _due(service: Service, tenant: str, test: Record) -> Iterator[Session]:
    cutoff = service.clock() - service.settings.archive_after
    for keys in map(BankKeys, test["tags"]):
        stored = session_store.iterate_test_sessions(service.database, keys, test["uid"])
        old = takewhile(lambda session: session.head["started"] < cutoff, stored)
        if (first := next(old, None)) is None:
            continue
        # Ratings, webhooks and grades read the session when their turn comes. An event becomes a
        # delivery, so events are read first.
        needed = _find_sessions_with_events(service, keys)
        needed |= deliveries.sessions_awaited(service, tenant)
        # Without a later attempt, an earlier one would pass for the latest and be graded.
        staying: set[str] = set()
        for session in chain([first], old):
            examinee = session.head.get("examinee")
            if (
                _last_change(session) < cutoff
                and session.id not in needed
                and examinee not in staying
            ):
                yield session
            elif examinee:
                staying.add(examinee)


def _find_sessions_with_events(service: Service, keys: BankKeys) -> set[str]:
    """Read the whole outbox: at `maxmemory` it cannot drain until archiving has made room."""
    session_ids: set[str] = set()
    cursor = "0-0"
    while events := outbox.read_entries_after(service.database, keys, cursor, _EVENTS_PER_READ):
        session_ids.update(event.session_id for event in events)
        cursor = events[-1].id
        if len(events) < _EVENTS_PER_READ:
            break
    return session_ids


def _last_change(session: Session) -> float:
    if session.ending is None:
        return float("inf")
    return float(max(change["at"] for change in [session.ending, *session.amendments]))


def _counts_attempts(service: Service, tenant: str, name: str) -> bool:
    """Removing a session would hand its examinee another attempt, while the test is open."""
    design = definitions.current_plan(service, tenant, name).design
    closes = (design.get("window") or {}).get("closes_at")
    closed = closes is not None and timestamps.seconds(closes) <= service.clock()
    return bool(design.get("max_attempts")) and not closed


def _archive(service: Service, tenant: str, name: str, due: list[Session]) -> None:
    folder = Path(service.settings.archive_folder, tenant, name)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / _CONTENT).mkdir(exist_ok=True)
    for directory in (folder, folder / _CONTENT):
        remove_abandoned_files(directory)
    # Named for its content, so that a second try, or a second worker, writes the same file.
    content = compute_digest(
        b"".join(session.id.encode() + session.amendment_bytes for session in due)
    )
    path = folder / f"{timestamps.rfc3339(due[0].head['started'])[:10]}-{content}.jsonl.gz"
    write_json_lines(path, (_document(service, session, folder) for session in due))
    # One script, so that a crash cannot leave part of the file's sessions to be written again.
    if count := deletion.delete_sessions(service.database, due, only_if_unchanged=True):
        caller = Caller.system(tenant, "archive")
        audit.record(service, caller, "test.archived", name, sessions=count)


def _document(service: Service, session: Session, folder: Path) -> dict[str, Any]:
    """With the items as they were, since the bank's version may go with its last session."""
    bank = compiled_tests.of(service, session).bank
    serials = dict.fromkeys(session.log["item"].tolist())
    items = [_item(service, bank, serial, folder) for serial in serials]
    return {"format": FORMAT, **records.record(service, session), "items": items}


def _item(service: Service, bank: BankVersion, serial: int, folder: Path) -> Item:
    """Content can hold megabytes of sound, so it is written once and not for each session."""
    entry = bank.entries[serial]
    if "content" not in entry:
        return entry
    name = f"{_CONTENT}/{entry['content']}.json.gz"
    if not (folder / name).exists():
        (whole,) = bank_version.whole_items(service, bank, [serial])
        write_json_lines(folder / name, [whole["content"]])
    return {**entry, "content": name}
