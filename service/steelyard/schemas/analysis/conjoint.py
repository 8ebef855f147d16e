"""A conjoint check: its table and its settings."""

from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from steelyard.schemas.base import Schema, doc

_SIDE = validate.Range(3, 100)


class ConjointOptionsSchema(Schema):
    """Given in the query, so numbers arrive as text."""

    axiom = fields.String(
        load_default="double",
        validate=validate.OneOf(["double", "single"]),
        metadata=doc("Double cancellation includes single."),
    )
    rows = fields.Integer(validate=_SIDE, metadata=doc("Ability groups to pool responses into."))
    columns = fields.Integer(validate=_SIDE, metadata=doc("Item groups to pool responses into."))
    submatrices = fields.Integer(
        load_default=2000,
        validate=validate.Range(1, 20_000),
        metadata=doc("If the table has more, this many are drawn at random."),
    )
    replicates = fields.Integer(
        load_default=199,
        validate=validate.Range(19, 1999),
        metadata=doc("Simulated tables behind the verdict."),
    )
    seed = fields.Integer(load_default=0, validate=validate.Range(0, 2**63 - 1))


class CountsSchema(Schema):
    right = fields.List(
        fields.List(fields.Raw()),
        required=True,
        metadata=doc("Successes: a row for each group of people, a column for each of items."),
    )
    trials = fields.Raw(
        required=True, metadata=doc("One number, one for each row, or one for each cell.")
    )

    @validates_schema
    def holds_numbers(self, counts: dict[str, Any], **_: Any) -> None:
        for field, value in counts.items():
            if not _numeric(value, depth=2):
                raise ValidationError("Must hold numbers only.", field)


def _numeric(value: Any, depth: int) -> bool:
    if isinstance(value, list) and depth:
        return all(_numeric(part, depth - 1) for part in value)
    return type(value) in (int, float)
