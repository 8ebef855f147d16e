"""The reported result of a finished session."""

import math
from bisect import bisect_right
from statistics import NormalDist
from typing import Any

import numpy as np

from steelyard.adaptive.design import Design
from steelyard.adaptive.pool import Pool
from steelyard.adaptive.scoring.reporting_scale import CUT_TOLERANCE, compute_grade
from steelyard.adaptive.scoring.subscores import SCORE_FIELDS, compute_subscores, describe_score
from steelyard.adaptive.sessions import Sessions
from steelyard.irt import Estimator, compute_person_fit
from steelyard.irt.arrays import Floats

# The 1st percentile of the person-fit statistic lz under the model.
MISFIT_THRESHOLD = -2.326

_DECISION_FIELDS = ("band", "passed", "pass_probability", "near_cut", "grade", "cut_grade")


def build_results(
    pool: Pool,
    design: Design,
    estimator: Estimator,
    sessions: Sessions,
    theta: Floats,
    se: Floats,
    complete: bool,
) -> list[dict[str, Any]]:
    administered_items, scores = pool.items[sessions.items], sessions.scores
    max_scores = np.where(scores >= 0, administered_items.max_score, 0)
    points, max_points = np.maximum(scores, 0).sum(axis=1).tolist(), max_scores.sum(axis=1).tolist()
    correct_counts = (scores == max_scores).sum(axis=1).tolist()
    lz = compute_person_fit(administered_items, scores, theta).tolist()
    results = []
    for row, (scored_count, session_theta, session_se) in enumerate(
        zip(sessions.scored.tolist(), theta.tolist(), se.tolist(), strict=True)
    ):
        result: dict[str, Any] = {
            "complete": complete and scored_count > 0,
            "method": estimator.method,
            **dict.fromkeys((*SCORE_FIELDS, "person_fit", *_DECISION_FIELDS)),
            "scored_items": scored_count,
            "number_right": correct_counts[row],
            "points": points[row],
            "max_points": max_points[row],
            "extreme": scored_count > 0 and points[row] in (0, max_points[row]),
            "se_target_met": None
            if design.stop.se is None
            else scored_count > 0 and session_se <= design.stop.se,
            "subscores": [],
        }
        if scored_count:
            result |= describe_score(design.report, session_theta, session_se)
            items = sessions.items[row]
            result["subscores"] = compute_subscores(
                pool, design, items, scores[row], session_theta, session_se
            )
            if not math.isnan(lz[row]):
                result["person_fit"] = {"lz": lz[row], "misfit": lz[row] < MISFIT_THRESHOLD}
            if complete:
                result |= _compute_decisions(pool, design, session_theta, session_se)
        results.append(result)
    return results


def _compute_decisions(pool: Pool, design: Design, theta: float, se: float) -> dict[str, Any]:
    report = design.report
    cdf = NormalDist(theta, max(se, 1e-12)).cdf
    decisions: dict[str, Any] = {"grade": compute_grade(pool, design, theta)}
    if report.band_names:
        band = bisect_right(report.band_cuts, theta + CUT_TOLERANCE)
        cumulative = [0.0, *map(cdf, report.band_cuts), 1.0]
        probability = cumulative[band + 1] - cumulative[band]
        decisions["band"] = {"name": report.band_names[band], "probability": probability}
    if report.cut is not None:
        decisions["passed"] = theta + CUT_TOLERANCE >= report.cut
        decisions["pass_probability"] = 1.0 - cdf(report.cut)
        decisions["cut_grade"] = compute_grade(pool, design, report.cut)
    if cuts := report.cuts:
        decisions["near_cut"] = any(abs(theta - cut) <= report.z * se for cut in cuts)
    return decisions
