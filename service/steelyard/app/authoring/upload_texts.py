"""The texts of questions as an upload's report shows them."""

from itertools import zip_longest

from steelyard.app.banks.bank_version import Item
from steelyard.app.banks.provenance import get_key_value
from steelyard.formats.html_sanitizer import extract_plain_text
from steelyard.formats.tables.table_reader import truncate_text

MAX_DESCRIBED_CHANGES = 100
_MAX_TEXT_LENGTH, _CONTEXT_LENGTH = 200, 40


def quote_stem(content: Item) -> str:
    return f'"{truncate_text(_get_texts(content)["stem"], 80)}"'


def describe_change(item_id: str, before: Item, after: Item) -> Item | None:
    """Return the old and new texts of a content, or None if they are equal."""
    old, new = _get_texts(before), _get_texts(after)
    if old == new:
        return None
    return {
        "id": item_id,
        "old": {name: _truncate_text(text, new[name]) for name, text in old.items()},
        "new": {name: _truncate_text(text, old[name]) for name, text in new.items()},
    }


def _get_texts(content: Item) -> dict[str, str]:
    options = [option["text"] for option in content.get("options", ())]
    convert = extract_plain_text if content.get("format") == "html" else str
    return {
        "stem": convert(content["stem"]),
        "options": " | ".join(map(convert, options)),
        "key": " | ".join(map(convert if options else _format_key_entry, get_key_value(content))),
    }


def _format_key_entry(entry: str | Item) -> str:
    if isinstance(entry, str):
        return entry
    return ", ".join(f"{name} {value}" for name, value in entry.items())


def _truncate_text(text: str, other: str) -> str:
    """Keep the first character that differs from `other`."""
    pairs = enumerate(zip_longest(text, other))
    offset = next((index for index, (a, b) in pairs if a != b), 0)
    if offset > _MAX_TEXT_LENGTH - _CONTEXT_LENGTH:
        text = "..." + text[offset - _CONTEXT_LENGTH :]
    return truncate_text(text, _MAX_TEXT_LENGTH)
