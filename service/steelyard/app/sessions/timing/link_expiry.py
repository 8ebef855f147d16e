"""Brings the due times of unopened links forward when their test's window changes."""

from contextlib import suppress
from itertools import batched

from steelyard.app.designs import compiled_tests
from steelyard.app.service import Service
from steelyard.app.sessions.timing import timers, windows
from steelyard.errors import NotFound
from steelyard.store.banks import designs
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record
from steelyard.store.sessions import session_store as store

_BATCH_SIZE = 200


def reschedule_links(service: Service, tenant: str, digests: dict[str, str]) -> None:
    """`digests` has, by test uid, the version that was last handled here, and is updated.

    A due time that has become too early needs nothing: `close_if_overdue` postpones it.
    """
    tests = designs.read_test_index(service.database, tenant).values()
    for test in tests:
        if test["version"] > 1 and digests.get(test["uid"]) != test["digest"]:
            with suppress(NotFound):  # the test is being deleted
                _reschedule_test(service, test)
            digests[test["uid"]] = test["digest"]
    for uid in digests.keys() - {test["uid"] for test in tests}:
        del digests[uid]


def _reschedule_test(service: Service, test: Record) -> None:
    window = windows.read_test_window(service, test)
    for keys in map(BankKeys, test["tags"]):
        ids = store.list_open_ids(service.database, keys, test["uid"])
        for batch in batched(ids, _BATCH_SIZE, strict=False):
            due_times = {
                session.id: timers.get_due_time(
                    service, compiled_tests.of(service, session), session, session.timer, window
                )
                for session in store.read_sessions(service.database, keys, batch)
                if session.is_unopened
            }
            store.lower_due_times(service.database, keys, due_times)
