"""Uploading, editing, reading and exporting a bank's items."""

from collections.abc import Sequence
from typing import Any

from steelyard.app.authoring import predicted_items
from steelyard.app.banks import bank_edits, bank_queries, bank_version, provenance
from steelyard.app.banks.bank_edits import Edit
from steelyard.app.banks.bank_version import REMOVED, BankVersion, Item
from steelyard.app.caller import Caller
from steelyard.app.item_ratings import rating_views
from steelyard.app.pagination import Page, offset
from steelyard.app.predictors import predictor_registry
from steelyard.app.service import Service
from steelyard.errors import InvalidInput, NotFound
from steelyard.pacing import yielding


def replace_all(
    service: Service, caller: Caller, name: str, items: list[Item], settings: dict[str, Any]
) -> BankVersion:
    """Store validated items without merging, for banks that the service itself generates."""
    if not items:
        raise InvalidInput.at("/items", "There are no items in this upload.")

    def change(edit: Edit) -> None:
        merge_settings(service, caller.tenant, edit, settings)
        edit.keep_only({item["id"] for item in items})
        for item in yielding(items):
            edit.put(item)
        predicted_items.renew(service, caller.tenant, edit, items)

    return bank_edits.edit(service, caller, name, change, "bank.uploaded", create=True)


def configure(
    service: Service,
    caller: Caller,
    name: str,
    settings: dict[str, Any],
    expected_version: int | None = None,
) -> BankVersion:
    def change(edit: Edit) -> None:
        merge_settings(service, caller.tenant, edit, settings)
        predicted_items.renew(service, caller.tenant, edit, [])

    return bank_edits.edit(
        service, caller, name, change, "bank.configured", expected_version=expected_version
    )


def merge_settings(service: Service, tenant: str, edit: Edit, settings: dict[str, Any]) -> None:
    predictor = settings.get("predictor")
    if predictor and predictor != edit.settings.get("predictor"):
        try:
            predictor_registry.require_predictor(service, tenant, predictor)
        except NotFound as error:
            raise InvalidInput.at("/predictor", str(error)) from None
    edit.settings = {k: v for k, v in {**edit.settings, **settings}.items() if v is not None}


def update(
    service: Service,
    caller: Caller,
    name: str,
    item_id: str,
    changes: dict[str, Any],
    expected_version: int | None = None,
) -> BankVersion:
    if changes.get("id", item_id) != item_id:
        raise InvalidInput.at("/id", "An item's id cannot change.")

    def change(edit: Edit) -> None:
        cleared = dict.fromkeys(_list_outdated_statistics(edit.entry(item_id), changes))
        predicted_items.renew(
            service, caller.tenant, edit, [edit.update(item_id, cleared | changes)]
        )

    return bank_edits.edit(
        service, caller, name, change, "bank.item_changed", expected_version=expected_version
    )


def _list_outdated_statistics(stored: Item, changes: dict[str, Any]) -> set[str]:
    """A calibration's standard errors do not describe a value that replaces its estimate."""
    changed = [
        name
        for name, default in provenance.CURVE_DEFAULTS.items()
        if name in changes and changes[name] != stored.get(name, default)
    ]
    if changed and provenance.has_fit_statistics(stored):
        return provenance.list_outdated_fields(changed)
    return set()


def views(service: Service, bank: BankVersion, serials: Sequence[int]) -> list[Item]:
    """Whole items, each with its live rating once it has answers."""
    items = bank_version.whole_items(service, bank, serials)
    for item, rating in zip(
        items, rating_views.serialize_ratings(service, bank, serials), strict=True
    ):
        if rating is not None:
            item["rating"] = rating
    return items


def page(
    service: Service,
    bank: BankVersion,
    cursor: str | None,
    limit: int,
    status: str | None = None,
) -> Page:
    """The cursor is a serial, so a page is not shifted by edits."""
    serials: list[int] = []
    for serial in range(min(offset(cursor), len(bank.entries)), len(bank.entries)):
        found = bank.entries[serial].get("status", "active")
        if found != REMOVED and status in (None, found):
            if len(serials) == limit:
                return Page(views(service, bank, serials), str(serial))
            serials.append(serial)
    return Page(views(service, bank, serials), None)


def get(service: Service, tenant: str, name: str, item_id: str, version: int | None = None) -> Item:
    bank = bank_queries.get(service, tenant, name, version)
    return views(service, bank, [bank.serial(item_id)])[0]
