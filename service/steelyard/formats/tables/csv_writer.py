"""Stream CSV for download, escaped against formula injection in spreadsheets."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

_CHUNK_CHARACTERS = 2**16
# Text with leading apostrophes gets one more, so that unescaping always removes exactly one.
_FORMULA_SIGN = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
_FORMULA = re.compile(rf"'*(?:[\t\r]|\s*{_FORMULA_SIGN})")
# A spreadsheet with another list separator splits at these even inside quotes.
_SEPARATOR = re.compile(r"[;|\t\r\n]")
_INNER_FORMULA = rf"""(?=(?:['"]|[^\S\t\r\n])*+{_FORMULA_SIGN})"""
_BEFORE_INNER_FORMULA = re.compile(rf"(?<={_SEPARATOR.pattern}){_INNER_FORMULA}")
_INNER_APOSTROPHE = re.compile(rf"(?<={_SEPARATOR.pattern})'{_INNER_FORMULA}")


def stream_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """Yield UTF-8 with a byte-order mark, which Excel needs. Write None, NaN and inf as empty."""
    buffer = io.StringIO()
    buffer.write("\N{ZERO WIDTH NO-BREAK SPACE}")
    writer, quoting_writer = csv.writer(buffer), csv.writer(buffer, quoting=csv.QUOTE_STRINGS)
    for row in chain([header], rows):
        has_separator = _SEPARATOR.search("".join([x for x in row if isinstance(x, str)]))
        (quoting_writer if has_separator else writer).writerow(map(_format_cell, row))
        if buffer.tell() >= _CHUNK_CHARACTERS:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    if buffer.tell():
        yield buffer.getvalue().encode()


def unescape_formula(cell: str, is_export: bool) -> str:
    """Remove the apostrophes that CSV export inserts before formula-like text.

    Unless `is_export`, an inner apostrophe is part of the data, as in `split(text;'-')`.
    """
    if "'" not in cell:
        return cell
    cell = cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
    return _INNER_APOSTROPHE.sub("", cell) if is_export else cell


def _format_cell(value: object) -> object:
    if isinstance(value, str):
        text = _BEFORE_INNER_FORMULA.sub("'", value)
        return f"'{text}" if _FORMULA.match(text) else text
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else None
    return value
