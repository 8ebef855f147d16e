"""One learner's state between responses: ability, skill offsets and item memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from steelyard.irt.arrays import Floats
from steelyard.ratings.learning import (
    Constants,
    Memory,
    Task,
    Traits,
    apply_drift,
    compute_learner_update,
)
from steelyard.ratings.scale import Population

# An item is not repeated within this many responses.
MIN_REPEAT_INTERVAL = 4
_DECAY_RATE = 0.97


@dataclass
class Learner:
    """Plain lists and dicts, so that the state can be stored as JSON.

    `ability` and each of `skills` hold the fields of `Traits`; each of `memories` holds those of
    `Memory`. `tried` and `scored` are the exponentially decayed response count and score sum.
    The field names are stored keys.
    """

    ability: list[float]
    skills: dict[str, list[float]] = field(default_factory=dict)
    memories: dict[str, list[float]] = field(default_factory=dict)
    recent: list[int] = field(default_factory=list)
    tried: float = 0.0
    scored: float = 0.0

    @classmethod
    def new(cls, population: Population) -> Learner:
        return cls([population.mean, population.sd**2, 0.0, 0.0])

    @property
    def answers(self) -> int:
        return int(self.ability[2])

    def copy(self) -> Learner:
        return replace(self, skills=dict(self.skills), memories=dict(self.memories))

    def has_seen_item(self, item: int) -> bool:
        return str(item) in self.memories

    def rating(self) -> tuple[float, float]:
        """Return ability and its SE, including the response-weighted mean of the skill offsets.

        The mean offset is included because a tag that every item has absorbs part of every update.
        """
        mean, variance, response_count, _ = self.ability
        offset = sum(skill[0] * skill[2] for skill in self.skills.values()) / max(response_count, 1)
        return mean + offset, variance**0.5

    def estimate_skill_ability(
        self, constants: Constants, skill: str, now: float
    ) -> tuple[float, float]:
        """Return the ability on `skill` and its SE at time `now`."""
        traits = apply_drift(constants, self._build_traits(constants, [skill]), now)
        return float(traits.mean.sum()), float(traits.variance.sum()) ** 0.5

    def get_skill_state(self, constants: Constants, name: str) -> list[float]:
        return self.skills.get(name) or [0.0, constants.skill_sd**2, 0.0, 0.0]

    def answer(
        self,
        constants: Constants,
        item: int,
        task: Task,
        skills: Sequence[str],
        score: float,
        now: float,
    ) -> float:
        """Update the state with a `score` from 0 to 1, and return the predicted probability."""
        memory: Floats = np.array(self.memories.get(str(item), (0.0, 0.0, 0.0, 0.0)))
        update = compute_learner_update(
            constants, self._build_traits(constants, skills), Memory(*memory), task, score, now
        )
        self.ability, *offsets = np.array(update.traits).T.tolist()
        self.skills.update(zip(skills, offsets, strict=True))
        self.memories[str(item)] = [float(value) for value in update.memory]
        self.recent = [*self.recent, item][-MIN_REPEAT_INTERVAL:]
        self.tried = _DECAY_RATE * self.tried + 1
        self.scored = _DECAY_RATE * self.scored + score
        return float(update.expected)

    def _build_traits(self, constants: Constants, skills: Sequence[str]) -> Traits:
        return Traits(
            *np.array([self.ability, *(self.get_skill_state(constants, name) for name in skills)]).T
        )
