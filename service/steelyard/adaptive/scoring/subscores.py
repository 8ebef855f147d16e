"""Scores for the values of a tag, on the scale of the total and consistent with it."""

from typing import Any

import numpy as np

from steelyard.adaptive.design import Design, Report
from steelyard.adaptive.pool import Pool
from steelyard.adaptive.scoring.reporting_scale import compute_scaled_score
from steelyard.irt import Estimator, estimate
from steelyard.irt.arrays import Ints

SCORE_FIELDS = ("theta", "se", "interval", "scaled_score", "scaled_interval")


def describe_score(report: Report, theta: float, se: float) -> dict[str, Any]:
    interval = [theta - report.z * se, theta + report.z * se]
    return {
        "theta": theta,
        "se": se,
        "interval": interval,
        "scaled_score": compute_scaled_score(report, theta),
        "scaled_interval": [compute_scaled_score(report, endpoint) for endpoint in interval],
    }


def compute_subscores(
    pool: Pool, design: Design, items: Ints, scores: Ints, total_theta: float, total_se: float
) -> list[dict[str, Any]]:
    """Return one subscore for each value of each reported tag that has a scored item.

    Each is the EAP of its own items under the prior N(total_theta, population SD), so it shrinks
    towards the examinee's total and not towards the population's mean. A tag's estimates are then
    shifted by one constant, so that their mean, weighted by maximum points, is `total_theta`.
    """
    report, subscores = design.report, []
    estimator = Estimator("eap", total_theta, design.population[1])
    for name in report.subscores:
        if (tag := pool.tags.get(name)) is None:
            continue
        # Items without the tag have the code -1. They are part of the total, but not reported.
        codes, values = np.unique(tag.item_codes[items][scores >= 0]), list(tag.value_codes)
        subtest_scores = np.where(tag.item_codes[items] == codes[:, None], scores, -1)
        thetas, standard_errors = estimate(
            pool.items, np.tile(items, (len(subtest_scores), 1)), subtest_scores, estimator
        )
        max_points = (subtest_scores >= 0) @ pool.items[items].max_score
        thetas += total_theta - np.average(thetas, weights=max_points)
        for row in np.flatnonzero(codes >= 0):
            item_count = int((subtest_scores[row] >= 0).sum())
            score = dict.fromkeys(SCORE_FIELDS)
            if item_count >= report.min_subscore_items:
                se = max(float(standard_errors[row]), total_se)
                score = describe_score(report, float(thetas[row]), se)
            subscores.append(
                {
                    "tag": name,
                    "value": values[codes[row]],
                    **score,
                    "scored_items": item_count,
                    "points": int(np.maximum(subtest_scores[row], 0).sum()),
                    "max_points": int(max_points[row]),
                }
            )
    return subscores
