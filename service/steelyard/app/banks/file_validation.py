"""From an uploaded file to valid items, with every fault named at once."""

from collections.abc import Container
from difflib import get_close_matches
from typing import Any

from steelyard.errors import FieldError, InvalidInput
from steelyard.formats.banks.bank_file import BankFile, BankOptions, build_bank_error
from steelyard.formats.banks.bank_reader import parse_bank
from steelyard.formats.banks.parameters.difficulty_ratings import is_rating_scale
from steelyard.formats.tables.table_reader import format_name_list
from steelyard.formats.text import find_similar_labels
from steelyard.schemas.bank_files import ReadingSchema
from steelyard.schemas.banks import BankSettingsSchema
from steelyard.schemas.base import invalid, load
from steelyard.schemas.items import load_items

STEEP_SLOPE = 6
FAR_DIFFICULTY = 10
# Written beside the items by an export, `bank read`, `calibrate` and `link`. They set nothing.
_REPORT_FIELDS = {
    *("id", "version", "item_count", "counts", "updated_at", "dialect", "skipped", "warnings"),
    *("log_likelihood", "model", "method", "converged", "iterations", "examinees", "answers"),
    *("population_se", "fit", "link", "notes", "model_comparison", "held_back"),
}


def load_bank(
    data: bytes,
    options: dict[str, Any] | None = None,
    parameters: bytes | None = None,
    stored_ids: Container[str] = (),
) -> BankFile:
    """`options` are those of ReadingSchema. `parameters` is a second file, joined by id.

    An item in `stored_ids` needs no difficulty, since it is merged with the stored item.
    """
    chosen = load(ReadingSchema(), options or {})
    overrides = {"metric": chosen.pop("metric")} if "metric" in chosen else {}
    bank = parse_bank(data, BankOptions(**chosen), parameters)
    if not bank.items and bank.dialect != "json":
        reasons = [FieldError(entry.place, entry.reason) for entry in bank.skipped[:1000]]
        message = f"The file, read as {bank.dialect}, holds no item that can be used."
        raise InvalidInput(" ".join([message, *bank.warnings[-1:] * (not reasons)]), reasons)
    raw_items, bank.items = bank.items, _validated(bank, stored_ids)
    bank.stated_fields = _list_stated_fields(bank, raw_items)
    bank.settings = _settings(bank, bank.settings | overrides)
    _warn_of_odd_values(bank)
    return bank


def _validated(bank: BankFile, stored_ids: Container[str]) -> list[dict[str, Any]]:
    errors = [(index, bank.error(index, fault)) for index, fault in bank.faults.items()]
    try:
        items = load_items(bank.items, stored_ids)
    except InvalidInput as refused:
        if not refused.errors:
            raise
        for pointer, detail in refused.errors:
            number, _, field = pointer.removeprefix("/items/").partition("/")
            errors.append((int(number), bank.error(int(number), detail, field)))
    if errors:
        raise build_bank_error(bank, [error for _, error in sorted(errors)])
    return items


def _list_stated_fields(
    bank: BankFile, raw_items: list[dict[str, Any]]
) -> dict[str, frozenset[str]]:
    """Items with equal fields share one set, since a bank can have 500,000 items."""
    shared_sets: dict[frozenset[str], frozenset[str]] = {}
    stated_fields = {}
    for item, raw_item in zip(bank.items, raw_items, strict=True):
        names = frozenset(name for name, value in raw_item.items() if value is not None)
        if item["id"] in bank.default_status_ids:
            names -= {"status"}
        stated_fields[item["id"]] = shared_sets.setdefault(names, names)
    return stated_fields


def _settings(bank: BankFile, given: dict[str, Any]) -> dict[str, Any]:
    """A misspelt setting is refused, since a bank without its metric gives wrong scores."""
    schema = BankSettingsSchema()
    settings = {name: value for name, value in given.items() if name in schema.fields}
    load(schema, settings)
    unknown = sorted(given.keys() - settings.keys() - _REPORT_FIELDS)
    for name in unknown[:100]:
        if meant := get_close_matches(name[:100].lower(), schema.fields, 1, cutoff=0.75):
            raise invalid([FieldError(f"/{name[:100]}", f"Unknown field. Is it {meant[0]}?")])
    if unknown:
        bank.warnings.append(
            f"These are no settings of a bank and are ignored: {format_name_list(unknown)}."
        )
    return settings


def _warn_of_odd_values(bank: BankFile) -> None:
    for item in bank.items:
        if item.get("a", 1) > STEEP_SLOPE:
            bank.add_item_warning(
                f"A slope above {STEEP_SLOPE} usually means too little data", item["id"]
            )
        if abs(item.get("b", 0)) > FAR_DIFFICULTY:
            bank.add_item_warning(
                f"A difficulty beyond {FAR_DIFFICULTY} may not be in logits", item["id"]
            )
    bank.flush_item_warnings()
    tags = (
        f"{name}: {value}" for item in bank.items for name, value in item.get("tags", {}).items()
    )
    if alike := find_similar_labels(dict.fromkeys(tags)):
        bank.warnings.append(
            f"These tags look alike but count as different: {format_name_list(alike, 5)}."
        )
    difficulties = [item["b"] for item in bank.items if "b" in item]
    if len(difficulties) > 5 and len(set(difficulties)) > 2 and is_rating_scale(difficulties):
        bank.warnings.append(
            "Every difficulty is a whole number from 0 to 10. They are read as logits; if they "
            "are an author's ratings, name the column `level`."
        )
    if len(set(difficulties)) >= 10 and min(difficulties) >= 0 and max(difficulties) <= 1:
        bank.warnings.append(
            "Every difficulty lies between 0 and 1. They are read as logits, higher being harder; "
            "if they are shares of right answers, calibrate the items instead."
        )
