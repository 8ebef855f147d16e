"""External Redis servers that are not durable, hide their settings, or restrict their user."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from steelyard.errors import InvalidInput, Unavailable
from steelyard.store.backups import backup
from steelyard.store.connection.database import Database
from steelyard.store.connection.node import REQUIRED_ACL_RULES, Node
from tests.flows import make_bank, make_test, ok, rasch_items, start, take
from tests.harness import DURABLE, ClusterGroup, RedisServer, Server, wait_until
from tests.harness.memory import limit_memory
from tests.server.test_serve import steelyard


def check_settings(url, allow_data_loss=False):
    with closing(Database(url)) as database:
        return database.check_settings(allow_data_loss)


@pytest.mark.parametrize("command", [["serve", "--port", 0], ["worker"]])
def test_redis_without_aof_or_replica_is_rejected(redis_server, tmp_path, command):
    process = steelyard(*command, "--data", tmp_path, STEELYARD_REDIS_URL=redis_server.url)
    assert process.returncode == 1
    assert "STEELYARD_ALLOW_DATA_LOSS=true" in process.stderr


def test_missing_aof_is_a_warning_with_allow_data_loss_or_a_replica():
    with RedisServer("repl-diskless-sync-delay 0") as primary:
        (warning,) = check_settings(primary.url, allow_data_loss=True)
        assert "no replica" in warning
        with RedisServer(f"replicaof 127.0.0.1 {primary.port}"):
            wait_until(lambda: primary.node.info("replication")["connected_slaves"] == "1")
            (warning,) = check_settings(primary.url)
        assert "before a replica is promoted" in warning


def test_writes_fail_without_aof_when_the_only_replica_is_down():
    with RedisServer("repl-diskless-sync-delay 0") as primary:
        with RedisServer(f"replicaof 127.0.0.1 {primary.port}"):
            wait_until(lambda: primary.call("SET", "key", 1) and primary.call("WAIT", 1, 100))
        wait_until(lambda: primary.node.info("replication")["connected_slaves"] == "0")
        with closing(Database(primary.url)) as database, pytest.raises(Unavailable, match="0 of 1"):
            database.call("SET", "key", 2)
        with closing(Database(f"{primary.url}?replicas=0")) as database:
            assert database.call("SET", "key", 3) == b"OK"
        with pytest.raises(InvalidInput, match="nor a replica"):
            check_settings(primary.url)


@pytest.fixture
def hide_maxmemory(monkeypatch):
    read_info = Node.info

    def read_filtered_info(node, section):
        return {
            name: value
            for name, value in read_info(node, section).items()
            if "maxmemory" not in name
        }

    monkeypatch.setattr(Node, "info", read_filtered_info)


@pytest.mark.usefixtures("hide_maxmemory")
def test_info_without_maxmemory_falls_back_on_config(api, database):
    make_bank(api, rasch_items(10))
    make_test(api)
    start(api)
    assert "steelyard_store_up 1" in api.get("/metrics").text
    with limit_memory(database.primaries()):
        assert database.near_memory_limit()


@pytest.mark.usefixtures("hide_maxmemory")
def test_unreported_maxmemory_warns_unless_set_in_the_url():
    with RedisServer(*DURABLE, 'rename-command CONFIG ""') as redis:
        assert len(check_settings(redis.url)) == 2
        (warning,) = check_settings(f"{redis.url}?maxmemory=1000")
        assert "maxmemory-policy" in warning
        for query, expected in (("", False), ("?maxmemory=1000", True)):
            with closing(Database(redis.url + query)) as database:
                assert database.near_memory_limit() is expected


def test_acl_error_lists_sufficient_rules(tmp_path):
    with RedisServer(*DURABLE, "user exam on >secret ~* +@all -@dangerous") as redis:
        url = redis.url.replace("//", "//exam:secret@")
        process = steelyard("serve", "--data", tmp_path, "--port", 0, STEELYARD_REDIS_URL=url)
        assert process.returncode == 1
        assert REQUIRED_ACL_RULES in process.stderr
        assert "Traceback" not in process.stderr
        with pytest.raises(InvalidInput, match=r"\+info"):
            check_settings(f"{url}?replicas=0")

        redis.call("ACL", "SETUSER", "exam", "reset", "on", ">secret", *REQUIRED_ACL_RULES.split())
        with Server(redis_url=url, allow_data_loss=False) as server:
            api = server.client
            make_bank(api, rasch_items(10))
            make_test(api, stop={"max_items": 3})
            assert take(api, start(api))["status"] == "finished"
            job = ok(api.post("/v1/tests/test/simulations", json={"examinees": 100}), 202)
            wait_until(lambda: ok(api.get(f"/v1/jobs/{job['id']}"))["status"] == "finished")
            with closing(Database(url)) as database:
                assert backup.save_backup(database, tmp_path / "backup.gz", datetime.now(UTC)) > 0
            ok(api.delete("/v1/banks/bank?force=true"), 204)
            assert ok(api.get("/readyz")) == {"status": "ok"}
            assert "Traceback" not in server.log


@pytest.mark.parametrize("endpoint_type", ["unknown-endpoint", "hostname"])
def test_cluster_without_announced_endpoints_is_usable(endpoint_type):
    with (
        ClusterGroup(f"cluster-preferred-endpoint-type {endpoint_type}") as cluster,
        closing(Database(cluster.url)) as database,
    ):
        assert len(database.check_settings(allow_data_loss=True)) == 1
        for index in range(20):
            database.call("SET", f"{{{index}}}", index)
        cluster.move_slot("{7}")
        assert [int(database.call("GET", f"{{{index}}}")) for index in range(20)] == [*range(20)]
