"""Jobs."""

from typing import Any

import orjson
from flask import Response

from steelyard.api.routing import Call, route
from steelyard.app import jobs
from steelyard.schemas.common import PageQuerySchema, page_of
from steelyard.schemas.jobs import JobSchema

# A report holds users' labels, so it may run nothing and fetch nothing.
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; sandbox"


@route("GET", "/v1/jobs", query=PageQuerySchema, response=page_of(JobSchema))
def list_jobs(call: Call) -> Any:
    """List jobs, newest first."""
    return jobs.page(call.service, call.tenant, **call.query)


@route("GET", "/v1/jobs/{job}", response=JobSchema)
def get_job(call: Call, job: str) -> Any:
    """Read a job's progress, and its result or error once it has ended."""
    return jobs.get(call.service, call.tenant, job, orjson.Fragment)


@route("POST", "/v1/jobs/{job}/cancel", response=JobSchema)
def cancel_job(call: Call, job: str) -> Any:
    """Cancel a job.

    One that has ended already stays as it is.
    """
    return jobs.cancel(call.service, call.tenant, job)


@route("GET", "/v1/jobs/{job}/report", produces=["text/html"])
def get_job_report(call: Call, job: str) -> Response:
    """Read a finished job's report, a self-contained page."""
    html = jobs.report(call.service, call.tenant, job)
    return Response(html, mimetype="text/html", headers={"Content-Security-Policy": _REPORT_POLICY})
