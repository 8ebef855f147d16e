"""Dynamic registration. It makes the service call out, so it needs an invitation, good once."""

from typing import Any
from urllib.parse import urlsplit

import orjson

from steelyard.app import audit
from steelyard.app.caller import Caller
from steelyard.app.integrations.lti import platforms, tool
from steelyard.app.service import Service
from steelyard.app.timestamps import rfc3339
from steelyard.errors import Conflict, Forbidden, InvalidInput
from steelyard.schemas.base import load
from steelyard.schemas.integrations.lti import (
    SCORE_SCOPE,
    TOOL_CONFIGURATION,
    OpenIdConfigurationSchema,
    PlatformSchema,
)
from steelyard.store.lti import ExpiringRecordStore
from steelyard.store.records import Record

_INVITATIONS = ExpiringRecordStore("invitation", 7 * 86_400)


def invite(service: Service, caller: Caller, asked: Record, base_url: str) -> dict[str, str]:
    _refuse_taken(service, caller.tenant, asked["platform"])
    tool.current_key(service, caller.tenant)
    expires = service.clock() + _INVITATIONS.ttl_seconds
    invitation = {**asked, "by": caller.id, "expires": expires}
    token = _INVITATIONS.put(service.database, caller.tenant, invitation)
    audit.record(service, caller, "lti.invited", asked["platform"])
    return {
        "url": f"{base_url}/lti/{caller.tenant}/register/{token}",
        "expires_at": rfc3339(expires),
    }


def accept(
    service: Service, tenant: str, token: str, address: str, bearer: str | None, base_url: str
) -> Record:
    """`address` is that of the platform's configuration, and `bearer` its registration token."""
    invitation = _INVITATIONS.take(service.database, tenant, token)
    if invitation is None or invitation["expires"] < service.clock():
        raise Forbidden("This invitation has been used or has expired. Ask for a new one.")
    try:
        _refuse_taken(service, tenant, invitation["platform"])
        asked = _introduce(service, tenant, address, bearer, base_url)
        if "tests" in invitation:
            asked["tests"] = invitation["tests"]
        caller = Caller.system(tenant, invitation["by"])
        return platforms.register(service, caller, invitation["platform"], asked)
    except Exception:
        _INVITATIONS.put(service.database, tenant, invitation, token)
        raise


def _refuse_taken(service: Service, tenant: str, name: str) -> None:
    if platforms.find_named(service, tenant, name):
        raise Conflict(f"There is already an LTI platform named {name!r}.")


def _introduce(
    service: Service, tenant: str, address: str, bearer: str | None, base_url: str
) -> Record:
    headers = {"Accept": "application/json"} | (
        {"Authorization": f"Bearer {bearer}"} if bearer else {}
    )
    fetched = platforms.fetch(service, "GET", address, "its configuration", headers=headers)
    found = {k: v for k, v in load(OpenIdConfigurationSchema(), fetched).items() if v is not None}
    if urlsplit(found["issuer"])[:2] != urlsplit(address)[:2]:
        raise InvalidInput(f"The configuration does not come from its issuer, {found['issuer']}.")
    answer = platforms.fetch(
        service,
        "POST",
        found.pop("registration_url"),
        "a registration",
        headers=headers | {"Content-Type": "application/json"},
        body=orjson.dumps(_description(base_url, tenant)),
    )
    asked: Record = load(PlatformSchema(), {**found, "client_id": answer.get("client_id")})
    return asked


def _description(base_url: str, tenant: str) -> dict[str, Any]:
    urls = tool.addresses(base_url, tenant)
    launch = urls["launch_url"]
    placements = ["assignment_selection", "link_selection"]
    return {
        "application_type": "web",
        "client_name": "Steelyard",
        "grant_types": ["client_credentials", "implicit"],
        "response_types": ["id_token"],
        "initiate_login_uri": urls["login_url"],
        "redirect_uris": [launch],
        "jwks_uri": urls["keys_url"],
        "token_endpoint_auth_method": "private_key_jwt",
        "scope": SCORE_SCOPE,
        TOOL_CONFIGURATION: {
            "domain": urlsplit(base_url).netloc,
            "target_link_uri": launch,
            "description": "Adaptive tests",
            "claims": ["iss", "sub", "name"],
            "messages": [
                {
                    "type": "LtiDeepLinkingRequest",
                    "target_link_uri": launch,
                    "placements": placements,
                }
            ],
            "https://canvas.instructure.com/lti/privacy_level": "name_only",
        },
    }
