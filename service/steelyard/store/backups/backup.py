"""The backup file. It holds plain values, not DUMP payloads, so any Redis version can restore it.

The format is gzipped JSON lines: a header, then `[key, type, expires, value]` for each entry, with
bytes decoded as Latin-1, and a trailer with the key count.
"""

import gzip
import secrets
import zlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson

from steelyard.errors import Conflict, InvalidInput, Unavailable
from steelyard.store import service_time
from steelyard.store.atomic_file import write_json_lines
from steelyard.store.backups import snapshot
from steelyard.store.backups.snapshot import SnapshotEntry
from steelyard.store.connection.database import Database
from steelyard.store.connection.node import Command
from steelyard.store.connection.server_info import read_memory_usage
from steelyard.store.keys import BANKS, FORMAT
from steelyard.store.sessions.deletion import JOURNAL

RESTORE_MARKER_KEY = "{steelyard}:restoring"
FILE_KIND = "steelyard-backup"

# Background tasks start from these keys, so they are restored last, once all data is complete.
_INDEX_KEYS = (BANKS.encode(), JOURNAL.encode(), b"{deliveries}:lanes", b"{jobs}:open")
_VALUES_PER_COMMAND = 2_000
_ADD_COMMANDS = {b"hash": "HSET", b"set": "SADD", b"list": "RPUSH", b"zset": "ZADD"}


def save_backup(database: Database, path: Path, now: datetime) -> int:
    """Write a backup to `path`, and return the number of keys saved."""
    if database.call("EXISTS", RESTORE_MARKER_KEY):
        raise Conflict("Cannot back up the store: a restore into it has not finished.")
    keys: set[bytes] = set()

    def generate_lines() -> Iterator[object]:
        yield {"kind": FILE_KIND, "format": FORMAT, "id": secrets.token_hex(8), "made_at": now}
        for entry in snapshot.iterate_entries(database):
            (keys.discard if entry.type == b"none" else keys.add)(entry.key)
            yield _decode_latin1(list(entry))
        yield {"keys": len(keys)}

    write_json_lines(path, generate_lines())
    return len(keys)


def restore_backup(database: Database, path: Path) -> int:
    """Restore into an empty store, or resume an interrupted restore. Return the key count."""
    backup_id, last_line_indices = _validate_backup(path)
    is_resuming = database.call("GET", RESTORE_MARKER_KEY) == backup_id.encode()
    # Starting the service writes the service time key, which does not count as data.
    data_keys = (
        key for key in snapshot.scan_persistent_keys(database) if key != service_time.KEY.encode()
    )
    if not is_resuming and next(data_keys, None) is not None:
        raise Conflict(
            "The store is not empty. Restore into a new data directory or an empty Redis."
        )
    database.call("SET", RESTORE_MARKER_KEY, backup_id)
    selected_indices = set(last_line_indices.values())
    entries = (
        SnapshotEntry(*_encode_latin1(row))
        for index, row in enumerate(_read_lines(path))
        if index in selected_indices
    )
    try:
        _write_entries(database, entries)
    except Unavailable as error:
        raise Unavailable(f"{error} Run the restore of {path} again to finish it.") from error
    database.call("DEL", RESTORE_MARKER_KEY)
    return len(last_line_indices)


def _write_entries(database: Database, entries: Iterator[SnapshotEntry]) -> None:
    index_writes: list[Command] = []
    for batch in snapshot.split_batches(entries):
        index_writes += [
            command
            for entry in batch
            if entry.key in _INDEX_KEYS
            for command in _build_write_commands(entry)
        ]
        database.scatter(
            [
                command
                for entry in batch
                if entry.key not in _INDEX_KEYS
                for command in _build_write_commands(entry)
            ]
        )
        # The backup may hold running sessions, which need the reserve once the service starts.
        usages = map(read_memory_usage, database.primaries())
        if any(usage.is_in_reserve for usage in usages):
            raise Unavailable("The backup fills more than 90% of maxmemory. Raise maxmemory.")
    database.scatter(index_writes)


def _validate_backup(path: Path) -> tuple[str, dict[str, int]]:
    """Validate the whole file. Return the backup id and the index of each key's last line."""
    last_line_indices: dict[str, int] = {}
    try:
        lines = _read_lines(path)
        header = next(lines, None)
        if not isinstance(header, dict) or header.get("kind") != FILE_KIND:
            raise InvalidInput(f"{path} is not a Steelyard backup.")
        if header["format"] != FORMAT:
            raise InvalidInput(
                f"{path} has format {header['format']}, and this Steelyard reads format {FORMAT}."
            )
        row = None
        for index, row in enumerate(lines, 1):
            match row:
                case [str(key), "none", _, _]:
                    last_line_indices.pop(key, None)
                case [str(key), str(), int(), _]:
                    last_line_indices[key] = index
                case {"keys": _}:
                    pass
                case _:
                    raise InvalidInput(f"{path} is corrupt at line {index + 1}.")
        if row != {"keys": len(last_line_indices)}:
            raise InvalidInput(f"{path} is truncated or has missing lines.")
    except (gzip.BadGzipFile, EOFError, zlib.error, orjson.JSONDecodeError) as error:
        raise InvalidInput(f"{path} is corrupt, truncated or not a backup: {error}") from error
    return header["id"], last_line_indices


def _read_lines(path: Path) -> Iterator[Any]:
    with gzip.open(path) as file:
        yield from map(orjson.loads, file)


def _build_write_commands(entry: SnapshotEntry) -> Iterator[Command]:
    key, value = entry.key, entry.value
    yield ("DEL", key)
    if entry.type == b"string":
        yield ("SET", key, value)
    elif entry.type == b"stream":
        last_id, *stream_entries = value
        yield from (("XADD", key, id, *fields) for id, fields in stream_entries)
        if not stream_entries:
            yield ("XADD", key, "MAXLEN", 0, "0-1", "", "")
        yield ("XSETID", key, last_id)
    else:
        # ZRANGE returns (member, score) pairs, and ZADD takes (score, member) pairs.
        values = value[::-1] if entry.type == b"zset" else value
        for start in range(0, len(values), _VALUES_PER_COMMAND):
            yield (_ADD_COMMANDS[entry.type], key, *values[start : start + _VALUES_PER_COMMAND])
    if entry.expires >= 0:
        yield ("PEXPIREAT", key, entry.expires)


def _decode_latin1(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode_latin1(part) for part in value]
    return value.decode("latin-1") if isinstance(value, bytes) else value


def _encode_latin1(value: Any) -> Any:
    if isinstance(value, list):
        return [_encode_latin1(part) for part in value]
    return value.encode("latin-1") if isinstance(value, str) else value
