"""Field testing."""

from typing import Any

from steelyard.api.routing import Call, route
from steelyard.app.banks import bank_queries
from steelyard.app.item_ratings import promotion
from steelyard.schemas.common import page_of
from steelyard.schemas.trials import (
    PromotionRequestSchema,
    PromotionSchema,
    TrialQuerySchema,
    TrialSchema,
)


@route("GET", "/v1/banks/{bank}/trials", query=TrialQuerySchema, response=page_of(TrialSchema))
def list_trials(call: Call, bank: str) -> Any:
    """List trial items with their rating, fit and readiness."""
    return promotion.page(
        call.service, bank_queries.get(call.service, call.tenant, bank), **call.query
    )


@route(
    "POST",
    "/v1/banks/{bank}/promotions",
    body=PromotionRequestSchema,
    response=PromotionSchema,
    headers=["If-Match"],
)
def promote_trials(call: Call, bank: str) -> Any:
    """Make scored items of trial items that are ready.

    Their ratings are frozen in a new version of the bank. If none is ready, nothing changes.
    """
    return promotion.promote(
        call.service, call.caller, bank, **call.body, expected_version=call.expected_version
    )
