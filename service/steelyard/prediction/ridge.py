"""Ridge regression whose penalty is chosen by marginal likelihood (MacKay, 1992)."""

from typing import NamedTuple

import numpy as np

from steelyard.prediction.arrays import Floats, Indices

# The last penalty is effectively infinite: it shrinks the coefficients to zero.
_PENALTIES = np.r_[np.logspace(-9, 6, 76), 1e12]


class RidgeFit(NamedTuple):
    """`log_bayes_factor` is the log marginal likelihood ratio against all-zero coefficients."""

    penalty: float
    log_bayes_factor: float
    coefficients: Floats


def solve_ridge(
    gram: Floats, moments: Floats, total_sum_of_squares: float, row_count: int
) -> RidgeFit:
    """Solve from X'X (`gram`), X'y (`moments`) and y'y, with the noise variance profiled out.

    Maximises -(n log(y'y - y'X (X'X + k I)^-1 X'y) + log det(I + X'X / k)) / 2 over the penalty k.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    eigenvalues = np.maximum(eigenvalues, 0)
    rotated_moments = eigenvectors.T @ moments
    penalties = _PENALTIES[1e-12 * eigenvalues[-1] < _PENALTIES]
    if len(eigenvalues) >= row_count - 2:
        # A saturated model interpolates the rows, which would imply zero noise variance.
        penalties = penalties[penalties >= min(0.05 * eigenvalues.mean(), 1e12)]
    explained = (rotated_moments**2 / (eigenvalues + penalties[:, None])).sum(axis=1)
    unexplained = np.maximum(1 - explained / max(total_sum_of_squares, 1e-300), 1e-13)
    log_bayes_factors = (
        -(row_count * np.log(unexplained) + np.log1p(eigenvalues / penalties[:, None]).sum(axis=1))
        / 2
    )
    best_index = int(log_bayes_factors.argmax())
    penalty = float(penalties[best_index])
    return RidgeFit(
        penalty,
        float(log_bayes_factors[best_index]),
        eigenvectors @ (rotated_moments / (eigenvalues + penalty)),
    )


def fit_ridge(x: Floats, y: Floats) -> RidgeFit:
    """Fit a ridge regression. The first coefficient is the unpenalised intercept."""
    means = x.mean(axis=0)
    centred_x, centred_y = x - means, y - y.mean()
    fit = solve_ridge(
        centred_x.T @ centred_x, centred_x.T @ centred_y, float(centred_y @ centred_y), len(y) - 1
    )
    return fit._replace(coefficients=np.r_[y.mean() - means @ fit.coefficients, fit.coefficients])


def fit_ridge_in_blocks(x: Floats, y: Floats, blocks: Indices) -> tuple[Floats, Floats]:
    """Return the slopes and penalties. Columns with the same value in `blocks` share a penalty.

    Uses MacKay's update: a block's penalty is the noise variance times its effective number of
    coefficients, divided by their sum of squares.
    """
    initial_fit = fit_ridge(x, y)
    slopes, penalties = initial_fit.coefficients[1:], np.full(x.shape[1], initial_fit.penalty)
    _, block_indices = np.unique(blocks, return_inverse=True)
    if not block_indices.any():
        return slopes, penalties
    centred_x, centred_y = x - x.mean(axis=0), y - y.mean()
    gram, moments = centred_x.T @ centred_x, centred_x.T @ centred_y
    penalties = np.clip(penalties, 1e-3, len(y))
    for _ in range(12):
        inverse = np.linalg.inv(gram + np.diag(penalties))
        slopes = inverse @ moments
        effective_df = 1 - penalties * inverse.diagonal()
        noise_variance = ((centred_y - centred_x @ slopes) ** 2).sum() / max(
            len(y) - 1 - effective_df.sum(), 1
        )
        sums_of_squares = np.bincount(block_indices, slopes**2) + 1e-100
        penalties = np.clip(
            noise_variance * np.bincount(block_indices, effective_df) / sums_of_squares, 1e-3, 1e9
        )[block_indices]
    return np.linalg.solve(gram + np.diag(penalties), moments).astype(float), penalties
