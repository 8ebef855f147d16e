"""Rows of counters that one process adds to and all can read.

They lie in a mapped file, so adding is a plain store: prometheus_client's own shared counters take
a lock and a system call each. A worker's file outlives it, so totals never fall. It holds the rows,
then their names as JSON lines.
"""

import mmap
import os
import secrets
import threading
from collections.abc import Iterator
from pathlib import Path

import orjson

FOLDER_VARIABLE = "STEELYARD_COUNTERS_FOLDER"
WIDTH = 16
MAX_ROWS = 4_096
_ROWS_BYTES = 8 * WIDTH * MAX_ROWS
_FILE_BYTES = _ROWS_BYTES + 96 * MAX_ROWS

Name = tuple[str, ...]


class Counters:
    """Without a directory in the environment, or space in it, a process sees only its own."""

    def __init__(self) -> None:
        directory = os.environ.get(FOLDER_VARIABLE)
        self._directory = Path(directory) if directory else None
        shared_memory = _map_new_file(self._directory) if self._directory else None
        self._is_shared = shared_memory is not None
        self._memory = shared_memory or mmap.mmap(-1, _FILE_BYTES)
        self._memory.seek(_ROWS_BYTES)
        self._values = memoryview(self._memory)[:_ROWS_BYTES].cast("d")
        self._row_count = 0
        self._lock = threading.Lock()

    def new_row(self, name: Name) -> memoryview[float]:
        with self._lock:
            start = self._row_count * WIDTH
            self._row_count += 1
            self._memory.write(orjson.dumps(name) + b"\n")
        return self._values[start : start + WIDTH]

    def totals(self) -> dict[Name, list[float]]:
        totals: dict[Name, list[float]] = {}
        for names, values in map(_parse_table, self._read_tables()):
            for number, name in enumerate(names):
                row = values[number * WIDTH : (number + 1) * WIDTH]
                before = totals.get(name, [0.0] * WIDTH)
                totals[name] = [a + b for a, b in zip(before, row, strict=True)]
        return totals

    def _read_tables(self) -> Iterator[bytes]:
        if not self._is_shared:
            yield self._memory[:]
        if self._directory:
            yield from (path.read_bytes() for path in self._directory.glob("*.counters"))


def _map_new_file(directory: Path) -> mmap.mmap | None:
    """Allocate the whole file: on a full disk, a store into a sparse mapping raises SIGBUS."""
    path = directory / secrets.token_hex(8)
    try:
        path.write_bytes(bytes(_FILE_BYTES))
        with path.open("r+b") as file:
            memory = mmap.mmap(file.fileno(), _FILE_BYTES)
        path.rename(path.with_suffix(".counters"))
    except OSError:
        path.unlink(missing_ok=True)
        return None
    return memory


def _parse_table(table: bytes) -> tuple[list[Name], memoryview[float]]:
    # The last piece is padding, or a line still being written.
    *lines, _ = table[_ROWS_BYTES:].split(b"\n")
    return [tuple(orjson.loads(line)) for line in lines], memoryview(table)[:_ROWS_BYTES].cast("d")
