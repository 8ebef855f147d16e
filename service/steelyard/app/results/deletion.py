"""Removing sessions, examinees, tests and banks. Results go only when that is asked for by name.

A deletion of several steps is journaled before the first. If an error or a crash interrupts it,
the same request or the background worker completes it.
"""

import random
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from time import monotonic

from steelyard.app import audit
from steelyard.app.banks import bank_queries
from steelyard.app.caller import Caller
from steelyard.app.designs import definitions
from steelyard.app.service import Service
from steelyard.app.sessions import lifecycle
from steelyard.errors import Conflict, Unavailable
from steelyard.store.banks import bank_store, designs
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record
from steelyard.store.sessions import deletion as store
from steelyard.store.sessions import learners, session_store
from steelyard.store.sessions.deletion import Deletion, Kind

# Until then the worker leaves a deletion to its request. Running it twice is only wasteful.
RESUME_AFTER_SECONDS = 5.0
TIME_SLICE_SECONDS = 0.05

_MAX_UNLIST_ATTEMPTS = 20


def delete_session(service: Service, caller: Caller, session_id: str) -> None:
    store.delete_sessions(service.database, [lifecycle.read(service, caller.tenant, session_id)])
    audit.record(service, caller, "session.deleted", session_id)


def delete_examinee(service: Service, caller: Caller, examinee: str) -> int:
    """Remove an examinee's sessions and practice history from every bank; return how many."""
    database = service.database
    resumed = _finish_pending(service, caller.tenant, "examinee", examinee)
    resumed_count = sum(deletion.session_count for deletion in resumed)
    session_ids = {
        keys.tag: [
            session_id for _, session_id in session_store.list_attempts(database, keys, examinee)
        ]
        for keys in bank_store.read_bank_index(database, caller.tenant).values()
    }
    count = sum(map(len, session_ids.values()))
    if count or not resumed:
        _finish(service, _begin(service, caller, "examinee", examinee, session_ids, True, count))
    return resumed_count + count


def delete_test(service: Service, caller: Caller, name: str, force: bool = False) -> None:
    resumed = _finish_pending(service, caller.tenant, "test", name)
    if resumed and designs.find_test_entry(service.database, caller.tenant, name) is None:
        return
    test = definitions.entry(service, caller.tenant, name)
    count = _count_sessions(service, test, test["tags"])
    if count and not force:
        raise Conflict(
            f"The test {name!r} has {count:,} sessions. Export them, then delete with force=true."
        )
    _finish(service, _begin(service, caller, "test", name, test, force, count))


def delete_bank(service: Service, caller: Caller, name: str, force: bool = False) -> None:
    """With `force`, the bank's tests and all their sessions go too."""
    resumed = _finish_pending(service, caller.tenant, "bank", name)
    if keys := bank_store.find_bank_keys(service.database, caller.tenant, name):
        _finish(service, _begin(service, caller, "bank", name, {"tag": keys.tag}, force))
    elif not resumed:
        raise bank_queries.missing(name)


def resume_deletions(service: Service) -> bool:
    """Advance an interrupted deletion for one time slice. False if there is none."""
    steps: Iterator[None] | None = service.memo.pop(__name__, None)
    if steps is None:
        interrupted = [
            deletion
            for deletion in store.list_deletions(service.database)
            if abs(service.clock() - deletion.requested_at) >= RESUME_AFTER_SECONDS
        ]
        if not interrupted:
            return False
        # At random, so that one whose shard is down does not block the others.
        steps = _iterate_steps(service, random.choice(interrupted))
    deadline = monotonic() + TIME_SLICE_SECONDS
    with suppress(Conflict):
        if any(monotonic() >= deadline for _ in steps):
            service.memo[__name__] = steps
    return True


def _begin(
    service: Service,
    caller: Caller,
    kind: Kind,
    name: str,
    target: Record,
    force: bool,
    session_count: int = 0,
) -> Deletion:
    deletion = Deletion(
        id=secrets.token_hex(8),
        kind=kind,
        tenant=caller.tenant,
        name=name,
        target=target,
        force=force,
        session_count=session_count,
        caller_id=caller.id,
        requested_at=service.clock(),
    )
    store.save_deletion(service.database, deletion)
    return deletion


def _finish(service: Service, deletion: Deletion) -> None:
    for _ in _iterate_steps(service, deletion):
        pass


def _finish_pending(service: Service, tenant: str, kind: Kind, name: str) -> list[Deletion]:
    """Complete the earlier deletions of `name`, and return those that were not refused."""
    finished = []
    for deletion in store.list_deletions(service.database):
        if (deletion.tenant, deletion.kind, deletion.name) == (tenant, kind, name):
            with suppress(Conflict):
                _finish(service, deletion)
                finished.append(deletion)
    return finished


def _iterate_steps(service: Service, deletion: Deletion) -> Iterator[None]:
    """Run `deletion`, yielding between batches. `Conflict` cancels it, with nothing deleted."""
    steps = {"bank": _remove_bank, "test": _remove_test, "examinee": _remove_examinee}
    try:
        yield from steps[deletion.kind](service, deletion)
    except Conflict:
        store.remove_deletion(service.database, deletion)
        raise
    if store.is_pending(service.database, deletion):
        _record_audit_entry(service, deletion)
        store.remove_deletion(service.database, deletion)


def _record_audit_entry(service: Service, deletion: Deletion) -> None:
    caller, count = Caller.system(deletion.tenant, deletion.caller_id), deletion.session_count
    # The entry must not keep the name of an examinee who was just erased.
    subject = f"{count} sessions" if deletion.kind == "examinee" else deletion.name
    details = {"sessions": count} if deletion.kind == "test" else {}
    audit.record(service, caller, f"{deletion.kind}.deleted", subject, **details)


def _remove_examinee(service: Service, deletion: Deletion) -> Iterator[None]:
    database = service.database
    for tag, session_ids in deletion.target.items():
        keys = BankKeys(tag)
        for session in session_store.read_sessions(database, keys, session_ids):
            store.delete_sessions(database, [session])
            yield
        learners.delete_learner(database, keys, deletion.name)


def _remove_test(service: Service, deletion: Deletion) -> Iterator[None]:
    test = _unlist_test(service, deletion)
    definitions.release_pin(service, test)
    for tag in test["tags"]:
        yield from store.purge_test(service.database, BankKeys(tag), test["uid"])


def _unlist_test(service: Service, deletion: Deletion) -> Record:
    """Close the test and free its name. Return its last directory entry."""
    database = service.database
    for _ in range(_MAX_UNLIST_ATTEMPTS):
        test = designs.find_test_entry(database, deletion.tenant, deletion.name)
        if test is None or test["uid"] != deletion.target["uid"]:
            return deletion.target
        if test != deletion.target:
            deletion = replace(deletion, target=test)
            store.save_deletion(database, deletion)
        # The current bank is closed last, so that a refusal leaves the test open.
        for tag in [*_list_former_tags(test), test["tag"]]:
            if not store.stop_starts(database, BankKeys(tag), test["uid"], not deletion.force):
                raise Conflict(f"A session of the test {deletion.name!r} has just started.")
        store.unlist_test(database, deletion.tenant, deletion.name, test)
    raise Unavailable(f"The test {deletion.name!r} is being changed by others.")


def _remove_bank(service: Service, deletion: Deletion) -> Iterator[None]:
    database, keys = service.database, BankKeys(deletion.target["tag"])
    if not store.is_bank_closed(database, keys):
        _check_bank_deletable(service, deletion, keys)
        store.close_bank(database, keys)
    for pending in store.list_deletions(database):
        if pending.kind == "test" and pending.target["tag"] == keys.tag:
            with suppress(Conflict):
                yield from _iterate_steps(service, pending)
    caller = Caller.system(deletion.tenant, deletion.caller_id)
    for name, test in _find_tests(service, deletion.tenant, keys).items():
        count = _count_sessions(service, test, test["tags"])
        yield from _iterate_steps(service, _begin(service, caller, "test", name, test, True, count))
    yield from store.purge_bank(database, deletion.tenant, deletion.name, keys)


def _check_bank_deletable(service: Service, deletion: Deletion, keys: BankKeys) -> None:
    database, name = service.database, deletion.name
    bank_tests = _find_tests(service, deletion.tenant, keys)
    uids = bank_store.list_test_uids(database, keys)
    if not deletion.force and any(designs.read_test_totals(database, keys, uid)[0] for uid in uids):
        raise Conflict(f"The bank {name!r} has results. Export them, then delete with force=true.")
    if not deletion.force and bank_tests:
        raise Conflict(
            f"The bank {name!r} is used by the tests {', '.join(bank_tests)}. Delete them first,"
            " or delete with force=true."
        )
    for test_name, test in bank_tests.items():
        if _count_sessions(service, test, _list_former_tags(test)):
            raise Conflict(
                f"The test {test_name!r} has results on another bank. Delete or move it."
            )


def _find_tests(service: Service, tenant: str, keys: BankKeys) -> dict[str, Record]:
    directory = designs.read_test_index(service.database, tenant)
    return {name: test for name, test in directory.items() if test["tag"] == keys.tag}


def _list_former_tags(test: Record) -> list[str]:
    return [tag for tag in test["tags"] if tag != test["tag"]]


def _count_sessions(service: Service, test: Record, tags: list[str]) -> int:
    return sum(
        designs.read_test_totals(service.database, BankKeys(tag), test["uid"])[0] for tag in tags
    )
