"""Fit the learner model's constants to a log, and evaluate them on held-out learners."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from steelyard.errors import InvalidInput
from steelyard.irt.arrays import Bools, Floats, Ints
from steelyard.ratings.elo import compute_log_loss, count_previous_occurrences, rate_log
from steelyard.ratings.evidence import Normal, ResponseLog
from steelyard.ratings.learning import (
    CONSTANT_RANGES,
    Constants,
    Memory,
    Task,
    Traits,
    compute_learner_update,
)
from steelyard.ratings.live import LiveRatings
from steelyard.ratings.scale import Population

_UNUSED_CONSTANTS = {"gaussian": ("step_a", "step_b"), "elo": ("drift", "drift_per_day")}
MAX_RESPONSES_PER_LEARNER = 1000
MAX_FITTED_RESPONSES = 100_000
_EXPECTED_REPLAYS = 100


class PracticeLog(NamedTuple):
    """Responses sorted by `time`, in seconds. `skill` holds zero-based indices, if present."""

    person: Ints
    item: Ints
    score: Ints
    time: Floats
    skill: Ints | None = None

    def take(self, selection: Bools | Ints) -> PracticeLog:
        skill = None if self.skill is None else self.skill[selection]
        return PracticeLog(
            self.person[selection],
            self.item[selection],
            self.score[selection],
            self.time[selection],
            skill,
        )


class PredictionMetrics(NamedTuple):
    auc: float | None
    rmse: float
    log_loss: float

    @classmethod
    def from_predictions(cls, expected: Floats, score: Ints) -> PredictionMetrics:
        negatives, positives = np.sort(expected[score == 0]), expected[score == 1]
        doubled_ranks = np.searchsorted(negatives, positives, "left") + np.searchsorted(
            negatives, positives, "right"
        )
        pair_count = len(negatives) * len(positives)
        return cls(
            float(doubled_ranks.sum() / 2 / pair_count) if pair_count else None,
            float(np.sqrt(((score - expected) ** 2).mean())),
            float(compute_log_loss(expected, score.astype(float)).mean()),
        )


class ConstantsFit(NamedTuple):
    """`scores` has held-out metrics for the `fitted` and `default` constants and `plain_elo`."""

    constants: Constants
    scores: dict[str, PredictionMetrics]
    fitted_answers: int
    held_out_answers: int


class LogReplay:
    """Predicts each response before updating on it, vectorized over learners."""

    def __init__(
        self, log: PracticeLog, difficulty: Normal, population: Population, guessing: float = 0.0
    ) -> None:
        self.log, self.population = log, population
        self._pair_indices = _index_pairs(log.person, log.item)
        self._person_count = int(log.person.max()) + 1
        skill_traits = (
            [] if log.skill is None else [self._person_count + _index_pairs(log.person, log.skill)]
        )
        self._trait_indices = np.column_stack([log.person, *skill_traits])
        position = count_previous_occurrences(log.person)
        order = np.argsort(position, kind="stable")
        self._steps = [
            (
                rows,
                Task(
                    difficulty.mean[log.item[rows]], difficulty.sd[log.item[rows]] ** 2, c=guessing
                ),
            )
            for rows in np.split(order, np.cumsum(np.bincount(position))[:-1])
        ]

    def __call__(self, constants: Constants) -> Floats:
        traits = np.zeros((4, self._trait_indices.max() + 1))
        traits[1] = constants.skill_sd**2
        traits[:2, : self._person_count] = [[self.population.mean], [self.population.sd**2]]
        memory = np.zeros((4, self._pair_indices.max() + 1))
        expected = np.empty(len(self._pair_indices))
        score, time = self.log.score.astype(float), self.log.time
        for rows, task in self._steps:
            trait, pair = self._trait_indices[rows], self._pair_indices[rows]
            previous_state = Traits(*traits[:, trait]), Memory(*memory[:, pair])
            update = compute_learner_update(
                constants, *previous_state, task, score[rows], time[rows]
            )
            traits[:, trait], memory[:, pair], expected[rows] = update
        return expected


def fit_constants(
    log: PracticeLog,
    held_out: Bools,
    start: Constants = Constants(),  # noqa: B008
    guessing: float = 0.0,
    progress: Callable[[float], None] = lambda fraction: None,
) -> ConstantsFit:
    """Minimise the log loss of the next response. `held_out` masks the evaluation persons.

    Items are rated as in the service, from each training person's first response to each item. A
    learner's first 1,000 responses are replayed, and at most 100,000 responses are fitted.
    """
    if not np.isin(log.score, (0, 1)).all():
        invalid_score = log.score[~np.isin(log.score, (0, 1))][0]
        raise InvalidInput(f"Each score must be 0 or 1 to fit the constants, not {invalid_score}.")
    is_held_out = held_out[log.person]
    if is_held_out.all() or not is_held_out.any():
        raise InvalidInput(
            "The fit requires at least two learners, one for training and one held out; "
            f"held_out selects {is_held_out.sum()} of {len(is_held_out)} responses."
        )
    live_ratings = _rate_items(log.take(~is_held_out), int(log.item.max()) + 1, guessing)
    difficulty = Normal(live_ratings.ratings.b, live_ratings.ratings.sd)
    is_early = count_previous_occurrences(log.person) < MAX_RESPONSES_PER_LEARNER
    is_within_limit = (
        np.cumsum(np.bincount(log.person, is_early & ~is_held_out)) <= MAX_FITTED_RESPONSES
    )
    training = LogReplay(
        log.take(is_early & ~is_held_out & is_within_limit[log.person]),
        difficulty,
        live_ratings.population,
        guessing,
    )
    evaluation = LogReplay(
        log.take(is_early & is_held_out), difficulty, live_ratings.population, guessing
    )
    constants = _minimise_log_loss(training, start, progress)
    elo_probabilities = rate_log(log.person, log.item, log.score, guessing=guessing).expected[
        is_early & is_held_out
    ]
    expected = {
        "fitted": evaluation(constants),
        "default": evaluation(start),
        "plain_elo": elo_probabilities,
    }
    scores = {
        name: PredictionMetrics.from_predictions(probabilities, evaluation.log.score)
        for name, probabilities in expected.items()
    }
    return ConstantsFit(constants, scores, len(training.log.score), len(evaluation.log.score))


def _rate_items(log: PracticeLog, item_count: int, guessing: float) -> LiveRatings:
    first_responses = log.take(count_previous_occurrences(_index_pairs(log.person, log.item)) == 0)
    first_responses = first_responses.take(np.argsort(first_responses.person, kind="stable"))
    live_ratings = LiveRatings([{"c": guessing}] * item_count)
    person = np.unique(first_responses.person, return_inverse=True)[1]
    live_ratings.record(
        ResponseLog(
            person, first_responses.item.astype(np.int64), first_responses.score.astype(np.int64)
        )
    )
    return live_ratings


def _minimise_log_loss(
    replay: LogReplay, start: Constants, progress: Callable[[float], None]
) -> Constants:
    """Fit the constants by Gauss-Newton steps on the deviance residuals."""
    from scipy.optimize import least_squares

    unused_names: tuple[str, ...] = _UNUSED_CONSTANTS[start.method]
    if replay.log.skill is None:
        unused_names += ("skill_sd", "skill_gain", "priming")
    names = [name for name in CONSTANT_RANGES if name not in unused_names]
    low, high, scale = np.array([CONSTANT_RANGES[name] for name in names]).T
    initial_values = np.array([getattr(start, name) for name in names])
    score = replay.log.score.astype(float)
    replay_count = 0

    def build_constants(values: Floats) -> Constants:
        return replace(start, **dict(zip(names, values.tolist(), strict=True)))

    def compute_residuals(values: Floats) -> Floats:
        nonlocal replay_count
        replay_count += 1
        progress(1 - 0.5 ** (2 * replay_count / _EXPECTED_REPLAYS))
        deviance = 2 * compute_log_loss(replay(build_constants(values)), score)
        return np.concatenate([np.sqrt(deviance), (values - initial_values) / scale])

    interior_start = np.clip(initial_values, low + scale / 10, high - scale / 10)
    solution = least_squares(
        compute_residuals, interior_start, bounds=(low, high), x_scale=scale, ftol=2e-5, max_nfev=25
    )
    return build_constants(solution.x.round(4))


def _index_pairs(first: Ints, second: Ints) -> Ints:
    return np.unique(first.astype(np.int64) << 32 | second, return_inverse=True)[1]
