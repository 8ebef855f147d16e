"""Tabu search (Glover, 1989) for units whose counts lie within bounds.

It finds forms under exact counts on many tags, where `swaps.optimize_rows` and HiGHS rarely do.
"""

from typing import NamedTuple

import numpy as np

from steelyard.adaptive.pool import RaggedArray
from steelyard.adaptive.selection.swaps import enumerate_levels
from steelyard.irt.arrays import Floats, Ints

# Iterations for which a removed unit may not return, and an added unit may not leave.
_REMOVED_TENURE, _ADDED_TENURE, _TENURE_JITTER = 6, 2, 4
# Earlier rows win ties. Multiples of 1/256 keep float32 sums exact on every machine.
_PREFERENCE_STEPS = 256
_TABU_PENALTY = 2.0**30


class TabuResult(NamedTuple):
    rows: Ints | None
    iteration_count: int


def compute_violation(totals: Floats, low: Floats, high: Floats) -> float:
    """Return the sum of squared distances from `totals` to their bounds."""
    excess: Floats = totals - totals.clip(low, high)
    return float(excess @ excess)


def find_feasible_rows(
    counts: Floats,
    low: Floats,
    high: Floats,
    enemies: RaggedArray,
    initial_rows: Ints,
    max_iterations: int,
    rng: np.random.Generator,
) -> TabuResult:
    """Find rows of `counts` whose column sums are within `low` and `high`, with no two enemies.

    `initial_rows` must hold no two enemies. Each iteration makes the swap, addition or removal that
    is not tabu and leaves the least squared violation, even if that exceeds the current one.
    """
    # An empty last row turns additions and removals into swaps. It is always `selected[0]`.
    empty_row = len(counts)
    counts = np.vstack([counts, np.zeros(len(low))])
    columns, amounts, indicators = enumerate_levels(counts)
    indicators = indicators.astype(np.float32)
    level_counts = counts[:, columns].astype(np.float32)
    level_low, level_high = (np.float32(bound[columns] - amounts) for bound in (low, high))
    zero_levels = (amounts == 0).astype(np.float32)
    preference = np.float32(
        np.arange(empty_row + 1) * _PREFERENCE_STEPS // (empty_row + 1) / _PREFERENCE_STEPS
    )

    selected = np.append(empty_row, initial_rows)
    totals = level_counts[selected].sum(axis=0)
    conflict_counts = np.bincount(
        np.append(initial_rows, enemies.expand_rows(initial_rows)[1]), minlength=empty_row + 1
    )
    tabu_until = np.zeros(empty_row + 1, int)
    jitter = rng.integers(_TENURE_JITTER, size=max_iterations).tolist()
    for iteration in range(max_iterations + 1):
        excess = totals - level_counts[selected]
        nearest = np.maximum(excess, level_low)
        excess -= np.minimum(nearest, level_high)
        excess *= excess
        if not excess[0] @ zero_levels:
            return TabuResult(selected[1:], iteration)
        if iteration == max_iterations:
            break
        is_tabu = tabu_until > iteration
        scores = excess @ indicators
        scores += np.where(conflict_counts | is_tabu, _TABU_PENALTY, preference)
        scores[is_tabu[selected]] = scores[0, empty_row] = _TABU_PENALTY
        index, added = divmod(int(scores.argmin()), empty_row + 1)
        if scores[index, added] >= _TABU_PENALTY:
            continue
        removed = selected[index]
        totals += level_counts[added] - level_counts[removed]
        for row, change, tenure in (
            (removed, -1, _REMOVED_TENURE + jitter[iteration]),
            (added, 1, _ADDED_TENURE + jitter[iteration] // 2),
        ):
            if row != empty_row:
                tabu_until[row] = iteration + tenure
                conflict_counts[row] += change
                if enemies:
                    conflict_counts[enemies[row]] += change
        if added == empty_row:
            selected = np.delete(selected, index)
        elif index:
            selected[index] = added
        else:
            selected = np.append(selected, added)
    return TabuResult(None, max_iterations)
