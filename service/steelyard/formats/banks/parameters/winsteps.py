"""Winsteps' item file (IFILE), in fixed width or with separators."""

import re
from collections.abc import Iterator
from dataclasses import replace

from steelyard.errors import InvalidInput
from steelyard.formats.banks.bank_file import BankFile, BankOptions, InvalidRow, Item, Unsupported
from steelyard.formats.banks.parameters.rows import Row, convert_rows, iterate_rows
from steelyard.formats.tables.cells import parse_number
from steelyard.formats.tables.grid import build_grid
from steelyard.formats.tables.table_reader import Table, build_table
from steelyard.formats.text import normalize_text, split_lines

FIXED_WIDTH_HEADER = re.compile(r"^[; ]{0,20}ENTRY +MEASURE ", re.MULTILINE | re.IGNORECASE)
_MAX_ABS_LOGIT = 15


def read_fixed_width(text: str, options: BankOptions) -> BankFile:
    return read_winsteps_table(build_table(build_grid(_split_fixed_width(text))), options)


def _split_fixed_width(text: str) -> Iterator[list[str]]:
    """Yield each line's cells. NAME is last and may contain spaces.

    A leading `;` marks headings, but also extreme and deleted items.
    """
    column_count = 0
    for line in map(normalize_text, split_lines(text)):
        cells = line.lstrip("; ").split(maxsplit=column_count - 1)
        if not column_count and FIXED_WIDTH_HEADER.match(line):
            column_count = len(cells)
            yield cells
        else:
            yield cells if column_count and cells and (cells[0].isdigit() or line[0] != ";") else []


def read_winsteps_table(table: Table, options: BankOptions) -> BankFile:
    bank = BankFile("winsteps")
    names = table.text("name") if table.find("name") is not None else []
    if options.id_column is None and not (names and all(names) and len(set(names)) == len(names)):
        options = replace(options, id_column="entry")
        bank.warnings.append("NAME has missing or duplicate values, so ENTRY is used as the id.")
        bank.id_origins = {entry.lstrip("; "): "generated" for entry in table.text("entry")}
    rows = list(iterate_rows(table, options, bank, "name"))
    for row in rows:
        row.id = row.id.lstrip("; ")
        row["status"] = row.get("status") or row.get("st") or "1"
        row["error"] = row.get("modlse") or row.get("error") or row.get("realse") or ""
    _check_scale(rows, options)
    return convert_rows(bank, rows, lambda row: _build_item(row, options, bank))


def _check_scale(rows: list[Row], options: BankOptions) -> None:
    measures = [parse_number(row.get("measure", "")) or 0 for row in rows if row["status"] == "1"]
    is_rescaled = options.umean is not None or options.uscale is not None
    if not is_rescaled and max(map(abs, measures), default=0) > _MAX_ABS_LOGIT:
        raise InvalidInput.at(
            "/uscale",
            f"A MEASURE beyond ±{_MAX_ABS_LOGIT} is too large to be in logits. Specify the UMEAN "
            "and USCALE of the Winsteps run as the options `umean` and `uscale`.",
        )


def _build_item(row: Row, options: BankOptions, bank: BankFile) -> Item:
    status, scale = row.parse_number("status"), options.uscale or 1
    if status < -1:
        raise Unsupported(f"The item has no Winsteps measure (status {status:g}).")
    has_counts = row.has_value("score") and row.has_value("count")
    if (
        has_counts
        and row.parse_number("score") > row.parse_number("count")
        and options.model != "rasch"
    ):
        raise InvalidRow(
            f"SCORE {row['score']} exceeds COUNT {row['count']}, so the item seems to have "
            "thresholds, which this file lacks. If it is dichotomous, set the option `model` "
            "to rasch."
        )
    item: Item = {"b": (row.parse_number("measure") - (options.umean or 0)) / scale}
    if row.has_value("error"):
        item["b_se"] = row.parse_number("error") / abs(scale)
    if status < 1:
        bank.add_item_warning(
            "Extreme scores have extrapolated measures, so the status is trial", row.id
        )
        item["status"] = "trial"
    return item
