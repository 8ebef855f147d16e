"""gunicorn's gevent worker, with limits on slow clients and a stop that drops no request."""

import errno
import gc
import os
import resource
import socket
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import gevent
from gevent.pool import Pool
from gevent.server import StreamServer
from gunicorn.glogging import Logger
from gunicorn.workers.ggevent import GeventWorker
from werkzeug.exceptions import RequestTimeout

from steelyard.adaptive.selection import milp
from steelyard.server.http.admission_queue import Gate
from steelyard.server.http.companion import Companion
from steelyard.server.http.garbage_collection import limit_collection_pauses
from steelyard.server.http.heartbeat import start_heartbeat, stop_heartbeat
from steelyard.server.http.preemption import Preemptor
from steelyard.server.monitoring.logs import JsonHandler

# A request's head must arrive within PATIENCE seconds of its first byte. A body, in either
# direction, may fall no more than that behind MIN_RATE bytes a second.
PATIENCE = 10.0
MIN_RATE = 8_192
# The rest of a refused body is read for this long, so that its sender gets to see the refusal.
LINGER = 2.0
# While stopping, a connection this long idle is closed. A busier one is told in its next answer.
STOPPING_IDLE = 0.5
SPARE_FILES = 1_024
TICK = 0.2
# About the time of an answer's round trips to Redis.
PREEMPTION_PAUSE_SECONDS = 0.003

_NO_TIMER = nullcontext()
_TOO_SLOW = b"HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"


class _Client:
    """A socket whose reads have a deadline that depends on what is being read.

    Its request gives up its place at the gate whenever it may have to wait for the client.
    """

    def __init__(self, connection: socket.socket, keepalive: float, gate: Gate) -> None:
        self._gate = gate
        self._socket = connection
        self._keepalive = keepalive
        self._expired = False
        self._reads = 0
        self._head = b""
        self._is_gated = True
        self.rest()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._socket, name)

    def rest(self) -> None:
        self.since, self._is_gated = time.monotonic(), True
        self.expect("request", self._keepalive)

    def bypass_gate(self) -> None:
        """Leave the gate for the rest of this request."""
        self._gate.leave(self)
        self._is_gated = False

    def expect(self, part: str, within: float) -> None:
        self.awaited, self._allowance = part, within

    def recv(self, size: int) -> bytes:
        if self.awaited != "body" or not self._is_gated:
            return self._receive(size)
        self._gate.leave(self)
        data = self._receive(size)
        self._gate.enter(self)
        return data

    def _receive(self, size: int) -> bytes:
        if self._expired:
            return b""
        self._reads += 1
        if self.awaited != "request" and self._reads % 16 == 0:
            gevent.sleep(1e-4)  # A sender that is always ready must not keep the worker to itself.
        started = time.monotonic()
        self._socket.settimeout(max(self._allowance, 0.001))
        try:
            data = self._socket.recv(size)
        except TimeoutError:
            return self._expire()
        if self.awaited == "request":
            self.expect("head", PATIENCE)
            return data
        self._allowance -= time.monotonic() - started
        if self.awaited == "body":
            self._allowance = min(PATIENCE, self._allowance + len(data) / MIN_RATE)
        elif self._allowance <= 0:
            return self._expire()
        return data

    def _expire(self) -> bytes:
        self._expired = True
        if self.awaited == "body":
            raise RequestTimeout("The request's body came too slowly.")
        if self.awaited == "head":
            self.sendall(_TOO_SLOW)
        return b""

    def sendall(self, data: bytes) -> None:
        self._gate.leave(self)
        # gunicorn writes a head and its body apart, which would make two packets.
        if not self._head and data.startswith(b"HTTP/1.1 2"):
            self._head = data
        else:
            self.flush(data)

    def sendfile(self, *arguments: Any, **options: Any) -> int:
        self.flush()
        return self._socket.sendfile(*arguments, **options)

    def flush(self, data: bytes = b"") -> None:
        data, self._head = self._head + data, b""
        if not data:
            return
        self._socket.settimeout(PATIENCE + len(data) / MIN_RATE)
        try:
            sent = self._socket.send(data)
            if sent < len(data):
                self._socket.sendall(memoryview(data)[sent:])
        except TimeoutError:
            raise ConnectionResetError(errno.ECONNRESET, "The client reads too slowly") from None


def _open_file_limit(wanted: int) -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, yet refuses more than 10,240.
    for limit in (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), 10_240):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
            return limit
    return soft


def _run_in_thread(function: Callable[[], Any]) -> Any:
    return gevent.get_hub().threadpool.apply(function)


class JsonLogger(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers = [JsonHandler()]


class HttpWorker(GeventWorker):  # type: ignore[misc]
    """Speaks plain HTTP/1.1: TLS belongs to the proxy."""

    @classmethod
    def check_config(cls, cfg: Any, log: Any) -> None:
        # A preempted greenlet that holds an unpatched lock would deadlock the process.
        if cfg.preload_app:
            raise RuntimeError("--preload is not supported: gevent must patch the process first.")

    def load_wsgi(self) -> None:
        os.environ["STEELYARD_WORKER_STARTS_HEARTBEAT"] = "1"
        super().load_wsgi()

    def run(self) -> None:
        # A full collection would otherwise walk every imported module, with answers waiting.
        gc.freeze()
        milp.set_executor(_run_in_thread)
        # Before the fork, so that the companion inherits the limit.
        file_limit = _open_file_limit(self.worker_connections + SPARE_FILES)
        if dispatcher := self.wsgi.extensions.get("dispatcher"):
            companion = dispatcher.start_companion(self.sockets, self.cfg.timeout)
            gevent.spawn(self._stop_after_companion, companion)
            # After the fork: the companion must not count as a worker that takes answers.
            start_heartbeat(self.wsgi.extensions["steelyard"])
        limit_collection_pauses()
        preemptor = Preemptor(PREEMPTION_PAUSE_SECONDS)
        preemptor.start()
        try:
            self._serve_until_stopped(file_limit)
        finally:
            preemptor.stop()

    def _stop_after_companion(self, companion: Companion) -> None:
        """A worker with clients cannot fork another companion, so gunicorn must replace it."""
        companion.wait_for_exit()
        self.log.error("The companion process cannot be restarted. Stopping its worker.")
        self.alive = False

    def _serve_until_stopped(self, file_limit: int) -> None:
        self._clients: set[_Client] = set()
        self._gate = Gate()
        pool = Pool(max(file_limit - SPARE_FILES, file_limit // 2))
        servers = [StreamServer(s, partial(self.handle, s), spawn=pool) for s in self.sockets]
        for server in servers:
            server.start()
        while self.alive:
            for server in servers:
                # One at a time spreads a burst among idle workers, but a busy one comes by rarely.
                server.max_accept = 32 if self._gate.crowded else 1
            self._tick()
        stop_heartbeat()
        for server in servers:
            server.close()
        deadline = time.monotonic() + self.cfg.graceful_timeout
        while len(pool) and time.monotonic() < deadline:
            self._dismiss_idle_clients()
            self._tick()

    def _tick(self) -> None:
        self.notify()
        gevent.sleep(TICK)
        self._gate.review()

    def _dismiss_idle_clients(self) -> None:
        for client in list(self._clients):
            if client.awaited == "request" and time.monotonic() - client.since > STOPPING_IDLE:
                # A request that has arrived already is still read and answered. On the socket
                # itself, gevent's shutdown would raise an error in the reader instead.
                with suppress(OSError), client.dup() as twin:
                    twin.shutdown(socket.SHUT_RD)

    def timeout_ctx(self) -> nullcontext[None]:
        return _NO_TIMER

    def handle(self, listener: Any, connection: socket.socket, address: Any) -> None:
        client = _Client(connection, self.cfg.keepalive, self._gate)
        self._clients.add(client)
        try:
            super().handle(listener, client, address)
        finally:
            self._clients.discard(client)

    def handle_request(self, listener: Any, request: Any, client: _Client, address: Any) -> None:
        client.expect("body", PATIENCE)
        try:
            self._gate.enter(client)
            super().handle_request(listener, request, client, address)
        finally:
            self._gate.leave(client)
            client.flush()
            client.expect("leftovers", LINGER)
            try:
                while request.body.read(65_536):
                    pass
            except Exception:
                # The answer has gone out, and where a next request would start is unknown.
                request.force_close()
            client.rest()
