"""Plain Elo ratings of persons and items, in one pass over a response log."""

from math import exp
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from steelyard.errors import InvalidInput
from steelyard.irt import compute_elo_step
from steelyard.irt.arrays import Floats, Ints

_BATCH_SIZE = 1 << 16


class EloRatings(NamedTuple):
    """`expected` is each response's predicted probability; `log_likelihood` is based on it."""

    ability: Floats
    b: Floats
    b_se: Floats
    expected: Floats
    log_likelihood: float


def rate_log(
    person: ArrayLike,
    item: ArrayLike,
    score: ArrayLike,
    *,
    step_a: float = 1.0,
    step_b: float = 0.05,
    guessing: float = 0.0,
) -> EloRatings:
    """Rate responses, scored from 0 to 1, in log order. All ratings start at 0 logits.

    P = guessing + (1 - guessing) / (1 + exp(b - ability)). Ability rises by U(n) (score - P) and
    b falls likewise, with U(n) = step_a / (1 + step_b n) after n responses (Pelanek, 2016). An
    item's squared error starts at 1 and follows v <- (1 - U P')^2 v + U^2 P (1 - P).
    """
    persons, items, scores = np.asarray(person), np.asarray(item), np.asarray(score, dtype=float)
    if not (len(scores) and ((scores >= 0) & (scores <= 1)).all()):
        actual = f"values from {scores.min():g} to {scores.max():g}" if scores.size else "no values"
        raise InvalidInput(f"score must have values from 0 to 1, but has {actual}.")
    if not (step_a > 0 and step_b >= 0 and 0 <= guessing < 1):
        raise InvalidInput(
            "Elo requires step_a > 0, step_b >= 0 and 0 <= guessing < 1; "
            f"got {step_a=}, {step_b=}, {guessing=}."
        )
    ability = [0.0] * (int(persons.max()) + 1)
    b = [0.0] * (int(items.max()) + 1)
    b_variance = [1.0] * len(b)
    steps = [
        compute_elo_step(count_previous_occurrences(index), step_a, step_b)
        for index in (persons, items)
    ]
    expected = np.empty(len(scores))
    asymptote_range = 1 - guessing
    for start in range(0, len(scores), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        columns = (column[batch].tolist() for column in (persons, items, scores, *steps))
        probabilities = []
        for person_index, item_index, outcome, person_step, item_step in zip(*columns, strict=True):
            logit = ability[person_index] - b[item_index]
            logistic = 1 / (1 + exp(-logit)) if logit > -700 else 0.0
            probability = guessing + asymptote_range * logistic
            ability[person_index] += person_step * (outcome - probability)
            b[item_index] -= item_step * (outcome - probability)
            decay = 1 - item_step * asymptote_range * logistic * (1 - logistic)
            b_variance[item_index] = decay * decay * b_variance[
                item_index
            ] + item_step * item_step * probability * (1 - probability)
            probabilities.append(probability)
        expected[batch] = probabilities
    log_likelihood = -compute_log_loss(expected, scores).sum()
    return EloRatings(
        np.array(ability), np.array(b), np.sqrt(b_variance), expected, float(log_likelihood)
    )


def compute_log_loss(expected: Floats, score: Floats) -> Floats:
    """Return the log loss of each response, in nats."""
    probability = np.clip(expected, 1e-12, 1 - 1e-12)
    loss: Floats = -score * np.log(probability) - (1 - score) * np.log1p(-probability)
    return loss


def count_previous_occurrences(values: Ints) -> Ints:
    """Return, for each element of `values`, the number of previous elements equal to it."""
    order = np.argsort(values, kind="stable")
    sorted_values = values[order]
    counts = np.empty(len(values), np.int64)
    counts[order] = np.arange(len(values)) - np.searchsorted(sorted_values, sorted_values)
    return counts
