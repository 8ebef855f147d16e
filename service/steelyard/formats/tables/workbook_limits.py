"""Limits on a workbook, checked in its XML before calamine allocates anything."""

import re
from collections.abc import Mapping
from itertools import pairwise

from steelyard.errors import TooLarge
from steelyard.formats.tables.number_formats import parse_column_letters

MAX_SHEET_CELLS = 20_000_000
MAX_TEXT_BYTES = 256 * 2**20
_MAX_WORKBOOK_CELLS = 2 * MAX_SHEET_CELLS
_MAX_SPARSE_CELLS = 2_000_000
_MAX_CELLS_PER_VALUE = 1000
_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,20})0*(\d{1,20})""")
_FILLED_REFERENCE = re.compile(
    _REFERENCE.pattern + rb"[^<>]{0,200}(?<!/)>\s*<(?:\w+:)?(?:v|f|is)\b"
)
_ROW = re.compile(rb"<(?:\w+:)?row[\s/>]")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")
_STRING_INDEX = re.compile(rb"""\st\s*=\s*["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>\s*(\d{1,10})""")


def check_workbook_size(members: Mapping[str, bytes], max_rows: int) -> None:
    """A sheet is loaded as a full rectangle, with a copy of a shared string in each cell."""
    if (
        sum(_measure_extent(content, max_rows) for content in members.values())
        > _MAX_WORKBOOK_CELLS
    ):
        raise TooLarge(f"The sheets span more than {_MAX_WORKBOOK_CELLS:,} cells. Save one as CSV.")
    for name, strings in members.items():
        if name.lower().endswith("sharedstrings.xml"):
            _check_shared_strings(strings, members)


def _measure_extent(content: bytes, max_rows: int) -> int:
    if b"sheetData" not in content:
        return 0
    row_count = content.count(b"<row") + content.count(b":row")
    cell_count = content.count(b"<c") + content.count(b":c")
    if row_count > max_rows + 1000 or cell_count > MAX_SHEET_CELLS:
        raise TooLarge(f"A sheet has more than {max_rows:,} rows or {MAX_SHEET_CELLS:,} cells.")
    height, width, reference_count = _measure_references(_REFERENCE, content)
    if reference_count < cell_count:
        # A row or cell without a reference follows the previous one.
        starts = [row.start() for row in _ROW.finditer(content)]
        bounds = zip([0, *starts], [*starts, len(content)], strict=True)
        max_row_width = max(
            content.count(b"<c", *row) + content.count(b":c", *row) for row in bounds
        )
        height, width = max(height, len(starts)), max(width, max_row_width)
    if height * width > MAX_SHEET_CELLS:
        raise TooLarge(f"A sheet spans more than {MAX_SHEET_CELLS:,} cells. Save it as CSV.")
    if height * width > max(_MAX_SPARSE_CELLS, _MAX_CELLS_PER_VALUE * cell_count):
        # Cells that only have a format are not loaded.
        height, width, _ = _measure_references(_FILLED_REFERENCE, content)
        if height * width > _MAX_SPARSE_CELLS:
            raise TooLarge(
                f"A sheet spans {height:,} rows and {width:,} columns, but is almost empty. "
                "Delete the isolated cells outside the table."
            )
    return height * width


def _measure_references(pattern: re.Pattern[bytes], content: bytes) -> tuple[int, int, int]:
    """Return the last row, the last column and the number of references."""
    last_row = count = 0
    columns = set()
    for match in pattern.finditer(content):
        columns.add(match[1])
        last_row, count = max(last_row, int(match[2])), count + 1
    return last_row, max([1, *map(parse_column_letters, columns)]), count


def _check_shared_strings(strings: bytes, members: Mapping[str, bytes]) -> None:
    if strings.count(b"<si") + strings.count(b":si") > MAX_SHEET_CELLS // 4:
        raise TooLarge(f"The workbook has more than {MAX_SHEET_CELLS // 4:,} distinct texts.")
    starts = [entry.start() for entry in _SHARED_STRING.finditer(strings)]
    lengths = [end - start for start, end in pairwise([*starts, len(strings)])]
    for content in members.values():
        if max(lengths, default=0) * content.count(b"v>") <= MAX_TEXT_BYTES:
            continue
        indices = (int(match[1]) for match in _STRING_INDEX.finditer(content))
        if sum(lengths[index] for index in indices if index < len(lengths)) > MAX_TEXT_BYTES:
            raise TooLarge(
                f"A sheet's cells contain more than {MAX_TEXT_BYTES // 2**20} MiB of text."
            )
