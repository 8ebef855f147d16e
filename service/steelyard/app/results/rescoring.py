"""Marking a session's stored answers by a corrected key."""

from typing import Any

import numpy as np

from steelyard.app.banks import bank_queries, bank_version
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.service import Service
from steelyard.domain import marking
from steelyard.store.sessions.session_record import UNANSWERED, UNSCORED, Session


def describe_key(content: dict[str, Any]) -> dict[str, Any]:
    """What `rescore_step` needs of the corrected content, as JSON."""
    return {
        "rules": marking.get_scoring_rules(content),
        "choices": marking.compute_options_digest(content),
    }


def rescore_step(
    service: Service, plan: Plan, session: Session, index: int, key: dict[str, Any]
) -> int:
    step = session.log[index]
    if step["flags"] & UNANSWERED:
        return int(step["score"])
    content, answer = bank_version.content(service, plan.bank, step["item"]), session.answers[index]
    # Without the answer itself, or with other options, the new key cannot be applied.
    if (
        content is None
        or answer is None
        or marking.compute_options_digest(content.whole) != key["choices"]
    ):
        return UNSCORED
    score = marking.rescore_answer(content.whole | key["rules"], answer, plan.design.get("locale"))
    return UNSCORED if score is None else score


def rescore_rekeyed_steps(service: Service, plan: Plan, session: Session) -> list[tuple[int, int]]:
    """(position, score) of a finished session's steps whose item has been rekeyed since its ending.

    The correction's job may not have reached the session yet, so the answers are marked here.
    """
    assert session.ending is not None
    log, scores = session.log, session.compute_corrected_scores()
    withdrawn = session.withdrawn(first=session.ending["withdrawals"])
    indices = np.flatnonzero(np.isin(log["item"], withdrawn) & (scores != UNSCORED)).tolist()
    if not indices:
        return []
    newest = bank_queries.get(service, session.head["tenant"], plan.bank.name)
    amended = {position for entry in session.amendments for position, _ in entry.get("scores", ())}
    rescored = []
    for index in indices:
        serial = int(log["item"][index])
        old, new = (bank_version.content(service, bank, serial) for bank in (plan.bank, newest))
        is_retired = newest.entries[serial].get("status") == "retired"
        if old and new and old.shown == new.shown and not is_retired:
            score = rescore_step(service, plan, session, index, describe_key(new.whole))
            rescored.append((index + 1, score))
        elif index + 1 in amended and not is_retired:
            # The id may now mean another question, so only the job's score is safe.
            rescored.append((index + 1, int(scores[index])))
    return rescored
