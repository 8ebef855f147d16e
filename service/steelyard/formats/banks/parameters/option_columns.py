"""Detection of option columns. Single-letter names may denote options or IRT parameters."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from string import ascii_lowercase

from steelyard.errors import InvalidInput
from steelyard.formats.banks.parameters.option_keys import Options, find_interpretations
from steelyard.formats.tables import column_names
from steelyard.formats.tables.cells import normalize_column_name, parse_number
from steelyard.formats.tables.table_reader import Table, format_name_list

_SAMPLE_ROWS = 2000
_OPTION = re.compile(rf"(?:option|choice|answer|{'|'.join(column_names.OPTIONS)})([a-z]|[1-9]\d?)")
_SERIES_MEMBER = re.compile(r"(.+?)([a-h]|[1-9])(text)?")
_DISTRACTOR = re.compile(
    r"(?:distract[oe]r|foil|(?:wrong|incorrect|false)(?:answer|option|choice)?"
    rf"|{'|'.join(column_names.DISTRACTORS)})(?:[a-h]|\d\d?)?"
)
_NON_OPTION_PREFIX = re.compile(
    r"irt|param|step|threshold|delta|b$|tag|feature|feedback|hint|explanation|topic|skill|level"
    r"|distract|foil|wrong|incorrect|false|image|correct|accepted|key"
)
# Half-open intervals. Values outside them are valid, but are not evidence of a parameter column.
_TYPICAL_RANGES = {"a": (1e-9, 10), "b": (-10, 10), "c": (0, 1), "d": (1e-9, math.nextafter(1, 2))}


def find_option_columns(
    table: Table, key_column: int, parameter_by_column: Mapping[str, str]
) -> dict[str, int]:
    """Return column indices by label. `parameter_by_column` maps column keys to parameters."""
    matches = (_OPTION.fullmatch(normalize_column_name(name)) for name in table.header)
    # The plural `answers` or `options` is not an option labelled s.
    if columns := {
        match[1]: index for index, match in enumerate(matches) if match and match[1] != "s"
    }:
        return columns
    # In a header with both `A` and `a`, the uppercase names are the options.
    has_case_duplicates = any({letter, letter.upper()} <= set(table.header) for letter in "abcd")
    if (
        has_case_duplicates
        and "A" not in table.header
        and "a" in table.header
        and _has_alphabetic_cells(table, "a")
    ):
        raise InvalidInput(
            "The column a contains text, but if a letter occurs in both cases, lowercase names are "
            "parameters. Name the options `option a`, `option b`... and the difficulty `irt b`."
        )
    for letter in ascii_lowercase[:8]:
        index = table.find(letter.upper())
        if index is None or (has_case_duplicates and not table.header[index].isupper()):
            break
        columns[letter] = index
    if len(columns) < 2:
        return _find_option_series(table, key_column)
    if has_case_duplicates or all(
        table.compute_numeric_fraction(index) < 0.5 for index in columns.values()
    ):
        return columns
    has_difficulty_column = any(
        parameter_by_column.get(normalize_column_name(name)) == "b"
        and table.compute_numeric_fraction(index) > 0.5
        for index, name in enumerate(table.header)
        if index != columns["b"]
    )
    return columns if _are_options(table, key_column, columns, has_difficulty_column) else {}


def find_distractor_columns(table: Table) -> list[int]:
    """Find the distractor columns. If there are any, the key is the correct option's text."""
    return [
        index
        for index, name in enumerate(table.header)
        if _DISTRACTOR.fullmatch(normalize_column_name(name))
    ]


def _has_alphabetic_cells(table: Table, column: str) -> bool:
    return any(cell.isalpha() and cell != "NA" for cell in table.factorize_column(column)[0])


def _find_option_series(table: Table, key_column: int) -> dict[str, int]:
    """Find columns such as `opa, opb` or `Keuze 1, Keuze 2` to which most keys refer."""
    series: dict[tuple[str, bool], dict[str, int]] = defaultdict(dict)
    for index, name in enumerate(table.header):
        match = _SERIES_MEMBER.fullmatch(normalize_column_name(name))
        if match and index != key_column and not _NON_OPTION_PREFIX.match(match[1]):
            series[match[1], match[2].isdigit()][match[2]] = index

    def is_referenced(columns: dict[str, int]) -> bool:
        if len(columns) < 2 or not ({"a", "b"} <= columns.keys() or {"1", "2"} <= columns.keys()):
            return False
        rows = list(
            islice(
                (row for row in iterate_keyed_rows(table, key_column, columns) if row[1]),
                _SAMPLE_ROWS,
            )
        )
        return 2 * sum(bool(find_interpretations(*row)) for row in rows) > len(rows)

    candidates = list(filter(is_referenced, series.values()))
    return candidates[0] if len(candidates) == 1 else {}


def iterate_keyed_rows(
    table: Table, key_column: int, columns: dict[str, int]
) -> Iterator[tuple[str, Options]]:
    """Yield each row's key and options."""
    for cells in table.rows:
        yield (
            cells[key_column],
            {label: cells[index] for label, index in columns.items() if cells[index]},
        )


def _are_options(
    table: Table, key_column: int, columns: dict[str, int], has_difficulty_column: bool
) -> bool:
    """Decide by majority of rows, so that one erroneous row cannot change the result.

    `has_difficulty_column` is whether another column contains the difficulty.
    """
    rows = list(
        islice(
            (row for row in iterate_keyed_rows(table, key_column, columns) if row[1]), _SAMPLE_ROWS
        )
    )
    keys_match_options = 2 * sum(bool(find_interpretations(*row)) for row in rows) >= len(rows)
    in_parameter_range = 2 * sum(_could_be_parameters(cells) for _, cells in rows) > len(rows)
    names = [table.header[index] for index in columns.values()]
    if keys_match_options and (
        not in_parameter_range or (has_difficulty_column and all(map(str.isupper, names)))
    ):
        return True
    if in_parameter_range and not keys_match_options and not has_difficulty_column:
        return False
    raise InvalidInput(
        f"The columns {format_name_list(names)} could contain a question's options "
        "or its parameters. Name them `option a`, `option b`... or `irt a`, `irt b`..."
    )


def _could_be_parameters(cells: Options) -> bool:
    for letter, cell in cells.items():
        low, high = _TYPICAL_RANGES.get(letter, (0, 0))
        value = parse_number(cell)
        if cell != "NA" and (value is None or not low <= value < high):
            return False
    return True
