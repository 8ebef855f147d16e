"""Parse cell text: numbers, missing-value markers and column names."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

MISSING_MARKERS = frozenset(
    {"", ".", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\N{EN DASH}"}
)

_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?")
_DECIMAL_POINT = re.compile(r"[+-]?\d*\.\d+(?:[eE][+-]?\d+)?")
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED_NUMBER = re.compile(r"([+-]?[1-9]\d{0,2}([., '])\d{3}(?:\2\d{3})*)(?:(?!\2)([.,])(\d+))?")
_ASCII_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")


class DecimalSeparators(NamedTuple):
    """The decimal separators that occur unambiguously in a table."""

    point: bool
    comma: bool

    @classmethod
    def from_cells(cls, cells: Iterable[str]) -> DecimalSeparators:
        point = comma = False
        for cell in cells:
            if not comma and "," in cell:
                comma = _detect_decimal_separator(cell) == ","
            if not point and "." in cell:
                point = _detect_decimal_separator(cell) == "."
        return cls(point, comma)

    @classmethod
    def from_keys(cls, numbers: Iterable[str]) -> DecimalSeparators:
        """A key such as `2,5` may be a list, so commas are ignored if a decimal point occurs."""
        point, comma = cls.from_cells(numbers)
        return cls(point, comma and not point)

    def has_symbol(self, symbol: str) -> bool:
        return self.comma if symbol == "," else self.point

    def describe_ambiguity(self, cell: str) -> str | None:
        """Return an error message if `cell`, such as `1,234` or `1.234`, is ambiguous here."""
        match = _AMBIGUOUS_NUMBER.fullmatch(_normalize_numeral(cell))
        if not match or (self.comma if match[1] == "," else self.point or not self.comma):
            return None
        decimal, integer = cell.replace(",", "."), cell.replace(match[1], "")
        return f"{cell!r} could be {decimal} or {integer}; save it without thousands separators"

    def find_first_ambiguity(self, cells: Iterable[str]) -> str | None:
        return next(filter(None, map(self.describe_ambiguity, cells)), None)


def is_missing(cell: str) -> bool:
    return len(cell) < 5 and cell.lower() in MISSING_MARKERS


def parse_number(cell: str) -> float | None:
    """Parse a finite number, or return None. A single comma or point is the decimal separator."""
    try:
        number = float(cell)
    except ValueError:
        if len(cell) > 40 or not cell[-1:].isdigit() or cell[0].isalpha():
            return None
        cell = _normalize_numeral(cell)
        if _DECIMAL_COMMA.fullmatch(cell):
            cell = cell.replace(",", ".")
        elif not _DECIMAL_POINT.fullmatch(cell) and (grouped := _GROUPED_NUMBER.fullmatch(cell)):
            cell = f"{grouped[1].replace(grouped[2], '')}.{grouped[4] or 0}"
        try:
            number = float(cell)
        except ValueError:
            return None
    return number if math.isfinite(number) and "_" not in cell else None


def normalize_column_name(name: str) -> str:
    """Normalize a column name, so that `Item ID`, `item_id` and `ItemId` are equal."""
    return _NON_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", name).casefold())


def _normalize_numeral(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_ASCII_SIGNS)


def _detect_decimal_separator(cell: str) -> str | None:
    if parse_number(cell) is None or _AMBIGUOUS_NUMBER.fullmatch(cell := _normalize_numeral(cell)):
        return None
    if grouped := _GROUPED_NUMBER.fullmatch(cell):
        return grouped[3]
    return "," if "," in cell else "."
