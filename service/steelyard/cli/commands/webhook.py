"""`steelyard webhook`: where a running service announces results."""

from typing import TYPE_CHECKING

import click

from steelyard.cli import remote
from steelyard.cli.output import note, print_json
from steelyard.errors import SteelyardError

if TYPE_CHECKING:
    from steelyard_client import Client


@click.group("webhook")
def command() -> None:
    """Have a running service announce results."""


@command.command()
@click.argument("name", type=remote.NAME)
@click.argument("receiver")
@click.option("--event", "events", multiple=True, help="Only this event, such as session.finished.")
@click.option("--test", "tests", multiple=True, help="Only sessions of this test.")
@remote.remote
def define(
    client: Client, name: str, receiver: str, as_json: bool, **filters: tuple[str, ...]
) -> None:
    """Send events to the URL RECEIVER, and print the secret that signs them."""
    body = {"url": receiver, **{field: chosen for field, chosen in filters.items() if chosen}}
    webhook = client.request("PUT", remote.path("webhooks", name), body)
    note(f"The webhook {name} gets {', '.join(webhook['events'])}.")
    remote.show(webhook, as_json, webhook["secret"])


@command.command("list")
@remote.remote
def list_webhooks(client: Client, as_json: bool) -> None:
    """List webhooks."""
    columns = {"webhook": "id", "url": "url", "events": "events", "tests": "tests"}
    remote.show_list(client.pages("/v1/webhooks"), as_json, columns)


@command.command()
@click.argument("name", type=remote.NAME)
@remote.remote
def ping(client: Client, name: str, as_json: bool) -> None:
    """Send a signed trial event now. Fails if it does not arrive."""
    outcome = client.request("POST", remote.path("webhooks", name, "ping"))
    if outcome["delivered"]:
        remote.show(outcome, as_json, "Delivered.")
        return
    if as_json:
        print_json(outcome)
    raise SteelyardError(outcome["error"])


@command.command()
@click.argument("name", type=remote.NAME)
@remote.remote
def delete(client: Client, name: str, as_json: bool) -> None:
    """Delete a webhook. Its queued events are not sent."""
    remote.delete(client, "webhooks", name, as_json)
