"""Grade passback. A link's line item holds the learner's latest complete result from that link."""

import math

from steelyard.app.designs import compiled_tests
from steelyard.app.events import deliveries, outbox
from steelyard.app.integrations.lti import links, platforms, score_service
from steelyard.app.integrations.lti.score_service import Score
from steelyard.app.service import Service
from steelyard.app.sessions import lifecycle
from steelyard.errors import Conflict, Forbidden
from steelyard.store import lti as store
from steelyard.store import records
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record
from steelyard.store.sessions.session_record import Session

# Canvas stores a score again if its timestamp equals the stored one, but refuses an earlier one.
# Each retry is therefore dated earlier, within the same second, which is Moodle's resolution.
_RETRY_BACKDATE_SECONDS = 0.002
_FIRST_TRY_FRACTION = 0.5


def consume(service: Service, batch: outbox.Batch) -> None:
    for event in batch.events:
        session = event.session
        is_relevant = links.get_origin(session) and event.kind != "remarked"
        if is_relevant and not compiled_tests.is_practice_session(service, session):
            for link in links.list_links(service, session):
                links.enqueue_grade(service, session, link, event.id)


@deliveries.sender("grade")
def _send_delivery(service: Service, delivery: deliveries.Delivery) -> None:
    if "session" not in delivery.payload:
        _enqueue_link_grades(service, delivery)
        return
    session = lifecycle.find(service, delivery.payload["session"])
    if session is None or (origin := links.get_origin(session)) is None:
        return
    link: str = delivery.payload.get("link") or origin["link"]
    try:
        _send_current_grade(service, session, origin, link)
    except score_service.LineItemMissing:
        # The learner has continued from another activity, so this one was deleted.
        if link == links.list_links(service, session)[-1]:
            raise


def _enqueue_link_grades(service: Service, delivery: deliveries.Delivery) -> None:
    """Queue one delivery for each learner of a link whose line item has changed."""
    tenant, link = delivery.tenant, delivery.payload["link"]
    if (stored := store.read_link(service.database, tenant, link)) is None:
        return
    queued_examinees = set()
    for session_id in links.list_link_session_ids(service, tenant, stored):
        session = lifecycle.find(service, session_id)
        if session is None or session.head["examinee"] in queued_examinees:
            continue
        has_ended = session.ending is not None or session.history["endings"]
        if has_ended and link in links.list_links(service, session):
            queued_examinees.add(session.head["examinee"])
            links.enqueue_grade(service, session, link, delivery.id)


def _send_current_grade(service: Service, session: Session, origin: Record, link: str) -> None:
    """Send the current state, so that an old attempt's correction cannot replace a new grade."""
    database, head = service.database, session.head
    tenant, field = head["tenant"], platforms.qualified(link, origin["user"])
    link_record = store.read_link(database, tenant, link)
    tests = links.find_tests(
        service, tenant, link_record, compiled_tests.test_of(service, session).name
    )
    if not tests or (line_item := links.find_line_item(service, session, link)) is None:
        return
    # Read before the sessions, so that of two senders the one with older data loses the swap.
    copies = {key: records.read_record(database, key, field) for key in _list_record_keys(tests)}
    key, stored = next(iter(copies.items()))
    attempts = [
        attempt
        for test in tests
        for attempt in links.list_attempts(service, tenant, test, head["examinee"], link)
    ]
    attempts.sort(key=lambda attempt: attempt.head["started"])
    # A retry is backdated within its second, so `key` must win a tie.
    newest = max(filter(None, copies.values()), key=lambda copy: int(copy["at"]), default=None)
    previous = newest and _upgrade_record(newest, attempts, line_item)
    graded = _find_graded_attempt(service, attempts, link)
    if graded is None and not _is_withdrawn(previous, attempts, line_item):
        return
    record = _build_record(service.clock(), previous, graded, line_item)
    if record["sent"]:
        return
    try:
        platform = platforms.by_identity(service, tenant, origin["platform"])
    except Forbidden as error:
        raise deliveries.Rejected(str(error)) from None
    if not records.swap_record(database, key, field, stored, record):
        raise Conflict("This learner's grade is being sent by another worker.")
    score = _build_score(origin["user"], record, graded)
    score_service.post_score(service, tenant, platform, line_item, score)
    submitted = record["submitted"] + ([record["session"]] if score.is_new_submission else [])
    records.swap_record(
        database, key, field, record, {**record, "sent": True, "submitted": submitted}
    )


def _list_record_keys(tests: dict[str, Record]) -> list[str]:
    """Grade records are stored per test and bank. New ones are written to the first key."""
    return [
        store.get_grades_key(BankKeys(tag), entry["uid"])
        for entry in tests.values()
        for tag in (entry["tag"], *entry["tags"])
    ]


def _find_graded_attempt(service: Service, attempts: list[Session], link: str) -> Session | None:
    for attempt in reversed(attempts):
        result = attempt.result or {}
        has_grade = result.get("status") == "complete" and result["grade"] is not None
        if has_grade and links.find_line_item(service, attempt, link):
            return attempt
    return None


def _is_withdrawn(previous: Record | None, attempts: list[Session], line_item: str) -> bool:
    """Whether the grade last sent must be cleared. That of an archived or deleted session stays."""
    if previous is None or previous["lineitem"] != line_item:
        return False
    return any(attempt.id == previous["session"] for attempt in attempts)


def _hash_grade(session_id: str, result: Record | None) -> str:
    return platforms.qualified(session_id, repr((result or {}).get("grade")))


def _upgrade_record(stored: Record, attempts: list[Session], line_item: str) -> Record:
    """Add the fields that a record of the first format lacks."""
    if "session" in stored:
        return stored
    sent_attempts = [
        attempt
        for attempt in attempts
        for source in (attempt.ending or {}, *attempt.history["endings"], *attempt.amendments)
        if _hash_grade(attempt.id, source.get("result")) == stored["news"]
    ]
    if not sent_attempts:
        return stored | {"session": None, "lineitem": line_item, "submitted": []}
    attempt = sent_attempts[0]
    return stored | {
        "session": attempt.id,
        "lineitem": (links.get_origin(attempt) or {}).get("lineitem"),
        "submitted": [attempt.id] if stored["sent"] else [],
    }


def _build_record(
    now: float, previous: Record | None, graded: Session | None, line_item: str
) -> Record:
    """The state of one learner's grade for one link.

    `news` identifies the grade and `at` is its timestamp. `submitted` lists the sessions that the
    line item has counted as submissions.
    """
    previous = previous or {"news": None, "at": 0.0, "lineitem": None}
    session_id = graded.id if graded else previous["session"]
    grade_hash = _hash_grade(session_id, graded.result if graded else None)
    is_same_line_item = previous["lineitem"] == line_item
    if is_same_line_item and previous["news"] == grade_hash:
        backdated = max(previous["at"] - _RETRY_BACKDATE_SECONDS, math.floor(previous["at"]))
        return previous | {"at": backdated}
    return {
        "news": grade_hash,
        "at": math.floor(max(now, previous["at"] + 1)) + _FIRST_TRY_FRACTION,
        "sent": False,
        "session": session_id,
        "lineitem": line_item,
        "submitted": previous["submitted"] if is_same_line_item else [],
    }


def _build_score(user: str, record: Record, graded: Session | None) -> Score:
    if graded is None or graded.ending is None or graded.result is None:
        return Score(user, record["at"], None, "This attempt has no result any more.")
    comment = "Corrected after the test." if graded.result.get("corrected") else None
    is_new = graded.id not in record["submitted"]
    return Score(user, record["at"], graded.result["grade"], comment, graded.ending["at"], is_new)
