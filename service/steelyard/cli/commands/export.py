"""`steelyard export`: a test's results from a running service."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

import click
import orjson

from steelyard.cli import remote
from steelyard.cli.output import output_file, print_json

if TYPE_CHECKING:
    from steelyard_client import Client


@click.command("export")
@click.argument("test", type=remote.NAME)
@click.argument("file", type=output_file, required=False)
@click.option("--responses", is_flag=True, help="A row for each response, not for each session.")
@remote.remote
def command(client: Client, test: str, file: Path | None, responses: bool, as_json: bool) -> None:
    """Write the results of TEST to FILE or standard output, as CSV.

    With --json, they are JSON on standard output, or in a FILE that ends in .json.
    """
    in_json = file.suffix.lower() == ".json" if file else as_json
    if in_json and responses:
        raise click.UsageError("Responses are exported as CSV only.")
    if in_json:
        with remote.working("Downloading"):
            document = {"items": list(client.sessions(test, limit=1_000))}
        remote.save(io.BytesIO(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)), file)
    else:
        source = remote.path("tests", test, "responses.csv" if responses else "results.csv")
        with remote.downloaded(client, source) as content:
            remote.save(content, file)
    if as_json and file:
        print_json({"id": test, "file": str(file)})
