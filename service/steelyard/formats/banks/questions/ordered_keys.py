"""Text and numeric keys from answer lists in which the first match decides."""

import fnmatch
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from steelyard.formats.banks.bank_file import Unsupported

MAX_KEY_ENTRIES = 200
_WILDCARD = re.compile(r"(?<!\\)\*")


class TextEntry(NamedTuple):
    text: str
    correct: bool
    is_pattern: bool = False
    """Whether `*` in `text` matches any characters."""

    @classmethod
    def from_moodle_text(cls, text: str, correct: bool) -> TextEntry:
        """In Moodle, `*` is a wildcard and `\\*` a literal asterisk."""
        if _WILDCARD.search(text):
            return cls(text, correct, is_pattern=True)
        return cls(text.replace("\\*", "*"), correct)


class NumericEntry(NamedTuple):
    value: float
    tolerance: float
    correct: bool

    @property
    def bounds(self) -> tuple[Decimal, Decimal]:
        value, tolerance = Decimal(repr(self.value)), Decimal(repr(self.tolerance))
        return value - tolerance, value + tolerance


def build_text_key(entries: Sequence[TextEntry], case_sensitive: bool) -> dict[str, Any]:
    """Return `key` and `wildcards`, without the entries that cannot change a score."""

    def is_match(entry: TextEntry, text: str) -> bool:
        pattern, text = (x if case_sensitive else x.casefold() for x in (entry.text, text))
        if not entry.is_pattern:
            return pattern == text
        return fnmatch.fnmatchcase(text, re.sub(r"[?[]", r"[\g<0>]", pattern))

    def is_shadowed(entry: TextEntry, earlier: TextEntry) -> bool:
        return earlier.is_pattern >= entry.is_pattern and is_match(earlier, entry.text)

    def can_overlap(entry: TextEntry, later: TextEntry) -> bool:
        # Scoring ignores a final full stop, unless an entry lists the text with it.
        stripped_text = later.text.removesuffix(".")
        return later.is_pattern or any(is_match(entry, stripped_text + end) for end in ("", "."))

    selected = _select_entries([entry for entry in entries if entry.text], is_shadowed, can_overlap)
    if selected[0].is_pattern and selected[0].correct and not selected[0].text.strip("* "):
        raise Unsupported("The wildcard key accepts every answer.")
    wildcards = any(entry.is_pattern for entry in selected)
    if wildcards and any(("\\*" if entry.is_pattern else "*") in entry.text for entry in selected):
        raise Unsupported("The key uses * both as a wildcard and as a literal.")
    key = [text if correct else {"text": text, "correct": False} for text, correct, _ in selected]
    return {"key": key} | ({"wildcards": True} if wildcards else {})


def build_numeric_key(entries: Sequence[NumericEntry]) -> dict[str, Any]:
    """Return `key`, without the entries that cannot change a score."""

    def is_shadowed(entry: NumericEntry, earlier: NumericEntry) -> bool:
        return earlier.bounds[0] <= entry.bounds[0] and entry.bounds[1] <= earlier.bounds[1]

    def can_overlap(entry: NumericEntry, later: NumericEntry) -> bool:
        return entry.bounds[0] <= later.bounds[1] and later.bounds[0] <= entry.bounds[1]

    return {
        "key": [
            {"value": value, "tolerance": tolerance} | ({} if correct else {"correct": False})
            for value, tolerance, correct in _select_entries(entries, is_shadowed, can_overlap)
        ]
    }


def _select_entries[Entry: (TextEntry, NumericEntry)](
    entries: Sequence[Entry],
    is_shadowed: Callable[[Entry, Entry], bool],
    can_overlap: Callable[[Entry, Entry], bool],
) -> list[Entry]:
    """Keep reachable correct entries, and the incorrect ones that can pre-empt one of those."""
    if len(entries) > MAX_KEY_ENTRIES:
        raise Unsupported(f"The key has {len(entries):,} answers; the limit is {MAX_KEY_ENTRIES}.")
    reachable: list[Entry] = []
    for entry in entries:
        if not any(not earlier.correct and is_shadowed(entry, earlier) for earlier in reachable):
            reachable.append(entry)
    if not any(entry.correct for entry in reachable):
        cause = ": an earlier answer with less credit matches first"
        raise Unsupported(f"No answer earns full credit{cause * any(e.correct for e in entries)}.")
    return [
        entry
        for index, entry in enumerate(reachable)
        if entry.correct
        or any(later.correct and can_overlap(entry, later) for later in reachable[index + 1 :])
    ]
