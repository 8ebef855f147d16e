"""Changing a bank. Every change makes a version, by compare and set."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import orjson

from steelyard.app import audit
from steelyard.app.banks import (
    bank_queries,
    bank_side_effects,
    bank_version,
    design_compatibility,
    key_sharing,
    provenance,
)
from steelyard.app.banks.bank_version import REMOVED, BankVersion, Item
from steelyard.app.banks.provenance import Provenance, Source
from steelyard.app.banks.provenance_migration import load_provenance
from steelyard.app.banks.provenance_table import ProvenanceTable
from steelyard.app.caller import Caller
from steelyard.app.service import Service
from steelyard.app.timestamps import rfc3339
from steelyard.errors import InvalidInput, NotFound, PreconditionFailed, TooLarge, Unavailable
from steelyard.pacing import yielding
from steelyard.schemas.items import MAX_ITEMS, load_item
from steelyard.store.banks import bank_store as store
from steelyard.store.keys import BankKeys, generate_hash_tag

_ATTEMPTS = 60
_CONTENTION = "The bank is being changed by others, or deleted."
# Any other action counts as an edit by the owner.
_SOURCES: dict[str, Source] = {
    "bank.uploaded": "upload",
    "bank.items_added": "upload",
    "bank.calibrated": "calibration",
    "bank.items_promoted": "promotion",
    "bank.item_withdrawn": "retirement",
    "bank.item_rekeyed": "rekey",
}


class Edit:
    """A draft of the next version. `base` is the one being edited, or None for a new bank."""

    def __init__(self, service: Service, name: str, base: BankVersion | None) -> None:
        self._service = service
        self._name = name
        self.base = base
        self.entries: list[Item] = list(base.entries) if base else []
        self.settings: dict[str, Any] = dict(base.settings) if base else {}
        self.withdrawn: list[int] = []
        self._serials = dict(base.serials) if base else {}
        self.draft = store.Draft(base.chunks if base else ())
        self.version = base.version + 1 if base else 1
        self.restored_from: int | None = None
        # A correction's item, and the job from `jobs.build_job` that is committed with the version.
        self.corrected_serial: int | None = None
        self.job: dict[str, Any] | None = None
        self._new_contents: dict[str, Item] = {}
        self._replaced_serials: set[int] = set()

    @cached_property
    def provenance(self) -> ProvenanceTable:
        if self.base is None:
            return ProvenanceTable(self._service, None, {})
        return load_provenance(self._service, self.base)

    def put(self, item: Item) -> None:
        """Add or replace an item that has passed its schema."""
        if "content" in item:
            digest = self.draft.add(orjson.dumps(item["content"]))
            self._new_contents[digest] = item["content"]
            item = {**item, "content": digest}
        serial = self._serials.setdefault(item["id"], len(self.entries))
        self.entries[serial : serial + 1] = [item]

    def replace_item(self, item: Item) -> None:
        """Put a different question under an existing id, with none of the old one's provenance."""
        self.put(item)
        self._replaced_serials.add(serial := self._serials[item["id"]])
        self.provenance[serial] = {"first_version": self.version}

    def attribute_new_status(self, item_id: str, source: Source) -> None:
        """Record what set the status of an item that this draft adds."""
        self._replaced_serials.add(serial := self._serials[item_id])
        self.provenance[serial] = provenance.set_source({}, ["status"], source)

    def restore_version(self, source: BankVersion, kept_serials: Sequence[int]) -> None:
        """Take the items, settings and provenance of `source`, except for `kept_serials`."""
        current_entries, current_provenance = self.entries, self.provenance
        added = ({"id": e["id"], "status": REMOVED} for e in self.entries[len(source.entries) :])
        self.entries, self.settings = [*source.entries, *added], dict(source.settings)
        self.provenance = load_provenance(self._service, source)
        self.restored_from = source.version
        self.draft.mark_stored(source.chunks)
        for serial in kept_serials:
            if current_entries[serial].get("status") != REMOVED:
                self.entries[serial] = current_entries[serial]
                self.provenance[serial] = current_provenance[serial]
            elif self.entries[serial].get("status") != REMOVED:
                # The corrected item has been removed since, and this one predates the correction.
                self.update(self.entries[serial]["id"], {"status": "retired"})

    def resolve_content(self, entry: Item) -> Item:
        """Return an entry of this draft or of `base` with its content in place of the digest."""
        if "content" not in entry:
            return entry
        if (content := self._new_contents.get(entry["content"])) is None:
            assert self.base is not None
            database, keys = self._service.database, self.base.keys
            content = orjson.loads(store.read_blobs(database, keys, [entry["content"]])[0])
        return entry | {"content": content}

    def record_provenance(self, source: Source) -> None:
        """Attribute every difference from `base` to `source`."""
        if self.base is None or self.restored_from is not None:
            return
        table = self.provenance
        table.settings = provenance.record_settings_change(
            table.settings, self.base.settings, self.settings, source
        )
        pairs = zip(self.base.entries, self.entries, strict=False)
        changed = [serial for serial, (old, new) in enumerate(pairs) if old is not new]
        for serial in yielding(changed):
            if serial not in self._replaced_serials:
                table[serial] = self._build_record(serial, self.base.entries[serial], source)
        if source == "retirement":
            for serial in self.withdrawn:
                table[serial] = provenance.set_source(table[serial], ["status"], source)

    def _build_record(self, serial: int, before: Item, source: Source) -> Provenance:
        after, record = self.entries[serial], self.provenance[serial]
        if REMOVED in (before.get("status"), after.get("status")):
            return {}
        if before == after:
            return record
        content = None
        if source in ("calibration", "promotion"):
            content = self.resolve_content(after).get("content")
        before, after = self.prepare_comparison(before, after)
        return provenance.record_item_change(record, before, after, source, content)

    def prepare_comparison(self, before: Item, after: Item) -> tuple[Item, Item]:
        """Return two entries with their contents resolved if those differ, and omitted if not."""
        if before.get("content") != after.get("content"):
            return self.resolve_content(before), self.resolve_content(after)
        before, after = ({k: v for k, v in e.items() if k != "content"} for e in (before, after))
        return before, after

    def entry(self, item_id: str) -> Item:
        return self.entries[self._serial(item_id)]

    def entry_before(self, item_id: str) -> Item:
        """Empty for a new item."""
        earlier, serial = self.base.entries if self.base else [], self._serials[item_id]
        return earlier[serial] if serial < len(earlier) else {}

    def update(self, item_id: str, changes: dict[str, Any]) -> Item:
        """Change some fields of an item; None removes one. The outcome must pass the schema.

        It is returned, with content that has not changed as its digest.
        """
        entry = self.entry(item_id)
        merged = {k: v for k, v in {**entry, **changes, "id": item_id}.items() if v is not None}
        if entry.get("predicted") and merged.get("b") != entry.get("b"):
            for field in {"predicted", "b_sd"} - changes.keys():
                merged.pop(field, None)
        if (entry.get("status"), merged.get("status")) == ("trial", "retired"):
            merged["predicted"] = True  # its difficulty was never more than a guess
        if "content" in changes or "content" not in entry:
            item: Item = load_item(merged)
            self.put(item)
            return item
        if isinstance(merged.get("steps"), list) and len(merged["steps"]) > 1:
            raise InvalidInput.at("/steps", f"Item {item_id!r} has content, so one step at most.")
        digest = merged.pop("content")
        self.entries[self._serials[item_id]] = {**load_item(merged), "content": digest}
        return self.entry(item_id)

    def keep_only(self, item_ids: set[str]) -> None:
        self.entries = [
            entry if entry["id"] in item_ids else {"id": entry["id"], "status": REMOVED}
            for entry in self.entries
        ]

    def withdraw(self, item_id: str) -> None:
        """Take an item out of every session that began on an earlier version."""
        # It may have left the bank since, and still be in those sessions.
        known = item_id in self._serials
        self.withdrawn.append(self._serials[item_id] if known else self._serial(item_id))

    def _serial(self, item_id: str) -> int:
        serial = self._serials.get(item_id)
        if serial is None or self.entries[serial].get("status") == REMOVED:
            raise NotFound(f"The bank {self._name!r} has no item {item_id!r}.")
        return serial

    def changes_nothing(self) -> bool:
        return (
            self.base is not None
            and not self.withdrawn
            and (self.entries, self.settings) == (self.base.entries, self.base.settings)
        )


def edit(
    service: Service,
    caller: Caller,
    name: str,
    change: Callable[[Edit], None],
    action: str,
    *,
    expected_version: int | None = None,
    create: bool = False,
) -> BankVersion:
    """Apply `change` to the newest version, and again to a newer one if another edit wins."""
    for attempt in range(_ATTEMPTS):
        with suppress(store.VersionRemoved):
            draft = _build_draft(service, caller.tenant, name, change, expected_version, create)
            if draft.base is not None and draft.changes_nothing():
                service.database.confirm(draft.base.keys.prefix)
                return draft.base
            if saved := _save_draft(service, caller, name, draft, action):
                return saved
        time.sleep(random.uniform(0, 0.005 * (attempt + 1)))
    raise Unavailable(_CONTENTION)


def preview_edit(
    service: Service,
    tenant: str,
    name: str,
    change: Callable[[Edit], None],
    *,
    expected_version: int | None,
    create: bool,
) -> Edit:
    """Build and check the next version, but store nothing."""
    for _ in range(_ATTEMPTS):
        with suppress(store.VersionRemoved):
            return _build_draft(service, tenant, name, change, expected_version, create)
    raise Unavailable(_CONTENTION)


def _build_draft(
    service: Service,
    tenant: str,
    name: str,
    change: Callable[[Edit], None],
    expected_version: int | None,
    create: bool,
) -> Edit:
    current = bank_queries.find(service, tenant, name)
    if current is None and not create:
        raise bank_queries.missing(name)
    version = current.version if current else 0
    if expected_version not in (None, version):
        raise PreconditionFailed(f"The bank is at version {version}, not {expected_version}.")
    draft = Edit(service, name, current)
    change(draft)
    if len(draft.entries) > MAX_ITEMS:
        raise TooLarge(f"A bank holds at most {MAX_ITEMS:,} item ids, those it once held included.")
    if current is not None and not draft.withdrawn and not draft.changes_nothing():
        design_compatibility.refuse_if_broken(service, current, draft.entries, draft.settings)
        key_sharing.check_bank_edit(service, current, draft.entries, draft.draft.new_blobs)
    return draft


def _save_draft(
    service: Service, caller: Caller, name: str, draft: Edit, action: str
) -> BankVersion | None:
    if draft.base is not None:
        design_compatibility.store_reference_forms(
            service, draft.base, draft.entries, draft.settings
        )
    draft.record_provenance(_SOURCES.get(action, "edit"))
    now = service.clock()
    statuses = [entry.get("status", "active") for entry in draft.entries]
    details: dict[str, Any] = {"version": draft.version}
    if draft.restored_from is not None:
        details["restored_from"] = draft.restored_from
    manifest = {
        "tenant": caller.tenant,
        "name": name,
        **details,
        "action": action,
        "updated_at": rfc3339(now),
        "updated_by": caller.id,
        "settings": draft.settings,
        "counts": {status: statuses.count(status) for status in ("active", "trial", "retired")},
        "provenance": draft.provenance.write_chunks(draft.draft),
    }
    if draft.job:
        details["job"] = draft.job["id"]
    audit_entry = audit.build_entry(now, caller.id, action, name, **details)
    side_effect = {"tenant": caller.tenant, "audit": audit_entry, "job": draft.job}
    commit = store.Commit(now, side_effect, draft.withdrawn, draft.corrected_serial)
    built = draft.draft.build_version(manifest, draft.entries)
    if draft.base:
        keys = draft.base.keys
    else:
        keys = store.find_bank_keys(service.database, caller.tenant, name) or BankKeys(
            generate_hash_tag()
        )
    if not draft.draft.save_version(service.database, keys, built, commit):
        return None
    bank_side_effects.dispatch_side_effect(service, keys, side_effect)
    return bank_version.remember(service, BankVersion(keys, *built))
