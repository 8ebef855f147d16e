"""A session: how it starts, its responses, and its record."""

from typing import Any

from marshmallow import ValidationError, fields, validate

from steelyard.schemas.banks import PopulationSchema
from steelyard.schemas.base import Boolean, Integer, Number, Schema, doc, label
from steelyard.schemas.content import MAX_OPTIONS, ShownContentSchema
from steelyard.schemas.designs import DesignSchema
from steelyard.schemas.items import features
from steelyard.schemas.measurement import ResultSchema

MAX_ANSWER = 1000


class StartSchema(Schema):
    examinee = label(allow_none=True, metadata=doc("Your own id for the person."))
    start = Number(
        allow_none=True,
        validate=validate.Range(-20, 20),
        metadata=doc("A guess at the ability. It steers selection, never the reported score."),
    )
    seed = Integer(allow_none=True, validate=validate.Range(0, 2**64 - 1))
    group = label(allow_none=True, metadata=doc("For checks of differential item functioning."))
    time_factor = Number(
        validate=validate.Range(1, 20), metadata=doc("Multiplies this examinee's time limits.")
    )
    background = features(
        metadata=doc("Inputs of the predictor that the design's start_from names.")
    )
    delivery = fields.String(
        validate=validate.OneOf(["api", "player"]),
        metadata=doc("Who shows the items. Default: the first response or page view decides."),
    )


class Answer(fields.Field[Any]):
    """An option's id, a list of them, a text or a number."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        texts = value if isinstance(value, list) else [value]
        if type(value) in (int, float) or (
            len(texts) <= MAX_OPTIONS
            and all(isinstance(text, str) and len(text) <= MAX_ANSWER for text in texts)
        ):
            return value
        raise ValidationError(
            f"Must be a number, a text of at most {MAX_ANSWER} characters, or a list of option ids."
        )


class ResponseSchema(Schema):
    """Give exactly one of score, answer and skip."""

    item = label(required=True)
    position = Integer(validate=validate.Range(1, 2**31), metadata=doc("Required in practice."))
    score = Integer(validate=validate.Range(0, 127))
    answer = Answer(metadata=doc("For an item with content: the service marks it."))
    skip = Boolean()


class AbilitySchema(Schema):
    theta = fields.Float(required=True, allow_none=True)
    se = fields.Float(required=True, allow_none=True)


class NextItemSchema(Schema):
    id = fields.String(required=True)
    position = fields.Integer(required=True)
    content = fields.Nested(ShownContentSchema)
    deadline = fields.DateTime()


class SessionResultSchema(ResultSchema):
    """Only a complete result has a band, a decision or a grade."""

    class Meta:
        unknown = "include"
        exclude = ("complete", "stop_reason")

    status = fields.String(
        required=True, validate=validate.OneOf(["complete", "incomplete", "not_scored", "void"])
    )
    corrected = fields.Boolean(metadata=doc("Reissued after a correction. The record has both."))
    unreached_items = fields.Integer(metadata=doc("Items scored as 0 because the time expired."))
    unpenalized = fields.Nested(AbilitySchema, metadata=doc("The estimate without those items."))


class SessionSummarySchema(Schema):
    id = fields.String(required=True)
    test = fields.String(required=True)
    test_version = fields.Integer(required=True)
    bank_version = fields.Integer(required=True)
    examinee = fields.String(required=True, allow_none=True)
    status = fields.String(required=True, validate=validate.OneOf(["active", "finished"]))
    answered = fields.Integer(required=True)
    ability = fields.Nested(
        AbilitySchema,
        required=True,
        metadata=doc("The running estimate; at the end, the result's."),
    )
    stop_reason = fields.String(required=True, allow_none=True)
    result = fields.Nested(SessionResultSchema, required=True, allow_none=True)
    clock = fields.String(
        required=True,
        validate=validate.OneOf(["not_started", "running", "waiting", "paused", "finished"]),
    )
    started_at = fields.DateTime(required=True)
    finished_at = fields.DateTime(required=True, allow_none=True)


class SessionSchema(SessionSummarySchema):
    next_item = fields.Nested(NextItemSchema, required=True, allow_none=True)
    deadline = fields.DateTime(metadata=doc("When the test's time runs out."))
    launch_url = fields.String(metadata=doc("The examinee's page, where items have content."))
    resumed = fields.Boolean(metadata=doc("The start found this examinee's unfinished session."))


class StepSchema(Schema):
    position = fields.Integer(required=True)
    item = fields.String(required=True)
    outcome = fields.String(
        required=True, validate=validate.OneOf(["answered", "skipped", "timed_out", "withdrawn"])
    )
    trial = fields.Boolean(required=True)
    answer = fields.Raw(required=True, allow_none=True)
    score = fields.Integer(required=True, allow_none=True, metadata=doc("After any corrections."))
    original_score = fields.Integer(required=True, allow_none=True)
    theta = fields.Float(required=True)
    se = fields.Float(required=True)
    at = fields.DateTime(required=True)
    seconds = fields.Float(required=True)


class AmendmentSchema(Schema):
    action = fields.String(required=True)
    item = fields.String()
    position = fields.Integer(metadata=doc("Of the late answer that was accepted."))
    reason = fields.String(required=True)
    by = fields.String(required=True)
    at = fields.DateTime(required=True)
    result = fields.Nested(SessionResultSchema, required=True)


class ControlRecordSchema(Schema):
    action = fields.String(
        required=True, validate=validate.OneOf(["pause", "resume", "add_time", "reopen", "accept"])
    )
    scope = fields.String(
        validate=validate.OneOf(["test"]), metadata=doc("Present if the whole test was controlled.")
    )
    seconds = fields.Float()
    position = fields.Integer()
    reason = fields.String(required=True)
    by = fields.String(required=True)
    at = fields.DateTime(required=True)


class LateAnswerSchema(Schema):
    position = fields.Integer(required=True)
    item = fields.String(required=True)
    answer = fields.Raw(required=True, allow_none=True)
    score = fields.Integer(required=True, allow_none=True, metadata=doc("Null if unreadable."))
    at = fields.DateTime(required=True)
    late_seconds = fields.Float(required=True, metadata=doc("From the deadline to its arrival."))
    accepted = fields.Boolean(required=True)


class ReopenedEndingSchema(Schema):
    stop_reason = fields.String(required=True)
    finished_at = fields.DateTime(required=True)
    result = fields.Nested(SessionResultSchema, required=True)
    amendments = fields.List(fields.Nested(AmendmentSchema), required=True)
    late_answer = fields.Raw(
        required=True, allow_none=True, metadata=doc("To the item that reopening gave again.")
    )


class SessionRecordSchema(SessionSummarySchema):
    bank = fields.String(required=True)
    metric = fields.Float(required=True)
    population = fields.Nested(PopulationSchema, required=True)
    design = fields.Nested(DesignSchema, required=True)
    prior = fields.List(
        fields.Float(),
        required=True,
        allow_none=True,
        metadata=doc("Mean and SD, if predicted for this examinee."),
    )
    seed = fields.Integer(required=True)
    start = fields.Float(required=True, allow_none=True)
    group = fields.String(required=True, allow_none=True)
    time_factor = fields.Float(required=True, allow_none=True)
    steps = fields.List(fields.Nested(StepSchema), required=True)
    original_result = fields.Nested(SessionResultSchema, required=True, allow_none=True)
    amendments = fields.List(fields.Nested(AmendmentSchema), required=True)
    controls = fields.List(fields.Nested(ControlRecordSchema), required=True)
    late_answers = fields.List(fields.Nested(LateAnswerSchema), required=True)
    reopened_endings = fields.List(fields.Nested(ReopenedEndingSchema), required=True)


class ReplaySchema(AbilitySchema):
    matches = fields.Boolean(
        required=True, metadata=doc("Every step and the score came out alike.")
    )
    differing_steps = fields.List(fields.Integer(), required=True)


class VoidSchema(Schema):
    reason = fields.String(load_default="", validate=validate.Length(max=1000))


class DeletedSchema(Schema):
    sessions = fields.Integer(required=True)
