"""Options and result types of the bank file readers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, NamedTuple

from steelyard.errors import FieldError, InvalidInput, TooLarge
from steelyard.formats.tables.table_reader import format_name_list

Item = dict[str, Any]
IdOrigin = Literal["generated", "title"]

MAX_ITEMS = 500_000
MAX_LISTED_ERRORS = 1000


@dataclass(frozen=True)
class BankOptions:
    """Options for properties that a file does not specify. Most files need none."""

    dialect: str | None = None
    model: str | None = None
    lowest_level: int | None = None
    highest_level: int | None = None
    umean: float | None = None
    uscale: float | None = None
    id_column: str | None = None
    tags: Sequence[str] = ()
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    encoding: str | None = None
    sheet: str | None = None


class Skipped(NamedTuple):
    place: str
    id: str | None
    reason: str


class Unsupported(Exception):
    """A question or row cannot be converted to an item. It is skipped and reported."""


class InvalidRow(Exception):
    """A row is invalid. The file is rejected after all row errors have been collected."""


@dataclass
class BankFile:
    dialect: str
    items: list[Item] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    locations: list[str] = field(default_factory=list)
    """Each item's location in the file. Empty for JSON, where errors use JSON pointers."""
    faults: dict[int, str] = field(default_factory=dict)
    """The error message of each invalid row, by the index of its placeholder in `items`."""
    id_origins: dict[str, IdOrigin] = field(default_factory=dict)
    """By item id, for ids that the file does not state. A title is unique only in its file."""
    default_status_ids: set[str] = field(default_factory=set)
    """Ids of the items whose `status` the reader supplied."""
    stated_fields: dict[str, frozenset[str]] = field(default_factory=dict)
    """By item id, the fields that the file states. Set by `file_validation.load_bank`."""
    _item_ids_by_warning: dict[str, list[str]] = field(
        default_factory=lambda: defaultdict(list), repr=False
    )

    def add_item(self, location: str, item: Item) -> None:
        self.items.append(item)
        self.locations.append(location)

    def add_row_error(self, location: str, item_id: str, message: str) -> None:
        """Add a placeholder item with `item_id`, so that duplicate ids are still detected."""
        self.faults[len(self.items)] = message
        self.add_item(location, {"id": item_id, "status": "trial"})

    def add_item_warning(self, warning: str, item_id: str) -> None:
        """Record `warning` for `item_id`. Each distinct warning is reported once, with its ids."""
        self._item_ids_by_warning[warning].append(item_id)

    def copy_item_warnings(self, source: BankFile) -> None:
        for warning, item_ids in source._item_ids_by_warning.items():
            self._item_ids_by_warning[warning] += item_ids

    def rename_items(self, new_ids: dict[str, str]) -> None:
        """Replace each id that is a key of `new_ids`, wherever this file refers to it."""

        def rename_item(item_id: Any) -> Any:
            return new_ids.get(item_id, item_id) if isinstance(item_id, str) else item_id

        for item in self.items:
            item["id"] = rename_item(item["id"])
            if isinstance(item.get("enemies"), list):
                item["enemies"] = list(map(rename_item, item["enemies"]))
        self.id_origins = {rename_item(old): origin for old, origin in self.id_origins.items()}
        self.stated_fields = {rename_item(old): names for old, names in self.stated_fields.items()}
        self.default_status_ids = set(map(rename_item, self.default_status_ids))
        for item_ids in self._item_ids_by_warning.values():
            item_ids[:] = map(rename_item, item_ids)

    def flush_item_warnings(self) -> None:
        self.warnings += [
            f"{text}: {format_name_list(ids, 8)}."
            for text, ids in self._item_ids_by_warning.items()
        ]
        self._item_ids_by_warning.clear()

    def error(self, index: int, detail: str, field_path: str = "") -> FieldError:
        """Build an error with the location and the id of the item at `index`."""
        item = self.items[index]
        item_id = item.get("id") if isinstance(item, dict) else None
        name = f"Item {item_id[:255]!r}" if item_id and isinstance(item_id, str) else "Item"
        if not self.locations:
            pointer = f"/items/{index}/{field_path}".removesuffix("/")
            return FieldError(pointer, f"{name}: {detail}")
        subject = f"{name}, {field_path}" if field_path else name
        return FieldError(self.locations[index], f"{subject}: {detail}")

    def report(self) -> dict[str, Any]:
        """Return the dialect, the skipped entries and the warnings as JSON data."""
        skipped = [entry._asdict() for entry in self.skipped]
        return {"dialect": self.dialect, "skipped": skipped, "warnings": self.warnings}


def check_item_count(entries: Iterable[object]) -> None:
    """Raise TooLarge if `entries` exceeds MAX_ITEMS. Iterates lazily and stops at the limit."""
    if any(True for _ in islice(entries, MAX_ITEMS, None)):
        raise TooLarge(f"A bank holds at most {MAX_ITEMS:,} items; this file has more.")


def build_bank_error(bank: BankFile, errors: list[FieldError]) -> InvalidInput:
    error_count_text = "1 error" if len(errors) == 1 else f"{len(errors):,} errors"
    subject = "The bank" if bank.dialect == "json" else f"The file, read as {bank.dialect},"
    return InvalidInput(f"{subject} has {error_count_text}.", errors[:MAX_LISTED_ERRORS])


def parse_tags(labels: Iterable[str]) -> dict[str, str]:
    """Parse `topic:algebra` or `topic=algebra` as name and value, and other labels as flags."""
    tags: dict[str, str] = {}
    for label in filter(None, map(str.strip, labels)):
        name, *value = (part.strip() for part in re.split("[:=]", label, maxsplit=1))
        tags.update({name: value[0]} if name and any(value) else {label: "true"})
    return tags
