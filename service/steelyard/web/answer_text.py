"""Typed answers, their keys and the reasons for rejecting them, in the page's language."""

import re
from typing import Any, NamedTuple

from babel import UnknownLocaleError

from steelyard.app.player.player_state import AnswerError
from steelyard.domain import marking
from steelyard.domain.numeric_answers import NumberError, format_number, parse_number
from steelyard.errors import InvalidInput
from steelyard.schemas.sessions import MAX_ANSWER
from steelyard.web.translations import get_direction, get_language
from steelyard.web.translations import gettext as _


class KeyDescription(NamedTuple):
    texts: list[str]
    has_wildcard: bool = False


def format_page_number(value: float, locale: str | None = None) -> str:
    """Format by `locale`, or else by the page's language."""
    return format_number(value, locale or get_language()).replace("-", "\N{MINUS SIGN}")


def describe_key(content: dict[str, Any], locale: str | None, all_entries: bool) -> KeyDescription:
    """Describe the correct answers. Patterns are omitted beside a literal, unless `all_entries`."""
    entries = marking.list_correct_entries(content)
    if content["type"] == "numeric":
        return KeyDescription(
            [_format_quantity(content, locale, key["value"], key["tolerance"]) for key in entries]
        )
    literals = [text for text in entries if not (content.get("wildcards") and "*" in text)]
    if len(literals) == len(entries) or (literals and not all_entries):
        return KeyDescription(literals)
    return KeyDescription([re.sub(r"\*+", "…", text) for text in entries], has_wildcard=True)


def describe_number_format(content: dict[str, Any], locale: str | None) -> str:
    decimal = format_number(-0.5, marking.get_number_locale(content, locale) or get_language())
    return _("A number, such as 12, %(decimal)s or 3/4.") % {"decimal": _isolate(decimal)}


def describe_reading(content: dict[str, Any], typed: str, locale: str | None) -> str:
    """Say how a numeric answer is parsed, or why it cannot be. The key has no effect on this."""
    try:
        value = marking.parse_numeric_answer(content, typed, locale).value
    except NumberError as error:
        return describe_rejection(error)
    return _("Read as %(number)s") % {"number": _isolate(_format_quantity(content, locale, value))}


def is_parsed_differently(
    content: dict[str, Any], typed: str, locale: str | None, browser_locale: str
) -> bool:
    """Whether `typed`, such as 1.000, is another number in `browser_locale` than in the test."""
    try:
        expected = parse_number(typed, browser_locale, content.get("units", ()))
        return marking.parse_numeric_answer(content, typed, locale).value != expected.value
    except ValueError, UnknownLocaleError:
        return False


def describe_rejection(error: InvalidInput) -> str:
    if not isinstance(error, AnswerError | NumberError):
        return str(error)
    messages = {
        "empty": _("Type an answer, or skip the question."),
        "too_long": _("Use at most %(limit)s characters."),
        "no_option": _("Choose an answer, or skip the question."),
        "several_options": _("Choose one option."),
        "ambiguous": _("%(text)s can be read two ways. Write %(grouped)s or %(decimal)s."),
        "unit": _("Type only the number, without “%(unit)s”."),
        "other_unit": _("Give the answer in %(expected)s, not “%(unit)s”."),
        "not_a_number": _("Answer with a number, such as 12 or 3/4."),
    }
    values = error.values if isinstance(error, NumberError) else {"limit": str(MAX_ANSWER)}
    return messages[error.code] % {name: _isolate(value) for name, value in values.items()}


def _format_quantity(
    content: dict[str, Any], locale: str | None, value: float, tolerance: float = 0.0
) -> str:
    number_locale = marking.get_number_locale(content, locale)
    text = format_page_number(value, number_locale)
    if tolerance:
        text += f" ± {format_page_number(tolerance, number_locale)}"
    return " ".join([text, *content.get("units", ())[:1]])


def _isolate(text: str) -> str:
    """Keep a number's sign and digit groups in order inside a right-to-left sentence."""
    if get_direction(get_language()) == "ltr":
        return text
    return f"\N{LEFT-TO-RIGHT ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}"
