"""Registrations of platforms. One is identified by its issuer and its client id together."""

from typing import Any

import orjson

from steelyard.app import audit
from steelyard.app.caller import Caller
from steelyard.app.events import http_client
from steelyard.app.integrations.lti import tool
from steelyard.app.service import Service
from steelyard.errors import Conflict, Forbidden, NotFound, TooLarge
from steelyard.store import lti as store
from steelyard.store.keys import compute_digest
from steelyard.store.records import Record

MAX_PLATFORMS = 1_000


def identity(platform: Record) -> str:
    return qualified(platform["issuer"], platform["client_id"])


def qualified(*parts: str) -> str:
    """A name for ids that mean something only together, such as Moodle's small counters."""
    return compute_digest(orjson.dumps(parts))


def examinee_prefix(platform: Record) -> str:
    return f"lti:{identity(platform)[:12]}:"


def view(platform: Record) -> dict[str, Any]:
    return {**platform, "examinee_prefix": examinee_prefix(platform)}


def listed(service: Service, tenant: str) -> list[Record]:
    return sorted(store.read_platforms(service.database, tenant).values(), key=lambda p: p["id"])


def find_named(service: Service, tenant: str, name: str) -> Record | None:
    return next((platform for platform in listed(service, tenant) if platform["id"] == name), None)


def named(service: Service, tenant: str, name: str) -> Record:
    platform = find_named(service, tenant, name)
    if platform is None:
        raise NotFound(f"There is no LTI platform named {name!r}.")
    return platform


def by_identity(service: Service, tenant: str, wanted: str) -> Record:
    platform = store.read_platforms(service.database, tenant).get(wanted)
    if platform is None:
        raise Forbidden("This platform is no longer registered.")
    return platform


def of_login(service: Service, tenant: str, issuer: str, client_id: str | None) -> Record:
    found = [
        platform
        for platform in listed(service, tenant)
        if platform["issuer"] == issuer and client_id in (None, platform["client_id"])
    ]
    if len(found) > 1:
        raise Forbidden("This issuer has several registrations, so the login needs a client_id.")
    if not found:
        raise Forbidden(f"No platform is registered as {issuer} with the client id {client_id}.")
    return found[0]


def register(service: Service, caller: Caller, name: str, asked: Record) -> Record:
    for field in ("token_url", "keys_url"):
        http_client.check(service.settings, asked[field], f"/{field}")
    new, existing = {"id": name, **asked}, store.read_platforms(service.database, caller.tenant)
    old = existing.get(identity(new))
    if old and old["id"] != name:
        raise Conflict(f"That issuer and client id are already registered as {old['id']!r}.")
    if not old and any(platform["id"] == name for platform in existing.values()):
        raise Conflict(f"{name!r} has another issuer or client id. Delete it, or use a new name.")
    if not old and len(existing) >= MAX_PLATFORMS:
        raise TooLarge(f"A tenant has at most {MAX_PLATFORMS:,} LTI platforms.")
    tool.current_key(service, caller.tenant)
    _swap(service, caller, old, new)
    return new


def delete(service: Service, caller: Caller, name: str) -> None:
    _swap(service, caller, named(service, caller.tenant, name), None)


def _swap(service: Service, caller: Caller, old: Record | None, new: Record | None) -> None:
    platform = new or old
    assert platform is not None
    if not store.swap_platform(service.database, caller.tenant, identity(platform), old, new):
        raise Conflict("Someone else has just changed this registration. Try again.")
    audit.record(service, caller, "lti.registered" if new else "lti.deleted", platform["id"])


def fetch(service: Service, method: str, url: str, what: str, **request: Any) -> dict[str, Any]:
    """A JSON object from a platform. `what` names it in a fault."""
    reply = http_client.send(service.settings, method, url, **request)
    if not reply.ok:
        raise http_client.Failed(f"The platform answered {reply.status} to the request for {what}.")
    try:
        document = orjson.loads(reply.body)
    except orjson.JSONDecodeError:
        document = None
    if not isinstance(document, dict):
        raise http_client.Failed(f"The platform did not send {what} as a JSON object.")
    return document
