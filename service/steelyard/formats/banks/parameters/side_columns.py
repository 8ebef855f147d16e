"""The columns of a bank table that become tags and features."""

from collections.abc import Collection

from steelyard.formats.banks.bank_file import BankFile, BankOptions, Item
from steelyard.formats.banks.parameters.rows import Row, build_row_keys
from steelyard.formats.tables import column_names
from steelyard.formats.tables.cells import normalize_column_name, parse_number
from steelyard.formats.tables.table_reader import Table, format_name_list

TAG_PREFIX = "tag:"
FEATURE_PREFIX = "feature:"
EXACT_COLUMN = "exact_json"
"""Identifies a Steelyard export, and stores the values that a CSV cell cannot represent."""
PREDICTED_B_FIELD = "predicted_b"
"""In that column, the exported `b` of a predicted item. It shows whether `b` was edited."""
EXPORTED_ID_FIELD = "exported_id"
"""In that column, an id that a spreadsheet would turn into a number or a date."""

_DEFAULT_TAG_COLUMNS = """
    topic subtopic group category subcategory domain subdomain strand skill subject area
    contentarea contentdomain standard objective unit chapter section grade level cefr
"""


class SideColumns:
    def __init__(
        self, table: Table, options: BankOptions, assigned_columns: Collection[int] = ()
    ) -> None:
        """A column in `assigned_columns` becomes a tag only if it is explicitly selected."""
        default_tags = {*_DEFAULT_TAG_COLUMNS.split(), *column_names.TAGS, *column_names.UNITS}
        features = _select_columns(table, FEATURE_PREFIX, list(options.features))
        tags = {
            index: name
            for index, name in enumerate(table.header)
            if normalize_column_name(name) in default_tags
        }
        tags = {index: "_".join(name.lower().split()) for index, name in tags.items()}
        tags = {
            index: name
            for index, name in tags.items()
            if index not in features and index not in assigned_columns
        }
        tags |= _select_columns(table, TAG_PREFIX, list(options.tags))
        keys = build_row_keys(table)
        self.column_indices = {*tags, *features}
        self._tags = {name: keys[index] for index, name in tags.items()}
        self._features = {
            name: _parse_feature_values(table, index) for index, name in features.items()
        }

    def parse_row(self, row: Row) -> Item:
        item: Item = {}
        if tags := {name: row[key] for name, key in self._tags.items() if row[key]}:
            item["tags"] = tags
        cells = ((name, values[row.index]) for name, values in self._features.items())
        if features := {name: value for name, value in cells if value is not None}:
            item["features"] = features
        return item


def warn_unread_columns(bank: BankFile, table: Table, read_columns: set[int]) -> None:
    if unread_names := [
        name for index, name in enumerate(table.header) if name and index not in read_columns
    ]:
        bank.warnings.append(
            f"Columns not read: {format_name_list(unread_names)}. "
            "The options `tags` and `features` keep a column."
        )


def _select_columns(table: Table, prefix: str, requested_names: list[str]) -> dict[int, str]:
    columns = {table.position(name): name for name in requested_names}
    for index, name in enumerate(table.header):
        if name[: len(prefix)].lower() == prefix:
            columns[index] = name[len(prefix) :].strip()
    return columns


def _parse_feature_values(table: Table, column: int) -> list[float | str | None]:
    if table.find(EXACT_COLUMN) is None:
        return table.values(column)
    numbers = ((cell, parse_number(cell)) for cell in table.text(column))
    return [cell or None if number is None else number for cell, number in numbers]
