"""Estimates, health checks and proposals on logs whose items were selected by the engine."""

import json

import numpy as np
import pytest

from steelyard.calibration import (
    Answers,
    DifGroups,
    NotConverged,
    Population,
    calibrate,
    check_health,
    propose,
)
from steelyard.calibration.diagnostics.coverage import compute_coverage
from steelyard.errors import InvalidInput
from steelyard.irt import Items
from tests.calibration.samples import (
    collect_values,
    make_items,
    simulate_adaptive_log,
    simulate_fixed_form,
)

BANK = make_items("rasch", 100, spread=1.2)
BY_DIFFICULTY = {"criterion": "difficulty", "top": 10, "max_exposure": 1}


def sample_abilities(count, mean=0.0, sd=1.0):
    return np.random.default_rng(7).normal(mean, sd, count)


def find_central_items(bank, count):
    return np.argsort(np.abs(collect_values(bank, "b")))[:count].tolist()


def override_items(bank, changes):
    return [item | changes.get(index, {}) for index, item in enumerate(bank)]


def get_flags(health):
    return {index: item["flags"] for index, item in enumerate(health["items"]) if item["flags"]}


def apply_proposal(proposal, bank):
    after = {change["id"]: change["after"] for change in proposal["changes"]}
    return [
        {"id": item["id"], **after[item["id"]]} if item["id"] in after else item for item in bank
    ]


@pytest.fixture(scope="module")
def fitting_log():
    return simulate_adaptive_log(BANK, sample_abilities(2000))


def test_only_mml_recovers_scale_from_adaptive_log(fitting_log):
    result = calibrate(fitting_log)
    errors = collect_values(result.items, "b") - collect_values(BANK, "b")
    assert np.std(errors / collect_values(result.items, "b_se")) == pytest.approx(1, abs=0.2)
    assert result.population.sd == pytest.approx(1, abs=0.08)
    for method in ("cml", "jmle"):
        with pytest.raises(InvalidInput, match=f"method='{method}' cannot fit an adaptive log"):
            calibrate(fitting_log, method=method)
    assert calibrate(simulate_fixed_form(BANK[:30], 500, absent=0.5), method="jmle").warnings == []


def test_2pl_recovers_scale_from_adaptive_log():
    bank = make_items("2pl", 400, spread=1.2)
    log = simulate_adaptive_log(bank, sample_abilities(5000), selection=BY_DIFFICULTY)
    items = calibrate(log, "2pl").items
    used = np.flatnonzero(log.counts.sum(axis=1) > 100)
    estimated, truth = (
        collect_values([side[index] for index in used], "b") for side in (items, bank)
    )
    assert np.corrcoef(estimated, truth)[0, 1] > 0.97
    assert estimated.std() == pytest.approx(truth.std(), rel=0.1)
    estimated, truth = (
        collect_values([side[index] for index in used], "a") for side in (items, bank)
    )
    assert estimated.mean() == pytest.approx(truth.mean(), rel=0.1)


def test_fitting_bank_has_no_flags_and_unbiased_statistics(fitting_log):
    health = check_health(fitting_log, BANK)
    assert get_flags(health) == {}
    tested = [item for item in health["items"] if item["drift"]]
    for statistic in ("infit", "outfit"):
        assert collect_values(tested, statistic).mean() == pytest.approx(1, abs=0.01)
    for test in ("drift", "discrimination"):
        assert np.mean([item[test]["p"] for item in tested]) == pytest.approx(0.5, abs=0.08)
    assert health["reliability"] == pytest.approx(0.87, abs=0.03)
    assert sum(item["exposure"] for item in health["items"]) == pytest.approx(30)
    json.dumps(health, allow_nan=False)


@pytest.mark.parametrize("examinee_count", [150, 1500])
def test_health_flags_reversed_and_drifted_items_and_skips_sparse_item(examinee_count):
    bank = make_items("rasch", 40, spread=1.2)
    reversed_item, harder, sparse = find_central_items(bank, 3)
    truth = override_items(bank, {reversed_item: {"a": -1}, harder: {"b": bank[harder]["b"] + 2}})
    log = simulate_adaptive_log(
        bank, sample_abilities(examinee_count), truth, stop={"max_items": 20}
    )
    log = log.filter_responses((log.item != sparse) | (np.cumsum(log.item == sparse) <= 3))
    health = check_health(log, bank)
    assert get_flags(health) == {reversed_item: ["reversed"], harder: ["drift"]}
    items = health["items"]
    assert (items[sparse]["verdict"], items[sparse]["answers"]) == ("too little data", 3)
    assert items[harder]["drift"]["shift"] == pytest.approx(2, abs=3 * items[harder]["drift"]["se"])
    lowest, *_, highest = items[reversed_item]["curve"]
    assert lowest["observed"] > highest["observed"]
    assert lowest["expected"] < highest["expected"]


def test_misfit_on_short_test_causes_no_false_flags():
    bank = [{"id": f"q{n}", "b": b} for n, b in enumerate([0, -0.5, -1, 0, 1])]
    log = simulate_fixed_form(override_items(bank, {0: {"a": -1}, 1: {"b": 1.5}}), 1000)
    assert get_flags(check_health(log, bank)) == {0: ["reversed"], 1: ["drift"]}


def test_dif_is_distinguished_from_impact():
    focal, (biased,) = np.arange(3000) % 2, find_central_items(BANK, 1)
    focal_truth = override_items(BANK, {biased: {"b": BANK[biased]["b"] + 0.8}})
    log = simulate_adaptive_log(
        BANK, sample_abilities(3000) + 0.5 - focal, None, focal, focal_truth, seed=1
    )
    health = check_health(log, BANK, groups=DifGroups(focal, ["a", "b"]))
    assert get_flags(health) == {biased: ["dif"]}
    assert health["items"][biased]["dif"][0]["delta"] == pytest.approx(-2.35 * 0.8, abs=0.5)
    missing_reference = check_health(log, BANK, groups=DifGroups(focal, ["a", "b", "c"], "c"))
    assert missing_reference["warnings"][0].startswith("DIF was not tested")


def test_drift_test_includes_stored_uncertainty():
    (drifted,) = find_central_items(BANK, 1)
    log = simulate_adaptive_log(
        BANK,
        sample_abilities(1000),
        override_items(BANK, {drifted: {"b": BANK[drifted]["b"] + 0.8}}),
    )
    assert get_flags(check_health(log, BANK)) == {drifted: ["drift"]}
    uncertain = override_items(BANK, {drifted: {"b_sd": 0.8}})
    assert get_flags(check_health(log, uncertain)) == {}
    assert [change["reason"] for change in propose(log, uncertain)["changes"]] == ["more precise"]


def test_coverage_reports_needed_item_count():
    low = [{"b": b} for b in np.linspace(-3.5, 0, 200)]

    def count_needed_items(items):
        bands = compute_coverage(Items.from_dicts(items), Population(), 20, np.empty(0))
        assert sum(band["examinees"] for band in bands) == pytest.approx(1)
        return [band["items_needed"] for band in bands]

    *_, top = before = count_needed_items(low)
    assert (before[:8], top > 0) == ([0] * 8, True)
    assert count_needed_items(low + [{"b": 2.75}] * top)[-1] == 0
    assert count_needed_items(low + [{"b": 2.75}] * (top - 1))[-1] == 1


@pytest.mark.parametrize("metric", [1, 1.7])
def test_proposal_corrects_drift_and_preserves_scale(metric):
    drifted, miskeyed = find_central_items(BANK, 2)
    new = [{"id": "valid", "b": 0.7}, {"id": "miskeyed", "a": -1, "b": 0}]
    bank = BANK + [{"id": item["id"], "status": "trial"} for item in new]
    truth = override_items(BANK, {drifted: {"b": 0.7}, miskeyed: {"a": -1}}) + new
    log = simulate_adaptive_log(bank, sample_abilities(1500, 0.5, 1.5), truth)
    stored = [item | {"b": item["b"] / metric} if "b" in item else item for item in bank]
    proposal = propose(log, stored, metric=metric)
    after = {change["id"]: change["after"] for change in proposal["changes"]}
    assert {i: a["b"] * metric for i, a in after.items()} == pytest.approx(
        {f"q{drifted}": 0.7, "valid": 0.7}, abs=0.2
    )
    assert "a" not in after["valid"]
    held_back = {entry["id"]: entry["reason"] for entry in proposal["held_back"]}
    assert held_back == {f"q{miskeyed}": "reversed", "miskeyed": "reversed"}
    mean, sd, *_ = proposal["population"]["after"].values()
    assert (mean * metric, sd * metric) == pytest.approx((0.5, 1.5), abs=0.12)


def test_imprecise_bank_is_fully_refitted_and_linked():
    noise = np.random.default_rng(3).normal(0, 0.7, 100)
    truth = [item | {"b": item["b"] + 1} for item in BANK]
    approximate = [
        item | {"b": item["b"] + error} for item, error in zip(truth, noise, strict=True)
    ]
    proposal = propose(
        simulate_adaptive_log(approximate, sample_abilities(3000, 1), truth), approximate
    )
    assert proposal["scale"]["method"] == "stocking-lord"
    errors = collect_values(apply_proposal(proposal, approximate), "b") - collect_values(truth, "b")
    assert (np.median(np.abs(errors)) < 0.15, abs(np.median(errors)) < 0.12) == (True, True)


def test_item_with_zero_b_sd_is_never_changed():
    bank = make_items("rasch", 10)
    log = simulate_fixed_form(override_items(bank, {0: {"b": bank[0]["b"] + 0.6}}), 1000)
    assert [change["id"] for change in propose(log, bank)["changes"]] == ["q0"]
    assert propose(log, override_items(bank, {0: {"b_sd": 0}}))["changes"] == []


def test_small_log_produces_no_changes():
    proposal = propose(simulate_adaptive_log(BANK, sample_abilities(60)), BANK)
    assert proposal["changes"] == []
    assert proposal["population"]["after"] == proposal["population"]["before"]


def test_proposal_adds_slopes_to_rasch_bank():
    truth = make_items("2pl", 20)
    bank = [{"id": item["id"], "b": item["b"]} for item in truth]
    proposal = propose(simulate_fixed_form(truth, 3000), bank, model="2pl")
    assert (
        np.corrcoef(
            collect_values(apply_proposal(proposal, bank), "a"), collect_values(truth, "a")
        )[0, 1]
        > 0.95
    )


def test_explicit_anchors_are_fixed_and_other_items_refitted():
    bank = make_items("2pl", 12)
    log = simulate_fixed_form(bank, 2000)
    proposal = propose(log, bank, anchors=["q0", "q1", "q2"])
    assert [change["id"] for change in proposal["changes"]] == [f"q{n}" for n in range(3, 12)]
    with pytest.raises(InvalidInput, match="not calibrated, active items"):
        propose(log, override_items(bank, {0: {"status": "retired"}}), anchors=["q0"])


def test_constant_responses_produce_health_report():
    health = check_health(Answers.from_matrix(np.ones((50, 3)), ["q0", "q1", "q2"]), BANK[:3])
    json.dumps(health, allow_nan=False)
    assert collect_values(health["items"], "mean_score").tolist() == [1, 1, 1]


def test_highly_targeted_log_recovers_sd_or_is_rejected():
    """Every item has 50% correct responses, so zero variance is a second maximum."""
    bank, narrow_selection = make_items("rasch", 300, spread=1.2), BY_DIFFICULTY | {"top": 3}
    long = simulate_adaptive_log(bank, sample_abilities(2000), selection=narrow_selection)
    assert calibrate(long).population.sd == pytest.approx(1, abs=0.15)
    short = simulate_adaptive_log(
        bank, sample_abilities(400), selection=narrow_selection, stop={"max_items": 6}, seed=3
    )
    with pytest.raises(NotConverged, match="determine"):
        calibrate(short)
    assert calibrate(short, anchors=bank[1:]).population.sd == pytest.approx(1, abs=0.15)
