"""Long work: starting it, watching it, reading its report, and applying a calibration."""

from typing import Any

from flask import Response, request
from markupsafe import Markup

from steelyard.app import jobs
from steelyard.app.analysis import calibrations, health, simulations
from steelyard.schemas.analysis.calibrations import (
    ApplicationSchema,
    CalibrationRequestSchema,
    HealthRequestSchema,
)
from steelyard.schemas.analysis.simulations import SimulationRequestSchema
from steelyard.schemas.base import load
from steelyard.web.console.frame import paging, routes, show, signed_in
from steelyard.web.pages import link, see_other


def watch(job: dict[str, Any]) -> Response:
    return see_other(link(".job", job=job["id"]))


@routes.post("/console/banks/<bank>/health")
def check_health(bank: str) -> Response:
    service, caller = signed_in()
    return watch(health.submit(service, caller.tenant, bank, load(HealthRequestSchema(), {})))


@routes.post("/console/banks/<bank>/calibrations")
def calibrate(bank: str) -> Response:
    service, caller = signed_in()
    model = request.form.get("model")
    asked = load(CalibrationRequestSchema(), {"model": model} if model else {})
    return watch(calibrations.submit(service, caller.tenant, bank, asked))


@routes.post("/console/banks/<bank>/calibrations/<job>")
def apply_calibration(bank: str, job: str) -> Response:
    form = {"population": "population" in request.form, "accept": request.form.getlist("accept")}
    asked = load(ApplicationSchema(), form)
    applied = calibrations.apply(*signed_in(), bank, job, asked)
    return see_other(link(".bank", bank=bank, calibrated=applied.version))


@routes.post("/console/tests/<test>/simulations")
def simulate(test: str) -> Response:
    service, caller = signed_in()
    asked = load(SimulationRequestSchema(), {"examinees": request.form.get("examinees", type=int)})
    return watch(simulations.submit(service, caller.tenant, test, asked))


@routes.get("/console/jobs")
def job_list() -> Response:
    service, caller = signed_in()
    return show("jobs.html", jobs=jobs.page(service, caller.tenant, **paging()))


@routes.get("/console/jobs/<job>")
def job(job: str) -> Response:
    service, caller = signed_in()
    found = jobs.status(service, caller.tenant, job)
    title = report = None
    if found["report_url"]:
        title, report = _parts(jobs.report(service, caller.tenant, job).decode())
    context: dict[str, Any] = {}
    if report and found["kind"] == calibrations.KIND:
        proposal = jobs.get(service, caller.tenant, job)["result"]
        context["acceptable"] = calibrations.list_acceptable_items(proposal)
        context["first_calibration"] = proposal["scale"]["method"] == "population"
    return show("job.html", job=found, title=title, report=report, fault=found["error"], **context)


def _parts(page: str) -> tuple[Markup, Markup]:
    """The title and body of a page of `reports.page`, which has escaped every text in it."""
    title, _, rest = page.partition("<main><h1>")[2].partition("</h1>")
    return Markup(title), Markup(rest.rpartition("</main>")[0])


@routes.post("/console/jobs/<job>/cancel")
def cancel_job(job: str) -> Response:
    service, caller = signed_in()
    return watch(jobs.cancel(service, caller.tenant, job))
