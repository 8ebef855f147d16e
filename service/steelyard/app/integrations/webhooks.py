"""Telling a platform that a result is in or has changed, signed as Standard Webhooks."""

import hmac
import secrets
from base64 import b64decode, b64encode
from typing import Any

import orjson

from steelyard.app import audit
from steelyard.app.caller import Caller
from steelyard.app.designs import compiled_tests
from steelyard.app.events import deliveries, http_client, outbox
from steelyard.app.pagination import Page, paged
from steelyard.app.service import Service
from steelyard.app.sessions import lifecycle, session_views
from steelyard.app.timestamps import rfc3339
from steelyard.errors import Conflict, NotFound, TooLarge
from steelyard.schemas.integrations.webhooks import SECRET_PREFIX
from steelyard.store import webhooks as store
from steelyard.store.records import Record

MAX_WEBHOOKS = 20
# How long a replaced secret goes on signing, so that a receiver can change over without a gap.
OLD_SECRET_SECONDS = 86_400


def define(service: Service, caller: Caller, name: str, asked: dict[str, Any]) -> dict[str, Any]:
    """Make or change a webhook. It keeps its secret unless a new one is given."""
    http_client.check(service.settings, asked["url"])
    now, existing = service.clock(), store.read_webhooks(service.database, caller.tenant)
    old = existing.get(name)
    if old is None and len(existing) >= MAX_WEBHOOKS:
        raise TooLarge(f"A tenant has at most {MAX_WEBHOOKS} webhooks.")
    fresh = SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()
    new = (old or {"id": name, "secret": fresh, "created_at": rfc3339(now)}) | asked
    if old and new["secret"] != old["secret"]:
        new["replaced"] = {"secret": old["secret"], "until": now + OLD_SECRET_SECONDS}
    _swap(service, caller, name, old, new)
    return {**_view(new), "secret": new["secret"]}


def get(service: Service, tenant: str, name: str) -> dict[str, Any]:
    return _view(_find(service, tenant, name))


def page(service: Service, tenant: str, cursor: str | None, limit: int) -> Page:
    found = store.read_webhooks(service.database, tenant)
    return paged([found[name] for name in sorted(found)], cursor, limit, _view)


def delete(service: Service, caller: Caller, name: str) -> None:
    _swap(service, caller, name, _find(service, caller.tenant, name), None)


def ping(service: Service, tenant: str, name: str) -> dict[str, Any]:
    """Send a signed event now, once, and say how it went."""
    webhook = _find(service, tenant, name)
    event = {"type": "webhook.ping", "timestamp": rfc3339(service.clock()), "data": {"id": name}}
    try:
        _post(service, webhook, "msg_" + secrets.token_hex(12), event)
    except http_client.Failed as error:
        return {"delivered": False, "error": str(error)}
    return {"delivered": True, "error": None}


def consume(service: Service, batch: outbox.Batch) -> None:
    """Queue each event for each webhook that wants it."""
    tenant = batch.bank.tenant
    for name, webhook in store.read_webhooks(service.database, tenant).items():
        for event in batch.events:
            kind = "session.finished" if event.kind == "refinished" else f"session.{event.kind}"
            session = event.session
            if kind not in webhook["events"]:
                continue
            test = compiled_tests.test_of(service, session).name
            if webhook["tests"] is None or test in webhook["tests"]:
                # A stream entry's id begins with its time in milliseconds.
                at = rfc3339(int(event.id.partition("-")[0]) / 1_000)
                payload = {"webhook": name, "type": kind, "at": at, "session": session.id}
                occasion = f"{session.id} {event.id}"
                deliveries.enqueue(service, tenant, "webhook", name, occasion, payload)


@deliveries.sender("webhook")
def _send(service: Service, delivery: deliveries.Delivery) -> None:
    payload = delivery.payload
    webhook = store.find_webhook(service.database, delivery.tenant, payload["webhook"])
    if webhook is None:
        return
    data: dict[str, Any] = {"id": payload["session"], "removed": True}
    if session := lifecycle.find(service, payload["session"]):
        if session.ending is None and payload["type"] != "session.reopened":
            return  # reopened since: it has no result to report, and its next ending is sent
        data = session_views.summary(compiled_tests.test_of(service, session), session)
        data["revision"] = session.revision
    event = {"type": payload["type"], "timestamp": payload["at"], "data": data}
    _post(service, webhook, delivery.id, event)


def signature(secret: str, message_id: str, timestamp: int, body: bytes) -> str:
    key = b64decode(secret.removeprefix(SECRET_PREFIX))
    signed = f"{message_id}.{timestamp}.".encode() + body
    return "v1," + b64encode(hmac.digest(key, signed, "sha256")).decode()


def _post(service: Service, webhook: Record, message_id: str, event: dict[str, Any]) -> None:
    body, now = orjson.dumps(event), int(service.clock())
    in_use = [webhook["secret"]]
    if (replaced := webhook.get("replaced")) and now < replaced["until"]:
        in_use.append(replaced["secret"])
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(now),
        "webhook-signature": " ".join(signature(key, message_id, now, body) for key in in_use),
    }
    url = webhook["url"]
    reply = http_client.send(service.settings, "POST", url, headers=headers, body=body, max_reply=0)
    if not reply.ok:
        hint = " Redirects are not followed." if 300 <= reply.status < 400 else ""
        raise http_client.Failed(f"The receiver answered {reply.status}.{hint}")


def _find(service: Service, tenant: str, name: str) -> Record:
    webhook = store.find_webhook(service.database, tenant, name)
    if webhook is None:
        raise NotFound(f"There is no webhook named {name!r}.")
    return webhook


def _swap(
    service: Service, caller: Caller, name: str, old: Record | None, new: Record | None
) -> None:
    if not store.swap_webhook(service.database, caller.tenant, name, old, new):
        raise Conflict(f"Someone else has just changed the webhook {name!r}. Try again.")
    if new != old:
        audit.record(service, caller, "webhook.defined" if new else "webhook.deleted", name)


def _view(webhook: Record) -> dict[str, Any]:
    return {field: webhook[field] for field in ("id", "url", "events", "tests", "created_at")}
