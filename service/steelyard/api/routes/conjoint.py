"""Conjoint checks."""

from typing import Any

from steelyard.api.routing import Call, route
from steelyard.schemas.analysis.conjoint import ConjointOptionsSchema, CountsSchema
from steelyard.schemas.jobs import JobSchema

MAX_FILE = 2**25


@route(
    "POST",
    "/v1/conjoint-checks",
    body=CountsSchema,
    query=ConjointOptionsSchema,
    upload=["text/csv", "application/octet-stream"],
    response=JobSchema,
    status=202,
    max_body=MAX_FILE,
)
def check_conjoint(call: Call) -> Any:
    """Test single and double cancellation, as a job.

    The body is a table of counts, or a file of counts or of right-or-wrong responses.
    """
    from steelyard.app.analysis import conjoint  # scipy is slow to import

    return conjoint.submit(call.service, call.tenant, call.data, call.query)
