"""Asking for a simulation."""

from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from steelyard.schemas.base import Integer, Number, Schema, doc, name
from steelyard.schemas.designs import DesignSchema

DEFAULT_EXAMINEES = 2000
MAX_EXAMINEES = 5_000_000
MAX_DESIGNS = 6

_SEED: dict[str, Any] = {"validate": validate.Range(0, 2**63 - 1), "metadata": doc("Default: 0.")}
_TOGETHER: dict[str, Any] = {
    "validate": validate.Range(1, MAX_EXAMINEES),
    "metadata": doc("How many examinees sit the test at the same time. Default: a whole cohort."),
}


class SimulatedDesignSchema(DesignSchema):
    """A test's design, on the bank that is being simulated."""

    bank = name(metadata=doc("Ignored."))

    @validates_schema
    def is_a_test(self, design: dict[str, Any], **_: Any) -> None:
        if design["mode"] != "test":
            raise ValidationError("Only tests can be simulated, not practice.", "mode")


class SimulationQuerySchema(Schema):
    """The options that go with a file of responses."""

    seed = fields.Integer(**_SEED)
    together = fields.Integer(**_TOGETHER)


class SimulationRequestSchema(Schema):
    seed = Integer(**_SEED)
    together = Integer(**_TOGETHER)
    examinees = Integer(
        validate=validate.Range(1, MAX_EXAMINEES),
        metadata=doc(f"How many to generate. Default: {DEFAULT_EXAMINEES}."),
    )
    mean = Number(
        validate=validate.Range(-20, 20),
        metadata=doc("Of their abilities. Default: the bank's population."),
    )
    sd = Number(
        validate=validate.Range(0, 10),
        metadata=doc("Of their abilities. Default: the bank's population."),
    )
    responses = fields.String(
        metadata=doc("Real examinees in place of generated ones: the text of a response file.")
    )
    compare = fields.List(
        fields.Nested(SimulatedDesignSchema),
        validate=validate.Length(max=MAX_DESIGNS - 1),
        metadata=doc("Other designs to try on the same bank and examinees. `title` names each."),
    )

    @validates_schema
    def one_kind_of_examinee(self, asked: dict[str, Any], **_: Any) -> None:
        if "responses" in asked and (given := asked.keys() & {"examinees", "mean", "sd"}):
            detail = "This is for generated examinees, and real responses were given."
            raise ValidationError({key: [detail] for key in given})
