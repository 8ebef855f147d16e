"""Multiple-choice cohorts in which some items are scored with a wrong key."""

from typing import NamedTuple

import numpy as np

from steelyard.adaptive import Design, Engine, Pool, Recorded, simulate
from steelyard.calibration import Answers, Choices
from tests.calibration.samples import simulate_scores

OPTION_LABELS = "ABCD"
KEY_SUSPECT_REASONS = {"reversed", "distractor", "weak", "harder", "easier"}


class Cohort(NamedTuple):
    answers: Answers
    choices: Choices


def simulate_options(items, examinee_count, rng):
    """Return an examinee-by-item table of options, where option 0 is the true key."""
    scores = simulate_scores(items, examinee_count, seed=int(rng.integers(2**31)))
    weights = rng.dirichlet([3, 3, 3], len(items))
    distractors = np.column_stack([rng.choice([1, 2, 3], examinee_count, p=p) for p in weights])
    return np.where(scores == 1, 0, distractors)


def draw_keys(item_count, candidates, miskey_count, rng):
    """Return each item's key: 0, or a random distractor for `miskey_count` of `candidates`."""
    keys = np.zeros(item_count, int)
    keys[rng.choice(candidates, miskey_count, replace=False)] = rng.integers(1, 4, miskey_count)
    return keys


def administer_test(bank, options, keys, length=None, population=(0.0, 1.0)):
    """Score `options` by `keys`: all items, or a default adaptive test of `length` items."""
    person, item = np.indices(options.shape).reshape(2, -1)
    if length:
        pool = Pool.from_items(bank)
        design = Design.from_dict({"stop": {"max_items": length}}, population=population)
        examinees = Recorded.from_answers(pool, person, item, (options == keys).ravel().astype(int))
        item = simulate(Engine(pool, design), examinees, keep_logs=True).items.ravel()
        person = np.repeat(np.arange(len(options)), length)
    selected = options[person, item]
    answers = Answers(person, item, selected == keys[item], [bank_item["id"] for bank_item in bank])
    return Cohort(answers, Choices(selected, OPTION_LABELS))
