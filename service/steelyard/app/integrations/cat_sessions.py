"""Sessions as the 1EdTech CAT binding runs them: the platform scores, and may repeat itself."""

from contextlib import suppress
from typing import Any

from steelyard.app.designs import compiled_tests, definitions
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.integrations import cat_sections
from steelyard.app.service import Service
from steelyard.app.sessions import creation, late_answers, lifecycle, session_cache
from steelyard.app.sessions.lifecycle import Response, Sitting
from steelyard.errors import Conflict, InvalidInput, NotFound
from steelyard.schemas.integrations import cat
from steelyard.store.sessions.session_record import Session
from steelyard.store.sessions.timer import API

_ROUNDING = 1e-6


def start(service: Service, tenant: str, section_id: str, asked: dict[str, Any]) -> Sitting:
    section = cat_sections.get(service, tenant, section_id)
    origin = {"protocol": "cat", "section": section_id, "tao": section.get("tao", False)}
    request = creation.Start(**asked, origin=origin, delivery=API)
    return creation.start(service, tenant, section["test"], request)[0]


def submit(
    service: Service, tenant: str, section_id: str, session_id: str, report: cat.Report
) -> Sitting:
    """Record the pending item's result, if the report has it. Earlier items are counted already."""
    known = session_cache.take(service, session_id)
    if known and (known.head["tenant"], known.length + 1) != (tenant, report.position):
        known = None
    session = _in_section(service, section_id, known or lifecycle.read(service, tenant, session_id))
    _refuse_ended(session)
    plan = compiled_tests.of(service, session)
    _refuse_items_not_given(plan, session, report)
    if response := _response(plan, session, report):
        # A conflict means that the time ran out or another call won. The platform must move on.
        with suppress(Conflict):
            return lifecycle.respond(service, tenant, session_id, response, session)
    service.database.confirm(session.keys.prefix)
    sitting = lifecycle.resume(service, tenant, session_id)
    _refuse_ended(sitting.session)
    return sitting


def _refuse_ended(session: Session) -> None:
    if session.ending is not None and session.ending["reason"] == "finished_early":
        raise NotFound("This session has been ended.")


def end(service: Service, tenant: str, section_id: str, session_id: str) -> None:
    _in_section(service, section_id, lifecycle.read(service, tenant, session_id))
    lifecycle.finish(service, tenant, session_id)


def _in_section(service: Service, section_id: str, session: Session) -> Session:
    tenant = session.head["tenant"]
    if session.head.get("origin", {}).get("section") != section_id:
        # A named examinee may have begun this test by another way in.
        test = definitions.entry(
            service, tenant, cat_sections.get(service, tenant, section_id)["test"]
        )
        if session.head["uid"] != test["uid"] or session.keys.tag not in test["tags"]:
            raise NotFound("There is no such session in this section.")
    return session


def _refuse_items_not_given(plan: Plan, session: Session, report: cat.Report) -> None:
    shown = session.pending if session.ending is None else session.ending.get("unanswered", -1)
    given, serials = {shown, *session.log["item"].tolist()}, plan.bank.serials
    for item_id in report.results:
        if serials.get(item_id) not in given and report.result(item_id).score is not None:
            raise InvalidInput(f"The item {item_id!r} has not been given in this session.")


def _response(plan: Plan, session: Session, report: cat.Report) -> Response | None:
    # After the test's time has expired, the result of its last item is kept as a late answer.
    serial = late_answers.get_expired_item(session) if session.ending else session.pending
    if serial is None:
        return None
    item, position = plan.bank.entries[serial], session.length + 1
    if plan.practice and report.position is None:
        raise InvalidInput.at("/sessionState", "Practice repeats items, so send the state back.")
    # A report sent again may name the item that is now pending, without meaning this showing of it.
    repeated = report.position not in (None, position)
    if item["id"] not in report.results or (repeated and plan.practice):
        return None
    result = report.result(item["id"])
    if result.fault:
        raise InvalidInput(f"The item {item['id']!r} {result.fault}.")
    if result.score is None:
        return None if repeated else Response(item["id"], position, skip=True)
    return Response(item["id"], position, _category(item, result.score, result.maximum))


def _category(item: dict[str, Any], score: float, maximum: float | None) -> int:
    """Points on the platform's own scale, if it states one, as one of the item's categories."""
    highest = len(item["steps"]) if "steps" in item else 1
    share = score / (maximum or highest)
    if not 0 <= share <= 1 or abs(share * highest - round(share * highest)) > _ROUNDING:
        out_of = f" out of {maximum:g}" if maximum else ""
        raise InvalidInput(
            f"The item {item['id']!r} is scored in whole steps from 0 to {highest}, and its SCORE"
            f" of {score:g}{out_of} is none of them."
        )
    return round(share * highest)
