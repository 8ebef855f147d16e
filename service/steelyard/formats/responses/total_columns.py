"""Columns of a response matrix that are computed from others: totals, subtotals and pass flags."""

import numpy as np
from numpy.typing import NDArray

_SAMPLE_CELLS = 2_000_000
_MIN_MATCH_FRACTION = 0.9  # Teachers adjust a few totals manually.
_MIN_SUBTOTAL_ROWS = 10
_MAX_TOTALS = 100
_MAX_RANGES = 10
_MIN_THRESHOLD_ITEMS = 10
_MIN_ROWS_PER_SIDE = 10


def find_total_columns(scores: NDArray[np.int16], columns: list[int]) -> list[int]:
    """Find sum columns. Missing or invalid cells are negative; such totals are not compared."""
    step = 1 + len(scores) * len(columns) // _SAMPLE_CELLS
    sample, remaining = scores[::step, columns], list(columns)
    totals: list[int] = []
    while len(totals) < _MAX_TOTALS and (index := _find_first_total(sample)) is not None:
        totals.append(remaining.pop(index))
        sample = np.delete(sample, index, axis=1)
    return sorted(totals)


def find_threshold_columns(scores: NDArray[np.int16], columns: list[int]) -> list[int]:
    """Find the 0/1 columns that equal a cut score decision on the total of the others."""
    if len(columns) <= _MIN_THRESHOLD_ITEMS:
        return []
    step = 1 + len(scores) * len(columns) // _SAMPLE_CELLS
    sample = scores[::step, columns]
    points = sample.clip(0)
    totals = points.sum(axis=1, dtype=np.int32)
    max_span = float(totals.std())
    threshold_columns = []
    indices: list[int] = np.flatnonzero(sample.max(axis=0) == 1).tolist()
    for index in indices:
        zeros, ones = totals[sample[:, index] == 0], totals[sample[:, index] == 1] - 1
        if _is_sharp_cut(zeros, ones, max_span) or _is_sharp_cut(ones, zeros, max_span):
            threshold_columns.append(columns[index])
    return threshold_columns


def _is_sharp_cut(below: NDArray[np.int32], above: NDArray[np.int32], max_span: float) -> bool:
    """Whether a cut separates similar totals. A real item separates only distant groups."""
    count = _MIN_ROWS_PER_SIDE
    if min(len(below), len(above)) < count or below.max() >= above.min():
        return False
    lowest, highest = int(np.sort(below)[-count]), int(np.sort(above)[count - 1])
    return highest - lowest <= max_span


def _find_first_total(scores: NDArray[np.int16]) -> int | None:
    column_count = scores.shape[1]
    prefix_sums = np.zeros((len(scores), column_count + 1), np.int32)
    np.cumsum(scores.clip(0), axis=1, out=prefix_sums[:, 1:])
    indices: list[int] = np.flatnonzero(scores.max(axis=0) > 1).tolist()
    for index in indices:
        rows = np.flatnonzero(scores[:, index] > 0)
        total = scores[rows, index]
        sums = [prefix_sums[rows, -1] - total] if column_count > 3 else []
        if len(rows) >= _MIN_SUBTOTAL_ROWS:
            # Each sampled row yields candidate column ranges adjacent to this column.
            for row in rows[:: len(rows) // 3].tolist():
                ranges = _list_summed_ranges(prefix_sums[row], index)
                sums += [prefix_sums[rows, end] - prefix_sums[rows, start] for start, end in ranges]
        if any(np.mean(values == total) >= _MIN_MATCH_FRACTION for values in sums):
            return index
    return None


def _list_summed_ranges(prefix_sums: NDArray[np.int32], index: int) -> list[tuple[int, int]]:
    """List the column ranges adjacent to `index` whose sum in one row equals its value."""
    before, after = prefix_sums[index], prefix_sums[index + 1]

    def find_bounds(value: int) -> range:
        first, last = np.searchsorted(prefix_sums, [value, value + 1]).tolist()
        return range(first, last)[:_MAX_RANGES]

    return [
        *((start, index) for start in find_bounds(2 * before - after) if start < index - 1),
        *((index + 1, end) for end in find_bounds(2 * after - before) if end > index + 2),
    ]
