"""The tool as a tenant's platforms know it: its addresses and its signing keys.

Each tenant has its own keys. With shared ones, one tenant could register another's client id and
be handed assertions that the other's platform accepts.
"""

from functools import lru_cache
from typing import Any

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from steelyard.app import audit
from steelyard.app.caller import Caller
from steelyard.app.service import Service
from steelyard.errors import Conflict
from steelyard.store import lti as store
from steelyard.store.keys import compute_digest
from steelyard.store.records import Record

OLD_KEY_SECONDS = 7 * 86_400
MESSAGE_SECONDS = 300
# A platform whose clock is a little behind would refuse a token from its future.
_BACKDATED_SECONDS = 10


def addresses(base_url: str, tenant: str) -> dict[str, str]:
    return {
        f"{part}_url": f"{base_url}/lti/{tenant}/{part}" for part in ("login", "launch", "keys")
    }


def view(service: Service, tenant: str, base_url: str) -> dict[str, str]:
    public = _private(current_key(service, tenant)["pem"]).public_key()
    pem = public.public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return {**addresses(base_url, tenant), "public_key": pem.decode()}


def current_key(service: Service, tenant: str) -> Record:
    while (stored := store.read_tool_keys(service.database, tenant)) is None:
        store.swap_tool_keys(service.database, tenant, None, {"keys": [_new_key()]})
    key: Record = stored["keys"][0]
    return key


def rotate(service: Service, caller: Caller) -> None:
    """A new key signs from now on. The old one stays published for OLD_KEY_SECONDS."""
    old = store.read_tool_keys(service.database, caller.tenant)
    until = service.clock() + OLD_KEY_SECONDS
    keys = [_new_key(), *({"until": until, **key} for key in _published(service, old))]
    if not store.swap_tool_keys(service.database, caller.tenant, old, {"keys": keys[:5]}):
        raise Conflict("Someone else has just rotated the keys.")
    audit.record(service, caller, "lti.keys_rotated", keys[0]["kid"])


def key_set(service: Service, tenant: str) -> dict[str, Any]:
    keys = []
    for key in _published(service, store.read_tool_keys(service.database, tenant)):
        jwk = jwt.algorithms.RSAAlgorithm.to_jwk(_private(key["pem"]).public_key(), as_dict=True)
        numbers = {part: jwk[part] for part in ("kty", "n", "e")}
        keys.append({**numbers, "kid": key["kid"], "alg": "RS256", "use": "sig"})
    return {"keys": keys}


def sign(service: Service, tenant: str, claims: dict[str, Any]) -> str:
    key, now = current_key(service, tenant), int(service.clock())
    timed = {**claims, "iat": now - _BACKDATED_SECONDS, "exp": now + MESSAGE_SECONDS}
    signing_key = jwt.Key.load(_private(key["pem"]), "RS256")
    return jwt.encode(timed, signing_key, "RS256", {"kid": key["kid"]})


def _published(service: Service, stored: Record | None) -> list[Record]:
    now = service.clock()
    return [key for key in (stored["keys"] if stored else ()) if key.get("until", now) >= now]


def _new_key() -> Record:
    pem = rsa.generate_private_key(65_537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return {"kid": compute_digest(pem), "pem": pem.decode()}


@lru_cache(maxsize=256)
def _private(pem: str) -> rsa.RSAPrivateKey:
    key = serialization.load_pem_private_key(pem.encode(), None)
    assert isinstance(key, rsa.RSAPrivateKey)
    return key
