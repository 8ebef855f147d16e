"""A point-in-time snapshot of all keys, read during concurrent writes.

The keys are copied while CLIENT TRACKING reports which of them change. Changed keys are copied
again until a round has no changes. Writes are paused for the last, short round.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice
from typing import Any, NamedTuple

from hiredis import ReplyError, pack_command

from steelyard.errors import Unavailable
from steelyard.store.connection.capacity import RESERVATION_PREFIX
from steelyard.store.connection.database import FENCE_PREFIX, CommandRefused, Database
from steelyard.store.connection.node import Connection, Node, failure

# The queue is rebuilt from job records, and the other keys expire within two minutes.
TRANSIENT_PREFIXES = (b"rq:", b"rate:", FENCE_PREFIX, RESERVATION_PREFIX.encode())
KEYS_PER_BATCH = 250
UNPAUSED_ROUNDS = 3
MAX_ROUNDS = 6
MAX_PAUSE_MS = 1_000

_READ_COMMANDS: dict[bytes, tuple[Any, ...]] = {
    b"string": ("GET",),
    b"hash": ("HGETALL",),
    b"set": ("SMEMBERS",),
    b"list": ("LRANGE", 0, -1),
    b"zset": ("ZRANGE", 0, -1, "WITHSCORES"),
    b"stream": ("XRANGE", "-", "+"),
    b"none": ("EXISTS",),
}


class SnapshotEntry(NamedTuple):
    """`type` is the Redis type, or `none` if deleted. `expires` is Unix time in ms, or negative.

    `value` is the Redis reply; for a stream, it is the last id followed by the entries.
    """

    key: bytes
    type: bytes
    expires: int
    value: Any


def split_batches[T](values: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, KEYS_PER_BATCH)):
        yield batch


def scan_persistent_keys(database: Database) -> Iterator[bytes]:
    return (key for key in database.scan() if not key.startswith(TRANSIENT_PREFIXES))


def iterate_entries(database: Database) -> Iterator[SnapshotEntry]:
    """Yield the snapshot. A later entry for a key replaces an earlier one."""
    with ExitStack() as stack:
        trackers = [
            stack.enter_context(closing(_ChangeTracker(node))) for node in database.primaries()
        ]

        def read_changed_keys() -> set[bytes]:
            return {key for tracker in trackers for key in tracker.read_changed_keys()}

        changed_keys: set[bytes] = set()
        for keys in split_batches(scan_persistent_keys(database)):
            yield from _read_entries(database, keys)
            changed_keys |= read_changed_keys()
        for round_index in range(MAX_ROUNDS):
            with _pause_writes(database.primaries() if round_index >= UNPAUSED_ROUNDS else []):
                stale_keys = changed_keys | read_changed_keys()
                updated_entries = [
                    entry
                    for keys in split_batches(stale_keys)
                    for entry in _read_entries(database, keys)
                ]
                changed_keys = read_changed_keys()
            yield from updated_entries
            if not changed_keys:
                return
    raise Unavailable(
        f"The snapshot is inconsistent after {MAX_ROUNDS} rounds of concurrent writes."
        " Retry under a lower write load, and grant CLIENT PAUSE to the Redis user."
    )


def _read_entries(database: Database, keys: list[bytes]) -> Iterator[SnapshotEntry]:
    metadata = database.scatter([(name, key) for key in keys for name in ("TYPE", "PEXPIRETIME")])
    types, expiries = metadata[::2], metadata[1::2]
    commands = [
        (_READ_COMMANDS[t][0], key, *_READ_COMMANDS[t][1:])
        for key, t in zip(keys, types, strict=True)
    ]
    # A key created or deleted between the two reads is reported as changed, and is read again.
    for key, type, expires, value in zip(
        keys, types, expiries, database.scatter(commands), strict=True
    ):
        if type == b"stream":
            value = _prepend_last_id(database, key, value)
        is_deleted = type == b"none" or value in (None, [])
        yield (
            SnapshotEntry(key, b"none", -1, None)
            if is_deleted
            else SnapshotEntry(key, type, expires, value)
        )


def _prepend_last_id(database: Database, key: bytes, stream_entries: list[Any]) -> list[Any] | None:
    try:
        info = database.call("XINFO", "STREAM", key)
    except CommandRefused:
        return None
    return [info[info.index(b"last-generated-id") + 1], *stream_entries]


@contextmanager
def _pause_writes(nodes: list[Node]) -> Iterator[None]:
    try:
        for node in nodes:
            with suppress(CommandRefused):
                node.call("CLIENT", "PAUSE", MAX_PAUSE_MS, "WRITE")
        yield
    finally:
        for node in nodes:
            with suppress(CommandRefused, Unavailable):
                node.call("CLIENT", "UNPAUSE")


class _ChangeTracker:
    """A connection subscribed to the key invalidation messages of one node."""

    def __init__(self, node: Node) -> None:
        self._connection = Connection(node.address, node.endpoint)
        client_id = self._send_command("CLIENT", "ID")
        self._send_command("CLIENT", "TRACKING", "ON", "REDIRECT", client_id, "BCAST")
        self._send_command("SUBSCRIBE", "__redis__:invalidate")

    def _send_command(self, *command: Any) -> Any:
        (reply,) = self._connection.exchange(pack_command(command), 1)
        if isinstance(reply, ReplyError):
            raise Unavailable(
                f"Redis rejected a command required for key tracking: {failure(reply)}"
            )
        return reply

    def read_changed_keys(self) -> Iterator[bytes]:
        """Yield the keys changed since the last call. Their messages precede the PING reply."""
        message = self._send_command("PING")
        while message[0] != b"pong":
            if message[2] is None:
                raise Unavailable("The store was flushed during the snapshot.")
            yield from (key for key in message[2] if not key.startswith(TRANSIENT_PREFIXES))
            (message,) = self._connection.receive(1)

    def close(self) -> None:
        self._connection.socket.close()
