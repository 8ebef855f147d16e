"""Practice mode: a design's constants, and what can be read of a learner."""

from typing import Any

from marshmallow import ValidationError, fields, validate

from steelyard.adaptive.design import DEFAULT_STOP
from steelyard.ratings.learning import CONSTANT_RANGES, Constants
from steelyard.ratings.practice import MAX_SKILLS, Policy
from steelyard.schemas.base import Boolean, Integer, Number, Schema, doc, label, name
from steelyard.schemas.measurement import EstimatorSchema, SelectionSchema

_DEFAULT_LENGTH = 30
_DEFAULT_ESTIMATOR, _DEFAULT_SELECTION = EstimatorSchema().load({}), SelectionSchema().load({})
_UNUSED_FIELDS = ("content", "trial_items", "avoid_seen", "start_from", "report", "final_estimator")
_UNUSED_STOP_RULES = ("se", "relative_se", "classification", "min_information")
_USED_SELECTION_FIELDS = ("target_success", "random_share")
_UNUSED_MESSAGE = "Practice does not use this."


def validate_practice_design(design: dict[str, Any]) -> None:
    """Raise ValidationError for every setting that the design's mode would ignore."""
    if design["mode"] != "practice":
        if "practice" in design:
            raise ValidationError('These settings need "mode": "practice".', "practice")
        return
    errors: dict[str, Any] = {f: [_UNUSED_MESSAGE] for f in _UNUSED_FIELDS if design.get(f)}
    if {k: v for k, v in design["estimator"].items() if v is not None} != _DEFAULT_ESTIMATOR:
        errors["estimator"] = [
            f"{_UNUSED_MESSAGE} Set practice.method, and the bank's population for the prior."
        ]
    # No cap and a cap of 1 are the same.
    accepted = {**_DEFAULT_SELECTION, "max_exposure": 1}
    unused_selection = [
        field
        for field, value in design["selection"].items()
        if field not in _USED_SELECTION_FIELDS and value and value != accepted.get(field)
    ]
    stop = {} if design["stop"] == DEFAULT_STOP else design["stop"]
    unused_rules = [rule for rule in _UNUSED_STOP_RULES if stop.get(rule)]
    for block, unused in (("selection", unused_selection), ("stop", unused_rules)):
        if unused:
            errors[block] = {field: [_UNUSED_MESSAGE] for field in unused}
    if errors:
        raise ValidationError(errors)


def apply_practice_defaults(design: dict[str, Any]) -> dict[str, Any]:
    if design["mode"] == "practice" and design["stop"] == DEFAULT_STOP:
        return design | {"stop": {"max_items": _DEFAULT_LENGTH}}
    return design


def remove_unused_settings(design: dict[str, Any]) -> dict[str, Any]:
    """A stored practice design without the settings that were once accepted and ignored."""
    selection = {k: v for k, v in design["selection"].items() if k in _USED_SELECTION_FIELDS}
    return design | {
        "estimator": dict(_DEFAULT_ESTIMATOR),
        "selection": _DEFAULT_SELECTION | selection,
        "stop": {"max_items": design["stop"]["max_items"]},
    }


def _constant(field: str, description: str) -> Any:
    low, high, _ = CONSTANT_RANGES[field]
    return Number(
        load_default=getattr(Constants, field),
        validate=validate.Range(low, high),
        metadata=doc(description),
    )


class PracticeSchema(Schema):
    """`steelyard fit-practice` fits these constants to a log. All lifts and steps are in logits."""

    method = fields.String(load_default="gaussian", validate=validate.OneOf(["gaussian", "elo"]))
    skills = fields.List(
        label(),
        validate=validate.Length(max=MAX_SKILLS),
        metadata=doc("The tags whose values are skills. Default: each item's first five by name."),
    )
    reveal_keys_of = fields.List(
        name(),
        validate=validate.Length(max=1000),
        metadata=doc("Scored tests whose questions this test may share, showing their keys."),
    )
    review_share = Number(
        load_default=Policy.review_share,
        validate=validate.Range(0, 1),
        metadata=doc("The share of picks that go to an item being forgotten, while there is one."),
    )
    step_a = _constant("step_a", "a in Elo's U(n) = a / (1 + b n).")
    step_b = _constant("step_b", "b in Elo's U(n) = a / (1 + b n).")
    drift = _constant("drift", "Variance added to a learner's ability with each answer.")
    drift_per_day = _constant("drift_per_day", "Variance added with each idle day.")
    skill_sd = _constant("skill_sd", "How far a learner's skills lie from their general ability.")
    skill_gain = _constant("skill_gain", "What any answer adds to its skill.")
    priming = _constant("priming", "The lift just after an answer on the same skill.")
    memory_right = _constant("memory_right", "The step of an item's memory after a right answer.")
    memory_wrong = _constant("memory_wrong", "The step of an item's memory after a wrong answer.")
    recall_right = _constant("recall_right", "The lift on an item a minute after a right answer.")
    recall_wrong = _constant("recall_wrong", "The lift on an item a minute after a wrong answer.")
    repetition = _constant("repetition", "The lift for each unit of ln(answers to the item).")
    forgetting = _constant("forgetting", "The loss for each unit of ln(minutes since then).")


class LevelSchema(Schema):
    theta = Number()
    se = Number()


class MasterySchema(LevelSchema):
    tag = fields.String()
    value = fields.String()
    answers = Integer()
    mastery = Number(
        allow_none=True,
        metadata=doc("The expected share right on all the skill's items, if they were asked now."),
    )
    due = Integer(metadata=doc("Its items that the learner has answered and should see again."))
    last_answered_at = fields.String()


class LearnerSchema(Schema):
    examinee = fields.String()
    ability = fields.Nested(LevelSchema)
    answers = Integer()
    items_seen = Integer()
    due = Integer()
    last_answered_at = fields.String()
    skills = fields.List(fields.Nested(MasterySchema))


class PracticeAnswerSchema(Schema):
    session = fields.String()
    position = Integer()
    item = fields.String()
    score = Integer()
    answered_at = fields.String()
    repeat = Boolean(metadata=doc("The learner had answered this item before."))
    expected = Number(metadata=doc("The chance of a right answer, as it stood beforehand."))
    ability = fields.Nested(LevelSchema, metadata=doc("After the answer."))
