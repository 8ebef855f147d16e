"""Detection of whether `.` or `,` in a key such as `1.500` is a decimal or group separator."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from steelyard.domain.numeric_answers import Quantity, format_interpretations, get_decimal_symbol
from steelyard.formats.banks.bank_file import InvalidRow
from steelyard.formats.banks.parameters.numeric_keys import iterate_numerals
from steelyard.formats.languages import find_language_tag
from steelyard.formats.tables.cells import DecimalSeparators
from steelyard.formats.tables.table_reader import Table

_GROUP_SYMBOL = re.compile(r"([.,])\d+[.,]")


class _Evidence(NamedTuple):
    decimal_symbols: DecimalSeparators
    """The decimal symbols of all numbers."""
    foreign_decimal_symbols: DecimalSeparators
    """The decimal symbols that differ from that of their row's language."""
    group_symbols: set[str]
    """From numbers such as `1.250.000`, in rows without a language."""


@dataclass
class DecimalConvention:
    """Uses only parameters and numeric keys: an id `1.1` or an option `1,2` is not a number."""

    table: Table
    parameter_columns: Collection[int]
    key_columns: Collection[int]
    """The indices of the key and tolerance columns."""
    option_columns: Collection[int]
    language_column: int | None
    has_english_header: bool

    def select_value(self, quantity: Quantity, index: int, column: int) -> float:
        """Return the value of `quantity`, which is in the row `index` and in `column`."""
        point_value, comma_value = quantity.with_point, quantity.with_comma
        if point_value == comma_value or self._is_number_cell(index, column):
            return point_value
        symbol = "," if quantity.has_comma else "."
        as_decimal, as_grouped = (
            (comma_value, point_value) if quantity.has_comma else (point_value, comma_value)
        )
        decimal_symbols, foreign_decimal_symbols, group_symbols = self._evidence
        if (row_symbol := self._get_row_symbol(self.table.rows[index])) is None:
            # Spreadsheets separate by semicolons where the decimal symbol is a comma.
            is_point_default = self.has_english_header and self.table.separator != ";"
            is_supported = decimal_symbols.has_symbol(symbol) or (
                symbol == "." and is_point_default
            )
            other_symbol = "." if quantity.has_comma else ","
            if (
                is_supported
                and not decimal_symbols.has_symbol(other_symbol)
                and symbol not in group_symbols
            ):
                return as_decimal
            cause = "the row has no `language`"
        elif row_symbol == symbol:
            return as_decimal
        # A program writes numbers in its own locale, not the row's, with no trailing zero.
        elif quantity.numeral.endswith("0") or not foreign_decimal_symbols.has_symbol(symbol):
            return as_grouped
        else:
            cause = f"{symbol!r} groups digits in the row's language, but is decimal in other cells"
        decimal, grouped = format_interpretations(point_value, comma_value)
        raise InvalidRow(
            f"{self.table.header[column]}: {quantity.text!r} is ambiguous, because {cause}. "
            f"Write {grouped} or {decimal}."
        )

    def _get_row_symbol(self, cells: Sequence[str]) -> str | None:
        if self.language_column is None:
            return None
        language = find_language_tag(cells[self.language_column])
        return None if language is None else get_decimal_symbol(language)

    def _is_number_cell(self, index: int, column: int) -> bool:
        """Whether the cell is a numeric workbook cell, whose text always has a decimal point."""
        return (int(self.table.lines[index]), self.table.header[column]) in self._number_cells

    @cached_property
    def _number_cells(self) -> Collection[tuple[int, str]]:
        return self.table.number_cells()

    @cached_property
    def _evidence(self) -> _Evidence:
        cells_with_symbols: set[tuple[str, str | None]] = set()
        for index, cells in enumerate(self.table.rows):
            symbol = self._get_row_symbol(cells)
            has_options = any(cells[column] for column in self.option_columns)
            for column in (*self.parameter_columns, *(() if has_options else self.key_columns)):
                if not self._is_number_cell(index, column):
                    cells_with_symbols.add((cells[column], symbol))
        numerals = [
            (numeral, symbol)
            for cell, symbol in cells_with_symbols
            for numeral in iterate_numerals(cell)
        ]
        foreign_numerals = (
            numeral for numeral, symbol in numerals if symbol is None or symbol not in numeral
        )
        groups = (_GROUP_SYMBOL.search(numeral) for numeral, symbol in numerals if symbol is None)
        point, comma = DecimalSeparators.from_cells(numeral for numeral, _ in numerals)
        # In a comma-separated file with decimal points, a key such as `2,5` is a list.
        comma = comma and not (point and self.table.separator == ",")
        return _Evidence(
            DecimalSeparators(point, comma),
            DecimalSeparators.from_cells(foreign_numerals),
            {match[1] for match in groups if match},
        )
