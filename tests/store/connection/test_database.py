import os
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.errors import InvalidInput, Unavailable
from steelyard.store.connection.address import Address
from steelyard.store.connection.database import CommandRefused, Database
from steelyard.store.jobs import JobStore
from tests.harness import DURABLE, RedisServer


@pytest.fixture
def own_redis():
    with (
        RedisServer(*DURABLE) as server,
        closing(Database(f"{server.url}?timeout=0.3")) as database,
    ):
        yield server, database


def test_a_url_gives_its_topology_hosts_and_secrets():
    address = Address.parse("rediss+sentinel://me:p%40ss@a,[::1]:7/exam/2?sentinel_password=s")
    assert address.endpoints == (("a", 26379), ("::1", 7))
    assert (address.topology, address.group, address.db, address.tls) == (
        "sentinel",
        "exam",
        2,
        True,
    )
    assert (address.username, address.password, address.sentinel_password) == ("me", "p@ss", "s")
    assert "p@ss" not in repr(address)
    assert Address.parse("unix:///a%20b/redis.sock?db=3").endpoints == ("/a b/redis.sock",)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://:hunter2@host", "begins with"),
        ("redis://:hunter2/x@host", "percent-encoded"),
        ("redis://:hunter2@host?replica=1", "only the options"),
        ("redis+sentinel://:hunter2@a,b", "group"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(url, cause):
    with pytest.raises(InvalidInput, match=cause) as raised:
        Database(url)
    assert "hunter2" not in str(raised.value)


def test_any_bytes_come_back_as_they_went(database):
    @settings(derandomize=True, deadline=None, database=None, max_examples=50)
    @given(st.binary(), st.text(), st.sampled_from([1, 30_000]))
    def check(value, key, times):
        written, read = database.batch([("SET", key, value * times), ("GET", key)])
        assert (written, read) == (b"OK", value * times)

    check()


def test_a_lasting_error_is_not_an_outage(database):
    database.call("SET", "text", "x")
    with pytest.raises(CommandRefused, match="WRONGTYPE"):
        database.batch([("HGET", "text", "field"), ("GET", "text")])
    assert database.call("PING") == b"PONG"


def test_threads_and_forks_each_get_their_own_replies(database):
    def echoes(name):
        return all(database.call("ECHO", f"{name}{n}") == f"{name}{n}".encode() for n in range(300))

    assert echoes("before")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            os._exit(not echoes("child"))
        finally:
            os._exit(1)
    with ThreadPoolExecutor(6) as threads:
        assert all(threads.map(echoes, "abcdef"))
    assert os.waitpid(child, 0)[1] == 0


def test_a_restart_of_redis_fails_only_the_calls_made_while_it_is_down(own_redis):
    server, database = own_redis
    jobs = JobStore(database, 60)
    jobs.create("a", "tenant", "kind", {}, 9)
    server.kill()
    server.start()
    assert jobs.start("a")
    server.kill()
    with pytest.raises(Unavailable):
        jobs.read("a")
    server.start()
    assert jobs.read("a")[0].status == "running"


def test_a_frozen_redis_times_out_and_its_late_reply_reaches_nobody(own_redis):
    server, database = own_redis
    database.ping()
    server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(Unavailable, match="in time"):
        database.call("ECHO", "late")
    server.process.send_signal(signal.SIGCONT)
    assert database.call("ECHO", "next") == b"next"


def test_at_maxmemory_a_script_is_refused_whole(own_redis):
    server, database = own_redis
    server.call("CONFIG", "SET", "maxmemory", 1)
    with pytest.raises(Unavailable, match="maxmemory"):
        JobStore(database, 60).create("a", "tenant", "kind", {}, 9)
    assert database.near_memory_limit()
    assert list(database.scan()) == []


def test_without_a_limit_memory_is_never_near_it(database):
    assert not database.near_memory_limit("{bank}")


def test_settings_that_lose_data_are_named(own_redis):
    server, database = own_redis
    assert database.check_settings(allow_data_loss=False) == []
    server.call("CONFIG", "SET", "appendfsync", "everysec")
    assert "appendfsync always" in database.check_settings(allow_data_loss=False)[0]
    server.call("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
    with pytest.raises(InvalidInput, match="maxmemory-policy volatile-lru"):
        database.check_settings(allow_data_loss=False)
