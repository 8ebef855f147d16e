"""The raw cells of delimited text or a workbook, before header detection."""

import _csv
import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, islice

import numpy as np
from numpy.typing import NDArray

from steelyard.errors import InvalidInput, TooLarge
from steelyard.formats.tables.cells import parse_number
from steelyard.formats.tables.csv_writer import unescape_formula
from steelyard.formats.text import count_lines, normalize_text

MAX_CELLS = 100_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
SAMPLE_ROWS = 40
_MAX_LINES_PER_ROW = 5
_MAX_SEPARATORS_PER_ROW = 3 * MAX_COLUMNS  # Those inside quoted cells count too.
# In order of preference: a comma also occurs in numbers, and a vertical bar in lists.
_SEPARATORS = "\t;,|"
_SEPARATOR_DIRECTIVE = re.compile(r'"?sep=([^"\r\n])"?[\r\n]', re.IGNORECASE)
_CHUNK_ROW_COUNT = 128
# Columns that only an export of a bank or of a test's results has.
_EXPORT_COLUMNS = frozenset({"exact_json", "void"})

csv.field_size_limit(2**30)


@dataclass
class Grid:
    """Ragged rows. Each distinct text is stored, normalized and parsed once; cells index it."""

    texts: list[str]
    """Distinct cell texts. Index 0 is the empty string."""
    cells: NDArray[np.int32]
    widths: NDArray[np.int32]
    lines: NDArray[np.int32]
    may_have_row_names: bool = False
    """Whether rows may be one cell longer than the header, as R's write.table writes them."""
    notes: list[str] = field(default_factory=list)
    formats: Callable[[], dict[tuple[int, int], str]] = dict
    """Reads a workbook's number formats, by line and column. Few readers need them."""
    number_cells: Callable[[], dict[tuple[int, int], str]] = dict
    """As `formats`, but including every cell that a workbook stores as a number."""
    separator: str = ""

    def iterate_rows(self) -> Iterator[list[str]]:
        start = 0
        for width in self.widths:
            yield [self.texts[code] for code in self.cells[start : start + width].tolist()]
            start += int(width)


def parse_text_grid(text: str, max_rows: int = MAX_ROWS) -> Grid:
    # Without quotes each line is a row. With them, a row may have line breaks in its cells.
    check_size(count_lines(text) // (_MAX_LINES_PER_ROW if '"' in text else 1), 0, max_rows)
    content = text.encode()
    directive = _SEPARATOR_DIRECTIVE.match(text)
    separator = directive[1] if directive else _detect_separator(content)
    check_size(0, text.count(separator))
    iterate_rows = (
        _read_rows(_iterate_lines(content), separator)
        if _has_short_rows(content)
        else _read_bounded_rows(content, separator)
    )
    try:
        grid = build_grid(
            chain([[]], islice(iterate_rows, 1, None)) if directive else iterate_rows,
            True,
            max_rows,
        )
    except csv.Error as error:
        raise InvalidInput.at(
            f"line {_find_malformed_line(content, separator)}",
            "A quoted cell is not closed properly. "
            'Enclose the cell in quotes and escape each inner quote by doubling it ("").',
        ) from error
    grid.separator = separator
    # With commas, one extra cell is more often an unquoted decimal comma.
    grid.may_have_row_names = separator != "," or text.startswith('"')
    return grid


def build_grid(
    iterate_rows: Iterable[Sequence[str]], count_line_breaks: bool = False, max_rows: int = MAX_ROWS
) -> Grid:
    index: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    cells, widths = bytearray(), bytearray()
    remaining = iter(iterate_rows)
    while chunk := list(islice(remaining, _CHUNK_ROW_COUNT)):
        widths += np.fromiter(map(len, chunk), np.int32).data
        cells += np.fromiter(map(index.__getitem__, chain.from_iterable(chunk)), np.int32).data
        check_size(len(widths) // 4, len(cells) // 4, max_rows)
    raw_texts = list(index)
    del index
    lines = np.arange(1, len(widths) // 4 + 1, dtype=np.int32)
    grid = Grid(raw_texts, np.frombuffer(cells, np.int32), np.frombuffer(widths, np.int32), lines)
    if count_line_breaks:
        _count_line_breaks(grid)
    _normalize_texts(grid)
    return grid


def check_size(iterate_rows: int, cells: int, max_rows: int = MAX_ROWS) -> None:
    if iterate_rows > max_rows or cells > MAX_CELLS:
        raise TooLarge(f"The table has more than {max_rows:,} rows or {MAX_CELLS:,} cells.")


def _read_rows(lines: Iterable[str], separator: str) -> _csv.Reader:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _has_short_rows(content: bytes) -> bool:
    """Without quotes a row is a line, so a line break in every window bounds its length."""
    starts = range(0, len(content) - MAX_COLUMNS, MAX_COLUMNS)
    return b'"' not in content and all(
        content.find(b"\n", start, start + MAX_COLUMNS) >= 0 for start in starts
    )


def _read_bounded_rows(content: bytes, separator: str) -> Iterator[list[str]]:
    """Reject a row with too many cells before the CSV reader builds its list."""
    separator_count = 0

    def iterate_lines() -> Iterator[str]:
        nonlocal separator_count
        for line in _iterate_lines(content):
            separator_count += line.count(separator)
            if separator_count > _MAX_SEPARATORS_PER_ROW:
                raise InvalidInput(f"The table has more than {MAX_COLUMNS:,} columns.")
            yield line

    for row in _read_rows(iterate_lines(), separator):
        separator_count = 0
        yield row


def _count_line_breaks(grid: Grid) -> None:
    breaks = np.fromiter((text.count("\n") for text in grid.texts), np.int32)
    if breaks.any():
        preceding_breaks = np.concatenate([[0], np.cumsum(breaks[grid.cells])])
        grid.lines += preceding_breaks[np.cumsum(grid.widths) - grid.widths].astype(np.int32)


def _normalize_texts(grid: Grid) -> None:
    is_export = not _EXPORT_COLUMNS.isdisjoint(grid.texts[: 1 + grid.widths[:2].sum()])
    normalized = [unescape_formula(normalize_text(text), is_export) for text in grid.texts]
    if normalized != grid.texts:
        index: dict[str, int] = defaultdict(count().__next__)
        grid.cells = np.fromiter(map(index.__getitem__, normalized), np.int32)[grid.cells]
        grid.texts = list(index)


def _iterate_lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def _sample_rows(content: bytes, separator: str) -> list[list[str]]:
    reader = csv.reader(_iterate_lines(content), delimiter=separator, skipinitialspace=True)
    nonempty_rows = (row for row in islice(reader, 10 * SAMPLE_ROWS) if "".join(row).strip())
    return list(islice(nonempty_rows, SAMPLE_ROWS))


def _detect_separator(content: bytes) -> str:
    """Detect the separator that splits the most rows, and the most into equal cell counts."""
    start = content[: 2**20].decode(errors="ignore").encode()
    samples = {separator: _sample_rows(start, separator) for separator in _SEPARATORS}
    unsplit_rows = samples["\t"]
    if all(len(row) == 1 for row in unsplit_rows) and _is_one_decimal_column(
        unsplit_rows, samples[","]
    ):
        return "\t"

    def score_separator(separator: str) -> float:
        widths = Counter(len(row) for row in samples[separator] if len(row) > 1)
        return (widths.total() + max(widths.values(), default=0)) / max(len(samples[separator]), 1)

    best_separator = max(_SEPARATORS, key=score_separator)
    is_header_split = bool(samples[best_separator]) and len(samples[best_separator][0]) > 1
    if is_header_split or score_separator(best_separator) > 1:
        return best_separator
    body = _sample_rows(start, " ")[1:]
    widths = {len(row) for row in body}
    is_numeric = all(any(parse_number(cell) is not None for cell in row) for row in body)
    return (
        " "
        if len(widths) == 1 and min(widths) > 1 and is_numeric
        else best_separator
        if score_separator(best_separator)
        else ","
    )


def _is_one_decimal_column(unsplit_rows: list[list[str]], split_rows: list[list[str]]) -> bool:
    return (
        len(unsplit_rows) > 1
        and len(split_rows[0]) == 1
        and all(parse_number(row[0]) is not None for row in unsplit_rows[1:])
    )


def _find_malformed_line(content: bytes, separator: str) -> int:
    """Return the first line number of the record that fails to parse."""
    reader = _read_rows(_iterate_lines(content), separator)
    line = 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error:
        pass
    return line
