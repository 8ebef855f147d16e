"""Letting an examinee continue a session that ended before its stop rule held."""

import struct
from dataclasses import replace
from functools import partial

import orjson

from steelyard.app.designs import compiled_tests, definitions
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.results import rescoring
from steelyard.app.service import Service
from steelyard.app.sessions import attempts, late_answers, step_commits
from steelyard.app.sessions.modes import adaptive_mode
from steelyard.app.sessions.modes.step_decision import Turn
from steelyard.app.sessions.timing import timers, windows
from steelyard.errors import Conflict, InvalidInput
from steelyard.store.sessions import session_store as store
from steelyard.store.sessions.session_record import Session
from steelyard.store.sessions.session_store import CandidateList
from steelyard.store.sessions.timer import PLAYER, Timer

_REOPENABLE_REASONS = ("time_limit", "abandoned", "finished_early")


def is_reopenable(session: Session) -> bool:
    reason = session.ending and session.ending["reason"]
    return reason in _REOPENABLE_REASONS and not session.is_void


def reopen_session(
    service: Service, plan: Plan, session: Session, revised: Session, seconds: float | None
) -> bool:
    """`revised` copies `session` with the history to store. False if `session` has changed."""
    ending = session.ending
    if ending is None:
        raise Conflict("The session has not ended.")
    if not is_reopenable(session):
        state = "is void" if session.is_void else f"ended with {ending['reason']}"
        raise Conflict(f"The session {state}. Only {', '.join(_REOPENABLE_REASONS)} can be undone.")
    known_attempts: int | None = None
    unopened: list[Session] = []
    if examinee := session.head.get("examinee"):
        # Read before the check, so that the script detects a start that the check missed.
        known_attempts = len(store.list_attempts(service.database, session.keys, examinee))
        unopened = _check_other_attempts(service, plan, session)
    history_bytes = _archive_ending(
        revised, rescoring.rescore_rekeyed_steps(service, plan, session)
    )
    reopened = replace(revised, ending=None, amendment_bytes=b"", history_bytes=history_bytes)
    closure = windows.find_closure(service, plan, reopened)
    if closure and closure.reason == "closed":
        raise Conflict(f"The test closed at {closure.at}. Extend its window first.")
    reopened.timer = _restart_timer(plan, session, seconds, timers.read_time(service, plan).now)
    now, unanswered = service.clock(), session.unanswered
    if unanswered is not None:
        if adaptive_mode.exceeds_max_items(plan, reopened, unanswered):
            raise Conflict("The session has no item left to give (max_items).")
        turn = Turn(*session.latest[:2], offer=CandidateList(struct.pack("<i", unanswered)))
    elif (turn := adaptive_mode.next_turn(service, plan, reopened, reopened.log, now)).stop:
        raise Conflict(f"The session has no item left to give ({turn.stop}).")
    for link in unopened:
        if not step_commits.close(
            service, compiled_tests.of(service, link), link, "abandoned", now
        ):
            return False
    due = timers.get_due_time(service, plan, reopened, reopened.timer)
    send = partial(
        store.reopen_session,
        *(service.database, session, reopened),
        due=due,
        cohort_size=plan.engine.cohort_size,
        known_attempts=known_attempts,
    )
    return step_commits.commit(plan, reopened, turn, b"", now, send) == b"done"


def _check_other_attempts(service: Service, plan: Plan, session: Session) -> list[Session]:
    """Raise Conflict for a running or later attempt. Returns the unopened links to be ended."""
    head = session.head
    test = definitions.entry(service, head["tenant"], plan.name)
    used: list[Session] = []
    unopened: list[Session] = []
    is_past_session = False
    for other in attempts.list_sessions(service, test, head["examinee"]):
        if other.id == session.id:
            is_past_session = True
        elif other.is_unopened:
            unopened.append(other)
        elif other.uses_attempt:
            # Within a bank the stored order is exact, even if the clock has stepped back.
            is_same_bank = other.keys.tag == session.keys.tag
            is_later = is_past_session if is_same_bank else other.head["started"] > head["started"]
            if is_later or other.ending is None:
                kind = "later" if is_later else "running"
                raise Conflict(f"The examinee has a {kind} session of this test: {other.id}.")
            used.append(other)
    if session.is_expired_link:
        attempts.check_limit(definitions.current_plan(service, head["tenant"], plan.name), used)
    return unopened


def _archive_ending(session: Session, rescored: list[tuple[int, int]]) -> bytes:
    """Move the ending, its amendments and a late answer to its pending item into the history."""
    assert session.ending is not None
    history = session.history
    ending = {"length": session.length, **session.ending, "amendments": session.amendments}
    if rescored:
        counts = {"length": session.length, "withdrawals": session.withdrawal_count}
        ending["rescored"] = {**counts, "scores": rescored}
    if late := late_answers.get_late_answer(session, session.length + 1):
        history["late_answers"].remove(late)
        ending["late_answer"] = late
    history["endings"].append(ending)
    return orjson.dumps(history)


def _restart_timer(plan: Plan, session: Session, seconds: float | None, now: float) -> Timer:
    timer = session.timer
    elapsed = 0.0 if timer.channel is None else timer.elapsed
    # The time between the deadline and the closing of the session is not owed.
    overrun = elapsed - timers.get_test_limit(plan, session)
    assert session.ending is not None
    if not seconds and (overrun >= 0 or session.ending["reason"] == "time_limit"):
        raise InvalidInput.at("/seconds", "The session has no time left: give seconds to add.")
    in_player = timer.channel == PLAYER
    timer = timer._replace(
        since=now,
        elapsed=elapsed,
        paused=False,
        waiting=timer.waiting or (in_player and timers.is_timed(plan)),
        item_start=elapsed,
        item_open=not (in_player and "item_seconds" in plan.timing),
        downloads=(),
        extra_test_seconds=timer.extra_test_seconds + max(overrun, 0.0),
        extra_item_seconds=0.0,
    )
    return timers.add_time(plan, timer, seconds) if seconds else timer
