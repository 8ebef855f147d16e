"""Committing one step of a session. Each function changes the session only if the store did."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.service import Service
from steelyard.app.sessions.modes import adaptive_mode
from steelyard.app.sessions.modes.step_decision import Turn
from steelyard.app.sessions.timing import timers
from steelyard.errors import Conflict, Unavailable
from steelyard.store.records import Record
from steelyard.store.sessions import session_store as store
from steelyard.store.sessions.session_record import (
    PACKED_STEP,
    PRETEST,
    STEP,
    TIMED_OUT,
    WITHDRAWN,
    Session,
)
from steelyard.store.sessions.session_store import CandidateList, Outcome
from steelyard.store.sessions.timer import Timer

_OFFERS = 50


def take(
    service: Service,
    plan: Plan,
    session: Session,
    score: int,
    flags: int,
    answer: Any,
    now: float,
    stop: str | None = None,
) -> bool:
    """Log the pending item, then move on or `stop`. False if the session has changed."""
    item = session.pending
    assert item is not None
    if adaptive_mode.is_trial_item(plan, item):
        flags |= PRETEST
    known = (item, score, flags, session.withdrawal_count)
    log = np.frombuffer(session.log_bytes + PACKED_STEP.pack(*known, np.nan, np.nan, now), STEP)
    turn = adaptive_mode.next_turn(service, plan, session, log, now)
    if stop and not turn.stop:
        turn = turn._replace(stop=adaptive_mode.rules_met(plan, session, log) or stop)
    step = PACKED_STEP.pack(*known, turn.theta, turn.se, now)
    line = b"" if answer is None else orjson.dumps(answer)
    is_response = not flags & (TIMED_OUT | WITHDRAWN)
    service_now = timers.read_time(service, plan).now
    timer = timers.start_next_item(plan, session.timer, service_now, is_response)
    due = timers.get_due_time(service, plan, session, timer)

    def send(then: CandidateList | Record) -> Outcome:
        return store.advance_session(
            service.database, session, step, line, then, timer, due, turn.learned
        )

    if commit(plan, session, turn, step, now, send) != b"done":
        return False
    session.log_bytes += step
    session.answer_lines += line + b"\n"
    return True


def close(service: Service, plan: Plan, session: Session, reason: str, now: float) -> bool:
    """End a session without its pending item. False if it changed since it was read."""
    reason = adaptive_mode.rules_met(plan, session, session.log) or reason
    timer = session.timer.advance_to(timers.read_time(service, plan).now)
    return _commit_without_step(service, plan, session, Turn(np.nan, np.nan, reason), timer, now)


def replace_pending(service: Service, plan: Plan, session: Session, timer: Timer) -> bool:
    """Select the pending item again, with the exclusions of `timer.channel`, and store `timer`."""
    now = service.clock()
    turn = adaptive_mode.next_turn(service, plan, replace(session, _timer=timer), session.log, now)
    if turn.stop and not session.length:
        raise Conflict("This test has no questions that this page can show.")
    return _commit_without_step(service, plan, session, turn, timer, now)


def _commit_without_step(
    service: Service, plan: Plan, session: Session, turn: Turn, timer: Timer, now: float
) -> bool:
    due = timers.get_due_time(service, plan, session, timer)

    def send(then: CandidateList | Record) -> Outcome:
        return store.advance_session(service.database, session, b"", b"", then, timer, due)

    return commit(plan, session, turn, b"", now, send) == b"done"


def save_timer(service: Service, plan: Plan, session: Session, timer: Timer) -> bool:
    return save_revision(service, plan, session, replace(session, _timer=timer))


def save_revision(
    service: Service, plan: Plan, session: Session, revised: Session, event: str = ""
) -> bool:
    """Store a changed copy of `session`. False if the session has changed since it was read."""
    due = timers.get_due_time(service, plan, session, revised.timer)
    return store.revise_session(service.database, session, revised, due, event)


def close_revision(
    service: Service, plan: Plan, session: Session, revised: Session, reason: str
) -> bool:
    """Store a changed copy of a running `session` and end it, in one commit. False if stale."""
    service_now = timers.read_time(service, plan).now
    revised.timer = revised.timer.advance_to(service_now)
    ending = _ending(plan, revised, b"", reason, service.clock())
    if not store.revise_session(service.database, session, revised, service_now, ending=ending):
        return False
    session.pending, session.ending, session.form = None, ending, b""
    return True


def commit(
    plan: Plan,
    session: Session,
    turn: Turn,
    step: bytes,
    now: float,
    send: Callable[[CandidateList | Record], Outcome],
) -> bytes:
    """Send a turn's ending, or its offers until the store takes one. Returns the store's status."""
    if turn.stop is not None:
        ending = _ending(plan, session, step, turn.stop, now)
        status = send(ending).status
        if status == b"done":
            session.pending, session.ending, session.form = None, ending, b""
        return status
    offer = turn.offer
    assert offer is not None
    for _ in range(_OFFERS):
        status, detail = send(offer)
        if status == b"done":
            session.pending, session.form = detail, offer.form or session.form
        if status != b"capped":
            return status
        assert turn.reoffer is not None
        offer = turn.reoffer(detail)
    raise Unavailable("Other sessions keep taking the items that this one could have.")


def _ending(plan: Plan, session: Session, step: bytes, reason: str, now: float) -> Record:
    log = np.frombuffer(session.log_bytes + step, STEP)
    scores = session.compute_scores(log)
    unanswered = None if step else session.pending
    assessment = adaptive_mode.assess_ending(plan, session, log, reason, unanswered)
    ending = {
        "reason": reason,
        "at": now,
        "length": len(log),
        "withdrawals": session.withdrawal_count,
        **adaptive_mode.issue_result(plan, session, log, scores, assessment),
    }
    if unanswered is not None:
        ending["unanswered"] = unanswered
    if reason == "time_limit":
        ending["expired_at"] = session.timer.expiries[-1][1]
    return ending
