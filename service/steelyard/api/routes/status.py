"""Service status."""

from typing import Any

from steelyard.api.routing import Call, route
from steelyard.schemas.common import StatusSchema
from steelyard.schemas.status import ReadinessSchema
from steelyard.store.connection.readiness import find_degradation


@route("GET", "/healthz", access="public", response=StatusSchema)
def check_health(call: Call) -> Any:
    """Whether this worker is alive."""
    return {"status": "ok"}


@route("GET", "/readyz", access="public", response=ReadinessSchema)
def check_readiness(call: Call) -> Any:
    """Whether this worker can store answers."""
    detail = find_degradation(call.service.database)
    return {"status": "degraded", "detail": detail} if detail else {"status": "ok"}
