"""Lets a worker work on a few requests at a time, in their order of arrival.

Thousands of examinees start in the same second. Were all served at once, each would open its own
connection to Redis, and would find what it read out of date by the time it came to write.
"""

from collections import deque

from gevent.event import Event

PLACES = 32


class Gate:
    """For the greenlets of one thread. `review` must be called a few times a second."""

    def __init__(self) -> None:
        self._inside: set[object] = set()
        self._inside_at_review: set[object] = set()
        self._waiting: deque[tuple[object, Event]] = deque()
        self._moved = False

    @property
    def crowded(self) -> bool:
        return bool(self._waiting)

    def enter(self, request: object) -> None:
        if len(self._inside) < PLACES:
            self._inside.add(request)
        else:
            admitted = Event()
            self._waiting.append((request, admitted))
            admitted.wait()

    def leave(self, request: object) -> None:
        """Harmless for a request that holds no place."""
        if request in self._inside:
            self._inside.remove(request)
            self._inside_at_review.discard(request)
            self._moved = True
            if self._waiting:
                following, admitted = self._waiting.popleft()
                self._inside.add(following)
                admitted.set()

    def review(self) -> None:
        """A slow request goes on without its place. If all are slow, nobody is kept waiting.

        They are then waiting for something that is down, and each should learn of it promptly.
        """
        if not self._moved and self._inside_at_review == self._inside:
            while self._waiting:
                self._waiting.popleft()[1].set()
        for request in list(self._inside_at_review):
            self.leave(request)
        self._inside_at_review, self._moved = set(self._inside), False
