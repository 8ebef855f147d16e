"""Long work: submitted by a request, done by a worker, watched and cancelled by its tenant."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import orjson

from steelyard.app.pagination import Page, offset
from steelyard.app.timestamps import rfc3339
from steelyard.errors import NotFound, RateLimited, Unavailable
from steelyard.store.jobs import Job, JobStore

if TYPE_CHECKING:
    from steelyard.app.service import Service

Progress = Callable[[float], None]

WORKER_DIED = "The job's worker died or was stopped. Submit the job again."
# Corrections are idempotent, and a committed one must complete, so it is retried if interrupted.
CORRECTION = "correction"
MIN_RETRY_AFTER, MAX_RETRY_AFTER = 2, 60
# A job is about the first of these that its payload names.
_SUBJECTS = ("test", "predictor", "name", "bank")


def submit(service: Service, tenant: str, kind: str, payload: dict[str, Any]) -> dict[str, Any]:
    """Have a worker run the handler of `kind` (see `runtime/job_runner.py`).

    The payload and the result are JSON. A `report_html` in the result is
    stored apart and replaced by `report_url`.
    """
    job = build_job(kind, payload)
    limit = service.settings.max_open_jobs
    if not open_store(service).create(tenant=tenant, max_open=limit, **job):
        raise _build_quota_error(service, open_store(service).list_open_jobs(tenant))
    queued = get(service, tenant, job["id"])
    _try_enqueue(service, job["id"])
    return queued


def build_job(kind: str, payload: dict[str, Any]) -> dict[str, Any]:
    """Return a job's definition as JSON, with a new id."""
    subjects = (payload[key] for key in _SUBJECTS if isinstance(payload.get(key), str))
    return {
        "id": f"job_{secrets.token_hex(12)}",
        "kind": kind,
        "payload": payload,
        "subject": next(subjects, ""),
    }


def check_quota(service: Service, tenant: str) -> None:
    if len(running := open_store(service).list_open_jobs(tenant)) >= service.settings.max_open_jobs:
        raise _build_quota_error(service, running)


def create_committed_job(service: Service, tenant: str, job: dict[str, Any]) -> None:
    """Create a job from `build_job`, regardless of the quota. Repeating the call is harmless."""
    open_store(service).create(tenant=tenant, max_open=None, **job)
    _try_enqueue(service, job["id"])


def serialize_new_job(job: dict[str, Any], tenant: str, now: float) -> dict[str, Any]:
    """Return the view of a job from `build_job`, which may not have been dispatched yet."""
    definition = (job["id"], tenant, job["kind"], job["subject"])
    queued = Job(
        *definition, "queued", 0.0, now, is_lease_expired=False, has_report=False, error=None
    )
    return _view(queued) | {"result": None}


def _build_quota_error(service: Service, running: list[Job]) -> RateLimited:
    """A job that has been open for t seconds is expected to need about t more."""
    age = max((time.time() - job.created for job in running), default=0)
    return RateLimited(
        f"{service.settings.max_open_jobs} jobs are queued or running. Cancel one, or wait for "
        "one to end.",
        retry_after=round(min(max(age, MIN_RETRY_AFTER), MAX_RETRY_AFTER)),
    )


def _try_enqueue(service: Service, id: str) -> None:
    # The job is recorded, so `sweep` will queue it if this fails.
    with suppress(Unavailable):
        _enqueue(service, [id])


def get(
    service: Service, tenant: str, id: str, read: Callable[[bytes], Any] = orjson.loads
) -> dict[str, Any]:
    """`read` is given the result's JSON. `orjson.Fragment` passes it on unparsed."""
    view = status(service, tenant, id)
    return view | {
        "result": read(open_store(service).result(id)) if view["status"] == "finished" else None
    }


def status(service: Service, tenant: str, id: str) -> dict[str, Any]:
    """A job without its result, which can be large."""
    store = open_store(service)
    return _view(_settled(store, _find(store, tenant, id)))


def page(service: Service, tenant: str, cursor: str | None = None, limit: int = 100) -> Page:
    """The newest first, without their results."""
    store, start = open_store(service), offset(cursor)
    ids = store.newest(tenant, start, limit + 1)
    views = [_view(_settled(store, job)) for job in store.read(*ids[:limit])]
    return Page(views, str(start + limit) if len(ids) > limit else None)


def cancel(service: Service, tenant: str, id: str) -> dict[str, Any]:
    """A job that has ended already stays as it is."""
    store = open_store(service)
    store.end(_find(store, tenant, id), "cancelled")
    return get(service, tenant, id)


def report(service: Service, tenant: str, id: str) -> bytes:
    store = open_store(service)
    html = store.report(_find(store, tenant, id).id)
    if html is None:
        raise NotFound("This job has no report.")
    return html


def open_jobs(service: Service) -> list[Job]:
    return open_store(service).open()


def sweep(service: Service) -> None:
    """Fail the jobs whose worker has gone silent, and queue again any that the queue lost."""
    store = open_store(service)
    jobs = [_settled(store, job) for job in store.open()]
    if waiting := [job.id for job in jobs if job.status == "queued" and job.is_lease_expired]:
        _enqueue(service, waiting)


def fail(store: JobStore, job: Job, only_if_lapsed: bool = False) -> None:
    """Record that the job's worker is gone."""
    fail_or_retry(store, job, {"detail": WORKER_DIED, "errors": []}, True, only_if_lapsed)


def fail_or_retry(
    store: JobStore,
    job: Job,
    error: dict[str, Any],
    is_transient: bool,
    only_if_lapsed: bool = False,
) -> None:
    if not (is_transient and job.kind == CORRECTION and store.retry_job(job.id, only_if_lapsed)):
        store.end(job, "failed", error=error, only_if_lapsed=only_if_lapsed)


def open_store(service: Service) -> JobStore:
    return JobStore(service.database, service.settings.keep_jobs_for)


def _enqueue(service: Service, ids: list[str]) -> None:
    from steelyard.store.connection.queue import enqueue_missing  # RQ takes 0.1 s to import.

    enqueue_missing(service.settings, ids)


def _find(store: JobStore, tenant: str, id: str) -> Job:
    for job in store.read(id):
        if job.tenant == tenant:
            return job
    raise NotFound("There is no such job.")


def _settled(store: JobStore, job: Job) -> Job:
    """Readers notice a dead worker too, as there may be no other left to do it."""
    if job.status == "running" and job.is_lease_expired:
        fail(store, job, only_if_lapsed=True)
        return store.read(job.id)[0]
    return job


def _view(job: Job) -> dict[str, Any]:
    return {
        "id": job.id,
        "kind": job.kind,
        "subject": job.subject or None,
        "status": job.status,
        "progress": job.progress,
        "error": job.error,
        "created_at": rfc3339(job.created),
        "report_url": f"/v1/jobs/{job.id}/report" if job.has_report else None,
    }
