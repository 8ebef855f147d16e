"""A session's time limits, applied to its timer. Limits are values of `Timer.elapsed`."""

import math
from typing import NamedTuple

from steelyard.app import service_time
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.service import Service
from steelyard.app.service_time import ServiceTime
from steelyard.app.sessions.timing import windows
from steelyard.app.sessions.timing.windows import Window
from steelyard.errors import Conflict
from steelyard.store.sessions.session_record import Session
from steelyard.store.sessions.timer import PLAYER, Timer

# Network latency of an answer that is sent at the deadline.
GRACE_SECONDS = 1.0
# How long an unopened link, or a paused session, stays open.
SUSPENDED_SECONDS = 30 * 86_400


class Clock(NamedTuple):
    """The remaining seconds, or None without such a limit. They stay fixed for `hold_seconds`."""

    status: str
    item_seconds: float | None
    test_seconds: float | None
    hold_seconds: float


class Expiry(NamedTuple):
    """Which limits have expired, and the Unix time at which the first of them did."""

    item: bool
    test: bool
    at: float


def is_timed(plan: Plan) -> bool:
    return "item_seconds" in plan.timing or "test_seconds" in plan.timing


def read_time(service: Service, plan: Plan) -> ServiceTime:
    """An untimed session only records durations, so it never waits for a reading."""
    return service_time.read_time(service) if plan.timing else service_time.estimate_time(service)


def get_test_limit(plan: Plan, session: Session) -> float:
    return _scale_limit(plan, session, "test_seconds") + session.timer.extra_test_seconds


def _get_item_seconds(plan: Plan, session: Session) -> float:
    return _scale_limit(plan, session, "item_seconds") + session.timer.extra_item_seconds


def get_item_limit(plan: Plan, session: Session) -> float:
    timer = session.timer
    return timer.item_start + _get_item_seconds(plan, session) if timer.item_open else math.inf


def _scale_limit(plan: Plan, session: Session, field: str) -> float:
    return float(plan.timing.get(field, math.inf) * session.head.get("time_factor", 1.0))


def get_deadline(timer: Timer, limit: float, time: ServiceTime) -> float | None:
    """The Unix time at which a running timer reaches `limit`."""
    if timer.is_stopped or limit == math.inf:
        return None
    return timer.since + (limit - timer.elapsed) + time.offset


def find_expiry(service: Service, plan: Plan, session: Session) -> Expiry | None:
    timer = session.timer
    if not plan.timing or session.pending is None or timer.channel is None or timer.is_stopped:
        return None
    time = read_time(service, plan)
    item_limit, test_limit = get_item_limit(plan, session), get_test_limit(plan, session)
    charged = timer.get_elapsed(time.now) - GRACE_SECONDS
    # An item that expired before the test is a miss, whether or not a request came in between.
    item_expired, test_expired = min(charged, test_limit) > item_limit, charged > test_limit
    if not item_expired and not test_expired:
        return None
    expired_at = get_deadline(timer, min(item_limit, test_limit), time)
    assert expired_at is not None
    return Expiry(item_expired, test_expired, expired_at)


def start_next_item(plan: Plan, timer: Timer, now: float, is_response: bool) -> Timer:
    """The timer after a step. In the player, the next item is not visible until it is requested."""
    elapsed = round(timer.get_elapsed(now), 6)
    in_player = timer.channel == PLAYER
    waiting = timer.waiting and not is_response
    if in_player and is_response and plan.practice:
        waiting = is_timed(plan)
    return timer._replace(
        since=now,
        elapsed=elapsed,
        waiting=waiting,
        item_start=elapsed,
        item_open=not (in_player and "item_seconds" in plan.timing),
        downloads=(),
        extra_item_seconds=0.0,
        durations=[*timer.durations, round(elapsed - timer.item_start, 3)],
    )


def add_time(plan: Plan, timer: Timer, seconds: float) -> Timer:
    """Extend the test's limit and the pending item's. `time_factor` does not apply."""
    if not is_timed(plan):
        raise Conflict("The session has no time limit.")
    return timer._replace(
        extra_test_seconds=timer.extra_test_seconds + seconds,
        extra_item_seconds=timer.extra_item_seconds + seconds,
    )


def get_due_time(
    service: Service, plan: Plan, session: Session, timer: Timer, window: Window | None = None
) -> float:
    """The service time at which the worker closes a session whose timer stays `timer`.

    `window` is the test's current one. It is read if it is needed and not given.
    """
    idle_seconds = service.settings.abandon_after
    if timer.paused:
        return timer.since + max(idle_seconds, SUSPENDED_SECONDS)
    if timer.channel is not None:
        return _get_started_due_time(plan, session, timer, idle_seconds)
    if windows.is_exempt(session.head.get("origin")):
        window = Window()
    window = window or windows.read_current_window(service, plan, session)
    offset, is_link = read_time(service, plan).offset, session.head.get("delivery") == PLAYER
    lifetime = max(idle_seconds, SUSPENDED_SECONDS) if is_link or is_timed(plan) else idle_seconds
    expires_at = max(timer.since, window.opening_time - offset) + lifetime
    closes_at = window.closing_time - offset
    if not is_link:
        # A platform may have been showing the first item since before the window closed.
        closes_at = max(closes_at, _get_started_due_time(plan, session, timer, idle_seconds))
    return min(expires_at, closes_at)


def _get_started_due_time(plan: Plan, session: Session, timer: Timer, idle_seconds: float) -> float:
    if timer.waiting or "test_seconds" not in plan.timing:
        item_seconds = _scale_limit(plan, session, "item_seconds") + timer.extra_item_seconds
        return timer.since + max(idle_seconds, item_seconds if item_seconds < math.inf else 0.0)
    limit = _scale_limit(plan, session, "test_seconds") + timer.extra_test_seconds
    return timer.since + limit - timer.elapsed + GRACE_SECONDS + 0.001


def get_status(session: Session) -> str:
    timer = session.timer
    if session.ending is not None:
        return "finished"
    if timer.paused:
        return "paused"
    if timer.channel is None:
        return "not_started"
    return "waiting" if timer.waiting else "running"


def read_clock(service: Service, plan: Plan, session: Session) -> Clock:
    """The countdown as the examinee sees it. Reading it enforces no limit."""
    timer, status, time = session.timer, get_status(session), read_time(service, plan)
    elapsed = 0.0 if timer.channel is None else timer.get_elapsed(time.now)
    item_seconds = _get_item_seconds(plan, session)
    if timer.channel is not None and timer.item_open:
        item_seconds -= elapsed - timer.item_start
    item_remaining, test_remaining = (
        None if seconds == math.inf else max(seconds, 0.0)
        for seconds in (item_seconds, get_test_limit(plan, session) - elapsed)
    )
    hold_seconds = max(timer.since - time.now, 0.0) + time.hold_seconds
    return Clock(status, item_remaining, test_remaining, hold_seconds * (status == "running"))


def get_seconds_since_end(service: Service, plan: Plan, session: Session) -> float:
    """Negative while the session can go on. An overdue session counts as ended."""
    if (ending := session.ending) is None:
        return read_time(service, plan).now - get_due_time(service, plan, session, session.timer)
    ended_at: float = ending.get("expired_at") or ending["at"]
    return service.clock() - ended_at
