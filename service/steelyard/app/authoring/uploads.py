"""A bank file, from its bytes to a stored version or a dry run's report."""

from typing import Any, NamedTuple

from steelyard.app.authoring.field_merge import Notice
from steelyard.app.banks import bank_edits, bank_queries
from steelyard.app.banks.bank_edits import Edit
from steelyard.app.caller import Caller
from steelyard.app.service import Service
from steelyard.errors import Conflict, FieldError, InvalidInput
from steelyard.pacing import yielding
from steelyard.schemas.banks import BankSettingsSchema
from steelyard.schemas.base import load
from steelyard.schemas.items import MAX_LISTED_ERRORS

_SETTINGS = BankSettingsSchema()


class Upload(NamedTuple):
    """`options` are those of `UploadQuerySchema`. With `replace`, the file is the whole bank."""

    data: bytes
    options: dict[str, Any]
    parameters: bytes | None = None
    replace: bool = True
    expected_version: int | None = None


class UploadConflict(Conflict, InvalidInput):
    """An unforced upload would discard content or calibration. `errors` lists each loss."""


def store(service: Service, caller: Caller, name: str, upload: Upload) -> dict[str, Any]:
    # The readers are slow to import, and most workers never need them.
    from steelyard.app.authoring.upload_merge import UploadMerge
    from steelyard.app.banks.file_validation import load_bank

    options = dict(upload.options)
    dry_run, force = options.pop("dry_run", False), options.pop("force", False)
    current = bank_queries.find(service, caller.tenant, name)
    file = load_bank(upload.data, options, upload.parameters, current.serials if current else ())
    if not file.items:
        raise InvalidInput.at("/items", "There are no items in this upload.")
    settings = load(_SETTINGS, file.settings)
    outcome: dict[str, Any] = {}

    def change(edit: Edit) -> None:
        merge = UploadMerge(service, edit, file, is_whole_bank=upload.replace)
        merge.merge_settings(caller.tenant, settings)
        if upload.replace:
            merge.remove_omitted_items(force)
        merge.merge_items(caller.tenant)
        report = merge.report
        if report.conflicts and not force and not dry_run:
            raise _build_conflict_error(report.conflicts, upload.replace and bool(report.removed))
        outcome.update(report.serialize_changes(), warnings=[*file.warnings, *report.warnings])
        if dry_run:
            merged = [edit.resolve_content(edit.entry(i)) for i in yielding(report.item_ids)]
            outcome.update(id=name, item_count=len(merged), items=merged)

    terms: dict[str, Any] = {"expected_version": upload.expected_version, "create": upload.replace}
    if dry_run:
        bank = bank_edits.preview_edit(service, caller.tenant, name, change, **terms).settings
    else:
        action = "bank.uploaded" if upload.replace else "bank.items_added"
        bank = bank_queries.view(
            bank_edits.edit(service, caller, name, change, action, **terms).manifest
        )
    return bank | file.report() | outcome


def _build_conflict_error(conflicts: list[Notice], has_omitted_items: bool) -> UploadConflict:
    errors = [
        FieldError(f"Bank, {field}" if item_id is None else f"Item {item_id!r}, {field}", detail)
        for item_id, field, detail in conflicts[:MAX_LISTED_ERRORS]
    ]
    advice = " To keep the other items, add the file to the bank instead." * has_omitted_items
    return UploadConflict(
        f"This upload would discard content or calibration (conflicts: {len(conflicts):,}), so "
        f"nothing was stored.{advice} To discard them, upload with force=true.",
        errors,
    )
