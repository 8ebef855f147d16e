"""Reading a stored test version, with the defaults that were in force when it was defined."""

from typing import Any

from steelyard.schemas.practice import remove_unused_settings
from steelyard.store.records import Record

# Stored with each test version. Those without it are of revision 1.
_DEFAULTS_REVISION = 2


def build_record(design: dict[str, Any]) -> Record:
    return {"design": design, "defaults": _DEFAULTS_REVISION}


def has_current_defaults(version: Record) -> bool:
    return version.get("defaults") == _DEFAULTS_REVISION


def get_design(version: Record, active_item_count: int | None = None) -> dict[str, Any]:
    """The design, with each default that has changed since its definition made explicit.

    The exposure cap of revision 1 follows the bank, so it needs `active_item_count`.
    """
    design: dict[str, Any] = version["design"]
    if has_current_defaults(version):
        return design
    if "test_seconds" in (design.get("timing") or {}):
        design = design | {"timing": {"unreached": "ignored", **design["timing"]}}
    if design["mode"] == "practice":
        return remove_unused_settings(design)
    stop, selection = dict(design["stop"]), dict(design["selection"])
    report = dict(design.get("report") or {})
    if stop.get("classification") is not None and stop.get("min_items") is None:
        stop["min_items"] = 0
    if report.get("grade_range") is None:
        report["grade"] = "percentile"
    if selection.get("max_exposure") is None and active_item_count is not None:
        share = stop["max_items"] / max(active_item_count, 1)
        selection["max_exposure"] = min(1.0, max(0.2, 3 * share))
    return design | {"stop": stop, "selection": selection, "report": report}
