"""Applying a bank file to the draft of the next version, with a report of what that does."""

from dataclasses import dataclass, field
from typing import Any

import orjson

from steelyard.app.authoring import items, predicted_items
from steelyard.app.authoring.content_merge import merge_content
from steelyard.app.authoring.field_merge import FieldMerger, Notice
from steelyard.app.authoring.item_merge import has_protected_parameters, merge_item
from steelyard.app.authoring.upload_identity import find_different_questions
from steelyard.app.authoring.upload_ids import rename_item, resolve_item_ids
from steelyard.app.authoring.upload_rounding import is_superseded_parameter, restore_precision
from steelyard.app.authoring.upload_scale import describe_scale_change
from steelyard.app.authoring.upload_texts import MAX_DESCRIBED_CHANGES, describe_change, quote_stem
from steelyard.app.banks import provenance
from steelyard.app.banks.bank_edits import Edit
from steelyard.app.banks.bank_version import Item, population_of
from steelyard.app.service import Service
from steelyard.errors import FieldError, InvalidInput
from steelyard.formats.banks.bank_file import BankFile, build_bank_error
from steelyard.formats.banks.parameters.dialects import READERS
from steelyard.formats.tables.table_reader import format_name_list
from steelyard.irt.item_status import has_estimated_parameters, has_parameters
from steelyard.pacing import yielding
from steelyard.schemas.items import load_item
from steelyard.store.keys import compute_digest

_DIALECTS_WITHOUT_FLAGS = ("json", "aiken", *READERS)


@dataclass
class MergeReport:
    """Items are named by their ids in the bank."""

    item_ids: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    changed_fields: dict[str, list[str]] = field(default_factory=dict)
    changed_questions: list[Item] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    kept: list[Notice] = field(default_factory=list)
    conflicts: list[Notice] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def serialize_changes(self) -> dict[str, Any]:
        return {
            "added": self.added,
            "changed": list(self.changed_fields),
            "unchanged": self.unchanged,
            "removed": self.removed,
            "changed_fields": self.changed_fields,
            "changed_questions": self.changed_questions,
            "renamed": self.renamed,
            "kept": [notice._asdict() for notice in self.kept],
            "conflicts": [notice._asdict() for notice in self.conflicts],
        }


class UploadMerge:
    """Conflicts are applied and listed, so the caller must discard the draft unless forced."""

    def __init__(self, service: Service, edit: Edit, file: BankFile, is_whole_bank: bool) -> None:
        self._service, self._edit, self._file = service, edit, file
        self._is_whole_bank = is_whole_bank
        self.report = MergeReport(renamed=resolve_item_ids(service, edit, file, is_whole_bank))
        self._rows = file.items
        self._rekeyed_ids: dict[str, None] = {}
        if self.report.renamed:
            self._rows = [rename_item(item, self.report.renamed) for item in yielding(file.items)]
        self.report.item_ids = [row["id"] for row in self._rows]
        self._serials = {edit.entries[n]["id"]: n for n in edit.base.present()} if edit.base else {}

    def merge_settings(self, tenant: str, settings: dict[str, Any]) -> None:
        """Call this first, since another metric converts the rows' slopes."""
        edit, accepted = self._edit, dict(settings)
        if self._is_whole_bank:
            merger = FieldMerger(None, edit.provenance.settings)
            accepted = {
                name: value
                for name, value in settings.items()
                if merger.accept_value(name, edit.settings.get(name), value)
            }
            self._collect_notices(merger)
        else:
            if population_of(edit.settings | settings) != population_of(edit.settings):
                warning = "The bank keeps its population. To change that, PATCH the bank."
                self.report.warnings.append(warning)
            accepted.pop("population", None)
        bank_metric = edit.settings.get("metric", 1)
        file_metric = accepted.get("metric", bank_metric) or 1
        if not self._is_whole_bank or (file_metric != bank_metric and self._keeps_stored_slopes()):
            accepted.pop("metric", None)
            if file_metric != bank_metric:
                self._rows = [_scale_slope(row, file_metric / bank_metric) for row in self._rows]
                self.report.warnings.append(
                    f"Slopes are converted from the metric {file_metric:g} to the bank's, "
                    f"{bank_metric:g}."
                )
        items.merge_settings(self._service, tenant, edit, accepted)

    def _keeps_stored_slopes(self) -> bool:
        """Return whether another metric would change the curve of an item in the file."""
        for row in self._rows:
            if (serial := self._serials.get(row["id"])) is not None:
                stored = self._edit.entries[serial]
                is_restated = has_parameters(row) and ("a" in row or "a" not in stored)
                if has_protected_parameters(self._edit.provenance[serial], stored) or (
                    has_estimated_parameters(stored) and not is_restated
                ):
                    return True
        return False

    def merge_items(self, tenant: str) -> None:
        edit, errors = self._edit, list[FieldError]()
        self._rows = [self._restore_precision(row) for row in yielding(self._rows)]
        self._check_scale()
        self._check_row_numbers()
        self._check_missing_questions()
        different = self._find_different_questions()
        for index, row in enumerate(yielding(self._rows)):
            try:
                if (serial := self._serials.get(row["id"])) is None:
                    self._add_row(row)
                elif detail := different.get(row["id"]):
                    self.report.conflicts.append(Notice(row["id"], "content", detail))
                    edit.replace_item(
                        load_item(row if has_parameters(row) else {"status": "trial"} | row)
                    )
                else:
                    self._merge_row(serial, row, self._file.items[index]["id"])
            except InvalidInput as error:
                errors += [self._file.error(index, e.detail, e.pointer[1:]) for e in error.errors]
        if errors:
            raise build_bank_error(self._file, errors)
        self._check_keys_of_second_file()
        merged = [self._get_merged_item(item_id) for item_id in yielding(self.report.item_ids)]
        predicted_items.renew(self._service, tenant, edit, merged)
        self._classify_items()

    def _restore_precision(self, row: Item) -> Item:
        serial = self._serials.get(row["id"])
        return row if serial is None else restore_precision(self._edit.entries[serial], row)

    def _find_different_questions(self) -> dict[str, str]:
        candidates = (
            (self._serials[row["id"]], row)
            for row, item in zip(self._rows, self._file.items, strict=True)
            if row["id"] in self._serials
            # Titles and renamed ids were resolved by content, so those have been compared.
            and self._file.id_origins.get(item["id"]) != "title"
            and row["id"] == item["id"]
        )
        return find_different_questions(self._service, self._edit, self._rows, candidates)

    def _add_row(self, row: Item) -> None:
        edit = self._edit
        edit.put(row if has_parameters(row) or "status" in row else load_item(row))
        # A row with its own content is from an export, where the owner may have retired it.
        is_estimate = "content" not in row or " + " in self._file.dialect
        if is_estimate and row.get("status") == "retired" and provenance.has_fit_statistics(row):
            edit.attribute_new_status(row["id"], "calibration")

    def _merge_row(self, serial: int, row: Item, file_id: str) -> None:
        edit, item_id = self._edit, row["id"]
        stored, merger = edit.entries[serial], FieldMerger(item_id, edit.provenance[serial])
        content = row.get("content")
        if content and stored.get("content") == compute_digest(orjson.dumps(content)):
            content = None
        elif content and "content" in stored:
            stored_content = edit.resolve_content(stored)["content"]
            states_flags = self._file.dialect not in _DIALECTS_WITHOUT_FLAGS
            content = merge_content(merger, stored_content, content, states_flags)
            if content == stored_content:
                content = None
        changes = merge_item(merger, stored, row, self._file.stated_fields[file_id])
        if content:
            changes["content"] = content
        if any(stored.get(name) != value for name, value in changes.items()):
            edit.update(item_id, changes)
        edit.provenance[serial] = merger.record
        if merger.is_key_changed:
            self._rekeyed_ids[item_id] = None
        self._collect_notices(merger)

    def _collect_notices(self, merger: FieldMerger) -> None:
        self.report.kept += merger.kept
        self.report.conflicts += merger.conflicts

    def _check_scale(self) -> None:
        """Other stored estimates need force anyway, or stay because the file's are stale."""
        edit, pairs = self._edit, list[tuple[Item, Item]]()
        if edit.base is None:
            return
        for row in yielding(self._rows):
            serial = self._serials.get(row["id"])
            if (
                serial is not None
                and _is_usable_estimate(row)
                and _is_usable_estimate(edit.entries[serial])
                and provenance.get_source(edit.provenance[serial], "parameters") == "upload"
            ):
                pairs.append((edit.entries[serial], row))
        settings = edit.base.settings
        populations = population_of(settings), population_of(settings | self._file.settings)
        if detail := describe_scale_change(pairs, *populations):
            self.report.conflicts.insert(0, Notice(None, "scale", detail))

    def _check_missing_questions(self) -> None:
        """A parameter table's unknown id would give examinees an item with nothing to show."""
        if self._file.dialect == "json" or any("content" in row for row in self._rows):
            return
        entries = self._edit.base.entries if self._edit.base else []
        question_count = sum("content" in entries[serial] for serial in self._serials.values())
        if 2 * question_count > len(self._serials):
            detail = (
                "The bank has no question with this id, and the file has only parameters. Check "
                "the name of the bank and the id."
            )
            self.report.conflicts += [
                Notice(row["id"], "content", detail)
                for row in self._rows
                if row["id"] not in self._serials and row.get("status") != "retired"
            ]

    def _check_keys_of_second_file(self) -> None:
        """In a file of mostly new questions, a stored stem with another key may be a homonym."""
        known_count = sum(item_id in self._serials for item_id in self.report.item_ids)
        if known_count == len(self._serials) or 2 * known_count > len(self._rows):
            return
        conflicting_ids = {notice.id for notice in self.report.conflicts}
        detail = (
            "The file has mostly new questions, and this stem with another key. Reword it if it "
            "is another question."
        )
        self.report.conflicts += [
            Notice(item_id, "content.key", detail)
            for item_id, item in zip(self.report.item_ids, self._file.items, strict=True)
            if item_id in self._rekeyed_ids
            and item_id not in conflicting_ids
            and item["id"] in self._file.id_origins
        ]

    def _check_row_numbers(self) -> None:
        """Row numbers identify items only if most rows show the file to be the earlier one."""
        numbered = [
            row
            for row in self._rows
            if "content" not in row
            and self._file.id_origins.get(row["id"]) == "generated"
            and row["id"] in self._serials
        ]
        differing = [row["id"] for row in numbered if not self._has_known_values(row)]
        if 2 * len(differing) >= len(numbered):
            detail = (
                "The row has no id, and its number is the id of another item. Add an id column."
            )
            self.report.conflicts += [Notice(item_id, "id", detail) for item_id in differing]

    def _has_known_values(self, row: Item) -> bool:
        serial = self._serials[row["id"]]
        stored, record = self._edit.entries[serial], self._edit.provenance[serial]
        return all(
            row[name] == stored.get(name, default) or is_superseded_parameter(record, row, name)
            for name, default in provenance.CURVE_DEFAULTS.items()
            if name in row
        )

    def remove_omitted_items(self, force: bool) -> None:
        """Retired items are a record rather than part of the pool, so they go only if forced."""
        edit, retained_ids = self._edit, set(self.report.item_ids)
        for item_id, serial in self._serials.items():
            stored = edit.entries[serial]
            if item_id in retained_ids or (stored.get("status") == "retired" and not force):
                retained_ids.add(item_id)
                continue
            self.report.removed.append(item_id)
            if "content" in stored or has_estimated_parameters(stored):
                lost = "content" if "content" in stored else "parameters"
                detail = f"The file omits this item, which would be removed with its {lost}."
                if "content" in stored and len(self.report.removed) <= MAX_DESCRIBED_CHANGES:
                    detail += f" Its stem is {quote_stem(edit.resolve_content(stored)['content'])}."
                self.report.conflicts.append(Notice(item_id, "item", detail))
        edit.keep_only(retained_ids)

    def _get_merged_item(self, item_id: str) -> Item:
        """Content that has not changed stays a digest."""
        entry = self._edit.entry(item_id)
        is_new = entry.get("content") != self._edit.entry_before(item_id).get("content")
        return self._edit.resolve_content(entry) if is_new else entry

    def _classify_items(self) -> None:
        edit, report = self._edit, self.report
        for item_id in yielding(report.item_ids):
            before, after = edit.entry_before(item_id), edit.entry(item_id)
            if item_id not in self._serials:
                report.added.append(item_id)
            elif before == after:
                report.unchanged.append(item_id)
            else:
                before, after = edit.prepare_comparison(before, after)
                if (
                    len(report.changed_questions) < MAX_DESCRIBED_CHANGES
                    and "content" in before.keys() & after.keys()
                    and (texts := describe_change(item_id, before["content"], after["content"]))
                ):
                    report.changed_questions.append(texts)
                old, new = map(provenance.flatten_item, (before, after))
                if "content.key" in old and item_id not in self._rekeyed_ids:
                    new["content.key"] = old["content.key"]  # At most respelled.
                report.changed_fields[item_id] = provenance.list_changed_fields(old, new)
        if self._rekeyed_ids:
            report.warnings.append(
                "A changed key applies to new sessions. To reissue finished results, rekey these "
                f"items with a correction: {format_name_list(list(self._rekeyed_ids), 8)}."
            )


def _is_usable_estimate(item: Item) -> bool:
    is_retired = item.get("status") == "retired"
    return has_estimated_parameters(item) and provenance.has_fit_statistics(item) and not is_retired


def _scale_slope(row: Item, factor: float) -> Item:
    if not has_parameters(row) and "a" not in row:
        return row
    changes = {"a": round(row.get("a", 1) * factor, 12)}
    if row.get("a_se"):
        changes["a_se"] = row["a_se"] * factor
    if row.get("model") == "pcm":
        changes["model"] = "gpcm"
    return load_item(row | changes) if "b" in row or "model" in row else row | changes
