"""Cancellation checks of a table's 3 x 3 submatrices, tested against the additive model."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from steelyard.calibration.conjoint.additive import (
    Counts,
    Floats,
    fit_effects,
    sample_null_tables,
    sample_null_tables_from_responses,
)
from steelyard.calibration.conjoint.sampler import Chain, find_violations
from steelyard.calibration.conjoint.tables import CountTable
from steelyard.errors import InvalidInput

SIGNIFICANCE_LEVEL = 0.05
_MAX_POOL_SIZE = 20_000
_BATCH_SIZE = 1600
# The verdict treats all tables identically, so fewer submatrices and shorter chains suffice.
_VERDICT_SUBMATRICES = 100
_VERDICT_CHAIN = Chain(sweeps=390, burn_in=90, thin=2)


@dataclass(frozen=True)
class Violations:
    """`cells` is the proportion of failed checks in each cell, or NaN for an unchecked cell."""

    cells: Floats
    submatrices: int
    flagged: int
    rate: float
    weighted_rate: float


@dataclass(frozen=True)
class Verdict:
    """The proportion of failed checks: observed in `statistic`, per simulated table in `null`."""

    statistic: float
    null: Floats

    @property
    def p_value(self) -> float:
        return float(1 + (self.null >= self.statistic).sum()) / (1 + len(self.null))

    @property
    def rejected(self) -> bool:
        return self.p_value <= SIGNIFICANCE_LEVEL


class Checks:
    """The cancellation checks of one table, whose rows and columns may come in any order.

    Submatrices with a proportion of exactly 0 or 1 are skipped. `double=False` checks single
    cancellation alone.
    """

    def __init__(self, table: CountTable, rng: np.random.Generator, double: bool = True) -> None:
        self.table, self.rng, self.double = table, rng, double
        row, column = np.indices(table.right.shape).reshape(2, -1)
        ability, easiness = fit_effects(row, column, table.right.ravel(), table.trials.ravel())
        self.fitted: Floats = expit(ability[:, None] + easiness)
        self.row_order = np.argsort(ability, kind="stable")
        self.column_order = np.argsort(easiness, kind="stable")
        rows, columns = _sample_triples(table.right.shape, rng)
        cells = (
            self.row_order[rows][:, :, None] * len(easiness) + self.column_order[columns][:, None]
        )
        self._pool: Counts = cells.reshape(-1, 9).T
        if not self._select_submatrices(table.right, 1).size:
            raise InvalidInput(
                "Nothing can be checked: every 3 by 3 submatrix has a cell that is empty, all "
                "correct or all incorrect. Use fewer, larger groups."
            )

    def violations(
        self,
        submatrices: int = 2000,
        chain: Chain = Chain(),  # noqa: B008
        progress: Callable[[float], None] = lambda fraction: None,
    ) -> Violations:
        """Check every usable submatrix, or a random `submatrices` of them if there are more."""
        correct, trials = self.table.right.ravel(), self.table.trials.ravel()
        cells = self._select_submatrices(correct, submatrices)
        failed = self._find_failed_checks(correct[cells], trials[cells], chain, progress)
        check_counts = np.bincount(cells.ravel(), minlength=correct.size)
        checked = check_counts > 0
        failure_rates = np.full(correct.size, np.nan)
        failure_rates[checked] = (
            np.bincount(cells[failed], minlength=correct.size)[checked] / check_counts[checked]
        )
        return Violations(
            cells=failure_rates.reshape(self.table.right.shape),
            submatrices=cells.shape[1],
            flagged=int(failed.any(axis=0).sum()),
            rate=float(failure_rates[checked].mean()),
            weighted_rate=float(np.average(failure_rates[checked], weights=trials[checked])),
        )

    def verdict(
        self, replicates: int = 199, progress: Callable[[float], None] = lambda fraction: None
    ) -> Verdict:
        """Run a Monte Carlo test that checks simulated tables exactly like the observed one."""
        correct, trials = self.table.right, self.table.trials
        if self.table.answers is None:
            simulated = sample_null_tables(correct, trials, self.fitted, replicates, self.rng)
        else:
            simulated = sample_null_tables_from_responses(self.table.answers, replicates, self.rng)
        tables = [correct, *simulated]
        selected = [self._select_submatrices(table, _VERDICT_SUBMATRICES) for table in tables]
        failed = self._find_failed_checks(
            np.hstack(
                [table.ravel()[cells] for table, cells in zip(tables, selected, strict=True)]
            ),
            trials.ravel()[np.hstack(selected)],
            _VERDICT_CHAIN,
            progress,
        )
        sizes = np.array([cells.shape[1] for cells in selected])
        table_index = np.repeat(np.arange(len(tables)), sizes)
        rates = np.bincount(table_index, failed.sum(axis=0), len(tables)) / np.maximum(9 * sizes, 1)
        return Verdict(float(rates[0]), rates[1:])

    def _select_submatrices(self, correct: Counts, limit: int) -> Counts:
        non_extreme = (correct.ravel() > 0) & (correct.ravel() < self.table.trials.ravel())
        return self._pool[:, np.flatnonzero(non_extreme[self._pool].all(axis=0))[:limit]]

    def _find_failed_checks(
        self, correct: Counts, trials: Counts, chain: Chain, progress: Callable[[float], None]
    ) -> NDArray[np.bool_]:
        submatrix_count = correct.shape[1]
        batches = []
        for batch in np.array_split(np.arange(submatrix_count), -(-submatrix_count // _BATCH_SIZE)):
            batches.append(
                find_violations(correct[:, batch], trials[:, batch], chain, self.double, self.rng)
            )
            progress(float(batch[-1] + 1) / submatrix_count)
        return np.hstack(batches)


def _sample_triples(shape: tuple[int, ...], rng: np.random.Generator) -> tuple[Counts, Counts]:
    """Sample three row and three column indices for each submatrix, in random order."""
    rows, columns = (np.array(list(combinations(range(side), 3))) for side in shape)
    total = comb(shape[0], 3) * comb(shape[1], 3)
    row, column = np.divmod(
        rng.choice(total, min(total, _MAX_POOL_SIZE), replace=False), len(columns)
    )
    return rows[row], columns[column]
