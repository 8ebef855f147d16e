"""Atomic, durable file writes."""

import gzip
import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import orjson

ABANDONED_AFTER_SECONDS = 3_600
_SUFFIX = ".partial"


def remove_abandoned_files(directory: Path) -> None:
    """Remove the temporary files of writers that were killed."""
    for path in directory.glob(f".*{_SUFFIX}"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                path.unlink()


def write_json_lines(path: Path, documents: Iterable[object]) -> None:
    """Write `documents` to `path` as gzipped JSON lines, with mode 0600."""
    descriptor, temporary_path = tempfile.mkstemp(
        dir=path.parent, prefix=f".{path.name}.", suffix=_SUFFIX
    )
    try:
        with open(descriptor, "wb") as file:
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file) as gzip_file:
                for document in documents:
                    gzip_file.write(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE))
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary_path, path)
    finally:
        Path(temporary_path).unlink(missing_ok=True)
    directory_descriptor = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory_descriptor)
    finally:
        os.close(directory_descriptor)
