"""The memory reserve for running sessions, and its status in /readyz."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from steelyard.errors import Unavailable
from steelyard.store.backups import backup
from steelyard.store.connection.capacity import PEAK_BYTES_PER_BYTE, reserve_memory
from steelyard.store.connection.database import Database
from steelyard.store.connection.readiness import find_degradation
from tests.flows import make_bank, make_test, ok, rasch_items, refused, start, take
from tests.harness import ClusterGroup, RedisServer
from tests.harness.memory import build_large_items, limit_memory

MEGABYTE = 2**20


@pytest.fixture(autouse=True)
def disable_memory_cache(monkeypatch):
    monkeypatch.setattr("steelyard.store.connection.database.MEMORY_CHECK_INTERVAL", 0)


def limit_free_memory(database, free_bytes):
    """Return a context in which each shard has `free_bytes` outside its reserve."""
    return limit_memory(database.primaries(), lambda used_bytes: (used_bytes + free_bytes) / 0.9)


@pytest.fixture
def padded_database(database):
    """Pad each shard, so that connection buffers are a negligible fraction of used memory."""
    for node in database.primaries():
        tag = next(
            f"{{{number}}}" for number in range(99) if database.get_primary(f"{{{number}}}") is node
        )
        database.call("SET", f"{tag}padding", bytes(20 * MEGABYTE))
    database.close()
    return database


def test_concurrent_writes_share_the_free_memory(database):
    with limit_free_memory(database, 15 * PEAK_BYTES_PER_BYTE * MEGABYTE):
        with (
            reserve_memory(database, "{a}", 10 * MEGABYTE),
            pytest.raises(Unavailable, match="nearly full"),
            reserve_memory(database, "{a}", 10 * MEGABYTE),
        ):
            pass
        with reserve_memory(database, "{a}", 10 * MEGABYTE):
            assert not database.near_memory_limit()


def test_large_upload_is_rejected_and_sessions_continue(api, database):
    make_bank(api, rasch_items(10))
    make_test(api, stop={"max_items": 3})
    running = start(api)
    with limit_free_memory(database, 2 * MEGABYTE):
        response = api.put("/v1/banks/large", json={"items": build_large_items(2.1)})
        assert "reserve for running sessions" in refused(response, 503)["detail"]
        make_bank(api, rasch_items(10), "small")
        assert take(api, running)["status"] == "finished"
        start(api)
    assert [bank["id"] for bank in ok(api.get("/v1/banks"))["items"]] == ["bank", "small"]


def test_only_running_sessions_use_the_reserve(api, padded_database):
    make_bank(api, rasch_items(10))
    make_test(api, stop={"max_items": 3})
    running = start(api)
    with limit_memory(padded_database.primaries(), lambda used_bytes: used_bytes / 0.95):
        for response in (
            api.post("/v1/tests/test/sessions"),
            api.put("/v1/banks/other", json={"items": rasch_items(10)}),
            api.patch("/v1/banks/bank/items/q1", json={"b": 0.5}),
            api.put("/v1/tests/other", json={"bank": "bank"}),
            api.post("/v1/tests/test/simulations", json={"examinees": 100}),
        ):
            assert "nearly full" in refused(response, 503)["detail"]
        assert ok(api.get("/readyz"))["status"] == "degraded"
        assert take(api, running)["status"] == "finished"
    assert ok(api.get("/readyz")) == {"status": "ok"}
    start(api)


def test_readiness_fails_at_maxmemory(api, database):
    with limit_memory(database.primaries()):
        assert "maxmemory" in refused(api.get("/readyz"), 503)["detail"]
        ok(api.get("/healthz"))
    assert ok(api.get("/readyz")) == {"status": "ok"}


def test_one_full_shard_does_not_fail_readiness():
    with ClusterGroup() as cluster, closing(Database(cluster.url)) as database:
        assert find_degradation(database) is None
        with limit_memory([cluster.shards[1].node]):
            assert find_degradation(database).startswith("1 of 3 shards reject writes")


def test_restore_stops_at_the_reserve_and_resumes(database, tmp_path):
    for index in range(100):
        database.call("SET", f"key{index}", b"x" * 100_000)
    path = tmp_path / "backup.gz"
    backup.save_backup(database, path, datetime.now(UTC))
    with RedisServer() as redis, closing(Database(redis.url)) as target:
        backup.restore_backup(target, path)
        with limit_memory([redis.node], lambda used_bytes: used_bytes / 0.95):
            redis.call("FLUSHALL")
            with pytest.raises(Unavailable, match="Raise maxmemory"):
                backup.restore_backup(target, path)
            assert target.call("EXISTS", backup.RESTORE_MARKER_KEY)
        assert backup.restore_backup(target, path) == redis.call("DBSIZE") == 100
