"""What an examinee's token may see and do.

Nothing here gives out an item's id, a parameter, a coming item or the running ability. A key is
shown only in practice, and only for the item just answered.
"""

import hmac
from typing import Any, Literal, NamedTuple

import numpy as np

from steelyard.adaptive.design import Design
from steelyard.adaptive.scoring.reporting_scale import compute_scaled_score
from steelyard.app.auth import rate_limits
from steelyard.app.banks import bank_version, key_sharing
from steelyard.app.designs import compiled_tests
from steelyard.app.player import player_clock, sound_plays
from steelyard.app.service import Service
from steelyard.app.sessions import late_answers, lifecycle, session_views
from steelyard.app.sessions.lifecycle import Response, Sitting
from steelyard.app.sessions.modes import adaptive_mode
from steelyard.app.sessions.timing import timers, windows
from steelyard.errors import Conflict, Forbidden, InvalidInput, NotFound
from steelyard.schemas.sessions import MAX_ANSWER
from steelyard.store.sessions import plays
from steelyard.store.sessions.session_record import (
    SKIPPED,
    TIMED_OUT,
    UNANSWERED,
    UNSCORED,
    WITHDRAWN,
    Session,
)

RESULT_SECONDS = 3_600
# A smaller item arrives within the grace period, even on a slow link.
_MIN_DOWNLOAD_BYTES = 8_000

type View = Literal["closed", "start", "question", "paused", "finished"]


class AnswerError(InvalidInput):
    """The form holds no usable answer. The page words `code` in the examinee's language."""

    def __init__(self, code: Literal["empty", "too_long", "no_option", "several_options"]) -> None:
        super().__init__(f"The answer was rejected with code={code!r}.")
        self.code = code


class Question(NamedTuple):
    """`plays_left` is None unless the item has a sound with `max_plays`."""

    position: int
    content: dict[str, Any]
    plays_left: int | None


class LengthBound(NamedTuple):
    max_length: int
    is_fixed: bool


class Feedback(NamedTuple):
    """`content` is whole, with its options in the order shown. `answer` is None after a skip."""

    position: int
    right: bool
    answer: Any
    content: dict[str, Any]


def find_sitting(service: Service, ticket: str) -> Sitting:
    """Return the stored session of a ticket, `ID.TOKEN`. Time limits are not applied."""
    session_id, _, token = ticket.partition(".")
    session = lifecycle.find(service, session_id)
    if session is None or not hmac.compare_digest(token.encode(), session.head["token"].encode()):
        raise NotFound("The ticket matches no session.")
    return Sitting(compiled_tests.of(service, session), session)


def check_access(service: Service, sitting: Sitting, is_background: bool) -> None:
    """A ticket is rate limited, and expires RESULT_SECONDS after its session has ended.

    Background requests have a limit of their own, so that they cannot block an answer.
    """
    session_id = sitting.session.id
    rate_limits.check(service, f"{session_id}:background" if is_background else session_id)
    if timers.get_seconds_since_end(service, *sitting) > RESULT_SECONDS:
        raise Forbidden("The session has ended and its ticket has expired.")


def resume(service: Service, session: Session) -> Sitting:
    return lifecycle.resume(service, session.head["tenant"], session.id)


def get_view(service: Service, sitting: Sitting) -> View:
    """Return the page that the session is on. Only "question" may reveal the pending item."""
    if windows.find_closure(service, *sitting):
        return "closed"
    if sitting.session.ending is not None:
        return "finished"
    if timers.read_clock(service, *sitting).status == "paused":
        return "paused"
    return "start" if player_clock.needs_start_page(sitting) else "question"


def open_view(service: Service, sitting: Sitting) -> View:
    """Like `get_view`, but start the clocks if the pending item is about to be shown."""
    if get_view(service, sitting) == "question":
        player_clock.open_item(service, sitting)
    return get_view(service, sitting)


def get_open_content(service: Service, sitting: Sitting, position: int) -> dict[str, Any] | None:
    """Return the visible content of the item at `position`, or None unless it is being shown."""
    session = sitting.session
    if session.pending is None or position != session.length + 1:
        return None
    if get_view(service, sitting) != "question":
        return None
    return _shown(service, sitting, session.pending, position)


def load_question(service: Service, sitting: Sitting) -> Question:
    """Return the item that `open_view` opened, and hold the clocks while a large one loads."""
    session = sitting.session
    position = session.length + 1
    content = get_open_content(service, sitting, position)
    assert content is not None
    options = (option["text"] for option in content.get("options", ()))
    byte_count = sum(map(len, (content["stem"], content.get("passage", ""), *options)))
    if sitting.plan.timing and byte_count >= _MIN_DOWNLOAD_BYTES:
        player_clock.start_download(service, sitting, "page", byte_count)
    plays_left = None
    if max_plays := content.get("audio", {}).get("max_plays"):
        counted = plays.read_plays(service.database, session)
        plays_left = sound_plays.count_remaining_plays(session, counted, max_plays)
    return Question(position, content, plays_left)


def compute_length_bound(sitting: Sitting) -> LengthBound:
    plan, session = sitting
    log, stop = session.log, plan.engine.design.stop
    max_length = stop.max_items
    if not plan.practice:
        # Trial items are counted like the rest, or the total would give them away.
        replaced = np.count_nonzero((log["flags"] & UNANSWERED != 0) & (log["score"] == UNSCORED))
        max_length = min(max_length + plan.trial_items + int(replaced), len(plan.bank.entries))
    is_fixed = plan.practice or not (plan.trial_items or stop.may_end_early)
    return LengthBound(max(max_length, session.length + 1), is_fixed)


def last_outcome(session: Session) -> str | None:
    """Why the item before the pending one went by without the examinee's doing."""
    flags = session.log["flags"][-1] if session.length else 0
    return "timed_out" if flags & TIMED_OUT else "withdrawn" if flags & WITHDRAWN else None


def list_expired_positions(session: Session) -> list[int]:
    """Return the positions whose time expired and that have no late answer yet."""
    indices: list[int] = np.flatnonzero(session.log["flags"] & TIMED_OUT).tolist()
    if late_answers.get_expired_item(session) is not None:
        indices.append(session.length)
    late_positions = {late["position"] for late in session.late_answers}
    return [index + 1 for index in indices if index + 1 not in late_positions]


def get_late_status(session: Session, position: int | None = None) -> str | None:
    """Describe the unaccepted late answer at `position`, by default the last one that closed."""
    if position is None:
        position = session.length + (late_answers.get_expired_item(session) is not None)
    late = late_answers.get_late_answer(session, position)
    if late is None or "accepted_after" in late:
        return None
    return "unreadable" if late["score"] is None else "late"


def answer(service: Service, sitting: Sitting, position: int, given: list[str] | None) -> None:
    """`given` is the typed text, or the places (from 1) of the chosen options. None skips."""
    plan, session = sitting
    expired_item = late_answers.get_expired_item(session)
    if position == session.length + 1 and session.pending is not None:
        if open_view(service, sitting) != "question":
            raise Conflict(f"The item at position={position} is not being shown.")
        serial = session.pending
    elif 1 <= position <= session.length:
        serial = int(session.log["item"][position - 1])
    elif position == session.length + 1 and expired_item is not None:
        serial = expired_item  # `sessions.respond` stores a late answer and raises Conflict
    else:
        raise Conflict("That question is not open.")
    content = _shown(service, sitting, serial, position)
    if content is None:
        raise Conflict("That question cannot be answered on this page.")
    meant = None if given is None else _meant(content, given)
    response = Response(plan.bank.entries[serial]["id"], position, None, meant, given is None)
    lifecycle.respond(service, session.head["tenant"], session.id, response, session)


def _meant(content: dict[str, Any], given: list[str]) -> str | list[str]:
    if "options" not in content:
        text = " ".join(given).strip()
        if not text:
            raise AnswerError("empty")
        if len(text) > MAX_ANSWER:
            raise AnswerError("too_long")
        return text
    ids = {str(place): option["id"] for place, option in enumerate(content["options"], 1)}
    if not given or not ids.keys() >= set(given):
        raise AnswerError("no_option")
    if content["type"] == "choice" and len(set(given)) > 1:
        raise AnswerError("several_options")
    chosen = [ids[place] for place in given]
    return chosen[0] if content["type"] == "choice" and len(chosen) == 1 else chosen


def _shown(service: Service, sitting: Sitting, serial: int, position: int) -> dict[str, Any] | None:
    content = bank_version.content(service, sitting.plan.bank, serial)
    return content and session_views.shown_content(sitting.session, content, position)


def feedback(service: Service, sitting: Sitting, position: int) -> Feedback | None:
    plan, session = sitting
    if not plan.practice or not position or position != session.length:
        return None
    step = session.log[-1]
    content = bank_version.content(service, plan.bank, int(step["item"]))
    if content is None or step["flags"] & (TIMED_OUT | WITHDRAWN):
        return None
    if key_sharing.is_key_withheld(service, plan.bank, plan.name, plan.design, int(step["item"])):
        return None  # "right" or "not right" would also reveal the key
    whole = dict(content.whole)
    if options := session_views.shown_content(session, content, position).get("options"):
        by_id = {option["id"]: option for option in whole["options"]}
        whole["options"] = [by_id[option["id"]] for option in options]
    return Feedback(position, bool(step["score"] > 0), session.answers[-1], whole)


def describe_outcome(service: Service, sitting: Sitting) -> dict[str, Any]:
    """As much of a finished session's result as its design lets the examinee see."""
    plan, session = sitting
    assert session.ending is not None
    result, allowed = session.result or {}, plan.design["show_result"]
    status = result["status"]
    shown = {"status": status, "reason": session.ending["reason"]}
    if plan.practice and status != "void":
        counts = _count_right_answers(service, sitting) if allowed == "score" else {}
        return shown | {"status": "practice"} | counts
    if status == "not_scored" and _is_unscorable(sitting):
        return shown | {"status": "unscorable"}
    shown["unreached_items"] = result.get("unreached_items")
    if status != "complete" or allowed == "nothing":
        return shown
    shown |= {"passed": result.get("passed"), "corrected": result.get("corrected")}
    shown["band"] = (result.get("band") or {}).get("name")
    if allowed == "score":
        fields = ("scaled_score", "scaled_interval", "near_cut", "subscores")
        shown |= {field: result.get(field) for field in fields}
        shown["confidence"] = plan.engine.design.report.confidence
        shown["scale"] = _describe_scale(plan.engine.design)
    return shown


def _count_right_answers(service: Service, sitting: Sitting) -> dict[str, int]:
    """Items with a withheld key are excluded, because the count would reveal their verdicts."""
    plan, session = sitting
    scores = session.compute_corrected_scores()
    is_scored = scores != UNSCORED
    serials, scores = session.log["item"][is_scored], scores[is_scored]
    is_right: list[bool] = (scores == plan.bank.pool.items[serials].max_score).tolist()
    verdicts = [
        verdict
        for serial, verdict in zip(serials.tolist(), is_right, strict=True)
        if not key_sharing.is_key_withheld(service, plan.bank, plan.name, plan.design, serial)
    ]
    counts = {"answered": len(verdicts), "right": sum(verdicts)} if verdicts else {}
    return counts | {"withheld_count": len(is_right) - len(verdicts)}


def _is_unscorable(sitting: Sitting) -> bool:
    """Whether a `not_scored` session had no item to score, whatever its examinee did."""
    plan, session = sitting
    assert session.ending is not None
    if not plan.bank.pool.size:
        return True
    has_missed_item = bool(np.any(session.log["flags"] & (SKIPPED | TIMED_OUT)))
    ended_early = session.ending["reason"] in ("time_limit", *adaptive_mode.EARLY_ENDINGS)
    return not (has_missed_item or ended_early)


def _describe_scale(design: Design) -> dict[str, Any]:
    """Return the scale's bounds and cuts, and the population's mean and mean +- SD on it."""
    report, (mean, sd) = design.report, design.population
    band_scores = (compute_scaled_score(report, cut) for cut in report.band_cuts)
    return {
        "min": report.scale.min,
        "max": report.scale.max,
        "mean": compute_scaled_score(report, mean),
        "typical_range": [compute_scaled_score(report, theta) for theta in (mean - sd, mean + sd)],
        "pass_mark": None if report.cut is None else compute_scaled_score(report, report.cut),
        "bands": list(zip(report.band_names[1:], band_scores, strict=True)),
    }
