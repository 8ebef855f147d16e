"""The measurement blocks of a test design, and the result that they lead to."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from steelyard.adaptive.design import (
    CLASSIFICATION_METHODS,
    CRITERIA,
    DEFAULT_STOP,
    FALLBACK_MAX_ITEMS,
    GRADES,
    parse_report,
)
from steelyard.adaptive.scoring.reporting_scale import find_scale_conflicts
from steelyard.irt import METHODS
from steelyard.schemas.base import Boolean, Integer, Number, Schema, doc, label
from steelyard.schemas.items import TagValue

MAX_LENGTH = 1000
MAX_RULES = 500

_LOGITS = validate.Range(-100, 100, error="Must be in logits, between {min} and {max}.")
_SHARE = validate.Range(0, 1)
_CAP = validate.Range(0.001, 1)
_CHANCE = validate.Range(0, 1, min_inclusive=False, max_inclusive=False)
_ERROR_RATE = validate.Range(1e-9, 0.5, max_inclusive=False)
_POSITIVE = validate.Range(0, 1e6, min_inclusive=False)
_SCALED = validate.Range(-1e9, 1e9)


def _rising(values: Sequence[float]) -> None:
    if any(low >= high for low, high in pairwise(values)):
        raise ValidationError("The values must rise.")


def _distinct(values: Sequence[str]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValidationError(f"{value!r} is named twice.")


def _optional(check: validate.Validator, description: str) -> Number:
    return Number(validate=check, allow_none=True, metadata=doc(description))


class EstimatorSchema(Schema):
    method = fields.String(load_default="eap", validate=validate.OneOf(METHODS))
    prior_mean = _optional(_LOGITS, "Default: the mean of the bank's population.")
    prior_sd = _optional(validate.Range(0.01, 100), "Default: the SD of the bank's population.")
    a = Number(validate=validate.Range(0, 100, min_inclusive=False), metadata=doc("Elo: 1."))
    b = Number(validate=validate.Range(0, 100), metadata=doc("Elo: 0.2. U(n) = a / (1 + b n)."))

    @validates_schema
    def steps_are_for_elo(self, estimator: dict[str, Any], **_: Any) -> None:
        if estimator["method"] != "elo" and (given := {"a", "b"} & estimator.keys()):
            raise ValidationError({key: ["Only the elo method takes this."] for key in given})


class RangeExposureSchema(Schema):
    max = Number(required=True, validate=_CAP, metadata=doc("The cap within each range."))
    cuts = fields.List(
        Number(validate=_LOGITS),
        load_default=lambda: [-1.0, 0.0, 1.0],
        validate=[validate.Length(1, 15), _rising],
    )


class SelectionSchema(Schema):
    criterion = fields.String(load_default="information", validate=validate.OneOf(CRITERIA))
    top = Integer(
        load_default=5,
        validate=validate.Range(1, 1000),
        metadata=doc("The item is drawn from this many of the best."),
    )
    random_share = Number(
        load_default=0.0, validate=_SHARE, metadata=doc("The share of wholly random picks.")
    )
    target_success = _optional(_CHANCE, "Choose items that are answered right this often.")
    max_exposure = _optional(
        _CAP,
        "The largest share of sessions that may get one item. "
        "Default: derived from the expected length and the bank's size.",
    )
    range_exposure = fields.Nested(RangeExposureSchema, allow_none=True)
    strata = Integer(validate=validate.Range(2, 20), metadata=doc("For a_stratified. Default: 4."))
    opening_items = fields.List(
        label(),
        validate=[validate.Length(max=MAX_LENGTH), _distinct],
        metadata=doc("Given first, in this order, to everyone. They count in the score."),
    )

    @validates_schema
    def settings_suit_criterion(self, selection: dict[str, Any], **_: Any) -> None:
        criterion = selection["criterion"]
        if selection.get("target_success") and criterion not in ("information", "difficulty"):
            raise ValidationError(f"It cannot be combined with {criterion}.", "target_success")
        if "strata" in selection and criterion != "a_stratified":
            raise ValidationError("Only the a_stratified criterion takes this.", "strata")


class RuleSchema(Schema):
    tag = label(required=True)
    value = TagValue(required=True, validate=validate.Length(1, 1000))
    min = Integer(validate=validate.Range(0, 1_000_000), allow_none=True)
    max = Integer(validate=validate.Range(0, 1_000_000), allow_none=True)
    share = _optional(_SHARE, "Of the scored items, from 0 to 1. It is rounded up or down.")

    @validates_schema
    def bounds_agree(self, rule: dict[str, Any], **_: Any) -> None:
        low, high = rule.get("min"), rule.get("max")
        if low is None and high is None and rule.get("share") is None:
            raise ValidationError("Give min, max or share.")
        if low is not None and high is not None and low > high:
            name = f"{rule['tag']} = {rule['value']!r}"
            raise ValidationError(f"The rule for {name} has min {low} above max {high}.", "min")


class ClassificationSchema(Schema):
    method = fields.String(load_default="interval", validate=validate.OneOf(CLASSIFICATION_METHODS))
    indifference = Number(
        validate=validate.Range(0, 10, min_inclusive=False),
        metadata=doc("For sprt: logits either side of the cut. Default: 0.3."),
    )
    alpha = Number(validate=_ERROR_RATE, metadata=doc("For sprt: false passes. Default: 0.05."))
    beta = Number(validate=_ERROR_RATE, metadata=doc("For sprt: false fails. Default: 0.05."))

    @validates_schema
    def rates_are_for_sprt(self, rule: dict[str, Any], **_: Any) -> None:
        if rule["method"] == "interval" and (given := rule.keys() - {"method"}):
            detail = "Only sprt takes this. The interval's level is report.confidence."
            raise ValidationError({key: [detail] for key in given})


class StopSchema(Schema):
    min_items = Integer(
        validate=validate.Range(0, MAX_LENGTH),
        allow_none=True,
        metadata=doc("With relative_se or classification, the default is 10, or a smaller bank."),
    )
    max_items = Integer(load_default=FALLBACK_MAX_ITEMS, validate=validate.Range(1, MAX_LENGTH))
    se = _optional(_POSITIVE, "Stop once the standard error is this small, in logits.")
    relative_se = _optional(_POSITIVE, "The same in SDs of the bank's population.")
    classification = fields.Nested(ClassificationSchema, allow_none=True)
    min_information = _optional(_POSITIVE, "Stop once no item left has this much information.")

    @validates_schema
    def lengths_agree(self, stop: dict[str, Any], **_: Any) -> None:
        if (stop.get("min_items") or 0) > stop["max_items"]:
            raise ValidationError(f"Must not exceed max_items, {stop['max_items']}.", "min_items")
        if stop.get("se") and stop.get("relative_se"):
            raise ValidationError("Give se or relative_se, not both.", "relative_se")


class ScaleSchema(Schema):
    intercept = Number(load_default=500.0, validate=_SCALED, metadata=doc("The score at 0."))
    slope = Number(load_default=100.0, validate=_POSITIVE, metadata=doc("Points per logit."))
    min = _optional(_SCALED, "The lowest score reported.")
    max = _optional(_SCALED, "The highest score reported.")
    decimals = Integer(load_default=0, validate=validate.Range(0, 6))

    @validates_schema
    def ends_agree(self, scale: dict[str, Any], **_: Any) -> None:
        _rising([end for end in (scale.get("min"), scale.get("max")) if end is not None])


BandSchema = Schema.from_dict(
    {
        "name": label(required=True),
        "from": _optional(_LOGITS, "The band's lowest ability. The first band has none."),
    },
    name="BandSchema",
)


class ReportSchema(Schema):
    scale = fields.Nested(ScaleSchema)
    bands = fields.List(
        fields.Nested(BandSchema), validate=validate.Length(2, 50), metadata=doc("Lowest first.")
    )
    cut = _optional(_LOGITS, "The lowest ability that passes.")
    confidence = Number(load_default=0.95, validate=validate.Range(0.5, 0.9999))
    grade = fields.String(
        validate=validate.OneOf(GRADES),
        metadata=doc("Default: expected_score, the expected share of the bank's points."),
    )
    grade_range = fields.List(
        Number(validate=_LOGITS),
        validate=[validate.Length(equal=2), _rising],
        allow_none=True,
        metadata=doc("The abilities of grades 0 and 1. It takes the place of `grade`."),
    )
    subscores = fields.List(
        label(), validate=[validate.Length(max=20), _distinct], metadata=doc("Names of tags.")
    )
    min_subscore_items = Integer(
        validate=validate.Range(1, MAX_LENGTH),
        metadata=doc("A subscore from fewer scored items is withheld. Default: 5."),
    )

    @validates_schema
    def bands_rise(self, report: dict[str, Any], **_: Any) -> None:
        cuts = [band.get("from") for band in report.get("bands", ())]
        try:
            if cuts and (cuts[0] is not None or None in cuts[1:]):
                raise ValidationError("Give `from` for every band but the first, the lowest.")
            _rising(cuts[1:])
            _distinct([band["name"] for band in report.get("bands", ())])
        except ValidationError as error:
            raise ValidationError(error.messages, "bands") from None
        if conflicts := list(find_scale_conflicts(parse_report(report))):
            raise ValidationError(conflicts, "scale")


class MeasurementSchema(Schema):
    estimator = fields.Nested(EstimatorSchema, load_default=lambda: EstimatorSchema().load({}))
    final_estimator = fields.Nested(
        EstimatorSchema,
        allow_none=True,
        metadata=doc("Default: wle where there are bands or a cut, or else the estimator."),
    )
    selection = fields.Nested(SelectionSchema, load_default=lambda: SelectionSchema().load({}))
    content = fields.List(
        fields.Nested(RuleSchema), load_default=list, validate=validate.Length(max=MAX_RULES)
    )
    stop = fields.Nested(
        StopSchema,
        load_default=lambda: dict(DEFAULT_STOP),
        metadata=doc("Default: 10 to 50 items, relative_se 0.3. Giving one replaces that."),
    )
    report = fields.Nested(ReportSchema)

    @validates_schema
    def blocks_agree(self, design: dict[str, Any], **_: Any) -> None:
        report, faults = design.get("report", {}), dict[str, Any]()
        if report.get("cut") is None and not report.get("bands"):
            needs_cut = ["It needs report.cut or report.bands."]
            if design["selection"]["criterion"] == "cut_information":
                faults["selection"] = {"criterion": needs_cut}
            if design["stop"].get("classification") is not None:
                faults["stop"] = {"classification": needs_cut}
        if detail := _share_fault(design["content"]):
            faults["content"] = [detail]
        if faults:
            raise ValidationError(faults)


def _share_fault(rules: Sequence[dict[str, Any]]) -> str | None:
    shares: dict[str, dict[str, float]] = {}
    for rule in rules:
        if rule.get("share") is not None:
            by_value = shares.setdefault(rule["tag"], {})
            if by_value.setdefault(rule["value"], rule["share"]) != rule["share"]:
                return f"{rule['tag']} = {rule['value']!r} is given two different shares."
    for tag, by_value in shares.items():
        # Rounded shares, such as six of 0.17, may pass 1 a little.
        if (total := sum(by_value.values())) > 1.03:
            return f"The shares for the tag {tag!r} add up to {total:g}, which is more than 1."
    return None


class BandResultSchema(Schema):
    name = fields.String(required=True)
    probability = Number(required=True, metadata=doc("That the true ability is in this band."))


class PersonFitSchema(Schema):
    lz = Number(required=True, metadata=doc("Snijders' lz*: near N(0, 1), and low if erratic."))
    misfit = Boolean(required=True, metadata=doc("lz is below -2.326."))


class SubscoreSchema(Schema):
    tag = fields.String(required=True)
    value = fields.String(required=True)
    theta = Number(required=True, allow_none=True, metadata=doc("Null with too few items."))
    se = Number(required=True, allow_none=True)
    interval = fields.List(Number(), allow_none=True)
    scaled_score = Number(required=True, allow_none=True)
    scaled_interval = fields.List(Number(), allow_none=True)
    scored_items = Integer(required=True)
    points = Integer(required=True)
    max_points = Integer()


class ResultSchema(Schema):
    complete = Boolean(metadata=doc("If false, there is no band, grade or pass decision."))
    stop_reason = fields.String(allow_none=True)
    method = fields.String(metadata=doc("The final estimator."))
    theta = Number(allow_none=True, metadata=doc("Null if no answer was scored."))
    se = Number(allow_none=True)
    interval = fields.List(Number(), allow_none=True)
    scaled_score = Number(allow_none=True)
    scaled_interval = fields.List(Number(), allow_none=True)
    band = fields.Nested(BandResultSchema, allow_none=True)
    passed = Boolean(allow_none=True, metadata=doc("A score on the cut passes."))
    pass_probability = Number(allow_none=True)
    near_cut = Boolean(allow_none=True, metadata=doc("The interval reaches across a cut."))
    grade = Number(allow_none=True, metadata=doc("From 0 to 1."))
    cut_grade = Number(allow_none=True, metadata=doc("The grade that the pass mark equals."))
    scored_items = Integer()
    number_right = Integer(metadata=doc("Items with their highest score."))
    points = Integer()
    max_points = Integer()
    extreme = Boolean(metadata=doc("Every answer had its highest score, or every one its lowest."))
    se_target_met = Boolean(allow_none=True)
    blueprint_met = Boolean()
    subscores = fields.List(fields.Nested(SubscoreSchema))
    person_fit = fields.Nested(PersonFitSchema, allow_none=True)
