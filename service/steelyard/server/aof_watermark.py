"""Detects an append-only file that has shrunk since the private Redis last ran.

Redis cannot: a file that is empty, missing or cut between two commands is valid to it.
"""

import os
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

FILE_NAME = "aof-watermark"
SAMPLE_INTERVAL_SECONDS = 1.0


class AofPosition(NamedTuple):
    """The end of the newest incremental file. A rewrite increments `sequence`."""

    sequence: int = 0
    size: int = 0


class AofWatermark:
    def __init__(self, data_directory: Path) -> None:
        self._directory = data_directory
        self._last_sample = self._read_position()
        self._next_sample_at = 0.0

    def count_missing_bytes(self) -> int:
        """Return a lower bound on the bytes lost since the watermark was saved."""
        try:
            saved = AofPosition(*map(int, (self._directory / FILE_NAME).read_text().split()[:2]))
        except OSError, ValueError:
            return 0
        current = self._read_position()
        if current >= saved:
            return 0
        return saved.size - current.size if current.sequence == saved.sequence else saved.size

    def update(self) -> None:
        """Save the lower of two samples, which excludes a write that is unsynced or rolled back."""
        if monotonic() >= self._next_sample_at:
            self._next_sample_at = monotonic() + SAMPLE_INTERVAL_SECONDS
            sample = self._read_position()
            self._save(min(sample, self._last_sample))
            self._last_sample = sample

    def save_final(self) -> None:
        """Call this once Redis has stopped."""
        self._save(self._read_position())

    def _read_position(self) -> AofPosition:
        positions = [AofPosition()]
        for path in self._directory.glob("appendonlydir/appendonly.aof.*.incr.aof"):
            with suppress(FileNotFoundError):
                positions.append(AofPosition(int(path.name.split(".")[2]), path.stat().st_size))
        return max(positions)

    def _save(self, position: AofPosition) -> None:
        """Overwrite in place at a fixed width, which needs no space on a full disk."""
        with suppress(OSError):
            descriptor = os.open(self._directory / FILE_NAME, os.O_WRONLY | os.O_CREAT, 0o600)
            with open(descriptor, "wb") as file:
                file.write(b"%20d %20d\n" % position)
