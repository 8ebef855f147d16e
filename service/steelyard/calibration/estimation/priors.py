"""Priors that keep estimates finite on sparse data. Items with enough responses get none, except
in the 3PL, whose guessing parameter is always weakly identified."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from steelyard.calibration.estimation.layout import PRIOR_LOGIT_GUESSING, ItemGroup
from steelyard.irt.arrays import Floats

# The count added for an unobserved score, at the mean ability.
PSEUDO_COUNT = 0.3
# The prior on a slope vanishes once an item has this many responses, and this many that differ
# from its modal score. Its weight starts to decrease at half of these counts.
SUFFICIENT_RESPONSES = 300
SUFFICIENT_NON_MODAL_RESPONSES = 8
# In an adaptive log, an item's examinees have less than this proportion of the variance of ability.
NARROW_VARIANCE_RATIO = 0.6
# Slopes here are per SD of ability.
SLOPE_SD = 0.5
MIN_PRIOR_SLOPE = 0.7
# As proportions of the mean slope.
SLOPE_FLOOR, SLOPE_FLOOR_SD = 0.6, 0.25
# An item with a lower slope gives almost no information about ability.
WEAK_SLOPE = 0.25
# Only a near-perfect Guttman pattern, such as a copied column, reaches this slope.
MAX_SLOPE = 6.0
GUESSING_SD = 0.5
INTERCEPT_SD_3PL = 4.0


class _GroupPrior(NamedTuple):
    centre: Floats
    precision: Floats
    floor: Floats
    ceiling: float


class ItemPriors:
    """Normal priors on natural parameters, with slope priors centred on `mean_slope`.

    `variance_ratios` is the ability variance among each item's examinees over the total variance.
    In an adaptive test that range is too narrow to estimate a slope well, and an estimate near 0
    makes b diverge. Such items get a soft lower bound instead, because shrinking their slopes to
    the mean would bias them all downwards.
    """

    def __init__(
        self,
        groups: Sequence[ItemGroup],
        counts: Floats,
        variance_ratios: Floats,
        mean_slope: float = 1.0,
    ) -> None:
        self._mean_slope = max(mean_slope, MIN_PRIOR_SLOPE)
        self._groups = [
            self._build_group_prior(g, counts[g.cells], variance_ratios[g.items]) for g in groups
        ]
        self.added_counts = np.zeros_like(counts)
        for group in groups:
            if group.own:
                self.added_counts[group.cells] = PSEUDO_COUNT * (counts[group.cells] == 0)

    def _build_group_prior(
        self, group: ItemGroup, counts: Floats, variance_ratios: Floats
    ) -> _GroupPrior:
        centre, precision = np.zeros(group.fixed.shape[1]), np.zeros_like(group.fixed)
        response_counts = counts.sum(axis=1)
        floor: Floats = np.zeros(len(counts))
        has_guessing = bool(group.own) and group.model.name == "3pl"
        if group.own_slopes:
            sample_ratio = np.minimum(
                response_counts / SUFFICIENT_RESPONSES,
                (response_counts - counts.max(axis=1)) / SUFFICIENT_NON_MODAL_RESPONSES,
            )
            centre[0] = self._mean_slope
            precision[:, 0] = np.maximum(_compute_prior_weight(sample_ratio), has_guessing / 4)
            precision[:, 0] /= (SLOPE_SD * max(self._mean_slope, 1)) ** 2
            narrow = _compute_prior_weight(
                response_counts * variance_ratios / SUFFICIENT_RESPONSES
            ) * (variance_ratios < NARROW_VARIANCE_RATIO)
            floor = narrow / (SLOPE_FLOOR_SD * self._mean_slope) ** 2
        if has_guessing:
            centre[2], precision[:, 1:3] = (
                PRIOR_LOGIT_GUESSING,
                (INTERCEPT_SD_3PL**-2, GUESSING_SD**-2),
            )
        return _GroupPrior(centre, precision, floor, bool(group.own) / SLOPE_SD**2)

    @property
    def constrains_slopes(self) -> bool:
        return any(prior.precision[:, 0].any() or prior.floor.any() for prior in self._groups)

    def _iterate_terms(self, naturals: Sequence[Floats]) -> Iterator[tuple[Floats, Floats]]:
        """Yield each group's deviations and precisions for the prior, floor and ceiling terms."""
        for prior, natural in zip(self._groups, naturals, strict=True):
            deviation, precision = np.zeros((2, 3, *natural.shape))
            slope = natural[:, 0]
            deviation[0], precision[0] = natural - prior.centre, prior.precision
            deviation[1, :, 0] = np.minimum(slope - SLOPE_FLOOR * self._mean_slope, 0)
            deviation[2, :, 0] = slope - np.clip(slope, -MAX_SLOPE, MAX_SLOPE)
            precision[1, :, 0], precision[2, :, 0] = prior.floor, prior.ceiling
            precision[1:] *= deviation[1:] != 0
            yield deviation, precision

    def compute_log_density(self, naturals: Sequence[Floats]) -> tuple[float, list[Floats]]:
        """Return the log prior density up to a constant, and its gradient."""
        terms = [
            (deviation, precision * deviation)
            for deviation, precision in self._iterate_terms(naturals)
        ]
        value = (
            -sum(
                float(np.vdot(deviation, weighted_deviation))
                for deviation, weighted_deviation in terms
            )
            / 2
        )
        return value, [-weighted_deviation.sum(axis=0) for _, weighted_deviation in terms]

    def compute_information(self, naturals: Sequence[Floats]) -> list[Floats]:
        """Return a diagonal prior information matrix for each item."""
        totals = (precision.sum(axis=0) for _, precision in self._iterate_terms(naturals))
        return [total[:, :, None] * np.eye(total.shape[1]) for total in totals]


def _compute_prior_weight(sample_ratio: Floats) -> Floats:
    return np.clip(2 - 2 * sample_ratio, 0, 1)
