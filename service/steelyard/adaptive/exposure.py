"""The exposure cap: its default, and the cohorts of sessions over which it is counted."""

import math
from dataclasses import replace

import numpy as np

from steelyard.adaptive.design import Design
from steelyard.adaptive.pool import Pool
from steelyard.adaptive.precision import estimate_mean_length
from steelyard.irt.arrays import Ints

# The approximate maximum number of administrations of one item per cohort.
COHORT_QUOTA = 20
SHORTLIST_LENGTH = 64
# Below this length, shortening the test costs more precision than freer selection gains.
_SHORTENED_LENGTH = 30


def fit_default_length(pool: Pool, design: Design) -> Design:
    """Reduce the default `max_items` to what an explicit `max_exposure` supplies, with a margin."""
    cap, stop = design.selection.max_exposure, design.stop
    if not stop.has_default_maximum or cap is None or cap == 1:
        return design
    supply = int(cap * pool.size + 1e-9)
    length = max(int(0.75 * supply), min(supply, _SHORTENED_LENGTH), stop.min_items)
    return replace(design, stop=replace(stop, max_items=min(length, stop.max_items)))


def compute_exposure_cap(pool: Pool, design: Design) -> float:
    """Return `max_exposure`, or a default above length / bank size (which forces uniform use)."""
    if design.selection.max_exposure is not None:
        return float(design.selection.max_exposure)
    mean_exposure = estimate_mean_length(pool, design) / max(pool.size, 1)
    # The length of a test that may stop early is an estimate, so it gets a margin.
    if mean_exposure > (0.65 if design.stop.may_end_early else 0.5) or not pool.size:
        return 1.0
    return round(max(0.2, min(3 * mean_exposure, (1 + mean_exposure) / 2)), 2)


def compute_exposure_limit(cap: float, session_count: Ints | int) -> Ints:
    """Return the maximum number of administrations of one item in `session_count` sessions."""
    return np.asarray(np.ceil(cap * np.asarray(session_count) - 1e-9), np.int64)


def compute_cohort_size(design: Design, cap: float) -> int:
    """Return the first size, between one and two quotas, that minimizes the limit's rounding up."""
    min_size = COHORT_QUOTA / cap
    if range_exposure := design.selection.range_exposure:
        min_size = max(min_size, COHORT_QUOTA * (len(range_exposure.cuts) + 1) / range_exposure.max)
    sizes = np.arange(math.ceil(min_size - 1e-9), math.ceil(2 * min_size))
    return int(sizes[(compute_exposure_limit(cap, sizes) / sizes).round(3).argmin()])
