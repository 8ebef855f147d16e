"""What a verified launch may do: pick a test, take it, or see a course's results."""

import secrets
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

from steelyard.app.banks import bank_queries
from steelyard.app.designs import compiled_tests, definitions
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.integrations.lti import links, platforms, tool
from steelyard.app.integrations.lti.score_service import SCORE_MAXIMUM
from steelyard.app.service import Service
from steelyard.app.sessions import attempts, creation, lifecycle, step_commits
from steelyard.app.sessions.lifecycle import Sitting
from steelyard.app.sessions.timing.windows import PREVIEW_ORIGIN, Closure, Window
from steelyard.errors import Conflict, Forbidden, InvalidInput, NotFound
from steelyard.schemas.integrations.lti import CLAIM, DEEP_LINKING, SCORE_SCOPE
from steelyard.store import lti as store
from steelyard.store.banks import designs
from steelyard.store.records import Record
from steelyard.store.sessions.session_record import Session
from steelyard.store.sessions.timer import PLAYER

ROWS_PER_PAGE = 200

_VISITS = store.ExpiringRecordStore("visit", 3_600)
_ROLE = "http://purl.imsglobal.org/vocab/lis/v2/"
# Roles in the course. Someone who teaches elsewhere in the institution may be a learner here.
_TEACHING = {
    *(f"{_ROLE}membership#{role}" for role in ("Instructor", "Administrator", "ContentDeveloper")),
    "Instructor",
}
# These teach unless they are learners too, as Open edX's Community TAs and Group Moderators are.
_TEACHING_UNLESS_LEARNING = {
    *(f"{_ROLE}{scope}/person#Administrator" for scope in ("institution", "system")),
    f"{_ROLE}membership/Instructor#TeachingAssistant",
}
_LEARNING = {f"{_ROLE}membership#Learner", "Learner"}
_LINK_FIELDS = ("platform", "course", "test", "lineitem")


class Visit(NamedTuple):
    """`course` and `link` are qualified by the registration and the deployment."""

    tenant: str
    platform: str
    deployment: str
    user: str
    name: str | None
    teacher: bool
    course: str
    course_title: str | None
    link: str | None = None
    test: str | None = None
    lineitem: str | None = None
    deep_linking: Record | None = None
    has_grade_service: bool = False


def of_launch(tenant: str, platform: Record, launch: Record) -> Visit:
    scope, roles = (platforms.identity(platform), launch["deployment"]), set(launch["roles"])
    context, link = launch.get("context") or {}, launch.get("link") or {}
    course = ("context", context["id"]) if context else ("link", link.get("id", ""))
    teacher = bool(
        roles & _TEACHING or (roles & _TEACHING_UNLESS_LEARNING and not roles & _LEARNING)
    )
    visit = Visit(
        *(tenant, *scope, launch["sub"], (launch.get("name") or "")[:200] or None, teacher),
        *(platforms.qualified(*scope, *course), context.get("title")),
    )
    if launch["message_type"] == "LtiDeepLinkingRequest":
        if "deep_linking" not in launch:
            raise InvalidInput("This deep linking request has no settings.")
        return _as_teacher(visit._replace(deep_linking=launch["deep_linking"]))
    if not link:
        raise InvalidInput("This launch names no resource link.")
    grades = launch.get("grades") or {"scope": ()}
    return visit._replace(
        link=platforms.qualified(*scope, *course, link["id"]),
        test=_named_test(launch),
        lineitem=grades.get("lineitem") if SCORE_SCOPE in grades["scope"] else None,
        has_grade_service="grades" in launch,
    )


def _named_test(launch: Record) -> str:
    custom = launch.get("custom")
    in_address = parse_qs(urlsplit(launch.get("target") or "").query).get("test", [None])[0]
    test = (custom.get("test") if isinstance(custom, dict) else None) or in_address
    if not test:
        raise InvalidInput("This activity names no test. A teacher must select its content first.")
    return str(test)


def _as_teacher(visit: Visit) -> Visit:
    if not visit.teacher:
        raise Forbidden("Only a teacher of this course can do that.")
    return visit


def remember(service: Service, visit: Visit) -> str:
    """A ticket that stands for the visit for an hour, so that pages need no cookie."""
    return _VISITS.put(service.database, visit.tenant, visit._asdict())


def recall(service: Service, tenant: str, ticket: str) -> Visit:
    found = _VISITS.get(service.database, tenant, ticket)
    if found is None:
        raise Forbidden("This page has expired. Open it again from your course.")
    return Visit(**found)


def _platform(service: Service, visit: Visit) -> Record:
    return platforms.by_identity(service, visit.tenant, visit.platform)


def _examinee(service: Service, visit: Visit) -> str:
    return platforms.examinee_prefix(_platform(service, visit)) + visit.user


def plan_of(service: Service, visit: Visit, name: str | None = None) -> Plan:
    name = name or visit.test or ""
    if name not in _platform(service, visit).get("tests", [name]):
        raise NotFound(f"There is no test named {name!r}.")
    plan = definitions.current_plan(service, visit.tenant, name)
    if not plan.bank.has_content:
        raise Conflict(f"The items of the test {name!r} have no content to show.")
    return plan


def choices(service: Service, visit: Visit) -> list[dict[str, Any]]:
    """The tests that a teacher may put in a course."""
    allowed, found = _platform(service, _as_teacher(visit)).get("tests"), []
    for name, test in designs.read_test_index(service.database, visit.tenant).items():
        if (not allowed or name in allowed) and bank_queries.get(
            service, visit.tenant, test["bank"]
        ).has_content:
            found.append(definitions.view(service, test))
    return found


def deep_link(service: Service, visit: Visit, name: str, base_url: str) -> str:
    """The signed answer that puts a test in the course, with a gradebook column unless practice."""
    if not visit.teacher or visit.deep_linking is None:
        raise Forbidden("This launch did not ask for content.")
    plan, platform = plan_of(service, visit, name), _platform(service, visit)
    title = plan.design.get("title") or name
    url = tool.addresses(base_url, visit.tenant)["launch_url"]
    item = {"type": "ltiResourceLink", "title": title, "url": url, "custom": {"test": name}}
    if not plan.practice:
        item["lineItem"] = {"scoreMaximum": SCORE_MAXIMUM, "label": title}
    claims = {
        "iss": platform["client_id"],
        "aud": platform["issuer"],
        "nonce": secrets.token_urlsafe(16),
        CLAIM + "deployment_id": visit.deployment,
        CLAIM + "message_type": "LtiDeepLinkingResponse",
        CLAIM + "version": "1.3.0",
        DEEP_LINKING + "content_items": [item],
    }
    if visit.deep_linking.get("data") is not None:
        claims[DEEP_LINKING + "data"] = visit.deep_linking["data"]
    return tool.sign(service, visit.tenant, claims)


def record_launch(service: Service, visit: Visit) -> None:
    """Refresh the link's line item, and carry over a learner's attempts if none is left."""
    if visit.link is None:
        return
    plan = plan_of(service, visit)
    if plan.practice:
        return
    # A platform may leave the grade service out of a teacher's launch alone.
    if visit.has_grade_service or not visit.teacher:
        settings = {field: getattr(visit, field) for field in _LINK_FIELDS}
        links.refresh_link(service, visit.tenant, visit.link, settings)
    if not visit.teacher and (used := _list_exhausted_attempts(service, visit, plan)):
        in_course = {s.id for s in used if links.is_in_course(service, s, visit.course)}
        linked = {s.id for s in used if visit.link in links.list_links(service, s)}
        if not in_course & linked:
            # Linked but not in the course: a stored preview, from before the user was a learner.
            for session in used:
                if session.id in in_course or session.id in linked:
                    links.attach_session(service, session, visit.link, visit.course)


def _list_attempts(
    service: Service, visit: Visit, plan: Plan, link: str | None = None
) -> list[Session]:
    return links.list_attempts(service, visit.tenant, plan.name, _examinee(service, visit), link)


def _is_replaceable(session: Session) -> bool:
    """Whether the session is an unopened launch that the owner has not paused or extended."""
    has_controls = session.timer.paused or session.history["controls"]
    return session.is_unopened and links.get_origin(session) is not None and not has_controls


def _list_exhausted_attempts(service: Service, visit: Visit, plan: Plan) -> list[Session]:
    """The sessions that use up the learner's `max_attempts`; empty while an attempt is left."""
    if not plan.design.get("max_attempts"):
        return []
    started = _list_attempts(service, visit, plan)
    return attempts.list_exhausted(plan, (s for s in started if not _is_replaceable(s)))


def find_closure(service: Service, plan: Plan) -> Closure | None:
    return Window.from_design(plan.design).find_closure(service.clock())


def can_start_attempt(service: Service, visit: Visit, plan: Plan) -> bool:
    """Whether `start` would create a session, or resume one from another link."""
    started = _list_attempts(service, visit, plan)
    if any(session.ending is None and not _is_replaceable(session) for session in started):
        return True
    return not (find_closure(service, plan) or _list_exhausted_attempts(service, visit, plan))


def last_finished(service: Service, visit: Visit) -> Sitting | None:
    """The learner's latest attempt, if it is over. Launching must not use up another unasked."""
    plan = plan_of(service, visit)
    if plan.practice:
        return None
    started = _list_attempts(service, visit, plan, visit.link)
    # A reopened session takes precedence over a void one that started after it.
    started.sort(key=lambda session: session.ending is None)
    for session in reversed(started):
        is_attempt = not (session.is_expired_link or _is_replaceable(session))
        if is_attempt and links.is_in_course(service, session, visit.course):
            latest = lifecycle.resume(service, visit.tenant, session.id)
            return latest if latest.session.ending else None
    return None


def start(service: Service, visit: Visit) -> Session:
    """Begin, or resume from any link."""
    plan = plan_of(service, visit)
    if visit.teacher:
        return _start_preview(service, visit, plan)
    if not plan.practice:
        _expire_outdated_launches(service, visit, plan)
    origin = {field: getattr(visit, field) for field in ("platform", "link", "user", "name")}
    request = creation.Start(_examinee(service, visit), origin={"lti": origin}, delivery=PLAYER)
    (_, session), _ = creation.start(service, visit.tenant, plan.name, request)
    if links.get_origin(session) is None:
        if plan.practice:
            return session
        raise Conflict("You have begun this test outside this site. Finish it there first.")
    if visit.link is not None:
        links.attach_session(service, session, visit.link, visit.course)
    return session


def _start_preview(service: Service, visit: Visit, plan: Plan) -> Session:
    """A unique examinee, so that a preview neither uses nor resumes the user's own attempts."""
    prefix = platforms.examinee_prefix(_platform(service, visit))
    examinee = f"{prefix}preview:{secrets.token_hex(8)}"
    request = creation.Start(examinee, origin=PREVIEW_ORIGIN, delivery=PLAYER)
    (_, session), _ = creation.start(service, visit.tenant, plan.name, request)
    return session


def _expire_outdated_launches(service: Service, visit: Visit, plan: Plan) -> None:
    """End unopened launches of another link, test version or bank version. They use no attempt."""
    test_digest = definitions.entry(service, visit.tenant, plan.name)["digest"]
    current = visit.link, test_digest, plan.bank.digest
    for session in filter(_is_replaceable, _list_attempts(service, visit, plan)):
        head = session.head
        if (head["origin"]["lti"]["link"], head["design"], head["bank"]) != current:
            # If the learner has opened it meanwhile, this changes nothing and it is resumed.
            step_commits.close(
                service, compiled_tests.of(service, session), session, "abandoned", service.clock()
            )


def course_results(service: Service, visit: Visit, page: int) -> tuple[list[Sitting], bool]:
    """One page of this course's sessions, newest first, and whether there are more."""
    test = plan_of(service, _as_teacher(visit)).name
    ids = links.list_course_session_ids(service, visit.tenant, test, visit.course)
    later = ids[page * ROWS_PER_PAGE :]
    stored = (lifecycle.find(service, session_id) for session_id in later[:ROWS_PER_PAGE])
    listed = (session for session in stored if session and not session.is_expired_link)
    sittings = [Sitting(compiled_tests.of(service, session), session) for session in listed]
    return sittings, len(later) > ROWS_PER_PAGE
