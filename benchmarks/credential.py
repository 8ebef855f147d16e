"""Calibration and testing with no settings, on held-out real candidates, against random items."""

import sys

import click
import numpy as np

from steelyard.cli.output import print_table
from tests.calibration.real_candidates import (
    DATASET_NAMES,
    calibrate_split,
    compare_with_random_items,
)
from tests.datasets import DATASETS


@click.command(help=__doc__)
@click.option("--splits", default=10)
def main(splits):
    if not (DATASETS / "responses").exists():
        sys.exit(f"Skipped: {DATASETS / 'responses'} is absent.")
    rows = []
    for name in DATASET_NAMES:
        results, models = {"default": [], "half the bank": []}, []
        for seed in range(splits):
            rng = np.random.default_rng(seed)
            document, scores = calibrate_split(DATASETS / "responses" / f"{name}.csv", rng)
            models.append(document["model"])
            for label, max_items in zip(results, (None, scores.shape[1] // 2), strict=True):
                results[label].append(compare_with_random_items(document, scores, rng, max_items))
        for label, comparisons in results.items():
            _, adaptive_r, random_r = np.transpose(comparisons)
            figures = *np.mean(comparisons, axis=0), adaptive_r.min(), (adaptive_r - random_r).min()
            rows.append([name, models.count("2pl"), label, *map(float, figures)])
    header = ["Data", "2PL splits", "Length", "Items", "r", "r, random", "Lowest r", "Lowest gain"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
