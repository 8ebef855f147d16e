"""Practice item selection: items near the target difficulty, and items due for review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np

from steelyard.irt import Items
from steelyard.irt.arrays import Bools, Floats, Ints
from steelyard.ratings.evidence import Normal
from steelyard.ratings.learner import MIN_REPEAT_INTERVAL, Learner
from steelyard.ratings.learning import Constants, Memory, Task, Traits, predict_probability
from steelyard.ratings.testlets import Testlets
from steelyard.ratings.trials import MAX_RANKED_ITEMS, sample_candidates

MAX_SKILLS = 5
# Logits added to the target per recent success below the target rate, giving easier items.
_TARGET_CORRECTION = 0.15
_NOISE_SCALE = 0.1
# Weight of the target distance for reviews: low, or the most forgotten items would never recur.
_REVIEW_DISTANCE_WEIGHT = 0.1
# Distances from the target are a few logits at most, so this cost dominates them.
_PREFERENCE_COST = 100.0
# Each of these costs exceeds the sum of those above it.
_AVOIDED_COST = 4 * _PREFERENCE_COST
_REPEAT_COST = _AVOIDED_COST * (MIN_REPEAT_INTERVAL + 2)


@dataclass(frozen=True)
class Policy:
    """`random_share` and `review_share` are the fractions of random and review selections."""

    target_success: float = 0.75
    random_share: float = 0.0
    review_share: float = 0.5


class Pool:
    """Items for practice, with their skills. A skill is one value of a tag, named `tag\\nvalue`.

    `tags` names the tags that are skills; by default they are the first five of each item.
    `parameters` is `items` in parsed form, if available.
    """

    def __init__(
        self,
        items: Sequence[Mapping[str, Any]],
        tags: Sequence[str] | None = None,
        parameters: Items | None = None,
    ) -> None:
        self.items = Items.from_dicts(items) if parameters is None else parameters
        self.offered: Bools = np.fromiter(
            (item.get("status", "active") in ("active", "trial") for item in items), bool
        )
        self.testlets = Testlets(items, self.offered)
        self.numbers: dict[str, int] = {}
        max_skill_count = max((len(_list_skills(item, tags)) for item in items), default=0)
        # Index 0 means no skill. A list for each item would trigger long garbage collections.
        self.skills: Ints = np.zeros((len(items), max_skill_count), np.int32)
        for row, item in zip(self.skills, items, strict=True):
            for column, skill in enumerate(_list_skills(item, tags)):
                row[column] = self.numbers.setdefault(skill, len(self.numbers) + 1)
        self._skill_names = ["", *self.numbers]
        self._available_indices = np.flatnonzero(self.offered)

    @property
    def nbytes(self) -> int:
        own = self.skills.nbytes + 10 * len(self.items) + 200 * len(self._skill_names)
        return own + self.testlets.nbytes

    def list_item_skills(self, item: int) -> list[str]:
        return [
            self._skill_names[skill_index]
            for skill_index in self.skills[item].tolist()
            if skill_index
        ]

    def sum_by_skill(self, item: Ints, values: Floats | Bools) -> Floats:
        """Sum the per-item `values` by skill index."""
        skills = self.skills[item]
        totals = np.bincount(
            skills.ravel(), np.repeat(values, skills.shape[1]), len(self._skill_names)
        )
        return totals.astype(float)

    def task(self, item: Any, b: Floats | float, sd: Floats | float) -> Task:
        return Task(b, sd**2, self.items.a[item], self.items.c[item], self.items.d[item])

    def predict_probabilities(
        self, constants: Constants, learner: Learner, item: Ints, difficulty: Normal, now: float
    ) -> tuple[Floats, Memory]:
        """Return the success probability and memory for each index in `item`, which is sorted."""
        memory = np.zeros((4, len(item)))
        if learner.memories and len(item):
            seen_items = _list_seen_items(learner)
            indices = np.minimum(np.searchsorted(item, seen_items), len(item) - 1)
            is_found = item[indices] == seen_items
            memory[:, indices[is_found]] = np.array(list(learner.memories.values()))[is_found].T
        table = np.zeros((4, len(self._skill_names) + 1))
        table[1, 1:] = constants.skill_sd**2
        table[:, -1] = learner.ability
        for name in learner.skills.keys() & self.numbers.keys():
            table[:, self.numbers[name]] = learner.skills[name]
        columns = np.column_stack([np.full(len(item), -1), self.skills[item]])
        traits, trace = Traits(*table[:, columns]), Memory(*memory)
        return predict_probability(
            constants, traits, trace, self.task(item, *difficulty), now
        ), trace

    def list_answered_items(self, learner: Learner) -> Ints:
        """Return the sorted indices of the available items that `learner` has answered."""
        seen_items = _list_seen_items(learner)
        seen_items = seen_items[seen_items < len(self.offered)]
        return np.sort(seen_items[self.offered[seen_items]])

    def rank(
        self,
        constants: Constants,
        policy: Policy,
        learner: Learner,
        difficulty: Normal,
        now: float,
        rng: np.random.Generator,
        barred: Sequence[int] = (),
        administered: Sequence[int] = (),
        slot_count: int | None = None,
    ) -> Ints:
        """Return the best candidates for the next item, best first.

        The target success rate is adjusted by recent performance (Papousek and Pelanek, 2015). An
        item is due once its success probability has fallen to the target. Each difficulty is
        sampled from its posterior, so an item that early responses rated too hard is still
        selected.

        `administered` are the session's items so far, and `slot_count` how many may follow. No item
        is repeated in a session while another is available. Testlets are administered in order.
        """
        excluded = set(barred)
        if administered:
            next_member = self.testlets.find_next_member(administered[-1], excluded)
            if next_member is not None:
                return np.array([next_member])
        item = sample_candidates(self._available_indices, rng)
        if len(item) < len(self._available_indices):
            item = np.union1d(item, self.list_answered_items(learner))
        if barred:
            item = item[~np.isin(item, barred)]
        if not len(item):
            return item
        sd = difficulty.sd[item]
        sampled_difficulty = Normal(difficulty.mean[item] + sd * rng.standard_normal(len(item)), sd)
        probability, memory = self.predict_probabilities(
            constants, learner, item, sampled_difficulty, now
        )
        target = policy.target_success
        success_deficit = target * learner.tried - learner.scored
        target_logit = log(target / (1 - target)) + _TARGET_CORRECTION * success_deficit
        cost = _NOISE_SCALE * np.log(rng.standard_exponential(len(item)))
        is_seen = memory.answers > 0
        is_due = is_seen & (probability <= target)
        is_review = rng.random() < policy.review_share
        if rng.random() >= policy.random_share:
            distance = np.abs(np.log(probability / (1 - probability)) - target_logit)
            cost += distance * np.where(is_due & is_review, _REVIEW_DISTANCE_WEIGHT, 1)
        # A review prefers due items to new ones, and any other selection the reverse.
        cost[is_seen & ~is_due] += 2 * _PREFERENCE_COST
        cost[is_due] += -_PREFERENCE_COST if is_review else _PREFERENCE_COST
        for recency, recent_item in enumerate(learner.recent, start=1):
            cost[item == recent_item] += _AVOIDED_COST * recency
        # Defer a testlet that would be truncated, unless it is too long for any session.
        if slot_count is not None:
            sizes = self.testlets.sizes[item]
            is_truncated = (sizes > slot_count) & (sizes <= slot_count + len(administered))
            cost[is_truncated] += _AVOIDED_COST
        occurrences = np.sort(np.array(administered, np.int64))
        repeat_counts = occurrences.searchsorted(item, "right") - occurrences.searchsorted(item)
        cost += _REPEAT_COST * repeat_counts
        best_items: list[int] = item[np.argsort(cost)[:MAX_RANKED_ITEMS]].tolist()
        first_members = [(self.testlets.list_members(i, excluded) or [i])[0] for i in best_items]
        return np.array(list(dict.fromkeys(first_members)))


def _list_skills(item: Mapping[str, Any], tags: Sequence[str] | None) -> list[str]:
    item_tags = item.get("tags") or {}
    names = (
        sorted(item_tags)[:MAX_SKILLS]
        if tags is None
        else [name for name in tags if name in item_tags]
    )
    return [f"{name}\n{item_tags[name]}" for name in names]


def _list_seen_items(learner: Learner) -> Ints:
    return np.fromiter(map(int, learner.memories), np.int64, len(learner.memories))
