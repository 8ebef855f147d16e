"""The service's exposure counts, as arrays for several simulated cohorts in parallel."""

from itertools import pairwise

import numpy as np

from steelyard.adaptive.engine import Engine, Step
from steelyard.adaptive.exposure import compute_exposure_limit
from steelyard.adaptive.sessions import Sessions
from steelyard.irt.arrays import Bools, Ints

_UNLIMITED = 2**30


class CohortExposureCounts:
    """Assigns each session the first candidate under its exposure limit, in cohort order.

    `cohort_index` is a session's index within its cohort. Cohorts are independent, so one index is
    processed in all of them at once.
    """

    def __init__(self, engine: Engine, cohort_count: int) -> None:
        self._engine, self._width = engine, len(engine.pool) + 1
        self._ranges_per_cohort = len(engine.range_cuts) + 1 if engine.range_cap < 1 else 0
        self._counts = np.zeros((cohort_count, self._width), np.int32)
        self._range_counts = np.zeros(
            (cohort_count * self._ranges_per_cohort, self._width), np.int32
        )
        # The padding of a shortlist, -1, reads the last column of some row.
        self._counts[:, -1] = _UNLIMITED
        self._limits = np.zeros(cohort_count, np.int64)
        self._range_session_counts = np.zeros(cohort_count * self._ranges_per_cohort, np.int64)
        self._visited = np.zeros((cohort_count * self._ranges_per_cohort, engine.cohort_size), bool)

    def select_items(
        self, sessions: Sessions, step: Step, cohort: Ints, cohort_index: Ints
    ) -> tuple[Ints, int]:
        """Return each session's item (-1 if it stops), and the number of exceeded limits.

        `cohort_index` must be in ascending order.
        """
        selected_items, breach_count = step.candidates[:, 0].copy(), 0
        rows = np.flatnonzero(step.stop == 0)
        cohort, cohort_index = cohort[rows], cohort_index[rows]
        offsets = cohort * self._width
        cells = step.candidates[rows] + offsets[:, None]
        range_indices = cohort * self._ranges_per_cohort + step.ranges[rows]
        fixed = step.fixed[rows] if step.fixed.any() else None
        if not sessions.position:
            limits = self._compute_limits(cohort_index + 1)
            np.maximum.at(self._limits, cohort, limits)
        else:
            limits = self._limits[cohort]
        if fixed is not None:
            limits = np.where(fixed, _UNLIMITED, limits)
        counts, selected_cells = self._counts.reshape(-1), np.empty(len(rows), np.int64)
        row_offsets = np.arange(len(self._counts)) * cells.shape[1]
        for start, end in pairwise(
            [*np.flatnonzero(np.diff(cohort_index, prepend=-1)).tolist(), len(rows)]
        ):
            batch = slice(start, end)
            is_under_limit = counts.take(cells[batch]) < limits[batch, None]
            if self._ranges_per_cohort:
                is_under_limit &= self._is_under_range_limit(
                    step, rows[batch], range_indices[batch], cohort_index[start]
                )
            flat_indices = is_under_limit.argmax(axis=1) + row_offsets[: end - start]
            selected_cells[batch] = cells[batch].take(flat_indices)
            if len(exhausted := (~is_under_limit.take(flat_indices)).nonzero()[0] + start):
                is_at_limit = self._find_items_at_limit(
                    cohort[exhausted],
                    limits[exhausted],
                    range_indices[exhausted],
                    cohort_index[start],
                )
                candidates, is_forced = self._engine.reselect(
                    sessions[rows[exhausted]], is_at_limit
                )
                selected_cells[exhausted] = candidates[:, 0] + offsets[exhausted]
                breach_count += int(is_forced.sum())
            counts[selected_cells[batch]] += 1
            if self._ranges_per_cohort:
                is_counted = ~step.fixed[rows[batch]]
                self._increment_range_counts(
                    range_indices[batch][is_counted],
                    (selected_cells[batch] - offsets[batch])[is_counted],
                    cohort_index[start],
                )
        selected_items[rows] = selected_cells - offsets
        return selected_items, breach_count

    def _compute_limits(self, started_counts: Ints) -> Ints:
        cap = self._engine.cap
        return (
            compute_exposure_limit(cap, started_counts)
            if cap < 1
            else np.full(len(started_counts), _UNLIMITED)
        )

    def _compute_range_limits(self, range_indices: Ints, cohort_index: int) -> Ints:
        """Return the limit of each (cohort, ability range) pair, counting the current session."""
        return compute_exposure_limit(
            self._engine.range_cap,
            self._range_session_counts[range_indices] + ~self._visited[range_indices, cohort_index],
        )

    def _is_under_range_limit(
        self, step: Step, rows: Ints, range_indices: Ints, cohort_index: int
    ) -> Bools:
        counts = self._range_counts[range_indices[:, None], step.candidates[rows]]
        return (
            counts < self._compute_range_limits(range_indices, cohort_index)[:, None]
        ) | step.fixed[rows, None]

    def _find_items_at_limit(
        self, cohort: Ints, limits: Ints, range_indices: Ints, cohort_index: int
    ) -> Bools:
        is_at_limit = self._counts[cohort, :-1] >= limits[:, None]
        if self._ranges_per_cohort:
            is_at_limit |= (
                self._range_counts[range_indices, :-1]
                >= self._compute_range_limits(range_indices, cohort_index)[:, None]
            )
        return is_at_limit

    def _increment_range_counts(self, range_indices: Ints, items: Ints, cohort_index: int) -> None:
        self._range_counts[range_indices, items] += 1
        self._range_session_counts[range_indices] += ~self._visited[range_indices, cohort_index]
        self._visited[range_indices, cohort_index] = True
