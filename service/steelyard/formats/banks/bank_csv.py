"""Export of a bank as spreadsheet-editable CSV that round-trips without loss."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from steelyard.formats.banks.bank_file import Item
from steelyard.formats.banks.parameters.plain import NUMBER_COLUMNS
from steelyard.formats.banks.parameters.side_columns import (
    EXACT_COLUMN,
    EXPORTED_ID_FIELD,
    FEATURE_PREFIX,
    PREDICTED_B_FIELD,
    TAG_PREFIX,
)
from steelyard.formats.tables.cells import parse_number
from steelyard.formats.tables.csv_writer import stream_csv
from steelyard.formats.text import normalize_text

_COLUMN_ORDER = ("id", "model", *NUMBER_COLUMNS, "step", "status", "predicted", "set", "enemies")
_PREFIXES = {"tags": TAG_PREFIX, "features": FEATURE_PREFIX}
# Above this count, names are probably unique per item, and the table size would be quadratic.
_MAX_NAMED_COLUMNS = 150
# Ids that a spreadsheet converts: 007, 1.10, 1-2, 1E5 and long numbers, but not 12.
_CONVERTIBLE_ID = re.compile(r"(?![1-9]\d{0,10}$)\d[\d.,:/ eE+-]*")


def write_csv(items: Iterable[Item]) -> Iterator[bytes]:
    """Write a column per field, step, tag and feature, and a JSON column for other values."""
    items = list(items)
    header = _build_header(items)
    columns = set(header)
    rows = (_build_cells(item, columns) for item in items)
    return stream_csv(header, ([row.get(name) for name in header] for row in rows))


def _build_header(items: list[Item]) -> list[str]:
    fields = {"id", "b"}.union(*items)
    step_count = max((len(item.get("steps", ())) for item in items), default=0)
    header: list[str] = []
    for name in _COLUMN_ORDER:
        header += [f"step{k + 1}" for k in range(step_count)] if name == "step" else {name} & fields
    for field, prefix in _PREFIXES.items():
        names = dict.fromkeys(name for item in items for name in item.get(field, ()))
        usable_names = [
            name for name in names if _is_normalized_text(name) and not set(name) & set(";|")
        ]
        header += [prefix + name for name in usable_names[:_MAX_NAMED_COLUMNS]]
    return [*header, *({"content"} & fields), EXACT_COLUMN]


def _build_cells(item: Item, columns: set[str]) -> dict[str, Any]:
    cells: dict[str, Any] = {"id": item["id"]}
    exact_fields: Item = (
        {PREDICTED_B_FIELD: item["b"]} if item.get("predicted") and "b" in item else {}
    )
    if _CONVERTIBLE_ID.fullmatch(item["id"]):
        exact_fields[EXPORTED_ID_FIELD] = item["id"]
    for field, value in item.items():
        if field == "steps":
            cells.update((f"step{k}", step) for k, step in enumerate(value, 1))
        elif field in _PREFIXES and value:
            for name, entry in value.items():
                if (column := _PREFIXES[field] + name) in columns and _is_representable(
                    field, entry
                ):
                    cells[column] = entry
                else:
                    exact_fields.setdefault(field, {})[name] = entry
        elif field in ("enemies", "content"):
            cells[field] = _serialize_json(value)
        elif field in columns and _is_representable(field, value):
            cells[field] = value
        elif field != "rating":
            exact_fields[field] = value
    return cells | {EXACT_COLUMN: _serialize_json(exact_fields) if exact_fields else None}


def _is_representable(field: str, value: Any) -> bool:
    if isinstance(value, str):
        return _is_normalized_text(value) and (field != "features" or parse_number(value) is None)
    if isinstance(value, bool):
        return field == "predicted"
    return isinstance(value, int | float) and float(value) == value


def _is_normalized_text(text: str) -> bool:
    return bool(text) and text.isprintable() and normalize_text(text) == text


def _serialize_json(value: Any) -> str:
    unescaped = json.dumps(value, ensure_ascii=False)
    return unescaped if _is_normalized_text(unescaped) else json.dumps(value)
