"""Filling Redis's memory, and lowering its limit."""

from contextlib import contextmanager

from steelyard.store.connection.server_info import read_memory_usage
from tests.flows import choice_items

STEM_BYTES = 10_000


def build_large_items(megabytes, label=""):
    """Items whose distinct stems total `megabytes`."""
    items = choice_items(int(megabytes * 2**20 / STEM_BYTES))
    for item in items:
        item["content"]["stem"] = f"{label}{item['id']} ".ljust(STEM_BYTES, "x")
    return items


@contextmanager
def limit_memory(nodes, compute_limit=lambda used_bytes: 1):
    """Set `maxmemory` on each of `nodes` from its current usage. By default it is exceeded."""
    original_limits = {node: read_memory_usage(node).limit_bytes for node in nodes}
    try:
        for node in nodes:
            limit_bytes = int(compute_limit(read_memory_usage(node).used_bytes))
            node.call("CONFIG", "SET", "maxmemory", limit_bytes)
        yield
    finally:
        for node, limit_bytes in original_limits.items():
            node.call("CONFIG", "SET", "maxmemory", limit_bytes)
