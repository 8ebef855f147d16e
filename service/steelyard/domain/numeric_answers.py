"""Parsing a typed number by locale, and formatting it to show how it was parsed."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple

from babel import Locale, numbers

from steelyard.domain.text_answers import normalize_text
from steelyard.errors import FieldError, InvalidInput

type ErrorCode = Literal["ambiguous", "unit", "other_unit", "not_a_number"]

_MESSAGES: dict[ErrorCode, str] = {
    "ambiguous": "{text} can be read two ways. Write {grouped} or {decimal}.",
    "unit": 'Type only the number, without "{unit}".',
    "other_unit": 'Give the answer in {expected}, not "{unit}".',
    "not_a_number": "Answer with a number, such as 12, -0.5 or 3/4.",
}
_VULGAR_FRACTION = re.compile("[\u00bc-\u00be\u2150-\u215e]")
_SUPERSCRIPTS = re.compile("(?<=10)[\u207a\u207b]?[\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")
_SYMBOLS = str.maketrans({"\N{FRACTION SLASH}": "/", "\N{MASCULINE ORDINAL INDICATOR}": "°"})
_ARABIC_DECIMAL, _ARABIC_GROUP = "\u066b", "\u066c"
_MAGNITUDE = f"[.,{_ARABIC_DECIMAL}]?\\d(?:[\\d.,' {_ARABIC_DECIMAL}{_ARABIC_GROUP}]*\\d)?"
_ANSWER = re.compile(
    rf"""(?P<outer_sign>[+-]?)\ ?(?P<prefix>[^\d.,+\-{_ARABIC_DECIMAL}]*?)\ ?(?P<sign>[+-]?)\ ?
    (?:(?P<whole>\d+)\ (?=[1-9]\d*\ ?/\ ?\d))?
    (?P<numerator>{_MAGNITUDE})[.,]?
    (?:(?:[eE]|\ ?[xX*\u00d7\u00b7]\ ?10\^)(?P<exponent>[+-]?\d{{1,3}}))?
    (?:\ ?/\ ?(?P<denominator>[+-]?{_MAGNITUDE}))?
    \ ?(?P<suffix>\D.*?)??\.?""",
    re.VERBOSE,
)
_UNIT = re.compile(r"[^\d\s.,+\-*/^=()]\S{0,19}(?: \D{1,20})?")


class NumberError(InvalidInput):
    """`code` and `values` let the player localize the message for the examinee."""

    def __init__(self, code: ErrorCode, **values: str) -> None:
        message = _MESSAGES[code].format(**values)
        super().__init__(message, [FieldError("/answer", message)])
        self.code, self.values = code, values


class ParsedNumber(NamedTuple):
    """`alternative` is set if no locale determines whether the point in 1.000 groups thousands."""

    value: float
    alternative: float | None = None


class Quantity(NamedTuple):
    """A number's value under each decimal symbol. They differ only if both parses are valid."""

    text: str
    numeral: str
    """The digits and separators, of a fraction's numerator."""
    with_point: float
    with_comma: float
    units: tuple[str, ...]
    """The prefix and suffix of the number, if any."""
    has_comma: bool


def parse_quantity(text: str) -> Quantity | None:
    parts = _ANSWER.fullmatch(_normalize_number(text))
    if parts is None or (parts["outer_sign"] and parts["sign"]):
        return None
    candidates = (_evaluate_parts(parts, symbol) for symbol in ".,")
    if not (values := [value for value in candidates if value is not None]):
        return None
    units = tuple(unit.strip() for unit in (parts["prefix"], parts["suffix"]) if unit)
    has_comma = "," in parts["numerator"] + (parts["denominator"] or "")
    return Quantity(text.strip(), parts["numerator"], values[0], values[-1], units, has_comma)


def parse_number(text: str, locale: str | None = None, units: Sequence[str] = ()) -> ParsedNumber:
    """Parse a decimal, fraction, mixed number or power of ten, with one of `units` or none.

    Either decimal symbol is accepted. `locale` decides only where both give a valid number.
    """
    if (quantity := parse_quantity(text)) is None:
        raise NumberError("not_a_number")
    with_point, with_comma = quantity.with_point, quantity.with_comma
    if with_point == with_comma:
        parsed = ParsedNumber(with_point)
    elif locale is not None:
        parsed = ParsedNumber(with_comma if get_decimal_symbol(locale) == "," else with_point)
    elif quantity.has_comma:
        raise build_ambiguity_error(text, with_point, with_comma)
    else:
        parsed = ParsedNumber(with_point, with_comma)
    for unit in quantity.units:
        _check_unit(unit, units)
    return parsed


def build_ambiguity_error(text: str, first: float, second: float) -> NumberError:
    decimal, grouped = format_interpretations(first, second)
    return NumberError("ambiguous", text=text.strip(), grouped=grouped, decimal=decimal)


def format_interpretations(first: float, second: float) -> list[str]:
    """Format both values, the smaller first, so that each parses unambiguously."""
    return [
        re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", _format_digits(value))
        for value in sorted((first, second), key=abs)
    ]


def format_number(value: float, locale: str | None = None) -> str:
    """Format with the locale's decimal symbol, and narrow spaces, which are never ambiguous."""
    digits = _format_digits(value, grouping=abs(value) >= 10_000)
    symbol = get_decimal_symbol(locale) if locale else "."
    return digits.replace(",", "\N{NARROW NO-BREAK SPACE}").replace(".", symbol)


def _format_digits(value: float, grouping: bool = False) -> str:
    number = Decimal(f"{value + 0.0:.15g}")
    if abs(number.adjusted()) > 20:
        return f"{number:e}"
    return f"{number:,f}" if grouping else f"{number:f}"


@lru_cache(maxsize=256)
def get_decimal_symbol(locale: str) -> str:
    return numbers.get_decimal_symbol(Locale.parse(locale, sep="-"))


def _normalize_number(text: str) -> str:
    text = _VULGAR_FRACTION.sub(lambda match: " " + unicodedata.normalize("NFKC", match[0]), text)
    text = _SUPERSCRIPTS.sub(lambda match: "^" + unicodedata.normalize("NFKC", match[0]), text)
    return normalize_text(text.translate(_SYMBOLS))


def _evaluate_parts(parts: re.Match[str], decimal_symbol: str) -> float | None:
    """Return the value of `parts` under `decimal_symbol`, or None if it is not a valid number."""
    numerator = _parse_decimal(parts["numerator"], decimal_symbol, parts["exponent"] or "0")
    denominator = _parse_decimal(parts["denominator"] or "1", decimal_symbol, "0")
    if numerator is None or not denominator:
        return None
    value = numerator / denominator
    if parts["whole"]:
        if not 0 < value < 1:
            return None
        value += float(parts["whole"])
    if not math.isfinite(value):
        return None
    return -value if "-" in (parts["outer_sign"], parts["sign"]) else value


def _parse_decimal(text: str, decimal_symbol: str, exponent: str) -> float | None:
    """Parse `text`. Groups have three digits (two in the Indian system) and a single separator."""
    group_symbol = "," if decimal_symbol == "." else "."
    match = re.fullmatch(
        rf"([+-]?)(\d*|[1-9]\d{{0,2}}([{group_symbol}' {_ARABIC_GROUP}])"
        rf"(?:(?:\d{{3}}\3)*|(?:\d\d\3)+)\d{{3}})"
        rf"(?:[{decimal_symbol}{_ARABIC_DECIMAL}](\d+|(?:\d{{3}} )+\d{{1,3}}))?",
        text,
    )
    if match is None:
        return None
    integer, fraction = (re.sub(r"\D", "", digits or "0") for digits in match.group(2, 4))
    return float(f"{match[1]}{integer}.{fraction}e{exponent}")


def is_valid_unit(unit_text: str) -> bool:
    return _UNIT.fullmatch(unit_text) is not None


def is_listed_unit(unit_text: str, units: Sequence[str]) -> bool:
    """Return whether `unit_text` is in `units`. Case-sensitive, because mW is not MW."""
    return _normalize_unit(unit_text) in map(_normalize_unit, units)


def _check_unit(unit_text: str, units: Sequence[str]) -> None:
    if is_listed_unit(unit_text, units):
        return
    if not is_valid_unit(unit_text):
        raise NumberError("not_a_number")
    if units:
        raise NumberError("other_unit", unit=unit_text, expected=units[0])
    raise NumberError("unit", unit=unit_text)


def _normalize_unit(unit: str) -> str:
    normalized = unicodedata.normalize("NFKC", _normalize_number(unit))
    return re.sub(r"[ ^]|\.$", "", normalized.replace("\N{MINUS SIGN}", "-"))
