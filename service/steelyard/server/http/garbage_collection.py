"""Keeps garbage collections in the HTTP worker short. A collection cannot be preempted."""

import gc
import time
from typing import Any

MAX_COLLECTION_SECONDS = 0.01
_OLDEST_GENERATION = 2


class SurvivorFreezer:
    """A `gc.callbacks` entry that exempts the survivors of a slow full collection from later ones.

    They are nearly all items of cached banks. Reference counting still frees a frozen object, so
    a cached value must not be in a reference cycle once it is evicted.
    """

    def __init__(self, max_seconds: float = MAX_COLLECTION_SECONDS) -> None:
        self._max_seconds = max_seconds
        self._started_at = 0.0

    def __call__(self, phase: str, info: dict[str, Any]) -> None:
        if info["generation"] != _OLDEST_GENERATION:
            return
        if phase == "start":
            self._started_at = time.thread_time()
        elif time.thread_time() - self._started_at > self._max_seconds:
            gc.freeze()


def limit_collection_pauses() -> None:
    # By default the first full collection comes after 200,000 new objects, and takes 50 ms.
    young_threshold, middle_threshold, _ = gc.get_threshold()
    gc.set_threshold(young_threshold, middle_threshold, 2)
    gc.callbacks.append(SurvivorFreezer())
