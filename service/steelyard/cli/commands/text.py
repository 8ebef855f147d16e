"""`steelyard text`: measure English texts, and fit the measure to calibrated passages."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from steelyard.cli import output

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


@click.group()
def command() -> None:
    """Measure the difficulty of English texts."""


def _read(files: tuple[Path, ...], column: str) -> tuple[list[str], list[str]]:
    """The texts' names, and the texts."""
    from steelyard.formats.tables.table_reader import read_table, reject_unsupported_formats
    from steelyard.formats.text import decode_text, decompress_gzip

    names, texts = [], []
    for file in files:
        if file.name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES):
            table = read_table(file.read_bytes())
            texts += table.text(column)
            places = [f"{file.name}, line {line}" for line in table.lines]
            names += places if table.find("id") is None else table.text("id")
        else:
            reject_unsupported_formats(data := decompress_gzip(file.read_bytes()))
            texts.append(decode_text(data))
            names.append(file.name)
    return names, texts


@command.command()
@click.argument("files", nargs=-1, required=True, type=output.input_file)
@click.option("--column", default="text", show_default=True, help="A table's column of texts.")
@click.option("--ability", type=float, help="A reader's ability, on the scale of the measure.")
@click.option("--scale", type=output.input_file, help="Constants from `steelyard text fit`.")
@click.option("--features", is_flag=True, help="Add the predictors' text features to the JSON.")
@output.json_option
def measure(
    files: tuple[Path, ...],
    column: str,
    ability: float | None,
    scale: Path | None,
    features: bool,
    as_json: bool,
) -> None:
    """Measure text files, or each row of a CSV or xlsx table."""
    from steelyard.app.analysis import text_reports as reports
    from steelyard.app.predictors.model_files import read_measure
    from steelyard.prediction import TextMeasure, extract_text_features

    if ability is not None and not math.isfinite(ability):
        raise click.BadParameter("It must be a finite number.", param_hint="--ability")
    constants = read_measure(scale) if scale else TextMeasure()
    anchor = f"The scale is that of {scale.name}." if scale else reports.DEFAULT_ANCHOR
    names, texts = _read(files, column)
    measured = [
        {"id": name, **reports.describe_text(constants, variables, ability)}
        | ({"features": extract_text_features(text)} if features else {})
        for name, text, variables in zip(
            names, texts, reports.read_texts(texts, names.__getitem__), strict=True
        )
    ]
    document: dict[str, Any] = {
        "texts": measured,
        "scale": reports.describe_scale(constants, scale.name if scale else "default", anchor),
        "reader": None if ability is None else reports.describe_reader(ability),
    }
    if as_json:
        return output.print_json(document)
    shown = [key for key in ("id", "words", "difficulty", "comprehension") if key in measured[0]]
    output.print_table(shown, ([text[key] for key in shown] for text in measured))
    if reader := document["reader"]:
        click.echo(
            f"Texts from {reader['easiest']:.2f} to {reader['hardest']:.2f} suit the reader."
        )
    return output.note(anchor)


@command.command()
@click.argument("table_file", metavar="TABLE", type=output.input_file)
@click.option("--column", default="text", show_default=True, help="The column of texts.")
@click.option("--target", default="difficulty", show_default=True, help="Their difficulties.")
@click.option("--link", is_flag=True, help="Only shift and stretch the default measure.")
@click.option("--out", required=True, type=output.output_file, help="The file of constants.")
@output.json_option
def fit(table_file: Path, column: str, target: str, link: bool, out: Path, as_json: bool) -> None:
    """Fit the measure to passages of known difficulty: the ability that comprehends 75%."""
    from steelyard.app.analysis.text_reports import read_texts
    from steelyard.app.predictors.model_files import write_measure
    from steelyard.formats.tables.table_reader import read_table
    from steelyard.prediction import TextMeasure

    if out.exists() and out.samefile(table_file):
        raise click.UsageError(f"{out} is the table, and would be overwritten.")
    table = read_table(table_file.read_bytes())
    values, texts = table.numbers(target).tolist(), table.text(column)
    known = [row for row, value in enumerate(values) if not math.isnan(value)]
    if len(known) < len(values):
        output.note(f"Rows with no {target!r} are left out: {len(values) - len(known):,}.")
    variables = read_texts(
        [texts[row] for row in known], lambda at: f"line {table.lines[known[at]]}"
    )
    fitter = TextMeasure().linked if link else TextMeasure.fitted
    constants = fitter(variables, [values[row] for row in known])
    write_measure(out, constants)
    result = asdict(constants) | {"texts": len(known)}
    if as_json:
        output.print_json(result)
    else:
        output.print_table(list(result), [list(result.values())])
