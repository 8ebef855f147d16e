"""OAuth 2 client credentials for the CAT binding. A client is an API key: its id and its secret."""

import secrets
from typing import Any, NamedTuple

from steelyard.app.auth import authentication, rate_limits
from steelyard.app.caller import Caller
from steelyard.app.service import Service
from steelyard.errors import Forbidden, Unauthorized
from steelyard.store import api_keys, tokens

LIFETIME = 3_600
API, CONFIGURE, DELIVER = (
    f"https://purl.imsglobal.org/cat/v1p0/scope/{name}" for name in ("api", "configure", "deliver")
)

_TOKEN_PREFIX = "sycat_"
_SCOPES_OF_KEY = {"manage": (API, CONFIGURE, DELIVER), "deliver": (DELIVER,)}
_REMEMBERED_TOKENS = 10_000


class _Check(NamedTuple):
    caller: Caller
    scopes: list[str]
    made: float
    good_until: float


def issue(service: Service, client_id: str, secret: str, asked: list[str]) -> dict[str, Any]:
    """Grant those of the scopes that the key has; if none is asked for, all of them."""
    fingerprint = api_keys.compute_fingerprint(secret)
    caller = authentication.by_fingerprint(service, fingerprint)
    if client_id != caller.id:
        raise Unauthorized("The client id must be the id of the key that is the secret.")
    rate_limits.check(service, caller.id)
    allowed = _SCOPES_OF_KEY[caller.scope]
    granted = [scope for scope in allowed if scope in asked or API in asked or not asked]
    if not granted:
        raise Forbidden(f"This key can have these scopes: {' '.join(allowed)}")
    token = _TOKEN_PREFIX + secrets.token_urlsafe(32)
    grant = {"key": fingerprint, "scopes": granted, "expires": service.clock() + LIFETIME}
    tokens.add_token(service.database, token, grant, LIFETIME)
    return {
        "access_token": token,
        "token_type": "Bearer",
        "expires_in": LIFETIME,
        "scope": " ".join(granted),
    }


def authorize(service: Service, bearer: str, scope: str) -> Caller:
    """`bearer` is a token or an API key."""
    if bearer.startswith(_TOKEN_PREFIX):
        check = _checked(service, bearer)
        caller, allowed = check.caller, scope in check.scopes
    else:
        caller = authentication.authenticate(service, bearer)
        allowed = scope in _SCOPES_OF_KEY[caller.scope]
    rate_limits.check(service, caller.id)
    if not allowed:
        raise Forbidden(f"This needs the scope {scope}.")
    return caller


def _checked(service: Service, token: str) -> _Check:
    """The key is looked up again as often as for any call, so revoking it ends its tokens."""
    now = service.clock()
    remembered: dict[str, _Check] = service.memo.setdefault(__name__, {})
    if (check := remembered.get(token)) and check.made <= now < check.good_until:
        return check
    grant = tokens.find_token(service.database, token)
    if grant is None or now >= grant["expires"]:
        raise Unauthorized("This token is unknown, or has expired.")
    caller = authentication.by_fingerprint(service, grant["key"])
    if len(remembered) >= _REMEMBERED_TOKENS:
        remembered.clear()
    good_until = min(now + authentication.KEY_CHECK_SECONDS, grant["expires"])
    check = remembered[token] = _Check(caller, grant["scopes"], now, good_until)
    return check
