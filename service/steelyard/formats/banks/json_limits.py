"""Limits on a JSON document's structure, checked before any object is built.

`{},` is 3 bytes of text and over 70 of memory, so a limit in bytes is not enough.
"""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from steelyard.errors import TooLarge
from steelyard.formats.banks.bank_file import MAX_ITEMS

MAX_VALUES = 20_000_000
MAX_VALUES_PER_ITEM = 100_000
# A calibration's output has a second list with an entry per item.
_MAX_LIST_ENTRIES = 2 * MAX_ITEMS + 1000
_CHUNK_CHARACTERS = 2**18
_DEPTH_CHANGES = np.zeros(256, np.int8)
_DEPTH_CHANGES[list(b"[{")], _DEPTH_CHANGES[list(b"]}")] = 1, -1
_OTHER_BYTES = bytes(set(range(256)) - set(b'[]{},"'))


def check_json_size(text: str) -> None:
    """Raise TooLarge for too many items or values. The items are a list at depth 1 or 2."""
    if len(text) <= MAX_VALUES_PER_ITEM:
        return
    item_depth = 1 if re.match(r"\s*\[", text) else 2
    depth = value_count = entry_count = item_value_count = 0
    for tokens in _iterate_structure(text):
        changes = _DEPTH_CHANGES[tokens]
        depths = (depth + np.cumsum(changes, dtype=np.int64))[changes >= 0]
        depth += int(changes.sum())
        boundaries = np.flatnonzero(depths <= item_depth)
        item_sizes = np.diff(boundaries, prepend=-item_value_count, append=len(depths))
        item_value_count = int(item_sizes[-1])
        value_count += len(depths)
        entry_count += len(boundaries)
        if entry_count > _MAX_LIST_ENTRIES:
            raise TooLarge(f"A bank holds at most {MAX_ITEMS:,} items; this JSON has more.")
        if item_sizes.max() > MAX_VALUES_PER_ITEM:
            raise TooLarge(f"One item of the JSON has more than {MAX_VALUES_PER_ITEM:,} values.")
        if value_count > MAX_VALUES:
            raise TooLarge(f"The JSON has more than {MAX_VALUES:,} values.")


def _iterate_structure(text: str) -> Iterator[NDArray[np.uint8]]:
    """Yield the brackets and commas that are outside strings, in chunks."""
    quote_count, pending_escape = 0, b""
    for start in range(0, len(text), _CHUNK_CHARACTERS):
        chunk = pending_escape + text[start : start + _CHUNK_CHARACTERS].encode(errors="replace")
        chunk = chunk.replace(b"\\\\", b"").replace(b'\\"', b"")
        pending_escape = b"\\" if chunk.endswith(b"\\") else b""
        tokens = np.frombuffer(chunk.translate(None, _OTHER_BYTES), np.uint8)
        is_quote = tokens == ord('"')
        in_string = (quote_count + np.cumsum(is_quote)) % 2 == 1
        quote_count += int(is_quote.sum())
        yield tokens[~(is_quote | in_string)]
