"""The time limits of a test design."""

from typing import Any

from marshmallow import fields, post_load, validate

from steelyard.schemas.base import Integer, Number, Schema, doc

SECONDS = validate.Range(1, 30 * 86_400)


class TimingSchema(Schema):
    item_seconds = Number(validate=SECONDS)
    test_seconds = Number(validate=SECONDS)
    unreached = fields.String(
        validate=validate.OneOf(["wrong", "ignored"]),
        metadata=doc(
            "When test_seconds expire: `wrong`, the default, scores the rest of the test as 0; "
            "`ignored` scores only the items given, and needs complete_after for a decision."
        ),
    )
    complete_after = Integer(
        validate=validate.Range(1, 10_000),
        metadata=doc("A session that runs out of time with fewer scored items is incomplete."),
    )

    @post_load
    def set_default_penalty(self, timing: dict[str, Any], **_: Any) -> dict[str, Any]:
        return {"unreached": "wrong", **timing} if "test_seconds" in timing else timing
