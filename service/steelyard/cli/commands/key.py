"""`steelyard key`: the API keys of a running service."""

from typing import TYPE_CHECKING

import click

from steelyard.cli import remote
from steelyard.cli.output import note

if TYPE_CHECKING:
    from steelyard_client import Client


@click.group("key")
def command() -> None:
    """Make, list and revoke API keys on a running service."""


@command.command()
@click.argument("name")
@click.option(
    "--scope",
    type=click.Choice(["deliver", "manage"]),
    default="deliver",
    show_default=True,
    help="A deliver key can only run sessions.",
)
@click.option("--tenant", help="Default: the caller's. The admin key may name any.")
@remote.remote
def create(client: Client, name: str, scope: str, tenant: str | None, as_json: bool) -> None:
    """Make a key, and print its secret, which is not shown again. NAME says what it is for."""
    body = {"name": name, "scope": scope, **({"tenant": tenant} if tenant else {})}
    key = client.request("POST", "/v1/keys", body)
    note(f"Made the {scope} key {key['id']} for the tenant {key['tenant']}.")
    remote.show(key, as_json, key["key"])


@command.command("list")
@remote.remote
def list_keys(client: Client, as_json: bool) -> None:
    """List keys, without their secrets."""
    columns = {field: field for field in ("id", "name", "tenant", "scope")}
    remote.show_list(client.pages("/v1/keys"), as_json, columns | {"created": "created_at"})


@command.command()
@click.argument("id", type=remote.NAME)
@remote.remote
def revoke(client: Client, id: str, as_json: bool) -> None:
    """Revoke the key with this ID, and its OAuth tokens."""
    remote.delete(client, "keys", id, as_json)
