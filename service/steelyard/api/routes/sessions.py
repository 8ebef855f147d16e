"""Sessions."""

from typing import Any

from steelyard.api.routing import Call, route
from steelyard.app.results import corrections, deletion, records, session_controls
from steelyard.app.results.session_controls import Control
from steelyard.app.sessions import creation, lifecycle, session_views
from steelyard.app.sessions.lifecycle import Sitting
from steelyard.errors import InvalidInput
from steelyard.schemas.common import PageQuerySchema, page_of
from steelyard.schemas.session_controls import (
    AcceptSchema,
    AddTimeSchema,
    ControlledSchema,
    ControlSchema,
    ReopenSchema,
)
from steelyard.schemas.sessions import (
    DeletedSchema,
    ReplaySchema,
    ResponseSchema,
    SessionRecordSchema,
    SessionSchema,
    SessionSummarySchema,
    StartSchema,
    VoidSchema,
)

SummaryPageSchema = page_of(SessionSummarySchema)


def _shown(call: Call, sitting: Sitting) -> dict[str, Any]:
    shown = session_views.view(call.service, *sitting)
    if sitting.plan.bank.has_content:
        shown["launch_url"] = call.base_url + session_views.launch_path(sitting.session)
    return shown


def _read_idempotency_key(call: Call) -> str:
    key: str = call.environ.get("HTTP_IDEMPOTENCY_KEY", "").strip().strip('"')
    if len(key) > 255:
        raise InvalidInput.at("Idempotency-Key", "Use at most 255 characters.")
    return key


def _read_control(call: Call, action: str) -> Control:
    return Control(action, **call.body, request_id=_read_idempotency_key(call))


def _control_session(call: Call, session: str, action: str) -> dict[str, Any]:
    control = _read_control(call, action)
    return _shown(
        call, session_controls.control_session(call.service, call.caller, session, control)
    )


def _control_test(call: Call, test: str, action: str) -> dict[str, int]:
    control = _read_control(call, action)
    count = session_controls.control_running_sessions(call.service, call.caller, test, control)
    return {"sessions": count}


@route(
    "POST",
    "/v1/tests/{test}/sessions",
    access="deliver",
    body=StartSchema,
    response=SessionSchema,
    status=201,
    headers=["Idempotency-Key"],
)
def start_session(call: Call, test: str) -> Any:
    """Start a session.

    A named examinee with an unfinished session of this test gets that one back.
    """
    key, asked = _read_idempotency_key(call), creation.Start(**call.body)
    sitting, resumed = creation.start(call.service, call.tenant, test, asked, key)
    return {**_shown(call, sitting), "resumed": resumed}


@route("GET", "/v1/tests/{test}/sessions", query=PageQuerySchema, response=SummaryPageSchema)
def list_sessions(call: Call, test: str) -> Any:
    """List a test's sessions, newest first."""
    return records.page_of_test(call.service, call.tenant, test, **call.query)


@route("GET", "/v1/sessions/{session}", access="deliver", response=SessionSchema)
def get_session(call: Call, session: str) -> Any:
    """Read a session as its examinee would find it.

    An item whose time has expired is closed, unless the clock is `not_started`. To watch a timed
    session without that effect, read its record.
    """
    return _shown(call, lifecycle.resume(call.service, call.tenant, session))


@route(
    "POST",
    "/v1/sessions/{session}/responses",
    access="deliver",
    body=ResponseSchema,
    response=SessionSchema,
    shortcut=True,
)
def respond(call: Call, session: str) -> Any:
    """Answer the pending item.

    Sending the same response again is harmless. A different one, or one to another item, is a 409.
    """
    response = lifecycle.Response(**call.body)
    return _shown(call, lifecycle.respond(call.service, call.tenant, session, response))


@route("POST", "/v1/sessions/{session}/finish", access="deliver", response=SessionSchema)
def finish_session(call: Call, session: str) -> Any:
    """End a session now.

    If its stopping rule is not yet met, the result is incomplete.
    """
    return _shown(call, lifecycle.finish(call.service, call.tenant, session))


@route("GET", "/v1/sessions/{session}/record", response=SessionRecordSchema)
def get_record(call: Call, session: str) -> Any:
    """Read a session's steps, its design and every result that it has had."""
    return records.record(call.service, lifecycle.read(call.service, call.tenant, session))


@route("GET", "/v1/sessions/{session}/replay", response=ReplaySchema)
def replay_session(call: Call, session: str) -> Any:
    """Score a session again from its log, and compare."""
    return records.replay(call.service, lifecycle.read(call.service, call.tenant, session))


@route("POST", "/v1/sessions/{session}/void", body=VoidSchema, response=SessionSchema)
def void_session(call: Call, session: str) -> Any:
    """Void a session's result, keeping its record."""
    return _shown(call, corrections.void(call.service, call.caller, session, call.body["reason"]))


@route("POST", "/v1/sessions/{session}/pause", body=ControlSchema, response=SessionSchema)
def pause_session(call: Call, session: str) -> Any:
    """Stop a session's clocks, and reject its responses until it is resumed."""
    return _control_session(call, session, "pause")


@route("POST", "/v1/sessions/{session}/resume", body=ControlSchema, response=SessionSchema)
def resume_session(call: Call, session: str) -> Any:
    """Resume a paused session."""
    return _control_session(call, session, "resume")


@route(
    "POST",
    "/v1/sessions/{session}/add-time",
    body=AddTimeSchema,
    response=SessionSchema,
    headers=["Idempotency-Key"],
)
def add_session_time(call: Call, session: str) -> Any:
    """Add time to an unfinished session."""
    return _control_session(call, session, "add_time")


@route(
    "POST",
    "/v1/sessions/{session}/reopen",
    body=ReopenSchema,
    response=SessionSchema,
    headers=["Idempotency-Key"],
)
def reopen_session(call: Call, session: str) -> Any:
    """Continue a session that ran out of time, was abandoned or was finished early.

    Its result is withdrawn, and stays in its record.
    """
    return _control_session(call, session, "reopen")


@route("POST", "/v1/sessions/{session}/accept", body=AcceptSchema, response=SessionSchema)
def accept_late_answer(call: Call, session: str) -> Any:
    """Count one of the `late_answers` in a session's record. A result is reissued."""
    return _control_session(call, session, "accept")


@route("POST", "/v1/tests/{test}/pause", body=ControlSchema, response=ControlledSchema)
def pause_test(call: Call, test: str) -> Any:
    """Pause every unfinished session of a test."""
    return _control_test(call, test, "pause")


@route("POST", "/v1/tests/{test}/resume", body=ControlSchema, response=ControlledSchema)
def resume_test(call: Call, test: str) -> Any:
    """Resume the sessions that pausing the test has stopped.

    A session that was paused by itself stays paused.
    """
    return _control_test(call, test, "resume")


@route(
    "POST",
    "/v1/tests/{test}/add-time",
    body=AddTimeSchema,
    response=ControlledSchema,
    headers=["Idempotency-Key"],
)
def add_test_time(call: Call, test: str) -> Any:
    """Add time to every unfinished session of a test."""
    return _control_test(call, test, "add_time")


@route("DELETE", "/v1/sessions/{session}", status=204)
def delete_session(call: Call, session: str) -> None:
    """Delete a session."""
    deletion.delete_session(call.service, call.caller, session)


@route("GET", "/v1/examinees/{examinee}", query=PageQuerySchema, response=SummaryPageSchema)
def list_examinee_sessions(call: Call, examinee: str) -> Any:
    """List an examinee's sessions in all tests, oldest first."""
    return records.page_of_examinee(call.service, call.tenant, examinee, **call.query)


@route("DELETE", "/v1/examinees/{examinee}", response=DeletedSchema)
def delete_examinee(call: Call, examinee: str) -> Any:
    """Delete an examinee's sessions and practice history."""
    return {"sessions": deletion.delete_examinee(call.service, call.caller, examinee)}
