"""Numeric keys and tolerances in a question table, parsed like an examinee's answer."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from steelyard.domain.numeric_answers import Quantity, is_listed_unit, is_valid_unit, parse_quantity
from steelyard.formats.banks.bank_file import InvalidRow, Item
from steelyard.formats.tables.table_reader import truncate_text

_MAX_LENGTH = 100
_MAX_EXACT_DIGITS = 15
_PLUS_MINUS = re.compile(r"±|\+/-")
_LEADING_ZERO = re.compile(r"0\d")
_CURRENCY_CODES = ("EUR", "USD", "GBP", "CHF")
# A number with any other word is a text key: `3rd`, `2x`, `B12`, `12 Angry Men`.
_UNIT_SYMBOL = re.compile(
    r"[%‰$€£¥₹]|° ?[CF]?|min|mol|rad|k?cal|[kMGT]B|[kM]?Wh|dB|ha|[mcd]L|[mcd]l"
    r"|[kMGmµμn]?(?:Hz|Pa|[NJWVAΩ])|[KLlht]|[kmµμ]?g|[mµμn]?s|lbs?|oz|ft|yd|mph"
    r"|[kdcmµμn]?m(?:\^?[23²³])?|k?m/(?:h|s(?:\^?[2²])?)|k?g/(?:mol|c?m\^?[3³])"
)


class KeyNumber(NamedTuple):
    """One accepted number of a key, and its own tolerance if it has one, as in `9.81 ± 0.2`."""

    value: Quantity
    tolerance: Quantity | None


def split_key(key: str) -> list[str]:
    return [answer.strip() for answer in key.split("|")]


def parse_key(key: str, is_numeric: bool) -> list[KeyNumber] | None:
    """Return None for a text key. `is_numeric` is whether the row states that it is a number."""
    numbers = []
    for answer in split_key(key):
        value_text, *tolerance_texts = _PLUS_MINUS.split(answer, maxsplit=1)
        value = _parse_cell(value_text)
        tolerance = _parse_cell(tolerance_texts[0]) if tolerance_texts else None
        if value is None or (tolerance_texts and tolerance is None):
            return None
        if not (
            all(map(is_valid_unit, value.units)) if is_numeric else _is_unambiguous_number(value)
        ):
            return None
        numbers.append(KeyNumber(value, tolerance))
    # A unit is never converted, so `50%|0.5` and `1 m|100 cm` are text keys.
    values = [number.value for number in numbers]
    has_several_units = len({value.units for value in values}) > 1
    if has_several_units and len({(value.with_point, value.with_comma) for value in values}) > 1:
        return None
    return numbers


def parse_tolerance(cell: str) -> Quantity:
    if (tolerance := _parse_cell(_PLUS_MINUS.sub("", cell, count=1))) is None:
        raise InvalidRow(f"The tolerance {truncate_text(cell)!r} is not a number or a percentage.")
    return tolerance


def iterate_numerals(cell: str) -> Iterator[str]:
    """Yield the digits and separators of each number in a key or a tolerance."""
    for number in parse_key(cell, is_numeric=False) or ():
        yield from (quantity.numeral for quantity in number if quantity)


def collect_units(numbers: Sequence[KeyNumber], stated_units: Sequence[str]) -> list[str]:
    """Return `stated_units`, or else those in the key."""
    units = [unit for number in numbers for unit in number.value.units]
    if stated_units and (
        other_units := [unit for unit in units if not is_listed_unit(unit, stated_units)]
    ):
        raise InvalidRow(
            f"The key has the unit {other_units[0]!r}, but the row's is {stated_units[0]!r}."
        )
    if not stated_units and not units:
        # `12 ± 0.5 cm`
        units = [unit for _, margin in numbers if margin for unit in margin.units if unit != "%"]
    return list(stated_units or dict.fromkeys(units))


def build_key_entry(value: float, margin: float, tolerance: Quantity, units: Sequence[str]) -> Item:
    """`margin` is the value of `tolerance`, which may be a percentage of `value`."""
    if tolerance.units == ("%",):
        if "%" in units:
            raise InvalidRow(
                f"The tolerance {tolerance.text!r} of a percentage may be relative or absolute. "
                "Specify it in percentage points, without %."
            )
        margin = float(Decimal(repr(value)) * Decimal(repr(margin)) / 100)
    elif not all(is_listed_unit(unit, units) for unit in tolerance.units):
        raise InvalidRow(f"The tolerance {tolerance.text!r} is not in the unit of the key.")
    return {"value": value, "tolerance": abs(margin)}


def _parse_cell(text: str) -> Quantity | None:
    return parse_quantity(text) if len(text) <= _MAX_LENGTH else None


def _is_unambiguous_number(quantity: Quantity) -> bool:
    """A code such as `030`, or more digits than a float holds, must be matched as text."""
    numeral, text = quantity.numeral, quantity.text
    if _LEADING_ZERO.match(numeral):
        return False
    if numeral.isdigit() and len(numeral.rstrip("0")) > _MAX_EXACT_DIGITS:
        return False
    if not quantity.units:
        return True
    unit, *other_units = quantity.units
    if other_units or not (unit in _CURRENCY_CODES or _UNIT_SYMBOL.fullmatch(unit)):
        return False
    # `A4` and `cm 3` are names, and `2m` may be algebra.
    if unit in _CURRENCY_CODES or not unit[0].isalpha():
        return True
    return not text.startswith(unit) and (len(unit) > 1 or text.endswith(f" {unit}"))
