"""Turning finished sessions into evidence about their items.

A test's examinee is measured by its scored items, at their frozen values. In practice, or in a
test made mostly of trial items, there are only live ratings to measure by. Those answers also go
to the window from which the scale is refitted.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

import numpy as np

from steelyard.app.banks import bank_version
from steelyard.app.designs import compiled_tests
from steelyard.app.item_ratings import live_ratings
from steelyard.app.item_ratings.live_ratings import RatedBank
from steelyard.app.service import Service
from steelyard.irt.arrays import Bools, Ints
from steelyard.ratings import Normal, ResponseLog
from steelyard.ratings.elo import count_previous_occurrences
from steelyard.ratings.evidence import Evidence, encode_cells, estimate_leave_one_out_abilities
from steelyard.ratings.scale import EARLY_RESPONSE_COUNT
from steelyard.store.banks import ratings as store
from steelyard.store.banks.ratings import NOT_COUNTED, Receipt, Update
from steelyard.store.sessions import learners
from steelyard.store.sessions.session_record import UNSCORED, Session

# With this many scored answers, trial items add too little to an ability to be worth their risk.
_ENOUGH_SCORED = 15
# How far a learner may have moved since their last answer, in logits.
_CHANGE_SD = 0.3


class ScoredResponses(NamedTuple):
    """A session's usable responses, at the log indices `steps`.

    `person` is the same in all sessions of one learner.
    """

    session_id: str
    steps: Ints
    item: Ints
    score: Ints
    person: int
    prior: tuple[float, float]
    early: Bools


def weigh(service: Service, rated: RatedBank, sessions: Sequence[Session]) -> tuple[Update, Ints]:
    """The update, and the item of each answer whose rating selection follows."""
    tests: dict[str, list[ScoredResponses]] = defaultdict(list)
    floating = []
    for session in sessions:
        in_practice = compiled_tests.is_practice_session(service, session)
        responses = extract_responses(service, rated, session)
        scored = np.count_nonzero(rated.active[responses.item])
        if not len(responses.item):
            continue
        if in_practice or scored < min(len(responses.item) / 2, _ENOUGH_SCORED):
            floating.append(responses)
        else:
            tests[session.head["uid"]].append(responses)
    update = Update()
    watched = [_weigh_test(service, rated, uid, group, update) for uid, group in tests.items()]
    if floating:
        watched.append(_weigh_floating(rated, floating, update))
    return update, np.concatenate([np.zeros(0, np.int64), *watched])


def find_current_editions(service: Service, rated: RatedBank, session: Session) -> Bools:
    """For each step, whether its item's content is unchanged since the session."""
    bank = bank_version.load(service, session.keys, session.head["bank"])
    serials: list[int] = session.log["item"].tolist()
    editions = live_ratings.editions([bank.entries[serial] for serial in serials])
    is_current: Bools = editions == rated.editions[serials]
    return is_current


def extract_responses(service: Service, rated: RatedBank, session: Session) -> ScoredResponses:
    log, in_practice = session.log, compiled_tests.is_practice_session(service, session)
    item, score = log["item"].astype(np.int64), session.compute_evidence_scores().astype(np.int64)
    usable = (score != UNSCORED) & (count_previous_occurrences(item) == 0)
    usable &= rated.in_use[item] & find_current_editions(service, rated, session)
    person, prior, seen = session.person_id, tuple(rated.population), np.arange(len(log))
    count = int(np.count_nonzero(log["score"] != UNSCORED))
    if in_practice and count and (examinee := session.head.get("examinee")):
        entries = learners.read_session_entries(
            service.database, session.keys, examinee, session.id, count
        )
        # A reopened session may have taken further steps since it was read.
        entries = [entry for entry in entries if entry.position <= len(log)]
        # An answer to an item that the learner has met before tells of memory, not of difficulty.
        usable &= np.isin(seen, [entry.position - 1 for entry in entries if not entry.repeat])
        seen[[entry.position - 1 for entry in entries]] = [entry.seen for entry in entries]
        # An entry stored with a non-finite rating holds nulls.
        if entries and entries[0].seen and all(isinstance(v, float) for v in entries[0].before):
            theta, se = entries[0].before
            person, prior = entries[0].learner, (theta, hypot(se, _CHANGE_SD))
    early = seen[usable] < EARLY_RESPONSE_COUNT
    return ScoredResponses(
        session.id,
        np.flatnonzero(usable),
        item[usable],
        score[usable],
        person,
        (prior[0], prior[1]),
        early,
    )


def _weigh_test(
    service: Service, rated: RatedBank, uid: str, sessions: list[ScoredResponses], update: Update
) -> Ints:
    """The prior is the test's own population so far: a wrong one would bias extreme items."""
    population = rated.stated_population.after(
        *store.read_moments(service.database, rated.keys, uid)
    )
    log, frozen = _log(sessions), Normal(rated.items.b, rated.items.b_sd)
    trusted = rated.active[log.item]
    ability = estimate_leave_one_out_abilities(
        rated.items, frozen, log, population.of(len(sessions)), trusted
    )
    cells = encode_cells(ability, log.score)
    update.evidence = update.evidence.add_counts(Evidence.tally(log.item, cells))
    last = np.cumsum(np.bincount(log.person)) - 1
    estimates = zip(ability.mean[last].tolist(), ability.sd[last].tolist(), strict=True)
    for (session_id, receipt), estimate in zip(
        _build_receipts(sessions, cells).items(), estimates, strict=True
    ):
        update.receipts[session_id] = receipt._replace(ability=estimate)
        update.add_ability(uid, *estimate)
    return np.compress(~trusted, log.item)


def _weigh_floating(rated: RatedBank, sessions: list[ScoredResponses], update: Update) -> Ints:
    log = _log(sessions)
    prior = Normal(*np.array([responses.prior for responses in sessions]).T)
    cells = encode_cells(
        estimate_leave_one_out_abilities(rated.items, rated.live, log, prior), log.score
    )
    update.evidence = update.evidence.add_counts(Evidence.tally(log.item, cells))
    update.receipts |= _build_receipts(sessions, cells)
    rows = np.zeros(len(cells), store.WINDOW)
    rows["person"] = np.array([responses.person for responses in sessions])[log.person]
    rows["item"], rows["edition"] = log.item, rated.editions[log.item]
    rows["score"], rows["cell"] = log.score, cells
    update.window = rows[np.concatenate([responses.early for responses in sessions])]
    return log.item


def _build_receipts(sessions: list[ScoredResponses], cells: Ints) -> dict[str, Receipt]:
    """`cells` holds those of all the sessions, end to end."""
    receipts, start = {}, 0
    for responses in sessions:
        by_step = np.full(responses.steps[-1] + 1, NOT_COUNTED)
        by_step[responses.steps] = cells[start : start + len(responses.steps)]
        receipts[responses.session_id] = Receipt(responses.person, None, by_step)
        start += len(responses.steps)
    return receipts


def _log(sessions: list[ScoredResponses]) -> ResponseLog:
    return ResponseLog(
        np.repeat(np.arange(len(sessions)), [len(responses.item) for responses in sessions]),
        np.concatenate([responses.item for responses in sessions]),
        np.concatenate([responses.score for responses in sessions]),
    )
