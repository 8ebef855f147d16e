"""`steelyard bank`: item banks in files."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steelyard.cli import remote_banks
from steelyard.cli.output import input_file, json_option, note, output_file, print_json, print_table

if TYPE_CHECKING:
    from steelyard.formats.banks.bank_file import BankFile

SHOWN_ITEMS = 40


class ReadsBankFile(click.Command):
    """Has a flag for each reading option. They are added on use, as the schema is slow to load."""

    _complete = False

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if not self._complete:
            self.params += _reading_flags()
            self._complete = True
        return super().get_params(ctx)


def _reading_flags() -> list[click.Parameter]:
    from marshmallow import fields, validate

    from steelyard.schemas.bank_files import ReadingSchema

    flags: list[click.Parameter] = []
    for name, field in ReadingSchema().fields.items():
        choices = [rule.choices for rule in field.validators if isinstance(rule, validate.OneOf)]
        flags.append(
            click.Option(
                [f"--{name.replace('_', '-')}"],
                type=click.Choice(list(map(str, choices[0])), False) if choices else str,
                metavar="NUMBER" if isinstance(field, fields.Number) else None,
                multiple=isinstance(field, fields.List),
                help=field.metadata["description"],
            )
        )
    return flags


parameters_option: Callable[..., Any] = click.option(
    "--parameters", type=input_file, help="A second file of item parameters, joined by id."
)


def load_files(file: Path, parameters: Path | None, flags: dict[str, Any]) -> BankFile:
    """Read a bank with the flags of a `ReadsBankFile` command."""
    from steelyard.app.banks.file_validation import load_bank

    options = {name: value for name, value in flags.items() if value not in (None, ())}
    return load_bank(file.read_bytes(), options, parameters.read_bytes() if parameters else None)


def report(bank: BankFile) -> None:
    """Say on standard error how a file was read and what was left out."""
    trials = sum(item.get("status") == "trial" for item in bank.items)
    counts = f"items {len(bank.items):,}, on trial {trials:,}, skipped {len(bank.skipped):,}"
    note(f"Read as {bank.dialect}: {counts}.")
    for place, item_id, reason in bank.skipped:
        note(f"Skipped {place}{f' ({item_id})' if item_id else ''}: {reason}")
    for warning in bank.warnings:
        note(f"Warning: {warning}")


@click.group("bank")
def command() -> None:
    """Read, convert and exchange item banks."""


@command.command(cls=ReadsBankFile)
@click.argument("file", type=input_file)
@parameters_option
@click.option("--csv", "csv_file", type=output_file, help="Also write the items to this CSV file.")
@json_option
def read(
    file: Path, parameters: Path | None, csv_file: Path | None, as_json: bool, **flags: Any
) -> None:
    """Show what uploading FILE would store. No server is needed.

    FILE is JSON, a parameter table (CSV, TSV, xlsx), Moodle XML, GIFT, Aiken or a QTI package.
    The output of --json can be uploaded as it is.
    """
    from steelyard.formats.banks.bank_reader import write_csv

    bank = load_files(file, parameters, flags)
    if csv_file:
        with csv_file.open("wb") as out:
            out.writelines(write_csv(bank.items))
    if as_json:
        print_json({"items": bank.items, **bank.settings, **bank.report()})
    else:
        _print_items(bank.items)
    report(bank)


def _print_items(items: list[dict[str, Any]]) -> None:
    rows = [_summary(item) for item in items[:SHOWN_ITEMS]]
    order = ("id", "status", "model", "a", "b", "c", "d", "steps", "type", "question")
    header = [name for name in order if any(name in row for row in rows)]
    if rows:
        print_table(header, ([row.get(name) for name in header] for row in rows))
    if len(items) > SHOWN_ITEMS:
        click.echo(f"and {len(items) - SHOWN_ITEMS:,} more; --json prints them all")


def _summary(item: dict[str, Any]) -> dict[str, Any]:
    from steelyard.formats.html_sanitizer import extract_plain_text
    from steelyard.formats.tables.table_reader import truncate_text

    row = dict(item)
    if "steps" in item:
        row["steps"] = " ".join(f"{step:.3f}" for step in item["steps"])
    if content := item.get("content"):
        stem = (
            extract_plain_text(content["stem"])
            if content.get("format") == "html"
            else content["stem"]
        )
        row |= {"type": content["type"], "question": truncate_text(stem, 50)}
    return row


command.command(cls=ReadsBankFile)(parameters_option(remote_banks.push))
command.add_command(remote_banks.pull)
command.add_command(remote_banks.list_banks)
command.add_command(remote_banks.list_versions)
command.add_command(remote_banks.restore_version)
command.add_command(remote_banks.delete)
