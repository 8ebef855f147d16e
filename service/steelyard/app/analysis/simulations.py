"""Simulating a stored test, as a job."""

import base64
from typing import Any

from steelyard.adaptive import Engine
from steelyard.app import jobs
from steelyard.app.analysis.comparisons import checked_engine, compare, located
from steelyard.app.designs import definitions
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.service import Service
from steelyard.errors import InvalidInput
from steelyard.formats.responses.response_reader import read_responses

KIND = "simulation"


def submit(
    service: Service, tenant: str, test: str, asked: dict[str, Any], file: bytes | None = None
) -> dict[str, Any]:
    """`asked` is as SimulationRequestSchema loads it. `file` holds real responses in any format."""
    _engines(definitions.current_plan(service, tenant, test), asked)
    payload = {**asked, "test": test}
    if "responses" in payload:
        file = payload.pop("responses").encode()
    if file is not None:
        payload["file"] = base64.b64encode(file).decode()
    return jobs.submit(service, tenant, KIND, payload)


def job(
    service: Service, tenant: str, asked: dict[str, Any], progress: jobs.Progress
) -> dict[str, Any]:
    plan = definitions.current_plan(service, tenant, asked["test"])
    mean, sd = plan.bank.population
    responses = read_responses(base64.b64decode(asked["file"])) if "file" in asked else None
    found = compare(_engines(plan, asked), {"mean": mean, "sd": sd, **asked}, responses, progress)
    return {
        "test": plan.name,
        "version": plan.version,
        "bank_version": plan.bank.version,
        **found.document(),
        "report_html": found.html(f"Simulation of {plan.name}"),
    }


def _engines(plan: Plan, asked: dict[str, Any]) -> list[tuple[str, Engine]]:
    if plan.practice:
        raise InvalidInput.at("test", "Only tests can be simulated, not practice.")
    if not plan.bank.pool.size:
        raise InvalidInput.at("test", "The test's bank has no active item.")
    engines = [(plan.name, plan.engine)]
    for i, design in enumerate(asked.get("compare", ())):
        with located(f"/compare/{i}"):
            engine = checked_engine(plan.bank.pool, design, plan.bank.population)
        engines.append((design.get("title", f"Design {i + 2}"), engine))
    return engines
