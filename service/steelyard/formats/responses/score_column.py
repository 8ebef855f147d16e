"""Select the score column of a long-format table from several candidates."""

from collections.abc import Collection, Sequence

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.formats.responses.scores import INVALID, MISSING, parse_scores
from steelyard.formats.tables.cells import normalize_column_name
from steelyard.formats.tables.table_reader import Table, format_name_list

_EXPLICIT_SCORE_NAMES = (
    *("score", "itemscore", "correct", "iscorrect", "answeredcorrectly", "correctness", "outcome"),
    *("result", "points", "mark", "grade", "marks", "pointsearned", "credit", "accuracy"),
)
_RESPONSE_NAMES = ("resp", "response", "value", "answer")
"""These may contain the selected option, rather than its score."""
SCORE_NAMES = (*_EXPLICIT_SCORE_NAMES, *_RESPONSE_NAMES)
_KEY_NAMES = ("key", "answerkey", "correctanswer", "correctresponse", "rightanswer", "correct")
_MIN_REPEAT_COUNT = 6


def select_score_column(
    table: Table, person: int, item: int, ignored: Collection[int], missing: Sequence[str]
) -> tuple[int, list[str]]:
    """Return the column and notes. At least one column outside `ignored` has a score's name."""
    matches = dict.fromkeys(map(table.find, SCORE_NAMES))
    named_columns = [column for column in matches if column is not None and column not in ignored]
    candidates = named_columns
    if len(named_columns) > 1:
        candidates = [
            column for column in named_columns if _contains_scores(table, column, missing)
        ] or named_columns[:1]
        nonempty_columns = [column for column in candidates if table.codes[:, column].any()]
        if any(
            normalize_column_name(table.header[column]) in _EXPLICIT_SCORE_NAMES
            for column in nonempty_columns
        ):
            candidates = nonempty_columns
        # A total or a school grade is constant for a person; a key or a maximum, for an item.
        candidates = [
            column
            for column in candidates
            if column not in nonempty_columns
            or not (
                _is_constant_within(table, column, person)
                or _is_constant_within(table, column, item)
            )
        ] or candidates
    explicit_columns = [
        column
        for column in candidates
        if normalize_column_name(table.header[column]) in _EXPLICIT_SCORE_NAMES
    ]
    selected, *alternatives = explicit_columns or candidates
    if not explicit_columns:
        _reject_unscored_answers(table, selected, ignored)
    if alternatives and not _have_equal_signs(table, [selected, *alternatives], missing):
        names = format_name_list(table.header[column] for column in (selected, *alternatives))
        raise InvalidInput.at(
            "score",
            f"The columns {names} could each contain the score, and they differ. "
            "Specify one with the option `score`.",
        )
    other_names = format_name_list(
        table.header[column] for column in named_columns if column != selected
    )
    note = f"Scores are read from the column {table.header[selected]!r}, not from {other_names}."
    return selected, [note] if other_names else []


def _contains_scores(table: Table, column: int, missing: Sequence[str]) -> bool:
    """Whether `column` contains scores.

    A column of fractions qualifies, so that it is rejected instead of skipped. So does an empty
    column: its answers have not been scored yet.
    """
    scores = parse_scores(table, [column], missing)
    is_mostly_valid = 2 * np.sum(scores == INVALID) <= np.sum(scores != MISSING)
    return bool(is_mostly_valid) or table.compute_numeric_fraction(column) > 0.5


def _is_constant_within(table: Table, column: int, group_column: int) -> bool:
    """Whether each group has one value in `column`, among enough rows for that to be evidence."""
    labels, group = table.factorize_column(group_column)
    if len(table) < max(2 * len(labels), len(labels) + _MIN_REPEAT_COUNT):
        return False
    last_codes = np.zeros(len(labels), np.int32)
    last_codes[group] = table.codes[:, column]
    return bool((last_codes[group] == table.codes[:, column]).all())


def _have_equal_signs(table: Table, columns: list[int], missing: Sequence[str]) -> bool:
    """Whether the columns are absent, zero and positive in the same rows."""
    signs = parse_scores(table, columns, missing).clip(max=1)
    signs[signs == INVALID] = 1
    return bool((signs == signs[:, :1]).all())


def _reject_unscored_answers(table: Table, column: int, ignored: Collection[int]) -> None:
    key = table.find(*_KEY_NAMES)
    if (
        key is None
        or key in ignored
        or not set(table.factorize_column(key)[0]) & set(table.factorize_column(column)[0]) - {""}
    ):
        return
    raise InvalidInput.at(
        "score",
        f"Given the key in {table.header[key]!r}, the column {table.header[column]!r} seems to "
        "contain unscored answers. Add a column `score`, or if it contains scores, specify it with "
        "the option `score`.",
    )
