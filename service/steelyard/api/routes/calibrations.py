"""Calibrating a bank on its own log."""

from typing import Any

from steelyard.api.routing import LARGE_BODY, Call, route
from steelyard.app.analysis import calibrations
from steelyard.app.banks import bank_queries
from steelyard.schemas.analysis.calibrations import ApplicationSchema, CalibrationRequestSchema
from steelyard.schemas.banks import BankSchema
from steelyard.schemas.jobs import JobSchema


@route(
    "POST",
    "/v1/banks/{bank}/calibrations",
    body=CalibrationRequestSchema,
    response=JobSchema,
    status=202,
    max_body=LARGE_BODY // 16,
)
def start_calibration(call: Call, bank: str) -> Any:
    """Calibrate a bank on the answers given to it.

    The job changes nothing. Its result is a proposal: `changes` to items, each with `before` and
    `after`, the items `held_back` and why, the `model_comparison`, the examinees' `population`,
    and how the `scale` was kept.
    """
    return calibrations.submit(call.service, call.tenant, bank, call.body)


@route(
    "POST",
    "/v1/banks/{bank}/calibrations/{job}/apply",
    body=ApplicationSchema,
    response=BankSchema,
    headers=["If-Match"],
    max_body=LARGE_BODY // 16,
)
def apply_calibration(call: Call, bank: str, job: str) -> Any:
    """Apply a calibration's proposal as a new version of the bank.

    Held-back items and the population change only on request. Sending it again changes nothing.
    It gives 409 if the bank's scored items have changed since, or an item to activate now misfits.
    """
    applied = calibrations.apply(
        call.service, call.caller, bank, job, call.body, call.expected_version
    )
    return bank_queries.view(applied.manifest)
