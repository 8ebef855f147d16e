"""Indexes that find the best items at an ability without scanning the whole bank.

A ranker returns about `width` items for each session, a cost for each (lower is better), and a
`ceiling`: a lower bound on the cost of every omitted item. A result under the ceiling is exact.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from steelyard.adaptive import draws
from steelyard.adaptive.sessions import Sessions
from steelyard.irt import Items
from steelyard.irt.arrays import Floats, Ints
from steelyard.irt.posterior import iterate_row_blocks

# Added to the cost of an eligible but deprioritized item. Every criterion is far below half of it.
PENALTY = 2.0**22
_MAX_DEPTH = 2048


class Shortlist(NamedTuple):
    items: Ints
    costs: Floats
    ceiling: Floats | float


class Ranker(Protocol):
    @property
    def nbytes(self) -> int: ...

    def rank_items(self, sessions: Sessions, target_theta: Floats, width: int) -> Shortlist:
        """A `width` of at least the unit count returns all units, with an infinite ceiling."""


class TieBreaker:
    """Replaces items at random with others that tie with them, to equalize their exposure."""

    def __init__(self, size: int, units: Ints, group_ids: Ints) -> None:
        shuffled = draws.draw_uniform_rows(
            np.zeros(1, np.uint64), 0, draws.RandomStream.TIE, len(units)
        )[0]
        # As lexsort((shuffled, group_ids)), which is one long uninterruptible call.
        order = shuffled.argsort()
        order = order[np.argsort(group_ids[order].astype(int) * len(units) + np.arange(len(units)))]
        self.order = units[order]
        _, first, counts = np.unique(group_ids[order], return_index=True, return_counts=True)
        self.has_ties = len(first) < len(units)
        self._first, self.index_in_group = np.zeros((2, size + 1), np.int32)
        self._count = np.ones(size + 1, np.int32)
        self._first[self.order] = first.repeat(counts)
        self._count[self.order] = counts.repeat(counts)
        self.index_in_group[self.order] = np.arange(len(units)) - self._first[self.order]
        self._tied = self._count > 1

    @property
    def nbytes(self) -> int:
        return 6 * self.index_in_group.nbytes

    def rotate_items(self, sessions: Sessions, items: Ints) -> None:
        flat = items.reshape(-1)
        tied_indices = self._tied.take(flat).nonzero()[0]
        if len(tied_indices):
            tied = flat.take(tied_indices)
            count = self._count.take(tied)
            rotation = draws.draw_uniform(sessions.seeds, sessions.position, draws.RandomStream.TIE)
            offset = self.index_in_group.take(tied) + (
                rotation.take(tied_indices // items.shape[1]) * count
            ).astype(int)
            flat[tied_indices] = self.order.take(self._first.take(tied) + offset % count)


class LocationRanker:
    """The cost is the distance from the target theta to the item's location."""

    def __init__(self, size: int, units: Ints, locations: Floats) -> None:
        self._ties = TieBreaker(size, units, np.unique(locations, return_inverse=True)[1])
        self._sorted = np.sort(locations)
        self._items = np.pad(self._ties.order, _MAX_DEPTH, constant_values=-1)
        self._locations = np.pad(self._sorted, _MAX_DEPTH, constant_values=np.inf)
        self._windows: dict[int, tuple[Ints, Floats]] = {}

    @property
    def nbytes(self) -> int:
        return self._ties.nbytes + 3 * self._items.nbytes

    def rank_items(self, sessions: Sessions, target_theta: Floats, width: int) -> Shortlist:
        if width >= min(len(self._sorted), 2 * _MAX_DEPTH):
            items = self._ties.order[None].repeat(len(target_theta), axis=0)
            shortlist = Shortlist(items, np.abs(self._sorted - target_theta[:, None]), np.inf)
        else:
            item_windows, location_windows = self._windows.get(width) or self._build_windows(width)
            middle = self._sorted.searchsorted(target_theta)
            costs = location_windows[middle]
            costs -= target_theta[:, None]
            np.abs(costs, out=costs)
            shortlist = Shortlist(
                item_windows[middle], costs, np.minimum(costs[:, 0], costs[:, -1])
            )
        if self._ties.has_ties:
            self._ties.rotate_items(sessions, shortlist.items)
        return shortlist

    def _build_windows(self, width: int) -> tuple[Ints, Floats]:
        start = _MAX_DEPTH - width // 2
        self._windows[width] = (
            sliding_window_view(self._items[start:], width),
            sliding_window_view(self._locations[start:], width),
        )
        return self._windows[width]


class InformationRanker:
    """The cost is the negative Fisher information at the target theta.

    The ability axis is partitioned into cells, and each lists items by an upper bound on their
    information within it. The curvature of log information is at most the item's squared steepness,
    which gives the bound from the values at the cell's two edges.
    """

    def __init__(self, items: Items, units: Ints, bounds: tuple[float, float], depth: int) -> None:
        self._items, self._units = items, units
        self._ties = TieBreaker(len(items), units, items[units].group_identical_items())
        # Rotation covers all identical items, so a list needs at most `depth` of them.
        indexed_units = units[self._ties.index_in_group[units] < depth]
        cost_per_cell = len(indexed_units) * (2 * items.categories if items.polytomous else 1)
        cell_count = int(np.clip(6e6 / max(cost_per_cell, 1), 60, 400))
        self._edges, spacing = np.linspace(*bounds, cell_count + 1, retstep=True)
        list_length = min(len(indexed_units), _MAX_DEPTH // 2)
        self._lists = np.tile(indexed_units[:list_length].astype(np.int32), (cell_count + 2, 1))
        # Outside the cells, there is no bound on the omitted items.
        self._ceilings = np.full((cell_count + 2, list_length + 1), -np.inf)
        indexed_items = items[indexed_units]
        slack = -np.exp(np.minimum((indexed_items.steepness * spacing) ** 2 / 8, 200.0))
        right = indexed_items.information(self._edges[0])
        for cell, edge in enumerate(self._edges[1:], 1):
            left, right = (
                right,
                np.concatenate(
                    [
                        indexed_items[chunk].information(edge)
                        for chunk in iterate_row_blocks(len(indexed_units), 8)
                    ]
                ),
            )
            bound = np.append(np.maximum(left, right) * slack, 0.0)
            best = (
                bound[:-1].argpartition(list_length)[: list_length + 1]
                if list_length < len(indexed_units)
                else None
            )
            order = bound.argsort(kind="stable") if best is None else best[bound[best].argsort()]
            self._lists[cell], self._ceilings[cell] = (
                indexed_units[order[:list_length]],
                bound[order],
            )

    @property
    def nbytes(self) -> int:
        return self._ties.nbytes + self._lists.nbytes + self._ceilings.nbytes

    def list_items(self, target_theta: Floats, width: int) -> Ints:
        """Return the items with the best bounds at each `target_theta`, without their costs."""
        return self._lists[self._edges[1:-1].searchsorted(target_theta) + 1, :width].astype(
            np.int64
        )

    def break_ties(self, sessions: Sessions, items: Ints) -> None:
        if self._ties.has_ties:
            self._ties.rotate_items(sessions, items)

    def rank_items(self, sessions: Sessions, target_theta: Floats, width: int) -> Shortlist:
        if width >= min(len(self._units), self._ceilings.shape[1]):
            items = self._units[None].repeat(len(target_theta), axis=0)
            shortlist = Shortlist(
                items, -self._items[self._units].information(target_theta[:, None]), np.inf
            )
        else:
            cells = self._edges.searchsorted(target_theta)
            items = self._lists[cells, :width].astype(np.int64)
            costs = -self._items[items].information(target_theta[:, None])
            shortlist = Shortlist(items, costs, self._ceilings[cells, width])
        self.break_ties(sessions, items)
        return shortlist


class StratifiedRanker:
    """Nearest difficulty in strata of ascending slope, b-blocked (Chang, Qian and Ying, 2001)."""

    def __init__(self, items: Items, units: Ints, strata: int, length: int) -> None:
        self._nearest = LocationRanker(len(items), units, items.b[units])
        self._strata, self._length = strata, max(length, 1)
        by_difficulty = units[items.b[units].argsort(kind="stable")]
        indices = np.arange(len(units))
        self._stratum = np.zeros(len(items) + 1, np.int8)
        within_blocks = np.lexsort((items.a[by_difficulty], indices // strata))
        self._stratum[by_difficulty[within_blocks]] = indices % strata

    @property
    def nbytes(self) -> int:
        return self._nearest.nbytes + self._stratum.nbytes

    def rank_items(self, sessions: Sessions, target_theta: Floats, width: int) -> Shortlist:
        items, costs, ceiling = self._nearest.rank_items(
            sessions, target_theta, width * self._strata
        )
        stage = sessions.scored * self._strata // self._length
        costs += PENALTY * (self._stratum[items] != stage[:, None])
        return Shortlist(items, costs, ceiling)


class RandomRanker:
    """Ranks items in random order, so the first eligible one is a uniform draw."""

    nbytes = 0

    def __init__(self, units: Ints) -> None:
        self._units = units

    def rank_items(self, sessions: Sessions, target_theta: Floats, width: int) -> Shortlist:
        count = len(self._units)
        uniform_draws = draws.draw_uniform_rows(
            sessions.seeds, sessions.position, draws.RandomStream.SHUFFLE, min(width, count)
        )
        if width >= count:
            return Shortlist(
                self._units[None].repeat(len(target_theta), axis=0), uniform_draws, np.inf
            )
        order = np.arange(width, dtype=float)[None].repeat(len(target_theta), axis=0)
        return Shortlist(self._units[(uniform_draws * count).astype(int)], order, width)
