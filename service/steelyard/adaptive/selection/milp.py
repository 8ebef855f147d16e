"""Form assembly as a mixed-integer program, for proofs of infeasibility. No step calls it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steelyard.irt.arrays import Floats, Ints

# The node limit is deterministic. The time limit covers a root node that does not finish.
_MAX_NODES = 200
_TIME_LIMIT_SECONDS = 3.0
_INFEASIBLE_STATUS = 2


class MilpResult(NamedTuple):
    """If `rows` is None, `is_infeasible` distinguishes infeasibility from a solver limit."""

    rows: Ints | None
    is_infeasible: bool


def _call_directly(function: Callable[[], Any]) -> Any:
    return function()


_executor: Callable[[Callable[[], Any]], Any] = _call_directly


def set_executor(executor: Callable[[Callable[[], Any]], Any]) -> None:
    """Run HiGHS through `executor`. It releases the GIL, so a thread keeps an event loop free."""
    global _executor
    _executor = executor


def solve_milp(
    counts: Floats, costs: Floats, low: Floats, high: Floats, enemy_pairs: Ints
) -> MilpResult:
    """Minimize the cost of rows whose column sums are within bounds, with no pair of enemies."""
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import csr_array

    pairs = enemy_pairs[enemy_pairs[:, 0] < enemy_pairs[:, 1]]
    conflicts = csr_array(
        (np.ones(pairs.size), pairs.ravel(), np.arange(0, pairs.size + 1, 2)),
        shape=(len(pairs), len(counts)),
    )
    solve = partial(
        milp,
        costs,
        constraints=[
            LinearConstraint(csr_array(counts.T), low, high),
            LinearConstraint(conflicts, 0, 1),
        ],
        integrality=1,
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 0, "node_limit": _MAX_NODES, "time_limit": _TIME_LIMIT_SECONDS},
    )
    result = _executor(solve)
    rows = None if result.x is None else np.flatnonzero(result.x > 0.5)
    return MilpResult(rows, result.status == _INFEASIBLE_STATUS)
