"""Assembly of forms: sets of units that satisfy a blueprint and contain no enemy pair.

Searches are limited by operation counts, never by elapsed time, so that the service, replay and the
simulator get the same form from the same input.
"""

from dataclasses import dataclass

import numpy as np

from steelyard.adaptive.pool import RaggedArray
from steelyard.adaptive.selection.blueprint import Blueprint
from steelyard.adaptive.selection.milp import solve_milp
from steelyard.adaptive.selection.swaps import optimize_rows, select_first_rows
from steelyard.adaptive.selection.tabu import compute_violation, find_feasible_rows
from steelyard.irt.arrays import Bools, Floats, Ints

NO_UNITS: Ints = np.empty(0, int)
# A local search considers at most this many units, besides those of its initial form.
_MAX_CANDIDATES = 1_200
# A budget counts iterations on a small problem. One with this many multiplications counts twice.
_MULTIPLICATIONS_PER_ITERATION = 1_500_000
_MIN_ITERATIONS = 2
_FEASIBILITY_BUDGET = 1_000


class SolverLimitError(Exception):
    """The solver reached its limit with neither a form nor a proof that there is none."""


@dataclass(frozen=True, slots=True)
class AssemblyConstraints:
    """Bounds on the number of remaining items: per content constraint, and in total."""

    low: Floats
    high: Floats
    min_length: int
    max_length: int

    def get_bounds(self) -> tuple[Floats, Floats]:
        return np.append(self.low, self.min_length), np.append(self.high, self.max_length)


class FormAssembler:
    """Every method takes `units` in order of preference."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        pool = blueprint.pool
        owners, enemies = pool.enemies.expand_rows(np.arange(len(pool)))
        pairs = np.unique(
            np.column_stack([pool.first_item_index[owners], pool.first_item_index[enemies]]), axis=0
        )
        is_active = pool.active[pairs].all(axis=1) & (pairs[:, 0] != pairs[:, 1])
        self.enemies = RaggedArray.from_pairs(len(pool), pairs[is_active])

    def get_counts(self, units: Ints) -> Floats:
        """Return each unit's item count per constraint, with its size as the last column."""
        blueprint = self.blueprint
        kinds = blueprint.kind_of[units]
        return np.column_stack([blueprint.kind_counts[kinds], blueprint.kind_sizes[kinds]])

    def compute_violation(self, units: Ints, constraints: AssemblyConstraints) -> float:
        return compute_violation(self.get_counts(units).sum(axis=0), *constraints.get_bounds())

    def select_candidates(self, units: Ints, low: Floats, count: int) -> Ints:
        """Return the indices of the first `count` units, and of the first for each minimum."""
        kinds = self.blueprint.kind_of[units]
        is_candidate: Bools = np.arange(len(units)) < count
        for rule in np.flatnonzero(low > 0):
            matching = np.flatnonzero(self.blueprint.kind_counts[kinds, rule])
            is_candidate[matching[: int(2 * low[rule]) + 4]] = True
        return np.flatnonzero(is_candidate)[: max(count, _MAX_CANDIDATES)]

    def optimize_form(
        self, units: Ints, costs: Floats, constraints: AssemblyConstraints, budget: int
    ) -> Ints | None:
        """Search for a form of low cost. This fails on tight constraints."""
        rows = optimize_rows(
            self.get_counts(units),
            costs,
            *constraints.get_bounds(),
            self._get_enemy_rows(units),
            max(budget // self._compute_iteration_cost(units, constraints), _MIN_ITERATIONS),
        )
        return None if rows is None else units[rows]

    def search_form(
        self,
        units: Ints,
        constraints: AssemblyConstraints,
        budget: int,
        rng: np.random.Generator,
        initial: Ints = NO_UNITS,
    ) -> tuple[Ints | None, int]:
        """Search for any form, from `initial` or the first units. Also return the budget used."""
        units = np.concatenate([initial, units[~np.isin(units, initial)]])
        counts, enemies = self.get_counts(units), self._get_enemy_rows(units)
        initial_rows: Ints = np.arange(len(initial))
        if not len(initial):
            initial_rows = select_first_rows(counts[:, -1], constraints.max_length, enemies)
        cost = self._compute_iteration_cost(units, constraints)
        rows, iteration_count = find_feasible_rows(
            counts,
            *constraints.get_bounds(),
            enemies,
            initial_rows,
            max(budget // cost, _MIN_ITERATIONS),
            rng,
        )
        return None if rows is None else units[rows], (iteration_count + 1) * cost

    def solve_form(
        self, units: Ints, costs: Floats, constraints: AssemblyConstraints
    ) -> Ints | None:
        """Return the minimum-cost form that HiGHS finds, or None if it proves infeasibility."""
        is_undominated = self._find_undominated(units, constraints.max_length)
        units, costs = units[is_undominated], costs[is_undominated]
        if not len(units):
            return None
        rows, is_infeasible = solve_milp(
            self.get_counts(units), costs, *constraints.get_bounds(), self._find_enemy_pairs(units)
        )
        if rows is None and not is_infeasible:
            raise SolverLimitError
        return None if rows is None else units[rows]

    def is_feasible(self, units: Ints, constraints: AssemblyConstraints) -> bool:
        """Return whether a form exists. Raises SolverLimitError if HiGHS cannot decide."""
        candidates = units[self.select_candidates(units, constraints.low, _MAX_CANDIDATES // 2)]
        rng = np.random.default_rng(0)
        form, _ = self.search_form(candidates, constraints, _FEASIBILITY_BUDGET, rng)
        if form is None:
            form = self.solve_form(units, np.zeros(len(units)), constraints)
        return form is not None

    @staticmethod
    def _compute_iteration_cost(units: Ints, constraints: AssemblyConstraints) -> int:
        # Scoring the moves costs as much as about 20 more columns.
        column_count = 2 * len(constraints.low) + 20
        multiplications = (constraints.max_length + 1) * column_count * len(units)
        return 1 + multiplications // _MULTIPLICATIONS_PER_ITERATION

    def _find_undominated(self, units: Ints, length: int) -> Bools:
        """Once a kind has `length` units with no enemy, no form needs its later ones."""
        order = self.blueprint.kind_of[units].argsort(kind="stable")
        kinds = self.blueprint.kind_of[units[order]]
        has_no_enemy = self.enemies.get_sizes()[units[order]] == 0
        preceding_count = has_no_enemy.cumsum() - has_no_enemy
        is_undominated = np.empty(len(units), bool)
        is_undominated[order] = (
            preceding_count - preceding_count[kinds.searchsorted(kinds)] < length
        )
        return is_undominated

    def _get_enemy_rows(self, units: Ints) -> RaggedArray:
        return RaggedArray.from_pairs(len(units), self._find_enemy_pairs(units))

    def _find_enemy_pairs(self, units: Ints) -> Ints:
        row_of = np.full(len(self.blueprint.pool), -1)
        row_of[units] = np.arange(len(units))
        rows, enemies = self.enemies.expand_rows(units)
        pairs = np.column_stack([rows, row_of[enemies]])
        return pairs[pairs[:, 1] >= 0]
