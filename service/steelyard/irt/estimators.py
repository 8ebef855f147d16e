"""Estimation of ability and its standard error from scored responses."""

import numpy as np
from numpy.typing import ArrayLike

from steelyard.irt.arrays import Floats, Ints
from steelyard.irt.estimator_settings import Estimator
from steelyard.irt.items import Items
from steelyard.irt.modes import find_global_mode
from steelyard.irt.posterior import compute_posterior_moments, iterate_row_blocks

_MIN_INFORMATION = 1e-12


def estimate(
    items: Items, indices: ArrayLike, scores: ArrayLike, estimator: Estimator | None = None
) -> tuple[Floats, Floats]:
    """Return theta and SE for each row of (N, k) item indices and scores.

    A score of -1 is a missing response, and a row without responses gets the prior. The SE includes
    the uncertainty of the items' `b`.
    """
    estimator = estimator or Estimator()
    indices, scores = np.asarray(indices, np.int64), np.asarray(scores, np.int64)
    theta = np.full(len(scores), float(estimator.prior_mean))
    se = np.full(len(scores), float(estimator.prior_sd))
    answered_rows = np.flatnonzero((scores >= 0).any(axis=1))
    for block in iterate_row_blocks(len(answered_rows), scores.shape[1]):
        rows = answered_rows[block]
        theta[rows], se[rows] = _estimate_block(items, indices[rows], scores[rows], estimator)
    return theta, se


def _estimate_block(
    items: Items, indices: Ints, scores: Ints, estimator: Estimator
) -> tuple[Floats, Floats]:
    administered = items[indices]
    if estimator.method in ("eap", "elo"):
        theta, se = compute_posterior_moments(
            administered, scores, estimator.prior_mean, estimator.prior_sd
        )
        if estimator.method == "elo":
            theta, se = estimate_elo(administered, scores, estimator, theta, se)
    else:
        theta = find_global_mode(items, indices, scores, estimator)
        information = (administered.information(theta[:, None]) * (scores >= 0)).sum(axis=1)
        prior_precision = estimator.prior_sd**-2 if estimator.method == "map" else 0.0
        se = np.maximum(information + prior_precision, _MIN_INFORMATION) ** -0.5
    if administered.b_sd.any():
        se = add_item_error(administered, scores, theta, se)
    return theta, se


def compute_elo_step(response_count: Floats | Ints, a: float, b: float) -> Floats:
    """Return U(n) = a / (1 + b n), in logits per unit of residual, after n responses."""
    return a / (1.0 + b * response_count)


def estimate_elo(
    administered: Items,
    scores: Ints,
    estimator: Estimator,
    posterior_mean: Floats,
    posterior_sd: Floats,
) -> tuple[Floats, Floats]:
    """Apply theta += U(n) (score - expected) / max score, from the prior mean (Pelanek, 2016).

    The SE is the rating's root mean squared error under the posterior, so it includes the error
    caused by a step size that is too large or too small.
    """
    is_answered = scores >= 0
    previous_counts = is_answered.cumsum(axis=1) - is_answered
    steps = (
        is_answered
        * compute_elo_step(previous_counts, estimator.a, estimator.b)
        / administered.max_score
    )
    theta = np.full(len(scores), float(estimator.prior_mean))
    for position in range(scores.shape[1]):
        theta += steps[:, position] * (
            scores[:, position] - administered[:, position].compute_expected_score(theta)
        )
    return theta, np.hypot(posterior_sd, theta - posterior_mean)


def add_item_error(administered: Items, scores: Ints, theta: Floats, se: Floats) -> Floats:
    """Add item error to `se` by the delta method: an error e in b_j shifts theta by I_j se^2 e."""
    leverage = np.minimum(administered.information(theta[:, None]) * (se * se)[:, None], 1.0)
    shifts = leverage * administered.b_sd * (scores >= 0)
    total_se: Floats = np.sqrt(se * se + np.vecdot(shifts, shifts))
    return total_se
