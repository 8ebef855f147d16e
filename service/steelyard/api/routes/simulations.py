"""Simulations."""

from typing import Any

from steelyard.api.routing import JSON, LARGE_BODY, Call, parse_json, route
from steelyard.errors import InvalidInput
from steelyard.schemas.analysis.simulations import SimulationQuerySchema, SimulationRequestSchema
from steelyard.schemas.base import load
from steelyard.schemas.jobs import JobSchema

_SIMULATION = SimulationRequestSchema()


@route(
    "POST",
    "/v1/tests/{test}/simulations",
    body=SimulationRequestSchema,
    upload=["text/csv", "application/octet-stream"],
    query=SimulationQuerySchema,
    response=JobSchema,
    status=202,
    max_body=LARGE_BODY // 4,
)
def start_simulation(call: Call, test: str) -> Any:
    """Simulate a test on generated examinees or on real responses.

    The body is JSON, or a file of responses with its options in the query. The job's result has
    the measures of the design, and its `report_url` a page of plots. No session is stored.
    """
    from steelyard.app.analysis import simulations

    data = call.data
    if JSON not in call.environ.get("CONTENT_TYPE", "") and data.lstrip()[:1] not in (b"", b"{"):
        return simulations.submit(call.service, call.tenant, test, call.query, data)
    if call.query:
        raise InvalidInput.at(next(iter(call.query)), "With JSON, options go in the body.")
    return simulations.submit(call.service, call.tenant, test, load(_SIMULATION, parse_json(data)))
