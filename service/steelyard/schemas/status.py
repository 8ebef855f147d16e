"""The readiness document."""

from marshmallow import fields, validate

from steelyard.schemas.base import Schema, doc


class ReadinessSchema(Schema):
    status = fields.String(required=True, validate=validate.OneOf(["ok", "degraded"]))
    detail = fields.String(metadata=doc("What a degraded service refuses, and why."))
