"""Pretesting: selection of pretest items, and the rule for their promotion."""

from dataclasses import dataclass

import numpy as np

from steelyard.irt import Items
from steelyard.irt.arrays import Floats, Ints
from steelyard.ratings.evidence import Normal, compute_attenuation
from steelyard.ratings.items import Ratings

# Selection evaluates at most this many items, so its cost does not grow with the bank.
MAX_CANDIDATES = 512
MAX_RANKED_ITEMS = 8
# Concurrent sessions read the same ratings. Noise stops them from all selecting the same item.
_NOISE_SCALE = 0.1


@dataclass(frozen=True)
class PromotionRule:
    """Promotion thresholds, and the fraction of pretest slots that are filled at random.

    The field names are stored and HTTP keys.
    """

    max_sd: float = 0.3
    min_answers: int = 30
    max_infit: float = 1.3
    min_discrimination: float = 0.5
    random_share: float = 0.1

    def judge(self, ratings: Ratings) -> list[str]:
        """Classify each item as `collecting`, `misfit` or `ready`.

        A misfit violates a fit limit by more than sampling error explains.
        """
        is_precise = (ratings.sd <= self.max_sd) & (ratings.answers >= self.min_answers)
        has_good_fit = (ratings.infit <= self.max_infit) & (
            ratings.discrimination >= self.min_discrimination
        )
        has_low_discrimination = (
            ratings.discrimination + 1.645 * ratings.discrimination_se < self.min_discrimination
        )
        has_high_infit = (
            ratings.infit - 1.645 * np.sqrt(2 / np.maximum(ratings.answers, 1)) > self.max_infit
        )
        is_misfit = (has_low_discrimination | has_high_infit) & (
            ratings.answers >= self.min_answers
        )
        states: list[str] = np.select(
            [is_precise & has_good_fit, is_misfit], ["ready", "misfit"], "collecting"
        ).tolist()
        return states


def compute_pretest_probability(
    slot_count: int, scored_count: int, remaining_count: float
) -> float:
    """Return the probability that the next item fills one of `slot_count` pretest slots.

    The counts of scored items are those administered and remaining. Slots are uniformly distributed
    after a test's first third, when theta is precise enough to match items to it.
    """
    if remaining_count > 1 and scored_count < (scored_count + remaining_count) // 3:
        return 0.0
    return slot_count / (slot_count + max(remaining_count - 1, 0))


def sample_candidates(pool: Ints, rng: np.random.Generator) -> Ints:
    """Return `pool`, or a random subset if it has more than `MAX_CANDIDATES` items."""
    return pool if len(pool) <= MAX_CANDIDATES else np.unique(rng.choice(pool, MAX_CANDIDATES))


def rank_pretest_items(
    items: Items,
    difficulty: Normal,
    theta: float,
    se: float,
    random_share: float,
    rng: np.random.Generator,
) -> Ints:
    """Return the best items for `theta`, by the expected reduction in difficulty variance.

    A response with information I reduces a variance v by v^2 I / (1 + v I).
    """
    utility: Floats = _NOISE_SCALE * rng.gumbel(size=len(items))
    if rng.random() >= random_share:
        variance = difficulty.sd**2
        attenuation = compute_attenuation(items.a, variance + se**2)
        information = attenuation * items.information(
            items.b + attenuation * (theta - difficulty.mean)
        )
        utility += np.log(variance**2 * information / (1 + variance * information) + 1e-300)
    return np.argsort(-utility)[:MAX_RANKED_ITEMS]
