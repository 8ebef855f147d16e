"""Runs the engine on a stored session: its next turn, and its result."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelyard.adaptive import STOP_REASONS, Sessions
from steelyard.adaptive.unreached import record_unreached_items
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.service import Service
from steelyard.app.sessions.modes import exclusions, practice, pretest
from steelyard.app.sessions.modes.step_decision import Turn
from steelyard.pacing import yielding
from steelyard.store.banks.bank_store import WITHDRAWAL
from steelyard.store.records import Record
from steelyard.store.sessions.session_record import (
    PRETEST,
    SKIPPED,
    TIMED_OUT,
    UNSCORED,
    Log,
    Session,
)
from steelyard.store.sessions.session_store import CandidateList

# Ways to end that the examinee can bring about at will, so they earn no band or grade.
EARLY_ENDINGS = ("finished_early", "abandoned", "too_many_missed", "voided")


def next_turn(service: Service, plan: Plan, session: Session, log: Log, now: float) -> Turn:
    """`log` ends with the step being taken, whose estimate is not filled in yet."""
    if plan.practice:
        return practice.next_turn(service, plan, session, log, now)
    turn = scored_turn(plan, session, log)
    if plan.trial_items:
        return pretest.next_turn(service, plan, session, log, turn)
    return turn


def scored_turn(
    plan: Plan, session: Session, log: Log, withdrawal_count: int | None = None
) -> Turn:
    """`withdrawal_count` limits the bank's withdrawals to those of an earlier time."""
    engine, scores = plan.engine, session.compute_scores(log, withdrawal_count)
    state = _resume(plan, session, log, scores, session.withdrawn(withdrawal_count))
    step = engine.step(state)
    theta, se, stop = float(step.theta[0]), float(step.se[0]), int(step.stop[0])
    if stop:
        return Turn(theta, se, STOP_REASONS[stop])
    if plan.design["missed"] == "ignored" and _ignored(log) >= engine.design.stop.max_items:
        return Turn(theta, se, "too_many_missed")
    if step.fixed[0]:
        return Turn(theta, se, None, CandidateList(_packed(step.candidates[0])), fixed=True)
    caps = engine.cap, engine.range_cap, int(step.ranges[0])
    offer = CandidateList(_packed(step.candidates[0]), *caps, form=state.pack_form())

    def reoffer(at_limit: list[int]) -> CandidateList:
        candidates, forced = engine.reselect(state, np.array(at_limit, dtype=np.int64))
        return CandidateList(_packed(candidates[0]), *caps, bool(forced[0]), state.pack_form())

    return Turn(theta, se, None, offer, reoffer)


def is_trial_item(plan: Plan, item: int) -> bool:
    return not plan.practice and plan.bank.entries[item].get("status") == "trial"


def exceeds_max_items(plan: Plan, session: Session, item: int) -> bool:
    """Whether a score for `item`, which has none yet, would be one more than `max_items`."""
    if plan.practice or is_trial_item(plan, item):
        return False
    is_scored = (session.compute_corrected_scores() != UNSCORED) & (
        session.log["flags"] & PRETEST == 0
    )
    return int(np.count_nonzero(is_scored)) >= plan.engine.design.stop.max_items


def rules_met(plan: Plan, session: Session, log: Log) -> str | None:
    """The stop rule that holds while an item is pending: a trial item, or after an acceptance."""
    has_accepted_answer = any("accepted_after" in late for late in session.late_answers)
    if plan.practice or not (plan.trial_items or has_accepted_answer) or not len(log):
        return None
    return scored_turn(plan, session, log).stop


class Assessment(NamedTuple):
    """What an ending decides once: the status, and the serials of the items scored as 0."""

    complete: bool
    unreached: list[int]


def assess_ending(
    plan: Plan, session: Session, log: Log, reason: str, unanswered: int | None
) -> Assessment:
    """`unanswered` is the item that was pending when the session ended."""
    if plan.practice:
        return Assessment(True, [])  # its result derives the status from the log
    withdrawal_count = None if session.ending is None else session.ending["withdrawals"]
    withdrawn = session.withdrawn(withdrawal_count)
    state = _resume(plan, session, log, session.compute_scores(log, withdrawal_count), withdrawn)
    if reason != "time_limit":
        return Assessment(_is_complete(plan, session, log, state, reason, withdrawn), [])
    # An answer whose item was withdrawn afterwards still counts towards complete_after.
    counted = int(np.count_nonzero((log["score"] != UNSCORED) & (log["flags"] & PRETEST == 0)))
    if plan.timing.get("unreached") != "wrong":
        return Assessment(counted >= plan.timing.get("complete_after", math.inf), [])
    if counted < plan.timing.get("complete_after", 1):
        return Assessment(False, [])
    if unanswered is not None and (unanswered in withdrawn or is_trial_item(plan, unanswered)):
        unanswered = None
    unreached = list(yielding(record_unreached_items(plan.engine, state, unanswered)))
    final_reason = str(STOP_REASONS[int(plan.engine.step(state).stop[0])])
    return Assessment(_is_complete(plan, session, log, state, final_reason, withdrawn), unreached)


def issue_result(
    plan: Plan, session: Session, log: Log, scores: NDArray[np.int8], assessment: Assessment
) -> Record:
    """The fields of an ending or an amendment from which `recompute_result` can work."""
    issued: Record = {"result": _compute_result(plan, session, log, scores, assessment)}
    return {**issued, "unreached": assessment.unreached} if assessment.unreached else issued


def recompute_result(
    plan: Plan, session: Session, scores: NDArray[np.int8], unreached: list[int]
) -> dict[str, Any]:
    """The result of a finished session with these `scores` for its steps and this penalty.

    A correction is not the examinee's doing, so it does not change the status.
    """
    assert session.ending is not None
    accepted = [amendment for amendment in session.amendments if amendment["action"] == "accept"]
    issued = accepted[-1] if accepted else session.ending
    assessment = Assessment(issued["result"]["status"] == "complete", unreached)
    return _compute_result(plan, session, session.log, scores, assessment)


def _compute_result(
    plan: Plan, session: Session, log: Log, scores: NDArray[np.int8], assessment: Assessment
) -> dict[str, Any]:
    if plan.practice:
        counted_log = log.copy()
        counted_log["score"] = scores
        return practice.result(plan, session, counted_log)
    complete, unreached = assessment
    state = _resume(plan, session, log, scores, [])
    answered = _describe_result(plan, session, state, complete)
    if not unreached or answered["status"] == "not_scored":
        return answered
    for item in yielding(unreached):
        plan.engine.record(state, [item], [0])
    return {
        **_describe_result(plan, session, state, complete),
        # The penalty is no evidence of how the examinee responds.
        **{field: answered[field] for field in ("scored_items", "person_fit")},
        "unreached_items": len(unreached),
        "unpenalized": {"theta": answered["theta"], "se": answered["se"]},
    }


def _describe_result(
    plan: Plan, session: Session, state: Sessions, complete: bool
) -> dict[str, Any]:
    prior = session.head.get("prior")
    (scored,) = plan.engine.result(state, complete=complete, prior=prior and tuple(prior))
    status = "not_scored" if not state.scored[0] else "complete" if complete else "incomplete"
    del scored["complete"], scored["stop_reason"]  # the status and the session say so
    return {"status": status, **scored}


def _is_complete(
    plan: Plan, session: Session, log: Log, state: Sessions, reason: str, withdrawn: list[int]
) -> bool:
    stop, counted = plan.engine.design.stop, int(state.scored[0])
    if reason in EARLY_ENDINGS:
        return False
    if _ignored(log) and not plan.engine.blueprint_met(state)[0]:
        return False  # or skipping would be a way around a required topic
    passed_over = bool(_ignored(log) or session.head.get("seen"))
    counted += _count_lost_items(plan, state, withdrawn)
    if stop.has_default_minimum:  # a small bank is not the examinee's doing
        return counted >= stop.min_items or not passed_over
    if plan.design["stop"].get("min_items"):
        return counted >= get_required_length(plan, session.withdrawal_bytes)
    # With no least length named, a test must not end short for want of items passed over.
    ran_out = reason in ("bank_exhausted", "max_items") and counted < stop.max_items
    return not (ran_out and passed_over)


def get_required_length(plan: Plan, withdrawal_bytes: bytes) -> int:
    """`min_items`, or the whole of a bank version that withdrawals have left smaller than that."""
    pool, min_items = plan.bank.pool, plan.engine.design.stop.min_items
    withdrawals = WITHDRAWAL.iter_unpack(withdrawal_bytes)
    serials = {serial for serial, since in withdrawals if since <= plan.bank.version}
    inactive_count = sum(not pool.active[serial] for serial in serials)
    return pool.size if 0 < min_items - pool.size <= inactive_count else min_items


def _count_lost_items(plan: Plan, state: Sessions, withdrawn: list[int]) -> int:
    """The active items that `withdrawn` has kept from being scored, with the rest of their sets."""
    if not withdrawn:
        return 0
    pool, given = plan.bank.pool, state.items[0]
    serials = [serial for serial in withdrawn if serial < len(pool.ids)]
    is_lost = pool.active & np.isin(pool.first_item_index, pool.first_item_index[serials])
    is_lost[given[~np.isin(given, serials)]] = False
    is_lost[given[state.scores[0] != UNSCORED]] = False
    return int(np.count_nonzero(is_lost))


def _ignored(log: Log) -> int:
    missed = (log["flags"] & (SKIPPED | TIMED_OUT) != 0) & (log["flags"] & PRETEST == 0)
    return int(np.count_nonzero(missed & (log["score"] == UNSCORED)))


def _resume(
    plan: Plan, session: Session, log: Log, scores: NDArray[np.int8], withdrawn: list[int]
) -> Sessions:
    head, items = session.head, log["item"]
    if plan.trial_items:
        scored = log["flags"] & PRETEST == 0
        items, scores = items[scored], scores[scored]
    excluded = exclusions.list_excluded_items(plan, session, withdrawn)
    return plan.engine.resume(
        np.array([head["seed"]], dtype=np.uint64),
        np.array([head.get("start", np.nan)]),
        items.astype(np.intp)[None],
        scores.astype(np.intp)[None],
        np.array([excluded]) if excluded else None,
        [session.form],
    )


def _packed(candidates: NDArray[Any]) -> bytes:
    return candidates.astype("<i4", copy=False).tobytes()
