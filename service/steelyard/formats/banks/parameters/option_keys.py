"""Resolution of a table's key to options, by their labels or by the text of one option."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

from steelyard.formats.banks.bank_file import InvalidRow
from steelyard.formats.tables import column_names
from steelyard.formats.tables.table_reader import truncate_text

KeyInterpretation = Literal["label", "text"]
Options = dict[str, str]
"""Texts by label."""

_COLUMN_PREFIX = re.compile(
    rf"^(?:option|choice|{'|'.join(column_names.OPTIONS)})[ _.]?(?=[a-h1-9]$)"
)
_SEPARATOR = re.compile(r"\s*[,;|]\s*")


def find_interpretations(key: str, options: Options) -> dict[KeyInterpretation, list[str]]:
    """Return the labels of the correct options for each valid interpretation of `key`."""
    labels: dict[KeyInterpretation, list[str]] = {}
    text_matches = [label for label, text in options.items() if text == key]
    parts = _SEPARATOR.split(key.lower())
    parts = [_get_label(part, options) for part in parts]
    if all(part in options for part in parts):
        labels["label"] = parts
        # A spreadsheet capitalises the word `a`, so a case-insensitive match is ambiguous.
        similar_labels = [label for label, text in options.items() if text.lower() in parts]
        text_matches = text_matches or (similar_labels if len(similar_labels) >= len(parts) else [])
    if text_matches:
        labels["text"] = text_matches
    return labels


def _get_label(part: str, options: Options) -> str:
    """Normalize `part`, which may be a column name, or a letter for a numbered column."""
    part = _COLUMN_PREFIX.sub("", part)
    if "1" in options and len(part) == 1 and "a" <= part <= "h":
        return str(ord(part) - ord("a") + 1)
    return part


def infer_column_interpretation(rows: Iterable[tuple[str, Options]]) -> KeyInterpretation | None:
    """Return the interpretation that all unambiguous keys share, or None."""
    candidates_by_row = (find_interpretations(key, options) for key, options in rows)
    interpretations = {
        interpretation
        for candidates in candidates_by_row
        if len(candidates) == 1
        for interpretation in candidates
    }
    return interpretations.pop() if len(interpretations) == 1 else None


def find_correct_options(
    key: str, options: Options, disambiguate: Callable[[], KeyInterpretation | None]
) -> list[str]:
    """Return the correct labels. `disambiguate` is called only if `key` is ambiguous."""
    candidates = find_interpretations(key, options)
    interpretation: KeyInterpretation | None = next(iter(candidates), None)
    if (
        len(candidates) > 1
        and set(candidates["label"]) != set(candidates["text"])
        and not (interpretation := disambiguate())
    ):
        raise InvalidRow(
            f"The key {truncate_text(key)!r} is one option's label and another's text, and "
            "the other keys do not resolve it. Name the column `key label` or `key text`."
        )
    if interpretation is None or (
        interpretation == "text"
        and len(candidates[interpretation]) not in (1, len(candidates.get("label", ())))
    ):
        raise InvalidRow(
            f"The key {truncate_text(key)!r} is not the label or the text of one option."
        )
    return candidates[interpretation]
