"""Rule initialization: input screening, grid partitioning and k-means clustering."""

import math
from collections.abc import Sequence

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.prediction.arrays import Floats, Indices
from steelyard.prediction.folds import subsample_rows
from steelyard.prediction.models.fuzzy import Premises

MAX_COEFFICIENTS = 2048

_GAUSSIAN_HALF_WIDTH = math.sqrt(2 * math.log(2))
# Only the shared linear model extrapolates beyond this, so that rules cannot overfit outliers.
_INPUT_LIMIT_SD = 3.5
_MAX_CLUSTERING_ROWS = 2000
_MAX_SCREENED_INPUTS = 64


def validate_coefficient_count(rule_count: int, input_count: int) -> None:
    if rule_count * (input_count + 1) > MAX_COEFFICIENTS:
        raise InvalidInput(
            f"{rule_count:,} rules on {input_count} inputs require "
            f"{rule_count * (input_count + 1):,} coefficients; the limit is {MAX_COEFFICIENTS:,}. "
            "Use fewer memberships or features, or clustered rules (the default)."
        )


def _build_premises(
    inputs: Indices, centres: Floats, widths: Floats, rules: Indices, is_bell: bool
) -> Premises:
    """Build premises from Gaussian `widths`. A bell gets the same width at half maximum."""
    limits = np.outer([-_INPUT_LIMIT_SD, _INPUT_LIMIT_SD], np.ones(rules.shape[1]))
    slopes = np.full(len(inputs), 2.0) if is_bell else None
    return Premises(
        inputs, centres, widths * (_GAUSSIAN_HALF_WIDTH if is_bell else 1), slopes, rules, limits
    )


def initialize_grid_rules(x: Floats, memberships: int | Sequence[int], is_bell: bool) -> Premises:
    """Return evenly spaced memberships that cross at 0.5, with one rule per combination."""
    input_count = x.shape[1]
    counts = [memberships] * input_count if isinstance(memberships, int) else list(memberships)
    if len(counts) != input_count or min(counts) < 1:
        raise InvalidInput(
            f"grid={counts} must have a membership count of at least 1 for each of the "
            f"{input_count} inputs (a categorical feature has one input per value)."
        )
    validate_coefficient_count(math.prod(counts), input_count)
    low, high = (
        np.maximum(x.min(axis=0), -_INPUT_LIMIT_SD),
        np.minimum(x.max(axis=0), _INPUT_LIMIT_SD),
    )
    centres = np.concatenate([np.linspace(*axis) for axis in zip(low, high, counts, strict=True)])
    spacing = np.maximum(high - low, 1) / np.maximum(np.array(counts) - 1, 1)
    combinations = np.arange(math.prod(counts))[:, None]
    rules = combinations // (math.prod(counts) // np.cumprod(counts)) % counts
    return _build_premises(
        np.repeat(np.arange(input_count), counts),
        centres,
        np.repeat(spacing / 2 / _GAUSSIAN_HALF_WIDTH, counts),
        rules + np.cumsum(counts) - counts,
        is_bell,
    )


def initialize_cluster_rules(
    x: Floats, columns: Indices, rule_count: int, is_bell: bool, rng: np.random.Generator
) -> Premises:
    """Return one rule per k-means centre of `columns`, each with separate memberships."""
    validate_coefficient_count(rule_count, len(columns))
    points = x[np.ix_(subsample_rows(np.arange(len(x)), _MAX_CLUSTERING_ROWS, rng), columns)]
    centres = _fit_k_means(np.clip(points, -_INPUT_LIMIT_SD, _INPUT_LIMIT_SD), rule_count, rng)
    # Rules are denser in few dimensions, so their memberships must be narrower.
    width = 0.5 * math.sqrt(len(columns)) * min(1, 2.5 / len(centres) ** (1 / len(columns)))
    return _build_premises(
        np.tile(columns, len(centres)),
        centres.ravel(),
        np.full(centres.size, width),
        np.arange(centres.size).reshape(centres.shape),
        is_bell,
    )


def _fit_k_means(points: Floats, cluster_count: int, rng: np.random.Generator) -> Floats:
    """Return `cluster_count` centres, or fewer if there are fewer distinct points."""
    initial_centres = [points[rng.integers(len(points))]]
    distances = ((points - initial_centres[0]) ** 2).sum(axis=1)
    while len(initial_centres) < cluster_count and distances.any():
        cumulative_weights = np.sqrt(distances).cumsum()
        initial_centres.append(
            points[np.searchsorted(cumulative_weights, rng.random() * cumulative_weights[-1])]
        )
        distances = np.minimum(distances, ((points - initial_centres[-1]) ** 2).sum(axis=1))
    centres = np.array(initial_centres)
    for _ in range(8):
        nearest = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        members = np.eye(len(centres))[nearest]
        sizes = members.sum(axis=0)[:, None]
        centres = np.where(sizes > 0, members.T @ points / np.maximum(sizes, 1), centres)
    return centres


def score_nonlinearity(x: Floats, residuals: Floats, slopes: Floats) -> Floats:
    """Return each input's score for nonlinearity or interaction, 0 if there is no evidence.

    The linear model's `residuals` are tested against cosines of each input's rank and against
    products of two inputs' first two cosines. A score sums the excess of the squared z values over
    the noise threshold.
    """
    screened = np.argsort(-np.abs(slopes), kind="stable")[:_MAX_SCREENED_INPUTS]
    ordered = np.sort(x[:, screened], axis=0)
    ranks = np.column_stack(
        [
            np.searchsorted(sorted_column, column, "left")
            + np.searchsorted(sorted_column, column, "right")
            for sorted_column, column in zip(ordered.T, x[:, screened].T, strict=True)
        ]
    ) / (2 * len(x))
    cosines = np.cos(np.pi * ranks[:, None, :] * np.arange(1, 9)[:, None])
    cosines -= cosines.mean(axis=0)
    input_count = len(screened)
    basis = cosines.reshape(len(x), -1)
    main_z_squared = (residuals @ basis) ** 2 / (residuals**2 @ basis**2 + 1e-12)
    low_frequency_basis = basis[:, : 2 * input_count]
    weighted = low_frequency_basis * residuals[:, None]
    interaction_z_squared = (weighted.T @ low_frequency_basis) ** 2 / (
        (weighted**2).T @ low_frequency_basis**2 + 1e-12
    )
    noise_threshold = 2 * math.log(8 * input_count + 2 * input_count**2) + 1
    scores = np.zeros(x.shape[1])
    scores[screened] = (
        np.maximum(main_z_squared - noise_threshold, 0).reshape(-1, input_count).sum(axis=0)
    )
    scores[screened] += (
        np.maximum(interaction_z_squared - noise_threshold, 0).reshape(-1, input_count).sum(axis=0)
    )
    return scores
