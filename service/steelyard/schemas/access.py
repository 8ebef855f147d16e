"""API keys and the audit record."""

from marshmallow import fields, validate

from steelyard.schemas.base import Schema, doc, label, valid_name


class NewKeySchema(Schema):
    name = label(load_default="unnamed", metadata=doc("What the key is for."))
    scope = fields.String(
        required=True,
        validate=validate.OneOf(["manage", "deliver"]),
        metadata=doc("A deliver key can only run sessions."),
    )
    tenant = fields.String(
        validate=valid_name, metadata=doc("Default: the caller's. The admin key may name any.")
    )


class KeySchema(Schema):
    id = fields.String(required=True)
    name = fields.String(required=True)
    tenant = fields.String(required=True)
    scope = fields.String(required=True)
    created_at = fields.DateTime(required=True)
    key = fields.String(metadata=doc("The secret, shown only when the key is made."))


class AuditEntrySchema(Schema):
    id = fields.String(required=True)
    at = fields.DateTime(required=True)
    by = fields.String(required=True, metadata=doc("A key's id, `admin`, or a job's kind."))
    action = fields.String(required=True)
    subject = fields.String(required=True)
    version = fields.Integer()
    sessions = fields.Integer()
