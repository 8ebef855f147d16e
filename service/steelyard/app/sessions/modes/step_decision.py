"""What a session does next: its estimate, and the items to offer or a reason to stop."""

from collections.abc import Callable
from typing import NamedTuple

from steelyard.store.sessions.session_store import CandidateList


class Turn(NamedTuple):
    """Either `stop` or `offer` is set.

    `reoffer` makes another offer, given the items that are at their exposure limit. `learned` is a
    list's key and an entry to push on it if, and only if, this step is committed. `fixed`
    marks an opening item or the next of a set, before which no other may be slipped in.
    """

    theta: float
    se: float
    stop: str | None = None
    offer: CandidateList | None = None
    reoffer: Callable[[list[int]], CandidateList] | None = None
    learned: tuple[str, bytes] | None = None
    fixed: bool = False
