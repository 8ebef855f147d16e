"""Read a test's exported responses.csv as a calibration job reads the response log.

Its `score` is the effective score: after corrections, and empty for an unscored step.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from steelyard.errors import InvalidInput
from steelyard.formats.responses.scores import parse_scores
from steelyard.formats.tables.table_reader import MAX_REPORTED_CELLS, Table, format_name_list

_EXPORT_COLUMNS = ("session", "item", "score", "void")
_UNANSWERED_OUTCOMES = ("skipped", "timed_out", "withdrawn")


def is_session_export(table: Table) -> bool:
    return all(table.find(name) is not None for name in _EXPORT_COLUMNS)


def select_usable_rows(table: Table, person: str | None, learners: bool) -> tuple[Table, str]:
    """Drop voided sessions and unanswered items. Return the table and its person column.

    That column is `person` if given; else the session, or with `learners` the examinee.
    """
    void = parse_scores(table, [table.position("void")], ())[:, 0]
    if len(invalid_rows := np.flatnonzero((void != 0) & (void != 1))):
        detail = "The column 'void' must contain true or false."
        raise InvalidInput(
            detail, (table.error(row, detail) for row in invalid_rows[:MAX_REPORTED_CELLS])
        )
    session, examinee = table.position("session"), table.find("examinee")
    is_included, notes = void == 0, list(table.notes)
    if voided_count := len(np.unique(table.codes[void == 1, session])):
        notes.append(f"Voided sessions are excluded: {voided_count:,}.")
    # An unanswered item may score 0 for the examinee, but carries no information on the item.
    is_unanswered = _find_unanswered_rows(table)
    if unanswered_count := int(np.sum(is_included & is_unanswered)):
        notes.append(f"Skipped, timed-out and withdrawn items are excluded: {unanswered_count:,}.")
    is_included &= ~is_unanswered
    if (is_outdated := _find_outdated_scores(table, is_included)).any():
        item_ids = dict.fromkeys(np.array(table.text("item"), object)[is_outdated].tolist())
        notes.append(
            f"Responses scored with an earlier key are excluded for: {format_name_list(item_ids)}."
        )
        is_included &= ~is_outdated
    if not is_included.any():
        raise InvalidInput("The file contains no usable response: all are void or unanswered.")
    codes = table.codes[is_included]
    if examinee is not None:
        codes[:, examinee] = np.where(codes[:, examinee], codes[:, examinee], codes[:, session])
        if learners:
            person = person or "examinee"
        elif not person and len(np.unique(codes[:, examinee])) < len(np.unique(codes[:, session])):
            notes.append(
                "Some examinees have several sessions, and each session counts as a person. "
                "For practice, set the option `person` to examinee."
            )
    usable_rows = replace(table, codes=codes, lines=table.lines[is_included], notes=notes)
    return usable_rows, person or "session"


def _find_outdated_scores(table: Table, is_included: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Find each item's rows up to the last one whose score a later, equal answer contradicts.

    Such a contradiction shows that the key was edited without a correction.
    """
    is_outdated = np.zeros(len(table), bool)
    if table.find("answer") is None or table.find("at") is None:
        return is_outdated
    item, answer, score = (table.codes[:, table.position(n)] for n in ("item", "answer", "score"))
    rows = np.flatnonzero(is_included & (answer > 0) & (score > 0))
    timestamps, timestamp_index = table.factorize_column("at")
    # ISO 8601 times in one zone sort as text.
    time_rank = np.argsort(np.argsort(np.array(timestamps, object)))[timestamp_index]
    rows = rows[np.argsort(-time_rank[rows], kind="stable")]
    pairs = item[rows].astype(np.int64) * len(table.texts) + answer[rows]
    _, latest, pair_index = np.unique(pairs, return_index=True, return_inverse=True)
    contradicted = rows[score[rows] != score[rows[latest]][pair_index]]
    last_outdated_rank = np.full(len(table.texts), -1)
    np.maximum.at(last_outdated_rank, item[contradicted], time_rank[contradicted])
    is_outdated[rows] = time_rank[rows] <= last_outdated_rank[item[rows]]
    return is_outdated


def _find_unanswered_rows(table: Table) -> NDArray[np.bool_]:
    if table.find("outcome") is None:
        return np.zeros(len(table), bool)
    outcomes, index = table.factorize_column("outcome")
    return np.array([outcome in _UNANSWERED_OUTCOMES for outcome in outcomes])[index]
