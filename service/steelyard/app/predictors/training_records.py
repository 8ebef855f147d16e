"""JSON records, plain or in the form of items, as the rows that a predictor learns from."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from steelyard.app.predictors.item_rows import described, number_in
from steelyard.errors import TooLarge
from steelyard.formats.tables.cells import parse_number
from steelyard.irt.item_status import has_parameters, is_calibrated
from steelyard.prediction import Options, Rows
from steelyard.prediction.features.column_types import (
    NUMERIC_RATIO_THRESHOLD,
    are_category_codes,
    may_contain_labels,
)
from steelyard.prediction.features.rows import is_number
from steelyard.prediction.training.options import MAX_INPUT_CELLS
from steelyard.schemas.analysis.predictors import ITEM_FIELDS
from steelyard.store.records import Record


def rows_of(records: list[Record]) -> Rows:
    names = {name for record in records for name in record}
    if len(names) * len(records) > MAX_INPUT_CELLS:
        raise TooLarge(f"The rows and their names make more than {MAX_INPUT_CELLS:,} cells.")
    return Rows.of(records)


def training_records(records: list[Record], target: str, options: Options) -> Rows:
    rows = rows_of(
        _flat(records, ["id", target, options.group, options.moderator, *options.features])
    )
    tags = {name for row in records if isinstance(row.get("tags"), dict) for name in row["tags"]}
    as_typed = {*options.categorical, *options.text, *options.ignore, options.group, *tags}
    unquoted = {
        name: _unquoted(rows, name)
        for name, cells in rows.columns.items()
        if name not in as_typed and _quotes_numbers(name, cells)
    }
    return replace(rows, columns={**rows.columns, **unquoted})


def _quotes_numbers(name: str, cells: Sequence[Any]) -> bool:
    """As when a CSV reader's rows are sent on as JSON."""
    if str not in map(type, cells) or may_contain_labels(name):
        return False
    given = [cell for cell in map(number_in, cells) if cell is not None]
    numbers = sum(is_number(cell) or _has_comma(cell) for cell in given)
    return numbers == len(given) or (
        numbers > NUMERIC_RATIO_THRESHOLD * len(given) and not are_category_codes(given)
    )


def _has_comma(cell: Any) -> bool:
    return isinstance(cell, str) and "," in cell and parse_number(cell) is not None


def _unquoted(rows: Rows, name: str) -> list[Any]:
    cells = rows.columns[name]
    faults = [(row, f"{cell!r} has a comma.") for row, cell in enumerate(cells) if _has_comma(cell)]
    rows.refuse(name, faults, "Send JSON numbers.")
    return list(map(number_in, cells))


def _flat(rows: list[Record], named: list[str | None]) -> list[Record]:
    """Of rows in the form of items, parameters such as `b_sd` must not become features."""
    nested = [dict in map(type, row.values()) for row in rows]
    if not any(nested):
        return rows
    return [
        _item_row(row, named) if is_item or row.keys() <= ITEM_FIELDS else row
        for row, is_item in zip(rows, nested, strict=True)
    ]


def _item_row(item: Record, named: list[str | None]) -> Record:
    steps = item.get("steps")
    if has_parameters(item) and not is_calibrated(item):
        item = item | {"b": None}
    elif steps and isinstance(steps, list) and all(map(is_number, steps)):
        item = {"b": fmean(steps)} | item
    return described(item) | {name: item[name] for name in named if name and name in item}
