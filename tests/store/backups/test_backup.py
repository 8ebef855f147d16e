import gzip
import itertools
import threading
from contextlib import closing
from datetime import UTC, datetime

import pytest

from steelyard.errors import Conflict, InvalidInput, Unavailable
from steelyard.store import service_time
from steelyard.store.backups import backup, snapshot
from steelyard.store.connection.database import Database
from tests.harness import ClusterGroup, RedisServer

NOW = datetime(2027, 1, 1, tzinfo=UTC)
ALL_BYTES = bytes(range(256))


def populate_database(database):
    database.scatter(
        [
            ("SET", b"{a}:" + ALL_BYTES, ALL_BYTES),
            ("SET", "{b}:expiring", "", "PXAT", 4_000_000_000_000),
            ("HSET", "{c}:hash", "élève", ALL_BYTES, "b", ""),
            ("RPUSH", "{d}:list", *range(5_000)),
            ("SADD", "{e}:set", 1, 2),
            ("ZADD", "{f}:zset", 0.1, "a", "inf", "b", 1798905600.123456, "c"),
            ("XADD", "{g}:stream", "5-1", "finished", "s1"),
            ("XADD", "{h}:drained", "MAXLEN", 0, "9-9", "finished", "s2"),
            ("HSET", "{steelyard}:banks", "a", "b"),
        ]
    )


def read_entries(database):
    def normalize_entry(entry):
        if entry.type == b"hash":
            return entry._replace(value=dict(zip(entry.value[::2], entry.value[1::2], strict=True)))
        return entry._replace(value=set(entry.value)) if entry.type == b"set" else entry

    return {entry.key: normalize_entry(entry) for entry in snapshot.iterate_entries(database)}


@pytest.fixture
def saved_backup(database, tmp_path):
    populate_database(database)
    database.call("SET", "rq:job:1", "transient")
    assert backup.save_backup(database, tmp_path / "backup.gz", NOW) == 9
    expected_entries = read_entries(database)
    database.call("FLUSHALL")
    return tmp_path / "backup.gz", expected_entries


def test_all_redis_types_round_trip_through_a_cluster(database, saved_backup):
    path, expected_entries = saved_backup
    with ClusterGroup() as cluster, closing(Database(cluster.url)) as sharded:
        assert backup.restore_backup(sharded, path) == 9
        assert all(shard.call("DBSIZE") for shard in cluster.shards)
        backup.save_backup(sharded, path, NOW)
    backup.restore_backup(database, path)
    assert read_entries(database) == expected_entries
    assert database.call("GET", b"{a}:" + ALL_BYTES) == ALL_BYTES
    assert path.stat().st_mode & 0o077 == 0


def test_restore_accepts_a_store_that_holds_only_the_service_clock(database, tmp_path):
    database.call("SET", "key", "value")
    backup.save_backup(database, tmp_path / "backup.gz", NOW)
    database.call("DEL", "key")
    service_time.record_heartbeat(database, 0)
    assert backup.restore_backup(database, tmp_path / "backup.gz") == 1


def test_backup_is_consistent_under_concurrent_writes(database, tmp_path):
    """Each transaction moves a unit between two keys, and renames a token."""
    database.batch(
        [("SET", f"account{index}", 10) for index in range(3_000)] + [("SET", "token0", 1)]
    )
    stop_event = threading.Event()

    def write_transactions():
        for index in itertools.takewhile(lambda _: not stop_event.is_set(), itertools.count()):
            transfers = [
                ("DECR", f"account{index * 7 % 3_000}"),
                ("INCR", f"account{index * 13 % 2_999}"),
            ]
            database.batch(
                [
                    ("MULTI",),
                    *transfers,
                    ("RENAME", f"token{index}", f"token{index + 1}"),
                    ("EXEC",),
                ]
            )

    writer = threading.Thread(target=write_transactions)
    writer.start()
    try:
        backup.save_backup(database, tmp_path / "backup.gz", NOW)
    finally:
        stop_event.set()
        writer.join()
    with RedisServer() as target_server, closing(Database(target_server.url)) as target:
        assert backup.restore_backup(target, tmp_path / "backup.gz") == 3_001
        assert sum(map(int, target.call("MGET", *target.scan("account*")))) == 30_000
        assert list(target.scan("token*")) != [b"token0"]


@pytest.mark.parametrize(
    ("corrupt_data", "expected_message"),
    [
        (lambda data: data[:-20], "truncated"),
        (lambda data: gzip.compress(gzip.decompress(data).rsplit(b"\n", 3)[0]), "truncated"),
        (lambda data: data + gzip.compress(b"[1]\n"), "corrupt at line"),
        (lambda data: b"id,b\n", "not a backup"),
        (lambda data: b"", "not a Steelyard backup"),
        (lambda data: gzip.compress(b'{"kind": "steelyard-backup", "format": 2}'), "format 2"),
    ],
)
def test_invalid_backup_is_rejected_before_any_write(
    database, saved_backup, corrupt_data, expected_message
):
    path, _ = saved_backup
    path.write_bytes(corrupt_data(path.read_bytes()))
    with pytest.raises(InvalidInput, match=expected_message):
        backup.restore_backup(database, path)
    assert database.call("DBSIZE") == 0


def test_restore_rejects_a_non_empty_store(database, saved_backup):
    database.call("SET", "{a}:existing", 1)
    with pytest.raises(Conflict, match="not empty"):
        backup.restore_backup(database, saved_backup[0])


def test_interrupted_restore_resumes(database, saved_backup, monkeypatch):
    path, expected_entries = saved_backup

    def fail_after_partial_write(commands):
        database.batch(commands[:7])
        raise Unavailable("The store cannot be reached.")

    with monkeypatch.context() as patch:
        patch.setattr(database, "scatter", fail_after_partial_write)
        with pytest.raises(Unavailable):
            backup.restore_backup(database, path)
    with pytest.raises(Conflict, match="not finished"):
        backup.save_backup(database, path.with_name("other"), NOW)
    backup.restore_backup(database, path)
    assert read_entries(database) == expected_entries
