"""Lets examinees' answers through while an HTTP worker does long work for someone else."""

import time
from collections.abc import Iterable, Iterator

TURN_SECONDS = 0.003
# After a sleep of zero, gevent looks at its sockets only once in 50 times.
_SHORTEST_SLEEP = 1e-6


def yielding[T](entries: Iterable[T]) -> Iterator[T]:
    """The entries, with a pause for other requests whenever the loop has had its turn."""
    turn_ends = time.monotonic() + TURN_SECONDS
    for entry in entries:
        if time.monotonic() >= turn_ends:
            time.sleep(_SHORTEST_SLEEP)
            turn_ends = time.monotonic() + TURN_SECONDS
        yield entry
