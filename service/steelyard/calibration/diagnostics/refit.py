"""Refit of each item with all others fixed, to test for drift and loss of discrimination.

The item's curve is evaluated at centre + ratio (theta - centre) - shift, where centre is the mean
ability of its examinees. The likelihood of an adaptive test does not depend on how items were
selected, so likelihood ratios stay valid there, unlike residuals from a point estimate.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steelyard.calibration.answers import Answers
from steelyard.calibration.diagnostics.posterior import Posterior
from steelyard.calibration.types import Progress
from steelyard.irt import Items
from steelyard.irt.arrays import Bools, Floats, Ints

RESPONSE_BATCH_SIZE = 1 << 16
NULL_PARAMETERS = np.array([0.0, 1.0])
# Weak priors on shift and ratio keep them finite for an item with only correct responses.
PRIOR_PRECISION = np.array([4.0**-2, 2.0**-2])


class Refit(NamedTuple):
    """By item, and NaN if not tested. `shift` is fitted alone, and is positive when harder.

    With both fitted, the item's curve is evaluated at `intercept` + `ratio` theta.
    Each z is the signed root of a likelihood ratio. `counts` (item, node, score) and `ability`
    (by response) come from the posterior under the refitted item, so its misfit does not bias them.
    """

    shift: Floats
    shift_se: Floats
    shift_z: Floats
    ratio: Floats
    ratio_se: Floats
    ratio_z: Floats
    intercept: Floats
    counts: Floats
    ability: Floats


class _Likelihood:
    """The likelihood of a batch of items. `indices` indexes their responses, by item and score."""

    def __init__(self, answers: Answers, indices: Ints, items: Items, posterior: Posterior) -> None:
        self.item_indices, self.item = np.unique(answers.item[indices], return_inverse=True)
        self.items, score = items[self.item_indices][:, None], answers.score[indices]
        starts = np.flatnonzero(np.diff(self.item * items.categories + score, prepend=-1))
        parts = map(slice, starts, [*starts[1:], len(indices)], strict=False)
        self.cells = list(zip(self.item[starts], score[starts], parts, strict=True))
        self.item_starts = np.flatnonzero(np.diff(self.item, prepend=-1))
        # The posterior with this item's response divided out.
        self.leave_one_out = posterior.weights[posterior.row[indices]].astype(float)
        for item, k, part in self.cells:
            self.leave_one_out[part] /= posterior.likelihoods[self.item_indices[item], :, k]
        takers = posterior.counts[self.item_indices].sum(axis=2)
        self.centre = (takers @ posterior.grid / takers.sum(axis=1))[:, None]
        self.centered_grid = posterior.grid - self.centre

    def transform_theta(self, x: Floats) -> Floats:
        theta: Floats = self.centre + x[:, 1:] * self.centered_grid - x[:, :1]
        return theta

    def __call__(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the log posterior of each (shift, ratio), its gradient and its information."""
        p, relative_first_derivative, relative_second_derivative = self.items.curves(
            self.transform_theta(x)
        )
        first, second, centered_grid = (
            p * relative_first_derivative,
            p * relative_second_derivative,
            self.centered_grid,
        )
        tables = np.stack(
            [
                p,
                -first,
                first * centered_grid,
                second,
                -second * centered_grid,
                second * centered_grid**2,
            ],
            -1,
        )
        sums = np.empty((len(self.item), 6))
        for item, k, part in self.cells:
            np.matmul(self.leave_one_out[part], tables[k, item], out=sums[part])
        probability = np.maximum(sums[:, 0], 1e-300)
        sums /= probability[:, None]
        sums[:, 0] = np.log(probability)
        sums[:, 3:] -= sums[:, [1, 1, 2]] * sums[:, [1, 2, 2]]
        totals = np.add.reduceat(sums, self.item_starts)
        penalty_gradient = PRIOR_PRECISION * (x - NULL_PARAMETERS)
        information = np.diag(PRIOR_PRECISION) - totals[:, [[3, 4], [4, 5]]]
        value = totals[:, 0] - (penalty_gradient * (x - NULL_PARAMETERS)).sum(axis=1) / 2
        return value, totals[:, 1:3] - penalty_gradient, information

    def maximize_posterior(self, x: Floats, free_count: int) -> tuple[Floats, Floats, Floats]:
        """Return the argmax, maximum and SE, by damped Newton on `free_count` parameters."""
        x, max_step = x.copy(), np.ones((len(x), 1))
        value, gradient, information = self(x)
        for _ in range(50):
            eigenvalues, eigenvectors = np.linalg.eigh(information[:, :free_count, :free_count])
            covariance = (
                eigenvectors
                / np.maximum(np.abs(eigenvalues), PRIOR_PRECISION[0])[:, None]
                @ eigenvectors.swapaxes(1, 2)
            )
            step = np.zeros_like(x)
            step[:, :free_count] = (covariance @ gradient[:, :free_count, None])[:, :, 0]
            step *= max_step / np.maximum(np.abs(step).max(axis=1, keepdims=True), max_step)
            if np.abs(step).max() < 1e-3:
                break
            candidate = self(x + step)
            accepted = candidate[0] >= value - 1e-9
            for current, new in zip(
                (x, value, gradient, information), (x + step, *candidate), strict=True
            ):
                current[accepted] = new[accepted]
            max_step[~accepted] /= 3
        return x, value, np.sqrt(covariance[:, -1, -1])


def refit_items(
    answers: Answers, items: Items, posterior: Posterior, tested: Bools, progress: Progress
) -> Refit:
    statistics = np.full((7, len(items)), np.nan)
    counts = posterior.counts.copy()
    ability = posterior.means.astype(np.float32)[posterior.row]
    for indices in _iterate_batches(answers, tested, items.categories):
        likelihood = _Likelihood(answers, indices, items, posterior)
        progress(likelihood.item_indices[0] / len(items))
        unchanged = np.tile(NULL_PARAMETERS, (len(likelihood.item_indices), 1))
        shifted, shifted_value, shift_se = likelihood.maximize_posterior(unchanged, 1)
        joint, joint_value, ratio_se = likelihood.maximize_posterior(shifted, 2)
        shift_z = _compute_signed_root(shifted[:, 0], shifted_value - likelihood(unchanged)[0])
        ratio_z = _compute_signed_root(joint[:, 1] - 1, joint_value - shifted_value)
        intercept = likelihood.centre[:, 0] * (1 - joint[:, 1]) - joint[:, 0]
        estimates = shifted[:, 0], shift_se, shift_z, joint[:, 1], ratio_se, ratio_z, intercept
        statistics[:, likelihood.item_indices] = estimates
        p = likelihood.items.probabilities(likelihood.transform_theta(joint))
        for item, k, part in likelihood.cells:
            weights = likelihood.leave_one_out[part] * np.maximum(p[item, :, k], 1e-30)
            weights /= weights.sum(axis=1, keepdims=True)
            counts[likelihood.item_indices[item], :, k] = weights.sum(axis=0)
            ability[indices[part]] = weights @ posterior.grid
    return Refit._make([*statistics, counts, ability])


def _iterate_batches(answers: Answers, tested: Bools, category_count: int) -> Iterator[Ints]:
    """Yield response indices in batches of complete items, sorted by item and score."""
    order = np.argsort(answers.item * category_count + answers.score, kind="stable").astype(
        np.int32
    )
    ends = np.cumsum(answers.counts.sum(axis=1))
    batch_bounds = np.unique(
        ends[np.searchsorted(ends, np.arange(1, len(order), RESPONSE_BATCH_SIZE))]
    )
    for part in np.split(order, batch_bounds):
        if len(indices := part[tested[answers.item[part]]]):
            yield indices


def _compute_signed_root(sign: Floats, log_likelihood_ratio: Floats) -> Floats:
    root: Floats = np.sign(sign) * np.sqrt(2 * np.maximum(log_likelihood_ratio, 0))
    return root
