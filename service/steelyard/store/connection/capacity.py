"""The memory reserve: the last 10% of `maxmemory` is reserved for running sessions."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from steelyard.errors import Unavailable
from steelyard.store.connection.database import Database
from steelyard.store.connection.node import FULL_STORE_RETRY_SECONDS, Node
from steelyard.store.connection.server_info import read_memory_usage

RESERVATION_PREFIX = "reservations:"
RESERVATION_SECONDS = 60
# Redis holds a value twice during its write, as an argument and as data, and its allocator rounds
# each copy up by at most a quarter.
PEAK_BYTES_PER_BYTE = 2.5
# Smaller writes are checked but not registered, which saves two disk syncs.
MIN_REGISTERED_BYTES = 2**16

_MEGABYTE = 2**20


@contextmanager
def reserve_memory(database: Database, key: str, byte_count: int) -> Iterator[None]:
    """Wrap a write of `byte_count` bytes to the shard of `key`.

    Raises `Unavailable` before the block runs if the write, together with concurrent ones,
    would make the shard exceed 90% of `maxmemory`.
    """
    node = database.get_primary(key)
    peak_bytes = int(byte_count * PEAK_BYTES_PER_BYTE)
    if byte_count < MIN_REGISTERED_BYTES:
        _check_free_memory(node, peak_bytes)
        yield
        return
    # Register before reading the usage: a concurrent write then appears in at least one of them.
    registry_key, now = f"{RESERVATION_PREFIX}{{steelyard}}:{node.name}", time.time()
    reservation = f"{peak_bytes}:{secrets.token_hex(8)}"
    try:
        *_, reservations = database.batch(
            [
                ("ZADD", registry_key, now + RESERVATION_SECONDS, reservation),
                ("EXPIRE", registry_key, RESERVATION_SECONDS),
                ("ZRANGE", registry_key, now, "+inf", "BYSCORE"),
            ]
        )
        _check_free_memory(node, sum(int(entry.partition(b":")[0]) for entry in reservations))
        yield
    finally:
        with suppress(Unavailable):
            database.call("ZREM", registry_key, reservation)


def _check_free_memory(node: Node, required_bytes: int) -> None:
    """Raise `Unavailable` unless `required_bytes` fit on `node` outside the reserve."""
    free_bytes = read_memory_usage(node).free_bytes
    if required_bytes >= free_bytes:
        raise Unavailable(
            f"The store is nearly full: this write needs {required_bytes / _MEGABYTE:.1f} MB, and"
            f" {free_bytes / _MEGABYTE:.1f} MB are free outside the reserve for running"
            " sessions. Delete banks, bank versions or results, or raise maxmemory.",
            retry_after=FULL_STORE_RETRY_SECONDS,
        )
