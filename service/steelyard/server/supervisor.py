"""Child processes that are restarted when they die, and that do not outlive their supervisor.

Each child leads a process group and inherits a lock on `NAME.pid`. So the lock is held exactly
while something of that child lives, and the id in a locked file cannot be a stranger's.
"""

import fcntl
import logging
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from steelyard.errors import SteelyardError

STOP_TIMEOUT = 25.0
LEFTOVER_TIMEOUT = 3.0
MAX_RESTART_PAUSE = 2.0
BLOCKED_RESTART_PAUSE = 0.5
POLL_INTERVAL = 0.05

# Standard input is a pipe that closes when the supervisor dies, however it dies. A subshell waits
# for that, then stops the group.
_WITH_LIFELINE = '{ (read -r _ <&9; kill -TERM 0) >/dev/null 2>&1 & } 9<&0; exec "$@" </dev/null'

log = logging.getLogger(__name__)


class Stopped(Exception):
    """A signal asked for a stop before the start was complete."""


def try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _wait(condition: Callable[[], bool], timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_INTERVAL / 5)
    return True


def _end_group(pid_file: Path, grace: float, group: int | None = None) -> None:
    """Stop whatever holds the file's lock: first by asking, then by force.

    `group` overrides the id in the file, which is empty if it was written on a full disk.
    """
    with pid_file.open("a+") as file:
        file.seek(0)
        group = group or int(file.read().strip() or 0)
        for number, timeout in ((signal.SIGTERM, grace), (signal.SIGKILL, STOP_TIMEOUT)):
            if group and not try_lock(file):
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(group, number)
            if _wait(lambda: try_lock(file), timeout):
                return
    raise SteelyardError(f"A process of an earlier run still holds {pid_file}.")


@dataclass
class _Child:
    name: str
    command: Sequence[str]
    files: Sequence[int]
    can_restart: Callable[[], bool]
    process: subprocess.Popen[bytes] | None = None
    started: float = 0.0
    restart_pause: float = 0.0
    restart_at: float = 0.0
    was_ready: bool = False


class Supervisor:
    """Entering it ends what an earlier run left in `folder`. Leaving it stops the children."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._folder = folder
        self._environment = {**environment, "STEELYARD_RUN_FOLDER": str(folder.resolve())}
        self._children: dict[str, _Child] = {}
        self._poll_callbacks: list[Callable[[], None]] = []
        self._exit_callbacks: list[Callable[[], None]] = []
        self._stopping = self._reloading = False

    def __enter__(self) -> Supervisor:
        self._lifeline, self._held_end = os.pipe()
        # Redis goes last, as the others may still be answering.
        for leftover in sorted(self._folder.glob("*.pid"), key=lambda path: path.stem == "redis"):
            _end_group(leftover, LEFTOVER_TIMEOUT)
            leftover.unlink()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        for child in reversed(self._children.values()):
            if child.process:
                _end_group(self._pid_file(child), STOP_TIMEOUT, child.process.pid)
                child.process.wait()
            self._pid_file(child).unlink(missing_ok=True)
        for callback in self._exit_callbacks:
            callback()
        os.close(self._lifeline)
        os.close(self._held_end)
        return kind is Stopped

    def handle_signals(self) -> None:
        """From now on SIGTERM and SIGINT end `run`, and SIGHUP is passed to the child `api`."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._note_signal)

    def start(
        self,
        name: str,
        command: Sequence[str],
        files: Sequence[int] = (),
        can_restart: Callable[[], bool] = lambda: True,
    ) -> None:
        """Children are stopped in the reverse of the order in which they were started.

        A child that has exited stays down while `can_restart` returns false.
        """
        self._children[name] = _Child(name, command, files, can_restart)
        self._spawn(self._children[name])

    def add_poll_callback(self, callback: Callable[[], None]) -> None:
        self._poll_callbacks.append(callback)

    def add_exit_callback(self, callback: Callable[[], None]) -> None:
        """`callback` runs after every child has stopped."""
        self._exit_callbacks.append(callback)

    def wait_until(self, ready: Callable[[], bool], explain: Callable[[], str] = str) -> None:
        """Wait during the start, when a child's exit is an error to report and not to repair.

        Children that have passed an earlier wait are restarted as usual.
        """
        while not ready():
            if self._stopping:
                raise Stopped
            for child in self._children.values():
                if not child.was_ready and child.process and child.process.poll() is not None:
                    raise SteelyardError(f"The {child.name} process failed to start. {explain()}")
                if child.was_ready:
                    self._tend(child)
            time.sleep(POLL_INTERVAL)
        for child in self._children.values():
            child.was_ready = True

    def run(self) -> None:
        while not self._stopping:
            for callback in self._poll_callbacks:
                callback()
            for child in self._children.values():
                self._tend(child)
            api = self._children.get("api")
            if self._reloading and api and api.process:
                log.info("Reloading the HTTP workers")
                api.process.send_signal(signal.SIGHUP)
            self._reloading = False
            time.sleep(POLL_INTERVAL)

    def _note_signal(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:
            self._reloading = True
        else:
            self._stopping = True

    def _pid_file(self, child: _Child) -> Path:
        return self._folder / f"{child.name}.pid"

    def _tend(self, child: _Child) -> None:
        now = time.monotonic()
        if child.process and child.process.poll() is not None:
            log.error("The %s process ended with status %s", child.name, child.process.returncode)
            _end_group(self._pid_file(child), LEFTOVER_TIMEOUT, child.process.pid)
            child.process = None
            failing = now - child.started < MAX_RESTART_PAUSE
            child.restart_pause = min(2 * child.restart_pause + 0.05, MAX_RESTART_PAUSE) * failing
            child.restart_at = now + child.restart_pause
        if not child.process and now >= child.restart_at:
            child.restart_at = now + BLOCKED_RESTART_PAUSE
            try:
                if child.can_restart():
                    self._spawn(child)
            except OSError as error:
                log.error("Cannot restart the %s process: %s", child.name, error)

    def _spawn(self, child: _Child) -> None:
        with self._pid_file(child).open("wb", buffering=0) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            child.process = subprocess.Popen(
                ["/bin/sh", "-c", _WITH_LIFELINE, child.name, *child.command],
                stdin=self._lifeline,
                env=self._environment,
                pass_fds=[lock.fileno(), *child.files],
                process_group=0,
                umask=0o077,
            )
            # Only a later run reads the id, so a full disk must not stop this one.
            with suppress(OSError):
                lock.write(b"%d" % child.process.pid)
        child.started = time.monotonic()
