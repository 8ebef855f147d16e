"""Service time: seconds that pass only while the service is available. Sessions are timed by it.

Each process extrapolates its latest reading with the monotonic clock, so a step of the wall clock
has no effect. A reading expires as soon as an outage could have begun: the first request after an
outage therefore reads the stopped clock itself, whether or not a heartbeat has run since.
"""

from time import monotonic
from typing import NamedTuple

from steelyard.app.service import Service
from steelyard.store import service_time as store
from steelyard.store.service_time import MAX_GAP_SECONDS, ClockReading


class ServiceTime(NamedTuple):
    """`now + offset` is a Unix time. The clock stays at `now` for `hold_seconds`."""

    now: float
    offset: float = 0.0
    hold_seconds: float = 0.0


class _CachedReading(NamedTuple):
    """The two times are monotonic."""

    reading: ClockReading | None
    sent_at: float
    received_at: float

    @property
    def valid_seconds(self) -> float:
        return MAX_GAP_SECONDS if self.reading is None else self.reading.valid_seconds


def read_time(service: Service) -> ServiceTime:
    """Needs Redis only if this process has no valid reading, which a heartbeat keeps supplying."""
    cached: _CachedReading | None = service.memo.get(__name__)
    if cached is None or not 0 <= monotonic() - cached.sent_at <= cached.valid_seconds:
        sent_at = monotonic()
        reading = store.read_time(service.database)
        cached = service.memo[__name__] = _CachedReading(reading, sent_at, monotonic())
    return _extrapolate_time(service, cached)


def estimate_time(service: Service) -> ServiceTime:
    """Never needs Redis. From an expired reading it may be ahead by the outages since then.

    If no heartbeat has ever been recorded, as outside a server, this is `service.clock`.
    """
    return _extrapolate_time(service, service.memo.get(__name__))


def _extrapolate_time(service: Service, cached: _CachedReading | None) -> ServiceTime:
    if cached is None or (reading := cached.reading) is None:
        return ServiceTime(service.clock())
    redis_now = reading.now + max(monotonic() - cached.received_at, 0.0)
    hold_seconds = max(reading.resume_at - redis_now, 0.0)
    return ServiceTime(redis_now + hold_seconds - reading.offset, reading.offset, hold_seconds)


def record_heartbeat(service: Service, failed_seconds: float = 0.0) -> None:
    sent_at = monotonic()
    reading = store.record_heartbeat(service.database, failed_seconds)
    service.memo[__name__] = _CachedReading(reading, sent_at, monotonic())
