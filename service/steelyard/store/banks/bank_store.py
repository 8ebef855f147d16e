"""Immutable bank versions that share their unchanged blobs.

An item keeps one serial number for the lifetime of its bank. A version is a manifest that lists
chunks of items in serial order; an item's content is a separate blob, referenced by digest.
A blob over 1 MB is stored as a list of parts, because Redis blocks while it copies a value.
"""

import operator
import secrets
import struct
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import batched
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import orjson

from steelyard.errors import NotFound, Unavailable
from steelyard.pacing import yielding
from steelyard.store import records
from steelyard.store.banks.bank_retention import release_leases
from steelyard.store.connection.capacity import reserve_memory
from steelyard.store.connection.database import Database, Script
from steelyard.store.keys import BANKS, BankKeys, compute_digest, get_tenant_key
from steelyard.store.records import Record

ITEMS_PER_CHUNK = 64
# An item's serial, and the first bank version without the defective item.
WITHDRAWAL = struct.Struct("<ii")

_SAVE = Script("save_bank", "versions")
_PIN = Script("pin_version", "versions")
_LEASE = Script("lease_blobs", "versions")
_READS_PER_BATCH = 256
# Redis runs one script at a time, so a large version is written in batches of this size.
_BATCH_REFERENCES, _BATCH_BYTES = 1000, 2**20
_LEASE_SECONDS = 3600
# Precedes the digests of a split blob's parts. Every other blob is JSON text, or a part of it.
_PARTS_MARKER = b"\0"
_MAX_BATCH_PAUSE_SECONDS = 0.05


class VersionRemoved(NotFound):
    pass


class BankName(NamedTuple):
    tenant: str
    name: str
    keys: BankKeys


@dataclass(frozen=True)
class Chunk:
    """Parsed once per process, and shared by the versions that contain it. Read-only."""

    digest: str
    entries: list[Record]
    text_bytes: int

    def holds(self, entries: Sequence[Record]) -> bool:
        """Compare `entries` by identity, because equality treats a feature of 1 as True."""
        return len(entries) == len(self.entries) and all(
            map(operator.is_, entries, self.entries, strict=True)
        )


_chunks_in_use: WeakValueDictionary[str, Chunk] = WeakValueDictionary()


class BuiltVersion(NamedTuple):
    digest: str
    manifest: Record
    chunks: list[Chunk]


class Blob(NamedTuple):
    digest: str
    body: bytes
    links: Sequence[str]

    def serialize_arguments(self) -> tuple[str, bytes, str]:
        return self.digest, self.body, "".join(self.links)


class Commit(NamedTuple):
    """The data that save_bank.lua writes atomically with a version."""

    time: float
    side_effect: Record
    withdrawn_serials: Sequence[int]
    corrected_serial: int | None


def find_bank_keys(database: Database, tenant: str, name: str) -> BankKeys | None:
    tag = database.call("HGET", get_tenant_key(tenant, "banks"), name)
    return None if tag is None else BankKeys(tag.decode())


def read_bank_index(database: Database, tenant: str) -> dict[str, BankKeys]:
    reply = [part.decode() for part in database.call("HGETALL", get_tenant_key(tenant, "banks"))]
    return {name: BankKeys(tag) for name, tag in sorted(zip(reply[::2], reply[1::2], strict=True))}


def list_all_banks(database: Database) -> list[BankName]:
    return [
        BankName(record["tenant"], record["name"], BankKeys(tag))
        for tag, record in records.read_all_records(database, BANKS).items()
    ]


def _register_name(database: Database, tenant: str, name: str, keys: BankKeys) -> bool:
    """Return False if `name` has other keys. The bank exists only once it has a version."""
    index_key = get_tenant_key(tenant, "banks")
    _, tag = database.batch([("HSETNX", index_key, name, keys.tag), ("HGET", index_key, name)])
    records.swap_record(database, BANKS, tag.decode(), None, {"tenant": tenant, "name": name})
    return bool(tag.decode() == keys.tag)


def read_manifest_digest(
    database: Database, keys: BankKeys, version: int | None = None
) -> str | None:
    if version is None:
        value = database.call("HGET", keys.key("bank"), "manifest")
    else:
        value = database.call("HGET", keys.key("versions"), version)
    return None if value is None else str(value.decode())


def list_retained_versions(database: Database, keys: BankKeys) -> list[int]:
    return sorted(map(int, database.call("HKEYS", keys.key("versions"))))


def read_blobs(database: Database, keys: BankKeys, digests: Sequence[str]) -> list[bytes]:
    key = keys.key("blobs")
    blobs: list[Any] = []
    for batch in _split_reads(database, key, digests):
        blobs += database.call("HMGET", key, *batch)
    if None in blobs:
        raise VersionRemoved(
            f"The bank version has been removed: blob {digests[blobs.index(None)]} does not exist."
        )
    return [
        b"".join(read_blobs(database, keys, blob[1:].decode().split()))
        if blob.startswith(_PARTS_MARKER)
        else blob
        for blob in blobs
    ]


def _split_reads(database: Database, key: str, digests: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield batches whose blobs total about `_BATCH_BYTES`."""
    if len(digests) == 1:
        yield digests
        return
    for group in batched(digests, _READS_PER_BATCH, strict=False):
        sizes = database.batch([("HSTRLEN", key, name) for name in group])
        start = byte_count = 0
        for end, size in enumerate(sizes, 1):
            byte_count += size
            if byte_count >= _BATCH_BYTES or end == len(group):
                yield group[start:end]
                start, byte_count = end, 0


def read_manifest(database: Database, keys: BankKeys, manifest: str) -> Record:
    return records.decode_record(read_blobs(database, keys, [manifest])[0])


def read_chunks(database: Database, keys: BankKeys, digests: Sequence[str]) -> list[Chunk]:
    """Return the chunks for `digests`, fetching only those not cached in this process."""
    chunks = {name: chunk for name in digests if (chunk := _chunks_in_use.get(name))}
    missing_digests = [name for name in digests if name not in chunks]
    for name, body in zip(
        yielding(missing_digests), read_blobs(database, keys, missing_digests), strict=True
    ):
        chunks[name] = _parse_chunk(name, body)
    return [chunks[name] for name in digests]


def _parse_chunk(name: str, body: bytes) -> Chunk:
    return _chunks_in_use.setdefault(name, Chunk(name, orjson.loads(body), len(body)))


def _list_content_digests(entries: Iterable[Record]) -> list[str]:
    return [entry["content"] for entry in entries if "content" in entry]


class Draft:
    """The blobs of an unsaved version. `base` holds the chunks of the previous version."""

    def __init__(self, base: Sequence[Chunk]) -> None:
        self._base = base
        self._known_digests: set[str] = set()
        self._blobs: list[Blob] = []
        # The whole bodies of the unsaved blobs, by digest.
        self.new_blobs: dict[str, bytes] = {}
        self.mark_stored(base)

    def mark_stored(self, chunks: Sequence[Chunk]) -> None:
        for chunk in yielding(chunks):
            self._known_digests.update([chunk.digest], _list_content_digests(chunk.entries))

    def add(self, body: bytes, links: Sequence[str] = ()) -> str:
        name = compute_digest(body)
        if name not in self._known_digests:
            self._known_digests.add(name)
            self.new_blobs[name] = body
            if len(body) > _BATCH_BYTES:
                starts = range(0, len(body), _BATCH_BYTES)
                parts = [self.add(body[start : start + _BATCH_BYTES]) for start in starts]
                body, links = _PARTS_MARKER + " ".join(parts).encode(), [*links, *parts]
            self._blobs.append(Blob(name, body, links))
        return name

    @property
    def byte_count(self) -> int:
        return sum(len(blob.body) for blob in self._blobs)

    def build_version(self, manifest: Record, entries: Sequence[Record]) -> BuiltVersion:
        parts = (
            entries[start : start + ITEMS_PER_CHUNK]
            for start in range(0, len(entries), ITEMS_PER_CHUNK)
        )
        chunks = [self._build_chunk(index, part) for index, part in enumerate(yielding(parts))]
        digests = [chunk.digest for chunk in chunks]
        manifest = {**manifest, "chunks": digests}
        links = [*digests, *manifest["provenance"]["chunks"].values()]
        return BuiltVersion(self.add(records.encode_record(manifest), links), manifest, chunks)

    def save_version(
        self, database: Database, keys: BankKeys, built: BuiltVersion, commit: Commit
    ) -> bool:
        """Save `built`. Return False if a concurrent edit saved a version first."""
        version_digest, manifest, version = built.digest, built.manifest, built.manifest["version"]
        *leased_batches, last_batch = _split_batches(self._blobs)
        arguments = [
            version,
            version_digest,
            commit.time,
            b"".join(WITHDRAWAL.pack(serial, version) for serial in commit.withdrawn_serials),
            "" if commit.corrected_serial is None else commit.corrected_serial,
            records.encode_record(commit.side_effect),
            manifest.get("restored_from", ""),
            *(argument for blob in last_batch for argument in blob.serialize_arguments()),
        ]
        key_names = ("withdrawn", "superseded", "corrections", "side_effects")
        # A withdrawal or a correction may use the memory that is reserved for running sessions.
        is_urgent = bool(commit.withdrawn_serials)
        with nullcontext() if is_urgent else reserve_memory(database, keys.prefix, self.byte_count):
            # Inside the reservation, so that a rejection at the limit leaves no name registered.
            if version == 1 and not _register_name(
                database, manifest["tenant"], manifest["name"], keys
            ):
                return False
            with _lease_blobs(database, keys, leased_batches, commit.time + _LEASE_SECONDS):
                script_keys = [*keys.versions, *map(keys.key, key_names)]
                return bool(database.run(_SAVE, script_keys, arguments))

    def _build_chunk(self, index: int, entries: Sequence[Record]) -> Chunk:
        if index < len(self._base) and self._base[index].holds(entries):
            return self._base[index]
        body = orjson.dumps(entries)
        return _parse_chunk(self.add(body, _list_content_digests(entries)), body)


def _split_batches(blobs: Sequence[Blob]) -> list[list[Blob]]:
    batches: list[list[Blob]] = [[]]
    reference_count = byte_count = 0
    for blob in blobs:
        if reference_count > _BATCH_REFERENCES or byte_count > _BATCH_BYTES:
            batches.append([])
            reference_count = byte_count = 0
        batches[-1].append(blob)
        reference_count += 1 + len(blob.links)
        byte_count += len(blob.body)
    return batches


@contextmanager
def _lease_blobs(
    database: Database, keys: BankKeys, batches: Sequence[Sequence[Blob]], expires_at: float
) -> Iterator[None]:
    """Keep the blobs stored during the block. After a crash, the leases expire."""
    lease_id, script_keys = secrets.token_hex(4), [*keys.versions, keys.key("leases")]
    try:
        for batch in batches:
            arguments = (argument for blob in batch for argument in blob.serialize_arguments())
            started_at = time.monotonic()
            database.run(_LEASE, script_keys, [lease_id, expires_at, *arguments])
            # A response makes several round trips, each of which would wait behind one batch.
            time.sleep(min((time.monotonic() - started_at) / 2, _MAX_BATCH_PAUSE_SECONDS))
        yield
    finally:
        with suppress(Unavailable):
            for batch in batches:
                release_leases(database, keys, [blob.digest + lease_id for blob in batch])


def pin_version(database: Database, keys: BankKeys, holder: str, version: int | None) -> bool:
    """Pin `version` for `holder`, or unpin if None. Return False if the version does not exist."""
    return bool(database.run(_PIN, keys.versions, [holder, "" if version is None else version]))


def read_withdrawn_serials(database: Database, keys: BankKeys, after_version: int = 0) -> set[int]:
    withdrawals = WITHDRAWAL.iter_unpack(database.call("GET", keys.withdrawn) or b"")
    return {serial for serial, version in withdrawals if version > after_version}


def read_corrections(database: Database, keys: BankKeys) -> dict[int, int]:
    """Return, by serial, the bank version made by each corrected item's latest correction."""
    reply = database.call("ZRANGE", keys.key("corrections"), 0, -1, "WITHSCORES")
    return dict(zip(map(int, reply[::2]), map(int, reply[1::2]), strict=True))


def read_last_correction_version(database: Database, keys: BankKeys, serial: int) -> int:
    """Return the bank version made by the latest correction of item `serial`, or 0."""
    return int(database.call("ZSCORE", keys.key("corrections"), serial) or 0)


def list_test_uids(database: Database, keys: BankKeys) -> list[str]:
    """Return the uids of the tests that use or have used the bank."""
    fields = (field.decode() for field in database.call("HKEYS", keys.key("bank")))
    return sorted(field.removeprefix("test:") for field in fields if field.startswith("test:"))
