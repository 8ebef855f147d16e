"""The bodies and results of the owner's controls over sessions."""

from marshmallow import fields, validate

from steelyard.schemas.base import Integer, Number, Schema, doc
from steelyard.schemas.timing import SECONDS


class ControlSchema(Schema):
    reason = fields.String(
        load_default="",
        validate=validate.Length(max=1000),
        metadata=doc("Kept in the session's record and the audit log."),
    )


class AddTimeSchema(ControlSchema):
    seconds = Number(
        required=True,
        validate=SECONDS,
        metadata=doc("Added to the test's limit and to the pending item's."),
    )


class ReopenSchema(ControlSchema):
    seconds = Number(validate=SECONDS, metadata=doc("Time to add. Required if none is left."))


class AcceptSchema(ControlSchema):
    position = Integer(required=True, validate=validate.Range(1, 2**31))


class ControlledSchema(Schema):
    sessions = fields.Integer(required=True, metadata=doc("How many sessions were changed."))


CONTROL_SCHEMAS: dict[str, type[Schema]] = {
    "pause": ControlSchema,
    "resume": ControlSchema,
    "add_time": AddTimeSchema,
    "reopen": ReopenSchema,
    "accept": AcceptSchema,
}
