"""Missing-value codes, such as -9 and 999, in numeric columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from steelyard.formats.tables.cells import parse_number
from steelyard.formats.tables.table_reader import Table

# -9, -99, 999, and survey codes such as -8, 97, 998 and 7777.
_MAGNITUDES = [
    int(code)
    for length in range(1, 9)
    for code in (
        "9" * length,
        "8" * length,
        "7" * length,
        *("9" * length + suffix for suffix in "678"),
    )
]
_CODES = np.array([-1, *(-code for code in _MAGNITUDES), *(c for c in _MAGNITUDES if c > 8)])
_MIN_OTHER_COUNT = 8
# The gap between a code and the nearest other value, in SDs of the other values.
_MIN_GAP_IF_REPEATED = 2.0
_MIN_GAP_IF_SINGLE = 5.0


def find_missing_codes(values: NDArray[np.float64]) -> list[float]:
    """Find conventional missing-value codes that are outliers in `values`. NaN is ignored."""
    values = values[~np.isnan(values)]
    is_code = np.isin(values, _CODES)
    others = values[~is_code]
    if len(others) < _MIN_OTHER_COUNT or not np.ptp(others):
        return []
    low, high, sd = others.min(), others.max(), others.std()
    has_positive_scale = low >= 0 and len(np.unique(others)) >= _MIN_OTHER_COUNT
    codes = []
    for code, count in zip(*np.unique(values[is_code], return_counts=True), strict=True):
        gap = max(low - code, code - high)
        is_outlier = gap > sd * (_MIN_GAP_IF_REPEATED if count > 1 else _MIN_GAP_IF_SINGLE)
        # On an integer scale, -1 is adjacent to 0, and 9 to 8.
        is_adjacent = gap <= 2 and abs(code) < 10
        is_negative_code = code < 0 and has_positive_scale and (count > 1 or code < -1)
        if is_negative_code or (is_outlier and not is_adjacent):
            codes.append(float(code))
    return codes


def clear_missing_cells(table: Table, missing: Sequence[str]) -> Table:
    """Empty each cell that equals one of `missing`, as text or as a number."""
    if not missing:
        return table
    markers = {marker.strip().lower() for marker in missing}
    numbers = set(map(parse_number, markers)) - {None}
    is_code = np.array(
        [text.lower() in markers or parse_number(text) in numbers for text in table.texts]
    )
    return replace(table, codes=np.where(is_code[table.codes], 0, table.codes))
