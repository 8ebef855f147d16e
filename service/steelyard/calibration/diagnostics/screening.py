"""Detection of items whose responses suggest a wrong key or a leak, which no refit corrects."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from steelyard.calibration.answers import Answers
from steelyard.calibration.diagnostics.diagnosis import DRIFT_LOGITS, WEAK_RATIO, Diagnosis
from steelyard.calibration.diagnostics.distractors import Choices, analyze_distractors
from steelyard.calibration.estimation.model_fitting import MIN_ITEM_RESPONSES
from steelyard.calibration.types import Item
from steelyard.irt.arrays import Bools, Floats, Ints

MIN_SCREENED_RESPONSES = 10
# Shifts in log-odds. A leak to half of a cohort raises an item's log-odds by at least ln 2.
HARDER_SHIFT, EASIER_SHIFT = 1.0, 0.75
SHIFT_Z = 3.0
# A shift must also exceed this many robust SDs of the bank's shifts, net of sampling error.
SHIFT_OUTLIER_SDS, MIN_REFERENCE_ITEMS = 3.0, 20
# As a proportion of the expected slope.
LOW_SLOPE = 0.15
# Standard errors below the expected slope. Real exams have flat items with correct keys, so a low
# slope needs the most evidence alone, and less together with another sign of a wrong key.
SLOPE_Z, NEGATIVE_SLOPE_Z, CHANCE_LEVEL_SLOPE_Z, POPULAR_DISTRACTOR_SLOPE_Z = 5.0, 3.0, 2.5, 2.0
CHANCE_LEVEL = 0.35

_KEY_SUFFIX = "so the key may be wrong."
DETAILS = {
    "reversed": f"Higher-ability examinees score lower, {_KEY_SUFFIX}",
    "distractor": f"Higher-ability examinees prefer a distractor, {_KEY_SUFFIX}",
    "weak": f"Scores barely increase with ability, {_KEY_SUFFIX}",
    "harder": f"The item is much harder than its stored difficulty, {_KEY_SUFFIX}",
    "easier": "The item is much easier than its stored difficulty, so it may have leaked.",
    "misfit": f"Field testing finds that the item does not fit, {_KEY_SUFFIX}",
    "too little data": f"The item has fewer than {MIN_ITEM_RESPONSES} responses.",
    "imprecise": "The standard error of the new difficulty exceeds max_se.",
    "unconnected": "No responses connect the item to the others.",
}
SHIFT_REASONS = ("harder", "easier")


def describe_held_item(item_id: str, reason: str, response_count: int) -> dict[str, Any]:
    return {"id": item_id, "reason": reason, "answers": response_count, "detail": DETAILS[reason]}


def screen_slopes(items: Sequence[Item], answers: Answers) -> dict[str, str]:
    """Return the reason by id for each item whose estimated slope is negative or near 0."""
    estimated = np.array([bool(item.get("a_se")) and "answers" in item for item in items])
    items = list(compress(items, estimated))
    slope, error = (np.array([item[name] for item in items]) for name in ("a", "a_se"))
    max_score = np.array([len(item.get("steps", [0])) for item in items])
    expected = _compute_median_slopes(slope, max_score)
    low = _find_low_slopes(slope, error, expected, answers.counts[estimated])
    return {
        items[index]["id"]: "reversed" if slope[index] <= 0 else "weak"
        for index in np.flatnonzero(low)
    }


def screen_items(diagnosis: Diagnosis, answers: Answers, choices: Choices | None) -> dict[str, str]:
    """Return the reason by id for each suspect item. `choices` are those of `answers`."""
    refit, curves, get_ids = diagnosis.refit, diagnosis.curves, diagnosis.answers.get_item_ids
    slope, error = curves.a * refit.ratio, curves.a * refit.ratio_se
    expected = _compute_median_slopes(curves.a, curves.max_score)
    expected = np.where(diagnosis.calibrated, np.minimum(expected, curves.a), expected)
    harder, easier = _find_large_shifts(diagnosis)
    flatter_ids = set(get_ids(expected - slope > POPULAR_DISTRACTOR_SLOPE_Z * error))
    options = (
        analyze_distractors(answers, choices, diagnosis.compute_abilities(answers))
        if choices
        else {}
    )
    # Later entries take precedence. A leak also flattens the slope, so `easier` follows `weak`.
    ids_by_reason = {
        "harder": get_ids(harder),
        "weak": get_ids(_find_low_slopes(slope, error, expected, diagnosis.answers.counts)),
        "easier": get_ids(easier),
        "distractor": [
            i for i in options if _has_stronger_distractor(options[i], i in flatter_ids)
        ],
        "reversed": [*diagnosis.negative_slope_ids, *get_ids(diagnosis.reversed & ~easier)],
    }
    return {item_id: reason for reason, ids in ids_by_reason.items() for item_id in ids}


def _compute_median_slopes(slope: Floats, max_score: Ints) -> Floats:
    """Return for each item the median slope of the items with the same highest score."""
    medians = np.zeros(len(slope))
    for score in np.unique(max_score):
        medians[max_score == score] = np.median(slope[max_score == score])
    return medians


def _find_low_slopes(slope: Floats, error: Floats, expected: Floats, score_counts: Ints) -> Bools:
    at_chance_level = score_counts[:, 0] > (1 - CHANCE_LEVEL) * score_counts.sum(axis=1)
    required_z = np.select(
        [at_chance_level, slope < -error], [CHANCE_LEVEL_SLOPE_Z, NEGATIVE_SLOPE_Z], SLOPE_Z
    )
    low: Bools = (slope < LOW_SLOPE * expected) & (expected - slope > required_z * error)
    return low


def _find_large_shifts(diagnosis: Diagnosis) -> tuple[Bools, Bools]:
    """Return the masks of the calibrated items that are much harder and much easier."""
    shift = diagnosis.refit.shift * diagnosis.curves.a
    # In a bank of rough estimates every item shifts, and only the outliers are suspect.
    reference = diagnosis.calibrated & diagnosis.tested
    outlier_limit = 0.0
    if reference.sum() >= MIN_REFERENCE_ITEMS:
        error = (diagnosis.refit.shift_se * diagnosis.curves.a)[reference]
        deviations: Floats = np.abs(shift[reference])
        variance = (1.4826 * float(np.median(deviations))) ** 2 - float(np.median(error)) ** 2
        outlier_limit = SHIFT_OUTLIER_SDS * np.sqrt(max(variance, 0))
    significant, is_outlier = np.abs(diagnosis.drift_z) > SHIFT_Z, np.abs(shift) > outlier_limit
    # A wrong key both raises the difficulty and lowers the slope, so the two tests are combined.
    z_sum = diagnosis.drift_z - diagnosis.refit.ratio_z
    flattened = (z_sum > np.sqrt(2) * SHIFT_Z) & (diagnosis.refit.ratio < WEAK_RATIO)
    harder = significant & (shift >= HARDER_SHIFT) | flattened & (shift >= DRIFT_LOGITS)
    return harder & is_outlier, significant & is_outlier & (shift <= -EASIER_SHIFT)


def _has_stronger_distractor(options: Sequence[dict[str, Any]], is_flatter: bool) -> bool:
    """Return whether a distractor has a significantly higher mean ability than the key.

    On an item that is flatter than expected, a higher count and any higher mean ability suffice.
    """
    if any(option["abler_than_key"] for option in options):
        return True
    selected = [option for option in options if option["ability"] is not None]
    keys = [option for option in selected if option["right"]]
    return is_flatter and any(
        all(option[name] > key[name] for key in keys for name in ("answers", "ability"))
        for option in selected
        if not option["right"]
    )
