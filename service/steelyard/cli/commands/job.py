"""`steelyard job`: long work on a running service."""

from itertools import islice
from typing import TYPE_CHECKING

import click
import orjson

from steelyard.cli import remote
from steelyard.cli.output import progress

if TYPE_CHECKING:
    from steelyard_client import Client


@click.group("job")
def command() -> None:
    """Follow long work on a running service."""


@command.command("list")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@remote.remote
def list_jobs(client: Client, limit: int, as_json: bool) -> None:
    """List the newest jobs."""
    columns = {field: field for field in ("id", "kind", "status", "progress")}
    columns |= {"created": "created_at", "error": "error.detail"}
    remote.show_list(islice(client.pages("/v1/jobs"), limit), as_json, columns)


@command.command()
@click.argument("id", type=remote.NAME)
@remote.remote
def wait(client: Client, id: str, as_json: bool) -> None:
    """Show a job's progress until it ends, then its result. Fails if the job does."""
    with progress("Waiting") as advance:
        job = client.wait_for_job(id, timeout=float("inf"), progress=advance)
    remote.show(job, as_json, orjson.dumps(job.get("result"), option=orjson.OPT_INDENT_2).decode())


@command.command()
@click.argument("id", type=remote.NAME)
@remote.remote
def cancel(client: Client, id: str, as_json: bool) -> None:
    """Cancel a job. One that has ended stays as it is."""
    job = client.request("POST", remote.path("jobs", id, "cancel"), repeatable=True)
    remote.show(job, as_json, f"The job {id} is {job['status']}.")
