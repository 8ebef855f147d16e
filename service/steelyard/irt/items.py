"""Item response models: Rasch to 4PL, (generalized) partial credit, and graded response."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from steelyard.irt.arrays import Floats, Ints

DICHOTOMOUS, PARTIAL_CREDIT, GRADED = 0, 1, 2
_FAMILIES = {"pcm": PARTIAL_CREDIT, "gpcm": PARTIAL_CREDIT, "grm": GRADED}
# Row indices of the parameter table. A dichotomous bank omits the rows from _MAX_SCORE on.
_A, _B, _C, _D, _B_SD, _MAX_SCORE, _FAMILY, _STEEPNESS, _STEPS = range(9)

# Logits are clipped to this bound, so that no exponential overflows and no probability is zero.
_LOGIT_LIMIT = 700.0
# Sum of squared slopes trimmed from each end of the extent: a low-slope item's `b` is arbitrary.
_TRIMMED_WEIGHT = 0.25
# Typical distance in logits from an item's difficulty to its outer steps.
_STEP_SPREAD = 1.0


class Curves(NamedTuple):
    """Per score category, on the first axis: P, P'/P and P''/P, with derivatives in ability."""

    probability: Floats
    relative_first_derivative: Floats
    relative_second_derivative: Floats


class Extent(NamedTuple):
    """The range and median of a bank's difficulties, in logits."""

    easiest: float
    median: float
    hardest: float


class Items:
    """The parameters of an array of items.

    `items[indices]` takes an index array of any shape, and abilities broadcast against that shape:
    `items[:, None].information(grid)` has a row for each item. Abilities and difficulties are in
    logits, and a higher `b` is harder. With the slope `a` already multiplied by the metric:

    - dichotomous: P(1) = c + (d - c) / (1 + exp(-a (theta - b)))  (Barton and Lord, 1981)
    - partial credit: P(k) is proportional to exp(sum over t <= k of a (theta - step_t))
      (Muraki, 1992)
    - graded: P(k or more) = 1 / (1 + exp(-a (theta - step_k)))  (Samejima, 1969)

    `extent` is that of the whole bank that the items were taken from.
    """

    __slots__ = ("_families", "_table", "extent", "has_asymptotes")

    def __init__(
        self, table: Floats, families: tuple[int, ...], has_asymptotes: bool, extent: Extent
    ) -> None:
        self._table = table
        self._families = families
        self.has_asymptotes = has_asymptotes
        self.extent = extent

    @classmethod
    def from_dicts(cls, items: Sequence[Mapping[str, Any]], *, metric: float = 1.0) -> Items:
        """Build the table. Absent or null keys get defaults; `b` is the mean of any `steps`."""
        polytomous_items = {index: item for index, item in enumerate(items) if item.get("steps")}
        max_step_count = max((len(item["steps"]) for item in polytomous_items.values()), default=0)
        table = np.zeros((_STEPS + max_step_count, len(items)))
        for row, (name, default) in enumerate({"a": 1, "b": 0, "c": 0, "d": 1, "b_sd": 0}.items()):
            # A generator can be preempted, unlike the conversion of a long list.
            values = (default if (value := item.get(name)) is None else value for item in items)
            table[row] = np.fromiter(values, float, len(items))
        table[_A] *= metric
        table[_MAX_SCORE], table[_STEEPNESS] = 1, table[_A]
        table[_STEPS:] = np.inf
        for index, item in polytomous_items.items():
            steps = item["steps"]
            table[_B, index] = sum(steps) / len(steps)
            table[_MAX_SCORE, index] = len(steps)
            table[_FAMILY, index] = family = _FAMILIES[item.get("model") or "gpcm"]
            table[_STEEPNESS, index] *= _compute_steepness_factor(family, steps)
            table[_STEPS : _STEPS + len(steps), index] = steps
        families = tuple(int(family) for family in np.unique(table[_FAMILY])) or (DICHOTOMOUS,)
        has_asymptotes = bool(table[_C].any() or (table[_D] != 1).any())
        # A pretest item's difficulty is provisional, so it must not affect any score.
        is_scored = np.fromiter((item.get("status") != "trial" for item in items), bool)
        extent = _compute_extent(table.compress(is_scored, axis=1))
        table = table if polytomous_items else table[:_MAX_SCORE].copy()
        return cls(table, families, has_asymptotes, extent)

    def __len__(self) -> int:
        return int(self._table.shape[1])

    def __getitem__(self, key: Any) -> Items:
        if isinstance(key, np.ndarray) and key.dtype.kind != "b":
            table = self._table.take(key, axis=1)
        else:
            table = self._table[(slice(None), *key) if isinstance(key, tuple) else np.s_[:, key]]
        return Items(table, self._families, self.has_asymptotes, self.extent)

    @property
    def a(self) -> Floats:
        return self._table[_A, ...]

    @property
    def b(self) -> Floats:
        return self._table[_B, ...]

    @property
    def c(self) -> Floats:
        return self._table[_C, ...]

    @property
    def d(self) -> Floats:
        return self._table[_D, ...]

    @property
    def b_sd(self) -> Floats:
        return self._table[_B_SD, ...]

    @property
    def max_score(self) -> Ints:
        if not self.polytomous:
            return np.ones(self.a.shape, np.int64)
        return self._table[_MAX_SCORE, ...].astype(np.int64)

    @property
    def steepness(self) -> Floats:
        """The slope of a dichotomous item with the same maximum log-likelihood curvature."""
        return self._table[_STEEPNESS if self.polytomous else _A, ...]

    @property
    def categories(self) -> int:
        """The length of the category axis: the bank's highest score plus one."""
        return max(len(self._table) - _STEPS, 1) + 1

    @property
    def polytomous(self) -> bool:
        return self._families != (DICHOTOMOUS,)

    @property
    def nbytes(self) -> int:
        return self._table.nbytes

    def group_identical_items(self) -> Ints:
        """Return a group id per item, equal exactly for items with the same response functions."""
        columns = np.delete(self._table, _B_SD, axis=0)
        # As lexsort(columns), which is one long call that cannot be preempted.
        order = np.arange(len(self))
        for column in columns:
            order = order[column[order].argsort(kind="stable")]
        sorted_columns = columns[:, order]
        group_ids = np.zeros(len(self), np.int64)
        group_ids[order[1:]] = (
            (sorted_columns[:, 1:] != sorted_columns[:, :-1]).any(axis=0).cumsum()
        )
        return group_ids

    def probabilities(self, theta: Floats | float) -> Floats:
        """Return P(score) on a new last axis, with zero for scores above an item's maximum."""
        by_category = self._compute_category_probabilities(theta)
        return by_category.transpose(*range(1, by_category.ndim), 0)

    def compute_expected_score(self, theta: Floats | float) -> Floats:
        if not self.polytomous:
            return self._compute_dichotomous_probability(theta, 1.0)
        expected: Floats = self.probabilities(theta) @ np.arange(self.categories)
        return expected

    def likelihood(self, theta: Floats | float, scores: Ints) -> Floats:
        """Return P(`scores`), never zero. A negative score is a missing response and gives 1."""
        if self.polytomous:
            probability = np.maximum(
                select_by_score(self._compute_category_probabilities(theta), scores), 1e-304
            )
        else:
            probability = self._compute_dichotomous_probability(
                theta, np.where(scores > 0, 1.0, -1.0)
            )
        return np.where(scores < 0, 1.0, probability) if (scores < 0).any() else probability

    def information(self, theta: Floats | float) -> Floats:
        """Return the Fisher information, the sum over scores of P'^2 / P, per squared logit."""
        if self.polytomous:
            probability, score_function, _ = self.curves(theta)
            total: Floats = (probability * score_function * score_function).sum(axis=0)
            return total
        a = self.a
        logit: Floats = a * (self.b - theta)
        logit = np.maximum(logit, -200.0)
        odds: Floats = np.exp(np.minimum(logit, 200.0))
        root: Floats = a / (1.0 + odds)
        if not self.has_asymptotes:
            return root * root * odds
        c, d = self.c, self.d
        root *= (d - c) * odds
        guessing_odds = c * odds
        return root * root / ((d + guessing_odds) * ((1.0 - d) + (odds - guessing_odds)))

    def sample(self, theta: Floats | float, uniform: Floats) -> Ints:
        """Draw one score from the model for each value of `uniform`."""
        if not self.polytomous:
            return (uniform < self._compute_dichotomous_probability(theta, 1.0)).astype(np.int64)
        cumulative_probabilities = self._compute_category_probabilities(theta)[:0:-1].cumsum(axis=0)
        scores: Ints = (uniform < cumulative_probabilities).sum(axis=0)
        return scores

    def curves(self, theta: Floats | float) -> Curves:
        return Curves(*self._compute_category_curves(theta, derivatives=True))

    def _compute_category_probabilities(self, theta: Floats | float) -> Floats:
        return self._compute_category_curves(theta, derivatives=False)[0]

    def _compute_category_curves(
        self, theta: Floats | float, derivatives: bool
    ) -> Sequence[Floats]:
        """Return probabilities by category and, with `derivatives`, all fields of `Curves`."""
        theta = np.asarray(theta, float)
        if not self.polytomous:
            return self._compute_dichotomous_curves(theta, derivatives)
        shape = np.broadcast(self.a, theta).shape
        table = self._table[(slice(None), *[None] * (len(shape) - self.a.ndim))]
        if len(self._families) == 1:
            return self._compute_family_curves(self._families[0], table, theta, derivatives)
        if self.a.size == 1:
            family_curves = self._compute_family_curves(
                int(table[_FAMILY].item()), table, theta, derivatives
            )
            merged = np.zeros((len(family_curves), self.categories, *shape))
            merged[:, : len(family_curves[0])] = family_curves
            return list(merged)
        # Items are grouped by family along the leading axes, so a theta grid is not split.
        leading_shape = shape[:-1] if shape and table.shape[-1] == 1 else shape
        if table.shape[1 : len(leading_shape) + 1] != leading_shape:
            table = np.broadcast_to(
                table, (len(table), *leading_shape, *table.shape[len(leading_shape) + 1 :])
            )
        abilities = np.empty(shape)
        abilities[...] = theta
        merged = np.zeros((3 if derivatives else 1, self.categories, *shape))
        families = table[_FAMILY].reshape(leading_shape)
        for family in self._families:
            if np.count_nonzero(is_member := families == family):
                family_curves = self._compute_family_curves(
                    family, table[:, is_member], abilities[is_member], derivatives
                )
                merged[:, : len(family_curves[0]), is_member] = family_curves
        return list(merged)

    def _compute_family_curves(
        self, family: int, table: Floats, theta: Floats, derivatives: bool
    ) -> Sequence[Floats]:
        if family == DICHOTOMOUS:
            items = Items(table, (family,), self.has_asymptotes, self.extent)
            return items._compute_dichotomous_curves(theta, derivatives)
        model = _compute_graded_curves if family == GRADED else _compute_partial_credit_curves
        return model(table[_A], table[_STEPS:], theta, derivatives)

    def _compute_dichotomous_probability(
        self, theta: Floats | float, sign: Floats | float
    ) -> Floats:
        """Return P(correct) where `sign` is 1, and P(incorrect) where it is -1."""
        logistic = _compute_logistic((self.a * sign) * (theta - self.b))
        if not self.has_asymptotes:
            return logistic
        probability: Floats = (
            np.where(sign > 0, self.c, 1.0 - self.d) + (self.d - self.c) * logistic
        )
        return probability

    def _compute_dichotomous_curves(self, theta: Floats, derivatives: bool) -> Sequence[Floats]:
        a = self.a
        logit = a * (theta - self.b)
        probability = complement, logistic = _compute_logistic(np.array([-logit, logit]))
        if self.has_asymptotes:
            asymptote_range = self.d - self.c
            probability = np.array(
                [(1.0 - self.d) + asymptote_range * complement, self.c + asymptote_range * logistic]
            )
        if not derivatives:
            return [probability]
        if self.has_asymptotes:
            first_derivative = (a * asymptote_range) * logistic * complement
            score_function = np.array([-first_derivative, first_derivative]) / probability
        else:
            score_function = np.array([-a * logistic, a * complement])
        return probability, score_function, score_function * (a * (complement - logistic))


def select_by_score(by_category: Floats, scores: Ints) -> Floats:
    """Index the first axis of `by_category` by `scores`. A negative score gives zero."""
    selected = by_category[0] * (scores == 0)
    for score in range(1, len(by_category)):
        selected += by_category[score] * (scores == score)
    return np.asarray(selected)


def _compute_extent(table: Floats) -> Extent:
    """Return the extent, excluding low-slope outliers and including extreme steps."""
    if not table.shape[1]:
        return Extent(0.0, 0.0, 0.0)
    weights = table[_A] ** 2
    trimmed_weight = min(_TRIMMED_WEIGHT, weights.sum() / 2)

    def find_extreme(sign: int) -> float:
        steps = sign * table[_STEPS:]
        outer_steps = steps.max(axis=0, where=np.isfinite(steps), initial=-np.inf)
        locations = np.maximum(sign * table[_B], outer_steps - _STEP_SPREAD)
        order = (-locations).argsort()
        return sign * float(locations[order[weights[order].cumsum().searchsorted(trimmed_weight)]])

    return Extent(find_extreme(-1), float(np.median(table[_B])), find_extreme(1))


def _compute_steepness_factor(family: int, steps: Sequence[float]) -> float:
    """Return twice the score's maximum SD. With ordered steps, that of a uniform score."""
    step_count = len(steps)
    if family == GRADED:
        return math.sqrt(min(step_count, 2))
    return (
        math.sqrt(step_count * (step_count + 2) / 3) if list(steps) == sorted(steps) else step_count
    )


def _compute_logistic(logit: Floats) -> Floats:
    probability: Floats = 1.0 / (1.0 + np.exp(np.minimum(-logit, _LOGIT_LIMIT)))
    return probability


def _compute_partial_credit_curves(
    a: Floats, steps: Floats, theta: Floats, derivatives: bool
) -> Sequence[Floats]:
    logits = a * (theta - steps)
    sums = np.zeros((len(steps) + 1, *logits.shape[1:]))
    for score, logit in enumerate(logits):
        sums[score + 1] = sums[score] + logit
    probability = np.exp(sums - sums.max(axis=0))
    probability /= probability.sum(axis=0)
    if not derivatives:
        return [probability]
    scores = np.arange(len(sums), dtype=float).reshape(-1, *[1] * (sums.ndim - 1))
    score_function = a * (scores - (probability * scores).sum(axis=0))
    squared = score_function * score_function
    return probability, score_function, squared - (probability * squared).sum(axis=0)


def _compute_graded_curves(
    a: Floats, steps: Floats, theta: Floats, derivatives: bool
) -> Sequence[Floats]:
    logits = a * (theta - steps)
    p_at_least = np.zeros((len(steps) + 2, *logits.shape[1:]))
    p_below = np.ones_like(p_at_least)
    p_at_least[0], p_below[0] = 1.0, 0.0
    p_at_least[1:-1] = _compute_logistic(logits) * np.isfinite(steps)
    p_below[1:-1] = _compute_logistic(-logits)
    # A product, where the difference of two curves would lose every digit in the tails.
    probability = p_at_least[:-1] * p_below[1:]
    step_distances = np.abs(steps[1:] - np.minimum(steps[:-1], 1e300))
    probability[1:-1] *= -np.expm1(-a * step_distances)
    if not derivatives:
        return [probability]
    slope = a * (p_below[:-1] - p_at_least[1:])
    variance = p_at_least * p_below
    return probability, slope, slope * slope - a * a * (variance[:-1] + variance[1:])
