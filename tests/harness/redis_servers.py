"""Throwaway Redis servers on loopback: alone, under Sentinel, or as a Cluster."""

import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from steelyard.errors import Unavailable
from steelyard.store.connection.address import Address
from steelyard.store.connection.local import find_redis
from steelyard.store.connection.node import Node
from steelyard.store.connection.topology import SLOTS
from tests.harness.programs import free_port, require, wait_until


class RedisServer:
    """`settings` are lines of redis.conf. `access` is how to reach it: a password, TLS."""

    def __init__(self, *settings, access=None, sentinel=False):
        self._folder = tempfile.TemporaryDirectory(prefix="redis-")
        self.folder = Path(self._folder.name)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        access = access or Address.parse(self.url)
        self.node = Node(access, ("127.0.0.1", self.port))
        self.call = self.node.call
        ports = ["port 0", f"tls-port {self.port}"] if access.tls else [f"port {self.port}"]
        lines = ["bind 127.0.0.1", *ports, "logfile redis.log", *([] if sentinel else ['save ""'])]
        (self.folder / "redis.conf").write_text("\n".join([*lines, *settings, ""]))
        self._command = [find_redis(), self.folder / "redis.conf", *["--sentinel"] * sentinel]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, cwd=self.folder)
        wait_until(self._answers, ignoring=Unavailable)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "redis.log").read_text()
        return self.call("PING")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.node.close()
        self._folder.cleanup()


DURABLE = ("appendonly yes", "appendfsync always")


class _Group:
    """Several servers that start and stop together. `url` reaches the group."""

    def __init__(self):
        self._stack = ExitStack()

    def _server(self, *settings, **options):
        return self._stack.enter_context(RedisServer(*settings, **options))

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *_):
        self._stack.close()


class SentinelGroup(_Group):
    """A primary, two replicas and three sentinels, all behind passwords and, if asked, TLS."""

    def __init__(self, *settings, tls=None):
        super().__init__()
        self._settings, self._tls = settings, tls

    def _start(self):
        secure = [*tls_settings(self._tls), "tls-replication yes"] if self._tls else []
        scheme, query = ("rediss", f"&{tls_query(self._tls)}") if self._tls else ("redis", "")
        access = Address.parse(f"{scheme}://:p%40ss@127.0.0.1?db=0{query}")
        settings = [*secure, "requirepass p@ss", "masterauth p@ss", "repl-diskless-sync-delay 0"]
        settings += ["hz 50", *self._settings]
        primary = self._server(*settings, access=access)
        follow = f"replicaof 127.0.0.1 {primary.port}"
        self.servers = [primary, *(self._server(*settings, follow, access=access) for _ in "ab")]
        wait_until(lambda: str(primary.node.info("replication")).count("state=online") == 2)
        watch = [
            f"sentinel monitor exam 127.0.0.1 {primary.port} 2",
            "sentinel auth-pass exam p@ss",
            "sentinel down-after-milliseconds exam 1000",
            "sentinel failover-timeout exam 3000",
        ]
        access = replace(access, password="watch")
        self.sentinels = [
            self._server(*secure, "requirepass watch", *watch, access=access, sentinel=True)
            for _ in "abc"
        ]
        hosts = ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in self.sentinels)
        self.url = f"{scheme}+sentinel://:p%40ss@{hosts}/exam?sentinel_password=watch{query}"
        self.settle()

    def primary(self):
        port = int(self.sentinels[0].call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "exam")[1])
        return next(server for server in self.servers if server.port == port)

    def settle(self):
        """Wait until every sentinel knows the others and two replicas in health."""

        def settled():
            for sentinel in self.sentinels:
                rows = sentinel.call("SENTINEL", "REPLICAS", "exam")
                replicas = [dict(zip(row[::2], row[1::2], strict=True)) for row in rows]
                states = [(r[b"flags"], r[b"master-link-status"]) for r in replicas]
                others = sentinel.call("SENTINEL", "SENTINELS", "exam")
                if len(others) < 2 or states != [(b"slave", b"ok")] * 2:
                    return False
            return str(self.primary().node.info("replication")).count("state=online") == 2

        for sentinel in self.sentinels:
            sentinel.call("SENTINEL", "DEBUG", "info-period", 500, "publish-period", 300)
        wait_until(settled, ignoring=Unavailable)


class ClusterGroup(_Group):
    """Three shards behind a password, each with as many replicas as asked."""

    def __init__(self, *settings, replicas=0):
        super().__init__()
        self._settings, self._replicas = settings, replicas

    def _start(self):
        access = Address.parse("redis://:secret@127.0.0.1")
        settings = ["cluster-enabled yes", "requirepass secret", "masterauth secret"]
        settings += ["cluster-node-timeout 2000", "repl-diskless-sync-delay 0", *self._settings]
        settings += ["cluster-allow-replica-migration no", "repl-ping-replica-period 1"]
        buses = [free_port() for _ in range(3 + 3 * self._replicas)]
        self.servers = [
            self._server(*settings, f"cluster-port {bus}", access=access) for bus in buses
        ]
        self.shards = self.servers[:3]
        for number, shard in enumerate(self.shards):
            shard.call("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
            first, last = SLOTS * number // 3, SLOTS * (number + 1) // 3 - 1
            shard.call("CLUSTER", "ADDSLOTSRANGE", first, last)
        for server in self.servers:
            for other, bus in zip(self.servers, buses, strict=True):
                server.call("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        wait_until(lambda: all(b"state:ok" in s.call("CLUSTER", "INFO") for s in self.servers))
        for number, replica in enumerate(self.servers[3:]):
            replica.call("CLUSTER", "REPLICATE", self.shards[number % 3].call("CLUSTER", "MYID"))

        def replicas_listed():
            rows = (row for server in self.servers for row in server.call("CLUSTER", "SLOTS"))
            return all(len(row) == 3 + self._replicas for row in rows)

        wait_until(replicas_listed)
        self.url = f"redis+cluster://:secret@127.0.0.1:{self.shards[0].port}"

    def owner(self, key):
        slot = self.shards[0].call("CLUSTER", "KEYSLOT", key)
        rows = self.shards[0].call("CLUSTER", "SLOTS")
        port = next(row[2][1] for row in rows if row[0] <= slot <= row[1])
        return next(server for server in self.servers if server.port == port)

    def move_slot(self, key, meanwhile=lambda: None):
        """Move the slot of `key` to the next shard, as `redis-cli --cluster reshard` does."""
        source = self.owner(key)
        target = self.shards[(self.shards.index(source) + 1) % 3]
        slot = source.call("CLUSTER", "KEYSLOT", key)
        source_id, target_id = (server.call("CLUSTER", "MYID") for server in (source, target))
        target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
        source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
        while keys := source.call("CLUSTER", "GETKEYSINSLOT", slot, 100):
            destination = ("127.0.0.1", target.port, "", 0, 5_000, "AUTH", "secret")
            source.call("MIGRATE", *destination, "KEYS", *keys)
            meanwhile()
        for shard in dict.fromkeys([target, source, *self.shards]):
            shard.call("CLUSTER", "SETSLOT", slot, "NODE", target_id)


def make_certificate(folder):
    """A self-signed certificate for 127.0.0.1, which is also its own authority."""
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    files = ["-keyout", folder / "tls.key", "-out", folder / "tls.crt"]
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    command = [require("openssl"), *request.split(), *files, *names]
    subprocess.run(command, check=True, capture_output=True)
    return folder


def tls_settings(folder):
    certificate, key = folder / "tls.crt", folder / "tls.key"
    return [
        f"tls-cert-file {certificate}",
        f"tls-key-file {key}",
        f"tls-ca-cert-file {certificate}",
    ]


def tls_query(folder):
    certificate, key = folder / "tls.crt", folder / "tls.key"
    return f"ssl_ca_certs={certificate}&ssl_certfile={certificate}&ssl_keyfile={key}"
