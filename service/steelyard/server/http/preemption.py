"""Preempts a greenlet that keeps the event loop from running.

A timer signal follows the process's CPU time. Python runs its handler between two bytecodes of
the current greenlet, which can yield there as a thread could. Application code must therefore be
thread-safe. A single call into C is not interrupted.
"""

import gc
import importlib._bootstrap
import signal
import sys
import threading
import time
from types import FrameType
from typing import Any

import gevent

TIME_SLICE_SECONDS = 0.004
# Above the kernel's timer resolution, which may be 10 ms.
_MAX_TICK_DELAY_SECONDS = 0.012
# After a sleep of zero, gevent polls its sockets only once in 50 times.
_MIN_SLEEP_SECONDS = 1e-6
# Code that relies on cooperative scheduling, or that holds a native lock.
_ATOMIC_MODULES = ("gevent", "importlib", "tempfile", "threading", "steelyard.server.")


def _serialize_imports() -> None:
    """Allow one first import at a time. Modules in `sys.modules` do not wait for it.

    importlib has a lock for each module. Two imports that enter a package with import cycles, such
    as scipy, by different modules fail with _DeadlockError or ImportError.
    """
    bootstrap: Any = importlib._bootstrap
    find_and_load, lock, hub = bootstrap._find_and_load, threading.RLock(), gevent.get_hub()

    def load_module(name: str, *arguments: Any) -> Any:
        if name in sys.modules or gevent.getcurrent() is hub:  # The hub cannot wait.
            return find_and_load(name, *arguments)
        with lock:
            return find_and_load(name, *arguments)

    bootstrap._find_and_load = load_module


class Preemptor:
    """Yields from a greenlet that runs through two consecutive ticks, or delays a tick.

    The greenlet sleeps for `pause_seconds`. A request needs several iterations of the event loop,
    and a longer pause lets it have them together.
    """

    def __init__(self, pause_seconds: float = _MIN_SLEEP_SECONDS) -> None:
        self._pause_seconds = pause_seconds
        self._hub = gevent.get_hub()
        self._last_tick: tuple[int, int] | None = None
        self._last_tick_time = time.thread_time()
        self._is_collecting = False

    def start(self) -> None:
        _serialize_imports()
        gc.callbacks.append(self._track_collection)
        # gunicorn's wakeup pipe has no reader in a gevent worker, so the ticks would fill it.
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGPROF, self._handle_tick)
        signal.siginterrupt(signal.SIGPROF, False)
        signal.setitimer(signal.ITIMER_PROF, TIME_SLICE_SECONDS, TIME_SLICE_SECONDS)

    def stop(self) -> None:
        """Call this before exiting: the signal's default action is to kill the process."""
        signal.setitimer(signal.ITIMER_PROF, 0)
        gc.callbacks.remove(self._track_collection)

    def _track_collection(self, phase: str, _: dict[str, Any]) -> None:
        # The collector keeps lists on the C stack, which a switch inside a finalizer would move.
        self._is_collecting = phase == "start"

    def _handle_tick(self, _: int, frame: FrameType | None) -> None:
        current = gevent.getcurrent()
        tick = (id(current), self._hub.loop.iteration)
        now = time.thread_time()
        delay = now - self._last_tick_time - TIME_SLICE_SECONDS
        is_overrunning = tick == self._last_tick or delay > _MAX_TICK_DELAY_SECONDS
        self._last_tick, self._last_tick_time = tick, now
        if is_overrunning and current is not self._hub and self._is_preemptible(frame):
            # After a long call into C, waiting requests should finish before the next such call.
            gevent.sleep(delay / 2 if delay > _MAX_TICK_DELAY_SECONDS else self._pause_seconds)

    def _is_preemptible(self, frame: FrameType | None) -> bool:
        """Decided by the innermost frame of the application or of an atomic module."""
        while frame is not None and not self._is_collecting:
            module = frame.f_globals.get("__name__") or ""
            if module.startswith(_ATOMIC_MODULES):
                return False
            # A module's body runs under importlib's frames, but delays only other imports.
            if module.startswith("steelyard.") or frame.f_code.co_name == "<module>":
                return True
            frame = frame.f_back
        return False
