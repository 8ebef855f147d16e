"""The item parameters of eRm, whose `coef()` gives easiness in rows named `beta ITEM`."""

import re
from itertools import pairwise

from steelyard.errors import InvalidInput
from steelyard.formats.banks.bank_file import BankFile, BankOptions, Item
from steelyard.formats.banks.parameters.rows import (
    Row,
    build_row_keys,
    build_step_parameters,
    convert_rows,
    find_id_column,
    iterate_rows,
)
from steelyard.formats.banks.parameters.side_columns import (
    EXACT_COLUMN,
    SideColumns,
    warn_unread_columns,
)
from steelyard.formats.tables.table_reader import Table, format_name_list

_ROW_NAME = re.compile(r"beta[ .](.+?)(?:\.c(\d{1,2}))?")
_EASINESS_COLUMNS = ("easiness", "beta", "betapar", "x", "estimate", "value")
_ERROR_COLUMNS = ("se", "sebeta", "stderror")


def is_erm_table(table: Table, options: BankOptions) -> bool:
    column = find_id_column(table, options)
    if column is None or table.find(EXACT_COLUMN) is not None:
        return False
    # A few edited names must not reverse the sign of the whole bank.
    row_names = table.factorize_column(column)[0]
    return 2 * sum(bool(_ROW_NAME.fullmatch(name)) for name in row_names) > len(row_names)


def read_erm(table: Table, options: BankOptions) -> BankFile:
    """b = -beta. A polytomous item's betas are cumulative: step k = beta(k - 1) - beta(k)."""
    bank, side_columns, keys = BankFile("erm"), SideColumns(table, options), build_row_keys(table)
    easiness_column = _find_easiness_column(table, options)
    error_column = table.find(*_ERROR_COLUMNS)
    read_columns = {easiness_column, error_column, find_id_column(table, options)}
    warn_unread_columns(
        bank,
        table,
        {index for index in read_columns if index is not None} | side_columns.column_indices,
    )
    bank.warnings.append("eRm's beta is an easiness, so each difficulty is its negative.")
    item_rows: list[Row] = []
    for row in iterate_rows(table, options, bank):
        name = _ROW_NAME.fullmatch(row.id)
        row.id, category = (name[1], int(name[2] or 1)) if name else (row.id, 1)
        if category == 1 or not item_rows or item_rows[-1].id != row.id:
            item_rows.append(row)
        item_rows[-1][f"easiness {category}"] = row[keys[easiness_column]]

    def build_item(row: Row) -> Item:
        category_count = sum(name.startswith("easiness ") for name in row)
        betas = [row.parse_number(f"easiness {k}") for k in range(1, category_count + 1)]
        steps = [previous - beta for previous, beta in pairwise([0.0, *betas])]
        if len(steps) > 1:
            return build_step_parameters("pcm", 1, steps) | side_columns.parse_row(row)
        error = {} if error_column is None else row.parse_numbers(b_se=keys[error_column])
        return {"b": steps[0]} | error | side_columns.parse_row(row)

    return convert_rows(bank, item_rows, build_item)


def _find_easiness_column(table: Table, options: BankOptions) -> int:
    if (column := table.find(*_EASINESS_COLUMNS)) is not None:
        return column
    # The user may or may not have changed the sign before naming the column.
    if table.find("b", "difficulty") is None and len(table.header) == 2:
        return 0 if find_id_column(table, options) else 1
    raise InvalidInput(
        "The rows are named `beta ITEM`, as by eRm, whose beta is an easiness. The sign of the "
        f"values under {format_name_list(table.header)} is unknown. "
        "If they are eRm's output, name the column `easiness`. "
        "If they are difficulties, remove `beta ` from the row names."
    )
