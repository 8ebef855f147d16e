"""`steelyard predict`: a trained predictor's answers for the rows of a table."""

from pathlib import Path
from typing import Any

import click

from steelyard.cli import output

SHOWN_REASONS = 3


@click.command()
@click.argument("model_file", type=output.input_file)
@click.argument("table_file", metavar="TABLE", type=output.input_file)
@click.option("--encoder", metavar="NAME", help="Where the model's sentence encoder is now.")
@click.option("--out", type=output.output_file, help="Write the predictions as CSV.")
@click.option("--encoding", help="The table's encoding, if it is misread.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--missing", metavar="CODE", multiple=True, help="A code for a missing value.")
@output.json_option
def command(
    model_file: Path,
    table_file: Path,
    encoder: str | None,
    out: Path | None,
    encoding: str | None,
    sheet: str | None,
    missing: tuple[str, ...],
    as_json: bool,
) -> None:
    """Predict each row of a table, with an SD and the reasons."""
    from steelyard.app.predictors.encoders import load_encoder
    from steelyard.app.predictors.model_files import read_predictor
    from steelyard.app.predictors.training_tables import TableFile, rows_to_predict
    from steelyard.formats.tables.csv_writer import stream_csv

    if out and out.exists() and (out.samefile(table_file) or out.samefile(model_file)):
        raise click.UsageError(f"{out} is an input, and would be overwritten.")
    predictor = read_predictor(model_file)
    file = TableFile(table_file.read_bytes(), encoding, sheet, missing)
    table, rows = file.table, rows_to_predict(file, predictor)
    loaded = load_encoder(encoder or predictor.embedding["name"]) if predictor.embedding else None
    predictions: list[Any] = predictor.predict(rows, loaded, skip_strays=True)
    identifier = predictor.evidence["identifier"]
    if (column := table.find(*([] if identifier is None else [identifier]), "id")) is not None:
        predictions = [
            {"id": id} | p for id, p in zip(table.text(column), predictions, strict=True)
        ]
    for note in table.notes:
        output.note(note)
    if not predictor.evidence["beats_mean"]:
        output.note("The model does not beat the mean.")
    header = ["id", "mean", "sd", *(["level"] if predictor.levels else []), "reasons", "flags"]
    lines = (_line(row, prediction) for row, prediction in enumerate(predictions, 1))
    if out:
        out.write_bytes(b"".join(stream_csv(header, lines)))
    if as_json:
        output.print_json({"predictions": predictions})
    elif not out:
        output.print_table(header, lines)


def _line(row: int, prediction: dict[str, Any]) -> list[object]:
    reasons = prediction["reasons"][:SHOWN_REASONS]
    return [
        prediction.get("id", str(row)),
        *(prediction[key] for key in ("mean", "sd", "level") if key in prediction),
        ", ".join(f"{reason['feature']} {reason['effect']:+.2f}" for reason in reasons),
        " ".join(flag["detail"] for flag in prediction["flags"] if flag["feature"]),
    ]
