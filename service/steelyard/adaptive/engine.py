"""One step of a test, for a batch of sessions. The service, replay and the simulator share it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from steelyard.adaptive import exposure
from steelyard.adaptive.checks import check_design
from steelyard.adaptive.design import Design
from steelyard.adaptive.pool import Pool
from steelyard.adaptive.precision import compute_precision_limits
from steelyard.adaptive.scoring.results import build_results
from steelyard.adaptive.selection.selector import Selector
from steelyard.adaptive.selection.shadow import ShadowTest
from steelyard.adaptive.sessions import Sessions, ShadowState, block_enemies, block_items
from steelyard.adaptive.stopping import BANK_EXHAUSTED, CONTINUE, MAX_ITEMS, StopRules
from steelyard.adaptive.tracker import InterimEstimator
from steelyard.irt import Estimator, estimate
from steelyard.irt.arrays import Bools, Floats, Ints


class Step(NamedTuple):
    """For each session: its estimate, and either its stop reason or its next candidates.

    `stop` indexes STOP_REASONS; 0 means continue. `candidates` is ranked and padded with -1:
    administer the first that is under its exposure limit. Where `fixed` is true, the only candidate
    is an opening item or continues a testlet, and no limit applies. `ranges` holds the index of the
    ability range.
    """

    theta: Floats
    se: Floats
    stop: Ints
    candidates: Ints
    ranges: Ints
    fixed: Bools


class Engine:
    """A design applied to one bank version. It is immutable and holds no session state."""

    def __init__(self, pool: Pool, design: Design) -> None:
        design = exposure.fit_default_length(pool, design)
        self.pool, self.design = pool, design
        range_exposure = design.selection.range_exposure
        self.cap = exposure.compute_exposure_cap(pool, design)
        self.range_cap = range_exposure.max if range_exposure else 1.0
        self.range_cuts = np.array(range_exposure.cuts if range_exposure else ())
        self.cohort_size = exposure.compute_cohort_size(design, self.cap)
        self.is_capped = min(self.cap, self.range_cap) < 1
        self._interim_estimator = InterimEstimator(pool, design)
        self._selector = self._stop_rules = None
        if pool.size:
            self._selector = Selector(
                pool, design, exposure.SHORTLIST_LENGTH if self.is_capped else 1
            )
            self._stop_rules = StopRules(pool, design, self._selector)

    @property
    def nbytes(self) -> int:
        """The memory used by the engine, excluding its pool."""
        return self._interim_estimator.nbytes + (self._selector.nbytes if self._selector else 0)

    @property
    def shadow(self) -> ShadowTest | None:
        return self._selector.shadow if self._selector else None

    @property
    def uses_shadow_test(self) -> bool:
        return self.shadow is not None

    @property
    def opening_items(self) -> Ints:
        """The items that begin every test."""
        return self._selector.opening_items if self._selector else np.empty(0, int)

    def check(self) -> None:
        """Raise InvalidInput, naming the rule, if the design is infeasible with this bank."""
        check_design(self.pool, self.design, self._selector)

    def reach(self) -> dict[str, Any]:
        """Return the minimum attainable SE for this bank and test length, by ability."""
        return compute_precision_limits(self.pool, self.design)

    def find_ability_range(self, theta: ArrayLike) -> Ints:
        ranges: Ints = self.range_cuts.searchsorted(np.asarray(theta), side="right")
        return ranges

    def resume(
        self,
        seeds: Ints,
        starts: Floats,
        items: Ints,
        scores: Ints,
        excluded: Ints | None = None,
        forms: Sequence[bytes] | None = None,
    ) -> Sessions:
        """Reconstruct sessions from their response logs.

        `seeds` is uint64 (N,); `starts` is (N,), with NaN for none; `items` and `scores` are
        (N, k), where a score of -1 marks an item that was administered but not scored. `excluded`
        is (N, m), padded with -1: items that must not be administered. `forms` has each session's
        `Sessions.pack_form` from its previous step.
        """
        pool = self.pool
        blocked = np.zeros((len(seeds), len(pool.ids) + 1), bool)
        blocked[:, -1] = True
        block_items(pool, blocked, items)
        if excluded is not None:
            block_items(pool, blocked, excluded)
        if pool.enemies:
            block_enemies(pool, blocked, items)
        scored = np.add.reduce(scores >= 0, axis=1)
        likelihood = self._interim_estimator.compute_likelihood(items, scores)
        shadows = np.empty(len(seeds), object)
        if self.uses_shadow_test:
            for row, form in enumerate(forms or [b""] * len(seeds)):
                shadows[row] = ShadowState(np.frombuffer(form, "<i4"))
        return Sessions(seeds, starts, items, scores, scored, likelihood, blocked, shadows)

    def start(
        self, seeds: ArrayLike, starts: ArrayLike = np.nan, excluded: Ints | None = None
    ) -> Sessions:
        """Create one session for each seed."""
        seeds = np.asarray(seeds, np.uint64)
        empty = np.empty((len(seeds), 0), np.int32)
        return self.resume(seeds, np.full(len(seeds), starts, float), empty, empty, excluded)

    def record(self, sessions: Sessions, items: ArrayLike, scores: ArrayLike) -> None:
        """Append one response to each session, in place."""
        items, scores = np.asarray(items, np.int32), np.asarray(scores, np.int32)
        sessions.items = np.concatenate([sessions.items, items[:, None]], axis=1)
        sessions.scores = np.concatenate([sessions.scores, scores[:, None]], axis=1)
        sessions.scored += scores >= 0
        self._interim_estimator.update_likelihood(sessions.likelihood, items, scores)
        block_items(self.pool, sessions.blocked, items[:, None])
        if self.pool.enemies:
            block_enemies(self.pool, sessions.blocked, items[:, None])

    def step(self, sessions: Sessions) -> Step:
        theta, se = self._interim_estimator.estimate_ability(sessions)
        session_count, selector = len(theta), self._selector
        fixed = np.zeros(session_count, bool)
        if selector is None or self._stop_rules is None:
            stop, no_candidates = (
                np.full(session_count, BANK_EXHAUSTED),
                np.full((session_count, 1), -1),
            )
            return Step(theta, se, stop, no_candidates, self.find_ability_range(theta), fixed)
        stop = self._stop_rules.compute_stop_codes(sessions, theta, se)
        selection_theta = self._compute_selection_theta(sessions, theta, se)
        if selector.has_fixed_items:
            fixed_items = selector.find_fixed_items(sessions)
            fixed = (fixed_items >= 0) & (sessions.scored < self.design.stop.max_items)
            stop[fixed] = CONTINUE
        if np.count_nonzero(stop) or np.count_nonzero(fixed):
            candidates = np.full((session_count, selector.length), -1)
            if len(rows := np.flatnonzero((stop == CONTINUE) & ~fixed)):
                candidates[rows] = selector.select_candidates(
                    sessions[rows], self._compute_target_theta(selection_theta[rows])
                )
            if selector.has_fixed_items:
                candidates[fixed, 0] = fixed_items[fixed]
        else:
            candidates = selector.select_candidates(
                sessions, self._compute_target_theta(selection_theta)
            )
        if len(empty_rows := (candidates[:, 0] < 0).nonzero()[0]):
            empty_rows = empty_rows[stop[empty_rows] == CONTINUE]
            stop[empty_rows] = self._get_exhaustion_reason(sessions, empty_rows)
        return Step(theta, se, stop, candidates, self.find_ability_range(selection_theta), fixed)

    def reselect(self, sessions: Sessions, avoid: Ints | Bools) -> tuple[Ints, Bools]:
        """Select new candidates when every shortlisted item is at its exposure limit.

        `avoid` lists the items at their limit, as (m,) or (N, m), or is a mask over the pool. Also
        returns whether each session is forced to exceed a limit.
        """
        assert self._selector is not None
        excluded_items = np.zeros_like(sessions.blocked)
        if avoid.dtype == bool:
            excluded_items[:, :-1] = avoid
        else:
            excluded_items[np.arange(len(sessions))[:, None], avoid.astype(int)] = True
        target_theta = self._compute_target_theta(
            self._compute_selection_theta(
                sessions, *self._interim_estimator.estimate_ability(sessions)
            )
        )
        candidates = self._selector.select_candidates(sessions, target_theta, excluded_items)
        is_forced = candidates[:, 0] < 0
        if is_forced.any():
            candidates[is_forced] = self._selector.select_candidates(
                sessions[is_forced], target_theta[is_forced]
            )
        return candidates, is_forced

    def estimate_final_ability(
        self, sessions: Sessions, estimator: Estimator | None = None
    ) -> tuple[Floats, Floats]:
        estimator = estimator or self.design.final_estimator
        if estimator == self.design.estimator:
            return self._interim_estimator.estimate_ability(sessions)
        return estimate(self.pool.items, sessions.items, sessions.scores, estimator)

    def blueprint_met(self, sessions: Sessions) -> Bools:
        if not self.design.content or not self._selector or not self._selector.blueprint:
            return np.ones(len(sessions), bool)
        blueprint = self._selector.blueprint
        return blueprint.is_satisfied(
            blueprint.count_items(sessions.items, sessions.scores), sessions.scored
        )

    def result(
        self,
        sessions: Sessions,
        stop_reason: str | None = None,
        *,
        complete: bool = True,
        prior: tuple[float, float] | None = None,
    ) -> list[dict[str, Any]]:
        """Return each session's result as JSON. `prior` overrides the estimator's mean and SD."""
        estimator = self.design.final_estimator
        if prior is not None:
            estimator = replace(estimator, prior_mean=prior[0], prior_sd=prior[1])
        theta, se = self.estimate_final_ability(sessions, estimator)
        results = build_results(self.pool, self.design, estimator, sessions, theta, se, complete)
        blueprint_flags = self.blueprint_met(sessions).tolist()
        return [
            {**result, "stop_reason": stop_reason, "blueprint_met": is_met}
            for result, is_met in zip(results, blueprint_flags, strict=True)
        ]

    def _compute_selection_theta(self, sessions: Sessions, theta: Floats, se: Floats) -> Floats:
        """Return the selection theta.

        For EAP, add `(start - prior_mean) * min(se / prior_sd, 1)**2` to `theta`.
        """
        estimator = self.design.estimator
        if estimator.method == "ml":
            # For an extreme pattern ML is at its bound, which is a poor target, so use EAP.
            extreme_rows = np.flatnonzero(
                np.isin(theta, estimator.compute_search_range(self.pool.items))
            )
            theta, se = theta.copy(), se.copy()
            theta[extreme_rows], se[extreme_rows] = estimate(
                self.pool.items,
                sessions.items[extreme_rows],
                sessions.scores[extreme_rows],
                replace(estimator, method="eap"),
            )
        has_no_start = np.isnan(sessions.starts)
        if np.count_nonzero(has_no_start) == len(has_no_start):
            return theta
        start_weight = np.minimum(se / estimator.prior_sd, 1.0) ** 2
        if estimator.method in ("ml", "wle"):
            start_weight = (sessions.scored == 0).astype(float)
            if estimator.method == "ml":
                start_weight[extreme_rows] = (
                    np.minimum(se[extreme_rows] / estimator.prior_sd, 1.0) ** 2
                )
        return np.where(
            has_no_start, theta, theta + start_weight * (sessions.starts - estimator.prior_mean)
        )

    def _compute_target_theta(self, theta: Floats) -> Floats:
        if self.design.selection.criterion != "cut_information":
            return theta
        cuts = np.array(self.design.report.deciding_cuts, float)
        return np.asarray(cuts[np.abs(theta[:, None] - cuts).argmin(axis=1)])

    def _get_exhaustion_reason(self, sessions: Sessions, rows: Ints) -> Ints:
        """Return the stop reason of `rows`, which have no eligible item.

        It is MAX_ITEMS if a remaining testlet would exceed `max_items`, else BANK_EXHAUSTED.
        """
        pool = self.pool
        if not pool.has_testlets:
            return np.full(len(rows), BANK_EXHAUSTED)
        remaining_length = self.design.stop.max_items - sessions.scored[rows]
        is_too_long = pool.members.get_sizes()[pool.units] > remaining_length[:, None]
        is_available = ~sessions.blocked[rows][:, pool.units]
        return np.where((is_too_long & is_available).any(axis=1), MAX_ITEMS, BANK_EXHAUSTED)
