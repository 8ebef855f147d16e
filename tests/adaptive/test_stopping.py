import numpy as np
import pytest

from steelyard.adaptive import Design, Engine, Examinees, Pool, simulate
from steelyard.errors import InvalidInput
from tests.adaptive.driving import (
    GREEDY_SELECTION,
    administer_test,
    build_checked_engine,
    build_rasch_items,
    resume_session,
    run_simulation,
)
from tests.irt.samples import generate_item_bank

NARROW_BANK = build_rasch_items(*np.linspace(-1, 1, 120))


def test_small_bank_is_exhausted_without_repeating_items():
    items, result = administer_test(
        build_checked_engine(generate_item_bank(10), stop={"max_items": 20}),
        lambda position: position % 2,
    )
    assert (sorted(items), result["stop_reason"]) == (list(range(10)), "bank_exhausted")


def test_bank_without_active_items_is_exhausted_and_rejected():
    engine = Engine(Pool.from_items([{"id": "t", "status": "trial"}]), Design.from_dict({}))
    assert administer_test(engine, lambda position: 1)[1]["stop_reason"] == "bank_exhausted"
    with pytest.raises(InvalidInput, match="no active item"):
        engine.check()


def test_session_stops_at_first_response_that_meets_se_target():
    engine = build_checked_engine(generate_item_bank(500))
    items, result = administer_test(engine, lambda position: position % 2)
    previous_step = engine.step(
        resume_session(engine, items[:-1], [position % 2 for position in range(len(items) - 1)])
    )
    assert result["se"] <= 0.3 < previous_step.se[0]
    assert (result["stop_reason"], result["se_target_met"]) == ("se", True)


def test_min_items_applies_when_se_target_is_met_early():
    engine = build_checked_engine(generate_item_bank(500), stop={"min_items": 9, "se": 0.95})
    assert len(administer_test(engine, lambda position: position % 2)[0]) == 9


def test_unscored_items_do_not_count_towards_the_length():
    items, result = administer_test(
        build_checked_engine(generate_item_bank(99), stop={"max_items": 5}),
        lambda position: -1 if position < 3 else 1,
    )
    assert (len(items), result["scored_items"]) == (8, 5)


@pytest.mark.parametrize(
    ("rules", "reason"),
    [({"max_items": 40}, "max_items"), ({"min_information": 0.22}, "no_useful_item")],
)
def test_ability_outside_bank_range_reports_se_target_not_met(rules, reason):
    engine = build_checked_engine(NARROW_BANK, stop={"min_items": 10, "se": 0.3, **rules})
    items, result = administer_test(engine, lambda position: 1)
    assert len(items) == rules.get("max_items", 10)
    assert (result["stop_reason"], result["se_target_met"]) == (reason, False)


def test_se_target_applies_to_final_estimator():
    outcome = run_simulation(
        build_checked_engine(generate_item_bank(500), report={"cut": 0}, stop={"se": 0.45}), 50
    )
    assert outcome.summary()["stop_reasons"] == {"se": 50}
    assert outcome.se.max() <= 0.45


@pytest.mark.parametrize("method", ["interval", "sprt"])
def test_classification_is_short_and_accurate_far_from_the_cut(method):
    stop = {"min_items": 5, "max_items": 80, "classification": {"method": method}}
    engine = build_checked_engine(
        generate_item_bank(600), selection=GREEDY_SELECTION, stop=stop, report={"cut": 0.5}
    )
    outcome = simulate(engine, Examinees.at([-1.5] * 40 + [0.5] * 10 + [2.5] * 40))
    is_far_from_cut = outcome.true_theta != 0.5
    assert ((outcome.theta >= 0.5) == (outcome.true_theta > 0.5))[is_far_from_cut].all()
    assert (
        outcome.length[is_far_from_cut].mean() < 25 < 45 < outcome.length[~is_far_from_cut].mean()
    )


def test_prior_does_not_cause_failure_at_a_high_cut():
    engine = build_checked_engine(
        generate_item_bank(600), stop={"classification": {}}, report={"cut": 2.5}
    )
    assert administer_test(engine, lambda position: 1)[1]["passed"]


def test_precision_limit_is_se_after_most_informative_items():
    limits = build_checked_engine([{"b": 0}] * 200, stop={"max_items": 12, "se": 0.3}).reach()
    assert limits["se"] == pytest.approx((1 + 12 / 4) ** -0.5)
    assert limits["target_reachable"] is False
    assert limits["by_ability"][0]["se"] > limits["se"]
