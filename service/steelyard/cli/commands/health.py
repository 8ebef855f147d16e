"""`steelyard health`: which items misbehave, from a file of answers."""

from pathlib import Path
from typing import Any

import click

from steelyard.cli import output
from steelyard.cli.commands.calibrate import model_choice, read_items, reading_options


@click.command("health")
@click.argument("responses", type=output.input_file)
@click.option("--bank", type=output.input_file, help="The parameters to check.")
@click.option("--model", type=model_choice, help="For items without any. Default: rasch or pcm.")
@click.option("--group", metavar="COLUMN", help="Test for DIF between these. Default: group.")
@click.option("--reference", metavar="GROUP", help="Default: the first group by name.")
@click.option("--key", metavar="OPTIONS", help='Cells are options; mark them by this: "B D A".')
@click.option("--choice", metavar="COLUMN", help="The option chosen, with one row per answer.")
@click.option("--report", type=output.output_file, help="Also write an HTML report to this file.")
@reading_options
@output.json_option
def command(
    responses: Path,
    bank: Path | None,
    model: str | None,
    group: str | None,
    reference: str | None,
    key: str | None,
    choice: str | None,
    report: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Check items against their answers: fit, drift, distractors, DIF and coverage.

    RESPONSES is read as by `calibrate`. Without --bank, the items are calibrated on it first.
    """
    from steelyard.app.analysis.response_files import read_keyed_sample, read_sample
    from steelyard.calibration import check_health

    data = responses.read_bytes()
    if key:
        sample = read_keyed_sample(data, reading, group, key)
    else:
        sample = read_sample(data, reading, group, choice)
    if reference and not sample.groups:
        raise click.UsageError(f"--reference {reference} needs a group column. Name it in --group.")
    if reference and key:
        reference = reference.upper()  # read_keyed_sample converts the labels to upper case.
    groups = sample.groups and sample.groups._replace(reference=reference)
    with output.progress("Checking") as progress:
        health = check_health(
            sample.answers,
            read_items(bank) if bank else None,
            model=model,
            groups=groups,
            choices=sample.choices,
            progress=progress,
        )
    health["warnings"] = sample.notes + health["warnings"]
    if report:
        from steelyard.reports.health import render_health_report

        report.write_text(
            render_health_report(health, f"Health of {(bank or responses).name}"), "utf-8"
        )
    if as_json:
        output.print_json(health)
    else:
        _show(health)
    for warning in health["warnings"]:
        output.note(warning)


def _show(health: dict[str, Any]) -> None:
    from steelyard.reports.health_text import (
        FLAG_DESCRIPTIONS,
        ITEM_COLUMNS,
        format_health_summary,
        format_item_row,
    )

    output.print_table(ITEM_COLUMNS, map(format_item_row, health["items"]))
    click.echo(f"\n{format_health_summary(health)}")
    raised = {flag for item in health["items"] for flag in item["flags"]}
    for flag, meaning in FLAG_DESCRIPTIONS.items():
        if flag in raised:
            click.echo(f"{flag}: {meaning}")
