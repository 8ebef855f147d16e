"""Signing in to the console. A sign-in stands for a key, and ends when that key is revoked."""

import secrets

from steelyard.app.auth import authentication, rate_limits
from steelyard.app.caller import Caller
from steelyard.app.service import Service
from steelyard.errors import Forbidden, Unauthorized
from steelyard.store import api_keys, sign_ins

LIFE_SECONDS = 12 * 3_600


def new_cookie() -> str:
    return secrets.token_urlsafe(32)


def sign_in(service: Service, secret: str) -> str:
    """A new cookie for the holder of a manage key. The key itself is kept nowhere."""
    fingerprint = api_keys.compute_fingerprint(secret)
    caller = authentication.by_fingerprint(service, fingerprint)
    rate_limits.check(service, caller.id)
    if caller.scope != "manage":
        raise Forbidden("This key only delivers tests. The console needs a manage key.")
    cookie = new_cookie()
    record = {"key": fingerprint, "until": service.clock() + LIFE_SECONDS}
    sign_ins.add_login(service.database, cookie, record, LIFE_SECONDS)
    return cookie


def caller_of(service: Service, cookie: str) -> Caller | None:
    found = sign_ins.find_login(service.database, cookie)
    if found is None or service.clock() >= found["until"]:
        return None
    try:
        caller = authentication.by_fingerprint(service, found["key"])
    except Unauthorized:
        return None
    rate_limits.check(service, caller.id)
    return caller


def sign_out(service: Service, cookie: str) -> None:
    sign_ins.remove_login(service.database, cookie)
