"""Checking that a webhook's request came from the service."""

import hmac
import json
import time
from base64 import b64decode, b64encode
from collections.abc import Mapping

from steelyard_client.documents import Document
from steelyard_client.errors import BadSignature

TOLERANCE = 300


def verify_webhook(
    secret: str, headers: Mapping[str, str], body: bytes, now: float | None = None
) -> Document:
    """The event, if it is signed and recent. `body` must be the request's very bytes."""
    key = b64decode(secret.removeprefix("whsec_"))
    if not key:
        raise ValueError("The webhook's secret is empty.")
    sent = {name.lower(): value for name, value in headers.items()}
    timestamp = sent.get("webhook-timestamp", "")
    signed = f"{sent.get('webhook-id', '')}.{timestamp}.".encode() + body
    expected = b"v1," + b64encode(hmac.digest(key, signed, "sha256"))
    offered = sent.get("webhook-signature", "").encode().split()
    if not any(hmac.compare_digest(expected, signature) for signature in offered):
        raise BadSignature("The request is not signed with this secret.")
    if abs((time.time() if now is None else now) - int(timestamp)) > TOLERANCE:
        raise BadSignature("The request's time is over five minutes from this machine's.")
    event: Document = json.loads(body)
    return event
