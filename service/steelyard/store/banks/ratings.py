"""A bank's item evidence, and the summaries of it that item selection reads.

An item's evidence is a hash of counts by cell. It belongs to an *edition* of the item, a number
that changes with its content, because rewording or rekeying invalidates earlier responses.
"""

import math
import struct
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from steelyard.irt.arrays import Ints
from steelyard.ratings.evidence import Evidence
from steelyard.store import records
from steelyard.store.connection.database import Database, Script
from steelyard.store.keys import BankKeys
from steelyard.store.outbox import Cursor
from steelyard.store.records import Record

Rows = NDArray[np.void]

# add_evidence.lua takes a summary as 32 bytes that begin with the item's serial.
SUMMARY = np.dtype(
    [("item", "<i4"), ("edition", "<u4"), ("answers", "<i8"), ("precision", "<f8"), ("pull", "<f8")]
)
# A response that awaits the next refit of the scale, with the cell that it is counted in.
WINDOW = np.dtype(
    [("person", "<i8"), ("item", "<i4"), ("edition", "<u4"), ("score", "i1"), ("cell", "<i4")]
)

NOT_COUNTED = -1

_RECEIPT_HEADER = struct.Struct("<qdd")
_ADD = Script("add_evidence", "cursor")
_READ = Script("read_ratings")
_READS_PER_BATCH = 500
_MOMENTS = ("count", "total", "squares")


class Changes(NamedTuple):
    revision: int
    scale: Record
    summaries: Rows


class Receipt(NamedTuple):
    """One session's contribution to the evidence: the cell of each step, or NOT_COUNTED.

    `ability` is the mean and SD added to its test's population. It is None if the session was
    scored by live ratings; its responses may then be in the window, under `person`.
    """

    person: int
    ability: tuple[float, float] | None
    cells: Ints

    def encode(self) -> bytes:
        header = _RECEIPT_HEADER.pack(self.person, *(self.ability or (math.nan, math.nan)))
        return header + self.cells.astype("<i4").tobytes()

    @classmethod
    def decode(cls, data: bytes) -> Receipt:
        person, mean, sd = _RECEIPT_HEADER.unpack_from(data)
        cells = np.frombuffer(data, "<i4", offset=_RECEIPT_HEADER.size).astype(np.int64)
        return cls(person, None if math.isnan(mean) else (mean, sd), cells)


EMPTY_RECEIPT = Receipt(0, None, np.zeros(0, np.int64))


@dataclass
class Update:
    """The increments from one batch of sessions. `moments` are ability sums by test uid."""

    evidence: Evidence = field(default_factory=lambda: Evidence(*np.zeros((3, 0), np.int64)))
    moments: dict[str, list[float]] = field(default_factory=dict)
    summaries: Rows = field(default_factory=lambda: np.zeros(0, SUMMARY))
    window: Rows = field(default_factory=lambda: np.zeros(0, WINDOW))
    replaces_window: bool = False
    # After a refit: the new scale.
    scale: Record | None = None
    # By session id.
    receipts: dict[str, Receipt] = field(default_factory=dict)

    def add_ability(self, test_uid: str, mean: float, sd: float, weight: int = 1) -> None:
        sums = self.moments.setdefault(test_uid, [0.0] * len(_MOMENTS))
        for index, value in enumerate((1.0, mean, mean**2 + sd**2)):
            sums[index] += weight * value


def read_receipts(database: Database, keys: BankKeys, ids: list[str]) -> list[Receipt | None]:
    commands = [("HGET", keys.session(session_id), "evidence") for session_id in ids]
    replies = database.batch(commands) if commands else []
    return [Receipt.decode(data) if data else None for data in replies]


def read_evidence(database: Database, keys: BankKeys, serials: Ints, editions: Ints) -> Evidence:
    """Read the evidence of `serials` at `editions`. Its `item` field indexes `serials`."""
    commands = [("HGETALL", key) for key in _get_evidence_keys(keys, serials, editions)]
    replies: list[Any] = []
    for start in range(0, len(commands), _READS_PER_BATCH):
        replies += database.batch(commands[start : start + _READS_PER_BATCH])
    sizes = np.array([len(reply) // 2 for reply in replies], np.int64)
    cell_counts = np.fromiter(map(int, chain.from_iterable(replies)), np.int64)
    return Evidence(np.repeat(np.arange(len(replies)), sizes), cell_counts[::2], cell_counts[1::2])


def read_changes(database: Database, keys: BankKeys, since: int) -> Changes:
    revision, scale, summaries = database.run(_READ, _get_summary_keys(keys), [since], write=False)
    return Changes(
        revision, records.decode_record(scale) if scale else {}, np.frombuffer(summaries, SUMMARY)
    )


def read_moments(database: Database, keys: BankKeys, uid: str) -> list[float]:
    values = database.call(
        "HMGET", keys.key("rating:state"), *(f"{uid}:{name}" for name in _MOMENTS)
    )
    return [float(value or 0) for value in values]


def read_window_length(database: Database, keys: BankKeys) -> int:
    return int(database.call("STRLEN", keys.key("rating:window"))) // WINDOW.itemsize


def read_window(database: Database, keys: BankKeys) -> Rows:
    return np.frombuffer(database.call("GET", keys.key("rating:window")) or b"", WINDOW)


def apply_update(
    database: Database, keys: BankKeys, cursor: Cursor, update: Update, editions: Ints
) -> bool:
    """Apply `update`, or return False if already applied. `editions` is indexed by serial."""
    evidence = update.evidence
    serials, starts = np.unique(evidence.item, return_index=True)
    pairs = np.column_stack([evidence.cell, evidence.times]).astype("<i4")
    sums = {
        f"{uid}:{name}": repr(value)
        for uid, values in update.moments.items()
        for name, value in zip(_MOMENTS, values, strict=True)
    }
    script_keys = [
        cursor.key,
        *_get_summary_keys(keys),
        keys.key("rating:window"),
        keys.key("bank"),
    ]
    script_keys += map(keys.session, update.receipts)
    arguments = [
        *cursor[1:],
        orjson.dumps(sums),
        b"" if update.scale is None else records.encode_record(update.scale),
        update.summaries.tobytes(),
        "SET" if update.replaces_window else "APPEND" if len(update.window) else "",
        update.window.tobytes(),
        len(update.receipts),
        *(receipt.encode() for receipt in update.receipts.values()),
        *(part.tobytes() for part in np.split(pairs, starts)[1:]),
    ]
    return bool(
        database.run(
            _ADD, script_keys + _get_evidence_keys(keys, serials, editions[serials]), arguments
        )
    )


def _get_summary_keys(keys: BankKeys) -> list[str]:
    return [keys.key(f"rating:{name}") for name in ("state", "summaries", "changes")]


def _get_evidence_keys(keys: BankKeys, serials: Ints, editions: Ints) -> list[str]:
    pairs = zip(serials.tolist(), editions.tolist(), strict=True)
    return [keys.key(f"rating:{serial}:{edition}") for serial, edition in pairs]
