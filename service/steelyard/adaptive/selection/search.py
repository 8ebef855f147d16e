"""Candidate search: a session's eligible items in rank order, after the randomesque draw."""

from dataclasses import dataclass

import numpy as np

from steelyard.adaptive import draws
from steelyard.adaptive.selection.rankers import PENALTY, Ranker
from steelyard.adaptive.sessions import Sessions, take_by_row
from steelyard.irt.arrays import Floats, Ints
from steelyard.irt.posterior import iterate_row_blocks

WIDTH_MARGIN = 7
_WIDTH_FACTOR = 4
# A batch is split until its working arrays stay in the processor's cache.
_CACHED_CELLS = 2**16


@dataclass(frozen=True, slots=True)
class ContentPenalties:
    """The cost that content constraints add to an item: `by_kind[session, kind_of[item]]`."""

    by_kind: Floats
    kind_of: Ints

    def __getitem__(self, rows: Ints | slice) -> ContentPenalties:
        return ContentPenalties(self.by_kind[rows], self.kind_of)


@dataclass(frozen=True, slots=True)
class CandidateSearch:
    """Draws one of the best `top` eligible items, and lists `length` candidates in total."""

    ranker: Ranker
    top: int
    length: int

    def select_candidates(
        self, sessions: Sessions, target_theta: Floats, penalties: ContentPenalties | None
    ) -> Ints:
        """Return (N, length) items, padded with -1. The drawn item is swapped with the best."""
        if len(target_theta) > 1 + _CACHED_CELLS // (self.length + sessions.position):
            halves = (np.s_[: len(target_theta) // 2], np.s_[len(target_theta) // 2 :])
            return np.concatenate(
                [
                    self.select_candidates(
                        sessions[rows], target_theta[rows], penalties and penalties[rows]
                    )
                    for rows in halves
                ]
            )
        uniform_draw = draws.draw_uniform(
            sessions.seeds, sessions.position, draws.RandomStream.SELECTION
        )
        if self.top == 1:
            # The jitter breaks a tie between items on either side of `target_theta`.
            return self.find_best_items(
                sessions, target_theta + (uniform_draw - 0.5) * 1e-9, penalties
            )[0]
        items, costs = self.find_best_items(
            sessions, target_theta + (uniform_draw * 4096 % 1 - 0.5) * 1e-9, penalties
        )
        candidate_count = np.add.reduce(costs[:, : self.top] < costs[:, :1] + PENALTY / 2, axis=1)
        drawn_index = (uniform_draw * candidate_count).astype(int)
        if self.length == 1:
            return take_by_row(items, drawn_index[:, None])
        rows = np.arange(len(items))
        items[:, 0], items[rows, drawn_index] = items[rows, drawn_index], items[:, 0].copy()
        return items[:, : self.length]

    def find_best_items(
        self,
        sessions: Sessions,
        target_theta: Floats,
        penalties: ContentPenalties | None,
        width: int = 0,
    ) -> tuple[Ints, Floats]:
        """Return eligible items and costs, best first. Widens until the best `top` are exact."""
        count = max(self.top, self.length)
        width = width or count + sessions.position + WIDTH_MARGIN
        items, costs, ceiling = self.ranker.rank_items(sessions, target_theta, width)
        np.putmask(costs, take_by_row(sessions.blocked, items), np.inf)
        if penalties is not None:
            costs += take_by_row(penalties.by_kind, penalties.kind_of.take(items))
        if costs.shape[1] < count:
            padding = ((0, 0), (0, count - costs.shape[1]))
            items, costs = np.pad(items, padding), np.pad(costs, padding, constant_values=np.inf)
        order = _find_lowest_indices(costs, count)
        items, costs = take_by_row(items, order), take_by_row(costs, order)
        np.putmask(items, costs == np.inf, -1)
        inexact_rows = (costs[:, self.top - 1] > ceiling).nonzero()[0]
        if len(inexact_rows):
            width *= _WIDTH_FACTOR
            for chunk in iterate_row_blocks(len(inexact_rows), width):
                rows = inexact_rows[chunk]
                items[rows], costs[rows] = self.find_best_items(
                    sessions[rows], target_theta[rows], penalties and penalties[rows], width
                )
        return items, costs


def _find_lowest_indices(costs: Floats, count: int) -> Ints:
    if count == 1:
        return np.asarray(costs.argmin(axis=1, keepdims=True))
    if costs.shape[1] <= max(256, 2 * count):
        return costs.argsort(axis=1)[:, :count]
    best = costs.argpartition(count, axis=1)[:, :count]
    return take_by_row(best, take_by_row(costs, best).argsort(axis=1))
