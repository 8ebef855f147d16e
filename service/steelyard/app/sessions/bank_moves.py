"""Moving a session to the newest bank version, so that it keeps an unreached, rekeyed item."""

from functools import partial

from steelyard.app.banks import bank_queries, bank_version
from steelyard.app.banks.bank_version import BankVersion
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.service import Service
from steelyard.app.sessions import step_commits
from steelyard.app.sessions.modes import adaptive_mode
from steelyard.app.sessions.timing import timers
from steelyard.store.sessions import session_store as store
from steelyard.store.sessions.session_record import Session


def may_change(plan: Plan, session: Session) -> bool:
    """Whether `apply_withdrawals` needs to look at the session. It makes no call to Redis."""
    if session.ending is not None or not (withdrawn := set(session.withdrawn())):
        return False
    if session.is_unopened and not session.length:
        return True
    # With enough other items, a running session gets one of those instead.
    is_short = plan.bank.pool.size - len(withdrawn) < plan.engine.design.stop.max_items
    given = [*session.log["item"].tolist(), session.pending]
    return is_short and not plan.practice and withdrawn.isdisjoint(given)


def apply_withdrawals(service: Service, plan: Plan, session: Session) -> bool:
    """Move the session, or replace an unopened link's first item. True if it must be read again."""
    if not may_change(plan, session):
        return False
    if not plan.design.get("bank_version"):
        load_version = partial(bank_version.load, service, session.keys)
        newest = bank_queries.read_newest(service, session.keys, load_version)
        if newest is not None and _can_move(service, plan.bank, newest, session):
            store.move_session(service.database, session, newest.digest, newest.version)
            return True
    if session.pending not in session.withdrawn():
        return False
    if adaptive_mode.next_turn(service, plan, session, session.log, service.clock()).stop:
        return False
    # A platform may have been showing the withdrawn item, whose time is not the replacement's.
    elapsed = session.timer.get_elapsed(timers.read_time(service, plan).now)
    step_commits.replace_pending(service, plan, session, session.timer._replace(item_start=elapsed))
    return True


def _can_move(service: Service, old: BankVersion, new: BankVersion, session: Session) -> bool:
    withdrawn = {serial for serial in session.withdrawn() if serial < len(old.entries)}
    lost = [serial for serial in withdrawn if old.pool.active[serial]]
    if new.version <= old.version or not any(new.pool.active[serial] for serial in lost):
        return False
    if session.is_unopened and not session.length:
        assert session.pending is not None
        # A platform may be showing the pending item.
        is_same = _describe_item(service, old, session.pending) == _describe_item(
            service, new, session.pending
        )
        return is_same and new.pool.size > old.pool.size - len(lost)
    # With only the keys changed, the estimates so far and their replay stay the same.
    return (old.settings, len(old.entries)) == (new.settings, len(new.entries)) and all(
        before == after
        or (serial in withdrawn and before | {"content": None} == after | {"content": None})
        for serial, (before, after) in enumerate(zip(old.entries, new.entries, strict=True))
    )


def _describe_item(service: Service, bank: BankVersion, serial: int) -> tuple[object, ...]:
    content = bank_version.content(service, bank, serial)
    return bank.entries[serial].get("status", "active"), content and content.shown
