"""Keeps the service time running while this process serves HTTP."""

import logging
import threading
from time import monotonic

from steelyard.app import service_time
from steelyard.app.service import Service
from steelyard.errors import Unavailable

INTERVAL_SECONDS = 0.25

log = logging.getLogger("steelyard.heartbeat")

_stop_events: list[threading.Event] = []


def start_heartbeat(service: Service) -> None:
    """Under gevent the thread is a greenlet, so a blocked event loop counts as an outage."""
    stopped = threading.Event()
    _stop_events.append(stopped)
    threading.Thread(target=_send_heartbeats, args=(service, stopped), daemon=True).start()


def stop_heartbeat() -> None:
    """Call this when the process stops accepting connections."""
    while _stop_events:
        _stop_events.pop().set()


def _send_heartbeats(service: Service, stopped: threading.Event) -> None:
    failing_since: float | None = None
    while not stopped.is_set():
        sent_at = monotonic()
        try:
            service_time.record_heartbeat(service, sent_at - (failing_since or sent_at))
            failing_since = None
        except Exception as error:
            if failing_since is None:
                failing_since = sent_at
                unexpected = not isinstance(error, Unavailable)
                log.warning("The heartbeat failed: %s", error, exc_info=unexpected)
        stopped.wait(INTERVAL_SECONDS)
