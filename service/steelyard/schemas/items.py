"""An item: its parameters, what it is about, and its content."""

import math
from collections.abc import Container, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from marshmallow import ValidationError, fields, post_load, pre_load, validate, validates_schema

from steelyard.errors import FieldError, TooLarge
from steelyard.pacing import yielding
from steelyard.schemas.base import (
    Boolean,
    Integer,
    Number,
    Schema,
    doc,
    field_errors,
    invalid,
    label,
    load,
)
from steelyard.schemas.content import ContentSchema

MAX_ITEMS = 500_000
MAX_STEPS = 30
MAX_PARAMETER = 100
MAX_LISTED_ERRORS = 1000
POLYTOMOUS = ("pcm", "gpcm", "grm")
STATUSES = ("active", "trial", "retired")

# The parameters that a right/wrong model fixes. They decide the model, so its name is not stored.
_FIXED: dict[str, dict[str, float]] = {
    "rasch": {"a": 1, "c": 0, "d": 1},
    "2pl": {"c": 0, "d": 1},
    "3pl": {"d": 1},
    "4pl": {},
    "pcm": {"a": 1, "c": 0, "d": 1},
    "gpcm": {"c": 0, "d": 1},
    "grm": {"c": 0, "d": 1},
}
_ROUNDING = 1e-3
_NOT_NEGATIVE = validate.Range(min=0)


class Feature(fields.Field[Any]):
    """A number, a category or a missing value."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if isinstance(value, str) and len(value) <= 100_000:
            return value
        if isinstance(value, int) and abs(value) < 2**63:
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        raise ValidationError("Must be a finite number, a text or null.")


class TagValue(fields.String):
    """Text. A whole number, such as a grade, is taken as its digits."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        return super()._deserialize(str(value) if type(value) is int else value, attr, data)


def features(**options: Any) -> fields.Dict:
    return fields.Dict(
        keys=label(), values=Feature(allow_none=True), validate=validate.Length(max=2000), **options
    )


class RatingSchema(Schema):
    """An item's live estimate. It is ignored in an upload."""

    class Meta:
        unknown = "exclude"

    b = Number()
    sd = Number()
    answers = Integer()


class ItemSchema(Schema):
    id = label(required=True)
    model = fields.String(validate=validate.OneOf(list(_FIXED)))
    a = Number(metadata=doc("Slope: above 0 and at most 100, unless the item is retired."))
    b = Number(metadata=doc("Difficulty in logits: within 100 of 0, unless the item is retired."))
    c = Number(validate=validate.Range(0, 1, max_inclusive=False), metadata=doc("Lower asymptote."))
    d = Number(validate=validate.Range(0, 1, min_inclusive=False), metadata=doc("Upper asymptote."))
    steps = fields.List(
        Number(),
        validate=validate.Length(1, MAX_STEPS),
        metadata=doc("Step difficulties, or for grm the rising thresholds."),
    )
    b_sd = Number(
        validate=_NOT_NEGATIVE,
        metadata=doc("Uncertainty of the difficulty. It widens reported standard errors."),
    )
    predicted = Boolean(metadata=doc("The difficulty comes from a predictor, not from answers."))
    status = fields.String(validate=validate.OneOf(STATUSES), metadata=doc("Default: active."))
    tags = fields.Dict(
        keys=label(),
        values=TagValue(validate=validate.Length(1, 1000)),
        validate=validate.Length(max=100),
    )
    enemies = fields.List(label(), validate=validate.Length(max=1000))
    set = label(metadata=doc("Items of one set share a passage and are given together."))
    features = features()
    content = fields.Nested(ContentSchema)
    # A calibration's errors are kept as a record, so that its output uploads as it is.
    a_se = Number(validate=_NOT_NEGATIVE, allow_none=True)
    b_se = Number(validate=_NOT_NEGATIVE, allow_none=True)
    c_se = Number(validate=_NOT_NEGATIVE, allow_none=True)
    steps_se = fields.List(Number(allow_none=True), validate=validate.Length(max=MAX_STEPS))
    answers = Integer(validate=_NOT_NEGATIVE)
    rating = fields.Nested(RatingSchema)

    @pre_load
    def null_is_absent(self, given: Any, **_: Any) -> Any:
        return _without_nulls(given)

    @validates_schema(pass_original=True, skip_on_field_errors=False)
    def parameters_agree(self, item: dict[str, Any], original: Any, **_: Any) -> None:
        given = _without_nulls(original)
        if not isinstance(given, dict) or ("model" in given and "model" not in item):
            return
        model = item.get("model", "4pl")
        faults = {
            parameter: f"The {model} model takes {parameter} only as {value}."
            for parameter, value in _FIXED[model].items()
            if item.get(parameter, value) != value
        }
        if item.get("c", 0) >= item.get("d", 1):
            faults["c"] = "The lower asymptote must be below the upper one, d."
        if item.get("status") != "retired":
            faults |= range_faults(item)
        if model in POLYTOMOUS:
            faults |= _step_faults(item, given)
        elif "steps" in given:
            faults["model"] = "An item with steps must name its model: pcm, gpcm or grm."
        elif "b" not in given and given.get("status", "active") == "active":
            faults["b"] = 'An active item needs a difficulty. Give b, or "status": "trial".'
        if faults:
            raise ValidationError(faults)

    @post_load
    def normalise(self, item: dict[str, Any], **_: Any) -> dict[str, Any]:
        item.pop("rating", None)
        if item.get("model") not in POLYTOMOUS:
            item.pop("model", None)
        else:
            item.pop("b", None)
        return item


class PartialItemSchema(ItemSchema):
    """Some fields of a stored item. Their consistency is checked after the merge."""

    def parameters_agree(self, item: dict[str, Any], original: Any, **_: Any) -> None:
        pass


def _without_nulls(given: Any) -> Any:
    """A data frame writes null for the fields that a row lacks."""
    if isinstance(given, dict) and None in given.values():
        return {field: value for field, value in given.items() if value is not None}
    return given


def range_faults(item: dict[str, Any]) -> dict[str, str]:
    """Parameters that cannot score anyone. A retired item may keep them, as a record."""
    faults = {}
    if not 0 < item.get("a", 1) <= MAX_PARAMETER:
        faults["a"] = f"The slope must be above 0 and at most {MAX_PARAMETER}."
    steps = item.get("steps")
    for field, value in (
        ("b", item.get("b", 0)),
        ("b_sd", item.get("b_sd", 0)),
        ("steps", max(map(abs, steps)) if steps else 0),
    ):
        if abs(value) > MAX_PARAMETER:
            faults[field] = f"Must be in logits, within {MAX_PARAMETER} of 0."
    return faults


def _step_faults(item: dict[str, Any], given: dict[str, Any]) -> dict[str, str]:
    faults = {}
    if "steps" not in given:
        faults["steps"] = f"A {item['model']} item needs steps."
    elif item["model"] == "grm" and any(x >= y for x, y in pairwise(item.get("steps", ()))):
        faults["steps"] = "The thresholds of a grm item must rise."
    steps = item.get("steps")
    if steps and "b" in item and abs(item["b"] - sum(steps) / len(steps)) > _ROUNDING:
        faults["b"] = (
            "An item with steps takes b only as their mean. Put any location in the steps."
        )
    if "content" in given and len(item.get("steps", ())) > 1:
        faults["content"] = "Content is marked right or wrong, so it cannot have several steps."
    return faults


_ITEM = ItemSchema()


def _select_schema(row: Any, stored_ids: Container[str]) -> ItemSchema:
    """Visiting absent fields would be most of the cost of a large upload."""
    if not (isinstance(row, dict) and "id" in row and row.keys() <= _ITEM.fields.keys()):
        return _ITEM
    is_stored = isinstance(row["id"], str) and row["id"] in stored_ids
    is_partial = is_stored and row.get("b") is None and row.get("model") is None
    return _build_schema(frozenset(row), is_partial)


@lru_cache(maxsize=256)
def _build_schema(present: frozenset[str], is_partial: bool) -> ItemSchema:
    # Fields keep their declared order, so that equal items are stored as equal bytes.
    schema_class = PartialItemSchema if is_partial else ItemSchema
    return schema_class(only=[field for field in _ITEM.fields if field in present])


def load_item(row: dict[str, Any]) -> dict[str, Any]:
    item: dict[str, Any] = load(_select_schema(row, ()), row)
    return item


def load_items(rows: Sequence[Any], stored_ids: Container[str] = ()) -> list[dict[str, Any]]:
    """Validate items, naming every bad one as `/items/INDEX/FIELD`, repeated ids included.

    A row whose id is in `stored_ids` may omit its parameters, since it is merged into an item.
    """
    if len(rows) > MAX_ITEMS:
        raise TooLarge(f"A bank holds at most {MAX_ITEMS:,} items; this has {len(rows):,}.")
    items: list[dict[str, Any]] = []
    errors: list[FieldError] = []
    seen: dict[str, int] = {}
    for index, row in enumerate(yielding(rows)):
        item_id = row.get("id") if isinstance(row, dict) else None
        if isinstance(item_id, str) and seen.setdefault(item_id, index) != index:
            errors.append(FieldError(f"/items/{index}/id", f"The id {item_id!r} is used twice."))
        try:
            items.append(_select_schema(row, stored_ids).load(row))
        except ValidationError as error:
            errors.extend(field_errors(error.messages, f"/items/{index}"))
        if len(errors) >= MAX_LISTED_ERRORS:
            break
    if errors:
        raise invalid(errors)
    return items
