"""The background worker's round: drain outboxes and close overdue sessions."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

from steelyard.app import service_time
from steelyard.app.events import outbox
from steelyard.app.integrations import webhooks
from steelyard.app.integrations.lti import grades
from steelyard.app.results import rating_consumer
from steelyard.app.service import Service
from steelyard.app.sessions import lifecycle
from steelyard.app.sessions.timing import link_expiry
from steelyard.errors import Unavailable
from steelyard.store import outbox as outbox_store
from steelyard.store.banks import bank_store
from steelyard.store.banks.bank_store import BankName
from steelyard.store.sessions import session_store
from steelyard.store.sessions.session_record import Session

CONSUMERS: dict[str, outbox.Consumer] = {
    "ratings": rating_consumer.consume,
    "webhooks": webhooks.consume,
    "grades": grades.consume,
}

_OVERDUE_AT_ONCE = 100
_PAUSE_AFTER_FAULT = 30.0
_SURVEY_SECONDS, _SURVEY_SECONDS_PER_BANK = 0.3, 0.001
_WINDOW_CHECK_SECONDS = 5.0

log = logging.getLogger(__name__)


@dataclass
class _Rounds:
    """Banks with sessions or events are visited every round, the others only in a survey."""

    busy: list[BankName] = field(default_factory=list)
    next_survey: float = 0.0
    next_window_check: float = 0.0
    # By tenant, the test versions whose windows the due times follow.
    test_digests: dict[str, dict[str, str]] = field(default_factory=dict)
    paused: dict[tuple[str, str], float] = field(default_factory=dict)


def run_once(service: Service, survey: bool = False) -> bool:
    """True if there was work. Any number of workers may run this at once."""
    rounds: _Rounds = service.memo.setdefault("upkeep", _Rounds())
    visited = rounds.busy
    if survey or monotonic() >= rounds.next_survey:
        visited = bank_store.list_all_banks(service.database)
        wait = max(_SURVEY_SECONDS, _SURVEY_SECONDS_PER_BANK * len(visited))
        rounds.next_survey = monotonic() + wait
    busy, worked, now = [], False, _read_service_time(service)
    unchecked_tenants: set[str] = set()
    if survey or monotonic() >= rounds.next_window_check:
        unchecked_tenants = {bank.tenant for bank in visited}
        rounds.next_window_check = monotonic() + _WINDOW_CHECK_SECONDS
    for bank in visited:
        try:
            work = outbox_store.peek_pending_work(
                service.database, bank.keys, now, _OVERDUE_AT_ONCE
            )
            if work.events or work.open_sessions:
                busy.append(bank)
            if work.open_sessions and bank.tenant in unchecked_tenants:
                unchecked_tenants.remove(bank.tenant)
                _reschedule_links(service, rounds, bank)
                work = outbox_store.peek_pending_work(
                    service.database, bank.keys, now, _OVERDUE_AT_ONCE
                )
            worked |= _close_overdue(service, rounds, bank, work.overdue)
            worked |= bool(work.events) and _drain(service, rounds, bank)
        except Unavailable:
            # One shard being away must not hold up the banks on the others.
            if service.database.address.topology != "cluster":
                raise
    rounds.busy = busy
    return worked


def _read_service_time(service: Service) -> float:
    """While the clock's shard is unavailable nothing is overdue, but other outboxes still drain."""
    try:
        return service_time.read_time(service).now
    except Unavailable:
        if service.database.address.topology != "cluster":
            raise
        return -math.inf


def _reschedule_links(service: Service, rounds: _Rounds, bank: BankName) -> None:
    def reschedule() -> bool:
        digests = rounds.test_digests.setdefault(bank.tenant, {})
        link_expiry.reschedule_links(service, bank.tenant, digests)
        return True

    _guarded(rounds, (bank.keys.tag, "windows"), reschedule)


def _close_overdue(service: Service, rounds: _Rounds, bank: BankName, ids: list[str]) -> bool:
    def close(session: Session) -> bool:
        lifecycle.close_if_overdue(service, session)
        return True

    worked = False
    for session in session_store.read_sessions(service.database, bank.keys, ids):
        if _guarded(rounds, (bank.keys.tag, session.id), partial(close, session)):
            worked = True
        else:
            later = service_time.read_time(service).now + _PAUSE_AFTER_FAULT
            session_store.postpone_due_time(service.database, bank.keys, session.id, later)
    return worked


def _drain(service: Service, rounds: _Rounds, bank: BankName) -> bool:
    delivered = [
        _guarded(rounds, (bank.keys.tag, name), partial(outbox.deliver, service, bank, name, act))
        for name, act in CONSUMERS.items()
    ]
    outbox_store.trim_stream(service.database, bank.keys, list(CONSUMERS))
    return any(delivered)


def _guarded(rounds: _Rounds, task: tuple[str, str], work: Callable[[], bool]) -> bool:
    """A task that fails is logged and tried again later. It loses nothing and blocks no other."""
    if monotonic() < rounds.paused.get(task, 0.0):
        return False
    rounds.paused.pop(task, None)
    try:
        return work()
    except Unavailable:
        raise
    except Exception:
        log.exception("Upkeep failed for bank %s", task[0])
        rounds.paused[task] = monotonic() + _PAUSE_AFTER_FAULT
        return False
