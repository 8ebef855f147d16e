"""Detection of adaptive item selection, under which cml and jmle inflate the scale."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from steelyard.calibration.answers import Answers
from steelyard.irt.arrays import Floats, Ints

MIN_EXAMINEES = 30
# The minimum correlation of examinees' abilities with the mean difficulty of their items.
TARGETING_CORRELATION = 0.3
# The SD of that mean difficulty relative to the SD of ability. Not-reached items give less.
TARGETING_SPREAD = 0.15
# A set of items is a fixed form if this proportion of the examinees, and this many, took it.
MIN_FORM_PROPORTION, MIN_FORM_EXAMINEES = 0.02, 10


def is_adaptive(answers: Answers, difficulty: Floats, theta: Floats) -> bool:
    """Return whether item selection depended on responses. `theta` has one value per response.

    Fixed forms that were assigned by grade or level are targeted but not adaptive.
    """
    if not _is_targeted(answers, difficulty, theta):
        return False
    forms = _group_scores_by_form(answers)
    if 2 * sum(len(scores) for _, scores in forms) < answers.persons:
        return True
    return any(_is_routed(first, second) for first, second in combinations(forms, 2))


def _is_targeted(answers: Answers, difficulty: Floats, theta: Floats) -> bool:
    starts = answers.bounds[:-1]
    mean_difficulty = np.add.reduceat(difficulty[answers.item], starts) / np.diff(answers.bounds)
    ability = np.nan_to_num(theta[starts])
    if (
        len(starts) < MIN_EXAMINEES
        or not 0 < TARGETING_SPREAD * ability.std() < mean_difficulty.std()
    ):
        return False
    threshold = max(TARGETING_CORRELATION, 3 / np.sqrt(len(starts)))
    return bool(np.corrcoef(mean_difficulty, ability)[0, 1] > threshold)


def _group_scores_by_form(answers: Answers) -> list[tuple[Ints, Ints]]:
    """Return each fixed form's sorted item indices and its examinee-by-item scores."""
    order = np.lexsort((answers.item, answers.person))
    items, scores = (
        np.split(column[order], answers.bounds[1:-1]) for column in (answers.item, answers.score)
    )
    rows_by_form = defaultdict(list)
    for form, row in zip(items, scores, strict=True):
        rows_by_form[form.tobytes()].append(row)
    min_size = max(MIN_FORM_PROPORTION * answers.persons, MIN_FORM_EXAMINEES)
    return [
        (np.frombuffer(form, answers.item.dtype), np.array(rows))
        for form, rows in rows_by_form.items()
        if len(rows) >= min_size
    ]


def _is_routed(first: tuple[Ints, Ints], second: tuple[Ints, Ints]) -> bool:
    """Return whether the total on the common items decides the form, as in a multistage test."""
    common, *columns = np.intersect1d(first[0], second[0], return_indices=True)
    if not len(common):
        return False
    first_totals, second_totals = first[1][:, columns[0]].sum(1), second[1][:, columns[1]].sum(1)
    return bool(
        first_totals.max() < second_totals.min() or second_totals.max() < first_totals.min()
    )
