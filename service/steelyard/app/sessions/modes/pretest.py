"""Inserting unscored pretest (`trial`) items among a test's scored ones."""

import numpy as np

from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.item_ratings import live_ratings
from steelyard.app.item_ratings.live_ratings import RatedBank
from steelyard.app.service import Service
from steelyard.app.sessions.modes import exclusions
from steelyard.app.sessions.modes.step_decision import Turn
from steelyard.irt.arrays import Bools, Ints
from steelyard.ratings import Normal, rank_pretest_items
from steelyard.ratings.trials import compute_pretest_probability, sample_candidates
from steelyard.store.sessions.session_record import PRETEST, Log, Session
from steelyard.store.sessions.session_store import CandidateList

# A pretest item may reach this many times its even share of examinees, whatever the test's cap.
_EXPOSURE_FACTOR = 2


def next_turn(service: Service, plan: Plan, session: Session, log: Log, scored: Turn) -> Turn:
    """The scored turn, or a pretest item before it. The estimate is unchanged."""
    rated = live_ratings.of(service, plan.bank)
    administered: list[int] = log["item"].tolist()
    pretested: list[int] = log["item"][log["flags"] & PRETEST != 0].tolist()
    slot_count = plan.trial_items - len(pretested)
    if (
        slot_count > 0
        and len(rated.trials)
        and not scored.fixed
        and scored.stop != "too_many_missed"
    ):
        excluded = {*pretested, *_find_enemies(plan, administered)}
        excluded.update(exclusions.list_excluded_items(plan, session))
        # The testlet of the last item goes on, or its scored part has just ended.
        if administered and (members := rated.testlets.list_members(administered[-1], excluded)):
            if not pretested or pretested[-1] != administered[-1]:
                return _offer_member(rated.refresh(service), scored, members, slot_count, excluded)
            if (serial := rated.testlets.find_next_member(pretested[-1], excluded)) is not None:
                return _offer_item(scored, serial)
        rng = np.random.default_rng([session.head["seed"], len(log)])
        scored_count = len(administered) - len(pretested)
        remaining = _estimate_remaining_items(plan, scored, scored_count)
        if rng.random() < compute_pretest_probability(slot_count, scored_count, remaining):
            excluded.update(*map(rated.testlets.list_members, administered))
            pool = _sample_candidates(plan, rated, scored, excluded, slot_count, rng)
            if len(pool):
                rated.refresh(service)
                return _offer_ranked(plan, rated, scored, pool, excluded, slot_count, rng)
    return _without(scored, _find_enemies(plan, pretested))


def _estimate_remaining_items(plan: Plan, scored: Turn, scored_count: int) -> float:
    """Extrapolate the information per item so far to the target SE."""
    if scored.stop is not None:
        return 0
    stop, active_count = plan.engine.design.stop, plan.bank.pool.size
    maximum = min(stop.max_items, active_count) - scored_count
    if not stop.se or not scored_count:
        return float(maximum)
    gained = max(scored.se**-2 - plan.bank.population[1] ** -2, 0.05 * scored_count)
    estimate = (stop.se**-2 - scored.se**-2) * scored_count / gained
    minimum = stop.get_required_length(active_count) - scored_count
    return float(min(max(estimate, minimum), maximum))


def _sample_candidates(
    plan: Plan,
    rated: RatedBank,
    scored: Turn,
    excluded: set[int],
    slot_count: int,
    rng: np.random.Generator,
) -> Ints:
    """Pretest items that may start a testlet, or stand alone, at this position."""
    # A testlet with active items may still be selected until the scored part has stopped.
    pool = sample_candidates(rated.trials if scored.stop else rated.independent_trials, rng)
    pool = pool[~np.isin(pool, list(excluded))]
    sizes = rated.testlets.sizes[pool]
    # A testlet larger than `trial_items` never fits, and would otherwise get no responses.
    fits: Bools = (sizes <= slot_count) | (sizes > plan.trial_items)
    return pool[fits] if fits.any() else pool


def _offer_item(scored: Turn, serial: int) -> Turn:
    return Turn(scored.theta, scored.se, None, CandidateList(np.array([serial], "<i4").tobytes()))


def _offer_member(
    rated: RatedBank, scored: Turn, members: list[int], slot_count: int, excluded: set[int]
) -> Turn:
    """Start a testlet's pretest items so that the least precisely rated one is among them."""
    least_precise = members[int(rated.live.sd[members].argmax())]
    return _offer_item(
        scored, rated.testlets.find_first_member(least_precise, excluded, slot_count)
    )


def _offer_ranked(
    plan: Plan,
    rated: RatedBank,
    scored: Turn,
    pool: Ints,
    excluded: set[int],
    slot_count: int,
    rng: np.random.Generator,
) -> Turn:
    cap = min(1.0, max(plan.engine.cap, _EXPOSURE_FACTOR * plan.trial_items / len(rated.trials)))
    # Before any scored response, a point estimate has no value yet.
    has_estimate = np.isfinite(scored.theta) and scored.se < 10
    theta, se = (scored.theta, scored.se) if has_estimate else rated.population

    def build_offer(serials: Ints, cap: float) -> CandidateList:
        difficulty = Normal(rated.live.mean[serials], rated.live.sd[serials])
        best = rank_pretest_items(
            rated.items[serials], difficulty, theta, se, rated.rule.random_share, rng
        )
        first_members = dict.fromkeys(
            rated.testlets.find_first_member(serial, excluded, slot_count)
            for serial in serials[best].tolist()
        )
        return CandidateList(np.array(list(first_members), "<i4").tobytes(), cap)

    def reselect(at_limit: list[int]) -> CandidateList:
        capped = set(at_limit).union(*map(rated.testlets.list_members, at_limit))
        available = pool[~np.isin(pool, list(capped))]
        return build_offer(available, cap) if len(available) else build_offer(pool, 1.0)

    return Turn(scored.theta, scored.se, None, build_offer(pool, cap), reselect)


def _find_enemies(plan: Plan, serials: list[int]) -> set[int]:
    """An enemy in a scored testlet is represented by the testlet's first item, as in selection."""
    pool = plan.bank.pool
    if not pool.enemies or not serials:
        return set()
    return set(pool.first_item_index[pool.enemies.expand_rows(np.array(serials))[1]].tolist())


def _without(scored: Turn, barred: set[int]) -> Turn:
    """Pass over the enemies of trial items already given, if anything else can be offered."""
    reoffer = scored.reoffer
    if not barred or scored.offer is None or reoffer is None:
        return scored

    def again(at_limit: list[int]) -> CandidateList:
        offer = reoffer([*at_limit, *barred])
        # A forced offer heeds neither list, and the cap must give way before an enemy does.
        return reoffer([*barred])._replace(forced=True) if offer.forced and at_limit else offer

    clash = barred.intersection(np.frombuffer(scored.offer.candidates, "<i4").tolist())
    return scored._replace(offer=again([]) if clash else scored.offer, reoffer=again)
