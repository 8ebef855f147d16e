"""A table file as the rows that a predictor learns from or predicts for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelyard.app.predictors.item_rows import row_for
from steelyard.app.predictors.training_records import training_records
from steelyard.errors import InvalidInput
from steelyard.formats.banks.parameters.side_columns import EXACT_COLUMN
from steelyard.formats.tables.cells import is_missing, parse_number
from steelyard.formats.tables.missing_codes import clear_missing_cells, find_missing_codes
from steelyard.formats.tables.table_reader import Table, format_name_list, read_table
from steelyard.prediction import Options, Predictor, Rows
from steelyard.prediction.features.column_types import (
    NUMERIC_RATIO_THRESHOLD,
    are_category_codes,
    may_contain_labels,
)
from steelyard.schemas.analysis.predictors import usual_target

MAX_DROPPED_SHARE = 0.1


class TableFile:
    def __init__(
        self, data: bytes, encoding: str | None, sheet: str | None, missing: Sequence[str] = ()
    ) -> None:
        """`missing` lists codes for a missing value. `none` turns off the detection of codes."""
        codes = [code for code in missing if code.lower() != "none"]
        table = read_table(data, encoding=encoding, sheet=sheet)
        self.table = clear_missing_cells(table, codes)
        self.is_code = self.table.codes != table.codes
        """By row and column, the cells known so far to hold a code."""
        self._detects_codes = len(codes) == len(missing)
        self._data = data
        self._reading = {k: v for k, v in {"encoding": encoding, "sheet": sheet}.items() if v}

    @property
    def is_exported_bank(self) -> bool:
        """Then its parameters are no features, and some of its difficulties are only guesses."""
        return self.table.find(EXACT_COLUMN) is not None

    def read_numbers(self, column: int, *, skip_words: bool = False) -> NDArray[np.float64]:
        """As `Table.numbers`, with NaN for missing-value codes, which a note names."""
        numbers = self.table.numbers(column, skip_words=skip_words)
        for code in find_missing_codes(numbers) if self._detects_codes else ():
            rows = np.flatnonzero(numbers == code)
            numbers[rows], self.is_code[rows, column] = np.nan, True
            self.table.notes.append(
                f"{self.table.header[column]}: {code:.0f} is far from the other values and is read "
                f"as missing (cells: {len(rows):,}, first on line {self.table.lines[rows[0]]}). "
                "If it is a real value, set the option `missing` to none."
            )
        return numbers

    def items(self) -> list[dict[str, Any]]:
        from steelyard.app.banks.file_validation import load_bank

        return load_bank(self._data, self._reading).items


def training_rows(
    file: TableFile, target: str | None, options: Options
) -> tuple[Rows, str, Options]:
    """Also the target and the options, with each column's name as the header spells it."""
    table = file.table
    if not (target := target or usual_target(table.header)):
        detail = (
            f"Name the column to predict with ?target=, among {format_name_list(table.header)}."
        )
        raise InvalidInput.at("target", detail)
    if file.is_exported_bank and table.position(target) == table.find("b"):
        return training_records(file.items(), "b", options), "b", options

    def spelt(name: str) -> str:
        return table.header[table.position(name)]

    lists = ("features", "ignore", "categorical", "text")
    names: dict[str, Any] = {key: list(map(spelt, getattr(options, key))) for key in lists}
    target = spelt(target)
    options = replace(
        options,
        group=options.group and spelt(options.group),
        moderator=options.moderator and spelt(options.moderator),
        **names,
    )
    as_typed = {*options.categorical, *options.text, *options.ignore, options.group}
    columns: dict[str, Sequence[Any]] = {}
    numeric_features = []
    for at, name in enumerate(table.header):
        unused = options.features and name not in (*options.features, options.moderator)
        if name == target:
            columns[name] = file.read_numbers(at).tolist()
        elif unused or name in as_typed or not _is_numeric(table, at):
            columns[name] = table.text(at)
        else:
            columns[name] = _feature_numbers(file, at)
            numeric_features.append(at)
    return _drop_rows_with_codes(file, columns, numeric_features), target, options


def _drop_rows_with_codes(
    file: TableFile, columns: Mapping[str, Sequence[Any]], feature_columns: list[int]
) -> Rows:
    """Imputing a feature weakens its slope, so drop such rows if they are few."""
    table, is_kept = file.table, ~file.is_code[:, feature_columns].any(axis=1)
    dropped_count = len(table) - int(is_kept.sum())
    if not 0 < dropped_count <= MAX_DROPPED_SHARE * len(table):
        return _rows(table, columns)
    table.notes.append(f"Rows with a missing code in a feature are left out: {dropped_count:,}.")
    return _rows(
        replace(table, codes=table.codes[is_kept], lines=table.lines[is_kept]),
        {name: list(compress(values, is_kept)) for name, values in columns.items()},
    )


def _feature_numbers(file: TableFile, column: int) -> list[float | str]:
    """A stray word stays as typed, for the predictor to refuse or to take as missing."""
    table, numbers = file.table, file.read_numbers(column, skip_words=True)
    cells: list[float | str] = numbers.tolist()
    for row in np.flatnonzero(np.isnan(numbers)).tolist():
        typed = table.texts[table.codes[row, column]]
        if not is_missing(typed) and parse_number(typed) is None:
            cells[row] = typed
    return cells


def _is_numeric(table: Table, column: int) -> bool:
    """A stray word among numbers is a typing error to report, not a reason to make categories."""
    share = table.compute_numeric_fraction(column)
    if not NUMERIC_RATIO_THRESHOLD < share < 1:
        return share == 1
    return not (may_contain_labels(table.header[column]) or are_category_codes(table.text(column)))


def rows_to_predict(file: TableFile, predictor: Predictor) -> Rows:
    table = file.table
    if file.is_exported_bank and None in map(table.find, predictor.columns):
        rows = [row_for(predictor, item) for item in file.items()]
        if any(rows) and len(rows) == len(table):
            return _rows(
                table, {name: [row.get(name) for row in rows] for name in predictor.columns}
            )
    numeric = {source.name for source in predictor.sources if source.kind == "number"}
    found = {name: table.find(name) for name in predictor.columns}
    if len(found) == 1 and predictor.text_column and found[predictor.text_column] is None:
        found[predictor.text_column] = table.find("text")
    # New items may have fewer options than the old, and no key yet.
    optional = {
        name
        for source in predictor.sources
        if source.kind == "options"
        for name in (*source.columns[2:], source.key)
    }
    if absent := [name for name, at in found.items() if at is None and name not in optional]:
        raise InvalidInput(
            f"The model needs {format_name_list(absent)}, and the table has "
            f"only {format_name_list(table.header)}. "
            "A column may have empty cells, but it must be there."
        )
    return _rows(
        table,
        {
            name: _feature_numbers(file, at) if name in numeric else table.text(at)
            for name, at in found.items()
            if at is not None
        },
    )


def _rows(table: Table, columns: Mapping[str, Sequence[Any]]) -> Rows:
    return Rows(columns, len(table), lambda row, column: f"line {table.lines[row]}, {column}")
