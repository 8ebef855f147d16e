"""A local search heuristic for shadow tests, by swapping units. It may find no feasible form."""

import numpy as np

from steelyard.adaptive.pool import RaggedArray
from steelyard.irt.arrays import Floats, Ints

_INITIAL_WEIGHT = 0.4
_WEIGHT_GROWTH = 1.6


def optimize_rows(
    counts: Floats,
    costs: Floats,
    low: Floats,
    high: Floats,
    enemies: RaggedArray,
    max_iterations: int,
) -> Ints | None:
    """Return low-cost rows of `counts` with sums in [`low`, `high`] and no enemy pair, or None.

    Rows are ordered best first, and the last column is the unit's size. Each move is the swap,
    addition or removal that most lowers cost plus weighted violations. At a local minimum, the
    weights of violated constraints increase (the breakout method of Morris, 1993).
    """
    # A last, empty unit turns additions and removals into swaps.
    empty_row = len(costs)
    counts, costs = np.vstack([counts, np.zeros(len(low))]), np.append(costs, 0.0)
    rules, amounts, indicators = enumerate_levels(counts)
    conflict_counts, selected = np.zeros(empty_row + 1), [empty_row]
    for unit in select_first_rows(counts[:empty_row, -1], high[-1], enemies).tolist():
        selected.append(unit)
        _update_conflict_counts(conflict_counts, unit, enemies, 1)

    weights = np.full(len(low), _INITIAL_WEIGHT)
    # Costs are near -2 per item, which the length constraint must outweigh.
    weights[-1] = 10.0
    totals, level_low, level_high = counts[selected].sum(axis=0), low[rules], high[rules]
    for _ in range(max_iterations):
        new_totals = (totals - counts[selected])[:, rules] + amounts
        distances: Floats = np.maximum(level_low - new_totals, new_totals - level_high)
        violations: Floats = np.maximum(distances, 0)
        violations *= weights[rules]
        objectives = violations @ indicators
        objectives += np.where(conflict_counts, np.inf, costs)
        objectives -= costs[selected][:, None]
        index, unit = divmod(int(objectives.argmin()), empty_row + 1)
        if objectives[index, unit] < objectives[0, empty_row] - 1e-9:
            totals += counts[unit] - counts[selected[index]]
            if index:
                _update_conflict_counts(conflict_counts, selected.pop(index), enemies, -1)
            if unit != empty_row:
                selected.append(unit)
                _update_conflict_counts(conflict_counts, unit, enemies, 1)
        elif (is_violated := (totals < low) | (totals > high)).any():
            weights[is_violated] *= _WEIGHT_GROWTH
        else:
            break
    return np.array(selected[1:], int) if ((totals >= low) & (totals <= high)).all() else None


def select_first_rows(sizes: Floats, length: float, enemies: RaggedArray) -> Ints:
    """Take rows in order until their `sizes` reach `length`, skipping enemies of those taken."""
    excluded, rows, total = np.zeros(len(sizes), bool), [], 0.0
    for row in range(len(sizes)):
        if total >= length:
            break
        if not excluded[row]:
            rows.append(row)
            total += sizes[row]
            excluded[enemies[row]] = True
    return np.array(rows, int)


def enumerate_levels(counts: Floats) -> tuple[Ints, Floats, Floats]:
    """Return each (constraint, amount) pair, and indicators of the units that add that amount."""
    spans = counts.max(axis=0).astype(int) + 1
    rules = np.arange(len(spans)).repeat(spans)
    amounts = np.arange(len(rules), dtype=float) - (spans.cumsum() - spans)[rules]
    return rules, amounts, (counts.T[rules] == amounts[:, None]).astype(float)


def _update_conflict_counts(
    conflict_counts: Floats, unit: int, enemies: RaggedArray, change: int
) -> None:
    conflict_counts[unit] += change
    if len(enemy_rows := enemies[unit]):
        conflict_counts[enemy_rows] += change
