"""Detect the header row of a table, which titles and export metadata may precede."""

from collections.abc import Sequence
from statistics import median_low

from steelyard.formats.tables import column_names
from steelyard.formats.tables.cells import is_missing, normalize_column_name, parse_number

ID_COLUMNS = (
    *("id", "itemid", "questionid", "identifier", "idnumber", "itemcode", "item", "itemname"),
    *("itemlabel", "itemnumber", "itemno", "qid", "code", "label", "name"),
    *column_names.IDS,
)
_KNOWN_COLUMN_NAMES = {
    *ID_COLUMNS,
    *("a", "b", "difficulty", "question", "stem", "key", "answer", "model", "person", "score"),
    *column_names.STEMS,
    *column_names.QUESTIONS,
    *column_names.KEYS,
}
_MAX_TITLE_ROWS = 5


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """Return the index of the header in `rows`, which must contain a non-empty row."""
    nonempty_rows = [index for index, row in enumerate(rows) if any(row)]
    # R leaves the first name empty, so the first cell always counts.
    cell_counts = {index: 1 + sum(map(bool, rows[index][1:])) for index in nonempty_rows}
    text_rows = {
        index for index in nonempty_rows if all(parse_number(cell) is None for cell in rows[index])
    }
    median_count = median_low(cell_counts.values())
    # A sparse matrix's rows have fewer values than its header, and a comment cell adds one.
    candidates = (
        index for index in nonempty_rows if index in text_rows or index - 1 not in cell_counts
    )
    header_count = max(median_count, *(cell_counts[index] for index in candidates))
    for index in nonempty_rows:
        if cell_counts[index] >= header_count:
            return _skip_title_rows(
                rows, [row for row in nonempty_rows if row >= index], median_count
            )
        next_index = index + 1
        precedes_numbers = (
            next_index in cell_counts
            and next_index not in text_rows
            and cell_counts[next_index] >= median_count
        )
        if (
            index in text_rows
            and precedes_numbers
            and _can_be_header(rows[index], rows[next_index])
        ):
            return index
    return nonempty_rows[0]


def count_known_names(row: Sequence[str]) -> int:
    """Count known column names in `row`; 0 if all are single letters, which may be options."""
    known_names = {normalize_column_name(cell) for cell in row} & _KNOWN_COLUMN_NAMES
    return len(known_names) if any(len(name) > 1 for name in known_names) else 0


def is_data_row(row: Sequence[str]) -> bool:
    """Whether a header candidate is a row of scores: all numeric, with duplicate values."""
    cells = [cell for cell in row[1:] if not is_missing(cell)]
    if not all(parse_number(cell) is not None for cell in cells):
        return False
    return len({row[0], *cells}) <= len(cells)


def _skip_title_rows(rows: Sequence[Sequence[str]], nonempty_rows: list[int], width: int) -> int:
    """Return `nonempty_rows[0]`, unless it is a title that commas split to the table's width.

    One non-numeric cell above a numeric column may be a typo in the first row; several are names.
    """
    for offset, index in enumerate(nonempty_rows[1:-1][:_MAX_TITLE_ROWS], 1):
        names = [cell for cell in rows[index] if not is_missing(cell)]
        if len(set(names)) < max(len(names), width - 1, 2) or _has_number(names):
            continue
        known_count = count_known_names(names)
        preceding_known_count = max(count_known_names(rows[row]) for row in nonempty_rows[:offset])
        if known_count > max(preceding_known_count, 1):
            return index
        is_after_blank_row = offset == 1 and nonempty_rows[0] + 1 < index == nonempty_rows[2] - 1
        if (
            is_after_blank_row
            and not preceding_known_count
            and all(_has_number(rows[row]) for row in nonempty_rows[2:])
        ):
            return index
        body = [rows[row] for row in nonempty_rows[offset + 1 :]]
        is_title = not preceding_known_count and not any(
            _has_numbered_names(rows[row]) for row in nonempty_rows[:offset]
        )
        if is_title and _count_numeric_columns(rows[index], body) > 1 < len(body):
            return index
    return nonempty_rows[0]


def _has_numbered_names(row: Sequence[str]) -> bool:
    """Whether two cells differ only in a final number, as `q1` and `q2` do."""
    prefixes = [cell.rstrip("0123456789") for cell in row if cell[-1:].isdigit()]
    return len(set(prefixes)) < len(prefixes)


def _count_numeric_columns(names: Sequence[str], body: Sequence[Sequence[str]]) -> int:
    """Count the named columns in which every value of `body` is a number."""
    count = 0
    for column, name in enumerate(names):
        values = [row[column] for row in body if column < len(row) and not is_missing(row[column])]
        count += bool(values) and not is_missing(name) and None not in map(parse_number, values)
    return count


def _has_number(row: Sequence[str]) -> bool:
    return any(parse_number(cell) is not None for cell in row)


def _can_be_header(names: Sequence[str], values: Sequence[str]) -> bool:
    return sum(map(bool, names)) > 1 or len(names) == len(values) - 1 == 1
