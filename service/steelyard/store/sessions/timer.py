"""A session's timer. Every argument named `now` is in service time (see `service_time`)."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson

API, PLAYER = "api", "player"


class Timer(NamedTuple):
    """Stored as a JSON array, so the order of the fields is part of the format."""

    # `elapsed` seconds were charged up to service time `since`. A future `since` defers charging.
    since: float
    elapsed: float = 0.0
    # API or PLAYER; None until the first response or the first page view sets it.
    channel: str | None = None
    # Either flag stops the timer: `waiting` for the examinee, `paused` by the owner.
    waiting: bool = False
    paused: bool = False
    # The value of `elapsed` when the pending item was shown. Its limit applies once `item_open`.
    item_start: float = 0.0
    item_open: bool = True
    # The kinds of download for which the pending item has received extra time.
    downloads: Sequence[str] = ()
    extra_test_seconds: float = 0.0
    extra_item_seconds: float = 0.0
    # The seconds charged for each step.
    durations: Sequence[float] = ()
    # (position, Unix time) of each deadline that has expired.
    expiries: Sequence[tuple[int, float]] = ()
    # Incremented by every write, which makes the encoded timer the session's compare-and-set token.
    write_count: int = 0

    @property
    def is_stopped(self) -> bool:
        return self.waiting or self.paused

    def get_elapsed(self, now: float) -> float:
        return self.elapsed if self.is_stopped else self.elapsed + max(now - self.since, 0.0)

    def advance_to(self, now: float) -> Timer:
        """Charge the time up to `now` and reset `since`. Call this before changing a stop flag."""
        return self._replace(since=now, elapsed=round(self.get_elapsed(now), 6))

    def encode_next(self) -> bytes:
        """Encode the timer for the next write, with `write_count` incremented."""
        # orjson's buffer is larger than its text, and sessions are cached with this value.
        return bytes(memoryview(orjson.dumps((*self[:-1], self.write_count + 1))))

    @classmethod
    def decode(cls, data: bytes) -> Timer:
        return cls(*orjson.loads(data))
