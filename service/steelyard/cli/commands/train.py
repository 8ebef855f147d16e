"""`steelyard train`: a predictor from a table."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import click

from steelyard.cli import output

SHOWN_ROWS = 10
INDICES = ("efficiency", "r2", "rmse", "mae")


def _names(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in given for name in names.split(",") if name.strip()]


def _numbers(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[Any]:
    kind: Any = click.INT if option.name == "grid" else click.FLOAT
    return [kind.convert(text, option, context) for text in _names(context, option, given)]


def _list_option(
    name: str, metavar: str, description: str, callback: Any = _names
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(name, multiple=True, metavar=metavar, callback=callback, help=description)


@click.command()
@click.argument("table_file", metavar="TABLE", type=output.input_file)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("--out", required=True, type=output.output_file, help="The model file to write.")
@click.option(
    "--model",
    type=click.Choice(["anfis", "linear", "cart", "perceptron", "mean"]),
    default="anfis",
    show_default=True,
    help="Which model to save. All are cross-validated.",
)
@_list_option("--features", "COLUMNS", "Use only these columns, with commas between.")
@_list_option("--ignore", "COLUMNS", "Leave these columns out.")
@_list_option("--categorical", "COLUMNS", "Take these columns as categories.")
@_list_option("--text", "COLUMNS", "Measure these columns as English text.")
@_list_option("--missing", "CODES", "Codes for a missing value, or none to detect no codes.")
@click.option("--group", metavar="COLUMN", help="Hold out rows with one value together.")
@click.option("--moderator", metavar="COLUMN", help="Let it change the linear model's slopes.")
@click.option("--search", is_flag=True, help="Rank subsets of the features and keep the best.")
@click.option("--folds", type=click.IntRange(2, 100), help="Default: 5, or 3 from 10,000 rows.")
@_list_option("--cuts", "NUMBERS", "Cuts on the target that make levels.", _numbers)
@_list_option("--levels", "NAMES", "The levels' names, lowest first.")
@click.option("--membership", type=click.Choice(["gaussian", "bell"]), default="gaussian")
@click.option("--rules", type=click.IntRange(1), help="The number of clustered rules.")
@_list_option("--grid", "COUNTS", "A grid of rules: memberships for all inputs, or each.", _numbers)
@click.option("--steps", type=click.IntRange(0, 1000), help="Steps of membership tuning.")
@click.option("--encoder", metavar="NAME", help="A sentence encoder: a hub model or a folder.")
@click.option("--report", type=output.output_file, help="Write an HTML report.")
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--encoding", help="The table's encoding, if it is misread.")
@click.option("--sheet", help="The sheet of a workbook.")
@output.json_option
def command(
    table_file: Path,
    target: str,
    out: Path,
    membership: Literal["gaussian", "bell"],
    rules: int | None,
    grid: list[int],
    steps: int | None,
    encoder: str | None,
    report: Path | None,
    encoding: str | None,
    sheet: str | None,
    missing: list[str],
    as_json: bool,
    **choices: Any,
) -> None:
    """Train a predictor of difficulty, or of any number, from a table's other columns."""
    from steelyard.app.predictors.encoders import load_encoder
    from steelyard.app.predictors.model_files import write_predictor
    from steelyard.app.predictors.training_tables import TableFile, training_rows
    from steelyard.prediction import AnfisSettings, Options, train

    for path in filter(None, (out, report)):
        if not path.parent.is_dir():
            raise click.UsageError(f"There is no folder {path.parent} to write {path.name} in.")
        if path.exists() and path.samefile(table_file):
            raise click.UsageError(f"{path} is the table, and would be overwritten.")
    anfis = AnfisSettings(membership, rules, grid[0] if len(grid) == 1 else grid or None, steps)
    file = TableFile(table_file.read_bytes(), encoding, sheet, missing)
    rows, target, options = training_rows(file, target, Options(anfis=anfis, **choices))
    loaded = load_encoder(encoder) if encoder else None
    with output.progress("Training") as progress:
        predictor = train(rows, target, options, encoder=loaded, progress=progress)
    evidence = predictor.evidence
    evidence["notes"][:0] = file.table.notes
    write_predictor(out, predictor)
    if report:
        from steelyard.reports.prediction import render_prediction_report

        report.write_text(render_prediction_report(predictor), encoding="utf-8")
    for note in evidence["notes"]:
        output.note(note)
    if as_json:
        output.print_json(evidence)
    else:
        _show(evidence)


def _show(evidence: dict[str, Any]) -> None:
    click.echo(output.printable(evidence["summary"]) + "\n")
    models = evidence["models"].items()
    output.print_table(["model", *INDICES], ([m, *map(fit.get, INDICES)] for m, fit in models))
    click.echo()
    output.print_table(["feature", "importance"], list(evidence["importance"].items())[:SHOWN_ROWS])
    if evidence["rules"]:
        click.echo()
        output.print_table(["share", "rule"], ([r["share"], r["text"]] for r in evidence["rules"]))
    if subsets := evidence["subsets"]:
        click.echo(f"\nThe best of {len(subsets)} subsets, with errors flattered by the search:")
        best = ([s["rmse"], ", ".join(s["features"])] for s in subsets[:SHOWN_ROWS])
        output.print_table(["rmse", "features"], best)
    if levels := evidence["levels"]:
        click.echo(f"\nLevels are right for {levels['accuracy']:.1%} of held-out rows:")
        table = ([n, *row] for n, row in zip(levels["names"], levels["confusion"], strict=True))
        output.print_table(["observed \\ predicted", *levels["names"]], table)
