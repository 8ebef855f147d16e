"""Response matrices exported by quiz platforms: points out of a maximum, and raw answers."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from steelyard.formats.tables.cells import is_missing, normalize_column_name, parse_number
from steelyard.formats.tables.table_reader import Table

_SCORE_WORD = r"(?:scored?|points?|marks?|correct)"
_SCORE_COLUMN = re.compile(rf"(.+?){_SCORE_WORD}|{_SCORE_WORD}(.+)")
_ANSWER_PATTERNS = ("{}", "{}answer", "{}response", "{}choice", "answer{}", "response{}")
_FEEDBACK_PATTERNS = ("{}feedback", "feedback{}")
_GOOGLE_SUFFIX = re.compile(r" \[score\]$", re.IGNORECASE)
_POINTS_CELL = re.compile(r"(--|[\d.,]{1,12}) / ([\d.,]{1,12})")
_HEADER_MAXIMUM = re.compile(r"(?:Q\. \d+ |\D+)/(\d{1,4}[.,]\d{1,5})")


def find_answer_columns(table: Table, ignored: Collection[int | None]) -> list[int]:
    """Find answer and feedback columns that have a score column, as `Q1` has `Q1 [Score]`."""
    columns: set[int | None] = set()
    for column, name in enumerate(table.header):
        if column not in ignored and (
            match := _SCORE_COLUMN.fullmatch(normalize_column_name(name))
        ):
            patterns = (*_ANSWER_PATTERNS, *_FEEDBACK_PATTERNS)
            columns.update(table.find(pattern.format(match[1] or match[2])) for pattern in patterns)
    return sorted(column for column in columns if column is not None)


def get_item_id(column_name: str) -> str:
    return _GOOGLE_SUFFIX.sub("", column_name)


def convert_points_to_scores(table: Table) -> Table:
    """Rewrite `2.00 / 2`, and `2.00` under `Q. 1 /2.00`, as scores.

    An item whose points are all 0 or its maximum is dichotomous, regardless of its weight.
    """
    has_points_cells = any(" / " in text for text in table.texts)
    converted: dict[int, list[str]] = {}
    for column, name in enumerate(table.header):
        header_maximum = _HEADER_MAXIMUM.fullmatch(name)
        if header_maximum or has_points_cells:
            maximum = header_maximum[1] if header_maximum else None
            if scores := _convert_cells(table.factorize_column(column)[0], maximum):
                converted[column] = scores
    if not converted:
        return table
    text_codes = {text: code for code, text in enumerate(table.texts)}
    codes = table.codes.copy()
    for column, scores in converted.items():
        new_codes = [text_codes.setdefault(score, len(text_codes)) for score in scores]
        codes[:, column] = np.array(new_codes, np.int32)[table.factorize_column(column)[1]]
    return replace(table, texts=list(text_codes), codes=codes)


def _convert_cells(cells: list[str], header_maximum: str | None) -> list[str] | None:
    """Return None unless every cell is missing or a score with a maximum."""
    parsed_cells: list[tuple[str, float | None]] = []
    for cell in cells:
        if match := _POINTS_CELL.fullmatch(cell):
            maximum = parse_number(match[2])
            parsed_cells.append(("" if is_missing(match[1]) or not maximum else match[1], maximum))
        elif is_missing(cell):
            parsed_cells.append(("", None))
        elif header_maximum:
            parsed_cells.append((cell, parse_number(header_maximum)))
        else:
            return None
    if all(parse_number(points) in (None, 0, maximum) for points, maximum in parsed_cells):
        return ["1" if parse_number(points) else points for points, _ in parsed_cells]
    return [points for points, _ in parsed_cells]
