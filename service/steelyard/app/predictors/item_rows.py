"""An item, with its tags, content and features, as a row for a predictor."""

from collections.abc import Mapping
from typing import Any

from steelyard.formats.html_sanitizer import extract_plain_text
from steelyard.formats.tables.cells import is_missing, normalize_column_name, parse_number
from steelyard.prediction import Predictor

Row = dict[str, Any]

_TEXTS = ("text", "passage", "stem", "options", "key")
_STEM_NAMES = ("stem", "question", "prompt")


def described(item: Mapping[str, Any]) -> Row:
    """What an item is, by name, without its id or any parameter. Where names clash, the last of
    tags, content, bare texts and features wins.
    """
    texts = {name: item[name] for name in _TEXTS if name in item}
    content = _content_row(item.get("content"))
    return {**item.get("tags", {}), **content, **texts, **item.get("features", {})}


def _content_row(content: Mapping[str, Any] | None) -> Row:
    if not content:
        return {}
    words = extract_plain_text if content.get("format") == "html" else str
    row: Row = {"item format": content["type"]}
    row |= {part: words(content[part]) for part in ("passage", "stem") if part in content}
    if options := content.get("options"):
        row["options"] = [words(option["text"]) for option in options]
        ids, letters = (option["id"] for option in options), "abcdefghijklmnopqrstuvwxyz"
        keyed = zip(ids, letters, strict=False)
        row["key"] = next((letter for id, letter in keyed if id == content["key"]), None)
    return row


def row_for(predictor: Predictor, item: Mapping[str, Any]) -> Row:
    """The values that the predictor reads, under its names for them. Empty if there are none."""
    given = described(item)
    row = {name: given[name] for name in predictor.columns if name in given}
    if len(row) < len(predictor.columns):
        by_key = {normalize_column_name(name): value for name, value in given.items()}
        loose = ((name, normalize_column_name(name)) for name in predictor.columns)
        row = _texts(predictor, given) | {n: by_key[k] for n, k in loose if k and k in by_key} | row
    for source in predictor.sources:
        # Tags are always text, and so is many a number that has passed through a form.
        if source.kind == "number" and source.name in row:
            row[source.name] = number_in(row[source.name])
    return row


def number_in(cell: Any) -> Any:
    """The number that a text plainly is, None for a missing mark, or else the cell as it is."""
    if not isinstance(cell, str):
        return cell
    number = None if "," in cell else parse_number(cell)
    return cell if number is None and not is_missing(cell) else number


def _texts(predictor: Predictor, given: Row) -> Row:
    """An item's parts, for a predictor whose table had other names for them."""
    row: Row = {}
    if column := predictor.text_column:
        unread = [part for part in ("passage", "stem") if part not in predictor.columns]
        parts = ["stem"] if column.lower() in _STEM_NAMES else unread
        if text := given.get("text") or next(filter(None, map(given.get, parts)), None):
            row[column] = text
    for source in predictor.sources:
        if source.name == "options" and "options" in given:
            row[source.columns[0]] = given["options"]
            if source.key and "key" in given:
                row[source.key] = given["key"]
    return row
