"""Conjoint checks: the parole table's result and time, then false alarms and power.

The simulated design has 130 readers and 200 items, with a 75% chance where ability equals
difficulty. Readers are pooled by score into five groups, and items by difficulty into four.
"""

import json
import os
import subprocess
import sys

import click
import numpy as np
from scipy.special import expit, logit

from steelyard.calibration.conjoint import Checks, group_responses
from steelyard.cli.output import print_table
from tests.datasets import DATASETS

# The difficulties' SD, the abilities' SD, and the slope of each group of items from hard to easy.
RASCH = {
    "Rasch": (1, 1, [1, 1, 1, 1]),
    "Rasch, difficulty SD 0.3": (0.3, 1, [1, 1, 1, 1]),
    "Rasch, difficulty SD 0.1": (0.1, 1, [1, 1, 1, 1]),
    "Rasch, every chance 0.75": (0, 0, [1, 1, 1, 1]),
}
CROSSING = {"Crossing curves": (1, 1, [1, 0.3, 2, 1])}


def reading_study(difficulty_sd, ability_sd, slopes, rng):
    b = np.sort(rng.normal(size=200))[::-1]
    lead = ability_sd * rng.normal(size=(130, 1)) - difficulty_sd * b
    right = rng.random(lead.shape) < expit(np.repeat(slopes, 50) * lead + logit(0.75))
    person, item = np.indices(right.shape).reshape(2, -1)
    return group_responses(person, item, right.ravel(), rows=5, columns=4, difficulty=b).table


def parole():
    path = DATASETS / "conjoint" / "parole.json"
    if not path.exists():
        click.echo(f"The parole table is skipped: {path} is absent.")
        return True
    started = sum(os.times()[2:4])
    command = [sys.executable, "-m", "steelyard", "conjoint", str(path), "--json"]
    result = json.loads(subprocess.check_output(command))
    seconds = sum(os.times()[2:4]) - started
    click.echo(
        f"Parole: {result['violation_rate']:.1%} of cells violate, in "
        f"{result['flagged_submatrices']} of {result['submatrices']} submatrices; "
        f"p = {result['p_value']}. The whole command took {seconds:.1f} s of CPU."
    )
    return 0.08 < result["violation_rate"] < 0.1 and seconds < 3


@click.command(help=__doc__)
@click.option("--data-sets", default=200, help="Of each kind.")
@click.option("--replicates", default=39, help="Fewer than the usual 199: the level is the same.")
def main(data_sets, replicates):
    met, rows = parole(), []
    for seed, (name, truth) in enumerate((RASCH | CROSSING).items()):
        rng = np.random.default_rng(seed)
        tables = (reading_study(*truth, rng) for _ in range(data_sets))
        verdicts = [Checks(table, rng).verdict(replicates) for table in tables]
        click.echo(f"{name}: {sum(verdict.rejected for verdict in verdicts)} rejected", err=True)
        rejected = np.mean([verdict.rejected for verdict in verdicts])
        rows.append((name, rejected, np.mean([verdict.statistic > 0 for verdict in verdicts])))
        met &= rejected <= 0.07 if name in RASCH else rejected >= 0.95
    print_table([f"Truth ({data_sets} data sets each)", "Rejected", "Any cell violates"], rows)
    sys.exit(int(not met))


if __name__ == "__main__":
    main()
