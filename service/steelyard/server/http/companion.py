"""A second process for each HTTP worker, so that long calls into C never block the worker.

Parsing 128 MB of JSON, or collecting the objects that result, holds the GIL for seconds. A thread
would not help. The worker passes one end of a socket pair to its companion for each request.
"""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import gevent

from steelyard.server.http.admission_queue import Gate
from steelyard.server.http.preemption import Preemptor

_TICK_SECONDS = 0.2

log = logging.getLogger(__name__)

type ConnectionHandler = Callable[[socket.socket, Gate], None]


class Companion:
    """Create it before the worker has any client or greenlet, because it forks.

    The companion is restarted if it dies or blocks for `timeout` seconds, and exits with the
    worker. `listeners` are closed in it.
    """

    def __init__(
        self, handler: ConnectionHandler, listeners: list[socket.socket], timeout: int
    ) -> None:
        self._control, companion_control = socket.socketpair()
        self._send_lock = threading.Lock()
        if os.fork() == 0:
            try:
                for inherited in (self._control, *listeners):
                    inherited.close()
                _supervise(companion_control, handler, timeout)
            except Exception:
                log.exception("The companion process failed.")
            os._exit(1)
        companion_control.close()

    def connect(self) -> socket.socket:
        connection, companion_end = socket.socketpair()
        # If the send fails, so does the first use of `connection`, whose peer is then closed.
        with companion_end, self._send_lock, suppress(OSError):
            socket.send_fds(self._control, [b"\0"], [companion_end.fileno()])
        return connection

    def wait_for_exit(self) -> None:
        """Return once both the companion and the process that restarts it have exited."""
        with suppress(ConnectionError):
            self._control.recv(1)


def _supervise(control: socket.socket, handler: ConnectionHandler, timeout: int) -> NoReturn:
    """Fork from this idle process, since the worker soon has clients that a fork would inherit."""
    # Signals to the process group are for the worker, whose last requests still need this process.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    while True:
        if (pid := os.fork()) == 0:
            _serve(control, handler, timeout)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if exit_code == 0:
            os._exit(0)
        log.error("The companion process %d exited with code %d. Restarting it.", pid, exit_code)
        gevent.sleep(_TICK_SECONDS)


def _serve(control: socket.socket, handler: ConnectionHandler, timeout: int) -> NoReturn:
    gate = Gate()
    gevent.spawn(_run_ticks, gate, timeout)
    Preemptor().start()
    while True:
        message, descriptors, _, _ = socket.recv_fds(control, 1, 1)
        if not message:
            os._exit(0)
        for descriptor in descriptors:
            gevent.spawn(handler, socket.socket(fileno=descriptor), gate)


def _run_ticks(gate: Gate, timeout: int) -> NoReturn:
    while True:
        # SIGALRM kills the process unless the event loop runs again in time.
        signal.alarm(timeout)
        gevent.sleep(_TICK_SECONDS)
        gate.review()
