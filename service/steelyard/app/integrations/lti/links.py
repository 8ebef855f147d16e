"""Resource links (the activities of a course): each one's line item, and its sessions.

A session counts for the link that started it, and for every link that the learner continued it
from. The tool is not told when an activity is deleted, so it cannot tell which of them still exist.
"""

from steelyard.app.designs import definitions
from steelyard.app.events import deliveries
from steelyard.app.service import Service
from steelyard.app.sessions import attempts
from steelyard.errors import Unavailable
from steelyard.store import lti as store
from steelyard.store.banks import designs
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record
from steelyard.store.sessions import session_store
from steelyard.store.sessions.session_record import Session

_MAX_ATTEMPTS = 20


def get_origin(session: Session) -> Record | None:
    """What a session keeps of the launch that started it."""
    origin: Record | None = session.head.get("origin", {}).get("lti")
    return origin


def refresh_link(service: Service, tenant: str, link: str, settings: Record) -> None:
    """Store a launch's `platform`, `course`, `test` and `lineitem`. A change resends the grades."""
    database = service.database
    for _ in range(_MAX_ATTEMPTS):
        stored = store.read_link(database, tenant, link)
        if stored is None or not settings.items() <= stored.items():
            revision = stored["revision"] + 1 if stored else 1
            changed = {**settings, "revision": revision, "needs_resend": bool(settings["lineitem"])}
            changed["tests"] = list(dict.fromkeys([settings["test"], *_get_test_names(stored)]))
            store.swap_link(database, tenant, link, stored, changed)
        elif stored["needs_resend"]:
            if list_link_session_ids(service, tenant, stored):
                event, payload = f"{link} {stored['revision']}", {"link": link}
                deliveries.enqueue(service, tenant, "grade", stored["platform"], event, payload)
            store.swap_link(database, tenant, link, stored, {**stored, "needs_resend": False})
        else:
            return
    raise Unavailable("Concurrent launches keep changing this activity's line item.")


def _get_test_names(link_record: Record | None) -> list[str]:
    return link_record.get("tests", [link_record["test"]]) if link_record else []


def find_tests(
    service: Service, tenant: str, link_record: Record | None, *extra_names: str
) -> dict[str, Record]:
    """By name, the directory entries of the tests that a link has named, its current test first."""
    names = dict.fromkeys([*_get_test_names(link_record), *extra_names])
    return {
        name: entry
        for name in names
        if (entry := designs.find_test_entry(service.database, tenant, name))
    }


def list_link_session_ids(service: Service, tenant: str, link_record: Record) -> list[str]:
    """The sessions in a link's course, of every test that the link has named."""
    return [
        session_id
        for test in find_tests(service, tenant, link_record)
        for session_id in list_course_session_ids(service, tenant, test, link_record["course"])
    ]


def find_line_item(service: Service, session: Session, link: str) -> str | None:
    """The URL that takes the session's grade for `link`; None for a preview, or without grading."""
    # A session stored before links were has the line item of its launch, unless it is a teacher's.
    launch_line_item: str | None = (get_origin(session) or {}).get("lineitem")
    stored = store.read_link(service.database, session.head["tenant"], link)
    if stored is None:
        return launch_line_item
    is_learner = launch_line_item or is_in_course(service, session, stored["course"])
    return stored["lineitem"] if is_learner else None


def is_in_course(service: Service, session: Session, course: str) -> bool:
    uid = session.head["uid"]
    return store.is_course_session(service.database, session.keys, uid, course, session.id)


def list_links(service: Service, session: Session) -> list[str]:
    """The links that the session counts for, in the order of their first launch."""
    if (origin := get_origin(session)) is None:
        return []
    uid = session.head["uid"]
    return [
        origin["link"],
        *store.read_joined_links(service.database, session.keys, uid, session.id),
    ]


def attach_session(service: Service, session: Session, link: str, course: str) -> None:
    """Make a learner's session count for `link`, and list it in `course`."""
    database, uid = service.database, session.head["uid"]
    is_new = store.add_course_session(
        database, session.keys, uid, course, session.id, session.head["started"]
    )
    is_linked = link in list_links(service, session)
    if not is_linked:
        store.join_link(database, session.keys, uid, session.id, link)
    if is_new or not is_linked:
        # Read again: the session may have finished before it joined.
        for current in session_store.read_sessions(database, session.keys, [session.id]):
            if current.ending is not None:
                enqueue_grade(service, current, link, "joined")


def enqueue_grade(service: Service, session: Session, link: str, event: str) -> None:
    origin = get_origin(session)
    if origin is not None and find_line_item(service, session, link):
        payload, tenant = {"session": session.id, "link": link}, session.head["tenant"]
        event = f"{session.id} {link} {event}"
        deliveries.enqueue(service, tenant, "grade", origin["platform"], event, payload)


def list_attempts(
    service: Service, tenant: str, test: str, examinee: str, link: str | None = None
) -> list[Session]:
    """A learner's sessions of `test`, oldest first: all, or those that count for `link`."""
    found = attempts.list_sessions(service, definitions.entry(service, tenant, test), examinee)
    if link is not None:
        found = [session for session in found if link in list_links(service, session)]
    return sorted(found, key=lambda session: session.head["started"])


def list_course_session_ids(service: Service, tenant: str, test: str, course: str) -> list[str]:
    """The learners' sessions of `test` in `course`, newest first."""
    entry = definitions.entry(service, tenant, test)
    enrolled = [
        found
        for keys in map(BankKeys, entry["tags"])
        for found in store.list_course_sessions(service.database, keys, entry["uid"], course)
    ]
    return [session_id for _, session_id in sorted(enrolled, reverse=True)]
