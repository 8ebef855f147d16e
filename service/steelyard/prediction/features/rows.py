"""Column-oriented input rows for training and prediction."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from steelyard.errors import FieldError, InvalidInput, pointer_part
from steelyard.prediction.arrays import Floats

MAX_ABSOLUTE_VALUE = 1e100
_MAX_REPORTED_ERRORS = 100

CellErrors = list[tuple[int, str]]


def _build_cell_pointer(row: int, column: str) -> str:
    return f"/rows/{row}/{pointer_part(column)}"


@dataclass(frozen=True)
class Rows:
    """A cell is a number, a string, a list of option texts, or None or NaN if missing.

    `locate_cell(row, column)` returns a cell's location for error messages.
    """

    columns: Mapping[str, Sequence[Any]]
    row_count: int
    locate_cell: Callable[[int, str], str] = _build_cell_pointer

    @classmethod
    def of(cls, data: RowsLike) -> Rows:
        if isinstance(data, Rows):
            return data
        untyped_data: Any = data
        if hasattr(untyped_data, "keys"):
            columns = {str(name): list(cells) for name, cells in dict(untyped_data).items()}
            if len(lengths := {len(cells) for cells in columns.values()}) > 1:
                raise InvalidInput(f"The columns have different lengths: {sorted(lengths)}.")
            return cls(columns, max(lengths, default=0))
        records = list(untyped_data)
        names = dict.fromkeys(name for record in records for name in record)
        return cls({name: [row.get(name) for row in records] for name in names}, len(records))

    def get_cells(self, column: str) -> Sequence[Any]:
        return self.columns.get(column) or [None] * self.row_count

    def select_rows(self, rows: Sequence[int]) -> Self:
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return type(self)(
            columns, len(rows), lambda row, column: self.locate_cell(rows[row], column)
        )

    def get_numbers(self, column: str) -> Floats:
        """Return `column` as floats, with NaN if missing. An invalid cell raises InvalidInput."""
        values, cell_errors = self.parse_numbers(column)
        self.refuse(column, cell_errors)
        return values

    def parse_numbers(self, column: str) -> tuple[Floats, CellErrors]:
        """Return `column` as floats, with NaN for invalid cells, and their (row, reason) pairs."""
        cells = self.get_cells(column)
        cell_errors = [
            (row, f"{str(cell)[:60]!r} is not a finite number.")
            for row, cell in enumerate(cells)
            if not (cell is None or (is_number(cell) and not abs(cell) > MAX_ABSOLUTE_VALUE))
        ]
        if cell_errors:
            cells = list(cells)
            for row, _ in cell_errors:
                cells[row] = None
        return np.array(cells, dtype=float), cell_errors

    def get_texts(self, column: str) -> list[str]:
        """Return `column` as strings, empty where the value is missing."""
        return [format_cell(cell) for cell in self.get_cells(column)]

    def refuse(
        self, column: str, cell_errors: CellErrors, hint: str = "Correct or empty those cells."
    ) -> None:
        if cell_errors:
            # A single error is displayed without the summary, so it includes the hint.
            first_row, reason = cell_errors[0]
            reported_errors = (
                cell_errors[:_MAX_REPORTED_ERRORS]
                if len(cell_errors) > 1
                else [(first_row, f"{reason} {hint}")]
            )
            raise InvalidInput(
                f"{column!r} is invalid in {len(cell_errors):,} of the rows. {reason} {hint}",
                (
                    FieldError(self.locate_cell(row, column), detail)
                    for row, detail in reported_errors
                ),
            )


RowsLike = Rows | Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]]
"""A mapping of column names to cells (such as a data frame), or one mapping per row."""


def is_number(cell: object) -> bool:
    return isinstance(cell, (float, int, Real, np.bool_))


def format_cell(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, list | tuple):
        return "\n\n".join(map(format_cell, cell))
    return str(cell)
