"""Which operation set each field of an item, and which values the field held before.

An upload uses this as the base of a three-way merge. A record has these optional members:

    sources         field -> the operation that last set it; absent for an upload
    superseded      fingerprints of earlier (field, value) pairs
    superseded_numbers
                    [field, value] of earlier parameters, by which to recognise their roundings
    estimated_key   fingerprint of the answer key under which the parameters were estimated
    snapshots       that fingerprint ("" if uploaded) -> the parameters and status replaced since
    first_version   the bank version in which another question took over the item's id
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal

import orjson

from steelyard.app.banks.bank_version import Item
from steelyard.domain import marking

type Provenance = dict[str, Any]
type Source = Literal["upload", "edit", "calibration", "promotion", "retirement", "rekey"]

CURVE_DEFAULTS = {"model": None, "a": 1.0, "b": None, "c": 0.0, "d": 1.0, "steps": None}
FIT_FIELDS = ("a_se", "b_se", "c_se", "steps_se", "answers")
PARAMETER_FIELDS = (*CURVE_DEFAULTS, *FIT_FIELDS, "b_sd", "predicted")
# An upload with a value that has been dropped from the list is a conflict, so nothing is lost.
MAX_SUPERSEDED = 100


def compute_fingerprint(field: str, value: Any) -> str:
    if isinstance(value, dict):
        # A setting can be stored as 1 and read from an export as 1.0.
        value = {name: float(v) if type(v) is int else v for name, v in value.items()}
    encoded = orjson.dumps([field, value], option=orjson.OPT_SORT_KEYS)
    return hashlib.blake2b(encoded, digest_size=6).hexdigest()


def is_superseded(record: Provenance, field: str, value: Any) -> bool:
    return compute_fingerprint(field, value) in record.get("superseded", ())


def add_superseded(record: Provenance, values: Mapping[str, Any]) -> Provenance:
    fingerprints = [compute_fingerprint(field, value) for field, value in values.items()]
    unique = list(dict.fromkeys([*record.get("superseded", ()), *fingerprints]))
    record = record | {"superseded": unique[-MAX_SUPERSEDED:]}
    if numbers := [[f, values[f]] for f in ("a", "b", "c", "d", "steps") if values.get(f)]:
        earlier = record.get("superseded_numbers", ())
        record["superseded_numbers"] = [*earlier, *numbers][-MAX_SUPERSEDED:]
    return record


def get_source(record: Provenance, field: str) -> Source:
    source: Source = record.get("sources", {}).get(field, "upload")
    return source


def set_source(record: Provenance, fields: Iterable[str], source: Source) -> Provenance:
    sources = record.get("sources", {}) | dict.fromkeys(fields, source)
    return record | {"sources": {name: by for name, by in sources.items() if by != "upload"}}


def has_fit_statistics(item: Item) -> bool:
    """Return whether the parameters are a calibration's output, wherever it ran."""
    return any(item.get(field) is not None for field in FIT_FIELDS)


def list_outdated_fields(changed: Collection[str]) -> set[str]:
    """Return the fields that describe the former values of the `changed` curve fields."""
    outdated = {"answers", *(f"{name}_se" for name in changed)}
    return outdated | {"predicted", "b_sd"} if {"b", "steps"} & set(changed) else outdated


def get_key_value(content: Item) -> Any:
    """Return the key, with option texts for ids: a file can relabel or reorder the options."""
    if "options" not in content:
        return content["key"]
    key_ids = content["key"] if isinstance(content["key"], list) else [content["key"]]
    return sorted(option["text"] for option in content["options"] if option["id"] in key_ids)


def flatten_item(item: Item) -> dict[str, Any]:
    """Return the values that merge independently, by field. `content` is whole or absent."""
    values: dict[str, Any] = {**CURVE_DEFAULTS, "status": "active"}
    for field, value in item.items():
        if isinstance(value, dict):
            values |= {f"{field}.{name}": member for name, member in value.items()}
        else:
            values[field] = value
    if "content" in item:
        values["content.key"] = get_key_value(item["content"])
    return values


def list_changed_fields(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [field for field in {**before, **after} if before.get(field) != after.get(field)]


def record_settings_change(
    record: Provenance, before: dict[str, Any], after: dict[str, Any], source: Source
) -> Provenance:
    if not (fields := list_changed_fields(before, after)):
        return record
    record = add_superseded(record, {field: before.get(field) for field in fields})
    return set_source(record, fields, source)


def record_item_change(
    record: Provenance, before: Item, after: Item, source: Source, content: Item | None
) -> Provenance:
    """Return `record` after a change. `content` is the item's, needed if `source` estimates.

    `before` and `after` may both omit content that has not changed.
    """
    old, new = flatten_item(before), flatten_item(after)
    changed = list_changed_fields(old, new)
    versioned = [f for f in changed if f in CURVE_DEFAULTS or f not in PARAMETER_FIELDS]
    # For tags and features, only a value that was uploaded can come back as a stale one.
    superseded = {
        field: old.get(field)
        for field in versioned
        if not field.startswith(("tags.", "features.")) or get_source(record, field) == "upload"
    }
    record = add_superseded(record, superseded)
    attributed = [field for field in versioned if field not in CURVE_DEFAULTS]
    # Respelling the keyed option changes the key's value too, but must not unprotect the key.
    raw_keys = [item.get("content", {}).get("key") for item in (before, after)]
    if "content.key" in changed and (source == "upload" or raw_keys[0] == raw_keys[1]):
        attributed.remove("content.key")
    record = set_source(record, attributed, source)
    is_estimate = source in ("calibration", "promotion")
    is_curve_changed = any(field in CURVE_DEFAULTS for field in changed)
    if is_curve_changed or is_estimate:
        record = set_source(record, ["parameters"], source)
    if is_estimate and content:
        record = _save_snapshot(record, before, content)
    elif is_curve_changed and source != "rekey":
        record = {k: v for k, v in record.items() if k not in ("estimated_key", "snapshots")}
    if "status" in changed:
        # Uploaded parameters can end a pretest, which the first file must not undo.
        is_offline_result = old["status"] == "trial" or has_fit_statistics(after)
        if source == "edit" and new["status"] == "retired":
            record = set_source(record, ["status"], "retirement")
        elif is_curve_changed and source == "upload" and is_offline_result:
            record = set_source(record, ["status"], "calibration")
    return record


def _compute_key_fingerprint(content: Item) -> str:
    return compute_fingerprint("rules", marking.get_scoring_rules(content))


def _save_snapshot(record: Provenance, before: Item, content: Item) -> Provenance:
    snapshot = {field: before[field] for field in (*PARAMETER_FIELDS, "status") if field in before}
    snapshots = record.get("snapshots", {}) | {record.get("estimated_key", ""): snapshot}
    return record | {"snapshots": snapshots, "estimated_key": _compute_key_fingerprint(content)}


def revert_estimate(record: Provenance, content: Item) -> tuple[Provenance, Item | None]:
    """Return the record and the last parameters that no other key than `content`'s went into.

    The parameters are None if the present ones qualify.
    """
    key = _compute_key_fingerprint(content)
    if record.get("estimated_key", "") in ("", key):
        return record, None
    valid_key = key if key in record["snapshots"] else ""
    return record | {"estimated_key": valid_key}, record["snapshots"][valid_key]
