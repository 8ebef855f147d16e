"""Texts."""

from typing import Any

from steelyard.api.routing import Call, route
from steelyard.schemas.analysis.texts import (
    MeasuredTextsSchema,
    TextLinkSchema,
    TextScaleSchema,
    TextsSchema,
)

_SCALE = "/v1/banks/{bank}/text-scale"
_MAX_BODY = 2**23


@route(
    "POST",
    "/v1/texts/measure",
    access="deliver",
    body=TextsSchema,
    response=MeasuredTextsSchema,
    max_body=_MAX_BODY,
)
def measure_texts(call: Call) -> Any:
    """Measure English texts, and say how well a reader would comprehend them."""
    from steelyard.app.analysis import texts

    return texts.measure(call.service, call.tenant, call.body)


@route("PUT", _SCALE, body=TextLinkSchema, response=TextScaleSchema, max_body=_MAX_BODY)
def link_text_scale(call: Call, bank: str) -> Any:
    """Put the text measure on a bank's scale."""
    from steelyard.app.analysis import texts

    return texts.link(call.service, call.caller, bank, call.body)


@route("GET", _SCALE, response=TextScaleSchema)
def get_text_scale(call: Call, bank: str) -> Any:
    """Read the constants that link the text measure to a bank."""
    from steelyard.app.analysis import texts

    return texts.scale_of(call.service, call.tenant, bank)


@route("DELETE", _SCALE, status=204)
def unlink_text_scale(call: Call, bank: str) -> None:
    """Remove a bank's link to the text measure."""
    from steelyard.app.analysis import texts

    texts.unlink(call.service, call.caller, bank)
