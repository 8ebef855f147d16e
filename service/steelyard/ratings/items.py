"""An item's rating: its difficulty and fit, from its prior and its evidence."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from steelyard.irt import Items
from steelyard.irt.arrays import Bools, Floats, Ints
from steelyard.irt.item_status import has_estimated_parameters, has_parameters
from steelyard.irt.items import select_by_score
from steelyard.ratings.evidence import Evidence, Normal, decode_cells

# Prior SDs in logits: of an item with no difficulty, of a pretest item with no `b_sd`, of an active
# item, and of an anchor.
WIDE_SD = 1.25
PRETEST_SD = 1.0
ACTIVE_SD = 0.5
ANCHOR_SD = 0.001

# Three-point Gauss-Hermite quadrature over each cell's ability.
_NODES = np.array([-1.0, 0.0, 1.0])[:, None] * np.sqrt(3)
_WEIGHTS = np.array([1, 4, 1])[:, None] / 6


class DifficultyPriors(NamedTuple):
    """`fixes_origin` masks the items that fix the scale's origin; predicted items do not."""

    mean: Floats
    sd: Floats
    fixes_origin: Bools

    @classmethod
    def of(
        cls, items: Sequence[Mapping[str, Any]], population_mean: float = 0.0
    ) -> DifficultyPriors:
        parameters = Items.from_dicts(items)
        has_prior = np.fromiter(map(has_parameters, items), bool)
        sd = np.maximum(np.fromiter(map(_get_prior_sd, items), float), ANCHOR_SD)
        return cls(
            np.where(has_prior, parameters.b, population_mean),
            np.where(has_prior, sd, WIDE_SD),
            np.fromiter(map(has_estimated_parameters, items), bool),
        )

    def take(self, index: Ints) -> DifficultyPriors:
        return DifficultyPriors(self.mean[index], self.sd[index], self.fixes_origin[index])

    def given(self, precision: Floats, precision_weighted_mean: Floats) -> Normal:
        """Return the posterior for log-likelihood precision_weighted_mean b - precision b^2 / 2."""
        total_precision = self.sd**-2 + precision
        return Normal(
            (self.mean / self.sd**2 + precision_weighted_mean) / total_precision,
            total_precision**-0.5,
        )


class Ratings(NamedTuple):
    """`b` and `sd` are in logits; for an item with steps, `b` is their mean.

    `precision` and `pull` (the precision-weighted mean) summarize the evidence without the prior.
    They and `answers` (the response count) are also the names of stored fields. `discrimination` is
    the ratio of the observed slope to the model's: 1 as expected, 0 for responses unrelated to
    ability, below 0 for a wrong key. Fit statistics are NaN where the responses do not identify
    them.
    """

    b: Floats
    sd: Floats
    answers: Ints
    precision: Floats
    pull: Floats
    infit: Floats
    discrimination: Floats
    discrimination_se: Floats


def compute_item_ratings(
    items: Items, priors: DifficultyPriors, evidence: Evidence, start: Floats | None = None
) -> Ratings:
    """Return the posterior mode and SD of each difficulty, by Fisher scoring.

    Each response's probability is averaged over the uncertainty of its ability.
    """
    ability, score = decode_cells(evidence.cell)
    administered = items[evidence.item]
    theta = administered.b + ability.mean + _NODES * ability.sd

    def sum_by_item(values: Floats | float) -> Floats:
        return np.bincount(evidence.item, evidence.times * values, len(items)).astype(float)

    b = priors.mean if start is None else start
    max_step, step = np.full(len(items), 2.0), np.zeros(len(items))
    for _ in range(100):
        probability, score_function, _relative_second = administered.curves(
            theta - b[evidence.item]
        )
        marginal = np.maximum((probability * _WEIGHTS).sum(axis=1), 1e-150)
        marginal_slope = (probability * score_function * _WEIGHTS).sum(axis=1) / marginal
        residual = select_by_score(marginal_slope, score)
        information = (marginal * marginal_slope**2).sum(axis=0)
        precision = sum_by_item(information)
        precision_weighted_mean = precision * b - sum_by_item(residual)
        posterior = priors.given(precision, precision_weighted_mean)
        if (np.abs(posterior.mean - b) < 2e-3).all():
            break
        # Halving the step limit at each sign change damps oscillation for a badly misfitting item.
        max_step[step * (posterior.mean - b) < 0] /= 2
        step = np.clip(posterior.mean - b, -max_step, max_step)
        b = b + step
    else:
        precision_weighted_mean += (b - posterior.mean) / posterior.sd**2

    categories = np.arange(len(marginal))[:, None]
    expected = (marginal * categories).sum(axis=0)
    variance = (marginal * (categories - expected) ** 2).sum(axis=0)
    mean_ability = _divide_or_nan(sum_by_item(information * ability.mean), precision)
    centered_ability = ability.mean - mean_ability[evidence.item]
    leverage = sum_by_item(information * centered_ability**2)
    return Ratings(
        *priors.given(precision, precision_weighted_mean),
        answers=sum_by_item(1.0).astype(np.int64),
        precision=precision,
        pull=precision_weighted_mean,
        infit=_divide_or_nan(sum_by_item((score - expected) ** 2), sum_by_item(variance)),
        discrimination=1 + _divide_or_nan(sum_by_item(residual * centered_ability), leverage),
        discrimination_se=np.sqrt(_divide_or_nan(np.ones(len(items)), leverage)),
    )


def _get_prior_sd(item: Mapping[str, Any]) -> float:
    if item.get("predicted"):
        return float(item.get("b_sd") or PRETEST_SD)
    if item.get("status") == "trial" or item.get("b_sd") == 0:
        return float(item.get("b_sd", PRETEST_SD))
    # A calibration may be based on the responses being rated, which must not count twice.
    return float(max(item.get("b_sd", 0), ACTIVE_SD))


def _divide_or_nan(numerator: Floats, denominator: Floats) -> Floats:
    ratio: Floats = np.divide(
        numerator, denominator, out=np.full(len(numerator), np.nan), where=denominator > 1e-9
    )
    return ratio
