"""Whether an uploaded calibration is on the scale of the one that it replaces."""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from steelyard.app.banks.bank_version import Item

# With fewer shared items, a change of scale cannot be told from a change of the items.
_MIN_ITEM_COUNT = 3
_CRITICAL_Z = 3.0
# In logits, or in the logarithm of a slope. A smaller shift passes however precise it is.
_TOLERANCE = 0.1
_MEDIAN_VARIANCE_FACTOR = math.pi / 2


class _Difference(NamedTuple):
    """`level` is the precision-weighted mean of two estimates, so it is independent of `value`."""

    level: float
    value: float
    variance: float


def describe_scale_change(
    pairs: Sequence[tuple[Item, Item]],
    old_population: tuple[float, float],
    new_population: tuple[float, float],
) -> str | None:
    """Return a conflict's detail, or None. `pairs` are stored and uploaded estimates of items."""
    locations = sorted(
        _compute_difference(*_get_location(old), *_get_location(new)) for old, new in pairs
    )
    slopes = [
        _compute_difference(*_get_log_slope(old), *_get_log_slope(new))
        for old, new in pairs
        if old.get("a_se") and new.get("a_se") and min(old.get("a", 0), new.get("a", 0)) > 0
    ]
    # A calibration takes its origin and unit from its cohort, whose error all items share.
    counts = [
        [item["answers"] for item in side if item.get("answers")]
        for side in zip(*pairs, strict=True)
    ]
    cohort_variance = sum(1 / median(side) for side in counts if side)
    half = len(locations) // 2
    if _is_shifted(locations, cohort_variance):
        reason = f"their difficulties move by {median(d.value for d in locations):+.2f}"
    elif any(_is_shifted(part, cohort_variance) for part in (locations[:half], locations[half:])):
        reason = "their difficulties have another spread"
    elif _is_shifted(slopes, cohort_variance):
        reason = (
            f"their slopes change by a factor of {math.exp(median(d.value for d in slopes)):.2f}"
        )
    elif (
        # Enough items settle the question, since a linked cohort has a population of its own.
        0 < len(locations) < _MIN_ITEM_COUNT
        and all(difference.value for difference in locations)
        and math.dist(old_population, new_population) > _TOLERANCE
    ):
        reason = "the population differs"
    else:
        return None
    return (
        f"The file puts {len(pairs):,} calibrated items on another scale: {reason}. Scores and cut "
        "scores would change their meaning. Keep the bank's scale with `steelyard calibrate "
        "--anchors` or `steelyard link`."
    )


def _get_location(item: Item) -> tuple[float, float]:
    """Return the difficulty, or the mean step, and its standard error."""
    if "steps" not in item:
        return item["b"], item.get("b_se") or 0.0
    return fmean(item["steps"]), fmean(error or 0.0 for error in item.get("steps_se") or [0.0])


def _get_log_slope(item: Item) -> tuple[float, float]:
    return math.log(item["a"]), item["a_se"] / item["a"]


def _compute_difference(old: float, old_se: float, new: float, new_se: float) -> _Difference:
    variance = old_se * old_se + new_se * new_se
    weight = old_se * old_se / variance if 0 < variance < math.inf else 0.5
    return _Difference(old + weight * (new - old), new - old, variance)


def _is_shifted(differences: Sequence[_Difference], cohort_variance: float) -> bool:
    """Tests the median, since a few miskeyed or drifting items are no change of scale."""
    if len(differences) < _MIN_ITEM_COUNT:
        return False
    variance = _MEDIAN_VARIANCE_FACTOR * median(d.variance for d in differences) / len(differences)
    limit = max(_TOLERANCE, _CRITICAL_Z * math.sqrt(variance + cohort_variance))
    return abs(median(d.value for d in differences)) > limit
