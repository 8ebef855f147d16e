"""Conversion of an ability to the reported scaled score and grade."""

import math
from collections.abc import Iterator
from itertools import pairwise
from statistics import NormalDist
from typing import Any

from steelyard.adaptive.design import Design, Report, Scale
from steelyard.adaptive.pool import Pool

# An ability within this tolerance below a cut counts as at the cut, and is classified above it.
CUT_TOLERANCE = 1e-6


def compute_cut_score(scale: Scale, cut: float) -> float:
    """Return the lowest scaled score that is reported for an ability at or above `cut`."""
    units = (scale.intercept + scale.slope * cut) * 10**scale.decimals
    return float(math.ceil(round(units, 4)) / 10**scale.decimals)


def compute_scaled_score(report: Report, theta: float) -> float:
    """Round to the nearest score that is on the same side of every cut as `theta`."""
    scale = report.scale
    score = round(scale.intercept + scale.slope * theta, scale.decimals)
    for cut in report.cuts:
        cut_score = compute_cut_score(scale, cut)
        if theta + CUT_TOLERANCE >= cut:
            score = max(score, cut_score)
        else:
            score = min(score, round(cut_score - 10**-scale.decimals, scale.decimals))
    score = score if scale.min is None else max(score, scale.min)
    return (score if scale.max is None else min(score, scale.max)) + 0.0


def find_scale_conflicts(report: Report) -> Iterator[str]:
    """Yield a message for each case in which one scaled score has two decisions or bands."""
    scale = report.scale
    scores = [(cut, compute_cut_score(scale, cut)) for cut in report.cuts]
    for (lower, score), (upper, next_score) in pairwise(scores):
        if score == next_score:
            yield (
                f"The cuts at {lower:g} and {upper:g} logits both give the scaled score {score:g}. "
                "Make them equal, or raise slope or decimals."
            )
    for cut, score in scores:
        if scale.min is not None and score <= scale.min:
            yield f"min={scale.min:g} must be below {score:g}, the scaled score of cut {cut:g}."
        if scale.max is not None and score > scale.max:
            yield f"max={scale.max:g} must be at least {score:g}, the scaled score of cut {cut:g}."


def compute_grade(pool: Pool, design: Design, theta: float) -> float:
    """Return a grade in [0, 1]: by default, the expected proportion of all active items' points."""
    report = design.report
    if report.grade_range is not None:
        low, high = report.grade_range
        return min(max((theta - low) / (high - low), 0.0), 1.0)
    if report.grade == "percentile":
        return NormalDist(*design.population).cdf(theta)
    expected_points = pool.items.compute_expected_score(theta).sum(where=pool.active)
    return float(expected_points) / max(int(pool.items.max_score.sum(where=pool.active)), 1)


def describe_cuts(pool: Pool, design: Design) -> dict[str, Any]:
    """Return the scaled score and the grade at the pass/fail cut and at each band cut."""
    report = design.report

    def describe_cut(cut: float) -> dict[str, float]:
        return {
            "theta": cut,
            "scaled_score": compute_scaled_score(report, cut),
            "grade": compute_grade(pool, design, cut),
        }

    return {
        "cut": None if report.cut is None else describe_cut(report.cut),
        "bands": [
            {"name": name, **describe_cut(cut)}
            for name, cut in zip(report.band_names[1:], report.band_cuts, strict=True)
        ],
    }
