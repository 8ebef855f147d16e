"""Applies a practice session's corrections, accepted late answers or void to its learner."""

from collections.abc import Sequence

import numpy as np

from steelyard.app.designs import compiled_tests
from steelyard.app.events.outbox import Event
from steelyard.app.item_ratings import live_ratings
from steelyard.app.service import Service
from steelyard.app.sessions.modes import practice
from steelyard.errors import Unavailable
from steelyard.ratings import Learner, Population
from steelyard.store.sessions import learners as store
from steelyard.store.sessions.learners import LearnerLogEntry
from steelyard.store.sessions.session_record import UNSCORED, Log, Session

_MAX_ATTEMPTS = 20


def apply_corrections(service: Service, events: Sequence[Event]) -> None:
    """Idempotent: each history is rewritten to agree with the session as it is now."""
    amended = {
        event.session.id: event.session
        for event in events
        if event.kind in ("corrected", "voided") or event.session.late_answers
    }
    for session in amended.values():
        if session.head.get("examinee") and compiled_tests.is_practice_session(service, session):
            _correct_history(service, session)


def _correct_history(service: Service, session: Session) -> None:
    database, examinee, log = service.database, session.head["examinee"], session.log.copy()
    log["score"] = UNSCORED if session.is_void else session.compute_corrected_scores()
    scores: list[int] = log["score"].tolist()
    expected = {index + 1: score for index, score in enumerate(scores) if score != UNSCORED}
    for _ in range(_MAX_ATTEMPTS):
        entries = store.read_history(database, session.keys, examinee)
        stored = {entry.position: entry.score for entry in entries if _is_in_log(entry, session)}
        # An empty history may have been erased, and must not be rebuilt.
        if not entries or stored == expected:
            return
        corrected = _rebuild_history(service, session, log, entries)
        if store.replace_history(database, session.keys, examinee, len(entries), corrected):
            return
    raise Unavailable(f"The history of session {session.id}'s learner keeps changing.")


def _is_in_log(entry: LearnerLogEntry, session: Session) -> bool:
    """A reopened session may have taken further steps since it was read."""
    return entry.session == session.id and entry.position <= session.length


def _rebuild_history(
    service: Service, session: Session, log: Log, entries: list[LearnerLogEntry]
) -> list[LearnerLogEntry]:
    """Replace the session's entries by the scored steps of `log`, and recompute every rating."""
    plan = compiled_tests.of(service, session)
    course, rated = practice.course_of(service, plan), live_ratings.of(service, plan.bank)
    prior = Population(*entries[0].before)
    person = entries[0].learner
    stored = {entry.position: entry for entry in entries if _is_in_log(entry, session)}
    rebuilt = [entry for entry in entries if not _is_in_log(entry, session)]
    for index in np.flatnonzero(log["score"] != UNSCORED).tolist():
        entry = practice.build_entry(
            course, rated.refresh(service), Learner.new(prior), person, session.id, log, index
        )
        if original := stored.get(entry.position):
            entry = original._replace(score=entry.score, share=entry.share)
        rebuilt.append(entry)
    # Entries with equal times keep their stored order.
    order = {(entry.session, entry.position): index for index, entry in enumerate(entries)}
    rebuilt.sort(key=lambda e: (e.time, order.get((e.session, e.position), len(order))))
    learner, replayed = Learner.new(prior), []
    for entry in rebuilt:
        # A repeat stays one if the first response is removed: the item has been seen.
        is_repeat = entry.repeat or learner.has_seen_item(entry.item)
        updated = entry._replace(seen=len(learner.memories), repeat=is_repeat)
        replayed.append(practice.apply_entry(course.constants, learner, updated))
    return replayed
