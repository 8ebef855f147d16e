"""A worker's memory of what it has read, bounded in bytes."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache

from steelyard.errors import Unavailable

_BUILD_TIMEOUT_SECONDS = 8.0


class _NotifyingLRUCache(LRUCache[Hashable, Any]):
    on_evict: Callable[[Any], None]

    def popitem(self) -> tuple[Hashable, Any]:
        key, value = super().popitem()
        self.on_evict(value)
        return key, value


class Cache:
    """`on_evict` receives each value that is evicted or replaced by another object."""

    def __init__(
        self,
        budget: int,
        size_of: Callable[[Any], int],
        on_evict: Callable[[Any], None] = lambda value: None,
    ) -> None:
        self.budget = budget
        # A value larger than the budget is still needed. It leaves a quarter for the others, or it
        # and they would evict each other on every request.
        max_size = budget - budget // 4
        self._values = _NotifyingLRUCache(budget, lambda value: min(size_of(value), max_size))
        self._values.on_evict = on_evict
        self._guard = threading.Lock()
        self._build_locks: WeakValueDictionary[Hashable, threading.RLock] = WeakValueDictionary()

    def get(self, key: Hashable) -> Any:
        with self._guard:
            try:
                return self._values[key]
            except KeyError:
                return None

    def put[T](self, key: Hashable, value: T) -> T:
        """Also call this after a value has grown."""
        with self._guard:
            if (previous := self._values.pop(key, value)) is not value:
                self._values.on_evict(previous)
            self._values[key] = value
        return value

    def pop(self, key: Hashable) -> Any:
        with self._guard:
            return self._values.pop(key, None)

    @contextmanager
    def building(self, key: Hashable) -> Iterator[None]:
        """Hold the build lock of `key`, so that concurrent requests build its value once."""
        with self._guard:
            lock = self._build_locks.setdefault(key, threading.RLock())
        if not lock.acquire(timeout=_BUILD_TIMEOUT_SECONDS):
            raise Unavailable("This worker is still loading the bank.")
        try:
            yield
        finally:
            lock.release()
