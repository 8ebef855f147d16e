"""Reading and validating a Redis server's version, memory and durability settings.

Hosted services omit INFO fields and disable CONFIG, so every value may be unknown.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from steelyard.errors import InvalidInput
from steelyard.store.connection.node import CommandRefused, Node

MIN_MAJOR_VERSION = 7
# The fraction of `maxmemory` that only running sessions may use.
RESERVED_FRACTION = 0.1


class MemoryUsage(NamedTuple):
    """`used_bytes` count towards `maxmemory`. `limit_bytes` is 0 if there is none or unknown."""

    used_bytes: int
    limit_bytes: int

    @property
    def free_bytes(self) -> float:
        """The bytes left outside the reserve."""
        if not self.limit_bytes:
            return math.inf
        return max(self.limit_bytes * (1 - RESERVED_FRACTION) - self.used_bytes, 0)

    @property
    def is_in_reserve(self) -> bool:
        return self.free_bytes == 0


def read_memory_usage(node: Node) -> MemoryUsage:
    info = node.info("memory")
    used_bytes = int(info.get("used_memory", 0)) - int(info.get("mem_not_counted_for_evict", 0))
    return MemoryUsage(used_bytes, _read_memory_limit(node, info) or 0)


def check_server(node: Node, allow_data_loss: bool) -> list[str]:
    """Raise `InvalidInput` if the primary `node` is unsafe to use. Otherwise return warnings."""
    info = node.info("default")
    version = info.get("redis_version")
    if version and int(version.partition(".")[0]) < MIN_MAJOR_VERSION:
        raise InvalidInput(f"Redis {version} is too old: {MIN_MAJOR_VERSION}.0 is the minimum.")
    if info.get("cluster_enabled") == "1" and node.address.topology != "cluster":
        raise InvalidInput("This Redis is a Cluster: begin its URL with redis+cluster://.")
    return [*_check_memory(node, info), *_check_durability(node, info, allow_data_loss)]


def _check_memory(node: Node, info: Mapping[str, str]) -> list[str]:
    warnings = []
    policy = info.get("maxmemory_policy") or _read_config(node, "maxmemory-policy")
    if policy is None:
        warnings.append("Redis does not report maxmemory-policy. Verify that it is noeviction.")
    elif policy != "noeviction":
        raise InvalidInput(
            f"This Redis has maxmemory-policy {policy}, so it may evict sessions and results."
            " Set maxmemory-policy to noeviction."
        )
    if _read_memory_limit(node, info) is None:
        warnings.append(
            "Redis does not report maxmemory, so no memory is reserved for running sessions."
            " Add the option maxmemory=BYTES to STEELYARD_REDIS_URL."
        )
    return warnings


def _check_durability(node: Node, info: Mapping[str, str], allow_data_loss: bool) -> list[str]:
    if info.get("aof_enabled") == "1" or _read_config(node, "appendonly") == "yes":
        if _read_config(node, "appendfsync") in (None, "always"):
            return []
        return ["Redis lacks appendfsync always: a power failure can lose the latest responses."]
    # Under Sentinel or on a Cluster, a known replica may be temporarily down.
    has_known_replica = node.replicas and node.address.topology != "single"
    if has_known_replica or int(info.get("connected_slaves", 0)):
        return [
            "Redis has appendonly off: if the primary restarts before a replica is promoted,"
            " responses are lost."
        ]
    if allow_data_loss:
        return ["Redis has appendonly off and no replica: if it crashes, responses are lost."]
    raise InvalidInput(
        "This Redis reports neither an append-only file nor a replica, so a crash would lose"
        " acknowledged responses. Set appendonly yes and appendfsync always, or add a"
        " replica. If that loss is acceptable, set STEELYARD_ALLOW_DATA_LOSS=true."
    )


def _read_memory_limit(node: Node, info: Mapping[str, str]) -> int | None:
    limit = node.address.maxmemory or info.get("maxmemory") or _read_config(node, "maxmemory")
    return None if limit is None else int(limit)


def _read_config(node: Node, name: str) -> str | None:
    try:
        value: bytes = node.call("CONFIG", "GET", name)[1]
    except CommandRefused, IndexError:
        return None
    return value.decode()
