"""Posterior mean and SD, on a quadrature grid adapted to each response pattern."""

from collections.abc import Iterator

import numpy as np

from steelyard.irt.arrays import Floats, Ints
from steelyard.irt.items import Items

_COARSE_GRID = np.linspace(0.0, 1.0, 49)
_MAX_REFINEMENTS = 40
_MAX_GRID_POINTS = 2**14
# Points whose log density is this far below the maximum affect neither moment.
_LOG_DENSITY_CUTOFF = 24.0
_CELLS_PER_BLOCK = 2**16


def iterate_row_blocks(row_count: int, cells_per_row: int) -> Iterator[slice]:
    """Return slices of `row_count` rows, small enough that temporary arrays stay in cache."""
    block_size = max(1, _CELLS_PER_BLOCK // max(cells_per_row, 1))
    return (slice(start, start + block_size) for start in range(0, row_count, block_size))


def compute_pattern_log_likelihood(administered: Items, scores: Ints, theta: Floats) -> Floats:
    """Return the log-likelihood of each row of (N, k) `scores` at (N, points) `theta`."""
    total = np.zeros(theta.shape)
    item_count, point_count = scores.shape[1], theta.shape[1]
    for rows in iterate_row_blocks(len(scores), item_count * point_count):
        for columns in iterate_row_blocks(item_count, point_count):
            probabilities = administered[rows, columns, None].likelihood(
                theta[rows, None, :], scores[rows, columns, None]
            )
            total[rows] += np.log(probabilities).sum(axis=1)
    return total


def compute_posterior_moments(
    administered: Items, scores: Ints, mean: float, sd: float
) -> tuple[Floats, Floats]:
    """Return the EAP (Bock and Mislevy, 1982) and the posterior SD under a normal prior.

    Equally spaced quadrature converges geometrically once the spacing is below both the smallest
    posterior SD that these items allow and 1 / the largest steepness, so those set the spacing.
    """

    def compute_log_density(rows: Ints, theta: Floats) -> Floats:
        density = (
            compute_pattern_log_likelihood(administered[rows], scores[rows], theta)
            - ((theta - mean) / sd) ** 2 / 2
        )
        return np.asarray(density - density.max(axis=1, keepdims=True))

    initial_low, initial_high = mean - 9.0 * sd, mean + 9.0 * sd
    if administered.has_asymptotes:
        # With asymptotes, the posterior can have a second mode near the items, far from the prior.
        initial_low, initial_high = (
            min(initial_low, administered.extent.easiest - 2.0),
            max(initial_high, administered.extent.hardest + 2.0),
        )
    low, high = np.full(len(scores), initial_low), np.full(len(scores), initial_high)
    steepness = administered.steepness * (scores >= 0)
    precision = sd**-2 + (steepness**2).sum(axis=1) / 4
    spacing = 0.7 / np.maximum(np.sqrt(precision), steepness.max(axis=1, initial=0.0))
    rows = np.arange(len(scores))
    for _ in range(_MAX_REFINEMENTS):
        width = high[rows] - low[rows]
        has_mass = (
            compute_log_density(rows, low[rows, None] + width[:, None] * _COARSE_GRID)
            > -_LOG_DENSITY_CUTOFF
        )
        coarse_spacing = _COARSE_GRID[1] * width
        low[rows] += np.where(
            has_mass[:, 0], -width, (has_mass.argmax(axis=1) - 1) * coarse_spacing
        )
        high[rows] -= np.where(
            has_mass[:, -1], -width, (has_mass[:, ::-1].argmax(axis=1) - 1) * coarse_spacing
        )
        new_width = high[rows] - low[rows]
        needs_refinement = (new_width < width / 2) & (new_width > 128 * spacing[rows])
        rows = rows[has_mass[:, 0] | has_mass[:, -1] | needs_refinement]
        if not len(rows):
            break

    point_counts = np.clip(
        2 ** np.ceil(np.log2((high - low) / spacing)), 32, _MAX_GRID_POINTS
    ).astype(int)
    posterior_mean, posterior_sd = np.empty(len(scores)), np.empty(len(scores))
    for point_count in set(point_counts.tolist()):
        matching_rows = np.flatnonzero(point_counts == point_count)
        for block in iterate_row_blocks(len(matching_rows), point_count):
            rows = matching_rows[block]
            theta = low[rows, None] + (high - low)[rows, None] * (
                np.arange(point_count + 1) / point_count
            )
            weights = np.exp(compute_log_density(rows, theta))
            weights /= weights.sum(axis=1, keepdims=True)
            posterior_mean[rows] = (weights * theta).sum(axis=1)
            posterior_sd[rows] = np.sqrt(
                (weights * (theta - posterior_mean[rows, None]) ** 2).sum(axis=1)
            )
    return posterior_mean, posterior_sd
