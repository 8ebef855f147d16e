import signal
from contextlib import closing

import pytest

from steelyard.errors import InvalidInput, Unavailable
from steelyard.store.connection.address import Address
from steelyard.store.connection.database import Database
from steelyard.store.jobs import JobStore
from tests.harness import ClusterGroup, RedisServer, SentinelGroup, wait_until
from tests.harness.redis_servers import make_certificate, tls_query, tls_settings


def create_job(database, id):
    return JobStore(database, 60).create(id, "tenant", "kind", {}, 99)


def test_tls_checks_the_certificate_and_redis_checks_the_password(tmp_path):
    query = tls_query(make_certificate(tmp_path))
    access = Address.parse(f"rediss://:right@127.0.0.1?{query}")
    with RedisServer(*tls_settings(tmp_path), "requirepass right", access=access) as server:
        host = f"127.0.0.1:{server.port}"
        with closing(Database(f"rediss://:right@{host}/2?{query}")) as database:
            assert create_job(database, "a")
        assert list(server.node.info("keyspace")) == ["db2"]
        with pytest.raises(Unavailable, match="password"):
            Database(f"rediss://:wrong@{host}?{query}").ping()
        with pytest.raises(Unavailable) as raised:
            Database(f"rediss://:right@{host}").ping()
        assert "CERTIFICATE_VERIFY_FAILED" in str(raised.value.__cause__)


def test_neither_a_write_nor_its_duplicate_is_acknowledged_until_replicated(monkeypatch):
    monkeypatch.setattr("steelyard.store.connection.database.REPLICA_WAIT_MS", 100)
    with (
        RedisServer("repl-diskless-sync-delay 0") as primary,
        RedisServer(f"replicaof 127.0.0.1 {primary.port}") as replica,
    ):
        wait_until(lambda: "state=online" in str(primary.node.info("replication")))
        first, second = Database(primary.url), Database(primary.url)
        wait_until(lambda: create_job(first, "before"), ignoring=Unavailable)
        replica.process.send_signal(signal.SIGSTOP)
        for attempt in (
            lambda: create_job(first, "a"),
            lambda: create_job(second, "a"),
            lambda: second.confirm("{jobs}"),
            lambda: second.call("SET", "plain", 1),
        ):
            with pytest.raises(Unavailable, match="0 of 1 replicas"):
                attempt()
        assert second.call("GET", "plain") == b"1"
        assert create_job(Database(f"{primary.url}?replicas=0"), "unguarded")
        replica.process.send_signal(signal.SIGCONT)
        wait_until(lambda: create_job(second, "a"), ignoring=Unavailable)
        assert replica.call("EXISTS", "{jobs}:job:a")


@pytest.mark.parametrize("is_replica_stopped", [False, True])
def test_write_waits_for_a_replica_discovered_during_the_wait(is_replica_stopped, monkeypatch):
    monkeypatch.setattr("steelyard.store.connection.database.REPLICA_WAIT_MS", 500)
    with SentinelGroup() as group, closing(Database(group.url)) as database:
        wait_until(lambda: create_job(database, "before"), ignoring=Unavailable)
        (primary,) = database.primaries()
        replica = next(server for server in group.servers if server.port != primary.endpoint[1])
        exchange = primary.exchange

        def exchange_then_discover(request, count):
            replies = exchange(request, count)
            if primary.replicas == 1 and not is_replica_stopped:
                replica.process.send_signal(signal.SIGCONT)
            primary.replicas = 2
            return replies

        monkeypatch.setattr("steelyard.store.connection.topology.monotonic", lambda: 0.0)
        monkeypatch.setattr(primary, "exchange", exchange_then_discover)
        primary.replicas = 1
        replica.process.send_signal(signal.SIGSTOP)
        if is_replica_stopped:
            with pytest.raises(Unavailable, match="1 of 2 replicas"):
                create_job(database, "a")
            replica.process.send_signal(signal.SIGCONT)
        else:
            assert create_job(database, "a")
            assert replica.call("EXISTS", "{jobs}:job:a")


def test_sentinel_over_tls_finds_the_new_primary(tmp_path):
    with SentinelGroup(tls=make_certificate(tmp_path)) as group, closing(Database(group.url)) as db:
        wait_until(lambda: create_job(db, "before"), ignoring=Unavailable)
        assert db.primaries()[0].replicas == 2
        old = group.primary()
        old.kill()
        wait_until(lambda: create_job(db, "after"), ignoring=Unavailable)
        assert db.primaries()[0].endpoint[1] != old.port
        with pytest.raises(Unavailable, match="changed its primary"):
            db.confirm("{jobs}")
        db.confirm("{jobs}")
        group.sentinels[0].kill()
        assert len(JobStore(Database(group.url), 60).read("before", "after")) == 2


def test_a_cluster_is_followed_through_moves_and_a_failover():
    with ClusterGroup(replicas=1) as cluster, closing(Database(cluster.url)) as database:
        names = {f"{{bank{n}}}:x".encode() for n in range(30)}
        for name in names:
            wait_until(lambda name=name: database.call("SET", name, name), ignoring=Unavailable)
        assert set(database.scan("{bank*")) == names
        assert all("errorstat_MOVED" not in s.node.info("errorstats") for s in cluster.shards)

        assert create_job(database, "a")
        seen = []

        def read_while_moving():
            seen.extend(database.batch([("HGET", "{jobs}:job:a", "status")] * 2))

        cluster.move_slot("{jobs}", read_while_moving)
        assert seen == [b"queued"] * 2
        assert JobStore(database, 60).start("a")

        cluster.owner("{jobs}").kill()
        (job,) = wait_until(lambda: JobStore(database, 60).read("a"), ignoring=Unavailable)
        assert job.status == "running"

        port = next(s.port for s in cluster.shards if s.process.poll() is None)
        with pytest.raises(InvalidInput, match=r"redis\+cluster"):
            Database(f"redis://:secret@127.0.0.1:{port}").check_settings(allow_data_loss=True)
