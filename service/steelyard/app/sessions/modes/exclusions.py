"""The items that one session must not be given, whatever its design selects."""

from steelyard.app.designs.compiled_tests import Plan
from steelyard.store.sessions.session_record import Session
from steelyard.store.sessions.timer import PLAYER


def list_excluded_items(
    plan: Plan, session: Session, withdrawn: list[int] | None = None
) -> list[int]:
    """Serials of seen and withdrawn items, and of those that the session's player cannot show.

    `withdrawn` replaces the session's current withdrawals.
    """
    excluded = [*session.head.get("seen", ())]
    withdrawn = session.withdrawn() if withdrawn is None else withdrawn
    # An item that was added after the session's bank version has no index in its pool.
    excluded += [serial for serial in withdrawn if serial < len(plan.bank.entries)]
    if (session.timer.channel or session.head.get("delivery")) == PLAYER:
        excluded += plan.bank.lacking_content["active"] + plan.bank.lacking_content["trial"]
    elif plan.trial_items and plan.bank.playable:
        # Every scored item has content, so the platform may have no other way to show an item.
        excluded += plan.bank.lacking_content["trial"]
    return excluded
