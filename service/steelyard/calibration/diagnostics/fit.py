"""Infit and outfit (Wright and Masters 1982).

With E, W and C the model's mean, variance and fourth central moment of a score x, outfit is the
mean of (x - E)^2 / W and infit is sum (x - E)^2 / sum W. Both are 1 when the model holds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from steelyard.calibration.answers import BATCH_SIZE, Answers
from steelyard.calibration.estimation.rasch import estimate_abilities
from steelyard.calibration.types import UNIT_SLOPE, Item, ItemModel, format_ids
from steelyard.calibration.validation import normalize_items
from steelyard.errors import InvalidInput
from steelyard.irt import Items
from steelyard.irt.arrays import Floats
from steelyard.irt.item_status import has_parameters


class MeanSquares(NamedTuple):
    """By item; NaN without responses. Each z is the Wilson-Hilferty cube root transformation."""

    infit: Floats
    outfit: Floats
    infit_z: Floats
    outfit_z: Floats

    @classmethod
    def from_sums(cls, sums: Floats) -> MeanSquares:
        count, squares, standardised, variance, square_variance, kurtosis = sums
        with np.errstate(divide="ignore", invalid="ignore"):
            infit, outfit = squares / variance, standardised / count
            infit_sd = np.sqrt(np.maximum(square_variance, 1e-12)) / variance
            outfit_sd = np.sqrt(np.maximum(kurtosis - count, 1e-12)) / count
            return cls(
                infit,
                outfit,
                _standardize_mean_square(infit, infit_sd),
                _standardize_mean_square(outfit, outfit_sd),
            )


def compute_posterior_fit(probabilities: Floats, counts: Floats) -> MeanSquares:
    """Compute fit over each person's posterior. Both arguments are by (item, node, score).

    Given ability, each term has its model mean under any item selection, and the posterior does
    not depend on selection. So the expectation is 1 on adaptive logs; z is slightly conservative.
    """
    return MeanSquares.from_sums(_compute_fit_terms(probabilities, counts).sum(axis=2))


def compute_classical_fit(answers: Answers, items: Sequence[Item]) -> MeanSquares:
    """Compute fit at maximum likelihood abilities, excluding extreme totals, as eRm does.

    `items` are Rasch or pcm items in the order of `answers.items`. For fixed forms only.
    """
    items = normalize_items(items, "items")
    if [item["id"] for item in items] != answers.items:
        raise InvalidInput.at("items", "items must have the ids of answers.items, in that order.")
    if invalid_ids := [
        i["id"]
        for i in items
        if not has_parameters(i) or ItemModel.from_item(i).name not in UNIT_SLOPE
    ]:
        raise InvalidInput.at(
            "items", f"These are not rasch or pcm items: {format_ids(invalid_ids)}."
        )
    curves = Items.from_dicts(items)
    table = np.full((curves.categories - 1, len(items)), np.inf)
    for index, item in enumerate(items):
        table[: curves.max_score[index], index] = item.get("steps") or item["b"]
    theta = estimate_abilities(answers, table, np.ones(len(items), bool))
    starts, lengths = answers.bounds[:-1], np.diff(answers.bounds)
    totals = np.add.reduceat(answers.score, starts, dtype=int)
    max_totals = np.add.reduceat(curves.max_score[answers.item], starts)
    non_extreme = np.repeat((totals > 0) & (totals < max_totals), lengths)
    sums = np.zeros((6, len(items)))
    for start in range(0, len(answers), BATCH_SIZE):
        batch = start + np.flatnonzero(non_extreme[start : start + BATCH_SIZE])
        item_index, scores = answers.item[batch], np.eye(curves.categories)[answers.score[batch]]
        terms = _compute_fit_terms(curves[item_index].probabilities(theta[batch]), scores)
        sums += [np.bincount(item_index, term, len(items)) for term in terms]
    return MeanSquares.from_sums(sums)


def _compute_fit_terms(probabilities: Floats, counts: Floats) -> Floats:
    scores = np.arange(probabilities.shape[-1])
    squares = (scores - (probabilities @ scores)[..., None]) ** 2
    variance = np.maximum((probabilities * squares).sum(axis=-1), 1e-12)
    fourth_moment = (probabilities * squares**2).sum(axis=-1)
    count, observed = counts.sum(axis=-1), (counts * squares).sum(axis=-1)
    modelled = count * np.array(
        [variance, fourth_moment - variance**2, fourth_moment / variance**2]
    )
    return np.array([count, observed, observed / variance, *modelled])


def _standardize_mean_square(mean_square: Floats, sd: Floats) -> Floats:
    z: Floats = (np.cbrt(mean_square) - 1) * 3 / sd + sd / 3
    return z
