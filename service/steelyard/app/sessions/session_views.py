"""A session as a platform sees it. Nothing here reveals a key, a parameter or a trial item."""

import hashlib
from typing import Any

from steelyard.app.banks import bank_version
from steelyard.app.designs.compiled_tests import Plan, TestVersion
from steelyard.app.service import Service
from steelyard.app.sessions.timing import timers
from steelyard.app.timestamps import rfc3339
from steelyard.store.sessions.session_record import Session


def summary(test: Plan | TestVersion, session: Session) -> dict[str, Any]:
    head, ending, result = session.head, session.ending, session.result
    theta, se = session.latest[:2] if result is None else (result["theta"], result["se"])
    return {
        "id": session.id,
        "test": test.name,
        "test_version": test.version,
        "bank_version": head["bank_version"],
        "examinee": head.get("examinee"),
        "status": "active" if ending is None else "finished",
        "answered": session.length,
        "ability": {"theta": theta, "se": se},
        "stop_reason": ending and ending["reason"],
        "result": result,
        "clock": timers.get_status(session),
        "started_at": rfc3339(head["started"]),
        "finished_at": ending and rfc3339(ending["at"]),
    }


def view(service: Service, plan: Plan, session: Session) -> dict[str, Any]:
    shown = summary(plan, session)
    shown["next_item"] = next_item(service, plan, session)
    if plan.timing:
        shown |= _describe_deadline(service, plan, session, timers.get_test_limit(plan, session))
    return shown


def _describe_deadline(
    service: Service, plan: Plan, session: Session, limit: float
) -> dict[str, str]:
    deadline = timers.get_deadline(session.timer, limit, timers.read_time(service, plan))
    return {} if deadline is None else {"deadline": rfc3339(deadline)}


def next_item(service: Service, plan: Plan, session: Session) -> dict[str, Any] | None:
    if session.pending is None:
        return None
    item = {"id": plan.bank.entries[session.pending]["id"], "position": session.length + 1}
    if content := bank_version.content(service, plan.bank, session.pending):
        item["content"] = shown_content(session, content, session.length + 1)
    if plan.timing:
        item |= _describe_deadline(service, plan, session, timers.get_item_limit(plan, session))
    return item


def shown_content(session: Session, content: bank_version.Content, position: int) -> dict[str, Any]:
    if not content.whole.get("shuffle") or "options" not in content.shown:
        return content.shown

    def place(option: dict[str, Any]) -> bytes:
        return hashlib.sha256(f"{session.id}:{position}:{option['id']}".encode()).digest()

    return {**content.shown, "options": sorted(content.shown["options"], key=place)}


def launch_path(session: Session) -> str:
    """The examinee's page. The part after the dot is the examinee's token."""
    return f"/play/{session.id}.{session.head['token']}"
