"""Validation of the items that a Python caller passes, which no schema has checked."""

from collections.abc import Sequence
from typing import Any

from steelyard.calibration.types import ERROR_FIELDS, MODELS, PARAMETER_FIELDS, POLYTOMOUS, Item
from steelyard.errors import InvalidInput

ITEM_FIELDS = frozenset(
    ("id", *PARAMETER_FIELDS, *ERROR_FIELDS, "answers", "predicted", "status", "rating")
) | {"tags", "enemies", "set", "features", "content"}
_STATUSES = ("active", "trial", "retired")


def validate_model(model: object) -> None:
    if model not in MODELS:
        raise InvalidInput.at("model", f"model={model!r} must be one of {', '.join(MODELS)}.")


def select_known_fields(item: Item) -> dict[str, Any]:
    """Return the `ITEM_FIELDS` of a schema-validated `item`, which may have other fields."""
    return {field: value for field, value in item.items() if field in ITEM_FIELDS}


def normalize_items(items: Sequence[Item], argument: str) -> list[dict[str, Any]]:
    """Return copies without null fields. Steps without a model are partial credit steps."""
    normalized: dict[str, dict[str, Any]] = {}
    for index, original in enumerate(items):
        item = {field: value for field, value in original.items() if value is not None}
        if "steps" in item:
            item.setdefault("model", "pcm" if item.get("a", 1) == 1 else "gpcm")
        error = _find_error(item)
        if error is None and item["id"] in normalized:
            error = "id", f"The id {item['id']!r} is used twice."
        if error:
            raise InvalidInput.at(f"/{argument}/{index}/{error[0]}", error[1])
        normalized[item["id"]] = item
    return list(normalized.values())


def _find_error(item: Item) -> tuple[str, str] | None:
    """Return the first invalid field and a message."""
    if "id" not in item:
        return "id", "An item needs an id."
    if unknown := sorted(item.keys() - ITEM_FIELDS):
        return unknown[0], f"Item {item['id']!r} has the unknown field {unknown[0]!r}."
    models = POLYTOMOUS if "steps" in item else ("rasch", "2pl", "3pl", "4pl")
    for field, allowed in (("status", _STATUSES), ("model", models)):
        if field in item and item[field] not in allowed:
            detail = f"Item {item['id']!r} has {field}={item[field]!r}"
            return field, f"{detail}, which must be one of {', '.join(allowed)}."
    return None
