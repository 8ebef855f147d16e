"""The one door to Redis, whatever its topology.

Arguments are str, bytes, int or float (not numpy's, and not bool). Replies have RESP2's shapes:
bytes, int, None and lists. Whatever may pass by itself is raised as `Unavailable`; the command may
or may not have run by then, so every write must be safe to repeat.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from importlib.resources import files
from time import monotonic
from typing import Any

from hiredis import ReplyError, pack_command

from steelyard.errors import InvalidInput, Unavailable
from steelyard.store.connection.address import Address
from steelyard.store.connection.node import Command, CommandRefused, Node, error_code, failure, pack
from steelyard.store.connection.server_info import check_server, read_memory_usage
from steelyard.store.connection.topology import hash_tag, topology_of

__all__ = ["CommandRefused", "Database", "Script"]

FENCE_PREFIX = b"fence:"
REPLICA_WAIT_MS = 1_000
MEMORY_CHECK_INTERVAL = 0.25
LONGEST_REQUEST = 60.0
PRIMARY_CHANGED = "The store has just changed its primary."
_ATTEMPTS = 6
# A plain SET is refused at maxmemory, which would fail every deletion on a replicated store.
_SET_FENCE = b"#!lua flags=allow-oom\nreturn redis.call('SET', KEYS[1], 1, 'PX', 10000)"

# Since when this thread or greenlet may be holding readings that `confirm` has not vouched for.
_reading_since = ContextVar("reading_since", default=0.0)

# The plain commands that wait for replicas, as scripts do.
_WRITES = frozenset(
    "DEL EXPIRE GETDEL HDEL HINCRBY HSET HSETNX INCR INCRBY LPUSH RENAME RPUSH SADD SET SREM"  # noqa: SIM905
    " UNLINK XADD ZADD ZREM".split()
)


class Script:
    """The file `lua/NAME.lua`, after the files that it includes.

    A first line of `#!lua` makes Redis refuse the whole script at `maxmemory`, where it would
    otherwise fail midway. That line is added unless the file has its own, as one that only frees
    memory should: `#!lua flags=allow-oom`.
    """

    def __init__(self, name: str, *includes: str) -> None:
        folder = files("steelyard.store") / "lua"
        *parts, main = ((folder / f"{part}.lua").read_text("utf-8") for part in (*includes, name))
        shebang = ""
        if main.startswith("#!"):
            shebang, _, main = main.partition("\n")
        body = "\n".join([*parts, main])
        self.name = name
        self.sources = {
            True: f"{shebang or '#!lua'}\n{body}".encode(),
            False: f"{shebang or '#!lua flags=no-writes'}\n{body}".encode(),
        }
        self.digests = {
            write: hashlib.sha1(source, usedforsecurity=False).hexdigest().encode()
            for write, source in self.sources.items()
        }


class Database:
    """Connects on first use. Safe to share between threads and greenlets, and across a fork."""

    def __init__(self, url: str) -> None:
        self.address = Address.parse(url)
        self._topology = topology_of(self.address)
        self._memory: dict[Node, tuple[float, bool]] = {}

    def call(self, *command: Any) -> Any:
        """One command. On a Cluster it goes where its first `{hash tag}` lives."""
        return self._execute(command, command[1:], command[0] in _WRITES)

    def run(
        self, script: Script, keys: Sequence[Any], args: Sequence[Any], *, write: bool = True
    ) -> Any:
        """Run a script, which with `write=False` may only read.

        Where there are replicas, a write returns only once they hold it, and all that came before
        it, even if this run of the script changed nothing.
        """
        command = (b"EVALSHA", script.digests[write], len(keys), *keys, *args)
        return self._execute(command, keys, write, script)

    def batch(self, commands: Sequence[Command]) -> list[Any]:
        """Commands of one hash tag in one round trip. This is a pipeline, not a transaction."""
        if not commands:
            return []
        keys = commands[0][1:]
        write = any(command[0] in _WRITES for command in commands)
        try:
            replies = self._send(self._route(keys), commands, keys, write)
        except Unavailable:
            self._topology.doubt()
            raise
        for index, reply in enumerate(replies):
            if isinstance(reply, ReplyError):
                if error_code(reply) not in ("MOVED", "ASK", "TRYAGAIN"):
                    raise failure(reply)
                replies[index] = self.call(*commands[index])
        return replies

    def scatter(self, commands: Sequence[Command]) -> list[Any]:
        """Commands of any hash tags, in one round trip for each shard."""
        places: dict[Node, list[int]] = {}
        for index, command in enumerate(commands):
            places.setdefault(self._route(command[1:]), []).append(index)
        replies: dict[int, Any] = {}
        for indices in places.values():
            replies.update(zip(indices, self.batch([commands[i] for i in indices]), strict=True))
        return [replies[index] for index in range(len(commands))]

    def confirm(self, key: str | bytes) -> None:
        """Wait until replicas hold whatever was just read from `key`. Free without replicas.

        Call it before acknowledging a duplicate, or refusing a write, on the strength of a read
        alone. It fails if that read may have come from a primary that has been deposed.
        """
        if self._route((key,)).replicas:
            self._execute(("EXISTS", key), (key,), True)
        since, now = _reading_since.get(), monotonic()
        _reading_since.set(now)
        if max(since, now - LONGEST_REQUEST) < self._topology.deposed_at:
            raise Unavailable(PRIMARY_CHANGED)

    def scan(self, pattern: str = "*") -> Iterator[bytes]:
        """The matching keys of every shard. A key may come twice."""
        for node in self.primaries():
            cursor = b""
            while cursor != b"0":
                cursor, keys = node.call("SCAN", cursor or 0, "MATCH", pattern, "COUNT", 1_000)
                yield from keys

    def primaries(self) -> list[Node]:
        return self._topology.primaries()

    def get_primary(self, key: str | bytes) -> Node:
        return self._route((key,))

    def ping(self) -> None:
        """Raise `Unavailable` unless every shard answers."""
        for node in self.primaries():
            node.call("PING")

    def near_memory_limit(self, key: str | bytes | None = None) -> bool:
        """Whether the shard of `key`, or any shard, has used 90% of its `maxmemory`."""
        nodes = self.primaries() if key is None else [self._route((key,))]
        now = monotonic()
        for node in nodes:
            due, near = self._memory.get(node, (0.0, False))
            if now >= due:
                self._memory[node] = (now + MEMORY_CHECK_INTERVAL, near)
                near = read_memory_usage(node).is_in_reserve
                self._memory[node] = (now + MEMORY_CHECK_INTERVAL, near)
            if near:
                return True
        return False

    def check_settings(self, allow_data_loss: bool) -> list[str]:
        """Raise `InvalidInput` if a shard is unsafe to use. Otherwise return warnings."""
        try:
            reports = [check_server(node, allow_data_loss) for node in self.primaries()]
        except CommandRefused as error:
            raise InvalidInput(str(error)) from error
        return sorted({warning for warnings in reports for warning in warnings})

    def close(self) -> None:
        self._topology.close()

    def _route(self, keys: Sequence[Any]) -> Node:
        node = self._topology.route(keys)
        if not _reading_since.get():
            _reading_since.set(monotonic())
        return node

    def _execute(
        self,
        command: tuple[Any, ...],
        keys: Sequence[Any],
        write: bool,
        script: Script | None = None,
    ) -> Any:
        try:
            node = self._route(keys)
            if write and node.replicas:
                (reply,) = self._send(node, [command], keys, write)
            else:
                (reply,) = node.exchange(pack_command(command), 1)
            if type(reply) is ReplyError:
                return self._recover(reply, node, command, keys, write, script)
        except Unavailable:
            self._topology.doubt()
            raise
        return reply

    def _recover(
        self,
        reply: Any,
        node: Node,
        command: Command,
        keys: Sequence[Any],
        write: bool,
        script: Script | None,
    ) -> Any:
        """Follow the error replies that mean "not run, but ask again this way"."""
        asking = False
        for attempt in range(_ATTEMPTS):
            code = error_code(reply)
            if code == "NOSCRIPT" and script:
                # EVAL also puts the script back in the cache.
                command = ("EVAL", script.sources[write], *command[2:])
            elif code in ("MOVED", "ASK") and self.address.topology == "cluster":
                host, _, port = str(reply).split()[2].rpartition(":")
                source, node = node, self._topology.find_redirect_target(node, host, int(port))
                # A node that has just gained its first slot has not been surveyed yet.
                node.replicas = node.replicas or source.replicas
                asking = code == "ASK"
                self._topology.doubt()
            elif code == "TRYAGAIN":
                # Looked up here: gunicorn imports this module before gevent patches `sleep`.
                time.sleep(0.005 * 2**attempt)
                node, asking = self._route(keys), False
            else:
                break
            (reply,) = self._send(node, [command], keys, write, asking)
            if not isinstance(reply, ReplyError):
                return reply
        raise failure(reply)

    def _send(
        self,
        node: Node,
        commands: Sequence[Command],
        keys: Sequence[Any],
        write: bool,
        asking: bool = False,
    ) -> list[Any]:
        needed = node.replicas if write else 0
        replies, confirmed = _exchange(node, commands, keys, needed, asking)
        if needed and not all(isinstance(reply, ReplyError) for reply in replies):
            # Servers may have changed roles during the wait, so discover them again.
            if node not in self.primaries() and self.address.topology == "sentinel":
                raise Unavailable(PRIMARY_CHANGED)
            if isinstance(confirmed, ReplyError):
                raise failure(confirmed)
            if needed <= confirmed < node.replicas:
                # A replica joined during the wait. A new fence covers every earlier write.
                (reply,) = self._send(node, [("PING",)], keys, write, asking)
                if isinstance(reply, ReplyError):
                    raise failure(reply)
            elif confirmed < needed:
                raise Unavailable(
                    f"Only {confirmed} of {needed} replicas of the store confirmed the write."
                )
        return replies


def _get_fence_key(keys: Sequence[Any]) -> bytes:
    return b"%b{%b}" % (FENCE_PREFIX, hash_tag(keys))


def _exchange(
    node: Node, commands: Sequence[Command], keys: Sequence[Any], replica_count: int, asking: bool
) -> tuple[list[Any], Any]:
    """Return the replies, and how many replicas confirmed them or the error that prevented it."""
    if replica_count:
        # WAIT covers only this connection's writes. A duplicate makes none, so one is added.
        commands = [*commands, ("EVAL", _SET_FENCE, 1, _get_fence_key(keys))]
    if asking:
        commands = [part for command in commands for part in (("ASKING",), command)]
    wait = [("WAIT", replica_count, REPLICA_WAIT_MS)] if replica_count else []
    replies = node.exchange(pack([*commands, *wait]), len(commands) + len(wait))
    confirmed = replies.pop() if replica_count else 0
    if asking:
        replies = replies[1::2]
    if replica_count and isinstance(fence_reply := replies.pop(), ReplyError):
        confirmed = fence_reply
    return replies, confirmed
