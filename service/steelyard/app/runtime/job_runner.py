"""Running a job's handler, and recording its result or error."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from steelyard.app.jobs import CORRECTION, Progress, fail_or_retry, open_store
from steelyard.app.service import Service
from steelyard.errors import InvalidInput, SteelyardError, Unavailable
from steelyard.store.jobs import LEASE_SECONDS, Job, JobStore

JobFunction = Callable[[Service, str, dict[str, Any], Progress], dict[str, Any]]


PROGRESS_INTERVAL = 0.25


log = logging.getLogger(__name__)


class Interruption(BaseException):
    """Ends a job from outside. Not an Exception, so that the job's own code cannot swallow it."""


# Named, not imported: a job's process then loads only the libraries that its handler needs.
HANDLERS = {
    "calibration": "steelyard.app.analysis.calibrations:job",
    "conjoint": "steelyard.app.analysis.conjoint:job",
    "correction": "steelyard.app.results.corrections:reissue",
    "health": "steelyard.app.analysis.health:job",
    "simulation": "steelyard.app.analysis.simulations:job",
    "training": "steelyard.app.predictors.training_jobs:run_training",
}


def run_job(service: Service, id: str) -> None:
    """Do a queued job and record how it ended. A second delivery of it does nothing."""
    store = open_store(service)
    if not store.start(id):
        return
    (job,) = store.read(id)
    try:
        function: JobFunction = resolve_name(HANDLERS[job.kind])
        result = dict(
            function(service, job.tenant, store.payload(id), _build_progress_callback(store, id))
        )
        html = result.pop("report_html", "")
        if html:
            result["report_url"] = f"/v1/jobs/{id}/report"
        if job.kind != CORRECTION:
            _check_result_size(store, result, html)
        _retry_write(lambda: store.end(job, "finished", result=result, report=html))
    except (Exception, Interruption) as error:
        fault, is_transient = _describe_error(error, job), isinstance(error, Unavailable)
        _retry_write(lambda: fail_or_retry(store, job, fault, is_transient))


def _check_result_size(store: JobStore, result: dict[str, Any], html: str) -> None:
    # Wait out a restart first: only a full store should fail the job.
    _retry_write(store.ping_shard)
    store.check_result_size(result, html)


def _build_progress_callback(store: JobStore, id: str) -> Progress:
    due = 0.0

    def progress(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + PROGRESS_INTERVAL
            with suppress(Unavailable):
                if store.renew(id, min(1.0, max(0.0, round(float(share), 4)))) != "running":
                    raise Interruption("The job was cancelled.")

    return progress


def _describe_error(error: BaseException, job: Job) -> dict[str, Any]:
    if isinstance(error, SteelyardError | Interruption):
        fields = error.errors if isinstance(error, InvalidInput) else []
        return {"detail": str(error), "errors": [field._asdict() for field in fields]}
    log.error("Job %s (%s) failed", job.id, job.kind, exc_info=error)
    if isinstance(error, MemoryError):
        return {"detail": "The job ran out of memory.", "errors": []}
    return {"detail": f"The job met an internal error. The log has it as {job.id}.", "errors": []}


def _retry_write(write: Callable[[], None]) -> None:
    """An hour's work should outlast a restart of Redis."""
    deadline = time.monotonic() + 6 * LEASE_SECONDS
    while time.monotonic() < deadline:
        with suppress(Unavailable):
            return write()
        time.sleep(0.2)
    return write()
