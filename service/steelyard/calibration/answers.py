"""Scored responses in long form. A missing person-item pair is never scored as incorrect."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelyard.errors import InvalidInput
from steelyard.irt.arrays import Bools, Ints

MAX_SCORE = 30
# Responses per batch, so that temporary arrays stay small relative to a long log.
BATCH_SIZE = 1 << 18


class Answers:
    """`person[n]` scored `score[n]` on `items[item[n]]`. Persons are numbered from 0.

    Responses are grouped by person, in input order within a person. A repeated response of a
    person to an item is not independent of the first, so it is dropped and counted in `repeats`.
    """

    def __init__(
        self, person: ArrayLike, item: ArrayLike, score: ArrayLike, items: Sequence[str]
    ) -> None:
        self.items = list(items)
        if len(set(self.items)) < len(self.items):
            raise InvalidInput(
                f"items must have unique ids: {len(self.items)} items have "
                f"{len(set(self.items))} distinct ids."
            )
        self.person = _validate_indices(person, "person", 2**31 - 1)
        self.item = _validate_indices(item, "item", len(self.items) - 1)
        scores = np.asarray(score)
        if not self.person.shape == self.item.shape == scores.shape:
            raise InvalidInput(
                "person, item and score must have the same length; their shapes are "
                f"{self.person.shape}, {self.item.shape} and {scores.shape}."
            )
        self.score = self._validate_scores(scores)
        self._selections: list[Ints | Bools] = []
        if np.any(self.person[1:] < self.person[:-1]):
            self._apply_selection(np.argsort(self.person, kind="stable"))
        self.repeats = 0
        if np.any((self.item[1:] <= self.item[:-1]) & (self.person[1:] == self.person[:-1])):
            self._drop_repeats()

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, items: Sequence[str] | None = None) -> Answers:
        """Build from a person-by-item matrix in which NaN is a missing response."""
        table = np.asarray(matrix)
        if table.ndim != 2 or (items is not None and len(items) != table.shape[1]):
            raise InvalidInput(
                f"matrix has shape {table.shape}; it needs a row for each person and a column "
                "for each item."
            )
        rows, columns = (np.arange(size, dtype=np.int32) for size in table.shape)
        observed = table == table
        selected = slice(None) if observed.all() else observed.ravel()
        return cls(
            np.repeat(rows, len(columns))[selected],
            np.tile(columns, len(rows))[selected],
            table.ravel()[selected],
            [f"i{column + 1}" for column in columns] if items is None else items,
        )

    def __len__(self) -> int:
        return len(self.score)

    @cached_property
    def bounds(self) -> Ints:
        """The start offset of each person who has responses, followed by the final end offset."""
        return _find_run_bounds(self.person)

    @property
    def persons(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def counts(self) -> Ints:
        """The response count by item (rows) and score (columns)."""
        width = max(int(self.score.max(initial=0)), 1) + 1
        counts = np.zeros(len(self.items) * width, np.int64)
        for start in range(0, len(self), BATCH_SIZE):
            batch = slice(start, start + BATCH_SIZE)
            counts += np.bincount(
                self.item[batch] * width + self.score[batch], minlength=counts.size
            )
        return counts.reshape(-1, width)

    @cached_property
    def max_scores(self) -> Ints:
        """The highest observed score of each item."""
        max_scores: Ints = ((self.counts > 0) * np.arange(self.counts.shape[1])).max(axis=1)
        return max_scores

    def align_values(self, values: Ints) -> Ints:
        """Apply the sorting and deduplication of the responses to per-response `values`."""
        for selection in self._selections:
            values = values[selection]
        return values

    def get_item_ids(self, mask: Bools) -> list[str]:
        return [self.items[index] for index in np.flatnonzero(mask)]

    def filter_responses(self, mask: Bools) -> Answers:
        """Return the responses selected by `mask`, with the same item list."""
        return Answers(self.person[mask], self.item[mask], self.score[mask], self.items)

    def filter_items(self, mask: Bools) -> Answers:
        """Return the responses to the items selected by `mask`, with items reindexed."""
        if mask.all():
            return self
        selected = mask[self.item]
        new_index = np.cumsum(mask, dtype=np.int32) - 1
        return Answers(
            self.person[selected],
            new_index[self.item[selected]],
            self.score[selected],
            self.get_item_ids(mask),
        )

    def select_items(self, item_ids: Collection[str]) -> Answers:
        return self.filter_items(np.array([item in item_ids for item in self.items]))

    def _validate_scores(self, scores: NDArray[Any]) -> Ints:
        valid = (scores >= 0) & (scores <= MAX_SCORE)
        if scores.dtype.kind == "f":
            valid &= scores == np.floor(scores)
        if not valid.all():
            first = np.argmin(valid)
            raise InvalidInput(
                f"Item {self.items[self.item[first]]!r} has a score of {scores[first]:g}. "
                f"Scores are whole numbers from 0 to {MAX_SCORE}; leave missing responses empty."
            )
        return scores.astype(np.int8, copy=False)

    def _apply_selection(self, selection: Ints | Bools) -> None:
        self._selections.append(
            selection if selection.dtype == bool else selection.astype(np.int32)
        )
        self.person, self.item, self.score = (
            self.person[selection],
            self.item[selection],
            self.score[selection],
        )

    def _drop_repeats(self) -> None:
        bounds = _find_run_bounds(self.person)
        batch_bounds = np.unique(
            bounds[np.searchsorted(bounds, np.r_[0 : len(self) : BATCH_SIZE, len(self)])]
        )
        first = np.ones(len(self), bool)
        for start, end in pairwise(batch_bounds):
            pair_keys = (
                self.person[start:end].astype(np.int64) * len(self.items) + self.item[start:end]
            )
            if np.any(np.diff(np.sort(pair_keys)) == 0):
                first[start:end] = False
                first[start + np.unique(pair_keys, return_index=True)[1]] = True
        self.repeats = len(self) - int(np.count_nonzero(first))
        if self.repeats:
            self._apply_selection(first)


def _find_run_bounds(values: Ints) -> Ints:
    if not len(values):
        return np.zeros(1, np.int64)
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])


def _validate_indices(values: ArrayLike, name: str, max_index: int) -> Ints:
    array = np.asarray(values)
    if array.ndim != 1 or (
        array.size and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() > max_index)
    ):
        raise InvalidInput(f"{name} must be a list of integers from 0 to {max_index}.")
    return array.astype(np.int32, copy=False)
