"""Counting a late answer: it takes the place of the timeout in the session's log."""

import orjson

from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.service import Service
from steelyard.app.sessions import step_commits
from steelyard.app.sessions.modes import adaptive_mode
from steelyard.errors import Conflict, NotFound
from steelyard.store.records import Record
from steelyard.store.sessions.session_record import (
    PACKED_STEP,
    PRETEST,
    TIMED_OUT,
    UNSCORED,
    Session,
)


def accept_late_answer(
    service: Service, plan: Plan, session: Session, revised: Session, control: Record
) -> bool:
    """`revised` copies `session` with the history to store. False if `session` has changed."""
    history, position = revised.history, control["position"]
    late = next((late for late in history["late_answers"] if late["position"] == position), None)
    if late is None:
        raise NotFound(f"The session has no late answer at position {position}.")
    if "accepted_after" in late:
        service.database.confirm(session.keys.prefix)
        return True
    if session.is_void:
        raise Conflict("The session is void.")
    if late["score"] is None:
        raise Conflict(f"The late answer at position {position} cannot be read, so has no score.")
    if late["item"] in session.withdrawn():
        item_id = plan.bank.entries[late["item"]]["id"]
        raise Conflict(f"The item {item_id!r} has been withdrawn or rekeyed since it was given.")
    adds_score = position > session.length or session.log["score"][position - 1] == UNSCORED
    if adds_score and adaptive_mode.exceeds_max_items(plan, session, late["item"]):
        raise Conflict(
            f"The session already has max_items={plan.engine.design.stop.max_items} scored items, "
            f"so the late answer at position {position} cannot be added."
        )
    late["accepted_after"] = session.length
    revised.history_bytes = orjson.dumps(history)
    if position > session.length:
        _append_step(plan, revised, late)
    else:
        _replace_step(revised, late)
    if session.pending is not None:
        if adaptive_mode.exceeds_max_items(plan, revised, session.pending):
            reason = adaptive_mode.rules_met(plan, revised, revised.log) or "max_items"
            return step_commits.close_revision(service, plan, session, revised, reason)
        return step_commits.save_revision(service, plan, session, revised)
    amendment = {field: control[field] for field in ("action", "position", "reason", "by", "at")}
    amendment |= _reissue_result(plan, revised)
    revised.amendment_bytes = orjson.dumps([*session.amendments, amendment])
    return step_commits.save_revision(service, plan, session, revised, "corrected")


def _encode_answer(late: Record) -> bytes:
    return b"" if late["answer"] is None else orjson.dumps(late["answer"])


def _replace_step(session: Session, late: Record) -> None:
    """The running estimates stay as they were, since they explain which items came next."""
    log, lines, index = session.log.copy(), session.answer_lines.split(b"\n"), late["position"] - 1
    log["score"][index] = late["score"]
    log["flags"][index] ^= TIMED_OUT
    lines[index] = _encode_answer(late)
    session.log_bytes, session.answer_lines = log.tobytes(), b"\n".join(lines)


def _append_step(plan: Plan, session: Session, late: Record) -> None:
    """For the item that was pending when the test's time expired."""
    assert session.ending is not None
    session.ending = {key: value for key, value in session.ending.items() if key != "unanswered"}
    flags = PRETEST if adaptive_mode.is_trial_item(plan, late["item"]) else 0
    known = (late["item"], late["score"], flags, session.withdrawal_count)
    earlier_steps, (theta, se, _) = session.log_bytes, session.latest
    session.log_bytes = earlier_steps + PACKED_STEP.pack(*known, theta, se, late["at"])
    if not plan.practice:
        theta, se, *_ = adaptive_mode.scored_turn(plan, session, session.log)
        session.log_bytes = earlier_steps + PACKED_STEP.pack(*known, theta, se, late["at"])
    session.answer_lines += _encode_answer(late) + b"\n"
    timer = session.timer
    seconds = round(timer.elapsed - timer.item_start, 3)
    session.timer = timer._replace(durations=[*timer.durations, seconds])


def _reissue_result(plan: Plan, session: Session) -> Record:
    assert session.ending is not None
    reason, log = session.ending["reason"], session.log
    if not plan.practice:
        # With this answer a stop rule may hold, and then no item is unreached.
        withdrawal_count = session.ending["withdrawals"]
        reason = adaptive_mode.scored_turn(plan, session, log, withdrawal_count).stop or reason
    assessment = adaptive_mode.assess_ending(plan, session, log, reason, session.unanswered)
    # The new penalty must not bring in an item that has been dropped since the ending.
    faulty = set(session.withdrawn()).difference(session.unreached)
    unreached = [serial for serial in assessment.unreached if serial not in faulty]
    assessment = assessment._replace(unreached=unreached)
    issued = adaptive_mode.issue_result(
        plan, session, log, session.compute_corrected_scores(), assessment
    )
    return {**issued, "result": {**issued["result"], "corrected": True}}
