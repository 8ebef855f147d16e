"""The unit and language columns of a question table. Both names have other common meanings."""

import re
from collections.abc import Callable

from steelyard.formats.languages import find_language_tag
from steelyard.formats.tables import column_names
from steelyard.formats.tables.cells import is_missing
from steelyard.formats.tables.table_reader import Table

# "3", "U3", "unit 3" and "Fractions" name a part of a course; "N", "Hz" and "N/kg" do not.
_COURSE_UNIT = re.compile(r"\d[\d. ]*(?:$|[^\d/^])|[A-Z]\d|unit\b|[A-Z][a-z]{3}[^/]*$")


def split_units(cell: str) -> list[str]:
    return [unit.strip() for unit in cell.split("|") if unit.strip()]


def find_unit_column(table: Table, has_numeric_key: Callable[[list[str]], bool]) -> int | None:
    """Find the units of measurement. `has_numeric_key` takes a row's cells."""
    if (column := table.find("answerunit", "answerunits")) is not None:
        return column
    if (column := table.find("unit", "units", *column_names.UNITS)) is None:
        return None
    rows = [cells for cells in table.rows if not is_missing(cells[column])]
    course_unit_count = sum(bool(_COURSE_UNIT.match(cells[column])) for cells in rows)
    is_measurement = 2 * course_unit_count <= len(rows) and all(map(has_numeric_key, rows))
    return column if is_measurement else None


def find_language_column(table: Table) -> int | None:
    """Find the natural language of the questions, as opposed to a programming language."""
    if (column := table.find("language", "lang", "locale", *column_names.LANGUAGES)) is None:
        return None
    names = [cell for cell in table.factorize_column(column)[0][:100] if not is_missing(cell)]
    return (
        column if 2 * sum(bool(find_language_tag(name)) for name in names) >= len(names) else None
    )
