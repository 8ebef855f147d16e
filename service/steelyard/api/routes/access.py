"""Keys and audit."""

from typing import Any

from steelyard.api.routing import Call, route
from steelyard.app import audit
from steelyard.app.auth import authentication
from steelyard.app.pagination import paged
from steelyard.schemas.access import AuditEntrySchema, KeySchema, NewKeySchema
from steelyard.schemas.common import PageQuerySchema, page_of


@route("POST", "/v1/keys", body=NewKeySchema, response=KeySchema, status=201)
def create_key(call: Call) -> Any:
    """Make a key.

    A tenant exists as soon as it has a key.
    """
    return authentication.create_key(call.service, call.caller, authentication.NewKey(**call.body))


@route("GET", "/v1/keys", query=PageQuerySchema, response=page_of(KeySchema))
def list_keys(call: Call) -> Any:
    """List keys, without their secrets."""
    return paged(authentication.list_keys(call.service, call.caller), **call.query, view=dict)


@route("DELETE", "/v1/keys/{key}", status=204)
def revoke_key(call: Call, key: str) -> None:
    """Revoke a key by its id.

    Every worker refuses it within two seconds.
    """
    authentication.revoke_key(call.service, call.caller, key)


@route("GET", "/v1/audit", query=PageQuerySchema, response=page_of(AuditEntrySchema))
def list_audit(call: Call) -> Any:
    """Who changed what, newest first."""
    return audit.page(call.service, call.tenant, **call.query)
