"""Detection of choice questions among rows that have no option columns."""

import re
from collections.abc import Collection
from itertools import islice

from steelyard.errors import InvalidInput
from steelyard.formats.tables import column_names
from steelyard.formats.tables.cells import normalize_column_name
from steelyard.formats.tables.table_reader import Table, format_name_list

OPTION_LETTERS = re.compile(r"[A-H](?:\s*[,;|]\s*[A-H])*", re.IGNORECASE)
TEXT_TYPES = ("text", *column_names.TEXT_TYPES)
SHORT_ANSWER_TYPES = ("shortanswer", "short", "sa", *column_names.SHORT_ANSWER_TYPES)
NUMERIC_TYPES = ("numeric", "numerical", "number", *column_names.NUMERIC_TYPES)
CHOICE_TYPES = (
    *("choice", "multiple", "multiplechoice", "multichoice", "singlechoice", "mc", "mcq"),
    *column_names.CHOICE_TYPES,
)
_OPTION_LIST_NAMES = ("options", "choices", "distractors", "wronganswers", "incorrectanswers")
_SAMPLE_ROWS = 2000


def has_known_type(table: Table, column: int) -> bool:
    known_types = {*TEXT_TYPES, *SHORT_ANSWER_TYPES, *NUMERIC_TYPES, *CHOICE_TYPES}
    return not known_types.isdisjoint(map(normalize_column_name, table.factorize_column(column)[0]))


def reject_unread_options(table: Table, key_column: int, unread_columns: Collection[int]) -> None:
    """Reject a table without option columns if its keys refer to columns that are not read."""
    rows = list(islice((cells for cells in table.rows if cells[key_column]), _SAMPLE_ROWS))
    candidates = [
        index
        for index in unread_columns
        if normalize_column_name(table.header[index]) in _OPTION_LIST_NAMES
    ]
    if not candidates:
        candidates = [
            index
            for index in unread_columns
            if 2 * sum(bool(row[index]) for row in rows) > len(rows)
        ]
        labels = {
            *map(str, range(len(candidates) + 1)),
            *(table.header[index] for index in candidates),
        }

        def refers_to_column(cells: list[str]) -> bool:
            key, values = cells[key_column], [cells[index] for index in candidates]
            return key in values or key in labels or bool(OPTION_LETTERS.fullmatch(key))

        if len(candidates) < 2 or 10 * sum(map(refers_to_column, rows)) < 9 * len(rows):
            return
    raise InvalidInput(
        "The options seem to be in "
        f"{format_name_list(table.header[index] for index in candidates)}, "
        "which are not read. Use one column per option: `option a`, `option b`... "
        "If the answers are to be typed, list those columns in the option `ignore`."
    )
