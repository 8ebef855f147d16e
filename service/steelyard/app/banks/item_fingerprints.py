"""Hashes that identify a question across banks, whatever its id, markup, option order or feedback.

A fingerprint table is a uint64 array with one row per serial. Two rows describe the same question
if they have any value in common. The row of an item without content, or not in use, is zero.
"""

import hashlib
import html
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import batched
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from steelyard.app.banks import bank_version
from steelyard.app.banks.bank_version import BankVersion, Item
from steelyard.app.service import Service
from steelyard.errors import Unavailable
from steelyard.irt.arrays import Bools
from steelyard.pacing import yielding
from steelyard.store.banks import bank_store
from steelyard.store.keys import BankKeys

Fingerprints = NDArray[np.uint64]

# The item's id in its bank, its prompt with its options, and its prompt with its correct answer.
COLUMN_COUNT = 3
# A blob may hold megabytes of media.
_BLOB_BATCH_SIZE = 16
_MATCH_BATCH_SIZE = 4_096
_STORED_TTL_SECONDS = 30 * 86_400
_HTML_TAG = re.compile(r'<[^>]*?(?: src="([^"]*)"[^>]*)?>')


def load_fingerprints(service: Service, keys: BankKeys, bank_digest: str) -> Fingerprints:
    cache_key = (__name__, keys.tag, bank_digest)
    table: Fingerprints | None = service.contents.get(cache_key)
    if table is None:
        bank = bank_version.load(service, keys, bank_digest)
        chunks = yielding(bank.chunks if bank.has_content else ())
        data = b"".join(_load_chunk(service, bank.keys, chunk) for chunk in chunks)
        data = data.ljust(8 * COLUMN_COUNT * len(bank.entries), b"\0")
        table = service.contents.put(cache_key, _parse_table(data))
    return table


def compute_draft_fingerprints(
    service: Service, base: BankVersion, entries: Sequence[Item], new_blobs: Mapping[str, bytes]
) -> Fingerprints:
    """The table of an unsaved version. `new_blobs` holds its unsaved content, by digest."""
    table: Fingerprints = np.zeros((len(entries), COLUMN_COUNT), np.uint64)
    shared_count = min(len(entries), len(base.entries))
    table[:shared_count] = load_fingerprints(service, base.keys, base.digest)[:shared_count]
    changed = [
        serial
        for serial, entry in enumerate(entries)
        if serial >= shared_count
        or _get_content_digest(entry) != _get_content_digest(base.entries[serial])
    ]
    data = _compute_rows(service, base.keys, [entries[serial] for serial in changed], new_blobs)
    table[changed] = _parse_table(data)
    return table


def find_matching_rows(table: Fingerprints, other: Fingerprints) -> Bools:
    """For each row of `table`, whether `other` holds the same question."""
    values, is_match = np.sort(other, axis=None), np.zeros(len(table), bool)
    for start in yielding(range(0, len(table) if len(values) else 0, _MATCH_BATCH_SIZE)):
        rows = table[start : start + _MATCH_BATCH_SIZE]
        nearest: Fingerprints = values.take(values.searchsorted(rows), mode="clip")
        is_equal: Bools = nearest == rows
        is_equal &= rows != 0
        is_match[start : start + len(rows)] = is_equal.any(axis=1)
    return is_match


def _parse_table(data: bytes) -> Fingerprints:
    return np.frombuffer(data, "<u8").reshape(-1, COLUMN_COUNT)


def _load_chunk(service: Service, keys: BankKeys, chunk: bank_store.Chunk) -> bytes:
    """The rows are cached in Redis, so that one worker reads the chunk's media, once."""
    key = keys.key(f"fingerprints:{chunk.digest}")
    data: bytes | None = service.database.call("GET", key)
    if data is None:
        data = _compute_rows(service, keys, chunk.entries, {})
        with suppress(Unavailable):
            service.database.call("SET", key, data, "EX", _STORED_TTL_SECONDS)
    return data


def _get_content_digest(entry: Item) -> str | None:
    """None for an item that no session can be given, or that has no key."""
    is_in_use = entry.get("status", "active") in ("active", "trial")
    return entry.get("content") if is_in_use else None


def _compute_rows(
    service: Service, keys: BankKeys, entries: Sequence[Item], new_blobs: Mapping[str, bytes]
) -> bytes:
    rows = []
    for batch in yielding(batched(entries, _BLOB_BATCH_SIZE, strict=False)):
        digests = [_get_content_digest(entry) for entry in batch]
        stored = [digest for digest in digests if digest and digest not in new_blobs]
        blobs = dict(
            zip(stored, bank_store.read_blobs(service.database, keys, stored), strict=True)
        )
        for entry, digest in yielding(zip(batch, digests, strict=True)):
            if digest is None:
                rows.append(bytes(8 * COLUMN_COUNT))
            else:
                content = orjson.loads(blobs.get(digest) or new_blobs[digest])
                rows.append(_hash_value([keys.tag, entry["id"]]) + _hash_content(content))
    return b"".join(rows)


def _hash_content(content: dict[str, Any]) -> bytes:
    normalize = partial(_normalize_text, is_html=content.get("format") == "html")
    text = normalize(content.get("passage", "")) + normalize(content["stem"])
    prompt = _hash_value([text, content.get("audio", {}).get("source")]).hex()
    options = {option["id"]: normalize(option["text"]) for option in content.get("options", ())}
    key = content["key"]
    if options:
        answers = sorted(options[chosen] for chosen in ([key] if isinstance(key, str) else key))
    else:
        first = next(entry for entry in key if isinstance(entry, str) or entry.get("correct", True))
        answer = first if isinstance(first, str) else f"{first['value']:.15g}"
        answers = [_normalize_text(answer, is_html=False)]
    with_options = _hash_value([prompt, "options", sorted(options.values())])
    return with_options + _hash_value([prompt, "answers", answers])


def _normalize_text(text: str, is_html: bool) -> str:
    """Drop case, white space and HTML tags, but keep the source of each image."""
    if is_html:
        text = html.unescape(_HTML_TAG.sub(r"\1", text))
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _hash_value(value: list[Any]) -> bytes:
    return hashlib.blake2b(orjson.dumps(value), digest_size=8).digest()
