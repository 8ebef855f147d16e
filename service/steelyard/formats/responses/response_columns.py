"""Classify the columns of a response table: person, item, score or auxiliary."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelyard.errors import InvalidInput
from steelyard.formats.responses.marked_columns import find_answer_columns
from steelyard.formats.responses.score_column import SCORE_NAMES, select_score_column
from steelyard.formats.responses.scores import INVALID, MISSING
from steelyard.formats.responses.total_columns import find_threshold_columns, find_total_columns
from steelyard.formats.tables.cells import normalize_column_name, parse_number
from steelyard.formats.tables.table_reader import Table, format_name_list


def _list_id_names(nouns: str) -> list[str]:
    suffixes = ("id", "", "name", "code", "number", "no")
    return [noun + suffix for noun in nouns.split() for suffix in suffixes]


PERSON_NAMES = [
    *_list_id_names(
        "person examinee user student learner candidate respondent participant testtaker"
    ),
    *["anonstudentid", "idstud", "pid", "uid", "subjectid"],
    *_list_id_names("pupil session case"),
    *["id", "subject", "name"],
]
ITEM_NAMES = [*_list_id_names("item question problem task exercise"), "qid"]
_COVARIATE_NAMES = """
    female male gender sex age group cohort class classroom grade school country region language
    ethnicity race booklet form version wave year date time duration seconds timestamp flag flagged
    weight weights total totalscore sum sumscore score rawscore theta ability email firstname
    lastname surname totalpoints comment comments note notes row index
"""
_OUTCOME_NAME = re.compile(
    r"(?:is|has|exam|test|final|overall)?"
    r"(?:pass(?:ed)?|fail(?:ed)?|pass(?:or)?fail|result|outcome|decision|certified|qualified"
    r"|bestanden|ergebnis|r[ée]ussi|admis|r[ée]sultat|aprobado|resultado)(?:flag|status|yn)?"
)
_AUXILIARY_NAMES = frozenset([*_COVARIATE_NAMES.split(), *PERSON_NAMES])


class LongColumns(NamedTuple):
    person: int
    item: int
    score: int


def find_long_columns(
    table: Table,
    person: str | None,
    item: str | None,
    score: str | None,
    ignored: Collection[int],
    missing: Sequence[str],
) -> LongColumns | None:
    """Find the person, item and score columns of a long-format table; None for a matrix."""

    def find_column(specified_name: str | None, known_names: Sequence[str]) -> int | None:
        if specified_name is not None:
            return table.position(specified_name)
        matches = (table.find(name) for name in known_names)
        return next(
            (column for column in matches if column is not None and column not in ignored), None
        )

    person_index, item_index, score_index = (
        find_column(person, PERSON_NAMES),
        find_column(item, ITEM_NAMES),
        find_column(score, SCORE_NAMES),
    )
    if person_index is not None and item_index is not None and score_index is not None:
        if score is None:
            score_index, notes = select_score_column(
                table, person_index, item_index, ignored, missing
            )
            table.notes += notes
        if len({person_index, item_index, score_index}) < 3:
            names = format_name_list(
                table.header[index] for index in (person_index, item_index, score_index)
            )
            raise InvalidInput(f"The person, item and score columns must differ, but are {names}.")
        return LongColumns(person_index, item_index, score_index)
    if (
        item is None
        and score is None
        and (item_index is None or (person_index is None and score_index is None))
    ):
        return None
    role = LongColumns._fields[[person_index, item_index, score_index].index(None)]
    raise InvalidInput(
        f"The table seems to have one row per response, but none of "
        f"{format_name_list(table.header)} is "
        f"recognized as the {role}. Specify that column with the option `{role}`."
    )


def find_person_column(table: Table, specified_name: str | None) -> int | None:
    """Find the person column by name, or else a first column that is unnamed or unique."""
    if specified_name is not None:
        return table.position(specified_name)
    if table.find(*ITEM_NAMES) == 0 and len(table.factorize_column(0)[0]) == len(table) > 2:
        raise InvalidInput(
            f"The first column is {table.header[0]!r}, so the table seems to have a row per item. "
            "Transpose it: a row per person and a column per item."
        )
    if (named_column := table.find(*PERSON_NAMES)) is not None:
        return named_column
    if not table.header[0]:
        return 0
    labels, _ = table.factorize_column(0)
    is_numeric = any(parse_number(label) is not None for label in labels)
    # A few distinct numbers may be the scores of a partial-credit item.
    return 0 if len(labels) == len(table) > (6 if is_numeric else 1) else None


def is_auxiliary_name(name: str) -> bool:
    """Whether `name` denotes an auxiliary, non-item column. Moodle writes `Grade/10.00`."""
    return normalize_column_name(re.sub(r"/[\d.,]+$", "", name)) in _AUXILIARY_NAMES


def find_auxiliary_columns(
    table: Table, scores: NDArray[np.int16], assigned_columns: Collection[int | None]
) -> dict[int, str]:
    """Return the auxiliary (non-item) columns of a matrix, each with the reason."""
    invalid_counts, value_counts = (scores == INVALID).sum(axis=0), (scores != MISSING).sum(axis=0)
    reasons = {}
    answer_columns = set(find_answer_columns(table, assigned_columns))
    for column, name in enumerate(table.header):
        if column in assigned_columns:
            continue
        if (
            not name
            or is_auxiliary_name(name)
            or (
                _OUTCOME_NAME.fullmatch(normalize_column_name(name))
                and scores[:, column].max() <= 1
            )
        ):
            reasons[column] = "based on the name"
        elif column in answer_columns:
            reasons[column] = "as their scores are in another column"
        elif 2 * invalid_counts[column] > value_counts[column] and not _has_missing_code(
            table, scores, column
        ):
            reasons[column] = "as the values are not scores"
    candidates = [
        column
        for column in range(len(table.header))
        if column not in reasons and column not in assigned_columns
    ]
    word_columns = [
        column
        for column in candidates
        if value_counts[column] and _has_word_scores(table, scores, column)
    ]
    if 2 * len(word_columns) < len(candidates):
        reasons.update(dict.fromkeys(word_columns, "as the values are not scores"))
        candidates = [column for column in candidates if column not in reasons]
    reasons |= dict.fromkeys(find_total_columns(scores, candidates), "as the sum of the others")
    threshold_columns = find_threshold_columns(
        scores, [column for column in candidates if column not in reasons]
    )
    return reasons | dict.fromkeys(threshold_columns, "as a threshold on the total of the others")


def describe_excluded_columns(table: Table, reasons: dict[int, str]) -> list[str]:
    names = defaultdict(list)
    for column, reason in reasons.items():
        names[reason].append(table.header[column])
    return [
        f"Not read as items, {reason}: {format_name_list(group)}."
        for reason, group in names.items()
    ]


def _has_missing_code(table: Table, scores: NDArray[np.int16], column: int) -> bool:
    """Whether 0/1 scores occur among at most two other values: a rarely administered item."""
    invalid_codes = np.unique(table.codes[scores[:, column] == INVALID, column])
    return len(invalid_codes) <= 2 and bool(np.isin(scores[:, column], (0, 1)).any())


def _has_word_scores(table: Table, scores: NDArray[np.int16], column: int) -> bool:
    """Whether scores are words. Yes/no among 0/1 columns is a non-item field, such as consent."""
    first_row = np.argmax(scores[:, column] >= 0)
    return (
        bool(scores[first_row, column] >= 0)
        and table.texts[table.codes[first_row, column]].isalpha()
    )
