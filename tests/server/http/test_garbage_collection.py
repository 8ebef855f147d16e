import gc

import pytest

from steelyard.server.http.garbage_collection import SurvivorFreezer


@pytest.mark.parametrize(
    ("generation", "max_seconds", "expected"), [(2, 0, True), (1, 0, False), (2, 60, False)]
)
def test_only_a_slow_full_collection_freezes_its_survivors(generation, max_seconds, expected):
    initial_count = gc.get_freeze_count()
    gc.callbacks.append(freezer := SurvivorFreezer(max_seconds))
    gc.disable()
    try:
        gc.collect(generation)
        assert (gc.get_freeze_count() > initial_count) == expected
    finally:
        gc.callbacks.remove(freezer)
        gc.unfreeze()
        gc.enable()
