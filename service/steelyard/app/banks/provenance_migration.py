"""Provenance for a bank version that release 0.1 stored without it.

It is inferred from the older versions that sessions have kept. Those include the version on which
a calibration's responses were collected, and so the values that had been uploaded.
"""

from collections.abc import Iterator
from contextlib import suppress

from steelyard.app.banks import bank_version, provenance
from steelyard.app.banks.bank_version import REMOVED, BankVersion, Item
from steelyard.app.banks.provenance import Source
from steelyard.app.banks.provenance_table import ProvenanceTable
from steelyard.app.service import Service
from steelyard.irt.item_status import has_estimated_parameters
from steelyard.pacing import yielding
from steelyard.store.banks import bank_store as store

# The oldest and the newest this many versions are compared.
_VERSIONS_AT_EACH_END = 25


def load_provenance(service: Service, bank: BankVersion) -> ProvenanceTable:
    if "provenance" in bank.manifest:
        return ProvenanceTable(service, bank.keys, bank.manifest["provenance"])
    table = ProvenanceTable(service, bank.keys, {})
    corrected = store.read_corrections(service.database, bank.keys)
    previous: BankVersion | None = None
    for version in _iterate_versions(service, bank):
        if previous:
            _record_difference(service, table, previous, version, corrected)
        previous = version
    for serial, entry in enumerate(yielding(bank.entries)):
        if entry.get("status") == "retired":
            table[serial] = provenance.set_source(table[serial], ["status"], "retirement")
        elif serial in corrected and corrected[serial] <= bank.version:
            table[serial] = provenance.set_source(table[serial], ["content.key"], "rekey")
        if bank.version > 1 and _is_estimated(entry):
            table[serial] = provenance.set_source(table[serial], ["parameters"], "calibration")
            if "status" in entry and entry["status"] == "active":
                table[serial] = provenance.set_source(table[serial], ["status"], "calibration")
    if bank.version > 1 and any(map(provenance.has_fit_statistics, bank.entries)):
        table.settings = provenance.set_source(table.settings, ["population"], "calibration")
    return table


def _iterate_versions(service: Service, bank: BankVersion) -> Iterator[BankVersion]:
    older = [
        n for n in store.list_retained_versions(service.database, bank.keys) if n < bank.version
    ]
    for number in sorted({*older[:_VERSIONS_AT_EACH_END], *older[-_VERSIONS_AT_EACH_END:]}):
        if digest := store.read_manifest_digest(service.database, bank.keys, number):
            with suppress(store.VersionRemoved):
                yield bank_version.load(service, bank.keys, digest)
    yield bank


def _is_estimated(entry: Item) -> bool:
    """A calibration writes fit statistics; a promotion writes `b_sd` and an explicit status."""
    is_promoted = "b_sd" in entry and entry.get("status") in ("active", "retired")
    return has_estimated_parameters(entry) and (is_promoted or provenance.has_fit_statistics(entry))


def _record_difference(
    service: Service,
    table: ProvenanceTable,
    older: BankVersion,
    newer: BankVersion,
    corrected: dict[int, int],
) -> None:
    table.settings = provenance.record_settings_change(
        table.settings, older.settings, newer.settings, "upload"
    )
    for serial, (old, new) in enumerate(yielding(zip(older.entries, newer.entries, strict=False))):
        if old is new or old == new or REMOVED in (old.get("status"), new.get("status")):
            continue
        (before,), (after,) = (
            bank_version.whole_items(service, version, [serial]) for version in (older, newer)
        )
        content = before.get("content")
        # Changes of content and of parameters can fall between the same two versions.
        edited = before | {"content": after["content"]} if "content" in after else before
        source: Source = "rekey" if serial in corrected else "upload"
        record = provenance.record_item_change(table[serial], before, edited, source, None)
        is_reestimated = _is_estimated(new) and any(
            old.get(field) != new.get(field) for field in (*provenance.CURVE_DEFAULTS, "b_sd")
        )
        source = "calibration" if is_reestimated else "upload"
        table[serial] = provenance.record_item_change(record, edited, after, source, content)
