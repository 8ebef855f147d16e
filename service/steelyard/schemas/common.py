"""Shapes that many operations share."""

from typing import Any

from marshmallow import fields, validate

from steelyard.schemas.base import Pattern, Schema, doc

MAX_PAGE = 1000


class PageQuerySchema(Schema):
    cursor = fields.String(
        load_default=None,
        allow_none=False,
        validate=Pattern(r"^[0-9]{1,15}(-[0-9]{1,15})?$", error="Pass on the last page's `next`."),
        metadata=doc("The `next` of the page before."),
    )
    limit = fields.Integer(load_default=100, validate=validate.Range(1, MAX_PAGE))


class ForceQuerySchema(Schema):
    force = fields.Boolean(load_default=False, metadata=doc("Delete results too."))


def page_of(item: type[Schema]) -> type[Schema]:
    members: dict[str, Any] = {
        "items": fields.List(fields.Nested(item), required=True),
        "next": fields.String(
            required=True, allow_none=True, metadata=doc("The next page's cursor; null at the end.")
        ),
    }
    return type(item.__name__.removesuffix("Schema") + "PageSchema", (Schema,), members)


class FieldErrorSchema(Schema):
    pointer = fields.String(required=True, metadata=doc("A JSON pointer, or a place in a file."))
    detail = fields.String(required=True)


class ProblemSchema(Schema):
    """An RFC 9457 problem document."""

    type = fields.String(required=True)
    title = fields.String(required=True)
    status = fields.Integer(required=True)
    detail = fields.String(required=True)
    errors = fields.List(fields.Nested(FieldErrorSchema))


class StatusSchema(Schema):
    status = fields.String(required=True)
