"""Item content: the fields visible to the examinee, and answer scoring."""

import hashlib
import math
from typing import Any

from steelyard.domain.numeric_answers import (
    NumberError,
    ParsedNumber,
    build_ambiguity_error,
    parse_number,
)
from steelyard.domain.text_answers import is_text_correct
from steelyard.errors import InvalidInput

_PUBLIC_FIELDS = ("type", "format", "language", "stem", "passage", "audio", "units")
_SCORING_FIELDS = ("key", "case_sensitive", "wildcards")


def get_public_content(content: dict[str, Any]) -> dict[str, Any]:
    """Return the allowlisted fields, so that a new field stays hidden until it is listed."""
    public_content = {field: content[field] for field in _PUBLIC_FIELDS if field in content}
    if "options" in content:
        public_content["options"] = [
            {"id": option["id"], "text": option["text"]} for option in content["options"]
        ]
    return public_content


def compute_options_digest(content: dict[str, Any]) -> str:
    """Return a digest of type and options. If equal, a stored answer has the same meaning."""
    options = sorted((option["id"], option["text"]) for option in content.get("options", ()))
    return hashlib.sha256(ascii((content["type"], options)).encode()).hexdigest()


def get_scoring_rules(content: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of `content` that determine which answers are correct."""
    return {field: content.get(field) for field in _SCORING_FIELDS}


def canonicalize_answer(answer: Any) -> Any:
    """Return the canonical form for storage and comparison: selected options are unordered."""
    return sorted(set(answer)) if isinstance(answer, list) else answer


def score_answer(content: dict[str, Any], answer: Any, locale: str | None = None) -> int:
    """Return 1 or 0. Raise `InvalidInput` if `answer` is not valid for the item.

    `locale` is the test's. The item's `language` takes precedence.
    """
    match content["type"]:
        case "choice" | "multiple":
            return int(
                _parse_selected_options(content, answer) == set(_wrap_in_list(content["key"]))
            )
        case "text":
            if isinstance(answer, list):
                raise InvalidInput.at("/answer", "Answer with text.")
            return int(is_text_correct(content, str(answer)))
        case _:
            value, alternative = parse_numeric_answer(content, answer, locale)
            if _is_number_correct(content, value):
                return 1
            # Any other incorrect answer is final, so this rejection cannot be used to probe the
            # key.
            if alternative is not None and _is_number_correct(content, alternative):
                raise build_ambiguity_error(answer, value, alternative)
            return 0


def rescore_answer(content: dict[str, Any], answer: Any, locale: str | None = None) -> int | None:
    """Score a stored answer, or return None if it is not valid for `content`."""
    try:
        return score_answer(content, answer, locale)
    except InvalidInput:
        return None


def get_number_locale(content: dict[str, Any], locale: str | None) -> str | None:
    """Return the item's language, unless `locale` adds a region to that same language."""
    language: str | None = content.get("language")
    if language is None or (locale or "").lower().startswith(f"{language.lower()}-"):
        return locale
    return language


def parse_numeric_answer(content: dict[str, Any], answer: Any, locale: str | None) -> ParsedNumber:
    """Parse `answer` without the key, so the result may be shown before submission."""
    if isinstance(answer, int | float):
        return ParsedNumber(float(answer))
    if not isinstance(answer, str):
        raise NumberError("not_a_number")
    return parse_number(answer, get_number_locale(content, locale), content.get("units", ()))


def list_correct_entries(content: dict[str, Any]) -> list[Any]:
    """Return the entries of a text or numeric key, except those with `correct` set to false."""
    return [
        entry for entry in content["key"] if isinstance(entry, str) or entry.get("correct", True)
    ]


def _wrap_in_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _parse_selected_options(content: dict[str, Any], answer: Any) -> set[str]:
    selected_ids = set(_wrap_in_list(answer))
    option_ids = [option["id"] for option in content["options"]]
    if not selected_ids.issubset(option_ids):
        raise InvalidInput.at(
            "/answer", f"Answer with the id of an option: {', '.join(option_ids)}."
        )
    if content["type"] == "choice" and len(selected_ids) != 1:
        raise InvalidInput.at("/answer", "Choose one option.")
    return selected_ids


def _is_number_correct(content: dict[str, Any], value: float) -> bool:
    """Return the `correct` flag of the first key entry that matches `value`, or False."""
    matches = (
        entry
        for entry in content["key"]
        if _is_within_tolerance(value, entry["value"], entry["tolerance"])
    )
    return next((entry.get("correct", True) for entry in matches), False)


def _is_within_tolerance(value: float, target: float, tolerance: float) -> bool:
    # The 4 ULP margin covers floating-point rounding only: 1.1 is within 0.1 of 1.0.
    return abs(value - target) <= tolerance + 4 * math.ulp(max(abs(target), tolerance))
