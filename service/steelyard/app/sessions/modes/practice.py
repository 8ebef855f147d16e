"""Practice mode: a session follows its learner's rating and the items' live ones."""

from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import orjson

from steelyard.app.banks import bank_version
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.item_ratings import live_ratings
from steelyard.app.item_ratings.live_ratings import RatedBank
from steelyard.app.service import Service
from steelyard.app.sessions.modes import exclusions
from steelyard.app.sessions.modes.step_decision import Turn
from steelyard.ratings import Constants, Learner, Policy, Pool, Population, Task
from steelyard.store.keys import compute_digest
from steelyard.store.sessions import learners as store
from steelyard.store.sessions.learners import LearnerLogEntry
from steelyard.store.sessions.session_record import UNSCORED, Log, Session
from steelyard.store.sessions.session_store import CandidateList

_CHECKPOINT_EVERY = 16
# Part of a checkpoint's key. Raising it recomputes every learner from their history.
_MODEL_REVISION = 2


class _Held(NamedTuple):
    """A learner as this worker last left them. It counts only if `last` was indeed committed."""

    learner: Learner
    number: int
    last: bytes

    @property
    def nbytes(self) -> int:
        return 2000 + 350 * (len(self.learner.memories) + len(self.learner.skills))


class Course:
    """What one practice design makes of one bank version."""

    def __init__(self, plan: Plan) -> None:
        given, selection = plan.design.get("practice") or {}, plan.design["selection"]
        names = given.keys() & {field.name for field in fields(Constants)}
        self.constants = Constants(**{name: given[name] for name in names})
        self.key = compute_digest(orjson.dumps([_MODEL_REVISION, self.constants]))
        self.policy = Policy(
            selection.get("target_success") or Policy.target_success,
            selection.get("random_share") or 0.0,
            given.get("review_share", Policy.review_share),
        )
        self.pool = Pool(plan.bank.entries, given.get("skills"), plan.bank.pool.items)
        self.nbytes = self.pool.nbytes


def course_of(service: Service, plan: Plan) -> Course:
    name = f"practice:{compute_digest(orjson.dumps(plan.design))}"
    course: Course | None = plan.bank.plans.get(name)
    if course is None:
        course = plan.bank.plans[name] = Course(plan)
        bank_version.remember(service, plan.bank)
    return course


def next_turn(service: Service, plan: Plan, session: Session, log: Log, now: float) -> Turn:
    """`log` ends with the step being taken, if the session has begun."""
    course, rated = course_of(service, plan), live_ratings.of(service, plan.bank).refresh(service)
    examinee = session.head.get("examinee")
    found = load_learner(service, plan, course, examinee) if examinee else None
    learner, person = found or (Learner.new(rated.population), session.person_id)
    learned = None
    # A learner with no name has no past but this session.
    for at in range(max(len(log) - 1, 0) if examinee else 0, len(log)):
        if log["score"][at] != UNSCORED:
            entry = build_entry(course, rated, learner, person, session.id, log, at)
            entry = apply_entry(course.constants, learner, entry)
            if examinee:
                learned = session.keys.learner(examinee), entry.pack()
                held = _Held(learner, person, learned[1])
                service.contents.put((session.keys.tag, examinee, course.key), held)
    theta, se = learner.rating()
    slot_count = plan.engine.design.stop.max_items - len(log)
    if slot_count <= 0:
        return Turn(theta, se, "max_items", learned=learned)
    excluded = exclusions.list_excluded_items(plan, session)
    excluded += log["item"][log["score"] == UNSCORED].tolist()
    if enemies := plan.bank.pool.enemies:
        excluded += enemies.expand_rows(log["item"])[1].tolist()
    rng = np.random.default_rng([session.head["seed"], len(log)])
    best = course.pool.rank(
        course.constants,
        course.policy,
        learner,
        rated.live,
        now,
        rng,
        excluded,
        log["item"].tolist(),
        slot_count,
    )
    if not len(best):
        return Turn(theta, se, "bank_exhausted", learned=learned)
    return Turn(theta, se, None, CandidateList(best.astype("<i4").tobytes()), learned=learned)


def result(plan: Plan, session: Session, log: Log) -> dict[str, Any]:
    """The learner's rating as the session left it. Practice earns no band or grade."""
    counted = log[log["score"] != UNSCORED]
    highest = plan.bank.pool.items[counted["item"]].max_score
    whole = len(log) >= plan.engine.design.stop.max_items
    return {
        "status": "not_scored" if not len(counted) else "complete" if whole else "incomplete",
        "method": (plan.design.get("practice") or {}).get("method", Constants.method),
        "theta": float(counted["theta"][-1]) if len(counted) else None,
        "se": float(counted["se"][-1]) if len(counted) else None,
        **dict.fromkeys(("interval", "scaled_score", "band", "passed", "grade")),
        "scored_items": len(counted),
        "number_right": int(np.count_nonzero(counted["score"] == highest)),
        "points": int(counted["score"].sum()),
        "max_points": int(highest.sum()),
    }


def load_learner(
    service: Service, plan: Plan, course: Course, examinee: str
) -> tuple[Learner, int] | None:
    """The learner after all their answers so far, and their number; None if they have none."""
    database, keys = service.database, plan.bank.keys
    held: _Held | None = service.contents.get((keys.tag, examinee, course.key))
    known = (held.learner.answers, held.last) if held else (0, b"")
    found = store.read_log_tail(database, keys, examinee, course.key, *known)
    tail = [LearnerLogEntry.unpack(entry) for entry in found.tail]
    if held and found.is_cache_valid:
        learner, person = held.learner.copy(), held.number
    elif found.checkpoint:
        learner, person = Learner(**found.checkpoint["learner"]), found.checkpoint["number"]
    elif tail:
        learner, person = Learner.new(Population(*tail[0].before)), tail[0].learner
    else:
        return None
    for entry in tail:
        task = Task(*entry.task)
        learner.answer(course.constants, entry.item, task, entry.skills, entry.share, entry.time)
    if learner.answers >= found.saved + _CHECKPOINT_EVERY:
        state = {"learner": learner, "number": person}
        last = found.tail[-1] if tail else known[1]
        store.save_checkpoint(database, keys, examinee, course.key, state, learner.answers, last)
    return learner, person


def build_entry(
    course: Course,
    rated: RatedBank,
    learner: Learner,
    person: int,
    session_id: str,
    log: Log,
    index: int,
) -> LearnerLogEntry:
    """The history entry of step `index`, for `apply_entry`. `learner` has not yet been updated."""
    step = log[index]
    item, score, time = int(step["item"]), int(step["score"]), float(step["time"])
    rating = rated.live.mean[item], rated.live.sd[item]
    task = [round(float(value), 4) for value in course.pool.task(item, *rating)]
    share = score / int(course.pool.items[item].max_score)
    skills = course.pool.list_item_skills(item)
    seen, repeat = len(learner.memories), learner.has_seen_item(item)
    return LearnerLogEntry(
        session_id, index + 1, person, seen, item, repeat, score, share, time, task, skills
    )


def apply_entry(constants: Constants, learner: Learner, entry: LearnerLogEntry) -> LearnerLogEntry:
    """Update `learner`, and return `entry` with the forecast and the ratings before and after."""
    before, task = list(learner.rating()), Task(*entry.task)
    expected = learner.answer(constants, entry.item, task, entry.skills, entry.share, entry.time)
    after = [round(value, 4) for value in learner.rating()]
    return entry._replace(expected=round(expected, 4), before=before, after=after)
