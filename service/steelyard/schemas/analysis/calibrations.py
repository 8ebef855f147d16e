"""Calibrating a bank on its own log, and checking its health."""

from marshmallow import fields, validate

from steelyard.schemas.base import Boolean, Integer, Number, Schema, doc, label, name
from steelyard.schemas.items import MAX_ITEMS

# As in steelyard.calibration, which loads SciPy and so stays out of the HTTP workers.
MODELS = ("rasch", "2pl", "3pl", "pcm", "gpcm", "grm")


class LogSelectionSchema(Schema):
    tests = fields.List(
        name(),
        validate=validate.Length(1, 1000),
        metadata=doc("Whose sessions count. Default: all, but practice only if there is no other."),
    )
    from_version = Integer(
        validate=validate.Range(1, 10**9),
        metadata=doc("Count only sessions that began on this version of the bank or a later one."),
    )


class CalibrationRequestSchema(LogSelectionSchema):
    model = fields.String(
        validate=validate.OneOf(MODELS),
        metadata=doc(
            "Default: a bank with slopes keeps its models. Otherwise rasch or 2pl (pcm or gpcm), "
            "by AIC."
        ),
    )
    anchors = fields.List(
        label(),
        validate=validate.Length(max=MAX_ITEMS),
        metadata=doc(
            "Items that keep their parameters. Default: those that still agree with their answers. "
            "With an empty list, all items are fitted and then linked to the bank."
        ),
    )
    max_se = Number(
        validate=validate.Range(0.01, 10),
        metadata=doc(
            "A trial item is promoted once its error is no larger. Default: the bank's "
            "`field_test.max_sd`."
        ),
    )


class ApplicationSchema(Schema):
    items = fields.List(
        label(),
        validate=validate.Length(max=MAX_ITEMS),
        metadata=doc("The proposal's changes to make. Default: all."),
    )
    accept = fields.List(
        label(),
        validate=validate.Length(max=MAX_ITEMS),
        metadata=doc("Items held back as `harder` or `easier` that take their new parameters too."),
    )
    population = Boolean(
        load_default=False,
        metadata=doc("Whether the examinees' mean and SD replace the bank's population."),
    )


class HealthRequestSchema(LogSelectionSchema):
    reference_group = label(
        metadata=doc("The group that DIF compares others with. Default: the first by name.")
    )
