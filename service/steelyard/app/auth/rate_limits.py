"""A limit on each key's requests a minute, shared by all workers.

A process counts by itself and tells Redis once every thousandth of the limit, so almost no request
pays for a round trip. The limit can be overshot by that thousandth for each worker and companion.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field

from steelyard.app.service import Service
from steelyard.errors import RateLimited, Unavailable
from steelyard.store.keys import compute_digest

WINDOW = 60
REPORTS_PER_LIMIT = 1_000


@dataclass
class _Window:
    number: float
    unreported: dict[str, int] = field(default_factory=dict)
    spent: set[str] = field(default_factory=set)


def check(service: Service, name: str) -> None:
    """Count one request by the key or token called `name`, and refuse it if past the limit."""
    limit = service.settings.rate_limit
    if not limit:
        return
    now = service.clock()
    window = service.memo.get(__name__)
    if window is None or window.number != now // WINDOW:
        window = service.memo[__name__] = _Window(now // WINDOW)
    if name not in window.spent:
        count = window.unreported[name] = window.unreported.get(name, 0) + 1
        if count * REPORTS_PER_LIMIT >= limit:
            _report(service, window, name)
    if name in window.spent:
        remaining_seconds = math.ceil(WINDOW - now % WINDOW)
        raise RateLimited(
            f"This key has made its {limit:,} requests of this minute."
            f" The next begins in {remaining_seconds} s.",
            retry_after=remaining_seconds,
        )


def _report(service: Service, window: _Window, name: str) -> None:
    key, count = (
        f"rate:{{{compute_digest(name.encode())}}}:{window.number:.0f}",
        window.unreported.pop(name, 0),
    )
    # A fault of the store is no reason to turn a caller away.
    with suppress(Unavailable):
        total, _ = service.database.batch([("INCRBY", key, count), ("EXPIRE", key, 2 * WINDOW)])
        if total > service.settings.rate_limit:
            window.spent.add(name)
