"""What the commands that talk to a running service share: finding it, and showing its answers."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import urlsplit

import click

from steelyard.cli.options import data_option
from steelyard.cli.output import json_option, note, print_json, print_table, printable
from steelyard.errors import FieldError, InvalidInput, SteelyardError

if TYPE_CHECKING:
    from steelyard_client import Client

# A person is waiting, so a service that is down is reported in about a second.
_RETRIES = 3
_BACKOFF = 0.2

_url_option = click.option(
    "--url",
    default="http://127.0.0.1:8000",
    envvar="STEELYARD_URL",
    show_default=True,
    show_envvar=True,
    help="The service's address.",
)
_key_option = click.option(
    "--key",
    envvar="STEELYARD_KEY",
    show_envvar=True,
    help="An API key. Default, for a service on this machine: its admin key.",
)


def remote(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that find the service, --json, and a client as first argument."""

    @wraps(command)
    def connected(url: str, key: str | None, data: Path, **options: Any) -> None:
        with _client(url, key, data) as client:
            command(client, **options)

    return json_option(_url_option(_key_option(data_option(connected))))


@contextmanager
def _client(url: str, key: str | None, data: Path) -> Iterator[Client]:
    import httpx

    import steelyard_client

    try:
        local = urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")
        # This machine's admin key is never sent to another one.
        key = key or (_admin_key(data) if local else None)
        if not key and "://" in url:
            raise SteelyardError(
                "Give a key with --key or STEELYARD_KEY. In the folder where `steelyard serve`"
                " runs, its admin key is found without."
            )
        client = steelyard_client.Client(
            url, key or "", retries=_RETRIES, backoff=_BACKOFF, trust_env=not local
        )
    except (ValueError, httpx.InvalidURL) as error:
        raise SteelyardError(str(error)) from None
    try:
        with client:
            yield client
    except steelyard_client.ConnectionFailed as error:
        raise SteelyardError(f"{error}. Is `steelyard serve` running there? See --url.") from None
    except steelyard_client.Problem as problem:
        fields = [FieldError(*map(printable, field)) for field in problem.errors]
        raise InvalidInput(printable(problem).replace("force=true", "--force"), fields) from None
    except steelyard_client.SteelyardError as error:
        raise SteelyardError(printable(error)) from None


def _admin_key(data: Path) -> str:
    from steelyard.server.data_folder import settings_beside

    return settings_beside(data).admin_key


def path(*parts: str) -> str:
    import steelyard_client

    return steelyard_client.path(*parts)


class _Name(click.ParamType[str]):
    name = "name"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not value.strip(".") or not value.isprintable() or "/" in value:
            self.fail(f"{value!r} is no name or id.", param, ctx)
        return value


NAME = _Name()


def show(document: Any, as_json: bool, sentence: str) -> None:
    if as_json:
        print_json(document)
    else:
        click.echo(printable(sentence))


def show_list(
    entries: Iterable[Mapping[str, Any]], as_json: bool, columns: Mapping[str, str]
) -> None:
    """`columns` maps a heading to a field, with dots for nested ones."""
    listed = list(entries)
    if as_json:
        print_json({"items": listed})
    else:
        print_table(list(columns), ([_at(e, field) for field in columns.values()] for e in listed))


def _at(entry: Any, field: str) -> object:
    for step in field.split("."):
        entry = entry and entry.get(step)
    return ", ".join(entry) if isinstance(entry, list) else entry


def delete(client: Client, kind: str, name: str, as_json: bool, **query: Any) -> None:
    client.request("DELETE", path(kind, name), params=query)
    show({"id": name, "deleted": True}, as_json, f"Deleted {name}.")


@contextmanager
def working(description: str) -> Iterator[Callable[[int], None]]:
    """A spinner on standard error, for work of unknown length. The callback takes bytes done."""
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda size: None
        return
    with console.status(description) as status:
        yield lambda size: status.update(f"{description}: {size / 1e6:.1f} MB")


@contextmanager
def downloaded(client: Client, source: str, **query: Any) -> Iterator[IO[bytes]]:
    """The whole of a download, so that one cut short is never mistaken for it."""
    with tempfile.TemporaryFile() as file:
        with working("Downloading") as progress:
            client.download(source, file, progress, **query)
        file.seek(0)
        yield file


def save(content: IO[bytes], out: Path | None) -> None:
    """To standard output, or to a file that changes only once it is complete."""
    if out is None or (out.exists() and not out.is_file()):
        with click.open_file(str(out or "-"), "wb") as stream:
            shutil.copyfileobj(content, stream)
        return
    if not out.parent.is_dir():
        raise SteelyardError(f"There is no folder {out.parent}.")
    draft = out.with_name(f".{out.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            shutil.copyfileobj(content, file)
        if out.exists():
            shutil.copymode(out, draft)
        os.replace(draft, out)
    finally:
        draft.unlink(missing_ok=True)
    note(f"Wrote {out}.")
