"""`steelyard delivery`: messages that a running service has not yet got through."""

from itertools import chain
from typing import TYPE_CHECKING

import click

from steelyard.cli import remote

if TYPE_CHECKING:
    from steelyard_client import Client


@click.group("delivery")
def command() -> None:
    """See and resend webhook events and grades that have not arrived."""


@command.command("list")
@remote.remote
def list_deliveries(client: Client, as_json: bool) -> None:
    """List those given up, then those still being tried."""
    lists = (client.pages("/v1/deliveries", status=s, limit=1_000) for s in ("failed", "pending"))
    columns = {
        field: field for field in ("id", "kind", "destination", "status", "attempts", "error")
    }
    remote.show_list(chain.from_iterable(lists), as_json, columns)


@command.command()
@click.argument("id", type=remote.NAME, required=False)
@remote.remote
def retry(client: Client, id: str | None, as_json: bool) -> None:
    """Send the delivery ID now or, with no ID, all that were given up."""
    where = remote.path("deliveries", id, "retry") if id else "/v1/deliveries/retry"
    answer = client.request("POST", where, repeatable=True)
    remote.show(answer, as_json, f"Queued {id or answer['deliveries']} to be sent now.")
