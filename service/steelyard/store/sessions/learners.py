"""A learner's practice on one bank: a response log, and checkpoints that avoid a full replay.

The script that commits a response also appends it to the log, so the log is authoritative.
"""

from collections.abc import Sequence
from typing import NamedTuple

import orjson

from steelyard.store import records
from steelyard.store.connection.database import Database, Script
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record

_READ = Script("read_learner")
_SAVE = Script("save_learner")
_REPLACE = Script("replace_learner")
_RECENT_ENTRY_COUNT = 256


class LearnerLogEntry(NamedTuple):
    """One response, with the data needed to replay it under other rating constants.

    `learner` is a pseudonymous id. `seen` counts the distinct items answered earlier.
    `before` and `after` are (ability, SE).
    """

    session: str
    position: int
    learner: int
    seen: int
    item: int
    repeat: bool
    score: int
    share: float
    time: float
    task: list[float]
    skills: list[str]
    expected: float = 0.0
    before: Sequence[float] = ()
    after: Sequence[float] = ()

    def pack(self) -> bytes:
        return records.encode_record({"answer": tuple(self)})

    @classmethod
    def unpack(cls, data: bytes) -> LearnerLogEntry:
        return cls(*records.decode_record(data)["answer"])


class LogTail(NamedTuple):
    """`tail` follows the caller's cached entries if `is_cache_valid`, else `checkpoint` (if any).

    `saved` is the number of responses in the stored checkpoint.
    """

    is_cache_valid: bool
    saved: int
    checkpoint: Record | None
    tail: list[bytes]


def read_log_tail(
    database: Database,
    keys: BankKeys,
    examinee: str,
    constants_key: str,
    cached_count: int,
    last_entry: bytes,
) -> LogTail:
    """Read the entries after the first `cached_count`, the last of which is `last_entry`."""
    is_cache_valid, checkpoint_length, checkpoint, tail = database.run(
        _READ,
        _get_script_keys(keys, examinee),
        [constants_key, cached_count, last_entry],
        write=False,
    )
    return LogTail(
        bool(is_cache_valid),
        checkpoint_length,
        records.decode_record(checkpoint) if checkpoint else None,
        tail,
    )


def save_checkpoint(
    database: Database,
    keys: BankKeys,
    examinee: str,
    constants_key: str,
    state: Record,
    response_count: int,
    last_entry: bytes,
) -> None:
    database.run(
        _SAVE,
        _get_script_keys(keys, examinee),
        [constants_key, records.encode_record(state), response_count, last_entry],
    )


def read_history_page(
    database: Database, keys: BankKeys, examinee: str, start: int, limit: int
) -> tuple[list[LearnerLogEntry], int]:
    """Return a page of entries, oldest first, and the total entry count."""
    log_key = keys.learner(examinee)
    packed_entries, total_count = database.batch(
        [("LRANGE", log_key, start, start + limit - 1), ("LLEN", log_key)]
    )
    return list(map(LearnerLogEntry.unpack, packed_entries)), total_count


def read_history(database: Database, keys: BankKeys, examinee: str) -> list[LearnerLogEntry]:
    return list(map(LearnerLogEntry.unpack, database.call("LRANGE", keys.learner(examinee), 0, -1)))


def replace_history(
    database: Database,
    keys: BankKeys,
    examinee: str,
    expected_length: int,
    entries: list[LearnerLogEntry],
) -> bool:
    """Replace the log. Return False if it no longer has `expected_length` entries."""
    arguments = [expected_length, *(entry.pack() for entry in entries)]
    return bool(database.run(_REPLACE, _get_script_keys(keys, examinee), arguments))


def read_session_entries(
    database: Database, keys: BankKeys, examinee: str, session_id: str, count: int
) -> list[LearnerLogEntry]:
    """Return the `count` entries of a session. They are nearly always at the end of the log."""
    encoded_id = orjson.dumps(session_id)
    for start in (-count, -count - _RECENT_ENTRY_COUNT, 0):
        packed_entries = [
            packed
            for packed in database.call("LRANGE", keys.learner(examinee), start, -1)
            if encoded_id in packed
        ]
        if len(packed_entries) >= count:
            break
    return [
        entry
        for entry in map(LearnerLogEntry.unpack, packed_entries)
        if entry.session == session_id
    ]


def delete_learner(database: Database, keys: BankKeys, examinee: str) -> None:
    database.call("UNLINK", *_get_script_keys(keys, examinee))


def _get_script_keys(keys: BankKeys, examinee: str) -> list[str]:
    log_key = keys.learner(examinee)
    return [log_key, f"{log_key}:checkpoints"]
