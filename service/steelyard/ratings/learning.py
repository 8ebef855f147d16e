"""Prediction of one response and the resulting learner update, for arrays of any shape.

    P = c + (d - c) s(g a (ability + skill offsets + memory - b))

with s the logistic function and everything in logits. g attenuates the slope for the summed
variance of learner and item; Elo takes g = 1.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from steelyard.irt import compute_elo_step
from steelyard.irt.arrays import Floats
from steelyard.ratings.evidence import compute_attenuation

SECONDS_PER_MINUTE = 60.0
SECONDS_PER_DAY = 86_400.0
# Asymptotes at or near 0 and 1 would otherwise make P (1 - P) zero.
_MIN_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Constants:
    """Parameters of the learner model. The field names are stored and HTTP keys.

    With the defaults, a first response to an item adds no learning gain, so the rating of a learner
    with constant ability does not drift.
    """

    method: Literal["gaussian", "elo"] = "gaussian"
    # Elo's U(n) = step_a / (1 + step_b n).
    step_a: float = 1.0
    step_b: float = 0.05
    # Process variance of the Gaussian filter, so that it can track a changing ability.
    drift: float = 0.005
    drift_per_day: float = 0.01
    # Skills: the SD of a learner's offsets, the gain per response, the short-term gain after one.
    skill_sd: float = 0.35
    skill_gain: float = 0.0
    priming: float = 0.0
    # Memory of one item: see `_compute_recall`, and `compute_learner_update` for the step sizes.
    memory_right: float = 0.5
    memory_wrong: float = 0.85
    recall_right: float = 2.45
    recall_wrong: float = 2.2
    repetition: float = 0.85
    forgetting: float = 0.235


# (minimum, maximum, prior SD around the default) of each constant. The prior keeps a constant that
# the log does not identify at its initial value.
CONSTANT_RANGES = {
    "step_a": (0.01, 10.0, 1.0),
    "step_b": (0.0, 10.0, 0.2),
    "drift": (0.0, 1.0, 0.02),
    "drift_per_day": (0.0, 1.0, 0.02),
    "skill_sd": (0.0, 3.0, 0.3),
    "skill_gain": (-1.0, 1.0, 0.1),
    "priming": (0.0, 10.0, 1.0),
    "memory_right": (0.0, 10.0, 1.0),
    "memory_wrong": (0.0, 10.0, 1.0),
    "recall_right": (-10.0, 20.0, 2.0),
    "recall_wrong": (-10.0, 20.0, 2.0),
    "repetition": (0.0, 10.0, 1.0),
    "forgetting": (0.0, 3.0, 0.2),
}


class Traits(NamedTuple):
    """Along the last axis: general ability, then an offset for each skill of the item.

    `time` is that of the trait's last response, in seconds, and is undefined before the first.
    """

    mean: Floats
    variance: Floats
    response_count: Floats
    time: Floats


class Memory(NamedTuple):
    """One learner's memory trace of one item, with the score and time of the last response."""

    strength: Floats
    answers: Floats
    score: Floats
    time: Floats


class Task(NamedTuple):
    """An item's current parameters. `c` is the lower asymptote (guessing)."""

    b: Floats | float
    variance: Floats | float = 0.0
    a: Floats | float = 1.0
    c: Floats | float = 0.0
    d: Floats | float = 1.0


class LearnerUpdate(NamedTuple):
    traits: Traits
    memory: Memory
    expected: Floats


def predict_probability(
    constants: Constants, traits: Traits, memory: Memory, task: Task, now: Floats | float
) -> Floats:
    """Return the probability of a correct response."""
    return _compute_probability_and_slope(
        constants, apply_drift(constants, traits, now), memory, task, now
    )[0]


def compute_learner_update(
    constants: Constants,
    traits: Traits,
    memory: Memory,
    task: Task,
    score: Floats | float,
    now: Floats | float,
) -> LearnerUpdate:
    """Return the learner's state after a `score` from 0 to 1.

    The Gaussian filter matches moments: with slope P' and w = P' / (P (1 - P)), a trait of
    variance v moves by v w (y - P) and its variance falls by v^2 w P'. Elo moves ability by
    U(n) (y - P), and an offset by skill_sd^2 of that. Its slope is not attenuated, so it adds w P'
    to the precision 1 / v, which keeps v positive for any slope.
    """
    traits = apply_drift(constants, traits, now)
    probability, slope = _compute_probability_and_slope(constants, traits, memory, task, now)
    residual = score - probability
    weight = slope / (probability * (1 - probability))
    trait_count = traits.mean.shape[-1]
    gain = traits.variance * (weight * slope)[..., None]
    if constants.method == "elo":
        variance = traits.variance / (1 + gain)
        step = compute_elo_step(traits.response_count, constants.step_a, constants.step_b)
        step = step * _build_reference_variance(constants, trait_count)
    else:
        variance = traits.variance * (1 - gain)
        step = traits.variance * weight[..., None]
    mean = traits.mean + step * residual[..., None]
    mean[..., 1:] += constants.skill_gain / max(trait_count - 1, 1)
    time = np.zeros_like(mean) + np.asarray(now)[..., None]
    memory_step = np.where(residual > 0, constants.memory_right, constants.memory_wrong)
    return LearnerUpdate(
        Traits(mean, variance, traits.response_count + 1, time),
        Memory(
            memory.strength + memory_step * residual,
            memory.answers + 1,
            np.asarray(score, dtype=np.float64),
            time[..., 0],
        ),
        probability,
    )


def apply_drift(constants: Constants, traits: Traits, now: Floats | float) -> Traits:
    """Add process variance for one response and the idle time, up to the reference variance."""
    idle_days = np.maximum(np.asarray(now)[..., None] - traits.time, 0) / SECONDS_PER_DAY
    reference_variance = _build_reference_variance(constants, traits.mean.shape[-1])
    process_variance = (
        (constants.drift + constants.drift_per_day * idle_days)
        * reference_variance
        * (traits.response_count > 0)
    )
    max_increase = np.maximum(reference_variance - traits.variance, 0)
    return traits._replace(variance=traits.variance + np.minimum(process_variance, max_increase))


def _build_reference_variance(constants: Constants, trait_count: int) -> Floats:
    return np.array([1.0] + [constants.skill_sd**2] * (trait_count - 1))


def _compute_probability_and_slope(
    constants: Constants, traits: Traits, memory: Memory, task: Task, now: Floats | float
) -> tuple[Floats, Floats]:
    """Return the probability of a correct response, and its derivative in ability."""
    distance = traits.mean.sum(axis=-1) + _compute_recall(constants, memory, now) - task.b
    if constants.priming:
        minutes = np.maximum(np.asarray(now)[..., None] - traits.time, 0) / SECONDS_PER_MINUTE
        recency = (traits.response_count > 0) / (1 + minutes)
        distance = distance + constants.priming * recency[..., 1:].max(axis=-1, initial=0)
    a = task.a
    if constants.method == "gaussian":
        a = a * compute_attenuation(a, traits.variance.sum(axis=-1) + task.variance)
    logistic = 1 / (1 + np.exp(-np.clip(a * distance, -20, 20)))
    asymptote_range = task.d - task.c
    probability = np.clip(
        task.c + asymptote_range * logistic, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY
    )
    return probability, asymptote_range * a * logistic * (1 - logistic)


def _compute_recall(constants: Constants, memory: Memory, now: Floats | float) -> Floats:
    """Return strength + recall + repetition ln(count) - forgetting ln(minutes), or 0 if unseen."""
    minutes = np.maximum(now - memory.time, 1) / SECONDS_PER_MINUTE
    recall = np.where(memory.score > 0.5, constants.recall_right, constants.recall_wrong)
    repetition_effect = constants.repetition * np.log(np.maximum(memory.answers, 1))
    memory_effect = (
        memory.strength + recall + repetition_effect - constants.forgetting * np.log(minutes)
    )
    return np.where(memory.answers > 0, memory_effect, 0.0)
