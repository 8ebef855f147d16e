"""In-memory live item ratings: the library equivalent of the service's state in Redis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from steelyard.irt import Items
from steelyard.ratings.evidence import (
    Evidence,
    Normal,
    ResponseLog,
    encode_cells,
    estimate_leave_one_out_abilities,
)
from steelyard.ratings.items import DifficultyPriors, Ratings, compute_item_ratings
from steelyard.ratings.scale import FIRST_REFIT_SIZE, Population, refit_scale, schedule_next_refit


class LiveRatings:
    """Ratings of a list of item dicts, updated with one batch of persons at a time."""

    def __init__(
        self,
        items: Sequence[Mapping[str, Any]],
        population: Population = Population(),  # noqa: B008
    ) -> None:
        self.items = Items.from_dicts(items)
        self.population = population
        self.priors = DifficultyPriors.of(items, population.mean)
        self.evidence = Evidence(*np.zeros((3, 0), np.int64))
        self.ratings: Ratings = compute_item_ratings(self.items, self.priors, self.evidence)
        self._window = np.zeros((4, 0), np.int64)
        self._person_count = 0
        self._next_refit_size = FIRST_REFIT_SIZE

    def record(self, log: ResponseLog) -> None:
        """Add the first responses of new persons, whose indices start at 0 in each call."""
        person_count = int(log.person[-1]) + 1
        difficulty = Normal(self.ratings.b, self.ratings.sd)
        ability = estimate_leave_one_out_abilities(
            self.items, difficulty, log, self.population.of(person_count)
        )
        cells = encode_cells(ability, log.score)
        self.evidence = self.evidence.add_counts(Evidence.tally(log.item, cells))
        new_responses = [log.person + self._person_count, log.item, log.score, cells]
        self._window = np.hstack([self._window, new_responses])
        self._person_count += person_count
        if self._window.shape[1] >= self._next_refit_size:
            self._refit_window()
        self.ratings = compute_item_ratings(self.items, self.priors, self.evidence, self.ratings.b)

    def _refit_window(self) -> None:
        log, cells = ResponseLog(*self._window[:3]), self._window[3]
        other_evidence = self.evidence.add_counts(Evidence.tally(log.item, cells), -1)
        if result := refit_scale(self.items, self.priors, log, other_evidence, self.population):
            self._window[3], self.population = result
            self.evidence = other_evidence.add_counts(Evidence.tally(log.item, self._window[3]))
        self._next_refit_size, should_reset = schedule_next_refit(len(cells))
        if should_reset:
            self._window, self._person_count = self._window[:, :0], 0
