"""Webhooks and deliveries."""

from typing import Any

from steelyard.api.routing import Call, new_name, route
from steelyard.app.events import deliveries
from steelyard.app.integrations import webhooks
from steelyard.schemas.common import PageQuerySchema, page_of
from steelyard.schemas.integrations.webhooks import (
    DeliveryQuerySchema,
    DeliverySchema,
    NewWebhookSchema,
    PingSchema,
    RetriedSchema,
    WebhookSchema,
)


@route("GET", "/v1/webhooks", query=PageQuerySchema, response=page_of(WebhookSchema))
def list_webhooks(call: Call) -> Any:
    """List webhooks, without their secrets."""
    return webhooks.page(call.service, call.tenant, **call.query)


@route("PUT", "/v1/webhooks/{webhook}", body=NewWebhookSchema, response=WebhookSchema)
def define_webhook(call: Call, webhook: str) -> Any:
    """Make or change a webhook.

    The answer holds the secret that signs its events. Queued events go to the new URL.
    """
    return webhooks.define(call.service, call.caller, new_name(webhook), call.body)


@route("GET", "/v1/webhooks/{webhook}", response=WebhookSchema)
def get_webhook(call: Call, webhook: str) -> Any:
    """Read a webhook, without its secret."""
    return webhooks.get(call.service, call.tenant, webhook)


@route("DELETE", "/v1/webhooks/{webhook}", status=204)
def delete_webhook(call: Call, webhook: str) -> None:
    """Delete a webhook. Its queued events are not sent."""
    webhooks.delete(call.service, call.caller, webhook)


@route("POST", "/v1/webhooks/{webhook}/ping", response=PingSchema)
def ping_webhook(call: Call, webhook: str) -> Any:
    """Send a signed `webhook.ping` event now, and say whether it arrived."""
    return webhooks.ping(call.service, call.tenant, webhook)


@route("GET", "/v1/deliveries", query=DeliveryQuerySchema, response=page_of(DeliverySchema))
def list_deliveries(call: Call) -> Any:
    """List the webhook events and grades that have not arrived, oldest first."""
    return deliveries.page(call.service, call.tenant, **call.query)


@route("POST", "/v1/deliveries/retry", response=RetriedSchema)
def retry_failed_deliveries(call: Call) -> Any:
    """Send again all that were given up."""
    return {"deliveries": deliveries.retry_failed(call.service, call.caller)}


@route("POST", "/v1/deliveries/{delivery}/retry", response=DeliverySchema)
def retry_delivery(call: Call, delivery: str) -> Any:
    """Send one now, whether it is waiting or was given up."""
    return deliveries.retry(call.service, call.caller, delivery)


@route("DELETE", "/v1/deliveries/{delivery}", status=204)
def discard_delivery(call: Call, delivery: str) -> None:
    """Drop one without sending it."""
    deliveries.discard(call.service, call.caller, delivery)
