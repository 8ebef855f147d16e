"""Each person's ability posterior on one grid, given item parameters and a population."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from steelyard.calibration.answers import Answers
from steelyard.calibration.types import Population
from steelyard.irt import Items
from steelyard.irt.arrays import Floats

GRID_LIMIT_SDS = 5.0
PERSON_BATCH_SIZE = 4096
DENSITY_EM_STEPS = 15
# The estimated density is shrunk towards the normal with this prior sample size.
NORMAL_PRIOR_WEIGHT = 50


class Posterior:
    """`weights` has a row per person with responses; `row` maps each response to its row.

    `probabilities` and `counts` are by (item, node, score); `counts` are expected counts.
    `likelihoods` are the probabilities used in the posterior. They differ if `corrections` gives
    each item an intercept and a slope that transform ability before its curve is evaluated.
    """

    def __init__(
        self,
        answers: Answers,
        items: Items,
        population: Population,
        corrections: Floats | None = None,
    ) -> None:
        lengths = np.diff(answers.bounds)
        z = np.linspace(-GRID_LIMIT_SDS, GRID_LIMIT_SDS, 61 if np.median(lengths) <= 60 else 121)
        self.grid = population.mean + population.sd * z
        self.probabilities = items[:, None].probabilities(self.grid)
        self.row = np.repeat(np.arange(answers.persons, dtype=np.int32), lengths)
        self.weights = np.empty((answers.persons, len(z)), np.float32)
        self.likelihoods = np.maximum(self.probabilities, 1e-30)
        if corrections is not None:
            theta = corrections[:, :1] + corrections[:, 1:] * self.grid
            self.likelihoods = np.maximum(items[:, None].probabilities(theta), 1e-30)
        log_p = np.log(self.likelihoods).swapaxes(1, 2).reshape(-1, len(z))
        for rows, indicators in _iterate_indicators(answers, items.categories):
            density = indicators @ log_p - z**2 / 2
            density -= density.max(axis=1, keepdims=True)
            self.weights[rows] = np.exp(np.maximum(density, -50))
        self.weights *= _estimate_density_ratio(self.weights, np.exp(-(z**2) / 2))
        self.weights /= self.weights.sum(axis=1, keepdims=True)
        counts = np.zeros_like(log_p)
        for rows, indicators in _iterate_indicators(answers, items.categories):
            counts += indicators.T @ self.weights[rows]
        self.counts = counts.reshape(len(items), -1, len(z)).swapaxes(1, 2)
        first_moment, second_moment = (self.weights @ np.array([z, z**2], np.float32).T).T
        self.means: Floats = population.mean + population.sd * first_moment.astype(float)
        self.sds: Floats = population.sd * np.sqrt(np.maximum(second_moment - first_moment**2, 0))

    @property
    def reliability(self) -> float:
        """The empirical reliability: the proportion of ability variance that responses explain."""
        return float(self.means.var() / (self.means.var() + np.mean(self.sds**2) + 1e-12))


def _iterate_indicators(
    answers: Answers, category_count: int
) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Yield, per batch of persons, a sparse person-by-(item, score) indicator matrix."""
    for first in range(0, answers.persons, PERSON_BATCH_SIZE):
        edges = answers.bounds[first : first + PERSON_BATCH_SIZE + 1]
        batch = slice(edges[0], edges[-1])
        cells = answers.item[batch] * category_count + answers.score[batch]
        shape = len(edges) - 1, len(answers.items) * category_count
        indicators = sparse.csr_array((np.ones(len(cells)), cells, edges - edges[0]), shape)
        yield slice(first, first + PERSON_BATCH_SIZE), indicators


def _estimate_density_ratio(weights: Floats, normal: Floats) -> Floats:
    """Estimate the ratio of the population density to the normal by EM (Mislevy 1984).

    Assuming normality for a skewed or bimodal population would cause false drift flags.
    """
    normal = (normal / normal.sum()).astype(np.float32)
    ratio: Floats = np.ones_like(normal)
    for _ in range(DENSITY_EM_STEPS):
        expected_counts = ratio * ((1 / (weights @ ratio)) @ weights)
        ratio = (expected_counts / normal + NORMAL_PRIOR_WEIGHT) / (
            len(weights) + NORMAL_PRIOR_WEIGHT
        )
    return ratio
