"""Finding items of a bank by id, tag or status."""

from collections.abc import Container

from steelyard.app.banks.bank_version import BankVersion, Item


def matching(
    bank: BankVersion, text: str = "", status: str = "", among: Container[str] | None = None
) -> list[int]:
    """The serials of items whose id, set or a tag's value holds `text`, in any letter case."""
    serials, entries = bank.present(), bank.entries
    if status:
        serials = [n for n in serials if entries[n].get("status", "active") == status]
    if among is not None:
        serials = [n for n in serials if entries[n]["id"] in among]
    if wanted := text.strip().casefold():
        serials = [n for n in serials if wanted in _labels(entries[n])]
    return serials


def _labels(item: Item) -> str:
    return "\n".join([item["id"], item.get("set", ""), *item.get("tags", {}).values()]).casefold()
