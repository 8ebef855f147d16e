"""Long work, as its tenant sees it."""

from marshmallow import fields, validate

from steelyard.schemas.base import Schema, doc
from steelyard.schemas.common import FieldErrorSchema

STATUSES = ("queued", "running", "finished", "failed", "cancelled")


class JobErrorSchema(Schema):
    detail = fields.String(required=True)
    errors = fields.List(fields.Nested(FieldErrorSchema), required=True)


class JobSchema(Schema):
    id = fields.String(required=True)
    kind = fields.String(required=True)
    subject = fields.String(
        required=True, allow_none=True, metadata=doc("Its test, bank or predictor.")
    )
    status = fields.String(required=True, validate=validate.OneOf(STATUSES))
    progress = fields.Float(required=True, metadata=doc("The share done, from 0 to 1."))
    created_at = fields.DateTime(required=True)
    result = fields.Dict(allow_none=True, metadata=doc("Null until finished. Lists leave it out."))
    error = fields.Nested(JobErrorSchema, required=True, allow_none=True)
    report_url = fields.String(required=True, allow_none=True)
