"""What a rekey does with the item's parameters."""

from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from steelyard.schemas.banks import CorrectionSchema
from steelyard.schemas.base import Schema, doc
from steelyard.schemas.jobs import JobSchema

_REASONS = (
    *("estimated_under_other_key", "reset_requested"),
    *("uploaded", "estimated_under_this_key", "not_estimated"),
)


class CorrectionRequestSchema(CorrectionSchema):
    parameters = fields.String(
        validate=validate.OneOf(["reset"]),
        metadata=doc("With rekey: discard the item's parameters and put it back on trial."),
    )

    @validates_schema
    def check_parameters(self, request: dict[str, Any], **_: Any) -> None:
        if "parameters" in request and request["action"] != "rekey":
            raise ValidationError("Give parameters only with action='rekey'.", "parameters")


class RekeyedParametersSchema(Schema):
    outcome = fields.String(required=True, validate=validate.OneOf(["restored", "trial", "kept"]))
    reason = fields.String(required=True, validate=validate.OneOf(_REASONS))
    status = fields.String(required=True, metadata=doc("The item's status after the rekey."))
    values = fields.Dict(required=True, metadata=doc("The item's parameters after the rekey."))


class CorrectionJobSchema(JobSchema):
    parameters = fields.Nested(
        RekeyedParametersSchema, metadata=doc("For a rekey. The job's result has it too.")
    )
