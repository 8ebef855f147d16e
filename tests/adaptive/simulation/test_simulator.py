import json
from itertools import combinations

import numpy as np
import pytest

from steelyard.adaptive import Examinees, Pool, Recorded, simulate
from steelyard.errors import InvalidInput
from steelyard.irt import estimate
from tests.adaptive.driving import (
    GREEDY_SELECTION,
    assign_tags,
    build_checked_engine,
    get_item_logs,
    run_simulation,
)
from tests.datasets import dataset
from tests.irt.samples import generate_item_bank

THIRTY_ITEMS = {"max_items": 30}


@pytest.mark.parametrize("method", ["eap", "elo"])
@pytest.mark.parametrize("model", ["rasch", "mixed"])
def test_intervals_cover_examinees_drawn_from_the_prior(model, method):
    summary = run_simulation(
        build_checked_engine(generate_item_bank(500, model), estimator={"method": method}), 2000
    ).summary()
    assert 0.93 <= summary["coverage"] <= 0.97
    assert abs(summary["bias"]) < 0.03


def test_exposure_cap_is_met_on_a_3pl_bank_with_low_rmse():
    summary = run_simulation(
        build_checked_engine(generate_item_bank(500, "3pl"), stop=THIRTY_ITEMS), 3000
    ).summary()
    assert (summary["max_exposure"], summary["exposure_breaches"]) == (0.2, 0)
    assert summary["rmse"] <= 0.29


@pytest.mark.parametrize("together", [None, 1, 7])
def test_no_item_exceeds_its_limit_in_any_cohort(together):
    engine = build_checked_engine(
        generate_item_bank(200, "3pl"), selection={"max_exposure": 0.25}, stop={"max_items": 8}
    )
    items = run_simulation(engine, 190, together=together).items
    for start in range(0, 190, engine.cohort_size):
        cohort = items[start : start + engine.cohort_size]
        assert np.bincount(cohort.ravel()).max() == np.ceil(0.25 * len(cohort))


def test_range_cap_limits_exposure_among_high_ability_examinees():
    def compute_high_ability_exposure(**selection):
        engine = build_checked_engine(
            generate_item_bank(600, "3pl"), selection=selection, stop={"max_items": 20}
        )
        outcome = run_simulation(engine, 1500)
        high_ability_logs = outcome.items[outcome.true_theta > 1.3]
        return np.bincount(high_ability_logs.ravel()).max() / len(high_ability_logs)

    range_exposure = {"max": 0.2, "cuts": [-1, 1]}
    assert (
        compute_high_ability_exposure(range_exposure=range_exposure)
        < 0.6
        < 0.75
        < compute_high_ability_exposure()
    )


@pytest.mark.parametrize(
    ("length", "size", "cap"),
    [(30, 500, 0.2), (30, 180, 0.5), (30, 90, 0.67), (30, 59, 1), (10, 40_000, 0.2)],
)
def test_default_cap_depends_on_length_and_bank_size(length, size, cap):
    assert build_checked_engine([{"b": 0}] * size, stop={"max_items": length}).cap == cap


@pytest.mark.parametrize("cap", [0.07, 0.2, 0.33, 0.53, 0.9])
def test_rounding_error_of_cohort_limit_is_negligible(cap):
    size = build_checked_engine(
        generate_item_bank(500), selection={"max_exposure": cap}
    ).cohort_size
    assert np.ceil(cap * size - 1e-9) / size <= cap + 0.004


def test_infeasible_cap_is_rejected_with_the_calculation():
    with pytest.raises(InvalidInput, match=r"100 items x 0.2 = 20 items per test.*30 / 100 = 0.3"):
        build_checked_engine(
            generate_item_bank(100), selection={"max_exposure": 0.2}, stop=THIRTY_ITEMS
        )
    content = [{"tag": "topic", "value": "a", "min": 4}]
    items = assign_tags(generate_item_bank(500), topic="a" + "b" * 49)
    with pytest.raises(InvalidInput, match=r"10 items with topic = 'a' x 0.2 = 2 items"):
        build_checked_engine(items, selection={"max_exposure": 0.2}, content=content)


def test_summary_is_consistent_with_logs():
    outcome = run_simulation(build_checked_engine(generate_item_bank(200), report={"cut": 0.2}), 40)
    summary, tests = outcome.summary(), [set(log) for log in get_item_logs(outcome)]
    shared = np.mean([len(one & other) for one, other in combinations(tests, 2)])
    assert summary["overlap"] == pytest.approx(shared / np.mean([len(test) for test in tests]))
    assert summary["unused_items"] == 200 - len(set.union(*tests))
    is_correct = (outcome.theta >= 0.2) == (outcome.true_theta >= 0.2)
    assert summary["classification_accuracy"] == is_correct.mean()
    assert sum(group["examinees"] for group in summary["by_ability"]) == 40


def test_single_examinee_gives_strict_json_and_monotonic_progress():
    fractions = []
    summary = simulate(
        build_checked_engine(generate_item_bank(200)),
        Examinees.at([1.0]),
        progress=fractions.append,
    ).summary()
    assert json.loads(json.dumps(summary, allow_nan=False))["correlation"] is None
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_recorded_examinees_receive_only_items_with_responses():
    engine = build_checked_engine(generate_item_bank(30), selection=GREEDY_SELECTION)
    examinees = Recorded.from_answers(
        engine.pool, [5, 5, 9, 5, 5], [3, 7, 7, 29, 3], [1, 0, 1, 1, 0]
    )
    outcome = simulate(engine, examinees, keep_logs=True)
    assert [sorted(log) for log in get_item_logs(outcome)] == [[3, 7, 29], [7]]
    expected = estimate(engine.pool.items, [[3, 7, 29]], [[1, 0, 1]])[0]
    assert (outcome.theta[0], examinees.theta[0]) == pytest.approx((expected[0],) * 2, abs=1e-5)
    with pytest.raises(InvalidInput, match="'q1' has a score of 2"):
        Recorded.from_answers(Pool.from_items(generate_item_bank(3)), [0], [1], [2])


@pytest.mark.parametrize("length", [30, 60])
@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_default_design_outperforms_random_selection_on_recorded_responses(model, length):
    table = np.loadtxt(dataset("responses/credential170.csv"), int, delimiter=",", skiprows=1)
    fit = json.loads(
        dataset(f"../reference/calibration/mml_{model}_credential170.json").read_text()
    )
    items = [{"a": a, "b": b} for a, b in zip(fit.get("a", [1] * 170), fit["b"], strict=True)]
    cells = (part.ravel() for part in (*np.indices(table[:, 1:].shape), table[:, 1:]))
    examinees = Recorded.from_answers(Pool.from_items(items), *cells)
    adaptive_summary, random_summary = (
        simulate(
            build_checked_engine(items, selection=selection, stop={"max_items": length}), examinees
        ).summary()
        for selection in ({}, {"random_share": 1})
    )
    assert adaptive_summary["rmse"] < random_summary["rmse"]
