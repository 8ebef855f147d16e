import numpy as np
import pytest

from steelyard.calibration import calibrate, propose
from steelyard.errors import InvalidInput
from tests.calibration.samples import (
    build_answers,
    collect_values,
    make_items,
    simulate_adaptive_log,
    simulate_fixed_form,
    simulate_scores,
)


@pytest.mark.parametrize("model", ["rasch", "2pl", "pcm", "gpcm"])
def test_default_selects_generating_model(model):
    answers = simulate_fixed_form(make_items(model, 20), 800)
    result, named = calibrate(answers), calibrate(answers, model)
    assert (result.model, result.items, result.held_back) == (model, named.items, [])
    (selected,) = (row for row in result.model_comparison if row["selected"])
    assert (selected["model"], selected["log_likelihood"]) == (model, named.log_likelihood)
    assert named.model_comparison == []


@pytest.mark.parametrize(("anchor_count", "expected"), [(0, [11, 20]), (4, [8, 14])])
def test_aic_counts_free_parameters(anchor_count, expected):
    items = make_items("rasch", 10)
    comparison = calibrate(
        simulate_fixed_form(items, 300), anchors=items[:anchor_count]
    ).model_comparison
    assert [row["parameters"] for row in comparison] == expected
    for row, count in zip(comparison, expected, strict=True):
        assert row["aic"] == pytest.approx(2 * count - 2 * row["log_likelihood"])


def test_default_falls_back_to_rasch_when_slopes_are_not_identified():
    result = calibrate(simulate_fixed_form(make_items("rasch", 2), 500))
    assert result.model == "rasch"
    assert "at least 3 items" in result.model_comparison[1]["detail"]


@pytest.mark.parametrize("status", ["active", "trial"])
@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_proposal_selects_generating_model(model, status):
    truth = make_items(model, 20)
    answers = simulate_fixed_form(truth, 1000)
    bank = [item | {"status": status} for item in calibrate(answers, "rasch").items]
    proposal = propose(answers, bank)
    assert [row["model"] for row in proposal["model_comparison"] if row["selected"]] == [model]
    assert proposal["held_back"] == []
    slopes = [change["after"]["a"] for change in proposal["changes"] if "a" in change["after"]]
    if model == "2pl":
        assert np.corrcoef(slopes, collect_values(truth, "a"))[0, 1] > 0.9
    else:
        assert slopes == []
    assert propose(answers, bank, model="rasch")["model_comparison"] == []


@pytest.mark.parametrize("method", ["cml", "jmle"])
@pytest.mark.parametrize(
    ("sd", "length", "selection"),
    [(1, 10, {}), (0.5, 30, {}), (1, 20, {"random_share": 0.5}), (1, 5, {"top": 1})],
)
def test_adaptive_log_is_rejected(method, sd, length, selection):
    log = simulate_adaptive_log(
        make_items("rasch", 100),
        np.random.default_rng(0).normal(0, sd, 500),
        stop={"max_items": length},
        selection={"max_exposure": 1} | selection,
    )
    with pytest.raises(InvalidInput, match="mml"):
        calibrate(log, method=method)


def test_cml_accepts_forms_assigned_by_grade_and_rejects_routed_forms():
    items = [{"id": f"q{n}", "b": b} for n, b in enumerate(np.linspace(-2, 2, 30))]
    scores = np.vstack(
        [simulate_scores(items, 400, seed=1, mean=-1), simulate_scores(items, 400, seed=2, mean=1)]
    )

    def select_forms(takes_hard_form):
        table = scores.copy()
        table[takes_hard_form, :10] = table[~takes_hard_form, 20:] = np.nan
        return build_answers(table)

    result = calibrate(select_forms(np.arange(800) >= 400), method="cml")
    assert collect_values(result.items, "b") == pytest.approx(collect_values(items, "b"), abs=0.4)
    with pytest.raises(InvalidInput, match="mml"):
        calibrate(select_forms(scores[:, 10:20].sum(axis=1) > 5), method="cml")


def test_calibrated_rasch_bank_keeps_its_model_on_a_near_tie():
    bank = make_items("rasch", 5)
    proposals = [propose(simulate_fixed_form(bank, 200, seed=seed), bank) for seed in range(20)]
    comparisons = [proposal["model_comparison"] for proposal in proposals]
    assert any(free["aic"] < unit["aic"] for unit, free in comparisons)
    assert all(unit["selected"] for unit, _ in comparisons)


def test_range_restricted_cohort_does_not_add_slopes_to_calibrated_bank():
    truth = make_items("2pl", 40)
    scores = simulate_scores(truth, 3000)
    rasch = calibrate(build_answers(scores), "rasch")
    weakest = scores[np.argsort(scores.sum(axis=1))[:900]]
    proposal = propose(build_answers(weakest), rasch.items, population=rasch.population)
    assert "too narrow" in proposal["model_comparison"][1]["detail"]
    assert not any("a" in change["after"] for change in proposal["changes"])
