import os
from contextlib import closing

import pytest

from steelyard.store.connection.address import Address
from steelyard.store.connection.database import Database
from tests.harness import ClusterGroup, RedisServer, SentinelGroup, Server

pytest_plugins = ["tests.inprocess"]

# Test processes already fill the cores.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def pytest_addoption(parser):
    parser.addoption(
        "--topology",
        choices=["single", "sentinel", "cluster"],
        default="single",
        help="What stands behind the redis_url fixture.",
    )


@pytest.fixture(scope="session")
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="session")
def store_url(request, redis_server):
    topology = request.config.getoption("topology")
    if topology == "single":
        yield redis_server.url
        return
    group = SentinelGroup() if topology == "sentinel" else ClusterGroup()
    with group, pytest.MonkeyPatch.context() as patch:
        if topology == "cluster":
            queue = Address.parse(redis_server.url)
            patch.setattr("steelyard.store.connection.queue.queue_address", lambda _: queue)
            patch.setitem(Server.defaults, "queue_url", redis_server.url)
        yield group.url


@pytest.fixture
def redis_url(store_url):
    """An empty Redis, private to this test process."""
    with closing(Database(store_url)) as database:
        for node in database.primaries():
            node.call("FLUSHALL")
    return store_url


@pytest.fixture
def database(redis_url):
    database = Database(redis_url)
    yield database
    database.close()


@pytest.fixture(scope="session")
def server():
    """One service for all the tests of a process: give banks and tests names of your own."""
    with Server("--demo", workers=2, allow_private_destinations=True) as server:
        yield server
