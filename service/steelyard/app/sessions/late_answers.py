"""Answers that arrive after their deadline. They do not count until the owner accepts them."""

from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.service import Service
from steelyard.app.sessions import step_commits
from steelyard.store.records import Record
from steelyard.store.sessions.session_record import TIMED_OUT, Session


def get_late_answer(session: Session, position: int) -> Record | None:
    return next((late for late in session.late_answers if late["position"] == position), None)


def get_expired_item(session: Session) -> int | None:
    """The item that was pending when the test's time expired."""
    timed_out = session.ending is not None and session.ending["reason"] == "time_limit"
    return session.unanswered if timed_out else None


def find_expired_position(session: Session, item: int, position: int | None) -> int | None:
    """Where `item` timed out, if that matches `position` and has no marked late answer yet."""
    log = session.log
    positions = (
        np.flatnonzero((log["item"] == item) & (log["flags"] & TIMED_OUT != 0)) + 1
    ).tolist()
    if get_expired_item(session) == item:
        positions.append(session.length + 1)
    matches = (expired for expired in positions if position in (None, expired))
    marked = {late["position"] for late in session.late_answers if late["score"] is not None}
    return next((expired for expired in matches if expired not in marked), None)


def store_late_answer(
    service: Service,
    plan: Plan,
    session: Session,
    position: int,
    item: int,
    answer: Any,
    score: int | None,
    now: float,
) -> bool:
    """False if the session changed since it was read.

    `score` is None for an unreadable answer, which only a readable one replaces.
    """
    if score is None and get_late_answer(session, position):
        return True
    late = {"position": position, "item": item, "answer": answer, "score": score, "at": now}
    late["late_seconds"] = round(max(now - _get_expiry_time(session, position), 0.0), 3)
    history = session.history
    others = [stored for stored in history["late_answers"] if stored["position"] != position]
    history["late_answers"] = [*others, late]
    revised = replace(session, history_bytes=orjson.dumps(history))
    return step_commits.save_revision(service, plan, session, revised)


def _get_expiry_time(session: Session, position: int) -> float:
    """A session that was stored without a timer has only the time at which the expiry was found."""
    if expired_at := dict(session.timer.expiries).get(position):
        return expired_at
    if position <= session.length:
        return float(session.log["time"][position - 1])
    assert session.ending is not None
    return float(session.ending["at"])
