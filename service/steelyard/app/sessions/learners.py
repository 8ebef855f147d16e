"""Reading a learner: where they stand, what they have mastered, and what they have answered."""

from typing import Any

import numpy as np

from steelyard.app.banks import bank_queries
from steelyard.app.designs import definitions
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.item_ratings import live_ratings
from steelyard.app.pagination import Page, offset
from steelyard.app.service import Service
from steelyard.app.sessions.modes import practice
from steelyard.app.timestamps import rfc3339
from steelyard.errors import Conflict, NotFound
from steelyard.ratings import Normal
from steelyard.store.sessions import learners as store


def view(service: Service, tenant: str, test: str, examinee: str) -> dict[str, Any]:
    """The learner now, under the test's constants. Their answers to all the bank's tests count."""
    plan = _plan(service, tenant, test)
    course, now = practice.course_of(service, plan), service.clock()
    found = practice.load_learner(service, plan, course, examinee)
    if found is None:
        raise _unknown(plan, examinee)
    learner, pool = found[0], course.pool
    live = live_ratings.of(service, plan.bank).refresh(service).live
    item = np.flatnonzero(pool.offered)
    rated = Normal(live.mean[item], live.sd[item])
    chance, memory = pool.predict_probabilities(course.constants, learner, item, rated, now)
    due = (memory.answers > 0) & (chance <= course.policy.target_success)
    size, expected, due_count = (
        pool.sum_by_skill(item, x) for x in (np.ones(len(item)), chance, due)
    )

    def skill(name: str) -> dict[str, Any]:
        tag, _, value = name.partition("\n")
        theta, se = learner.estimate_skill_ability(course.constants, name, now)
        at = pool.numbers.get(name, 0)
        return {
            "tag": tag,
            "value": value,
            "theta": theta,
            "se": se,
            "answers": int(learner.skills[name][2]),
            "mastery": float(expected[at] / size[at]) if at and size[at] else None,
            "due": int(due_count[at]) if at else 0,
            "last_answered_at": rfc3339(learner.skills[name][3]),
        }

    return {
        "examinee": examinee,
        "ability": _level(*learner.rating()),
        "answers": learner.answers,
        "items_seen": len(learner.memories),
        "due": int(due.sum()),
        "last_answered_at": rfc3339(learner.ability[3]),
        "skills": [skill(name) for name in sorted(learner.skills)],
    }


def history(
    service: Service, tenant: str, test: str, examinee: str, cursor: str | None, limit: int
) -> Page:
    plan, start = _plan(service, tenant, test), offset(cursor)
    entries, total = store.read_history_page(
        service.database, plan.bank.keys, examinee, start, limit
    )
    if not total:
        raise _unknown(plan, examinee)
    # A test that is pinned to an old version does not know the newest items.
    items = bank_queries.get(service, tenant, plan.bank.name).entries
    answers = [
        {
            "session": entry.session,
            "position": entry.position,
            "item": items[entry.item]["id"],
            "score": entry.score,
            "answered_at": rfc3339(entry.time),
            "repeat": entry.repeat,
            "expected": entry.expected,
            "ability": _level(*entry.after),
        }
        for entry in entries
    ]
    return Page(answers, str(start + limit) if start + limit < total else None)


def _plan(service: Service, tenant: str, test: str) -> Plan:
    plan = definitions.current_plan(service, tenant, test)
    if not plan.practice:
        raise Conflict(f"The test {test!r} is not in practice mode, so it follows no learners.")
    return plan


def _unknown(plan: Plan, examinee: str) -> NotFound:
    return NotFound(f"{examinee!r} has not practised on the bank {plan.bank.name!r}.")


def _level(theta: float, se: float) -> dict[str, float]:
    return {"theta": theta, "se": se}
