"""Measuring texts, and linking the measure to a bank."""

from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from steelyard.schemas.analysis.predictors import text
from steelyard.schemas.base import Boolean, Number, Schema, doc, label, name
from steelyard.schemas.items import MAX_PARAMETER

MAX_TEXTS = 10_000

_LOGITS = validate.Range(-MAX_PARAMETER, MAX_PARAMETER)


class TextsSchema(Schema):
    texts = fields.List(text(), validate=validate.Length(1, MAX_TEXTS))
    text = text(metadata=doc("One English text, in place of `texts`."))
    ability = Number(validate=_LOGITS, metadata=doc("A reader's, on the scale in use."))
    bank = name(metadata=doc("Measure on this bank's scale. It must be linked."))
    session = label(metadata=doc("Take ability and scale from this session and its linked bank."))
    features = Boolean(load_default=False, metadata=doc("Add the predictors' text features."))

    @validates_schema
    def is_unambiguous(self, asked: dict[str, Any], **_: Any) -> None:
        if ("text" in asked) == ("texts" in asked):
            raise ValidationError("Give either text or texts.", "text")
        if "session" in asked and asked.keys() & {"ability", "bank"}:
            raise ValidationError("A session gives both the ability and the bank.", "session")


class CalibratedTextSchema(Schema):
    text = text(required=True)
    difficulty = Number(
        required=True, validate=_LOGITS, metadata=doc("The ability that comprehends 75% of it.")
    )


class TextLinkSchema(Schema):
    texts = fields.List(
        fields.Nested(CalibratedTextSchema),
        validate=validate.Length(1, MAX_TEXTS),
        metadata=doc("Default: the passages of the bank's calibrated items."),
    )
    refit = Boolean(
        load_default=False,
        metadata=doc("Fit all three constants, where linking only shifts and stretches."),
    )


class TextScaleSchema(Schema):
    """difficulty = a log_sentence_length - b log_word_frequency - c."""

    name = fields.String(required=True, metadata=doc("`default`, or the linked bank."))
    anchor = fields.String(required=True)
    a = Number(required=True)
    b = Number(required=True)
    c = Number(required=True)
    sd = Number(required=True)
    bank_version = fields.Integer()
    linked_at = fields.DateTime()


class MeasuredTextSchema(Schema):
    difficulty = Number()
    sd = Number()
    words = fields.Integer()
    sentences = fields.Integer()
    log_sentence_length = Number()
    log_word_frequency = Number()
    comprehension = Number(metadata=doc("Given an ability: 0.75 when it equals the difficulty."))
    features = fields.Dict(fields.String(), Number(allow_none=True))


class ReaderSchema(Schema):
    ability = Number(required=True)
    easiest = Number(required=True, metadata=doc("The difficulty that is comprehended at 85%."))
    hardest = Number(required=True, metadata=doc("The difficulty that is comprehended at 65%."))


class MeasuredTextsSchema(MeasuredTextSchema):
    """A single `text` is described at the top level as well."""

    texts = fields.List(fields.Nested(MeasuredTextSchema), required=True)
    scale = fields.Nested(TextScaleSchema, required=True)
    reader = fields.Nested(ReaderSchema, required=True, allow_none=True)
