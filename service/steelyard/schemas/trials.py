"""Field testing: a bank's rule, the state of its trial items, and their promotion."""

from marshmallow import fields, validate

from steelyard.ratings.trials import PromotionRule
from steelyard.schemas.base import Boolean, Integer, Number, Schema, doc, label, name
from steelyard.schemas.common import PageQuerySchema

STATES = ("collecting", "ready", "misfit")


class FieldTestSchema(Schema):
    max_sd = Number(
        load_default=PromotionRule.max_sd,
        validate=validate.Range(0.01, 10),
        metadata=doc("An item is ready once its rating's SD is no larger, if it fits."),
    )
    min_answers = Integer(load_default=PromotionRule.min_answers, validate=validate.Range(1, 10**6))
    max_infit = Number(load_default=PromotionRule.max_infit, validate=validate.Range(1, 100))
    min_discrimination = Number(
        load_default=PromotionRule.min_discrimination,
        validate=validate.Range(-100, 1),
        metadata=doc("The least observed slope, as a share of the item's own."),
    )
    random_share = Number(
        load_default=PromotionRule.random_share,
        validate=validate.Range(0, 1),
        metadata=doc("The share of trial slots that are filled at random."),
    )
    auto_promote = Boolean(load_default=False, metadata=doc("Promote items as they become ready."))
    retrain = Boolean(
        load_default=False, metadata=doc("Train the bank's predictor again after a promotion.")
    )


class TrialQuerySchema(PageQuerySchema):
    state = fields.String(load_default=None, validate=validate.OneOf(STATES))


class TrialSchema(Schema):
    id = fields.String()
    state = fields.String(validate=validate.OneOf(STATES))
    b = Number()
    sd = Number()
    answers = Integer()
    infit = Number(allow_none=True)
    discrimination = Number(
        allow_none=True,
        metadata=doc("1 as the model expects, 0 if unrelated to ability, below 0 for a wrong key."),
    )
    discrimination_se = Number(allow_none=True)


class PromotionRequestSchema(Schema):
    items = fields.List(
        label(), validate=validate.Length(1, 10_000), metadata=doc("Default: every ready item.")
    )
    force = Boolean(
        load_default=False, metadata=doc("Promote the items named even if they are not ready.")
    )
    retrain = Boolean(metadata=doc("Default: as the bank's `field_test` says."))


class PromotionSchema(Schema):
    id = name()
    version = Integer()
    promoted = fields.List(fields.Nested(TrialSchema))
    job = fields.String(allow_none=True, metadata=doc("The job that trains the predictor again."))
