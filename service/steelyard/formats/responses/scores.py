"""Parse the cells of a response table as item scores."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from steelyard.errors import InvalidInput
from steelyard.formats.tables.cells import is_missing, parse_number
from steelyard.formats.tables.table_reader import MAX_REPORTED_CELLS, Table, truncate_text

MISSING = -1
INVALID = -2
MAX_SCORE = 30
# Values above MAX_SCORE are parsed up to this, so that total columns can be detected.
_MAX_TOTAL = 50
SCORE_WORDS = {
    **dict.fromkeys(["true", "correct", "right", "yes"], 1),
    **dict.fromkeys(["false", "incorrect", "wrong", "no"], 0),
}
_COMMON_MISSING_CODES = (7, 8, 9)


def parse_scores(table: Table, columns: list[int], missing: Sequence[str]) -> NDArray[np.int16]:
    """Return a rows-by-columns matrix in which each cell is a score, MISSING or INVALID."""
    markers = {marker.strip().lower() for marker in missing}
    codes = {parse_number(marker) for marker in markers} - {None}

    def parse_score(cell: str) -> int:
        number = parse_number(cell)
        if is_missing(cell) or number in codes or cell.lower() in markers:
            return MISSING
        if number is None:
            return SCORE_WORDS.get(cell.lower(), INVALID)
        return int(number) if number.is_integer() and 0 <= number <= _MAX_TOTAL else INVALID

    cells = table.codes if len(columns) == len(table.header) else table.codes[:, columns]
    is_used = np.zeros(len(table.texts), bool)
    is_used[cells] = True
    scores = np.zeros(len(table.texts), np.int16)
    scores[is_used] = [parse_score(table.texts[code]) for code in np.flatnonzero(is_used).tolist()]
    return scores[cells]


def parse_scale(text: str) -> range:
    """Parse a score range: `1-5` is the scores 1 to 5, inclusive."""
    match = re.fullmatch(r"\s*(\d{1,2})\s*(?:-|\.\.|:|,|to)\s*(\d{1,2})\s*", text)
    if not match or not int(match[1]) < int(match[2]) <= MAX_SCORE:
        detail = f"scale={truncate_text(text)!r} must be a range within 0-{MAX_SCORE}, such as 1-5."
        raise InvalidInput.at("scale", detail)
    return range(int(match[1]), int(match[2]) + 1)


def check_scores(
    table: Table, columns: list[int], scores: NDArray[np.int16], score_range: range | None
) -> None:
    """Reject invalid scores, and probable missing-value codes, such as 9, far above the rest."""
    is_invalid = scores == INVALID
    is_invalid |= scores > MAX_SCORE
    _reject_cells(table, columns, is_invalid, f"is not an integer score from 0 to {MAX_SCORE}")
    if scores.max() < 0:
        raise InvalidInput("The table contains no scores.")
    if score_range:
        low, high = score_range[0], score_range[-1]
        is_invalid = (scores > high) | ((scores < low) & (scores != MISSING))
        _reject_cells(table, columns, is_invalid, f"is outside the scale {low}-{high}")
    elif (max_score := _find_max_score_below_codes(scores)) is not None:
        reason = (
            f"is far above the other scores (at most {max_score}); "
            "if it is a score, set the option `scale`"
        )
        _reject_cells(table, columns, scores > max_score, reason)


def _find_max_score_below_codes(scores: NDArray[np.int16]) -> int | None:
    """Return the highest score below a gap in the values, if those above it look like codes."""
    if scores.max() < min(_COMMON_MISSING_CODES):
        return None
    counts = np.bincount(scores[scores >= 0])
    values: list[int] = np.flatnonzero(counts).tolist()
    for index, (max_score, next_value) in enumerate(pairwise(values), 1):
        are_common_codes = next_value > max_score + 1 and set(values[index:]) <= set(
            _COMMON_MISSING_CODES
        )
        are_outliers = (
            next_value > 2 * max_score + 1 and 20 * counts[next_value:].sum() < counts.sum()
        )
        if are_common_codes or (are_outliers and max_score > 0):
            return max_score
    return None


def _reject_cells(
    table: Table, columns: list[int], is_invalid: NDArray[np.bool_], reason: str
) -> None:
    if not is_invalid.any():
        return
    errors = []
    for flat_index in np.flatnonzero(is_invalid)[:MAX_REPORTED_CELLS].tolist():
        row, column = flat_index // len(columns), columns[flat_index % len(columns)]
        cell = truncate_text(table.texts[table.codes[row, column]])
        errors.append(table.error(row, f"{table.header[column]}: {cell!r} {reason}."))
    raise InvalidInput(
        f"Cells that cannot be read as scores: {is_invalid.sum():,}. If a value means no response, "
        "list it in the option `missing`; if a column is not an item, list it in `ignore`.",
        errors,
    )
