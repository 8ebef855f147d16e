"""Listing, restoring and expiring the versions of a bank."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from steelyard.app import audit
from steelyard.app.banks import bank_edits, bank_queries, bank_side_effects
from steelyard.app.banks.bank_edits import Edit
from steelyard.app.banks.bank_version import REMOVED, BankVersion
from steelyard.app.caller import Caller
from steelyard.app.pagination import Page, offset
from steelyard.app.service import Service
from steelyard.app.timestamps import rfc3339
from steelyard.errors import Unavailable
from steelyard.store.banks import bank_retention
from steelyard.store.banks import bank_store as store
from steelyard.store.keys import BankKeys

RETENTION_SECONDS = 30 * 86_400


def list_versions(service: Service, tenant: str, name: str, cursor: str | None, limit: int) -> Page:
    """Newest first. The cursor is a version, so a page is not shifted by edits."""
    database, keys = service.database, _get_keys(service, tenant, name)
    superseded_times = bank_retention.read_superseded_times(database, keys)
    numbers = [
        number
        for number in reversed(store.list_retained_versions(database, keys))
        if cursor is None or number <= offset(cursor)
    ]
    versions = []
    for number in numbers[:limit]:
        if digest := store.read_manifest_digest(database, keys, number):
            with suppress(store.VersionRemoved):
                manifest = store.read_manifest(database, keys, digest)
                versions.append(_serialize_version(manifest, superseded_times.get(number)))
    return Page(versions, str(numbers[limit]) if len(numbers) > limit else None)


def _get_keys(service: Service, tenant: str, name: str) -> BankKeys:
    keys = store.find_bank_keys(service.database, tenant, name)
    if keys is None or store.read_manifest_digest(service.database, keys) is None:
        raise bank_queries.missing(name)
    return keys


def _serialize_version(manifest: dict[str, Any], superseded_at: float | None) -> dict[str, Any]:
    return bank_queries.view(manifest) | {
        "updated_by": manifest["updated_by"],
        "action": manifest.get("action"),
        "restored_from": manifest.get("restored_from"),
        "expires_at": None if superseded_at is None else rfc3339(superseded_at + RETENTION_SECONDS),
    }


def restore_version(
    service: Service, caller: Caller, name: str, version: int, expected_version: int | None = None
) -> dict[str, Any]:
    """Save the items and settings of `version` as a new version.

    Items that were withdrawn or corrected after it stay as they are, since results depend on that.
    """
    kept_ids: list[str] = []
    removed_ids: list[str] = []

    def change(edit: Edit) -> None:
        assert edit.base is not None
        source: BankVersion = bank_queries.get(service, caller.tenant, name, version)
        withdrawn = store.read_withdrawn_serials(
            service.database, source.keys, after_version=version
        )
        kept_serials = sorted(
            serial for serial in withdrawn if serial < min(len(source.entries), len(edit.entries))
        )
        edit.restore_version(source, kept_serials)
        kept_ids[:] = [edit.entries[serial]["id"] for serial in kept_serials]
        entries = (edit.entries[serial] for serial in edit.base.present())
        removed_ids[:] = [entry["id"] for entry in entries if entry.get("status") == REMOVED]

    saved = bank_edits.edit(
        service, caller, name, change, "bank.restored", expected_version=expected_version
    )
    return bank_queries.view(saved.manifest) | {
        "restored_from": version,
        "kept": kept_ids,
        "removed": removed_ids,
    }


def delete_versions(service: Service, caller: Caller, name: str) -> list[int]:
    """End the retention of all old versions now. Return those that could be removed."""
    database, keys = service.database, _get_keys(service, caller.tenant, name)
    versions = bank_retention.read_superseded_times(database, keys)
    removed = bank_retention.expire_versions(database, keys, versions, service.clock())
    if versions:
        audit.record(service, caller, "bank.versions_deleted", name, count=len(removed))
    return removed


def maintain_banks(service: Service) -> None:
    """A periodic task: dispatch what a crash left pending, and remove expired versions."""
    database = service.database
    all_keys = [bank.keys for bank in store.list_all_banks(database)]
    try:
        _maintain_batch(service, all_keys)
    except Unavailable:
        if database.address.topology != "cluster":
            raise
        # An unavailable shard must not delay the banks on the others.
        for keys in all_keys:
            with suppress(Unavailable):
                _maintain_batch(service, [keys])


def _maintain_batch(service: Service, batch: Sequence[BankKeys]) -> None:
    database, now = service.database, service.clock()
    bank_side_effects.dispatch_pending(service, batch)
    cutoff = now - RETENTION_SECONDS
    for keys in bank_retention.find_banks_with_expired_data(database, batch, cutoff, now):
        times = bank_retention.read_superseded_times(database, keys)
        expired = [version for version, superseded_at in times.items() if superseded_at <= cutoff]
        bank_retention.expire_versions(database, keys, expired, now)
