"""Content constraints, and the items that keep them satisfiable."""

import math

import numpy as np

from steelyard.adaptive.design import Design
from steelyard.adaptive.pool import Pool
from steelyard.adaptive.selection.rankers import PENALTY
from steelyard.adaptive.selection.search import ContentPenalties
from steelyard.irt.arrays import Bools, Floats, Ints
from steelyard.irt.posterior import iterate_row_blocks


class Blueprint:
    """A design's content constraints over a pool. Units with equal counts are of one kind.

    The greedy check admits a unit if it exceeds no maximum and leaves enough positions, tag by tag,
    for every minimum. That is always necessary. `needs_shadow` is false where it is also
    sufficient.
    """

    def __init__(self, pool: Pool, design: Design) -> None:
        self.pool, self._may_end_early = pool, design.stop.may_end_early
        self.names = list(dict.fromkeys((rule.tag, rule.value) for rule in design.content))
        self.planned_length = min(design.stop.max_items, pool.size)
        self.min_length = design.stop.get_guaranteed_length(pool.size)
        self._min_counts, self._max_counts = (
            np.zeros(len(self.names)),
            np.full(len(self.names), np.inf),
        )
        self.shares = np.full(len(self.names), np.nan)
        for rule in design.content:
            rule_index = self.names.index((rule.tag, rule.value))
            self._min_counts[rule_index] = max(self._min_counts[rule_index], rule.min or 0)
            self._max_counts[rule_index] = min(
                self._max_counts[rule_index], math.inf if rule.max is None else rule.max
            )
            if rule.share is not None:
                self.shares[rule_index] = rule.share
        low, high = self.compute_bounds(np.array([self.planned_length]))
        self.low, self.high = low[0], np.minimum(high[0], self.planned_length)

        self.tags = list(dict.fromkeys(tag for tag, _ in self.names))
        self.tag_of = np.array([self.tags.index(tag) for tag, _ in self.names], int)
        self._by_tag = (self.tag_of[:, None] == np.arange(len(self.tags))).astype(float)
        self._classify_units()
        self.supply = self._item_counts[self._item_kind[pool.active]].sum(axis=0)
        self.length = int(
            min([self.planned_length, *map(self.compute_capacity, range(len(self.tags)))])
        )
        # Without content constraints, a variable-length test need only reach `min_items`.
        is_variable_length = not self.names and (
            self._may_end_early or design.stop.max_items > pool.size
        )
        required_length = (
            min(design.stop.min_items, self.length) if is_variable_length else self.length
        )
        self.needs_shadow = not self._is_greedy_check_sufficient(required_length)

    def _classify_units(self) -> None:
        pool, rule_count = self.pool, len(self.names)
        # Each item's constraint index, per tag. The extra column keeps the array 2-D.
        self._rule_of = np.full((len(pool), len(self.tags) + 1), rule_count)
        for rule_index, (name, value) in enumerate(self.names):
            if (tag := pool.tags.get(name)) and value in tag.value_codes:
                self._rule_of[tag.item_codes == tag.value_codes[value], self.tag_of[rule_index]] = (
                    rule_index
                )
        patterns, self._item_kind = _find_unique_rows(self._rule_of)
        counts = np.zeros((len(patterns), rule_count + 1))
        np.put_along_axis(counts, patterns, 1.0, axis=1)
        counts[:, rule_count] = 1.0
        self._item_counts = counts[:, :rule_count]

        self.kind_of = np.append(self._item_kind, 0)
        testlets = np.flatnonzero(pool.members.get_sizes() > 1)
        testlet_counts = np.zeros((len(testlets), rule_count + 1))
        testlet_indices, members = pool.members.expand_rows(testlets)
        np.add.at(testlet_counts, testlet_indices, counts[self._item_kind[members]])
        distinct_counts, testlet_kinds = _find_unique_rows(testlet_counts)
        self.kind_of[testlets] = len(counts) + testlet_kinds
        kinds = np.vstack([counts, distinct_counts])
        self.kind_counts, self.kind_sizes = kinds[:, :rule_count], kinds[:, rule_count]

    @property
    def nbytes(self) -> int:
        return self._rule_of.nbytes + 2 * (self.kind_of.nbytes + self.kind_counts.nbytes)

    def compute_bounds(self, lengths: Ints) -> tuple[Floats, Floats]:
        """Return each constraint's bounds at `lengths`. A share may round up or down."""
        exact = lengths[:, None] * self.shares
        return np.fmax(self._min_counts, np.floor(exact + 1e-9)), np.fmin(
            self._max_counts, np.ceil(exact - 1e-9)
        )

    def compute_capacity(self, tag: int) -> float:
        """Return the maximum test length that the maxima of `tag` allow."""
        rules = self.tag_of == tag
        unconstrained_count = self.pool.size - self.supply[rules].sum()
        return float(unconstrained_count + np.minimum(self.high, self.supply)[rules].sum())

    def count_items(self, items: Ints, scores: Ints) -> Floats:
        """Return the number of scored items per constraint, for (N, k) logs."""
        column_count = len(self.names) + 1
        rules = np.where(
            (scores >= 0)[:, :, None], self._rule_of.take(items, axis=0), column_count - 1
        )
        rules += np.arange(len(items))[:, None, None] * column_count
        totals = np.bincount(rules.ravel(), minlength=len(items) * column_count)
        return totals.reshape(-1, column_count)[:, :-1].astype(float)

    def is_satisfied(self, counts: Floats, lengths: Ints) -> Bools:
        low, high = self.compute_bounds(lengths)
        return np.asarray(((counts >= low) & (counts <= high)).all(axis=1))

    def compute_penalties(
        self, counts: Floats, scored: Ints, *, keep_minima: bool = True
    ) -> ContentPenalties:
        """Apply the greedy check. An ineligible kind has an infinite penalty."""
        by_kind = np.empty((len(counts), len(self.kind_sizes)))
        for rows in iterate_row_blocks(len(counts), self.kind_counts.size):
            by_kind[rows] = self._compute_chunk_penalties(counts[rows], scored[rows], keep_minima)
        return ContentPenalties(by_kind, self.kind_of)

    def _compute_chunk_penalties(self, counts: Floats, scored: Ints, keep_minima: bool) -> Floats:
        remaining_length = (self.length - scored)[:, None] - self.kind_sizes
        remaining_allowance = np.maximum(self.high - counts, 0)[:, None]
        is_eligible = (remaining_length >= 0) & (self.kind_counts <= remaining_allowance).all(
            axis=2
        )
        if keep_minima and self.names:
            deficits = np.maximum((self.low - counts)[:, None] - self.kind_counts, 0)
            is_eligible &= (deficits @ self._by_tag).max(axis=2) <= remaining_length
        penalties: Floats = np.where(is_eligible, 0.0, np.inf)
        if self.names and (self._may_end_early or not keep_minima):
            # A variable-length test satisfies its minima first, and keeps shares on target.
            low, high = self.compute_bounds(scored + 1)
            is_below_minimum = low > counts
            unmet_count = (is_below_minimum @ self._by_tag > 0).sum(axis=1, keepdims=True)
            unmet_count = unmet_count - np.minimum(
                is_below_minimum @ self.kind_counts.T, unmet_count
            )
            penalties += PENALTY * (unmet_count + ((counts >= high) @ self.kind_counts.T > 0))
        return penalties

    def _is_greedy_check_sufficient(self, length: int) -> bool:
        """Return whether, after any history, enough discrete items remain to finish the test."""
        pool = self.pool
        if len(self.tags) <= 1 and not pool.has_testlets and not pool.enemies:
            return True
        discrete_items = pool.units[pool.members.get_sizes()[pool.units] == 1]
        enemy_counts = pool.enemies.get_sizes()
        kinds, kind_count = self._item_kind[discrete_items], len(self._item_counts)
        guaranteed_supply = np.maximum(
            np.bincount(kinds[enemy_counts[discrete_items] == 0], minlength=kind_count),
            np.bincount(kinds, minlength=kind_count)
            - (length - 1) * enemy_counts[pool.active].max(initial=0),
        )
        if len(self.tags) <= 1:
            rule_supply = self._item_counts.T @ guaranteed_supply
            attainable_length = (
                np.minimum(rule_supply, self.high).sum()
                + guaranteed_supply.sum()
                - rule_supply.sum()
            )
            return bool((rule_supply >= self.low).all() and attainable_length >= length)
        return self._is_fully_crossed(guaranteed_supply)

    def _is_fully_crossed(self, guaranteed_supply: Ints) -> bool:
        """Return whether every combination of tag values has all the items that it could need."""
        slack = self.length - self.low @ self._by_tag
        max_counts = np.minimum(self.high, self.low + slack[self.tag_of])
        values = self._item_counts @ self._by_tag
        # For each kind and tag: the maximum number of items with that value in a test.
        limits = np.where(values > 0, (self._item_counts * max_counts) @ self._by_tag, slack)
        present = (
            np.bincount(self._item_kind[self.pool.active], minlength=len(guaranteed_supply)) > 0
        )
        usable = present & (limits > 0).all(axis=1)
        has_unconstrained = (values[present] == 0).any(axis=0) & (slack > 0)
        combination_count = math.prod(
            int(count) for count in (max_counts > 0) @ self._by_tag + has_unconstrained
        )
        return bool(
            usable.sum() == combination_count
            and (guaranteed_supply >= limits.min(axis=1))[usable].all()
        )


def _find_unique_rows(table: Floats | Ints) -> tuple[Ints, Ints]:
    order = np.lexsort(table.T)
    is_distinct = np.ones(len(table), bool)
    is_distinct[1:] = (table[order[1:]] != table[order[:-1]]).any(axis=1)
    inverse = np.empty(len(table), np.int64)
    inverse[order] = is_distinct.cumsum() - 1
    return table[order[is_distinct]].astype(np.int64), inverse
