"""A session in the binding's terms."""

from typing import Any

from steelyard.app.sessions.lifecycle import Sitting
from steelyard.app.timestamps import rfc3339
from steelyard.schemas.integrations import cat

# Parts of a result that become outcomes of the same name, in capitals, where the design has them.
_RESULT_PARTS = ("status", "scaled_score", "passed", "grade")
_BASE_TYPES = {str: "string", bool: "boolean"}


def stage(sitting: Sitting) -> dict[str, Any]:
    """TAO needs both fields in every answer, the last one included."""
    plan, session = sitting
    items = [] if session.pending is None else [plan.bank.entries[session.pending]["id"]]
    return {
        "nextItems": {"itemIdentifiers": items, "stageLength": len(items)},
        "sessionState": cat.state(session.length + 1),
    }


def outcomes(sitting: Sitting, section_id: str) -> dict[str, Any]:
    session = sitting.session
    theta, se, changed_at = session.latest
    values: dict[str, Any] = {"THETA": theta, "SE": se}
    if session.ending is not None and (result := session.result):
        values = {"THETA": result["theta"], "SE": result["se"]}
        values |= {p.upper(): result[p] for p in _RESULT_PARTS if result.get(p) is not None}
        if band := result.get("band"):
            values["BAND"] = band["name"]
        values["STOP_REASON"] = session.ending["reason"]
    test_result: dict[str, Any] = {"outcomeVariables": [_variable(*v) for v in values.items()]}
    # The binding requires these two, but TAO takes every field here for a list of variables.
    if not session.head.get("origin", {}).get("tao"):
        test_result |= {"identifier": section_id, "datestamp": rfc3339(changed_at)}
    return {"testResult": test_result}


def _variable(identifier: str, value: str | float | None) -> dict[str, Any]:
    base_type = _BASE_TYPES.get(type(value), "float")
    text = str(value).lower() if base_type == "boolean" else str(value)
    return {
        "identifier": identifier,
        "cardinality": "single",
        "baseType": base_type,
        "value": [] if value is None else [{"value": text, "baseType": base_type}],
    }
