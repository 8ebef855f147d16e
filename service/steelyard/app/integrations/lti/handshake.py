"""Login and launch: proving that a platform sent this person, in this browser, just now."""

import hmac
import secrets
from typing import Any, NamedTuple
from urllib.parse import urlencode

import jwt

from steelyard.app.integrations.lti import platforms, tool
from steelyard.app.service import Service
from steelyard.errors import Forbidden, InvalidInput
from steelyard.schemas.base import load
from steelyard.schemas.integrations.lti import LaunchClaimsSchema
from steelyard.store.lti import ExpiringRecordStore
from steelyard.store.records import Record

LEEWAY_SECONDS = 60
LOGINS = ExpiringRecordStore("login", 600)

_KEY_SETS = ExpiringRecordStore("key-set", 3_600)
_REFETCHES = ExpiringRecordStore("refetch", 5)
_PARAMETERS = ("iss", "client_id", "login_hint", "lti_message_hint", "target_link_uri")


class Login(NamedTuple):
    """The browser must keep `proof`, and show it again when it brings the launch."""

    state: str
    proof: str
    redirect: str


def begin(service: Service, tenant: str, asked: dict[str, str], base_url: str) -> Login:
    if not asked.get("iss") or not asked.get("login_hint"):
        raise InvalidInput("An LTI login needs iss and login_hint. Open this from your course.")
    platform = platforms.of_login(service, tenant, asked["iss"], asked.get("client_id") or None)
    login = {
        "platform": platforms.identity(platform),
        "nonce": secrets.token_urlsafe(24),
        "proof": secrets.token_urlsafe(24),
        "asked": {name: asked[name] for name in _PARAMETERS if name in asked},
        "storage": asked.get("lti_storage_target"),
        "authorization_url": platform["authorization_url"],
    }
    state = LOGINS.put(service.database, tenant, login)
    query: dict[str, Any] = {
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": platform["client_id"],
        "redirect_uri": tool.addresses(base_url, tenant)["launch_url"],
        "state": state,
        "nonce": login["nonce"],
        **{name: asked[name] for name in ("login_hint", "lti_message_hint") if name in asked},
    }
    url = platform["authorization_url"]
    return Login(state, login["proof"], f"{url}{'&' if '?' in url else '?'}{urlencode(query)}")


def pending(service: Service, tenant: str, state: str) -> Record:
    return _or_spent(LOGINS.get(service.database, tenant, state))


def complete(
    service: Service, tenant: str, state: str, proof: str, id_token: str
) -> tuple[Record, Record]:
    """The platform and the launch's claims. The state and its nonce are spent, come what may."""
    login = _or_spent(LOGINS.take(service.database, tenant, state))
    if not hmac.compare_digest(proof.encode(), login["proof"].encode()):
        raise Forbidden("This launch was begun in another browser.")
    platform = platforms.by_identity(service, tenant, login["platform"])
    try:
        claims = _verified(service, tenant, platform, id_token)
    except jwt.PyJWTError as error:
        raise Forbidden(f"The platform's launch cannot be accepted: {error}.") from None
    if claims["nonce"] != login["nonce"]:
        raise Forbidden("This launch answers another login.")
    audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
    if claims.get("azp", audiences[0] if len(audiences) == 1 else None) != platform["client_id"]:
        raise Forbidden("This launch is meant for another tool.")
    launch = load(LaunchClaimsSchema(), claims)
    if launch["deployment"] not in platform.get("deployment_ids", [launch["deployment"]]):
        raise Forbidden(f"The deployment {launch['deployment']} is not registered.")
    return platform, launch


def _or_spent(login: Record | None) -> Record:
    if login is None:
        raise Forbidden("This launch has been used or has expired. Open it again from your course.")
    return login


def _verified(service: Service, tenant: str, platform: Record, id_token: str) -> dict[str, Any]:
    key = _platform_key(service, tenant, platform, jwt.get_unverified_header(id_token).get("kid"))
    return jwt.decode(
        id_token,
        jwt.PyJWK(key, "RS256"),
        algorithms=["RS256"],
        audience=platform["client_id"],
        issuer=platform["issuer"],
        leeway=LEEWAY_SECONDS,
        options={"require": ["exp", "iat", "nonce"]},
    )


def _platform_key(service: Service, tenant: str, platform: Record, kid: str | None) -> Record:
    """An unknown key may be a new one, so the set is fetched again, but not at every asking."""
    url, database = platform["keys_url"], service.database
    known = _KEY_SETS.get(database, tenant, url)
    if known is None or (_key_in(known, kid) is None and _REFETCHES.claim(database, tenant, url)):
        known = {"keys": platforms.fetch(service, "GET", url, "its keys").get("keys")}
        _KEY_SETS.put(database, tenant, known, url)
    if (key := _key_in(known, kid)) is None:
        raise Forbidden("The launch is signed with a key that the platform does not publish.")
    return key


def _key_in(key_set: Record, kid: str | None) -> Record | None:
    keys = key_set["keys"] if isinstance(key_set["keys"], list) else []
    return next((key for key in keys if isinstance(key, dict) and key.get("kid") == kid), None)
