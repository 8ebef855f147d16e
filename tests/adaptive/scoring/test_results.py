import json

import pytest

from steelyard.irt import METHODS
from steelyard.schemas.measurement import ResultSchema
from tests.adaptive.driving import (
    assign_tags,
    build_checked_engine,
    build_rasch_items,
    resume_session,
)

ITEMS = assign_tags(build_rasch_items(-2, -1, 0, 1, 2, 0), topic="aaabbb")
BANDS = [{"name": "A1"}, *({"name": n, "from": x} for n, x in (("A2", -2), ("B1", 0), ("B2", 3)))]


def compute_result(scores, items=None, complete=True, **design):
    engine = build_checked_engine(ITEMS, **design)
    state = resume_session(engine, items or range(len(scores)), scores)
    (result,) = engine.result(state, "max_items", complete=complete)
    assert ResultSchema().load(json.loads(json.dumps(result, allow_nan=False))) == result
    return result


def test_result_of_one_correct_response_at_difficulty_zero():
    result = compute_result([1], [2])
    assert (result["theta"], result["se"]) == pytest.approx((0.413, 0.911), abs=5e-4)
    assert result["interval"] == pytest.approx([0.413 - 1.785, 0.413 + 1.785], abs=2e-3)
    assert (result["scaled_score"], result["number_right"]) == (541, 1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("score", [0, 1])
def test_extreme_patterns_are_flagged_and_graded_within_bounds(method, score):
    result = compute_result([score] * 5, estimator={"method": method})
    assert result["extreme"]
    assert 0 <= result["grade"] <= 1
    assert not compute_result([1, 1, 0], estimator={"method": method})["extreme"]


@pytest.mark.parametrize("scores", [[], [-1, -1]])
def test_result_without_scored_responses_has_no_score(scores):
    result = compute_result(scores, report={"bands": BANDS})
    assert [result[key] for key in ("theta", "se", "band", "grade")] == [None] * 4
    assert not result["complete"]


def test_incomplete_result_has_no_band_grade_or_decision():
    result = compute_result([1], complete=False, report={"bands": BANDS, "cut": -5})
    assert result["theta"] is not None
    assert [result[key] for key in ("band", "grade", "passed")] == [None] * 3


def test_score_at_a_cut_is_in_upper_band_and_flagged():
    result = compute_result([1, 0], [1, 3], report={"bands": BANDS, "cut": 0})
    assert (result["method"], result["theta"]) == ("wle", pytest.approx(0, abs=1e-9))
    assert (result["band"]["name"], result["passed"], result["near_cut"]) == ("B1", True, True)
    assert 0.45 < result["band"]["probability"] < result["pass_probability"] == pytest.approx(0.5)
    assert not compute_result([1, 0], [1, 3], report={"cut": 5})["near_cut"]


def test_final_estimator_and_prior_can_be_overridden():
    assert (
        compute_result([1, 0], report={"cut": 0}, final_estimator={"method": "map"})["method"]
        == "map"
    )
    engine = build_checked_engine(ITEMS)
    (result,) = engine.result(resume_session(engine, [2, 5], [1, 0]), prior=(2.0, 0.1))
    assert result["theta"] == pytest.approx(2, abs=0.01)


def test_scaled_score_and_grade_are_clamped():
    report = {
        "scale": {"intercept": 10, "slope": 5, "max": 15, "decimals": 1},
        "grade_range": [-1, 1],
    }
    high, low = compute_result([1] * 5, report=report), compute_result([0] * 5, report=report)
    assert (high["scaled_score"], high["grade"]) == (15, 1)
    assert (low["scaled_score"], low["grade"]) == (3.0, 0)


def test_reversed_guttman_pattern_is_flagged_as_misfit():
    assert compute_result([0, 0, 1, 1, 1])["person_fit"]["misfit"]
    assert not compute_result([1, 1, 1, 0, 0])["person_fit"]["misfit"]
