"""What happened in sessions: lists, step-by-step records, replay, and a bank's whole log."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import orjson

from steelyard.app.banks.bank_version import BankVersion
from steelyard.app.designs import compiled_tests, definitions
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.pagination import Page, paged
from steelyard.app.service import Service
from steelyard.app.sessions import lifecycle, session_views
from steelyard.app.sessions.modes import adaptive_mode
from steelyard.app.timestamps import rfc3339
from steelyard.errors import Conflict
from steelyard.store.banks import bank_store
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record
from steelyard.store.sessions import session_store as store
from steelyard.store.sessions.session_record import (
    PRETEST,
    SKIPPED,
    TIMED_OUT,
    UNSCORED,
    WITHDRAWN,
    Session,
)

_FROM_HEAD = ("seed", "start", "prior", "group", "time_factor")
_INTERNAL_FIELDS = ("scores", "unreached", "request_id", "accepted_after")
_OUTCOMES = {0: "answered", SKIPPED: "skipped", TIMED_OUT: "timed_out", WITHDRAWN: "withdrawn"}


def of_test(service: Service, tenant: str, name: str) -> Iterator[Session]:
    """Every session of a test, oldest first. A missing test is refused at once, not on reading."""
    test = definitions.entry(service, tenant, name)
    banks = (BankKeys(tag) for tag in test["tags"])
    return (
        s
        for keys in banks
        for s in store.iterate_test_sessions(service.database, keys, test["uid"])
    )


def of_bank(service: Service, bank: BankVersion) -> Iterator[Session]:
    """Every session of every test on a bank. Serials mean the same item in all its versions."""
    for uid in bank_store.list_test_uids(service.database, bank.keys):
        yield from store.iterate_test_sessions(service.database, bank.keys, uid)


def summary(service: Service, session: Session) -> dict[str, Any]:
    return session_views.summary(compiled_tests.test_of(service, session), session)


def page_of_test(service: Service, tenant: str, name: str, cursor: str | None, limit: int) -> Page:
    """Newest first. The cursor is one of the test's banks, and a number of start on it."""
    test = definitions.entry(service, tenant, name)
    last_bank, _, after = (cursor or str(len(test["tags"]))).partition("-")
    found: list[tuple[str, Session]] = []
    more = False
    for index in reversed(range(min(int(last_bank) + 1, len(test["tags"])))):
        keys, room = BankKeys(test["tags"][index]), limit - len(found)
        start = int(after) if after and index == int(last_bank) else None
        listed = store.list_session_ids(service.database, keys, test["uid"], start, room + 1, True)
        places = {session_id: f"{index}-{number}" for number, session_id in listed[:room]}
        found += [
            (places[s.id], s) for s in store.read_sessions(service.database, keys, list(places))
        ]
        if more := len(listed) > room:
            break
    items = [summary(service, session) for _, session in found]
    return Page(items, found[-1][0] if more and found else None)


def page_of_examinee(
    service: Service, tenant: str, examinee: str, cursor: str | None, limit: int
) -> Page:
    """An examinee's sessions in all tests, oldest first."""
    found: list[Session] = []
    for keys in bank_store.read_bank_index(service.database, tenant).values():
        ids = [
            session_id for _, session_id in store.list_attempts(service.database, keys, examinee)
        ]
        found += store.read_sessions(service.database, keys, ids)
    found.sort(key=lambda session: session.head["started"])
    return paged(found, cursor, limit, lambda session: summary(service, session))


def steps(bank: BankVersion, session: Session) -> list[dict[str, Any]]:
    """`bank` may be the session's version of the bank, or any later one."""
    rows = []
    corrected, durations = session.compute_corrected_scores().tolist(), session.timer.durations
    logged = zip(session.log.tolist(), session.answers, corrected, durations, strict=True)
    for position, (step, answer, now, seconds) in enumerate(logged, 1):
        item, score, flags, _, theta, se, time = step
        rows.append(
            {
                "position": position,
                "item": bank.entries[item]["id"],
                "outcome": _OUTCOMES[flags & ~PRETEST],
                "trial": bool(flags & PRETEST),
                "answer": answer,
                "score": None if now == UNSCORED else now,
                "original_score": None if score == UNSCORED else score,
                "theta": theta,
                "se": se,
                "at": rfc3339(time),
                "seconds": seconds,
            }
        )
    return rows


def record(service: Service, session: Session) -> dict[str, Any]:
    """All that is needed to answer a challenge to a score."""
    plan = compiled_tests.of(service, session)
    history = session.history
    return {
        **session_views.summary(plan, session),
        **{field: session.head.get(field) for field in _FROM_HEAD},
        "bank": plan.bank.name,
        "metric": plan.bank.settings.get("metric", 1),
        "population": dict(zip(("mean", "sd"), plan.bank.population, strict=True)),
        "design": plan.design,
        "steps": steps(plan.bank, session),
        "original_result": session.ending and session.ending["result"],
        "amendments": [_serialize_event(amendment) for amendment in session.amendments],
        "controls": [_serialize_event(control) for control in history["controls"]],
        "late_answers": [_serialize_late_answer(plan, late) for late in history["late_answers"]],
        "reopened_endings": [_serialize_ending(ending) for ending in history["endings"]],
    }


def _serialize_event(event: Record) -> Record:
    public = {field: value for field, value in event.items() if field not in _INTERNAL_FIELDS}
    return {**public, "at": rfc3339(event["at"])}


def _serialize_late_answer(plan: Plan, late: Record) -> Record:
    item_id = plan.bank.entries[late["item"]]["id"]
    return {**_serialize_event(late), "item": item_id, "accepted": "accepted_after" in late}


def _serialize_ending(ending: Record) -> Record:
    return {
        "stop_reason": ending["reason"],
        "finished_at": rfc3339(ending["at"]),
        "result": ending["result"],
        "amendments": [_serialize_event(amendment) for amendment in ending["amendments"]],
        "late_answer": ending.get("late_answer", {}).get("answer"),
    }


def replay(service: Service, session: Session) -> dict[str, Any]:
    """Run the logged answers through the engine again, on the versions the session began with."""
    plan, log = compiled_tests.of(service, session), session.log
    if plan.practice:
        raise Conflict("Practice follows ratings that have moved since, so it cannot be replayed.")
    theta, se = session.head["ability"]
    differences = []
    accepted = [late for late in session.late_answers if "accepted_after" in late]
    endings = [ending for ending in session.history["endings"] if "rescored" in ending]
    for position, step in enumerate(log, 1):
        # A running estimate from before a late answer was accepted counted that item as a miss.
        known = log[:position].copy()
        for late in accepted:
            if late["position"] <= position <= late["accepted_after"]:
                known["score"][late["position"] - 1] = lifecycle.get_missed_score(plan)
        # Scores that a reopening kept apply only to the steps after it.
        earlier = [ending for ending in endings if ending["rescored"]["length"] < position]
        at_step = replace(session, history_bytes=orjson.dumps({"endings": earlier}))
        theta, se, *_ = adaptive_mode.scored_turn(plan, at_step, known, int(step["withdrawals"]))
        if not _same((theta, se), (step["theta"], step["se"])):
            differences.append(position)
    matches = not differences
    if session.ending is not None:
        theta, se, matches_result = _replay_result(plan, session)
        matches = matches and matches_result
    return {"theta": theta, "se": se, "matches": matches, "differing_steps": differences}


def _replay_result(plan: Plan, session: Session) -> tuple[float | None, float | None, bool]:
    assert session.ending is not None
    result = adaptive_mode.recompute_result(
        plan, session, session.compute_corrected_scores(), session.unreached
    )
    issued = [session.ending["result"], *(amendment["result"] for amendment in session.amendments)]
    stored = [result for result in issued if result["status"] != "void"][-1]
    theta, se = result["theta"], result["se"]
    return theta, se, _same((theta, se), (stored["theta"], stored["se"]))


def _same(first: tuple[Any, Any], second: tuple[Any, Any]) -> bool:
    return all(
        x == y or (None not in (x, y) and math.isclose(x, y, abs_tol=1e-9))
        for x, y in zip(first, second, strict=True)
    )
