"""The health of a bank."""

from typing import Any

from steelyard.api.routing import Call, route
from steelyard.app.analysis import health
from steelyard.schemas.analysis.calibrations import HealthRequestSchema
from steelyard.schemas.jobs import JobSchema


@route("POST", "/v1/banks/{bank}/health", body=HealthRequestSchema, response=JobSchema, status=202)
def check_bank_health(call: Call, bank: str) -> Any:
    """Check a bank against the answers given to it.

    The job's result has each item's `verdict` and `flags`, with its fit, drift, options, DIF and
    exposure, and the bank's `reliability` and `coverage`. Its `report_url` shows them as a page.
    """
    return health.submit(call.service, call.tenant, bank, call.body)
