"""Point estimates: the global maximum of a plain or weighted likelihood."""

from collections.abc import Callable

import numpy as np

from steelyard.irt.arrays import Floats, Ints
from steelyard.irt.estimator_settings import Estimator
from steelyard.irt.items import Items, select_by_score
from steelyard.irt.posterior import iterate_row_blocks

# Convergence is superlinear, so the remaining error is far below this step size.
_TOLERANCE = 1e-6
_MAX_ITERATIONS = 100
_MAX_GRID_POINTS = 2000


def find_global_mode(items: Items, indices: Ints, scores: Ints, estimator: Estimator) -> Floats:
    """Solve score(theta) + penalty(theta) = 0, or return the bound that maximizes the objective.

    The penalty is 0 for ML, (mean - theta) / sd^2 for MAP, and J / 2I for WLE (Warm, 1989), where
    J is the sum of P' P'' / P. A grid search finds every maximum; the highest is then refined.
    """
    low, high = estimator.compute_search_range(items)
    administered = items[indices]
    spacing = min(0.25, float(1.0 / administered.steepness.max()))
    grid = np.linspace(low, high, min(int((high - low) / spacing), _MAX_GRID_POINTS) + 2)
    gradient = _add_penalty(
        _sum_terms_on_grid(items, indices, scores, grid, estimator), grid, estimator
    )

    left, right = gradient[:, :-1], gradient[:, 1:]
    objective = np.zeros_like(gradient)
    np.cumsum(left + right, axis=1, out=objective[:, 1:])
    has_maximum = (left > 0) & (right <= 0)
    maxima = np.full((len(scores), len(grid) + 1), -np.inf)
    gradient_drop = left - right
    # First Euler-Maclaurin term: the trapezoid rule underestimates a concave integrand.
    correction = gradient_drop / 6
    increment = left * left / np.where(has_maximum, gradient_drop, 1.0) + correction
    np.copyto(maxima[:, 1:-1], objective[:, :-1] + increment, where=has_maximum)
    np.copyto(maxima[:, 0], correction[:, 0], where=gradient[:, 0] <= 0)
    np.copyto(maxima[:, -1], objective[:, -1] + correction[:, -1], where=gradient[:, -1] > 0)
    best_index = maxima.argmax(axis=1)

    theta = np.where(best_index == 0, low, high)
    interior = np.flatnonzero((best_index > 0) & (best_index < len(grid)))
    administered, scores, cell = administered[interior], scores[interior], best_index[interior]

    def compute_gradient(points: Floats) -> Floats:
        sums = _compute_terms(administered, scores, points[:, None], estimator).sum(axis=2)
        return _add_penalty(sums, points, estimator)

    bracket_gradients = gradient[interior, cell - 1], gradient[interior, cell]
    theta[interior] = _find_root(compute_gradient, grid[cell - 1], grid[cell], *bracket_gradients)
    return theta


def _compute_terms(
    administered: Items, scores: Ints, theta: Floats, estimator: Estimator
) -> Floats:
    """Return each response's term of the score function and, for WLE, of I and J."""
    probability, relative_first, relative_second = administered.curves(theta)
    score_terms = select_by_score(relative_first, scores)
    if estimator.method != "wle":
        return score_terms[None]
    first_derivative = probability * relative_first * (scores >= 0)
    return np.array(
        [
            score_terms,
            (first_derivative * relative_first).sum(axis=0),
            (first_derivative * relative_second).sum(axis=0),
        ]
    )


def _add_penalty(sums: Floats, theta: Floats, estimator: Estimator) -> Floats:
    gradient: Floats = sums[0]
    if estimator.method == "map":
        return gradient + (estimator.prior_mean - theta) / estimator.prior_sd**2
    if estimator.method == "wle":
        gradient = gradient + sums[2] / (2 * sums[1] + 1e-305)
    return gradient


def _sum_terms_on_grid(
    items: Items, indices: Ints, scores: Ints, grid: Floats, estimator: Estimator
) -> Floats:
    """Sum each row's terms on `grid`, computing each distinct (item, score) pair once."""
    code_count = items.categories + 1
    response_codes, inverse_indices = np.unique(
        indices.astype(np.int64) * code_count + scores + 1, return_inverse=True
    )
    terms = np.concatenate(
        [
            _compute_terms(
                items[codes // code_count][:, None],
                codes[:, None] % code_count - 1,
                grid,
                estimator,
            )
            for codes in (
                response_codes[rows] for rows in iterate_row_blocks(len(response_codes), len(grid))
            )
        ],
        axis=1,
    )
    inverse_indices = inverse_indices.reshape(scores.shape)
    row_blocks = iterate_row_blocks(len(scores), scores.shape[1] * len(grid))
    return np.concatenate(
        [terms.take(inverse_indices[rows], axis=1).sum(axis=2) for rows in row_blocks], axis=1
    )


def _find_root(
    function: Callable[[Floats], Floats], old: Floats, new: Floats, f_old: Floats, f_new: Floats
) -> Floats:
    """Find roots by false position with the Anderson-Bjorck (1973) step, which stays bracketed."""
    for _ in range(_MAX_ITERATIONS):
        step = f_new * (old - new) / np.where(f_new == 0, 1.0, f_new - f_old)
        candidate: Floats = new + step
        if not (np.abs(step) > _TOLERANCE).any():
            break
        f_candidate = function(candidate)
        has_sign_change = (f_candidate > 0) != (f_new > 0)
        scale_factor = 1 - f_candidate / np.where(f_new == 0, 1.0, f_new)
        f_old = np.where(
            has_sign_change, f_new, f_old * np.where(scale_factor > 0, scale_factor, 0.5)
        )
        old = np.where(has_sign_change, new, old)
        new, f_new = candidate, f_candidate
    return candidate
