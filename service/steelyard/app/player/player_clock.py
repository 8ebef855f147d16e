"""Timing in the player: the examinee is charged only while an item is visible.

Each function updates `sitting.session` in place.
"""

from collections.abc import Callable
from dataclasses import fields

from steelyard.app.designs import compiled_tests
from steelyard.app.service import Service
from steelyard.app.sessions import bank_moves, lifecycle, step_commits
from steelyard.app.sessions.lifecycle import Sitting
from steelyard.app.sessions.timing import timers, windows
from steelyard.store.sessions.session_record import Session
from steelyard.store.sessions.timer import PLAYER, Timer

# A download's allowance is its duration at 256 kbit/s.
DOWNLOAD_BYTES_PER_SECOND = 32_000
MAX_DOWNLOAD_SECONDS = 120.0


def needs_start_page(sitting: Sitting) -> bool:
    plan, session = sitting
    if session.ending is not None or not timers.is_timed(plan):
        return False
    return session.timer.channel is None or (session.timer.waiting and not plan.practice)


def open_item(service: Service, sitting: Sitting) -> None:
    """Start the clocks for the pending item, after replacing it if it has no content."""

    def open_pending(session: Session) -> bool:
        plan, timer = compiled_tests.of(service, session), session.timer
        windows.check_open(service, plan, session)
        if session.pending is None or timer.paused:
            return True
        # The start page may have been loaded before a withdrawal.
        if session.is_unopened and bank_moves.apply_withdrawals(service, plan, session):
            return False
        has_content = "content" in plan.bank.entries[session.pending]
        if timer.channel == PLAYER and timer.item_open and not timer.waiting and has_content:
            return True
        timer = timer.advance_to(timers.read_time(service, plan).now)
        if timer.channel is None:
            timer = timer._replace(elapsed=0.0, item_open=False)
        if not (timer.item_open and has_content):
            timer = timer._replace(item_start=timer.elapsed, item_open=True)
        timer = timer._replace(channel=PLAYER, waiting=False)
        if has_content:
            return step_commits.save_timer(service, plan, session, timer)
        return step_commits.replace_pending(service, plan, session, timer)

    _update_session(service, sitting, open_pending)


def start_download(service: Service, sitting: Sitting, kind: str, byte_count: int) -> None:
    """Hold the clocks while `byte_count` bytes load: once for each item and `kind`."""
    allowance = min(byte_count / DOWNLOAD_BYTES_PER_SECOND, MAX_DOWNLOAD_SECONDS)

    def hold_timer(timer: Timer, now: float) -> Timer:
        if kind in timer.downloads:
            return timer
        since = max(timer.since, now) + allowance
        return timer.advance_to(now)._replace(since=since, downloads=[*timer.downloads, kind])

    _update_running_timer(service, sitting, sitting.session.length + 1, hold_timer)


def finish_download(service: Service, sitting: Sitting, position: int) -> None:
    """End the hold of the item at `position`, if that item is still pending."""

    def release_timer(timer: Timer, now: float) -> Timer:
        return timer.advance_to(now) if timer.since > now else timer

    _update_running_timer(service, sitting, position, release_timer)


def _update_running_timer(
    service: Service, sitting: Sitting, position: int, change: Callable[[Timer, float], Timer]
) -> None:
    plan = sitting.plan

    def save_change(session: Session) -> bool:
        if timers.get_status(session) != "running" or position != session.length + 1:
            return True
        timer = change(session.timer, timers.read_time(service, plan).now)
        return timer is session.timer or step_commits.save_timer(service, plan, session, timer)

    if timers.is_timed(plan):
        _update_session(service, sitting, save_change)


def _update_session(service: Service, sitting: Sitting, commit: Callable[[Session], bool]) -> None:
    session = sitting.session
    if not commit(session):
        stored = lifecycle.update_session(service, session.head["tenant"], session.id, commit)
        for field in fields(Session):
            setattr(session, field.name, getattr(stored, field.name))
