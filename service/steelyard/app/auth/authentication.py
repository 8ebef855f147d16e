"""Who is calling: API keys, their tenants and their scopes."""

import hmac
import secrets
from typing import Any, NamedTuple

from steelyard.app import audit
from steelyard.app.caller import Caller
from steelyard.app.service import Service
from steelyard.app.timestamps import rfc3339
from steelyard.errors import Forbidden, NotFound, TooLarge, Unauthorized
from steelyard.store import api_keys

FIRST_TENANT = "default"
OPERATOR = Caller(FIRST_TENANT, "manage", "admin", operator=True)
KEY_CHECK_SECONDS = 2.0
MAX_KEYS = 1_000

_REMEMBERED_CALLERS = 10_000


class NewKey(NamedTuple):
    name: str
    scope: str
    tenant: str | None = None


def authenticate(service: Service, secret: str) -> Caller:
    """A worker trusts a check for KEY_CHECK_SECONDS, so revoking takes at most that long."""
    now = service.clock()
    remembered = service.callers.get(secret)
    if remembered is not None and 0 <= now - remembered[0] < KEY_CHECK_SECONDS:
        caller: Caller = remembered[1]
        return caller
    caller = by_fingerprint(service, api_keys.compute_fingerprint(secret))
    if len(service.callers) >= _REMEMBERED_CALLERS:
        service.callers.clear()
    service.callers[secret] = (now, caller)
    return caller


def by_fingerprint(service: Service, fingerprint: str) -> Caller:
    admin_key = service.settings.admin_key
    if admin_key and hmac.compare_digest(fingerprint, api_keys.compute_fingerprint(admin_key)):
        return OPERATOR
    key = api_keys.find_api_key(service.database, fingerprint)
    if key is None:
        raise Unauthorized("This key is unknown, or has been revoked.")
    return Caller(key["tenant"], key["scope"], key["id"])


def create_key(service: Service, caller: Caller, new: NewKey) -> dict[str, Any]:
    """The secret is in this answer and nowhere else."""
    tenant = new.tenant or caller.tenant
    if tenant != caller.tenant and not caller.operator:
        raise Forbidden("Only the admin key makes keys for another tenant.")
    stored = api_keys.read_api_keys(service.database).values()
    if sum(key["tenant"] == tenant for key in stored) >= MAX_KEYS:
        raise TooLarge(f"A tenant has at most {MAX_KEYS:,} keys. Revoke some.")
    secret = "sy_" + secrets.token_urlsafe(32)
    key = {
        "id": "k" + secrets.token_hex(8),
        "name": new.name,
        "tenant": tenant,
        "scope": new.scope,
        "created_at": rfc3339(service.clock()),
    }
    api_keys.add_api_key(service.database, secret, key)
    audit.record(service, caller._replace(tenant=tenant), "key.created", key["id"])
    return {**key, "key": secret}


def list_keys(service: Service, caller: Caller) -> list[dict[str, Any]]:
    return sorted(_visible_keys(service, caller).values(), key=lambda key: key["created_at"])


def revoke_key(service: Service, caller: Caller, key_id: str) -> None:
    for fingerprint, key in _visible_keys(service, caller).items():
        if key["id"] == key_id:
            api_keys.remove_api_key(service.database, fingerprint)
            service.callers.clear()
            audit.record(service, caller._replace(tenant=key["tenant"]), "key.revoked", key_id)
            return
    raise NotFound(f"There is no key with the id {key_id!r}.")


def _visible_keys(service: Service, caller: Caller) -> dict[str, dict[str, Any]]:
    return {
        fingerprint: key
        for fingerprint, key in api_keys.read_api_keys(service.database).items()
        if caller.operator or key["tenant"] == caller.tenant
    }
