"""One Redis server and the idle connections to it.

hiredis packs and parses. redis-py's client is not used here because its bookkeeping costs several
times the exchange itself, and an answer makes two exchanges.
"""

import os
import socket
import weakref
from collections.abc import Sequence
from typing import Any

from hiredis import ProtocolError, Reader, ReplyError, pack_command

from steelyard.errors import Unavailable
from steelyard.store.connection.address import Address, Endpoint

Command = Sequence[Any]

MAX_IDLE = 128
FULL_STORE_RETRY_SECONDS = 5
REQUIRED_ACL_RULES = "~* &__redis__:invalidate +@all -@dangerous +info"
_CHUNK = 65_536

# Replies that say "not now", where any other error says "not this command".
_PASSING_FAULTS = {
    "OOM": "The store is out of memory (maxmemory).",
    "LOADING": "The store is loading its data.",
    "MISCONF": "The store cannot write to its disk.",
    "BUSY": "The store is busy.",
    "NOAUTH": "The store asks for a password.",
    "WRONGPASS": "The store refused its password.",
    "NOREPLICAS": "The store has too few replicas.",
    **dict.fromkeys(["READONLY", "MASTERDOWN", "UNBLOCKED"], "The store is changing its primary."),
    **dict.fromkeys(["CLUSTERDOWN", "TRYAGAIN", "MOVED", "ASK"], "The store is moving data."),
}


class CommandRefused(RuntimeError):
    """Redis refused a command that it would refuse again. The message is its own."""


class PermissionDenied(CommandRefused, Unavailable):
    """The ACL of the Redis user lacks a command, key or channel. Callers get 503."""


def error_code(reply: ReplyError) -> str:
    return str(reply).partition(" ")[0]


def failure(reply: ReplyError) -> Exception:
    if message := _PASSING_FAULTS.get(error_code(reply)):
        is_lasting = error_code(reply) in ("OOM", "MISCONF")
        return Unavailable(message, FULL_STORE_RETRY_SECONDS if is_lasting else 1)
    if error_code(reply) == "NOPERM":
        return PermissionDenied(
            f"Redis replied: {reply}. Give its user the ACL rules {REQUIRED_ACL_RULES}."
        )
    if "max number of clients" in str(reply):
        return Unavailable("The store has too many connections (maxclients).")
    return CommandRefused(str(reply))


def pack(commands: Sequence[Command]) -> bytes:
    return b"".join([pack_command(tuple(command)) for command in commands])


class Connection:
    __slots__ = ("reader", "socket")

    def __init__(self, address: Address, endpoint: Endpoint) -> None:
        self.reader = Reader()
        if isinstance(endpoint, str):
            self.socket = socket.socket(socket.AF_UNIX)
        else:
            self.socket = socket.create_connection(endpoint, address.timeout / 2)
        try:
            self._greet(address, endpoint)
        except BaseException:
            self.socket.close()
            raise

    def _greet(self, address: Address, endpoint: Endpoint) -> None:
        self.socket.settimeout(address.timeout)
        if isinstance(endpoint, str):
            self.socket.connect(endpoint)
        else:
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if address.tls:
                context = address.tls_context
                self.socket = context.wrap_socket(self.socket, server_hostname=endpoint[0])
        greeting: list[Command] = []
        if address.password:
            greeting.append(("AUTH", address.username or "default", address.password))
        if address.db:
            greeting.append(("SELECT", address.db))
        for reply in self.exchange(pack(greeting), len(greeting)) if greeting else ():
            if isinstance(reply, ReplyError):
                raise failure(reply)

    def exchange(self, request: bytes, count: int) -> list[Any]:
        # Under gevent, sendall costs several times send, which nearly always takes it all.
        sent = self.socket.send(request)
        if sent < len(request):
            self.socket.sendall(memoryview(request)[sent:])
        return self.receive(count)

    def receive(self, count: int) -> list[Any]:
        reader = self.reader
        replies: list[Any] = []
        while True:
            while (reply := reader.gets()) is not False:
                replies.append(reply)
                if len(replies) == count:
                    return replies
            try:
                data = self.socket.recv(_CHUNK)
            except TimeoutError:
                data = self._overdue()
            if not data:
                raise ConnectionResetError("Redis closed the connection")
            reader.feed(data)

    def _overdue(self) -> bytes:
        """Look once more: the time may have gone on another request of this process."""
        timeout = self.socket.gettimeout()
        self.socket.settimeout(0.02)
        data = self.socket.recv(_CHUNK)
        self.socket.settimeout(timeout)
        return data


def _close_all(connections: list[Connection]) -> None:
    while connections:
        connections.pop().socket.close()


class Node:
    """Threads and greenlets may share a node: a connection is popped by the one that uses it."""

    def __init__(self, address: Address, endpoint: Endpoint) -> None:
        self.address = address
        self.endpoint = endpoint
        self.name = "local" if isinstance(endpoint, str) else "{}:{}".format(*endpoint)
        # How many replicas must confirm a write. The topology keeps it current.
        self.replicas = 0
        self._idle: list[Connection] = []
        _NODES.add(self)
        weakref.finalize(self, _close_all, self._idle)

    def exchange(self, request: bytes, count: int) -> list[Any]:
        """Send packed commands on one connection. Error replies are returned, not raised."""
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                pass
            else:
                try:
                    return self._use(connection, request, count)
                except TimeoutError:
                    raise
                except OSError:
                    # Redis has restarted since this connection was last used, so all are stale.
                    self.close()
            return self._use(Connection(self.address, self.endpoint), request, count)
        except TimeoutError as error:
            raise Unavailable("The store did not answer in time.") from error
        except (OSError, ProtocolError) as error:
            raise Unavailable("The store cannot be reached.") from error

    def _use(self, connection: Connection, request: bytes, count: int) -> list[Any]:
        try:
            replies = connection.exchange(request, count)
        except BaseException:
            # A late reply must never be taken for the next caller's.
            connection.socket.close()
            raise
        if len(self._idle) < MAX_IDLE:
            self._idle.append(connection)
        else:
            connection.socket.close()
        return replies

    def call(self, *command: Any) -> Any:
        (reply,) = self.exchange(pack_command(command), 1)
        if isinstance(reply, ReplyError):
            raise failure(reply)
        return reply

    def check_writable(self) -> None:
        """Raise `Unavailable` at maxmemory, on a failed disk, or on a demoted primary.

        Redis refuses a script with this header whenever it would refuse a write. The script itself
        writes nothing, so it costs no disk sync.
        """
        self.call("EVAL", "#!lua\nreturn 1", 0)

    def info(self, section: str) -> dict[str, str]:
        lines = self.call("INFO", section).decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def close(self) -> None:
        _close_all(self._idle)


_NODES: weakref.WeakSet[Node] = weakref.WeakSet()


def _leave_connections_to_parent() -> None:
    for node in list(_NODES):
        node.close()


os.register_at_fork(after_in_child=_leave_connections_to_parent)
