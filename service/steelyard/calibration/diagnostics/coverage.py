"""Coverage: the ability bands in which a bank has too few items for its population."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtr

from steelyard.calibration.types import Population
from steelyard.irt import Items
from steelyard.irt.arrays import Floats

BAND_COUNT = 12
GRID_LIMIT_SDS = 3.0
# A band lacks items if its best test has under this fraction of a targeted test's information.
MIN_INFORMATION_RATIO = 0.7


def compute_coverage(
    items: Items, population: Population, length: int, abilities: Floats
) -> list[dict[str, Any]]:
    """Return half-SD bands. `best_se` uses the `length` most informative items at the midpoint.

    The outer bands' counts include everything beyond them. Without `abilities`, the proportions
    of examinees come from `population`.
    """
    z = np.linspace(-GRID_LIMIT_SDS, GRID_LIMIT_SDS, BAND_COUNT + 1)
    edges = population.mean + population.sd * z
    midpoints = (edges[:-1] + edges[1:]) / 2
    item_counts = np.bincount(np.digitize(items.b, edges[1:-1]), minlength=BAND_COUNT)
    proportions = np.diff(np.r_[0, ndtr(z[1:-1]), 1])
    if len(abilities):
        proportions = np.bincount(np.digitize(abilities, edges[1:-1]), minlength=BAND_COUNT) / len(
            abilities
        )
    median_information = float(np.median(items.information(items.b)))
    bands = []
    for band, midpoint in enumerate(midpoints):
        top_information = np.sort(items.information(midpoint))[::-1][:length]
        # Replace the n least informative items by n items of median information.
        retained_information = np.cumsum(
            np.r_[0, top_information, np.zeros(length - len(top_information))]
        )[::-1]
        sufficient = (
            retained_information + median_information * np.arange(length + 1)
            >= MIN_INFORMATION_RATIO * median_information * length
        )
        bands.append(
            {
                "from": float(edges[band]),
                "to": float(edges[band + 1]),
                "examinees": float(proportions[band]),
                "items": int(item_counts[band]),
                "best_se": 1 / math.sqrt(max(float(top_information.sum()), 1e-4)),
                "items_needed": int(np.argmax(sufficient)),
            }
        )
    return bands
