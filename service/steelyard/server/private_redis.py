"""Supervision of the private Redis: waiting out a full disk, and relaying its log.

With `appendfsync always`, Redis exits when it cannot append, so it never acknowledges a write that
is not on disk. Restarted on a full disk, it would replay its data only to exit again.
"""

import logging
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from steelyard.server.aof_watermark import AofWatermark

MIN_FREE_BYTES = 2**20
LOG_TAIL_BYTES = 4_096
LOG_TAIL_LINES = 5

# A line is `PID:ROLE DATE TIME LEVEL MESSAGE`, and `#` is the level of warnings.
_PERSISTENCE_WARNING = re.compile(r"^\d+:\w [^#]+ # (.*(?:AOF|append[ -]only).*)$", re.IGNORECASE)
_TRUNCATION = "loaded anyway because aof-load-truncated"
_REPAIR_HINT = 'See "A damaged append-only file" in docs/operations.md.'

log = logging.getLogger(__name__)


class PrivateRedisMonitor:
    """Create it before Redis starts: only log lines written after that are relayed."""

    def __init__(self, data_directory: Path) -> None:
        self._directory = data_directory
        self._log_path = data_directory / "redis.log"
        self._log_offset = self._log_path.stat().st_size if self._log_path.exists() else 0
        self._disk_error: str | None = None
        self.watermark = AofWatermark(data_directory)

    def prepare_start(self) -> None:
        self._remove_temporary_files()
        if missing_bytes := self.watermark.count_missing_bytes():
            log.error(
                "The append-only file in %s is at least %d bytes shorter than when Redis last ran,"
                " so acknowledged answers may be lost. %s",
                self._directory,
                missing_bytes,
                _REPAIR_HINT,
            )

    def prepare_restart(self) -> bool:
        """Return whether the disk has space for Redis, which must not be running."""
        self._remove_temporary_files()
        disk_error = self._probe_disk()
        if disk_error and disk_error != self._disk_error:
            log.error(
                "Cannot write to %s: %s. Requests get 503 until %d MB are free there.",
                self._directory,
                disk_error,
                MIN_FREE_BYTES // 2**20,
            )
        elif self._disk_error and not disk_error:
            log.info("%s is writable again. Restarting Redis.", self._directory)
        self._disk_error = disk_error
        return disk_error is None

    def _remove_temporary_files(self) -> None:
        """An AOF rewrite that was killed leaves its output, which may be what fills the disk."""
        for path in self._directory.glob("temp-rewriteaof-*.aof"):
            with suppress(OSError):
                path.unlink()

    def relay_warnings(self) -> None:
        """Copy Redis's new warnings about its append-only file to the service's log."""
        for line in self._read_new_lines():
            if match := _PERSISTENCE_WARNING.match(line):
                log.error("Redis: %s", match[1])
            if _TRUNCATION in line:
                log.error(
                    "The append-only file in %s was truncated, and Redis dropped its incomplete"
                    " end. After a crash or a full disk that is one unacknowledged write. If the"
                    " file was cut in another way, acknowledged answers are lost. %s",
                    self._directory,
                    _REPAIR_HINT,
                )

    def describe_failure(self) -> str:
        """Explain why Redis did not start."""
        if disk_error := self._probe_disk():
            return f"Cannot write to {self._directory}: {disk_error}."
        lines = self._read_log(-LOG_TAIL_BYTES).decode(errors="replace").splitlines()
        lines = lines[-LOG_TAIL_LINES:]
        damaged = any(_PERSISTENCE_WARNING.match(line) for line in lines)
        return "\n".join(["", *lines, *([_REPAIR_HINT] if damaged else [])])

    def _probe_disk(self) -> str | None:
        """Write rather than read the free space, which ignores quotas and reserved blocks."""
        try:
            with tempfile.TemporaryFile(dir=self._directory) as file:
                file.write(os.urandom(MIN_FREE_BYTES))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            return error.strerror
        return None

    def _read_new_lines(self) -> list[str]:
        with suppress(OSError):
            if self._log_path.stat().st_size < self._log_offset:  # It was rotated.
                self._log_offset = 0
        complete_lines, newline, _ = self._read_log(self._log_offset).rpartition(b"\n")
        self._log_offset += len(complete_lines) + len(newline)
        return complete_lines.decode(errors="replace").splitlines()

    def _read_log(self, offset: int) -> bytes:
        """A negative `offset` counts from the end."""
        with suppress(OSError), self._log_path.open("rb") as file:
            file.seek(offset if offset >= 0 else max(file.seek(0, os.SEEK_END) + offset, 0))
            return file.read()
        return b""
