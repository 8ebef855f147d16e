"""Webhooks, and the queue of messages to other systems."""

from marshmallow import fields, validate

from steelyard.schemas.base import Pattern, Schema, doc, name
from steelyard.schemas.common import PageQuerySchema

EVENTS = ("session.finished", "session.corrected", "session.voided", "session.reopened")
SECRET_PREFIX = "whsec_"

_STATUSES = validate.OneOf(["pending", "failed"])
_SECRET = Pattern(
    rf"^{SECRET_PREFIX}(?:[A-Za-z0-9+/]{{4}}){{8,21}}(?:[A-Za-z0-9+/]{{2}}[A-Za-z0-9+/=]=)?$",
    error=f"Use {SECRET_PREFIX} and then 24 to 64 random bytes in base64.",
)


class NewWebhookSchema(Schema):
    url = fields.String(required=True, validate=validate.Length(1, 2_000))
    events = fields.List(
        fields.String(validate=validate.OneOf(EVENTS)),
        load_default=lambda: list(EVENTS),
        validate=validate.Length(1, len(EVENTS)),
        metadata=doc("All of them, if absent."),
    )
    tests = fields.List(
        name(),
        load_default=None,
        validate=validate.Length(1, 1_000),
        metadata=doc("Only sessions of these tests; of all, if absent."),
    )
    secret = fields.String(
        validate=_SECRET,
        metadata=doc("Made for you if absent. A secret that is replaced also signs for a day."),
    )


class WebhookSchema(Schema):
    id = fields.String(required=True)
    url = fields.String(required=True)
    events = fields.List(fields.String(validate=validate.OneOf(EVENTS)), required=True)
    tests = fields.List(fields.String(), required=True, allow_none=True)
    created_at = fields.String(required=True)
    secret = fields.String(metadata=doc("Only in the answer to a PUT."))


class PingSchema(Schema):
    delivered = fields.Boolean(required=True)
    error = fields.String(required=True, allow_none=True)


class DeliveryQuerySchema(PageQuerySchema):
    status = fields.String(
        load_default="pending", validate=_STATUSES, metadata=doc("A failed one has been given up.")
    )


class DeliverySchema(Schema):
    id = fields.String(required=True, metadata=doc("For a webhook, the `webhook-id` header."))
    kind = fields.String(required=True)
    destination = fields.String(required=True, metadata=doc("The webhook or the LTI platform."))
    session = fields.String(required=True, allow_none=True)
    status = fields.String(required=True, validate=_STATUSES)
    attempts = fields.Integer(required=True)
    error = fields.String(required=True, allow_none=True, metadata=doc("Of the last attempt."))
    created_at = fields.String(required=True)
    next_attempt_at = fields.String(required=True, allow_none=True)


class RetriedSchema(Schema):
    deliveries = fields.Integer(required=True)
