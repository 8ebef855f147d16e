"""Detect summary rows, such as Total, Mean and SD, at the end of a table.

The label is insufficient: `total` may be a vocabulary word, `Mean` an item, `Max` a person.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelyard.errors import InvalidInput
from steelyard.formats.tables.cells import is_missing, normalize_column_name, parse_number

Numbers = NDArray[np.float64]

_MAX_SUMMARY_ROWS = 12
_MIN_DATA_ROWS = 2
_COUNT_SUFFIX = re.compile(r"(?<=\d) \(\d+\)$")  # Moodle writes an average as "0.62 (40)".
_DECIMALS = re.compile(r"[.,](\d+)$")
_QUALIFIERS = re.compile(
    r"\(.*\)|\b(?:overall|grand|class|group|test|bank|column|all|of|items?|difficulty|scores?)\b"
)
_TOTAL_NAMES = """
    total totals sum mean means average averages avg overall
    summe gesamt mittelwert durchschnitt somme moyenne suma media média promedio 合计 平均 平均分
"""
_SD_NAMES = "sd std stdev stddev stdevp stdevs standarddeviation stddeviation"
_STATISTICS: dict[str, Callable[[Numbers], Sequence[float]]] = {
    _TOTAL_NAMES: lambda x: [x.sum(), x.mean()],
    _SD_NAMES: lambda x: np.sqrt(_compute_variances(x)).tolist(),
    "variance var": lambda x: _compute_variances(x),
    "se sem standarderror stderror": lambda x: [(_compute_variances(x)[1] / len(x)) ** 0.5],
    "median": lambda x: [float(np.median(x))],
    "min minimum": lambda x: [x.min()],
    "max maximum": lambda x: [x.max()],
    "range": lambda x: [np.ptp(x)],
    "n count": lambda x: [len(x)],
}
_STATISTICS_BY_NAME = {
    name: statistic for names, statistic in _STATISTICS.items() for name in names.split()
}
# Other statistics often equal a data row, so they count only together with one of these.
_PRIMARY_STATISTICS = {*_TOTAL_NAMES.split(), *_SD_NAMES.split()}


class _SummaryCandidate(NamedTuple):
    row: int
    name: str
    numbers: dict[int, str]

    @property
    def is_primary(self) -> bool:
        return _get_statistic_name(self.name) in _PRIMARY_STATISTICS


def find_summary_rows(
    texts: list[str], codes: NDArray[np.int32], lines: NDArray[np.int32]
) -> tuple[int, list[str]]:
    """Return the number of data rows, and notes on the summary rows that follow them."""
    candidates = _find_summary_candidates(texts, codes)

    @cache
    def parse_column(column: int) -> Numbers:
        distinct, index = np.unique(codes[:, column], return_inverse=True)
        numbers: Numbers = np.array(
            [parse_number(texts[code]) for code in distinct.tolist()], float
        )[index]
        return numbers

    def is_summary(row: _SummaryCandidate, end: int) -> bool:
        return all(
            _matches_statistic(row.name, cell, parse_column(column)[:end])
            for column, cell in row.numbers.items()
        )

    def format_rows(rows: list[_SummaryCandidate]) -> str:
        return ", ".join(f"line {lines[row.row]} ({row.name})" for row in rows)

    if not any(row.is_primary for row in candidates):
        return len(codes), []
    footers = [candidates[start:] for start in range(len(candidates))]
    matches_by_footer = [
        [row for row in footer if is_summary(row, footer[0].row)] for footer in footers
    ]
    for footer, matches in zip(footers, matches_by_footer, strict=True):
        if any(row.is_primary for row in matches) and matches == footer:
            return footer[0].row, [
                f"Excluded as summaries of the rows above: {format_rows(footer)}."
            ]
    if any(row.is_primary for matches in matches_by_footer for row in matches):
        raise InvalidInput(
            f"Only some of these rows summarize the rows above: {format_rows(candidates)}. "
            "Delete those that are summaries, and move the others up."
        )
    return len(codes), [
        f"Kept as data, not summaries of the rows above: {format_rows(candidates)}."
    ]


def _get_statistic_name(label: str) -> str:
    """Strip qualifiers: `Overall average` becomes `average`, `Mean (logits)` becomes `mean`."""
    return normalize_column_name(
        _QUALIFIERS.sub("", label[:100].casefold())
    ) or normalize_column_name(label)


def _find_summary_candidates(texts: list[str], codes: NDArray[np.int32]) -> list[_SummaryCandidate]:
    """Find the trailing rows that contain only numbers and the name of a statistic."""
    candidates: list[_SummaryCandidate] = []
    for row in reversed(range(max(len(codes) - _MAX_SUMMARY_ROWS, _MIN_DATA_ROWS), len(codes))):
        cells = [texts[code] for code in codes[row].tolist()]
        cells = [_COUNT_SUFFIX.sub("", cell) for cell in cells]
        numbers = {
            column: cell for column, cell in enumerate(cells) if parse_number(cell) is not None
        }
        labels = [
            cell for column, cell in enumerate(cells) if not (column in numbers or is_missing(cell))
        ]
        if (
            not numbers
            or len(labels) != 1
            or _get_statistic_name(labels[0]) not in _STATISTICS_BY_NAME
        ):
            break
        candidates.insert(0, _SummaryCandidate(row, labels[0], numbers))
    return candidates


def _matches_statistic(name: str, cell: str, column_values: Numbers) -> bool:
    """Whether `cell` equals the statistic `name` to its displayed decimals, at most two.

    An integer below 10 in magnitude is compared to one decimal, as if it ended in `.0`.
    """
    cell_value, column_values = parse_number(cell) or 0, column_values[~np.isnan(column_values)]
    if not len(column_values):
        return cell_value == 0
    decimals_match = _DECIMALS.search(cell)
    decimals = min(len(decimals_match[1]), 2) if decimals_match else int(abs(cell_value) < 10)
    with np.errstate(all="ignore"):
        values = _STATISTICS_BY_NAME[_get_statistic_name(name)](column_values)
        return any(abs(cell_value - value) <= 0.51 / 10**decimals for value in values)


def _compute_variances(x: Numbers) -> list[float]:
    """Return the population variance and the sample variance."""
    return [float(x.var()), float(x.var()) * len(x) / max(len(x) - 1, 1)]
