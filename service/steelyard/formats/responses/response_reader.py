"""Read responses from a person-by-item matrix or a long-format table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from steelyard.errors import InvalidInput
from steelyard.formats.responses import response_columns as columns
from steelyard.formats.responses.headerless import add_long_format_header
from steelyard.formats.responses.marked_columns import convert_points_to_scores, get_item_id
from steelyard.formats.responses.pattern_counts import expand_pattern_counts
from steelyard.formats.responses.scores import MISSING, check_scores, parse_scale, parse_scores
from steelyard.formats.responses.session_export import is_session_export, select_usable_rows
from steelyard.formats.tables.cells import is_missing
from steelyard.formats.tables.table_reader import (
    MAX_REPORTED_CELLS,
    Table,
    factorize_codes,
    format_name_list,
    read_table,
)
from steelyard.formats.text import find_similar_labels


@dataclass
class Responses:
    """One array element per response, in file order. Missing responses are omitted."""

    persons: list[str]
    items: list[str]
    """Only persons and items with a response are listed, in order of appearance."""
    person: NDArray[np.int32]
    item: NDArray[np.int32]
    score: NDArray[np.int16]
    layout: Literal["matrix", "long"]
    side_columns: list[str]
    """The names of the auxiliary columns: those that are not person, item or score."""
    notes: list[str]
    """Messages for the user about excluded data and assumptions."""
    table: Table
    row: NDArray[np.int32]
    """Each response's row in `table`."""
    score_range: range | None = None
    """The possible scores, if the user has specified them."""

    def __len__(self) -> int:
        return len(self.score)

    def numbers(self, column: str) -> NDArray[np.float64]:
        """Return each response's number in an auxiliary column, such as time; NaN if missing."""
        return self.table.numbers(column)[self.row]

    def labels(self, column: str) -> tuple[list[str], NDArray[np.int32]]:
        """Return an auxiliary column's labels, and each response's label index; -1 if missing."""
        cells, index = self.table.factorize_column(column)
        used_codes, index = factorize_codes(index[self.row])
        is_present = np.array([not is_missing(cells[code]) for code in used_codes.tolist()])
        label_indices = np.where(is_present, np.cumsum(is_present) - 1, -1).astype(np.int32)
        return [cells[code] for code in used_codes[is_present].tolist()], label_indices[index]

    def groups(self, column: str) -> tuple[list[str], NDArray[np.int32]]:
        """Return an auxiliary column's sorted labels, and each person's index; -1 if missing."""
        names, index = self.labels(column)
        group = np.full(len(self.persons), -1, np.int32)
        np.maximum.at(group, self.person, index)
        if len(conflicts := np.flatnonzero((index >= 0) & (index != group[self.person]))):
            person_id = self.persons[self.person[conflicts[0]]]
            detail = f"{person_id!r} has more than one value of {column!r}."
            raise InvalidInput.at(f"line {self.table.lines[self.row[conflicts[0]]]}", detail)
        rank = {name: label_index for label_index, name in enumerate(sorted(names))}
        return list(rank), np.array([*(rank[name] for name in names), -1], np.int32)[group]


def read_responses(
    data: bytes,
    *,
    person: str | None = None,
    item: str | None = None,
    score: str | None = None,
    items: Sequence[str] = (),
    ignore: Sequence[str] = (),
    missing: Sequence[str] = (),
    scale: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    learners: bool = False,
) -> Responses:
    """Read a matrix or a long-format table. Columns with conventional names need no options.

    `person`, `item` and `score` name columns. In a matrix, `items` lists all the item columns,
    or `ignore` lists non-item columns. `missing` lists additional missing-value codes, such as 9.
    `scale`, such as `0-5`, sets the score range, so that rare scores are not rejected as codes.
    In a session export each session is a person; with `learners` each examinee is.
    """
    table = read_table(data, encoding=encoding, sheet=sheet)
    if is_session_export(table):
        table, person = select_usable_rows(table, person, learners)
        score = score or "score"
    if not (person or item or score or items or ignore):
        table = add_long_format_header(table, missing)
    ignored = {table.position(name) for name in ignore}
    score_range = None if scale is None else parse_scale(scale)
    table = convert_points_to_scores(table)
    long_columns = (
        None if items else columns.find_long_columns(table, person, item, score, ignored, missing)
    )
    if long_columns:
        return _read_long(table, long_columns, missing, score_range)
    if person is None:
        table = expand_pattern_counts(table, list(map(table.position, items)), ignored, missing)
        ignored = {column for column in map(table.find, ignore) if column is not None}
    person_column = columns.find_person_column(table, person)
    return _read_matrix(table, person_column, items, ignored, missing, score_range)


def _read_long(
    table: Table,
    long_columns: columns.LongColumns,
    missing: Sequence[str],
    score_range: range | None,
) -> Responses:
    scores = parse_scores(table, [long_columns.score], missing)
    check_scores(table, [long_columns.score], scores, score_range)
    row = np.flatnonzero(scores[:, 0] != MISSING).astype(np.int32)
    notes = list(table.notes)
    if unscored_count := len(table) - len(row):
        notes.append(f"Rows without a score are excluded: {unscored_count:,}.")
    persons, person = _encode_ids(table, long_columns.person, row)
    items, item = _encode_ids(table, long_columns.item, row)
    if similar_pairs := find_similar_labels(persons) + find_similar_labels(items):
        notes.append(
            f"These similar IDs are treated as distinct: {format_name_list(similar_pairs, 5)}."
        )
    auxiliary_columns = [
        name for column, name in enumerate(table.header) if name and column not in long_columns
    ]
    return Responses(
        persons,
        items,
        person,
        item,
        scores[row, 0],
        "long",
        auxiliary_columns,
        notes,
        table,
        row,
        score_range,
    )


def _encode_ids(
    table: Table, column: int, rows: NDArray[np.int32]
) -> tuple[list[str], NDArray[np.int32]]:
    codes = table.codes[rows, column]
    if not codes.all():
        detail = f"The row has a score but no {table.header[column]!r}."
        blank_rows = rows[codes == 0][:MAX_REPORTED_CELLS]
        raise InvalidInput(detail, (table.error(row, detail) for row in blank_rows))
    distinct, index = factorize_codes(codes)
    return [table.texts[code] for code in distinct.tolist()], index


def _read_matrix(
    table: Table,
    person_column: int | None,
    item_names: Sequence[str],
    ignored: set[int],
    missing: Sequence[str],
    score_range: range | None,
) -> Responses:
    all_columns = list(range(len(table.header)))
    scores = parse_scores(table, all_columns, missing)
    if item_names:
        item_columns, reasons = list(dict.fromkeys(table.position(name) for name in item_names)), {}
    else:
        reasons = columns.find_auxiliary_columns(table, scores, ignored | {person_column})
        item_columns = [
            column for column in all_columns if column not in reasons and column not in ignored
        ]
        item_columns = [column for column in item_columns if column != person_column]
    notes = [*table.notes, *columns.describe_excluded_columns(table, reasons)]
    if len(item_columns) < (1 if item_names else 2):
        raise InvalidInput(
            " ".join(
                [f"No item columns were found among {format_name_list(table.header)}.", *notes]
            )
            + " Provide one column of scores per item, or the columns person, item and score; "
            "the options `person`, `item` and `score` select columns with other names."
        )
    if not table.has_header:
        notes.append("The file has no header, so items are named by their column's number.")
    auxiliary_columns = set(all_columns) - {*item_columns, person_column}
    scores = scores[:, item_columns]
    check_scores(table, item_columns, scores, score_range)
    is_observed = scores >= 0
    item_has_responses, person_has_responses = is_observed.any(axis=0), is_observed.any(axis=1)
    names = np.array([get_item_id(table.header[column]) for column in item_columns], dtype=object)
    if not item_has_responses.all():
        notes.append(
            f"Items without responses are excluded: {format_name_list(names[~item_has_responses])}."
        )
    if not person_has_responses.all():
        notes.append(f"Persons without responses are excluded: {np.sum(~person_has_responses):,}.")
    rows = np.flatnonzero(person_has_responses).astype(np.int32)
    counts = is_observed.sum(axis=1)[person_has_responses]
    item_indices = np.cumsum(item_has_responses, dtype=np.int32) - 1
    return Responses(
        persons=_build_person_ids(table, person_column, rows, notes),
        items=names[item_has_responses].tolist(),
        person=np.repeat(np.arange(len(rows), dtype=np.int32), counts),
        item=np.broadcast_to(item_indices, scores.shape)[is_observed],
        score=scores[is_observed],
        layout="matrix",
        side_columns=[
            table.header[column] for column in sorted(auxiliary_columns) if table.header[column]
        ],
        notes=notes,
        table=table,
        row=np.repeat(rows, counts),
        score_range=score_range,
    )


def _build_person_ids(
    table: Table, column: int | None, rows: NDArray[np.int32], notes: list[str]
) -> list[str]:
    """Return the person column's text, or else the row number. Each row is a distinct person."""
    cells = table.text(column) if column is not None else [""] * len(table)
    labels = [cells[row] or str(row + 1) for row in rows.tolist()]
    if duplicate_count := len(labels) - len(set(labels)):
        notes.append(
            f"Rows with a duplicate person ID count as separate persons: {duplicate_count:,}."
        )
    return labels
