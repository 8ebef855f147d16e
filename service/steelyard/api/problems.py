"""Every fault as an RFC 9457 problem document."""

import logging
import math
from typing import Any

import orjson
from flask import Flask, Response
from werkzeug.exceptions import HTTPException

from steelyard import errors

MEDIA_TYPE = "application/problem+json"

KINDS: dict[type[errors.SteelyardError], tuple[int, str]] = {
    errors.Unauthorized: (401, "Unauthorized"),
    errors.Forbidden: (403, "Forbidden"),
    errors.NotFound: (404, "Not found"),
    errors.Conflict: (409, "Conflict"),
    errors.PreconditionFailed: (412, "Precondition failed"),
    errors.TooLarge: (413, "Too large"),
    errors.InvalidInput: (422, "Invalid input"),
    errors.RateLimited: (429, "Rate limited"),
    errors.Unavailable: (503, "Unavailable"),
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}

log = logging.getLogger(__name__)


def kind_of(error: errors.SteelyardError) -> tuple[int, str]:
    """The HTTP status and title of a fault."""
    return next((KINDS[k] for k in KINDS if isinstance(error, k)), (422, "Invalid input"))


def headers_for(status: int) -> dict[str, str]:
    return _HEADERS.get(status, {})


def add_retry_after(response: Response, error: Exception) -> Response:
    """Set `Retry-After` to the error's `retry_after`, rounded up to whole seconds."""
    if seconds := getattr(error, "retry_after", None):
        response.headers["Retry-After"] = str(math.ceil(seconds))
    return response


def problem(status: int, title: str, detail: str, **more: Any) -> Response:
    kind = title.lower().replace(" ", "-")
    document = {"type": f"urn:steelyard:{kind}", "title": title, "status": status, "detail": detail}
    body = orjson.dumps({**document, **more})
    return Response(body, status, headers_for(status), content_type=MEDIA_TYPE)


def register(app: Flask) -> None:
    @app.errorhandler(errors.SteelyardError)
    def known(error: errors.SteelyardError) -> Response:
        if isinstance(error, errors.InvalidInput):
            return problem(*kind_of(error), str(error), errors=[e._asdict() for e in error.errors])
        return add_retry_after(problem(*kind_of(error), str(error)), error)

    @app.errorhandler(HTTPException)
    def from_flask(error: HTTPException) -> Response:
        status = error.code or 500
        title = dict(KINDS.values()).get(status, error.name.capitalize())
        response = problem(status, title, error.description or title)
        response.headers.extend(h for h in error.get_headers() if h[0] == "Allow")
        return response

    @app.errorhandler(Exception)
    def unexpected(error: Exception) -> Response:
        log.error("Unhandled error", exc_info=error)
        return problem(500, "Internal server error", "The cause is in the service's log.")
