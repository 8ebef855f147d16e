"""Scaled scores, grades and subscores agree with the decision and with each other."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from steelyard.adaptive import Examinees
from steelyard.adaptive.design import parse_report
from steelyard.adaptive.scoring.reporting_scale import (
    CUT_TOLERANCE,
    compute_scaled_score,
    find_scale_conflicts,
)
from steelyard.errors import InvalidInput
from steelyard.irt import METHODS
from tests.adaptive.driving import (
    assign_tags,
    build_checked_engine,
    build_rasch_items,
    resume_session,
)

ITEMS = assign_tags(build_rasch_items(*np.linspace(-2, 2, 30)), topic="abc")


def get_result(scores, items=ITEMS, **design):
    engine = build_checked_engine(items, **design)
    return engine.result(resume_session(engine, range(len(scores)), scores))[0]


@pytest.mark.parametrize(
    ("cut", "theta", "expected"),
    [(0, -0.004, 499), (0, 0, 500), (0, 0.004, 500), (0.002, 0.003, 501), (0.07, 0.07, 507)],
)
def test_scaled_score_is_rounded_to_its_side_of_the_cut(cut, theta, expected):
    assert compute_scaled_score(parse_report({"cut": cut}), theta) == expected


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.floats(-2, 2), min_size=2, max_size=2),
    st.sampled_from([1, 7.5, 100]),
    st.integers(0, 2),
)
def test_one_scaled_score_has_one_decision_and_one_band(cuts, slope, decimals):
    bands = [{"name": "low"}, {"name": "high", "from": cuts[1]}]
    scale = {"slope": slope, "decimals": decimals}
    report = parse_report({"cut": cuts[0], "bands": bands, "scale": scale})
    assume(not list(find_scale_conflicts(report)))
    unit, outcomes = 10**-decimals, {}
    for theta in np.add.outer(cuts, np.linspace(-2, 2, 41) * unit / slope).ravel().tolist():
        score = compute_scaled_score(report, theta)
        outcome = [theta + CUT_TOLERANCE >= cut for cut in cuts]
        assert outcomes.setdefault(score, outcome) == outcome
        assert abs(score - 500 - slope * theta) <= unit * 1.02


@pytest.mark.parametrize(
    "report",
    [
        {"cut": 0.501, "bands": [{"name": "low"}, {"name": "high", "from": 0.505}]},
        {"cut": -3, "scale": {"min": 200}},
        {"cut": 3.1, "scale": {"max": 800}},
    ],
)
def test_scale_that_cannot_separate_a_cut_is_rejected(report):
    with pytest.raises(InvalidInput, match="/report/scale"):
        build_checked_engine(ITEMS, report=report)


def test_default_grade_is_expected_proportion_of_active_points():
    items = [*build_rasch_items(-2, -1), {"id": "steps", "steps": [-1, -1], "model": "pcm"}]
    items.append({"id": "retired", "b": 5, "status": "retired"})
    result = get_result([1, 0, 1], items, report={"cut": -1})
    assert result["cut_grade"] == pytest.approx((1 / (1 + np.exp(-1)) + 0.5 + 1) / 4)
    assert (result["grade"] >= result["cut_grade"]) == result["passed"]
    percentile = get_result([1, 0, 1], items, report={"cut": -1, "grade": "percentile"})
    assert percentile["cut_grade"] == pytest.approx(0.1587, abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("success_rate", [0, 0.2, 0.85, 1])
def test_subscores_average_to_the_total(method, success_rate):
    scores = (np.random.default_rng(3).random(30) < success_rate).astype(int).tolist()
    result = get_result(scores, estimator={"method": method}, report={"subscores": ["topic"]})
    subscores = result["subscores"]
    assert np.mean([subscore["theta"] for subscore in subscores]) == pytest.approx(result["theta"])
    for subscore in subscores:
        assert subscore["interval"][0] < subscore["theta"] < subscore["interval"][1]
        assert subscore["se"] >= result["se"]


def test_subscore_depends_on_its_own_items():
    strong, weak, _ = get_result([1, 0, 1] * 10, report={"subscores": ["topic"]})["subscores"]
    assert weak["interval"][1] < strong["interval"][0]
    assert (strong["points"], strong["max_points"], weak["points"]) == (10, 10, 0)


def test_subscore_from_too_few_items_is_withheld():
    subscores = get_result([1, 0] * 7, report={"subscores": ["topic"]})["subscores"]
    reported = [
        (subscore["scored_items"], subscore["scaled_score"] is not None) for subscore in subscores
    ]
    assert reported == [(5, True), (5, True), (4, False)]


def test_subscore_intervals_cover_abilities_that_differ_by_topic():
    engine = build_checked_engine(ITEMS, report={"subscores": ["topic"]})
    rng, count = np.random.default_rng(0), 200
    abilities = rng.multivariate_normal(np.zeros(3), 0.7 + 0.3 * np.eye(3), count)
    logits = np.tile(abilities, 10) - engine.pool.items.b
    scores = (rng.logistic(size=logits.shape) < logits).astype(int)
    seeds, items = Examinees.at(np.zeros(count)).seeds, np.tile(np.arange(30), (count, 1))
    results = engine.result(engine.resume(seeds, np.full(count, np.nan), items, scores))
    intervals = np.array([[subscore["interval"] for subscore in r["subscores"]] for r in results])
    assert 0.92 < np.mean((intervals[..., 0] < abilities) & (abilities < intervals[..., 1])) < 0.99
