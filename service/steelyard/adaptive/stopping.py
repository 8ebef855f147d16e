"""The stop rules of an adaptive test."""

import math

import numpy as np

from steelyard.adaptive.design import Classification, Design
from steelyard.adaptive.pool import Pool
from steelyard.adaptive.selection.selector import Selector
from steelyard.adaptive.sessions import Sessions
from steelyard.irt import estimate
from steelyard.irt.arrays import Bools, Floats, Ints
from steelyard.irt.posterior import compute_pattern_log_likelihood

STOP_REASONS = (None, "max_items", "se", "bank_exhausted", "classified", "no_useful_item")
CONTINUE, MAX_ITEMS, SE, BANK_EXHAUSTED, CLASSIFIED, NO_USEFUL_ITEM = range(len(STOP_REASONS))


class StopRules:
    """Evaluates the stop rules. The precision rules also apply to the final estimator."""

    def __init__(self, pool: Pool, design: Design, selector: Selector) -> None:
        self._items, self._design, self._selector = pool.items, design, selector
        self._has_final_estimator = design.final_estimator != design.estimator
        stop = design.stop
        self._has_only_se_rule = stop.classification is None and stop.min_information is None
        self._has_early_rule = stop.se is not None or not self._has_only_se_rule

    def compute_stop_codes(self, sessions: Sessions, theta: Floats, se: Floats) -> Ints:
        stop = self._design.stop
        if sessions.position < stop.min_items:
            return np.zeros(len(sessions), np.int8)
        codes = (sessions.scored >= stop.max_items).view(np.int8)
        if not self._has_early_rule:
            return codes
        may_stop = sessions.scored >= stop.min_items
        if self._has_only_se_rule and stop.se is not None:
            may_stop &= se <= stop.se
        rows = may_stop.nonzero()[0]
        if len(rows):
            early_codes = self._compute_early_stop_codes(sessions[rows], theta[rows], se[rows])
            codes[rows] = np.where(early_codes, early_codes, codes[rows])
        return codes

    def _compute_early_stop_codes(self, sessions: Sessions, theta: Floats, se: Floats) -> Ints:
        design, stop = self._design, self._design.stop
        codes = np.zeros(len(sessions), np.int8)
        if stop.min_information is not None:
            max_information = self._selector.compute_max_information(sessions, theta)
            is_uninformative = (max_information > 0) & (max_information < stop.min_information)
            codes[is_uninformative & (sessions.scored < stop.max_items)] = NO_USEFUL_ITEM
        by_interval = stop.classification is not None and stop.classification.method == "interval"
        final_theta, final_se = theta, se
        if self._has_final_estimator and (by_interval or stop.se is not None):
            final_theta, final_se = estimate(
                self._items, sessions.items, sessions.scores, design.final_estimator
            )
        if stop.se is not None:
            codes[np.maximum(se, final_se) <= stop.se] = SE
        cuts = np.array(design.report.deciding_cuts)
        if by_interval:
            distance = np.abs(final_theta[:, None] - cuts).min(axis=1)
            codes[distance > design.report.z * final_se] = CLASSIFIED
        elif stop.classification is not None:
            codes[self._is_sprt_decided(sessions, cuts, stop.classification)] = CLASSIFIED
        if design.content and (blueprint := self._selector.blueprint):
            counts = blueprint.count_items(sessions.items, sessions.scores)
            codes *= blueprint.is_satisfied(counts, sessions.scored)
        return codes

    def _is_sprt_decided(self, sessions: Sessions, cuts: Floats, rule: Classification) -> Bools:
        """Return whether Wald's (1947) SPRT of cut +/- `indifference` decides at every cut."""
        points = np.concatenate([cuts + rule.indifference, cuts - rule.indifference])
        points = np.broadcast_to(points, (len(sessions), len(points)))
        log_likelihoods = compute_pattern_log_likelihood(
            self._items[sessions.items], sessions.scores, points
        )
        log_ratio = log_likelihoods[:, : len(cuts)] - log_likelihoods[:, len(cuts) :]
        above = log_ratio >= math.log((1 - rule.beta) / rule.alpha)
        below = log_ratio <= math.log(rule.beta / (1 - rule.alpha))
        return np.asarray((above | below).all(axis=1))
