"""The client of a platform's score service (LTI Assignment and Grade Services 2.0)."""

import secrets
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import orjson

from steelyard.app.events import deliveries, http_client
from steelyard.app.integrations.lti import platforms, tool
from steelyard.app.service import Service
from steelyard.app.timestamps import rfc3339
from steelyard.schemas.integrations.lti import SCORE_SCOPE
from steelyard.store.records import Record

SCORE_MAXIMUM = 100

_CANVAS_SUBMISSION = "https://canvas.instructure.com/lti/submission"
_OPEN_EDX_PATH = "/api/lti_consumer/"
_TOKEN_MARGIN = 60


class LineItemMissing(http_client.Failed):
    """The platform answered 404 or 410 for the line item."""


class Score(NamedTuple):
    """`grade` is from 0 to 1, or None to clear the stored one. Times are seconds since 1970."""

    user: str
    timestamp: float
    grade: float | None
    comment: str | None
    submitted_at: float | None = None
    is_new_submission: bool = False


def post_score(
    service: Service, tenant: str, platform: Record, line_item: str, score: Score
) -> None:
    """Return once the platform holds this score or a later one."""
    address = urlsplit(line_item)
    if score.grade is None and _OPEN_EDX_PATH in address.path:
        # Open edX accepts a score without a value, but leaves the old one in its gradebook.
        score = score._replace(grade=0.0)
    url = address._replace(path=address.path.rstrip("/") + "/scores").geturl()
    headers = {
        "Authorization": f"Bearer {_access_token(service, tenant, platform)}",
        "Content-Type": "application/vnd.ims.lis.v1.score+json",
    }
    body = orjson.dumps(_serialize_score(score))
    reply = http_client.send(service.settings, "POST", url, headers=headers, body=body)
    if reply.ok or reply.status == 409 or (reply.status == 400 and _is_superseded(reply.body)):
        return
    if reply.status in (400, 422):
        raise deliveries.Rejected(
            f"The platform refused the grade ({reply.status}). The user may not be a student "
            "there, or the assignment may be unpublished or out of attempts."
        )
    if reply.status in (404, 410):
        raise LineItemMissing(
            f"The platform has no such line item ({reply.status}). If the activity's grading was "
            "changed, any launch of it resends the grades."
        )
    _tokens(service).pop(_client(tenant, platform), None)
    raise http_client.Failed(f"The platform answered {reply.status}.")


def _is_superseded(error_body: bytes) -> bool:
    """Canvas and Open edX answer 400 to an outdated timestamp, and Canvas to a bad submitted_at."""
    return b"timestamp" in error_body.lower() and b"submitted_at" not in error_body


def _serialize_score(score: Score) -> Record:
    body: Record = {
        "userId": score.user,
        "timestamp": _format_time(score.timestamp),
        "activityProgress": "Initialized",
        "gradingProgress": "NotReady",
        _CANVAS_SUBMISSION: {"new_submission": score.is_new_submission},
    }
    if score.grade is not None:
        body |= {
            "scoreGiven": round(score.grade * SCORE_MAXIMUM, 2),
            "scoreMaximum": SCORE_MAXIMUM,
            "activityProgress": "Completed",
            "gradingProgress": "FullyGraded",
        }
    if score.submitted_at is not None:
        body["submission"] = {"submittedAt": _format_time(score.submitted_at)}
    return body | ({"comment": score.comment} if score.comment else {})


def _format_time(seconds: float) -> str:
    return rfc3339(seconds).replace("Z", "+00:00")


def _tokens(service: Service) -> dict[tuple[str, ...], tuple[str, float]]:
    tokens: dict[tuple[str, ...], tuple[str, float]] = service.memo.setdefault(__name__, {})
    return tokens


def _client(tenant: str, platform: Record) -> tuple[str, ...]:
    return tenant, platforms.identity(platform), platform["token_url"]


def _access_token(service: Service, tenant: str, platform: Record) -> str:
    token, expires = _tokens(service).get(_client(tenant, platform), ("", 0.0))
    if service.clock() < expires:
        return token
    claims = {
        **dict.fromkeys(("iss", "sub"), platform["client_id"]),
        "aud": platform.get("token_audience", platform["token_url"]),
        "jti": secrets.token_urlsafe(16),
    }
    form = {
        "grant_type": "client_credentials",
        "scope": SCORE_SCOPE,
        "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        "client_assertion": tool.sign(service, tenant, claims),
    }
    granted = platforms.fetch(
        service,
        "POST",
        platform["token_url"],
        "an access token",
        headers={"Content-Type": "application/x-www-form-urlencoded"},
        body=urlencode(form).encode(),
    )
    token, life = str(granted.get("access_token")), granted.get("expires_in")
    expires = service.clock() + (life if isinstance(life, int | float) else 0) - _TOKEN_MARGIN
    _tokens(service)[_client(tenant, platform)] = token, expires
    return token
