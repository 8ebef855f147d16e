"""A test's design: how it measures (see `measurement`), and how it is delivered."""

from datetime import datetime
from typing import Any

from marshmallow import ValidationError, fields, post_load, validate, validates_schema

from steelyard.schemas.base import Boolean, Integer, Schema, doc, label, name
from steelyard.schemas.content import LanguageTag
from steelyard.schemas.measurement import MeasurementSchema
from steelyard.schemas.practice import (
    PracticeSchema,
    apply_practice_defaults,
    validate_practice_design,
)
from steelyard.schemas.timing import TimingSchema


class WindowSchema(Schema):
    """When sessions may start. One that has started may finish."""

    opens_at = fields.AwareDateTime()
    closes_at = fields.AwareDateTime()

    @post_load
    def as_text(self, window: dict[str, datetime], **_: Any) -> dict[str, str]:
        if len(window) == 2 and window["closes_at"].timestamp() <= window["opens_at"].timestamp():
            raise ValidationError("The window must close after it opens.", "closes_at")
        return {field: moment.isoformat() for field, moment in window.items()}


class StartFromSchema(Schema):
    predictor = name(required=True, metadata=doc("Maps a session's `background` to an ability."))
    as_prior = Boolean(
        load_default=False, metadata=doc("Let the prediction enter the reported score too.")
    )


class DesignSchema(MeasurementSchema):
    bank = name(required=True)
    bank_version = Integer(
        validate=validate.Range(1, 2**31), metadata=doc("Default: new sessions take the newest.")
    )
    title = label(metadata=doc("Shown to examinees and teachers."))
    locale = LanguageTag(
        metadata=doc("A BCP 47 tag: the player's language, and how typed numbers are read.")
    )
    mode = fields.String(load_default="test", validate=validate.OneOf(["test", "practice"]))
    practice = fields.Nested(PracticeSchema)
    trial_items = Integer(
        load_default=0,
        validate=validate.Range(0, 200),
        metadata=doc("Unscored items to slip in among the scored ones."),
    )
    timing = fields.Nested(TimingSchema)
    missed = fields.String(
        load_default="wrong",
        validate=validate.OneOf(["wrong", "ignored"]),
        metadata=doc("How a skipped or timed-out item counts."),
    )
    window = fields.Nested(WindowSchema)
    max_attempts = Integer(validate=validate.Range(1, 1000))
    avoid_seen = Boolean(metadata=doc("Give no item that the examinee has seen in this bank."))
    start_from = fields.Nested(StartFromSchema)
    show_result = fields.String(
        load_default="score",
        validate=validate.OneOf(["nothing", "band", "score"]),
        metadata=doc("What the examinee's page shows at the end."),
    )

    @validates_schema
    def check_practice_settings(self, design: dict[str, Any], **_: Any) -> None:
        validate_practice_design(design)

    @post_load
    def set_practice_defaults(self, design: dict[str, Any], **_: Any) -> dict[str, Any]:
        return apply_practice_defaults(design)


class StopInEffectSchema(Schema):
    min_items = fields.Integer(required=True)
    max_items = fields.Integer(required=True)
    se = fields.Float(required=True, allow_none=True, metadata=doc("In logits."))


class ForecastSchema(Schema):
    """From a simulation of the bank's population, if the item parameters are right."""

    items = fields.Float(required=True, metadata=doc("The mean number of scored items."))
    se = fields.Float(required=True, metadata=doc("The median standard error."))
    reliability = fields.Float(required=True)
    subscores = fields.Float(metadata=doc("The share that have enough items to be reported."))


class CutSchema(Schema):
    name = fields.String(metadata=doc("Of the band that begins here."))
    theta = fields.Float(required=True)
    scaled_score = fields.Float(required=True, metadata=doc("The lowest at or above the cut."))
    grade = fields.Float(required=True)


class TestSchema(Schema):
    id = fields.String(required=True)
    version = fields.Integer(required=True)
    updated_at = fields.DateTime(required=True)
    design = fields.Nested(DesignSchema, required=True)
    sessions = fields.Integer(required=True)
    exposure_breaches = fields.Integer(
        required=True, metadata=doc("Items given past the cap because no other would do.")
    )
    exposure_cap = fields.Float(metadata=doc("The cap in effect; 1 is none."))
    reach = fields.Dict(
        allow_none=True, metadata=doc("The standard error that this bank and length can reach.")
    )
    stop = fields.Nested(StopInEffectSchema, allow_none=True, metadata=doc("On the bank as it is."))
    expected = fields.Nested(ForecastSchema, allow_none=True)
    withheld_keys = fields.Integer(
        metadata=doc("Practice items that show no key or feedback, as a scored test shares them.")
    )
    cut = fields.Nested(CutSchema, allow_none=True, metadata=doc("The pass mark."))
    bands = fields.List(fields.Nested(CutSchema), metadata=doc("Every band but the lowest."))


class ItemExposureSchema(Schema):
    id = fields.String(required=True)
    count = fields.Integer(required=True)
    share = fields.Float(required=True)


class ExposureSchema(Schema):
    starts = fields.Integer(required=True)
    cap = fields.Float(required=True)
    breaches = fields.Integer(required=True)
    items = fields.List(fields.Nested(ItemExposureSchema), required=True)
