"""The additive model logit p = row + column: fitting, and sampling of null tables."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln, log_expit

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]

# Keeps the effect of an all-correct or all-incorrect row finite.
_RIDGE = 0.01
_BURN_IN_ROUNDS = 60
_THINNING_ROUNDS = 3
MISSING = -9


class GroupedResponses(NamedTuple):
    """A table's item-by-person scores, with each person's row and each item's column."""

    scores: NDArray[np.int8]
    row: Counts
    column: Counts


def fit_effects(row: Counts, column: Counts, correct: Counts, trials: Counts) -> list[Floats]:
    """Fit row and column effects in logits, by alternating Newton steps on long-form cells."""
    indices = (row, column)
    effects = [np.zeros(index.max() + 1) for index in indices]
    for _ in range(200):
        max_step = 0.0
        for index, effect in zip(indices, effects, strict=True):
            probability = expit(effects[0][row] + effects[1][column])
            gradient = np.bincount(index, correct - trials * probability) - _RIDGE * effect
            step = gradient / (
                np.bincount(index, trials * probability * (1 - probability)) + _RIDGE
            )
            effect += np.clip(step, -1, 1)
            max_step = max(max_step, float(np.abs(step).max()))
        if max_step < 1e-3:
            break
    return effects


def sample_null_tables(
    correct: Counts, trials: Counts, fitted: Floats, table_count: int, rng: np.random.Generator
) -> Counts:
    """Sample `table_count` tables from the fitted model, with the observed row and column totals.

    The totals are the model's sufficient statistics. Given them, a table's probability is
    proportional to the product of C(trials, correct) for any true effects, so near ties between
    rows or columns are preserved in every sampled table.
    """
    tables = np.repeat(correct[None], table_count, axis=0)
    for _ in range(_BURN_IN_ROUNDS):
        rows, columns = (rng.permutation(n)[: n // 2 * 2].reshape(2, -1) for n in correct.shape)
        # Axes: the block's row, its column, the pair of rows, the pair of columns.
        block_index = rows[:, None, :, None], columns[None, :, None, :]
        tables[:, *block_index] = _update_blocks(
            tables[:, *block_index], trials[block_index], fitted[block_index], rng
        )
    return tables


def _update_blocks(
    blocks: Counts, trials: Counts, fitted: Floats, rng: np.random.Generator
) -> Counts:
    """Shift successes within each 2 x 2 block by a Metropolis-Hastings step."""
    sign = np.array([[1, -1], [-1, 1]])[:, :, None, None]
    precision = 1 / np.maximum(trials * fitted * (1 - fitted), 1e-6)
    total = precision.sum(axis=(0, 1))
    centre = (sign * (trials * fitted - blocks) * precision).sum(axis=(1, 2)) / total
    # The logistic proposal's heavy tails let a chain leave a table of very low probability.
    scale = np.maximum(0.6 / np.sqrt(total), 0.3)
    shift = np.rint(rng.logistic(centre, scale)).astype(np.int64)

    def compute_log_weight(shift: Counts) -> Floats:
        """Return the target log-probability minus the proposal log-probability."""
        proposed = blocks + sign * shift[:, None, None]
        # Infinite for a count below 0 or above its trials.
        factorials = gammaln(np.maximum(proposed + 1, 0)) + gammaln(
            np.maximum(trials - proposed + 1, 0)
        )
        proposal = log_expit((shift + 0.5 - centre) / scale)
        proposal += log_expit((centre - shift + 0.5) / scale)
        weight: Floats = -factorials.sum(axis=(1, 2)) - proposal
        return weight

    log_ratio = compute_log_weight(shift) - compute_log_weight(np.zeros_like(shift))
    shift *= log_ratio > -rng.standard_exponential(log_ratio.shape)
    updated: Counts = blocks + sign * shift[:, None, None]
    return updated


def sample_null_tables_from_responses(
    responses: GroupedResponses, table_count: int, rng: np.random.Generator
) -> Counts:
    """Sample `table_count` tables of Rasch responses with the observed person and item totals.

    In a short test, conditioning on a person's total makes their responses dependent, which
    sampling cell by cell would ignore. Each pair of items swaps responses among the persons who
    answered exactly one of the two correctly.
    """
    scores = responses.scores.take(np.argsort(responses.row, kind="stable"), axis=1)
    starts = np.r_[0, np.cumsum(np.bincount(responses.row))[:-1]]
    membership = np.eye(responses.column.max() + 1, dtype=np.int64)[responses.column]
    tables = []
    for replicate in range(table_count):
        for _ in range(_THINNING_ROUNDS if replicate else _BURN_IN_ROUNDS):
            for first, second in rng.permutation(len(scores))[: len(scores) // 2 * 2].reshape(
                -1, 2
            ):
                discordant = np.flatnonzero(scores[first] + scores[second] == 1)
                resampled = np.zeros(len(discordant), np.int8)
                resampled[
                    rng.choice(len(discordant), scores[first, discordant].sum(), replace=False)
                ] = 1
                scores[first, discordant], scores[second, discordant] = resampled, 1 - resampled
        tables.append(np.add.reduceat(scores == 1, starts, axis=1, dtype=np.int64).T @ membership)
    return np.array(tables)
