"""Real processes for tests and benchmarks: Redis in each topology, and the service itself."""

from tests.harness.programs import free_port, require, wait_until
from tests.harness.redis_servers import DURABLE, ClusterGroup, RedisServer, SentinelGroup
from tests.harness.server import Server

__all__ = [
    "DURABLE",
    "ClusterGroup",
    "RedisServer",
    "SentinelGroup",
    "Server",
    "free_port",
    "require",
    "wait_until",
]
