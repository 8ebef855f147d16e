"""Hybrid learning: consequents by least squares, memberships by Levenberg-Marquardt."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steelyard.prediction.arrays import Floats
from steelyard.prediction.models.fuzzy import FuzzySystem, Premises
from steelyard.prediction.ridge import solve_ridge

_CHUNK_ROWS = 2048
_STEPS_PER_PENALTY = 3
# The prior variance of a centre (in SDs of its input) or a log width about its initial value.
_PRIOR_VARIANCE = 0.5


class ConsequentFit(NamedTuple):
    """`log_bayes_factor` is the log marginal likelihood ratio against the shared linear model."""

    system: FuzzySystem
    penalties: Floats
    log_bayes_factor: float


def build_design_matrix(premises: Premises, x: Floats) -> Floats:
    """Return the matrix that multiplies the concatenated shared coefficients and deviations."""
    shared_terms = np.column_stack([np.ones(len(x)), x])
    clipped = np.column_stack([np.ones(len(x)), premises.clip_inputs(x)])
    rule_terms = np.einsum("nr,nk->nrk", premises.compute_weights(x), clipped).reshape(len(x), -1)
    return np.hstack([shared_terms, rule_terms])


def build_normal_equations(premises: Premises, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    coefficient_count = x.shape[1] + 1 + len(premises.rules) * (len(premises.columns) + 1)
    gram, moments = np.zeros((coefficient_count, coefficient_count)), np.zeros(coefficient_count)
    for start in range(0, len(x), _CHUNK_ROWS):
        design_matrix = build_design_matrix(premises, x[start : start + _CHUNK_ROWS])
        gram += design_matrix.T @ design_matrix
        moments += y[start : start + _CHUNK_ROWS] @ design_matrix
    return gram, moments


def _build_system(premises: Premises, coefficients: Floats, input_count: int) -> FuzzySystem:
    shared_coefficients, deviations = np.split(coefficients, [input_count + 1])
    return FuzzySystem(premises, shared_coefficients, deviations.reshape(len(premises.rules), -1))


def fit_consequents(
    premises: Premises, x: Floats, y: Floats, shared_penalties: Floats
) -> ConsequentFit:
    """Fit the consequents, shrinking the rule deviations by maximum marginal likelihood."""
    gram, moments = build_normal_equations(premises, x, y)
    shared_count = x.shape[1] + 1
    penalties = np.r_[1e-9, shared_penalties + 1e-9 * len(x)]
    # Eliminate the shared coefficients with the Schur complement, then fit the deviations.
    solved = np.linalg.solve(
        gram[:shared_count, :shared_count] + np.diag(penalties),
        np.column_stack([moments[:shared_count], gram[:shared_count, shared_count:]]),
    )
    shared_coefficients, projection = solved[:, 0], solved[:, 1:]
    deviation_fit = solve_ridge(
        gram[shared_count:, shared_count:] - gram[shared_count:, :shared_count] @ projection,
        moments[shared_count:] - gram[shared_count:, :shared_count] @ shared_coefficients,
        max(float(y @ y - moments[:shared_count] @ shared_coefficients), 1e-12),
        len(y) - 1,
    )
    coefficients = np.r_[
        shared_coefficients - projection @ deviation_fit.coefficients, deviation_fit.coefficients
    ]
    penalties = np.r_[penalties, np.full(len(deviation_fit.coefficients), deviation_fit.penalty)]
    return ConsequentFit(
        _build_system(premises, coefficients, x.shape[1]), penalties, deviation_fit.log_bayes_factor
    )


class _Solution(NamedTuple):
    system: FuzzySystem
    design_matrix: Floats
    gram: Floats
    residuals: Floats
    cost: float


def _solve_consequents(premises: Premises, x: Floats, y: Floats, penalties: Floats) -> _Solution:
    design_matrix = build_design_matrix(premises, x)
    gram = design_matrix.T @ design_matrix + np.diag(penalties)
    coefficients: Floats = np.linalg.solve(gram, y @ design_matrix).astype(float)
    residuals = y - design_matrix @ coefficients
    cost = float(residuals @ residuals + penalties @ coefficients**2)
    return _Solution(
        _build_system(premises, coefficients, x.shape[1]), design_matrix, gram, residuals, cost
    )


def tune_memberships(
    premises: Premises, x: Floats, y: Floats, shared_penalties: Floats, initial_premises: Premises
) -> Iterator[FuzzySystem]:
    """Yield systems of decreasing cost until no step reduces it. The caller may stop earlier.

    Each step updates the memberships along the Gauss-Newton direction with the consequents
    projected out (Kaufman, 1975), then solves the consequents exactly. The memberships have a prior
    centred on `initial_premises`.
    """
    prior_mean, damping = initial_premises.get_parameters(), 1.0
    while True:
        penalties = fit_consequents(premises, x, y, shared_penalties).penalties
        # Cap the penalty: with zero deviations, the membership gradient would be zero.
        penalties[x.shape[1] + 1 :] = min(penalties[-1], 10.0)
        current = _solve_consequents(premises, x, y, penalties)
        prior_weight = current.cost / len(y) / _PRIOR_VARIANCE
        for _ in range(_STEPS_PER_PENALTY):
            displacement = premises.get_parameters() - prior_mean
            jacobian = current.system.compute_jacobian(x)
            cross_product = current.design_matrix.T @ jacobian
            hessian = jacobian.T @ jacobian - cross_product.T @ np.linalg.solve(
                current.gram, cross_product
            )
            negative_gradient = current.residuals @ jacobian - prior_weight * displacement
            cost = current.cost + prior_weight * displacement @ displacement
            for _ in range(8):
                ridge = (prior_weight + damping * current.cost / 10) * np.eye(len(displacement))
                new_displacement = displacement + np.linalg.solve(
                    hessian + ridge, negative_gradient
                )
                candidate = _solve_consequents(
                    premises.replace_parameters(prior_mean + new_displacement), x, y, penalties
                )
                if candidate.cost + prior_weight * new_displacement @ new_displacement < cost:
                    break
                damping *= 4
            else:
                return
            current, premises, damping = candidate, candidate.system.premises, damping / 2
            yield current.system
