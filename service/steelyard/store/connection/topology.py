"""Which server holds a key, and how many of its replicas must confirm a write."""

import math
from abc import ABC, abstractmethod
from binascii import crc_hqx
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from time import monotonic
from typing import Any

from steelyard.errors import Unavailable
from steelyard.store.connection.address import Address, Endpoint
from steelyard.store.connection.node import CommandRefused, Node

SURVEY_INTERVAL = 1.0
SURVEY_TIMEOUT = 0.5
SLOTS = 16_384


def hash_tag(arguments: Sequence[Any]) -> bytes:
    """What Redis Cluster hashes: the first `{tag}` among the arguments, or else the first one."""
    texts = (
        text.encode() if isinstance(text, str) else text
        for text in arguments
        if isinstance(text, str | bytes)
    )
    first = b""
    for text in texts:
        tag, closed, _ = text.partition(b"{")[2].partition(b"}")
        if tag and closed:
            return tag
        first = first or text
    return first


class Topology(ABC):
    """A picture of the servers, renewed by whichever caller finds it a second old."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._nodes: dict[Endpoint, Node] = {}
        self._primaries: list[Node] = []
        self._due = 0.0
        # When a primary was last found to have been replaced.
        self.deposed_at = -math.inf

    @abstractmethod
    def _survey(self) -> list[Node]:
        """Find the primaries and set their `replicas`."""

    def primaries(self) -> list[Node]:
        if monotonic() >= self._due or not self._primaries:
            self._due = monotonic() + SURVEY_INTERVAL
            found = self._survey()
            if any(node not in found for node in self._primaries):
                self.deposed_at = monotonic()
            self._primaries = found
        return self._primaries

    def route(self, arguments: Sequence[Any]) -> Node:
        return self.primaries()[0]

    def doubt(self) -> None:
        """After a fault, look again soon, but not for every failing request."""
        self._due = min(self._due, monotonic() + 0.05)

    def node(self, endpoint: Endpoint) -> Node:
        if endpoint not in self._nodes:
            # Two nodes for one primary would be taken for a failover.
            self._nodes.setdefault(endpoint, Node(self.address, endpoint))
        return self._nodes[endpoint]

    def find_redirect_target(self, source: Node, host: str, port: int) -> Node:
        """An empty `host` stands for that of `source`, and `?` for one that is not announced."""
        if host == "?":
            self._due = 0.0
            matches = [node for node in self.primaries() if node.endpoint[1] == port]
            if len(matches) != 1:
                raise Unavailable(f"Redis redirected to an unannounced host, port {port}.")
            return matches[0]
        return self.node((host or source.endpoint[0], port))

    def close(self) -> None:
        for node in list(self._nodes.values()):
            node.close()

    def _primary(self, endpoint: Endpoint, replicas: int) -> Node:
        node = self.node(endpoint)
        node.replicas = replicas if self.address.replicas is None else self.address.replicas
        return node


class Single(Topology):
    def _survey(self) -> list[Node]:
        endpoint, replica_count = self.address.endpoints[0], 0
        if self.address.replicas is None:
            replica_count = _count_required_replicas(self.node(endpoint))
        return [self._primary(endpoint, replica_count)]


def _count_required_replicas(primary: Node) -> int:
    """Return the replicas online, and at least 1 where a replica was the only durable copy."""
    info = primary.info("replication")
    online_count = sum("state=online" in line for line in info.values())
    # Without an append-only file, the offset advances only once a replica has connected.
    if not online_count and int(info.get("master_repl_offset", 0)):
        return int(primary.info("persistence").get("aof_enabled") == "0")
    return online_count


class _Discovered(Topology):
    """A topology that any of several servers can describe."""

    def __init__(self, address: Address, informants: Address) -> None:
        super().__init__(address)
        self._informants = replace(informants, timeout=SURVEY_TIMEOUT)
        self._known = [Node(self._informants, endpoint) for endpoint in address.endpoints]

    def _ask(self, question: Callable[[Node], list[Node]]) -> list[Node]:
        fault: Exception | None = None
        for informant in self._known:
            try:
                return question(informant)
            except (Unavailable, CommandRefused) as error:
                fault = error
                self._known = [node for node in self._known if node is not informant] + [informant]
        if self._primaries:
            return self._primaries
        raise Unavailable(f"No {self.address.topology} server names a primary. {fault}") from fault

    def close(self) -> None:
        super().close()
        for node in self._known:
            node.close()


class Sentinel(_Discovered):
    """A write must reach every replica that may be promoted, or has just been.

    Otherwise a deposed primary and its last replica could confirm what the new one never gets.
    """

    def __init__(self, address: Address) -> None:
        sentinels = replace(address, username="", password=address.sentinel_password, db=0)
        super().__init__(address, sentinels)
        self._probe = cache(partial(Node, replace(address, timeout=SURVEY_TIMEOUT)))

    def _survey(self) -> list[Node]:
        return self._ask(self._read_group)

    def _read_group(self, sentinel: Node) -> list[Node]:
        rows = sentinel.call("SENTINEL", "REPLICAS", self.address.group)
        host, port = sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self.address.group)
        primary, candidates = (host.decode(), int(port)), 0
        for replica in map(_fields, rows):
            endpoint = _endpoint(replica)
            if endpoint == primary or b"s_down" in replica[b"flags"]:
                continue
            if replica[b"master-link-status"] == b"ok" or not self._joining(endpoint, primary):
                candidates += 1
        if candidates < len(rows):
            self.doubt()  # The missing one may be back, and promoted, within the second.
        return [self._primary(primary, max(candidates, 1) if rows else 0)]

    def _joining(self, replica: Endpoint, primary: Endpoint) -> bool:
        """Whether it has yet to get its first copy. A sentinel's news can be ten seconds old.

        During a failover none is left out: it may be the next primary, or join just in time to
        confirm a write in place of that one.
        """
        try:
            state = self._probe(replica).info("replication")
            without_copy = (
                state["role"] == "master"
                or state.get("master_link_down_since_seconds") == "-1"
                or state["master_sync_in_progress"] == "1"
            )
            return without_copy and all(self._names(sentinel, primary) for sentinel in self._known)
        except Unavailable:
            return False

    def _names(self, sentinel: Node, primary: Endpoint) -> bool:
        group = _fields(sentinel.call("SENTINEL", "MASTER", self.address.group))
        return _endpoint(group) == primary and b"failover_in_progress" not in group[b"flags"]


def _fields(flat: list[bytes]) -> dict[bytes, bytes]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def _endpoint(server: dict[bytes, bytes]) -> Endpoint:
    return server[b"ip"].decode(), int(server[b"port"])


class Cluster(_Discovered):
    def __init__(self, address: Address) -> None:
        super().__init__(address, address)
        self._ranges: tuple[list[int], list[Node]] = ([], [])

    def route(self, arguments: Sequence[Any]) -> Node:
        self.primaries()
        last_slots, owners = self._ranges
        # A slot that nobody owns goes to a neighbour, which says so.
        return owners[bisect_left(last_slots, crc_hqx(hash_tag(arguments), 0) % SLOTS)]

    def _survey(self) -> list[Node]:
        return self._ask(self._read_slots)

    def _read_slots(self, informant: Node) -> list[Node]:
        ranges = sorted(informant.call("CLUSTER", "SLOTS"), key=lambda row: row[0])
        if not ranges:
            raise Unavailable("The cluster has no slots assigned.")
        replicated = any(len(row) > 3 for row in ranges)
        owners = [
            self._primary(
                _resolve_endpoint(primary, informant), max(len(replicas), int(replicated))
            )
            for _, _, primary, *replicas in ranges
        ]
        self._ranges = ([row[1] for row in ranges[:-1]] + [SLOTS], owners)
        strangers = {node.endpoint for node in owners} - {node.endpoint for node in self._known}
        self._known = self._known + [Node(self._informants, endpoint) for endpoint in strangers]
        return list(dict.fromkeys(owners))


def _resolve_endpoint(server: list[Any], informant: Node) -> Endpoint:
    """Read a server of CLUSTER SLOTS, under any `cluster-preferred-endpoint-type`."""
    host, port, _, metadata = server
    if host == b"?":  # The type is hostname, and this server announces none.
        host = _fields(metadata).get(b"ip")
    # A null or empty host stands for the host on which the informant was reached.
    return host.decode() if host else informant.endpoint[0], port


def topology_of(address: Address) -> Topology:
    kinds: dict[str, Callable[[Address], Topology]]
    kinds = {"single": Single, "sentinel": Sentinel, "cluster": Cluster}
    return kinds[address.topology](address)
