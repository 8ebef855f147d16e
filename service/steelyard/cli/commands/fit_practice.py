"""`steelyard fit-practice`: the constants of practice mode, from a log of answers."""

from dataclasses import asdict
from pathlib import Path
from typing import Literal

import click

from steelyard.cli import output


@click.command("fit-practice")
@click.argument("log_file", metavar="LOG", type=output.input_file)
@click.option("--method", type=click.Choice(["gaussian", "elo"]), default="gaussian")
@click.option(
    "--guessing",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.0,
    help="The chance of a blind guess, such as 0.25 with four options.",
)
@click.option("--person", metavar="COLUMN", help="The learner's column, if its name is unusual.")
@click.option("--item", metavar="COLUMN", help="Likewise the item's.")
@click.option("--score", metavar="COLUMN", help="Likewise the score's, 0 or 1.")
@click.option("--time", metavar="COLUMN", help="When it was answered: seconds or ISO 8601.")
@click.option("--skill", metavar="COLUMN", help="The item's skill.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Picks the learners held out.")
@output.json_option
def command(
    log_file: Path,
    method: Literal["gaussian", "elo"],
    guessing: float,
    seed: int,
    as_json: bool,
    **columns: str | None,
) -> None:
    """Fit the constants of practice mode to a log with one row per answer.

    A fifth of the learners are held out to score the fit. With --json, "practice" goes into a
    test design as it is.
    """
    import numpy as np

    from steelyard.app.analysis.practice_logs import read_practice_log
    from steelyard.ratings import Constants, fit_constants

    log, notes = read_practice_log(log_file.read_bytes(), **columns)
    for note in notes:
        output.note(note)
    held_out = np.random.default_rng(seed).permutation(log.person.max() + 1) % 5 == 0
    with output.progress("Fitting") as progress:
        fit = fit_constants(log, held_out, Constants(method), guessing, progress)
    if as_json:
        output.print_json(
            {
                "practice": asdict(fit.constants),
                "fitted_answers": fit.fitted_answers,
                "held_out_answers": fit.held_out_answers,
                "held_out": {name: scores._asdict() for name, scores in fit.scores.items()},
            }
        )
        return
    constants = asdict(fit.constants).items()
    output.print_table(["constant", "value"], [(name, str(value)) for name, value in constants])
    click.echo(f"\nOn {fit.held_out_answers:,} answers of held-out learners:")
    rows = [(name.replace("_", " "), *scores) for name, scores in fit.scores.items()]
    output.print_table(["constants", "AUC", "RMSE", "log-loss"], rows)
