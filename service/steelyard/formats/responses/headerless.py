"""Detect a long-format table of person, item and score that has no header."""

from collections.abc import Sequence

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.formats.responses.scores import INVALID, SCORE_WORDS, parse_scores
from steelyard.formats.tables.table_reader import Table

_LONG_COLUMNS = ("person", "item", "score")
# With numeric IDs, (person, item) pairs rarely repeat; pairs of two items' scores often do.
_MIN_DISTINCT_PAIRS = 30
_DISTINCT_RATIO_THRESHOLD = 0.8


def add_long_format_header(table: Table, missing: Sequence[str]) -> Table:
    """Add the column names to a headerless long-format table. Return other tables unchanged."""
    if len(table.header) < len(_LONG_COLUMNS) or not _begins_with_data(table):
        return table
    has_scores = (parse_scores(table, [1, 2], missing) != INVALID).mean(axis=0) > 0.5
    if len(table.header) > len(_LONG_COLUMNS):
        if table.has_header and not has_scores[0]:
            raise InvalidInput(
                "The table seems to have one row per response, but no header. Add a first line "
                "that names its columns, with person, item and score among them."
            )
        return table
    if not has_scores[1] or (has_scores[0] and not _has_distinct_pairs(table)):
        return table
    codes, lines = table.codes, table.lines
    if table.has_header:
        codes = np.insert(codes, 0, list(map(table.texts.index, table.header)), axis=0)
        lines = np.insert(lines, 0, lines[0] - 1)
    note = "The file has no header, so its columns are read as person, item and score."
    return Table(list(_LONG_COLUMNS), table.texts, codes, lines, False, [*table.notes, note])


def _begins_with_data(table: Table) -> bool:
    """Whether the first row is data: its person or item recurs, and it contains a score."""
    if not table.has_header:
        return True
    names, first_rows = table.header, table.codes[:100_000]
    is_repeated = [
        bool(name)
        and name in map(table.texts.__getitem__, np.unique(first_rows[:, column]).tolist())
        for column, name in enumerate(names[:2])
    ]
    return any(is_repeated) and any(
        name.isdigit() or name.lower() in SCORE_WORDS for name in names[2:]
    )


def _has_distinct_pairs(table: Table) -> bool:
    person, item = table.codes[:, 0].astype(np.int64), table.codes[:, 1]
    pair_count = len(np.unique(person * len(table.texts) + item))
    has_repeated_persons = len(np.unique(person)) < _DISTINCT_RATIO_THRESHOLD * len(table)
    return (
        has_repeated_persons
        and pair_count > _DISTINCT_RATIO_THRESHOLD * len(table)
        and pair_count >= _MIN_DISTINCT_PAIRS
    )
