"""Tables with a row per response pattern and a column of its frequency."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from steelyard.errors import InvalidInput, TooLarge
from steelyard.formats.responses.response_columns import PERSON_NAMES, is_auxiliary_name
from steelyard.formats.responses.scores import INVALID, parse_scores
from steelyard.formats.tables.cells import normalize_column_name
from steelyard.formats.tables.table_reader import MAX_REPORTED_CELLS, Table

MAX_EXPANDED_CELLS = 10_000_000
_COUNT_NAMES = ("freq", "freqs", "frequency", "frequencies", "ncases", "npersons")
_POSSIBLE_COUNT_NAMES = (
    *("count", "counts", "n", "f", "obs", "observed", "cases", "weight", "weights", "wt", "wgt"),
    *("pweight", "pweights"),
)
_ROW_NAME_COLUMNS = ("", "pattern", "row", "unnamed0", "id")
# Rows of individual persons repeat long before they cover this fraction of possible patterns.
_MIN_COVERAGE_IF_NAMED = 0.2
_MIN_COVERAGE = 0.75
_MIN_PATTERN_COUNT = 8
_MAX_TYPICAL_SCORE = 10


def expand_pattern_counts(
    table: Table, item_columns: Sequence[int], ignored: Collection[int], missing: Sequence[str]
) -> Table:
    """Repeat each row by its count and drop the counts. Return other tables unchanged.

    `item_columns` is empty unless the user has specified the items.
    """
    column = _find_count_column(table, item_columns, ignored, missing)
    if column is None:
        return table
    name, counts = table.header[column], table.numbers(column)
    if len(invalid_rows := np.flatnonzero(~(counts >= 0) | (counts != np.round(counts)))):
        detail = f"{name} must be a whole number of people."
        raise InvalidInput(
            f"Each row seems to be a response pattern, with its frequency in {name!r}. {detail} "
            "To read each row as one person, list that column in the option `ignore`.",
            (table.error(row, detail) for row in invalid_rows[:MAX_REPORTED_CELLS]),
        )
    if counts.sum() * len(table.header) > MAX_EXPANDED_CELLS:
        raise TooLarge(f"The counts in {name!r} expand to over {MAX_EXPANDED_CELLS:,} cells.")
    if not counts.any():
        raise InvalidInput(f"Every count in {name!r} is 0.")
    rows = np.repeat(np.arange(len(table)), counts.astype(np.intp))
    kept_columns = [
        index
        for index in range(len(table.header))
        if index != column and not _is_row_name_column(table, index)
    ]
    note = f"Each row is a response pattern, counted by {name!r}: {len(rows):,} people."
    return replace(
        table,
        header=[table.header[index] for index in kept_columns],
        codes=table.codes[:, kept_columns][rows],
        lines=table.lines[rows],
        notes=[*table.notes, note],
    )


def _is_row_name_column(table: Table, column: int) -> bool:
    return normalize_column_name(table.header[column]) in _ROW_NAME_COLUMNS


def _find_count_column(
    table: Table, item_columns: Sequence[int], ignored: Collection[int], missing: Sequence[str]
) -> int | None:
    if table.find(*(name for name in PERSON_NAMES if name != "id")) is not None:
        return None
    named_column = table.find(*_COUNT_NAMES, *_POSSIBLE_COUNT_NAMES)
    column = len(table.header) - 1 if named_column is None else named_column
    if column in ignored or column in item_columns or not table.is_numeric(column):
        return None
    other_columns = list(item_columns) or [
        index
        for index in range(len(table.header))
        if index != column and index not in ignored and not _is_row_name_column(table, index)
    ]
    # Without a known name, detect counts only if the table could list most patterns.
    if named_column is None and (
        len(table) < _MIN_PATTERN_COUNT or len(other_columns) > len(table).bit_length()
    ):
        return None
    scores = parse_scores(table, other_columns, missing)
    scores = scores[:, ~(scores == INVALID).any(axis=0)]
    counts = table.numbers(column, skip_words=True)
    if scores.shape[1] < 2 or np.array_equal(counts, scores.clip(0).sum(axis=1)):
        return None
    if named_column is None and (
        is_auxiliary_name(table.header[column]) or not counts.max() > _MAX_TYPICAL_SCORE
    ):
        return None
    if normalize_column_name(table.header[column]) in _COUNT_NAMES and table.find("id") is None:
        return column
    if len(np.unique(scores, axis=0)) < len(table):
        return None
    log_pattern_count = sum(np.log(len(np.unique(item_scores))) for item_scores in scores.T)
    coverage = np.exp(np.log(len(table)) - log_pattern_count)
    is_in_score_range = np.isin(counts, np.arange(scores.max() + 1)).all()
    is_constant = (counts == counts[0]).all()
    min_coverage = _MIN_COVERAGE if named_column is None else _MIN_COVERAGE_IF_NAMED
    return column if coverage >= min_coverage and not (is_in_score_range or is_constant) else None
