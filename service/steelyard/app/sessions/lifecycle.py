"""Taking a test: reading a session, answering, and finishing."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from steelyard.app import service_time
from steelyard.app.banks import bank_version
from steelyard.app.designs import compiled_tests
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.service import Service
from steelyard.app.sessions import bank_moves, late_answers, session_cache, step_commits
from steelyard.app.sessions.timing import timers, windows
from steelyard.domain import marking
from steelyard.errors import Conflict, InvalidInput, NotFound, Unavailable
from steelyard.store.keys import TAG_LENGTH, BankKeys
from steelyard.store.sessions import session_store as store
from steelyard.store.sessions.session_record import SKIPPED, TIMED_OUT, UNSCORED, WITHDRAWN, Session
from steelyard.store.sessions.timer import API, PLAYER

_SESSION_ID = re.compile(r"s[0-9a-f]{43}")
_ATTEMPTS = 25


class Sitting(NamedTuple):
    plan: Plan
    session: Session


class Response(NamedTuple):
    """One of `score`, `answer` and `skip` is given."""

    item: str
    position: int | None = None
    score: int | None = None
    answer: Any = None
    skip: bool = False


def find(service: Service, session_id: str) -> Session | None:
    """A session of any tenant. The caller must check that it may be shown."""
    if not _SESSION_ID.fullmatch(session_id):
        return None
    session = store.read_session(service.database, session_id)
    if session is None:
        # A deposed primary lacks new sessions. That must be a 503, not a final 404.
        service.database.confirm(BankKeys(session_id[:TAG_LENGTH]).prefix)
    return session


def read(service: Service, tenant: str, session_id: str) -> Session:
    """A session as it is stored. Looking does not run its clocks."""
    session = find(service, session_id)
    if session is None or session.head["tenant"] != tenant:
        raise NotFound("There is no such session.")
    return session


def resume(service: Service, tenant: str, session_id: str) -> Sitting:
    """A session as its examinee finds it, with time limits and withdrawals applied."""
    for plan, session, now in _readings(service, tenant, session_id):
        if bank_moves.apply_withdrawals(service, plan, session):
            continue
        if _enforce_time_limits(service, plan, session, now) and (
            session.pending not in session.withdrawn()
            or step_commits.take(service, plan, session, UNSCORED, WITHDRAWN, None, now)
        ):
            return Sitting(plan, session)
    raise _contended()


def respond(
    service: Service, tenant: str, session_id: str, response: Response, known: Session | None = None
) -> Sitting:
    """Record a response once, however often it is sent.

    `known` is the session as the caller has just found it, to be tried before a fresh reading.
    """
    if (response.score is not None) + (response.answer is not None) + response.skip != 1:
        raise InvalidInput.at("/score", "Give exactly one of score, answer and skip.")
    answer = marking.canonicalize_answer(response.answer)
    known = known or session_cache.take(service, session_id)
    if known and (sitting := _respond_to_known(service, tenant, known, response, answer)):
        return sitting
    for plan, session, now in _readings(service, tenant, session_id):
        if _is_for_pending(plan, session, response):
            if session.timer.paused:
                service.database.confirm(session.keys.prefix)
                raise Conflict("The session is paused. Send this response again once it resumes.")
            _claim_for_api(service, plan, session)
            if bank_moves.apply_withdrawals(service, plan, session):
                continue
        if not _enforce_time_limits(service, plan, session, now):
            continue
        if not _is_for_pending(plan, session, response):
            if not _store_if_late(service, plan, session, response, answer, now):
                continue
            # What was read may not be replicated yet, or may come from a deposed primary.
            service.database.confirm(session.keys.prefix)
            _refuse_unless_repeat(
                session, plan.bank.serials.get(response.item, -1), response, answer
            )
            return Sitting(plan, session)
        if _record(service, plan, session, response, answer, now):
            return Sitting(plan, session)
    raise _contended()


def _respond_to_known(
    service: Service, tenant: str, session: Session, response: Response, answer: Any
) -> Sitting | None:
    """The usual case: in time, valid, and next. Anything else is judged on a fresh reading."""
    if session.head["tenant"] != tenant:
        return None
    with suppress(InvalidInput, NotFound):
        plan, now = compiled_tests.of(service, session), service.clock()
        if session.timer.paused or not _is_for_pending(plan, session, response):
            return None
        _claim_for_api(service, plan, session)
        if bank_moves.may_change(plan, session):
            return None
        in_time = timers.find_expiry(service, plan, session) is None
        if in_time and _record(service, plan, session, response, answer, now):
            return Sitting(plan, session)
    return None


def _claim_for_api(service: Service, plan: Plan, session: Session) -> None:
    """A platform that responds has shown the first item since the start, and is timed from then."""
    if session.timer.channel is None:
        if session.head.get("delivery") == PLAYER:
            windows.check_open(service, plan, session)
        session.timer = session.timer._replace(channel=API)


def _store_if_late(
    service: Service, plan: Plan, session: Session, response: Response, answer: Any, now: float
) -> bool:
    """False if the session changed since it was read."""
    item = plan.bank.serials.get(response.item, -1)
    position = late_answers.find_expired_position(session, item, response.position)
    if position is None or response.skip:
        return True
    score: int | None
    try:
        score = _score(service, plan, item, response.score, answer)
    except InvalidInput:
        if answer is None:
            return True  # a score out of range would have been rejected in time too
        score = None
    return late_answers.store_late_answer(
        service, plan, session, position, item, answer, score, now
    )


def _is_for_pending(plan: Plan, session: Session, response: Response) -> bool:
    if plan.practice and response.position is None:
        raise InvalidInput.at("/position", "Practice repeats items, so name the position.")
    item = plan.bank.serials.get(response.item, -1)
    return item == session.pending and response.position in (None, session.length + 1)


def _record(
    service: Service, plan: Plan, session: Session, response: Response, answer: Any, now: float
) -> bool:
    assert session.pending is not None
    if response.skip:
        score, flags = get_missed_score(plan), SKIPPED
    else:
        score, flags = _score(service, plan, session.pending, response.score, answer), 0
    if not step_commits.take(service, plan, session, score, flags, answer, now):
        return False
    service.answers_recorded += 1
    session_cache.keep(service, session)
    return True


def finish(service: Service, tenant: str, session_id: str) -> Sitting:
    """End a session now. One that has ended already stays as it is."""
    for plan, session, now in _readings(service, tenant, session_id):
        if not _enforce_time_limits(service, plan, session, now):
            continue
        if session.ending is not None:
            service.database.confirm(session.keys.prefix)
            return Sitting(plan, session)
        if step_commits.close(service, plan, session, "finished_early", now):
            return Sitting(plan, session)
    raise _contended()


def close_if_overdue(service: Service, session: Session) -> None:
    """For the worker. Losing a race is fine: the winner has set a new due time."""
    if session.ending is not None:
        return
    plan, now = compiled_tests.of(service, session), service.clock()
    due = timers.get_due_time(service, plan, session, session.timer)
    if due > service_time.read_time(service).now:
        store.postpone_due_time(service.database, session.keys, session.id, due)
    elif "test_seconds" in plan.timing and timers.get_status(session) == "running":
        _enforce_time_limits(service, plan, session, now)
    else:
        step_commits.close(service, plan, session, "abandoned", now)


def update_session(
    service: Service, tenant: str, session_id: str, commit: Callable[[Session], bool]
) -> Session:
    """Call `commit` with fresh readings until it returns True, and return that session."""
    for _, session, _ in _readings(service, tenant, session_id):
        if commit(session):
            return session
    raise _contended()


def _readings(
    service: Service, tenant: str, session_id: str
) -> Iterator[tuple[Plan, Session, float]]:
    """Fresh readings, for as long as another request keeps changing the session first."""
    now = service.clock()
    for _ in range(_ATTEMPTS):
        session = read(service, tenant, session_id)
        yield compiled_tests.of(service, session), session, now


def _contended() -> Unavailable:
    return Unavailable("Other requests keep changing this session.")


def _enforce_time_limits(service: Service, plan: Plan, session: Session, now: float) -> bool:
    """False if the session changed since it was read."""
    expiry = timers.find_expiry(service, plan, session)
    if expiry is None:
        return True
    expiries = [*session.timer.expiries, (session.length + 1, round(expiry.at, 3))]
    session.timer = session.timer._replace(expiries=expiries)
    if not expiry.item:
        return step_commits.close(service, plan, session, "time_limit", now)
    stop = "time_limit" if expiry.test else None
    return step_commits.take(
        service, plan, session, get_missed_score(plan), TIMED_OUT, None, now, stop
    )


def get_missed_score(plan: Plan) -> int:
    return 0 if plan.design["missed"] == "wrong" else UNSCORED


def _score(service: Service, plan: Plan, item: int, score: int | None, answer: Any) -> int:
    if score is not None:
        check_score(plan.bank.entries[item], score, "/score")
        return score
    content = bank_version.content(service, plan.bank, item)
    if content is None:
        raise InvalidInput.at("/answer", "This item has no key to mark by. Send a score.")
    return marking.score_answer(content.whole, answer, plan.design.get("locale"))


def check_score(item: dict[str, Any], score: int, pointer: str) -> None:
    highest = len(item["steps"]) if "steps" in item else 1
    if score > highest:
        raise InvalidInput.at(pointer, f"The item {item['id']!r} is scored from 0 to {highest}.")


def _describe_late_answer(session: Session, position: int) -> str:
    stored = late_answers.get_late_answer(session, position)
    if stored and stored["score"] is None:
        return " The answer is on the record, but cannot be read."
    return " A late answer is on the record, and the owner can accept it." if stored else ""


def _refuse_unless_repeat(session: Session, item: int, response: Response, answer: Any) -> None:
    log = session.log
    places = [i for i in np.flatnonzero(log["item"] == item) if response.position in (None, i + 1)]
    if not places:
        if session.ending is not None:
            note = _describe_late_answer(session, session.length + 1)
            raise Conflict(f"The session has ended ({session.ending['reason']}).{note}")
        raise Conflict("That is not the pending item at that position. Read the session again.")
    step, given = log[places[0]], session.answers[places[0]]
    if step["flags"] & TIMED_OUT:
        note = _describe_late_answer(session, int(places[0]) + 1)
        raise Conflict(f"The time for that item ran out before this answer came.{note}")
    if step["flags"] & WITHDRAWN:
        raise Conflict("That item has been withdrawn. Read the session again.")
    same_score = response.score is None or response.score == step["score"]
    if bool(step["flags"] & SKIPPED) != response.skip or given != answer or not same_score:
        raise Conflict("That item has been answered differently, and an answer cannot change.")
