"""Faults in the binding's `imsx_StatusInfo` form."""

import logging

from flask import Response
from werkzeug.exceptions import HTTPException

from steelyard.api import problems
from steelyard.api.routing import json_response
from steelyard.errors import InvalidInput, SteelyardError

_SHOWN_ERRORS = 20
# The binding knows neither 409 nor 422. Its only conflict is a test that admits no new session.
_STATUSES = {409: 403, 422: 400}
_CODES = {
    401: "unauthorisedrequest",
    403: "forbidden",
    404: "unknownobject",
    429: "server_busy",
    500: "internal_server_error",
    503: "server_busy",
}

log = logging.getLogger(__name__)


def status_info(error: Exception) -> Response:
    if isinstance(error, SteelyardError):
        status, description = problems.kind_of(error)[0], _described(error)
        status = _STATUSES.get(status, status)
    elif isinstance(error, HTTPException):
        status, description = error.code or 500, error.description or error.name
    else:
        log.error("Unhandled error", exc_info=error)
        status, description = 500, "The cause is in the service's log."
    minor = {
        "imsx_codeMinorFieldName": "Steelyard",
        "imsx_codeMinorFieldValue": _CODES.get(status, "invaliddata"),
    }
    document = {
        "imsx_codeMajor": "unsupported" if status == 405 else "failure",
        "imsx_severity": "error",
        "imsx_description": description,
        "imsx_codeMinor": {"imsx_codeMinorField": [minor]},
    }
    response = json_response(document, status)
    response.headers.update(problems.headers_for(status))
    if isinstance(error, HTTPException):
        response.headers.extend(header for header in error.get_headers() if header[0] == "Allow")
    return problems.add_retry_after(response, error)


def _described(error: SteelyardError) -> str:
    if not isinstance(error, InvalidInput) or not error.errors:
        return str(error)
    faults = error.errors[:_SHOWN_ERRORS]
    return " ".join(f"{pointer or 'The body'}: {detail}" for pointer, detail in faults)
