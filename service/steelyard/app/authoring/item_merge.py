"""Merging an uploaded row's parameters, status and metadata into the stored item."""

from collections.abc import Container

from steelyard.app.authoring.field_merge import PROTECTED_SOURCES, FieldMerger, Notice
from steelyard.app.authoring.upload_rounding import is_superseded_parameter
from steelyard.app.banks import provenance
from steelyard.app.banks.bank_version import Item
from steelyard.app.banks.provenance import (
    CURVE_DEFAULTS,
    PARAMETER_FIELDS,
    Provenance,
    has_fit_statistics,
)
from steelyard.irt.item_status import has_estimated_parameters, has_parameters


def merge_item(merger: FieldMerger, stored: Item, row: Item, stated: Container[str]) -> Item:
    """Return the fields to change, apart from content, with None for one to remove."""
    parameters = _merge_parameters(merger, stored, row, stated)
    changes = {} if parameters is None else dict.fromkeys(PARAMETER_FIELDS) | parameters
    current, status = stored.get("status", "active"), row.get("status", "active")
    source = provenance.get_source(merger.record, "status")
    is_estimate = has_fit_statistics(row) and "trial" not in (current, status)
    if is_estimate and parameters and source == "calibration" and has_fit_statistics(stored):
        # A status that came with one calibration follows the next.
        if status != current:
            changes["status"] = status
    elif "status" in stated and "status" in row:
        if _accept_status(merger, stored, row):
            changes["status"] = row["status"]
    elif parameters and _ends_pretest(merger.record, stored, row):
        changes["status"] = "active"
    elif is_estimate and current == "retired":
        detail = f'Kept "retired", set by {source}. To reactivate the item, PATCH its status.'
        merger.kept.append(Notice(merger.item_id, "status", detail))
    for name in ("enemies", "set"):
        if name in row and merger.accept_value(name, stored.get(name), row[name]):
            changes[name] = row[name]
    for name in ("tags", "features"):
        members = stored.get(name, {})
        if accepted := {
            member: value
            for member, value in row.get(name, {}).items()
            if value is not None
            and merger.accept_value(f"{name}.{member}", members.get(member), value)
        }:
            changes[name] = members | accepted
    return changes


def has_protected_parameters(record: Provenance, stored: Item) -> bool:
    is_estimate = provenance.get_source(record, "parameters") in ("calibration", "promotion")
    return has_estimated_parameters(stored) and (is_estimate or has_fit_statistics(stored))


def _merge_parameters(
    merger: FieldMerger, stored: Item, row: Item, stated: Container[str]
) -> Item | None:
    """Return all of the item's parameter fields, or None if they stay."""
    old, new = ({k: item[k] for k in PARAMETER_FIELDS if k in item} for item in (stored, row))
    if not new:
        return None
    # A calibration's output, or another model, cannot be combined with the stored parameters.
    is_complete = has_parameters(row) and (
        has_fit_statistics(row) or "model" in stated or ("b" in row and "steps" in stored)
    )
    merged = new if is_complete else old | new
    curve = {name: merged.get(name, default) for name, default in CURVE_DEFAULTS.items()}
    changed = {k: value for k, value in curve.items() if value != old.get(k, CURVE_DEFAULTS[k])}
    source = provenance.get_source(merger.record, "parameters")
    is_protected = has_protected_parameters(merger.record, stored)
    if not changed:
        is_kept = merged == old or is_protected or source != "upload"
        return None if is_kept else old | new
    current = {name: old[name] for name in CURVE_DEFAULTS if name in old}
    uploaded = {name: new[name] for name in CURVE_DEFAULTS if name in new}
    is_earlier = all(is_superseded_parameter(merger.record, row, name) for name in changed)
    if source in ("upload", "rekey") and has_fit_statistics(row):
        is_protected = False  # One offline calibration may replace another.
    elif is_protected and source == "upload":
        source = "calibration"
    if source == "upload":
        # A row of parameters alone is sent in order to set them. A question sheet may be stale.
        is_unintended = "content" in row or has_fit_statistics(stored)
        if is_earlier and is_unintended and has_estimated_parameters(stored):
            merger.add_reversion("parameters", current, uploaded)
    elif not merger.accept_change(
        "parameters", current, uploaded, source, is_earlier, is_protected
    ):
        return None
    outdated = provenance.list_outdated_fields(changed)
    return {name: value for name, value in merged.items() if name in new or name not in outdated}


def _accept_status(merger: FieldMerger, stored: Item, row: Item) -> bool:
    current, status = stored.get("status", "active"), row["status"]
    if status == current:
        return False
    source = provenance.get_source(merger.record, "status")
    is_stale = source != "upload" and provenance.is_superseded(merger.record, "status", status)
    is_demotion = status == "trial" and (
        not has_parameters(row) or has_protected_parameters(merger.record, stored)
    )
    is_protected = status != "retired" and (
        current == "retired" or source in PROTECTED_SOURCES or is_demotion
    )
    return merger.accept_change("status", current, status, source, is_stale, is_protected)


def _ends_pretest(record: Provenance, stored: Item, row: Item) -> bool:
    """A row without a status activates a pretest item that was waiting for its parameters."""
    return (
        stored.get("status") == "trial"
        and provenance.get_source(record, "status") != "edit"
        and has_estimated_parameters(row)
        and (has_fit_statistics(row) or not has_estimated_parameters(stored))
    )
