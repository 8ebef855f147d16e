"""Who changed which bank, test, key or result, and when."""

from typing import Any

from steelyard.app.caller import Caller
from steelyard.app.pagination import Page
from steelyard.app.service import Service
from steelyard.app.timestamps import rfc3339
from steelyard.store import audit


def build_entry(
    time: float, caller_id: str, action: str, subject: str, **details: Any
) -> dict[str, Any]:
    return {"at": rfc3339(time), "by": caller_id, "action": action, "subject": subject, **details}


def record(service: Service, caller: Caller, action: str, subject: str, **details: Any) -> None:
    entry = build_entry(service.clock(), caller.id, action, subject, **details)
    audit.append_entry(service.database, caller.tenant, entry)


def page(service: Service, tenant: str, cursor: str | None, limit: int) -> Page:
    """Newest first."""
    before = cursor if cursor is None or "-" in cursor else f"{cursor}-0"
    entries = audit.list_newest_entries(service.database, tenant, before, limit + 1)
    return Page(entries[:limit], entries[limit - 1]["id"] if len(entries) > limit else None)
