"""`steelyard calibrate`: item parameters from a file of answers."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from steelyard.cli import output
from steelyard.reports.model_comparison import COMPARISON_COLUMNS, format_comparison_row

model_choice = click.Choice(["rasch", "2pl", "3pl", "pcm", "gpcm", "grm"], case_sensitive=False)

_READING = [
    click.option("--person", metavar="COLUMN", help="The person's column, if its name is unusual."),
    click.option("--item", metavar="COLUMN", help="Likewise the item's, with one row per answer."),
    click.option("--score", metavar="COLUMN", help="Likewise the score's."),
    click.option("--items", metavar="COLUMN", multiple=True, help="Read only these as items."),
    click.option("--ignore", metavar="COLUMN", multiple=True, help="A column that is no item."),
    click.option("--missing", metavar="CODE", multiple=True, help="A code for no answer."),
    click.option("--scale", metavar="LOW-HIGH", help="The possible scores, such as 0-5."),
    click.option("--encoding", help="The file's encoding, if it is misread."),
    click.option("--sheet", help="The sheet of a workbook."),
]


def reading_options(function: Callable[..., None]) -> Callable[..., None]:
    """The options of `read_responses`, under its names."""
    for option in reversed(_READING):
        function = option(function)
    return function


def read_items(file: Path) -> list[Mapping[str, Any]]:
    return read_scale(file)[0]


def read_scale(file: Path) -> tuple[list[Mapping[str, Any]], dict[str, float] | None]:
    """A bank file's items, with its metric multiplied into their slopes, and its population."""
    from steelyard.app.banks.file_validation import load_bank
    from steelyard.calibration import convert_to_logistic_metric
    from steelyard.calibration.validation import select_known_fields

    bank = load_bank(file.read_bytes())
    items = convert_to_logistic_metric(
        list(map(select_known_fields, bank.items)), bank.settings.get("metric") or 1.0
    )
    return items, bank.settings.get("population")


def print_items(items: Sequence[Mapping[str, Any]]) -> None:
    order = [
        "id",
        "answers",
        "a",
        "a_se",
        "b",
        "b_se",
        "c",
        "c_se",
        "d",
        "steps",
        "steps_se",
        "infit",
        "outfit",
        "moved",
        "status",
    ]
    header = [name for name in order if any(name in item for item in items)]

    def cell(value: Any) -> Any:
        return " ".join(f"{part:6.3f}" for part in value) if isinstance(value, list) else value

    output.print_table(header, ([cell(item.get(name)) for name in header] for item in items))


@click.command("calibrate")
@click.argument("responses", type=output.input_file)
@click.option(
    "--model",
    type=model_choice,
    help="Default: rasch or 2pl (pcm or gpcm), whichever has the lower AIC.",
)
@click.option(
    "--method",
    type=click.Choice(["mml", "cml", "jmle", "elo"], case_sensitive=False),
    default="mml",
    show_default=True,
    help="mml fits every model and suits an adaptive log. cml and jmle fit rasch and pcm "
    "on fixed forms; elo fits only rasch.",
)
@click.option(
    "--anchors", type=output.input_file, help="A bank whose active items stay as they are."
)
@reading_options
@output.json_option
def command(
    responses: Path,
    model: str | None,
    method: str,
    anchors: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Estimate item parameters and their standard errors.

    RESPONSES has a row for each person and a column for each item, or rows of person, item and
    score. The output of --json can be uploaded as a bank.
    """
    from steelyard.app.analysis.file_calibration import calibrate_file

    held = read_items(anchors) if anchors else []
    if anchors and not held:
        raise click.UsageError(f"--anchors {anchors} has no items.")
    with output.progress("Calibrating") as progress:
        result = calibrate_file(responses.read_bytes(), reading, model, method, held, progress)
    if as_json:
        output.print_json(result)
    else:
        _show(result)
    for warning in result["warnings"]:
        output.note(warning)
    for row in result["held_back"]:
        output.note(f"Item {row['id']!r} is held back as retired. {row['detail']}")


def _show(result: dict[str, Any]) -> None:
    fit = {row["id"]: row for row in result.get("fit", ())}
    print_items([item | fit.get(item["id"], {}) for item in result["items"]])
    if comparison := result["model_comparison"]:
        click.echo()
        output.print_table(COMPARISON_COLUMNS, map(format_comparison_row, comparison))
    click.echo(
        f"\n{result['model']} by {result['method']} on {result['answers']:,} answers of "
        f"{result['examinees']:,} people. Log-likelihood {result['log_likelihood']:.3f}."
    )
    if population := result.get("population"):
        click.echo(f"Ability has mean {population['mean']:.3f} and SD {population['sd']:.3f}.")
