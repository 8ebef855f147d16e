"""Difficulty columns that hold an author's rating (1 to 5, easy to hard) instead of logits."""

from collections.abc import Sequence

from steelyard.formats.tables import column_names
from steelyard.formats.tables.cells import is_missing, parse_number
from steelyard.formats.tables.table_reader import Table

_COLUMN_NAMES = ("difficulty", "itemdifficulty", "diff", *column_names.DIFFICULTIES)
_MAX_RATING = 10
# A short example may use 1, 2 or 0, 1, 2 as logits.
_MIN_COUNT_FROM_ONE = 3
_MIN_COUNT_FROM_ZERO = 6


def is_rating_scale(values: Sequence[float]) -> bool:
    if not values or not all(value == int(value) and 0 <= value <= _MAX_RATING for value in values):
        return False
    min_count = _MIN_COUNT_FROM_ONE if min(values) else _MIN_COUNT_FROM_ZERO
    return len(values) >= min_count and max(values) > 0


def find_rating_column(table: Table, has_questions: bool) -> int | None:
    """Text ratings require `has_questions`: in a parameter table they are errors."""
    if (column := table.find(*_COLUMN_NAMES)) is None:
        return None
    values = [parse_number(cell) for cell in table.text(column) if not is_missing(cell)]
    numbers = [value for value in values if value is not None]
    if not numbers:
        return column if values and has_questions else None
    return column if len(numbers) == len(values) and is_rating_scale(numbers) else None
