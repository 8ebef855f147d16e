"""flexMIRT's parameter file (`-prm.txt`), which has no header."""

import math
import re

from steelyard.formats.banks.bank_file import BankFile, InvalidRow, Item
from steelyard.formats.banks.parameters.rows import (
    Row,
    build_step_parameters,
    convert_rows,
    set_population,
)
from steelyard.formats.tables.cells import parse_number
from steelyard.formats.text import split_lines

FIRST_ROW = re.compile(r"\s*1\t[^\t\r\n]+(?:\t\d+){4}\t *-?\d*\.\d")
_COLUMNS = ("kind", "label", "group", "factors", "model", "categories")


def read_flexmirt(text: str) -> BankFile:
    bank, rows = BankFile("flexmirt"), []
    for line_number, line in enumerate(split_lines(text), 1):
        cells = [cell.strip() for cell in line.strip().split("\t")]
        if cells[0] == "0" and len(cells) == 7:
            set_population(bank, parse_number(cells[5]) or 0, parse_number(cells[6]) or 1)
        elif cells[0] not in ("", "0"):
            row = Row(zip(_COLUMNS, cells, strict=False))
            row.update(
                (f"value{position}", cell)
                for position, cell in enumerate(cells[len(_COLUMNS) :], 1)
            )
            row.id, row.location = row.get("label", ""), f"line {line_number}"
            rows.append(row)
    return convert_rows(bank, rows, _build_item)


def _build_item(row: Row) -> Item:
    """A 3PL row ends in logit(c), intercept, slope; a graded one in intercepts, slope."""
    if row.parse_number("factors") != 1:
        raise InvalidRow(f"factors is {row['factors']}, but a bank must be unidimensional.")
    model, values = row.parse_number("model"), row.parse_series("value{}")
    if model not in (1, 2):
        raise InvalidRow(
            f"model is {model:g}; expected 1 (3PL) or 2 (graded). Use a table instead."
        )
    if not values or len(values) != (3 if model == 1 else row.parse_number("categories")):
        raise InvalidRow(f"The parameter count {len(values)} is invalid for model {model:g}.")
    slope = row.parse_slope(f"value{len(values)}")
    if model == 2:
        return build_step_parameters(
            "grm", slope, [-intercept / slope for intercept in values[:-1]]
        )
    return {"a": slope, "b": -values[1] / slope, "c": (1 + math.tanh(values[0] / 2)) / 2}
