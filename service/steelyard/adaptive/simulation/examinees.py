"""Simulated examinees: generated from the model, or replayed from recorded responses."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from steelyard.adaptive import draws
from steelyard.adaptive.pool import Pool
from steelyard.errors import InvalidInput
from steelyard.irt import Estimator, estimate
from steelyard.irt.arrays import Floats, Ints


@dataclass(frozen=True, slots=True)
class Examinees:
    """Each has a true ability and a session seed, and responds according to the item model."""

    theta: Floats
    seeds: Ints

    @classmethod
    def normal(cls, count: int, *, mean: float = 0.0, sd: float = 1.0, seed: int = 0) -> Examinees:
        rng = np.random.default_rng(seed)
        return cls(rng.normal(mean, sd, count), _draw_seeds(rng, count))

    @classmethod
    def at(cls, theta: ArrayLike, *, seed: int = 0) -> Examinees:
        theta = np.asarray(theta, float).ravel()
        if not np.isfinite(theta).all():
            invalid = theta[~np.isfinite(theta)][0]
            raise InvalidInput.at("theta", f"Every theta must be a finite number, not {invalid}.")
        return cls(theta, _draw_seeds(np.random.default_rng(seed), len(theta)))

    def __len__(self) -> int:
        return len(self.theta)

    def get_excluded_items(self, pool: Pool, examinee_indices: Ints) -> Ints | None:
        """Return the items that cannot be administered to `examinee_indices`, padded with -1."""
        return None

    def generate_responses(
        self, pool: Pool, examinee_indices: Ints, items: Ints, position: int
    ) -> Ints:
        uniform_draw = draws.draw_uniform(
            self.seeds[examinee_indices], position, draws.RandomStream.RESPONSE
        )
        return pool.items[items].sample(self.theta[examinee_indices], uniform_draw)


@dataclass(frozen=True, slots=True)
class Recorded(Examinees):
    """Real examinees, who can be administered only the items that they responded to.

    Their "true" ability is the estimate from all their responses.
    """

    _cells: Ints = field(repr=False)
    _scores: Ints = field(repr=False)

    @classmethod
    def from_answers(
        cls,
        pool: Pool,
        person: ArrayLike,
        item: ArrayLike,
        score: ArrayLike,
        *,
        estimator: Estimator | None = None,
        seed: int = 0,
    ) -> Recorded:
        """One element per response; `item` indexes the pool. Of duplicates, the first is used."""
        person = np.unique(np.asarray(person), return_inverse=True)[1]
        cells, first = np.unique(person * len(pool) + np.asarray(item), return_index=True)
        (persons, items), scores = np.divmod(cells, len(pool)), np.asarray(score)[first]
        for i in np.flatnonzero((scores < 0) | (scores > pool.items.max_score[items]))[:1]:
            raise InvalidInput.at(
                "responses",
                f"The item {pool.ids[items[i]]!r} has a score of {scores[i]}, but the bank allows "
                f"it 0 to {pool.items.max_score[items[i]]}.",
            )
        lengths = np.bincount(persons)
        starts, theta = lengths.cumsum() - lengths, np.empty(len(lengths))
        for length in np.unique(lengths):
            same_length = np.flatnonzero(lengths == length)
            response_indices = starts[same_length, None] + np.arange(length)
            theta[same_length] = estimate(
                pool.items, items[response_indices], scores[response_indices], estimator
            )[0]
        return cls(theta, _draw_seeds(np.random.default_rng(seed), len(theta)), cells, scores)

    def get_excluded_items(self, pool: Pool, examinee_indices: Ints) -> Ints:
        unanswered_items = np.tile(np.arange(len(pool), dtype=np.int32), (len(examinee_indices), 1))
        starts, ends = self._cells.searchsorted(
            [examinee_indices * len(pool), (examinee_indices + 1) * len(pool)]
        )
        for row, start, end in zip(unanswered_items, starts, ends, strict=True):
            row[self._cells[start:end] % len(pool)] = -1
        return unanswered_items

    def generate_responses(
        self, pool: Pool, examinee_indices: Ints, items: Ints, position: int
    ) -> Ints:
        return self._scores[self._cells.searchsorted(examinee_indices * len(pool) + items)]


def _draw_seeds(rng: np.random.Generator, count: int) -> Ints:
    """Draw seeds below 2^53, so that each can be sent to the service as a JSON number."""
    return rng.integers(0, 2**53, count, np.uint64)
