"""Selection of the next item: fixed items first, then the criterion under content constraints."""

import numpy as np

from steelyard.adaptive import draws
from steelyard.adaptive.design import Design
from steelyard.adaptive.pool import Pool
from steelyard.adaptive.selection.blueprint import Blueprint
from steelyard.adaptive.selection.criteria import build_information_ranker, build_ranker
from steelyard.adaptive.selection.rankers import PENALTY, RandomRanker
from steelyard.adaptive.selection.search import WIDTH_MARGIN, CandidateSearch, ContentPenalties
from steelyard.adaptive.selection.shadow import ShadowRequest, ShadowTest
from steelyard.adaptive.sessions import Sessions, take_by_row
from steelyard.irt.arrays import Bools, Floats, Ints


class Selector:
    """Lists `length` candidates for each session. The pool has at least one active item."""

    def __init__(self, pool: Pool, design: Design, length: int) -> None:
        selection = design.selection
        self._pool, self._random_share, self.length = pool, selection.random_share, length
        depth = max(selection.top, length) + design.stop.max_items + 2 * WIDTH_MARGIN
        ranker = build_ranker(pool, design, depth)
        self._search = CandidateSearch(ranker, selection.top, length)
        self._random_search = CandidateSearch(RandomRanker(pool.units), 1, length)
        self._information_search = self._search
        self.nbytes = ranker.nbytes
        if design.stop.min_information is not None:
            if selection.criterion != "information" or selection.target_success is not None:
                ranker = build_information_ranker(pool, design.estimator, depth)
                self.nbytes += ranker.nbytes
            self._information_search = CandidateSearch(ranker, 1, 1)

        opening_indices = [
            pool.index[name] for name in selection.opening_items if name in pool.index
        ]
        members = pool.members.expand_rows(pool.first_item_index[np.array(opening_indices, int)])[1]
        self.opening_items = np.array(list(dict.fromkeys(members.tolist())), int)
        self.has_fixed_items = pool.has_testlets or len(self.opening_items) > 0

        self.blueprint: Blueprint | None = None
        self.shadow: ShadowTest | None = None
        if design.content or pool.has_testlets or pool.enemies:
            blueprint = Blueprint(pool, design)
            self.shadow = (
                ShadowTest(blueprint, self.opening_items) if blueprint.needs_shadow else None
            )
            if design.content or pool.has_testlets or self.shadow:
                self.blueprint = blueprint
                self.nbytes += blueprint.nbytes

    def find_fixed_items(self, sessions: Sessions) -> Ints:
        """Return the opening item or the item of a started testlet that must come next, or -1."""
        fixed_items = np.full(len(sessions), -1)
        if self._pool.has_testlets and sessions.position:
            fixed_items = self._pool.next_item_index[sessions.items[:, -1]]
            while (
                is_withdrawn := (fixed_items >= 0)
                & take_by_row(sessions.blocked, fixed_items[:, None])[:, 0]
            ).any():
                fixed_items[is_withdrawn] = self._pool.next_item_index[fixed_items[is_withdrawn]]
        if sessions.position < len(self.opening_items):
            is_eligible = ~sessions.blocked[:, self.opening_items]
            fixed_items = np.where(
                is_eligible.any(axis=1), self.opening_items[is_eligible.argmax(axis=1)], fixed_items
            )
        return fixed_items

    def select_candidates(
        self, sessions: Sessions, target_theta: Floats, avoid: Bools | None = None
    ) -> Ints:
        """Return eligible items, best first. A row is all -1 if every one is in `avoid`."""
        if self.blueprint is None:
            return self._search_candidates(
                sessions if avoid is None else sessions.exclude_items(avoid), target_theta, None
            )
        counts = self.blueprint.count_items(sessions.items, sessions.scores)
        penalties = self.blueprint.compute_penalties(counts, sessions.scored)
        restricted = sessions
        if self.shadow is not None:
            restricted = sessions.exclude_items(
                self._find_items_outside_shadow(sessions, target_theta, penalties, counts, avoid)
            )
        items = self._search_candidates(
            restricted if avoid is None else restricted.exclude_items(avoid),
            target_theta,
            penalties,
        )
        empty_rows = np.flatnonzero(items[:, 0] < 0)
        if len(empty_rows) and avoid is not None:
            empty_rows = empty_rows[
                self._search_candidates(
                    restricted[empty_rows], target_theta[empty_rows], penalties[empty_rows]
                )[:, 0]
                < 0
            ]
        if len(empty_rows):
            # This examinee's excluded items make a minimum infeasible. Continue without minima.
            fallback = (
                sessions[empty_rows]
                if avoid is None
                else sessions[empty_rows].exclude_items(avoid[empty_rows])
            )
            penalties = self.blueprint.compute_penalties(
                counts[empty_rows], fallback.scored, keep_minima=False
            )
            items[empty_rows] = self._search_candidates(
                fallback, target_theta[empty_rows], penalties
            )
        return items

    def compute_max_information(self, sessions: Sessions, theta: Floats) -> Floats:
        """Return the information of the best eligible item, or 0 if there is none."""
        penalties = None
        if self.blueprint is not None:
            counts = self.blueprint.count_items(sessions.items, sessions.scores)
            by_kind = self.blueprint.compute_penalties(counts, sessions.scored).by_kind
            penalties = ContentPenalties(
                np.where(by_kind == np.inf, np.inf, 0.0), self.blueprint.kind_of
            )
        best = self._information_search.find_best_items(sessions, theta, penalties)[0][:, 0]
        session_indices, members = self._pool.members.expand_rows(np.maximum(best, 0))
        max_information = np.zeros(len(best))
        np.maximum.at(
            max_information,
            session_indices,
            self._pool.items[members].information(theta[session_indices]),
        )
        return np.asarray(max_information * (best >= 0))

    def _search_candidates(
        self, sessions: Sessions, target_theta: Floats, penalties: ContentPenalties | None
    ) -> Ints:
        if not self._random_share:
            return self._search.select_candidates(sessions, target_theta, penalties)
        uniform_draw = draws.draw_uniform(
            sessions.seeds, sessions.position, draws.RandomStream.RANDOM_SHARE
        )
        is_random = uniform_draw < self._random_share
        items = np.empty((len(sessions), self.length), np.int64)
        for search, mask in ((self._random_search, is_random), (self._search, ~is_random)):
            if len(rows := np.flatnonzero(mask)):
                items[rows] = search.select_candidates(
                    sessions[rows], target_theta[rows], penalties and penalties[rows]
                )
        return items

    def _find_items_outside_shadow(
        self,
        sessions: Sessions,
        target_theta: Floats,
        penalties: ContentPenalties,
        counts: Floats,
        avoid: Bools | None,
    ) -> Bools:
        assert self.shadow is not None
        excluded_items = np.ones_like(sessions.blocked)
        for row in range(len(sessions)):
            row_slice = slice(row, row + 1)
            (units,), (costs,), _ = self._search.ranker.rank_items(
                sessions[row_slice], target_theta[row_slice], len(self._pool)
            )
            is_eligible = ~sessions.blocked[row, units] & (
                penalties.by_kind[row, penalties.kind_of[units]] < np.inf
            )
            if avoid is not None:
                costs = costs + PENALTY * avoid[row, units]
            order = np.flatnonzero(is_eligible)[costs[is_eligible].argsort(kind="stable")]
            request = ShadowRequest(
                units[order],
                costs[order],
                counts[row],
                int(sessions.scored[row]),
                int(sessions.seeds[row]),
                sessions.position,
                None if avoid is None else avoid[row],
            )
            excluded_items[
                row, self.shadow.select_eligible_units(request, sessions.shadows[row])
            ] = False
        return excluded_items
