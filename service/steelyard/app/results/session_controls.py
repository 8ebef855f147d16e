"""The owner's controls over sessions. Each is stored in its session's history and audited."""

import secrets
from dataclasses import replace
from typing import NamedTuple

import orjson

from steelyard.app import audit, service_time
from steelyard.app.caller import Caller
from steelyard.app.designs import compiled_tests, definitions
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.results import late_acceptance, reopening
from steelyard.app.service import Service
from steelyard.app.sessions import lifecycle, step_commits
from steelyard.app.sessions.lifecycle import Sitting
from steelyard.app.sessions.timing import timers
from steelyard.errors import Conflict, InvalidInput, NotFound
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record
from steelyard.store.sessions import session_store as store
from steelyard.store.sessions.session_record import Session
from steelyard.store.sessions.timer import Timer

# Each action, and its name in the audit log.
ACTIONS = {
    "pause": "paused",
    "resume": "resumed",
    "add_time": "time_added",
    "reopen": "reopened",
    "accept": "late_answer_accepted",
}
TIMER_ACTIONS = ("pause", "resume", "add_time")


class Control(NamedTuple):
    """`seconds` belongs to add_time and reopen, and `position` to accept.

    A session applies each `request_id` once.
    """

    action: str
    reason: str = ""
    seconds: float | None = None
    position: int | None = None
    request_id: str | None = None


def control_session(service: Service, caller: Caller, session_id: str, control: Control) -> Sitting:
    entry = _create_entry(service, caller, control)
    session = _apply_control(service, caller.tenant, session_id, entry)
    if _find_entry(session, entry):
        _audit_control(service, caller, "session", session_id, control)
    return Sitting(compiled_tests.of(service, session), session)


def control_running_sessions(service: Service, caller: Caller, name: str, control: Control) -> int:
    """Apply one of TIMER_ACTIONS to a test's unfinished sessions. Returns how many it changed."""
    test, entry = (
        definitions.entry(service, caller.tenant, name),
        _create_entry(service, caller, control),
    )
    entry["scope"], changed_count = "test", 0
    # Every session is paused as of the same moment, however long the loop takes.
    paused_at = service_time.read_time(service).now
    for tag in test["tags"]:
        for session_id in store.list_open_ids(service.database, BankKeys(tag), test["uid"]):
            try:
                session = _apply_control(service, caller.tenant, session_id, entry, paused_at)
            except Conflict, NotFound:
                continue  # ended or deleted since it was listed, or of an untimed version
            changed_count += _find_entry(session, entry) is not None
    _audit_control(service, caller, "test", name, control, sessions=changed_count)
    return changed_count


def _create_entry(service: Service, caller: Caller, control: Control) -> Record:
    # An id also stops a write that is resent over a broken connection from counting twice.
    control = control._replace(request_id=control.request_id or secrets.token_hex(8))
    given = {field: value for field, value in control._asdict().items() if value is not None}
    return {**given, "by": caller.id, "at": service.clock()}


def _find_entry(session: Session, entry: Record) -> Record | None:
    controls = session.history["controls"]
    return next(
        (stored for stored in controls if stored["request_id"] == entry["request_id"]), None
    )


def _audit_control(
    service: Service, caller: Caller, scope: str, subject: str, control: Control, **details: int
) -> None:
    given = {"seconds": control.seconds, "position": control.position, "reason": control.reason}
    given = {field: value for field, value in given.items() if value}
    audit.record(service, caller, f"{scope}.{ACTIONS[control.action]}", subject, **given, **details)


def _apply_control(
    service: Service, tenant: str, session_id: str, entry: Record, paused_at: float | None = None
) -> Session:
    def commit_control(session: Session) -> bool:
        if stored := _find_entry(session, entry):
            if any(stored.get(field) != entry.get(field) for field in Control._fields):
                raise InvalidInput.at("Idempotency-Key", "This key was used with another request.")
            service.database.confirm(session.keys.prefix)
            return True
        plan, now = compiled_tests.of(service, session), service_time.read_time(service).now
        history = session.history
        history["controls"].append(entry)
        revised = replace(session, history_bytes=orjson.dumps(history))
        if entry["action"] == "accept":
            return late_acceptance.accept_late_answer(service, plan, session, revised, entry)
        if entry["action"] == "reopen":
            return reopening.reopen_session(service, plan, session, revised, entry.get("seconds"))
        if entry["action"] == "pause" and paused_at is not None:
            now = paused_at
        revised.timer = _change_timer(plan, session, entry, now)
        # Pausing one session during a test-wide pause keeps it paused after the test resumes.
        overrides_test_pause = (
            entry["action"] == "pause" and "scope" not in entry and _is_paused_by_test(session)
        )
        if revised.timer is session.timer and not overrides_test_pause:
            service.database.confirm(session.keys.prefix)
            return True
        return step_commits.save_revision(service, plan, session, revised)

    lifecycle.update_session(service, tenant, session_id, commit_control)
    return lifecycle.read(service, tenant, session_id)


def _change_timer(plan: Plan, session: Session, entry: Record, now: float) -> Timer:
    """No limit is enforced first, so added time also rescues an item whose expiry is unrecorded."""
    timer = session.timer
    if session.ending is not None:
        raise Conflict(f"The session has ended ({session.ending['reason']}). Reopen it instead.")
    if entry["action"] == "add_time":
        return timers.add_time(plan, timer, entry["seconds"])
    paused = entry["action"] == "pause"
    if timer.paused == paused:
        return timer
    if paused:
        return timer.advance_to(now)._replace(paused=True)
    if "scope" in entry and not _is_paused_by_test(session):
        return timer
    # The player hides the item during a pause, and downloads its media again afterwards.
    return timer.advance_to(now)._replace(paused=False, downloads=())


def _is_paused_by_test(session: Session) -> bool:
    pauses = [entry for entry in session.history["controls"] if entry["action"] == "pause"]
    return session.timer.paused and "scope" in pauses[-1]
