"""Read a table from CSV with any common separator, or from xlsx; optionally gzip-compressed."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from steelyard.errors import FieldError, InvalidInput
from steelyard.formats.tables.cells import (
    DecimalSeparators,
    is_missing,
    normalize_column_name,
    parse_number,
)
from steelyard.formats.tables.grid import (
    MAX_COLUMNS,
    SAMPLE_ROWS,
    Grid,
    check_size,
    parse_text_grid,
)
from steelyard.formats.tables.header import find_header, is_data_row
from steelyard.formats.tables.summary_rows import find_summary_rows
from steelyard.formats.tables.workbook import read_workbook_grid
from steelyard.formats.text import decode_text, decompress_gzip
from steelyard.formats.zip_archive import is_archive

Column = str | int
"""A case-insensitive column name, or a 0-based column index."""

MAX_REPORTED_CELLS = 100
_UNSUPPORTED_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"PAR1\x15": "a Parquet file",
    b"$FL2": "an SPSS file",
}


@dataclass
class Table:
    """Cells are text, trimmed. `texts[codes[row, column]]` is a cell, and code 0 is empty."""

    header: list[str]
    """Column names as in the file. An unnamed column has the empty name."""
    texts: list[str]
    codes: NDArray[np.int32]
    lines: NDArray[np.int32]
    """The line of the file, or row of the sheet, on which each row begins."""
    has_header: bool = True
    """False if the file began with data; the columns are then named 1, 2, 3..."""
    notes: list[str] = field(default_factory=list)
    """Messages for the user about excluded data and parsing decisions."""
    formats: Callable[[], dict[tuple[int, str], str]] = dict
    """Reads a workbook's number formats, by line and column name."""
    number_cells: Callable[[], dict[tuple[int, str], str]] = dict
    """As `formats`, but including every cell that a workbook stores as a number."""
    separator: str = ""
    """Empty for a workbook."""

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def rows(self) -> list[list[str]]:
        rows: list[list[str]] = self._text_array[self.codes].tolist()
        return rows

    def find(self, *names: str) -> int | None:
        """Return the column index of the first matching name, ignoring case and punctuation."""
        for name in names:
            if name in self._column_indices:
                return self._column_indices[name]
            if (key := normalize_column_name(name)) and key in self._column_indices_by_key:
                return self._column_indices_by_key[key]
        return None

    def position(self, column: Column) -> int:
        index = column if isinstance(column, int) else self.find(column)
        if index is None:
            raise InvalidInput(
                f"There is no column {column!r}, only {format_name_list(self.header)}."
            )
        return index

    def text(self, column: Column) -> list[str]:
        cells: list[str] = self._text_array[self.codes[:, self.position(column)]].tolist()
        return cells

    def factorize_column(self, column: Column) -> tuple[list[str], NDArray[np.int32]]:
        """Return a column's distinct texts in order of appearance, and each row's text index."""
        codes, index = factorize_codes(self.codes[:, self.position(column)])
        return self._text_array[codes].tolist(), index

    def is_numeric(self, column: Column) -> bool:
        """Whether `column` contains numbers, and otherwise only missing-value markers."""
        return self.compute_numeric_fraction(column) == 1

    def compute_numeric_fraction(self, column: Column) -> float:
        """Return the fraction of non-missing cells that are numeric. Near 1 suggests a typo."""
        cells, index = self.factorize_column(column)
        counts = np.bincount(index)
        number_count = counts[[parse_number(cell) is not None for cell in cells]].sum()
        return float(
            number_count / max(int(counts[[not is_missing(cell) for cell in cells]].sum()), 1)
        )

    def numbers(self, column: Column, *, skip_words: bool = False) -> NDArray[np.float64]:
        """Parse `column`, with NaN for missing values. Reject cells that are not finite numbers.

        With `skip_words` those cells are NaN too, and only ambiguous numbers are rejected.
        """
        cells, index = self.factorize_column(column)
        values = np.array([parse_number(cell) for cell in cells], dtype=np.float64)
        cell_errors = {
            text_index: f"{truncate_text(cells[text_index])!r} is not a number"
            for text_index in np.flatnonzero(np.isnan(values)).tolist()
            if not (skip_words or is_missing(cells[text_index]))
        }
        if self._decimal_separators.comma or any("," in cell for cell in cells):
            ambiguities = enumerate(map(self._decimal_separators.describe_ambiguity, cells))
            cell_errors.update(
                (text_index, ambiguity) for text_index, ambiguity in ambiguities if ambiguity
            )
        if cell_errors:
            name = self.header[self.position(column)]
            rows = np.flatnonzero(np.isin(index, list(cell_errors)))
            raise InvalidInput(
                f"The column {name!r} must contain numbers. Invalid cells: {len(rows):,}.",
                (
                    self.error(row, f"{name}: {cell_errors[index[row]]}.")
                    for row in rows[:MAX_REPORTED_CELLS]
                ),
            )
        return values[index]

    def values(self, column: Column) -> list[float | str | None]:
        """Return numbers if `column` is numeric, else text; None for missing values.

        In a text column only an empty cell is missing: `None` and `NA` may be valid values.
        """
        if self.is_numeric(column):
            return [None if math.isnan(x) else x for x in self.numbers(column).tolist()]
        return [cell or None for cell in self.text(column)]

    def error(self, row: int | np.integer, detail: str) -> FieldError:
        return FieldError(f"line {self.lines[row]}", detail)

    @cached_property
    def _text_array(self) -> NDArray[np.object_]:
        return np.array(self.texts, dtype=object)

    @cached_property
    def _decimal_separators(self) -> DecimalSeparators:
        return DecimalSeparators.from_cells(self.texts)

    @cached_property
    def _column_indices(self) -> dict[str, int]:
        return {name: column for column, name in reversed(list(enumerate(self.header)))}

    @cached_property
    def _column_indices_by_key(self) -> dict[str, int]:
        return {
            normalize_column_name(name): column
            for column, name in reversed(list(enumerate(self.header)))
        }


def read_table(data: bytes, *, encoding: str | None = None, sheet: str | None = None) -> Table:
    """Detect the format from `data` and parse it. The table has at least one row."""
    data = decompress_gzip(data)
    if is_archive(data):
        return build_table(read_workbook_grid(data, sheet))
    reject_unsupported_formats(data)
    notes: list[str] = []
    table = build_table(parse_text_grid(decode_text(data, encoding, notes)))
    table.notes[:0] = notes
    return table


def reject_unsupported_formats(data: bytes) -> None:
    for signature, description in _UNSUPPORTED_SIGNATURES.items():
        if data.startswith(signature):
            raise InvalidInput(f"This is {description}. Save the table as CSV or as plain xlsx.")


def build_table(grid: Grid) -> Table:
    if not grid.cells.any():
        raise InvalidInput("The file is empty.")
    if grid.widths.max() > MAX_COLUMNS:
        raise InvalidInput(f"The table has more than {MAX_COLUMNS:,} columns.")
    blank_row_count = int(
        np.searchsorted(np.cumsum(grid.widths), np.argmax(grid.cells > 0), "right")
    )
    first_rows = list(islice(grid.iterate_rows(), blank_row_count, blank_row_count + SAMPLE_ROWS))
    header_index = find_header(first_rows)
    header, start = first_rows[header_index], blank_row_count + header_index + 1
    has_header = not is_data_row(header)
    if not has_header:
        header_index, header, start = (
            0,
            [str(index + 1) for index in range(len(header))],
            blank_row_count,
        )
        start += next(index for index, row in enumerate(first_rows) if len(row) == len(header))
    table = Table(
        header, grid.texts, _build_code_matrix(grid, start), grid.lines[start:], has_header
    )
    table.notes += grid.notes
    table.formats = partial(_key_formats_by_name, grid.formats, header)
    table.number_cells = partial(_key_formats_by_name, grid.number_cells, header)
    table.separator = grid.separator
    if header_index:
        table.notes.append(
            f"Line {grid.lines[start - 1]} is the header; earlier lines are skipped."
        )
    widths = grid.widths[start:]
    if not (is_nonempty := table.codes.any(axis=1)).all():
        table.codes, table.lines, widths = (
            table.codes[is_nonempty],
            table.lines[is_nonempty],
            widths[is_nonempty],
        )
    if not len(table):
        raise InvalidInput(f"The table has a header ({format_name_list(header)}) but no rows.")
    if grid.may_have_row_names and (widths == len(header) + 1).all() and table.codes[:, -1].any():
        table.header = ["", *header]
    _validate_columns(table)
    end, notes = find_summary_rows(table.texts, table.codes, table.lines)
    table.codes, table.lines = table.codes[:end], table.lines[:end]
    table.notes += notes
    return table


def factorize_codes(codes: NDArray[np.int32]) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """Return the distinct codes in order of appearance, and each element's index into them."""
    size = int(codes.max(initial=0)) + 1
    if size > 8 * len(codes):
        unique_codes, compact = np.unique(codes, return_inverse=True)
        order, index = factorize_codes(compact.astype(np.int32))
        return unique_codes[order].astype(np.intp), index
    first_indices = np.full(size, len(codes), np.int32)
    np.minimum.at(first_indices, codes, np.arange(len(codes), dtype=np.int32))
    distinct = np.flatnonzero(first_indices < len(codes))
    distinct = distinct[np.argsort(first_indices[distinct])]
    first_indices[distinct] = np.arange(len(distinct))
    return distinct, first_indices[codes]


def format_name_list(names: Iterable[str], max_count: int = 12) -> str:
    labels = [truncate_text(name) or "(unnamed)" for name in names]
    suffix = f" and {len(labels) - max_count:,} more" if len(labels) > max_count else ""
    return ", ".join(labels[:max_count]) + suffix


def truncate_text(text: str, max_length: int = 60) -> str:
    return text if len(text) <= max_length else f"{text[:max_length]}..."


def _key_formats_by_name(
    read_formats: Callable[[], dict[tuple[int, int], str]], header: list[str]
) -> dict[tuple[int, str], str]:
    """Key the formats by column name, because indices shift when columns are dropped."""
    return {
        (line, header[column]): code
        for (line, column), code in read_formats().items()
        if column < len(header)
    }


def _build_code_matrix(grid: Grid, start: int) -> NDArray[np.int32]:
    """Return the rows from `start` on as a matrix, padded with empty cells."""
    widths, cells = grid.widths[start:], grid.cells[grid.widths[:start].sum() :]
    width = int(grid.widths[max(start - 1, 0) :].max())
    if len(cells) == len(widths) * width:
        return cells.reshape(len(widths), width)
    check_size(len(widths), len(widths) * width)
    codes = np.zeros((len(widths), width), np.int32)
    codes[np.arange(width) < widths[:, None]] = cells
    return codes


def _validate_columns(table: Table) -> None:
    """Drop empty unnamed columns; reject cells beyond the header and duplicate names."""
    width = len(table.header)
    if len(long_rows := np.flatnonzero(table.codes[:, width:].any(axis=1))):
        detail = (
            f"The row has more cells than the header's {width} "
            f"({format_name_list(table.header, 5)}). "
            "A cell that contains the separator must be quoted."
        )
        errors = (table.error(row, detail) for row in long_rows[:MAX_REPORTED_CELLS])
        raise InvalidInput(detail, errors)
    kept_columns = [
        column for column, name in enumerate(table.header) if name or table.codes[:, column].any()
    ]
    if len(kept_columns) < table.codes.shape[1]:
        table.header, table.codes = (
            [table.header[column] for column in kept_columns],
            table.codes[:, kept_columns],
        )
    if duplicates := [name for name, count in Counter(table.header).items() if name and count > 1]:
        raise InvalidInput(
            f"The header has more than one column called {format_name_list(duplicates)}."
        )
