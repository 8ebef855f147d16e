"""A test's design as a form. What has no field of its own goes, as JSON, in the field `more`."""

import copy
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from steelyard.adaptive.design import CRITERIA, DEFAULT_STOP
from steelyard.errors import FieldError, InvalidInput
from steelyard.irt import METHODS
from steelyard.schemas.base import invalid, load
from steelyard.schemas.designs import DesignSchema

_DESIGN = DesignSchema()
_REVEALED_TESTS = "/practice/reveal_keys_of"


class Field(NamedTuple):
    """`pointer` is its place in the design, and its name in the form. `choices` make it a menu."""

    pointer: str
    label: str
    hint: str = ""
    choices: Sequence[str] = ()
    input_type: str = "number"


GROUPS = {
    "Length": (
        Field("/stop/min_items", "Fewest items", "Empty for the default."),
        Field("/stop/max_items", "Most items"),
        Field("/stop/relative_se", "Target standard error", "In SDs. Empty for a fixed length."),
        Field("/stop/se", "Or the target in logits"),
    ),
    "Selection and scoring": (
        Field("/estimator/method", "Estimator", choices=METHODS),
        Field("/selection/criterion", "Choose items by", choices=CRITERIA),
        Field("/selection/top", "Draw from the best"),
        Field("/selection/max_exposure", "Exposure cap", "From 0 to 1. Empty for the default."),
        Field("/trial_items", "Trial items", "Unscored, among the others."),
        Field("/report/cut", "Pass mark", "In logits. Empty for none."),
    ),
    "Delivery": (
        Field("/mode", "Mode", "Practice gives feedback.", ("test", "practice")),
        Field("/show_result", "Show at the end", choices=("score", "band", "nothing")),
        Field("/max_attempts", "Attempts", "Empty for no limit."),
        Field("/timing/test_seconds", "Seconds for the test"),
        Field("/timing/item_seconds", "Seconds for each item"),
        Field(
            _REVEALED_TESTS,
            "Reveal keys of",
            "For practice: the scored tests that may share its questions.",
            input_type="text",
        ),
    ),
}
_FIELDS = [field for group in GROUPS.values() for field in group]
_POINTERS = ["/bank", "/title", "/locale", *(field.pointer for field in _FIELDS)]
_NUMERIC = {
    field.pointer for field in _FIELDS if not field.choices and field.input_type == "number"
}
LABELS = {"/bank": "Bank", "/title": "Title", "/locale": "Language"}
LABELS |= {field.pointer: field.label for field in _FIELDS}


def blank(bank: str) -> dict[str, str]:
    return to_form(load(_DESIGN, {"bank": "any"}) | {"bank": bank})


def to_form(design: Mapping[str, Any]) -> dict[str, str]:
    rest, form = copy.deepcopy(dict(design)), {}
    for pointer in _POINTERS:
        block, name = _place(rest, pointer)
        value = block.pop(name, None)
        form[pointer] = "" if value is None else str(value)
        if isinstance(value, list):
            form[pointer] = ", ".join(value)
        if isinstance(value, float):
            form[pointer] = form[pointer].removesuffix(".0")
    if not rest["selection"].get("random_share"):
        rest["selection"].pop("random_share", None)
    rest = {name: value for name, value in rest.items() if value not in ({}, [])}
    return form | {"more": json.dumps(rest, indent=2, ensure_ascii=False)}


def from_form(form: Mapping[str, str]) -> dict[str, Any]:
    """The design, after its schema. Every bad field is named."""
    try:
        design = orjson.loads(form.get("more", "").strip() or "{}")
    except orjson.JSONDecodeError as error:
        raise InvalidInput.at("More settings", f"This is not valid JSON: {error}") from None
    errors = []
    if form.get("/mode") == "practice" and _has_default_stop(form):
        form = {name: text for name, text in form.items() if not name.startswith("/stop/")}
    for pointer in _POINTERS:
        if text := form.get(pointer, "").strip():
            block, name = _place(design, pointer)
            if name in block:
                errors.append(FieldError(pointer, "This is also given under More settings."))
            block[name] = _number(text) if pointer in _NUMERIC else text
            if pointer == _REVEALED_TESTS:
                block[name] = text.replace(",", " ").split()
    if errors:
        raise invalid(errors)
    loaded: dict[str, Any] = load(_DESIGN, design)
    return loaded


def _has_default_stop(form: Mapping[str, str]) -> bool:
    """The blank form shows the stop rules of a scored test, which practice does not use."""
    stop = {name[6:]: _number(text) for name, text in form.items() if name[:6] == "/stop/" and text}
    return stop == DEFAULT_STOP


def _place(design: Any, pointer: str) -> tuple[dict[str, Any], str]:
    *outer, name = pointer[1:].split("/")
    block = design.setdefault(outer[0], {}) if outer and isinstance(design, dict) else design
    if not isinstance(block, dict):
        raise InvalidInput.at("More settings", "Give a JSON object whose blocks are objects.")
    return block, name


def _number(text: str) -> float | str:
    """Text that is no number is left for the schema to refuse."""
    try:
        return float(text)
    except ValueError:
        return text
