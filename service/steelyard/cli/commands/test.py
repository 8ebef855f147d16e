"""`steelyard test`: the tests of a running service."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import orjson

from steelyard.cli import remote
from steelyard.cli.output import input_file, note
from steelyard.errors import InvalidInput

if TYPE_CHECKING:
    from steelyard_client import Client, Test


@click.group("test")
def command() -> None:
    """Define, list and delete tests on a running service."""


@command.command()
@click.argument("name", type=remote.NAME)
@click.option("--bank", help="The bank to draw from. Default: the design's, or else NAME.")
@click.option("--design", "file", type=input_file, help="A JSON design. The flags override it.")
@click.option("--min-items", type=int, help="Give at least this many scored items.")
@click.option("--max-items", type=int, help="Stop after this many scored items.")
@click.option("--se", type=float, help="Stop once the standard error is this small.")
@click.option("--trial-items", type=int, help="Slip in this many unscored items.")
@remote.remote
def define(
    client: Client,
    name: str,
    bank: str | None,
    file: Path | None,
    trial_items: int | None,
    as_json: bool,
    **stop: float | None,
) -> None:
    """Define the test NAME, or make a new version of it.

    With no stopping rule, it gives 10 to 50 items and stops at a standard error of 0.3 population
    SDs. If any is given, only those given hold: --max-items 20 alone makes a test of fixed length.
    """
    design = _read_design(file) if file else {}
    design["bank"] = bank or design.get("bank", name)
    if trial_items is not None:
        design["trial_items"] = trial_items
    if stop["se"] is not None and not 0 < stop["se"] < float("inf"):
        raise click.BadParameter("Must be a number above 0.", param_hint="--se")
    rules = {rule: value for rule, value in stop.items() if value is not None}
    if rules and isinstance(given := design.get("stop") or {}, dict):
        design["stop"] = given | rules
    test = client.define_test(name, design)
    remote.show(test, as_json, _summary(test))
    if (reach := test.get("reach")) and reach["target_reachable"] is False:
        note("Warning: this bank and length cannot reach the standard error to stop at.")


def _read_design(file: Path) -> dict[str, Any]:
    from steelyard.formats.text import decode_text

    try:
        design = orjson.loads(decode_text(file.read_bytes()))
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"{file} is not valid JSON: {error}") from None
    if not isinstance(design, dict):
        raise InvalidInput(f"{file} must hold a JSON object.")
    return design


def _summary(test: Test) -> str:
    text = f"The test {test['id']} is at version {test['version']},"
    text += f" on the bank {test['design']['bank']}."
    if expected := test.get("expected"):
        text += f" Expect {expected['items']:.0f} items, a standard error of {expected['se']:.2f}"
        text += f" and a reliability of {expected['reliability']:.2f}."
        if (share := expected.get("subscores", 1)) < 1:
            text += f" Only {share:.0%} of subscores will have enough items: add content minima."
    if cut := test.get("cut"):
        text += f" The pass mark is a score of {cut['scaled_score']:g}"
        text += f" and a grade of {cut['grade']:.0%}."
    return text


@command.command()
@click.argument("name", type=remote.NAME)
@remote.remote
def show(client: Client, name: str, as_json: bool) -> None:
    """Show the test NAME, with every default of its design filled in."""
    test = client.get_test(name)
    design = orjson.dumps(test["design"], option=orjson.OPT_INDENT_2).decode()
    remote.show(test, as_json, f"{_summary(test)}\n{design}")


@command.command("list")
@remote.remote
def list_tests(client: Client, as_json: bool) -> None:
    """List tests."""
    columns = {"test": "id", "version": "version", "bank": "design.bank", "mode": "design.mode"}
    columns |= {"sessions": "sessions", "updated": "updated_at"}
    remote.show_list(client.pages("/v1/tests"), as_json, columns)


@command.command()
@click.argument("name", type=remote.NAME)
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@remote.remote
def sessions(client: Client, name: str, limit: int, as_json: bool) -> None:
    """List the newest sessions of the test NAME."""
    columns = {"session": "id", "examinee": "examinee", "status": "status", "answered": "answered"}
    columns |= {"theta": "ability.theta", "se": "ability.se", "result": "result.status"}
    newest = client.sessions(name, limit=min(limit, 1_000))
    remote.show_list(islice(newest, limit), as_json, columns)


@command.command()
@click.argument("name", type=remote.NAME)
@click.option("--force", is_flag=True, help="Delete its results too.")
@remote.remote
def delete(client: Client, name: str, force: bool, as_json: bool) -> None:
    """Delete the test NAME."""
    remote.delete(client, "tests", name, as_json, force=force)
