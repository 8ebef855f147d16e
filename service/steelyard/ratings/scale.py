"""Scale identification without frozen items: a marginal refit of recent responses.

Mutually dependent ratings retain their initial scale. If the population SD is larger than assumed,
the scale is compressed, and further responses correct it only very slowly. So recent responses are
refitted periodically, with the population's mean and SD estimated.
"""

from typing import NamedTuple

import numpy as np

from steelyard.irt import Items
from steelyard.irt.arrays import Floats, Ints
from steelyard.ratings.evidence import (
    Evidence,
    Normal,
    ResponseLog,
    encode_cells,
    estimate_leave_one_out_abilities,
)
from steelyard.ratings.items import DifficultyPriors, compute_item_ratings

# The number of a learner's first responses over which ability is treated as constant.
EARLY_RESPONSE_COUNT = 60
FIRST_REFIT_SIZE = 500
# At this many responses, the window is refitted once more and then cleared.
WINDOW = 128_000
_MIN_RESPONSES_PER_ITEM = 5
_NODES = np.linspace(-5, 5, 41)
_LOG_SD_PRIOR = 0.3
_PRIOR_SAMPLE_SIZE = 20


class Population(NamedTuple):
    mean: float = 0.0
    sd: float = 1.0

    def of(self, person_count: int) -> Normal:
        return Normal(np.full(person_count, self.mean), np.full(person_count, self.sd))

    def after(self, count: float, total: float, sum_of_squares: float) -> Population:
        """Return the population updated by sums of 1, E(theta) and E(theta^2) over a sample."""
        weight = _PRIOR_SAMPLE_SIZE + count
        mean = (_PRIOR_SAMPLE_SIZE * self.mean + total) / weight
        second_moment = (_PRIOR_SAMPLE_SIZE * (self.mean**2 + self.sd**2) + sum_of_squares) / weight
        return Population(mean, max(second_moment - mean**2, 0.01 * self.sd**2) ** 0.5)


def schedule_next_refit(response_count: int) -> tuple[int, bool]:
    """Return the size of the next refit, and whether to clear the window after this one.

    Sizes double, so refits take amortized constant time per response.
    """
    return (
        (WINDOW // 4, True)
        if response_count >= WINDOW
        else (min(2 * response_count, WINDOW), False)
    )


def refit_scale(
    items: Items,
    priors: DifficultyPriors,
    log: ResponseLog,
    other_evidence: Evidence,
    population: Population,
) -> tuple[Ints, Population] | None:
    """Return new cells for the responses in `log`, and the population; None if it is too sparse.

    `other_evidence` is the items' evidence from outside the log. Items with `priors.fixes_origin`
    fix the scale's origin; if there are none, the population's mean does.
    """
    if len(log.item) < _MIN_RESPONSES_PER_ITEM * len(np.unique(log.item)):
        return None
    other_ratings = compute_item_ratings(items, priors, other_evidence)
    difficulty, population = _maximise_posterior(
        items, priors, (other_ratings.precision, other_ratings.pull), log, population
    )
    ability = estimate_leave_one_out_abilities(
        items, difficulty, log, population.of(log.person[-1] + 1)
    )
    return encode_cells(ability, log.score), population


def _maximise_posterior(
    items: Items,
    priors: DifficultyPriors,
    other_likelihood: tuple[Floats, Floats],
    log: ResponseLog,
    start: Population,
) -> tuple[Normal, Population]:
    """Return the marginal posterior mode in (b, mean, ln SD), with other item parameters fixed."""
    from scipy.optimize import minimize
    from scipy.sparse import csr_array

    item_count, person_count = len(items), int(log.person[-1]) + 1
    shape = person_count, items.categories * item_count
    indicators = csr_array(
        (np.ones(len(log.item)), (log.person, log.score * item_count + log.item)), shape
    )
    item_column, (precision, precision_weighted_mean) = items[:, None], other_likelihood
    free_weight = ~priors.fixes_origin / priors.sd**2
    mean_sd = 1.0 if priors.fixes_origin[log.item].any() else 1e-4
    initial_difficulty = priors.given(precision, precision_weighted_mean)
    difficulty_se = (
        initial_difficulty.sd**-2 + 0.15 * items.a**2 * np.bincount(log.item, minlength=item_count)
    ) ** -0.5
    origin = np.r_[initial_difficulty.mean, start.mean, np.log(start.sd)]
    parameter_scale = np.r_[
        difficulty_se, min(mean_sd, (0.15 * person_count) ** -0.5), (0.5 * person_count) ** -0.5
    ]

    def compute_loss_and_gradient(scaled: Floats) -> tuple[float, Floats]:
        point = origin + parameter_scale * scaled
        b, theta_offsets = point[:-2], np.exp(point[-1]) * _NODES
        probability, score_function, _ = item_column.curves(
            item_column.b + point[-2] + theta_offsets - b[:, None]
        )
        log_joint = indicators @ np.log(np.maximum(probability, 1e-300)).reshape(shape[1], -1)
        log_joint -= _NODES**2 / 2
        max_log_joint = log_joint.max(axis=1, keepdims=True)
        weight = np.exp(log_joint - max_log_joint)
        mass = weight.sum(axis=1, keepdims=True)
        node_gradients = (
            (indicators.T @ (weight / mass)).reshape(score_function.shape) * score_function
        ).sum(axis=0)
        # Wide and predicted priors share a free shift, so that they do not conflict with anchors.
        shift = free_weight @ (b - priors.mean) / max(free_weight.sum(), 1e-12)
        prior_mean = priors.mean + shift * ~priors.fixes_origin
        offset = point - np.r_[prior_mean, origin[-2:]]
        penalty_gradient = offset / np.r_[priors.sd, mean_sd, _LOG_SD_PRIOR] ** 2
        value = (
            (max_log_joint + np.log(mass)).sum()
            + (precision_weighted_mean - precision * b / 2) @ b
            - penalty_gradient @ offset / 2
        )
        gradient = np.r_[
            precision_weighted_mean - precision * b - node_gradients.sum(axis=1),
            node_gradients.sum(),
            node_gradients.sum(axis=0) @ theta_offsets,
        ]
        return -float(value), (penalty_gradient - gradient) * parameter_scale

    options = {"maxiter": 200, "gtol": 0.003, "ftol": 0, "maxcor": 20}
    solution = minimize(
        compute_loss_and_gradient,
        np.zeros(item_count + 2),
        jac=True,
        method="L-BFGS-B",
        options=options,
    )
    point = origin + parameter_scale * solution.x
    return Normal(point[:-2], difficulty_se), Population(float(point[-2]), float(np.exp(point[-1])))
