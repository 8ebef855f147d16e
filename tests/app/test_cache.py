from concurrent.futures import ThreadPoolExecutor

import pytest

from steelyard.app import cache
from steelyard.errors import Unavailable


def test_build_lock_excludes_only_its_own_key(monkeypatch):
    monkeypatch.setattr(cache, "_BUILD_TIMEOUT_SECONDS", 0.01)
    banks = cache.Cache(100, len)

    def build_value(key):
        with banks.building(key):
            return key

    with ThreadPoolExecutor(1) as pool, banks.building("slow"):
        assert pool.submit(build_value, "other").result() == "other"
        with pytest.raises(Unavailable):
            pool.submit(build_value, "slow").result()


def test_oversized_value_coexists_with_small_ones_but_not_with_another():
    banks = cache.Cache(100, len)
    banks.put("large", bytes(500))
    banks.put("small", bytes(20))
    assert banks.get("large")
    assert banks.get("small")
    banks.put("other", bytes(500))
    assert banks.get("large") is None
    assert banks.get("small")
