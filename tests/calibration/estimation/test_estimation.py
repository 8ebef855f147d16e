import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.calibration import MODELS, Answers, NotConverged, Unconnected, calibrate
from steelyard.calibration.estimation import covariance, curves, joint_matrix, lbfgs
from steelyard.errors import InvalidInput
from steelyard.irt import Items
from steelyard.schemas.items import load_items
from tests.calibration.samples import (
    build_answers,
    collect_values,
    make_items,
    simulate_fixed_form,
    simulate_scores,
)

GRID = np.linspace(-8, 8, 161)


def compute_marginal_log_likelihood(scores, items, mean, sd):
    """Compute the reference value from the scoring engine's curves by direct summation."""
    responses = np.nan_to_num(scores, nan=-1).astype(int)[:, :, None]
    probabilities = Items.from_dicts(items)[None, :, None].likelihood(mean + sd * GRID, responses)
    weights = np.exp(-(GRID**2) / 2)
    return np.log(probabilities.prod(axis=1) @ weights / weights.sum()).sum()


def assert_valid_bank(result):
    json.dumps([result.items, result.log_likelihood, result.population], allow_nan=False)
    load_items(result.items)


@pytest.mark.parametrize(
    ("curve", "natural"),
    [
        (curves.evaluate_partial_credit, [1.3, 0.4, -0.2, -1.0]),
        (curves.evaluate_graded_response, [1.3, 0.9, -0.2, 0.3]),
        (curves.evaluate_graded_response, [0.7, 0.9]),
        (curves.evaluate_4pl, [1.3, 0.4, -1.2, 0.95]),
    ],
)
def test_derivatives_match_finite_differences(curve, natural):
    natural, z = np.array([natural]), np.linspace(-3, 3, 7)
    log_p, derivative = curve(natural, z)
    assert np.exp(log_p).sum(axis=1) == pytest.approx(1)
    for index in range(3 if curve is curves.evaluate_4pl else natural.size):
        perturbation = 1e-6 * np.eye(natural.size)[index]
        difference = (
            curve(natural + perturbation, z)[0] - curve(natural - perturbation, z)[0]
        ) / 2e-6
        assert derivative[:, :, index] == pytest.approx(difference, abs=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_parameters_are_recovered_within_their_errors(model):
    truth = make_items(model, 20)
    scores = simulate_scores(truth, 3000, absent=0.2)
    result = calibrate(build_answers(scores), model)
    for name in {"a", "b", "c", "steps"} & truth[0].keys():
        errors = collect_values(result.items, name) - collect_values(truth, name)
        assert (
            0.4 < np.sqrt(np.mean((errors / collect_values(result.items, f"{name}_se")) ** 2)) < 1.5
        )
    expected = compute_marginal_log_likelihood(scores, result.items, *result.population[:2])
    assert result.log_likelihood == pytest.approx(expected, abs=0.02)
    assert_valid_bank(result)


@pytest.mark.parametrize("model", ["pcm", "grm"])
def test_anchored_standard_errors_match_numerical_hessian(model):
    truth = make_items(model, 5)
    scores = simulate_scores(truth, 600, absent=0.1, mean=0.4, sd=1.3)
    result = calibrate(build_answers(scores), model, anchors=truth[1:])
    free, names = result.items[0], ["steps"] + ["a"] * (model == "grm")

    def evaluate_log_likelihood(x):
        item = {"model": model, "steps": list(x[2:4]), "a": x[4] if model == "grm" else 1}
        return compute_marginal_log_likelihood(scores, [item, *truth[1:]], *x[:2])

    x = np.hstack([result.population[:2], *(free[name] for name in names)])
    perturbations = 1e-3 * np.eye(len(x))
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    hessian = [
        [
            sum(w * evaluate_log_likelihood(x + s * u + t * v) for s, t, w in corners) / 4e-6
            for v in perturbations
        ]
        for u in perturbations
    ]
    reported = np.hstack([result.population[2:], *(free[f"{name}_se"] for name in names)])
    assert reported == pytest.approx(np.sqrt(np.diag(np.linalg.inv(-np.array(hessian)))), rel=2e-3)


def test_anchors_of_every_model_fix_scale_for_another_population():
    anchors = [make_items(model, 6, seed)[seed] for seed, model in enumerate(MODELS)]
    anchors.append({"id": "q6", "a": 1.4, "b": 0.3, "d": 0.9})
    truth = anchors + make_items("2pl", 20)[7:]
    scores = simulate_scores(truth, 4000, mean=0.5, sd=1.5)
    result = calibrate(build_answers(scores), "2pl", anchors=anchors)
    assert result.items[:7] == anchors
    assert result.population[:2] == pytest.approx((0.5, 1.5), abs=0.08)
    assert collect_values(result.items[7:], "b") == pytest.approx(
        collect_values(truth[7:], "b"), abs=0.25
    )
    expected = compute_marginal_log_likelihood(scores, result.items, *result.population[:2])
    assert result.log_likelihood == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("model", "method"), [("2pl", "mml"), ("pcm", "cml"), ("rasch", "jmle")])
def test_sparse_and_dense_sums_give_the_same_errors(model, method, monkeypatch):
    answers = simulate_fixed_form(make_items(model, 40, spread=0.5), 1500, absent=0.6)
    name = "steps_se" if model == "pcm" else "b_se"
    dense = collect_values(calibrate(answers, model, method).items, name)
    monkeypatch.setattr(joint_matrix, "MAX_DENSE_SPARSITY", 0)
    assert collect_values(calibrate(answers, model, method).items, name) == pytest.approx(
        dense, rel=1e-5
    )


def test_block_diagonal_errors_approximate_joint_errors(monkeypatch):
    answers = simulate_fixed_form(make_items("2pl", 200), 5000, absent=0.9)
    joint = calibrate(answers, "2pl").items
    monkeypatch.setattr(covariance, "MAX_JOINT_PARAMETERS", 101)
    block_diagonal = calibrate(answers, "2pl").items
    assert collect_values(block_diagonal, "b") == pytest.approx(
        collect_values(joint, "b"), abs=1e-3
    )
    for name in ("a_se", "b_se"):
        assert collect_values(block_diagonal, name) == pytest.approx(
            collect_values(joint, name), rel=0.04
        )


@pytest.mark.parametrize(
    ("model", "method"),
    [("rasch", "mml"), ("2pl", "mml"), ("3pl", "mml"), ("rasch", "cml"), ("rasch", "jmle")],
)
def test_missing_responses_are_ignored_and_sparse_items_have_large_errors(model, method):
    truth = make_items("rasch", 100)
    scores = simulate_scores(truth, 2000, absent=0.9)
    scores[~np.isnan(scores[:, 0]), 0] = 1
    scores[:, 1] = [1, 0, 1, *[np.nan] * 1997]
    result = calibrate(build_answers(scores), model, method)
    all_correct, sparse, *rest = result.items
    assert all_correct["b"] < -3
    assert min(all_correct["b_se"], sparse["b_se"]) > 3 * np.median(collect_values(rest, "b_se"))
    assert (
        abs(np.mean(collect_values(rest, "b") - collect_values(truth[2:], "b")))
        < 0.6 * (model == "3pl") + 0.15
    )
    assert "'q0'" in result.warnings[1]
    assert "'q1'" in result.warnings[0]
    assert_valid_bank(result)


@pytest.mark.parametrize("model", ["pcm", "gpcm", "grm"])
@pytest.mark.parametrize("unobserved_score", [0, 1])
def test_unobserved_score_has_finite_estimate(model, unobserved_score):
    scores = simulate_scores(make_items(model, 8), 500)
    scores[scores[:, 0] == unobserved_score, 0] += 1
    result = calibrate(build_answers(scores), model)
    assert len(result.items[0]["steps"]) == 2
    assert "never occurs" in result.warnings[0]
    assert_valid_bank(result)


@pytest.mark.parametrize("model", ["2pl", "grm"])
def test_reverse_keyed_item_is_retired(model):
    scores = simulate_scores(make_items(model, 10), 800)
    scores[:, 3] = scores[:, 3].max() - scores[:, 3]
    result = calibrate(build_answers(scores), model)
    assert [item["id"] for item in result.items if item.get("status")] == ["q3"]
    assert_valid_bank(result)


def test_duplicate_column_produces_warning():
    scores = simulate_scores(make_items("2pl", 6), 800)
    result = calibrate(build_answers(np.column_stack([scores, scores[:, 0]])), "2pl")
    assert result.warnings[-1].endswith("copied item): 'q0', 'q6'.")


def test_two_item_estimates_match_closed_form():
    """Given a total of 1 on two items, the odds that item 1 is correct are exp(b2 - b1)."""
    scores = np.repeat([[1, 0], [0, 1], [1, 1]], [30, 10, 5], axis=0)
    for method in ("cml", "jmle"):
        first, second = calibrate(build_answers(scores), method=method).items
        assert second["b"] == pytest.approx(np.log(3) / 2, abs=1e-4)
        assert first["b"] == pytest.approx(-second["b"])
    first, _ = calibrate(build_answers(scores), method="cml").items
    assert first["b_se"] == pytest.approx(np.sqrt(1 / 30 + 1 / 10) / 2, rel=1e-4)


@pytest.mark.parametrize("method", ["cml", "jmle"])
def test_rasch_methods_support_anchors_and_long_tests(method):
    truth = make_items("rasch", 150)
    result = calibrate(
        simulate_fixed_form(truth, 300, mean=1, absent=0.1), "rasch", method, truth[:30]
    )
    errors = collect_values(result.items[30:], "b") - collect_values(truth[30:], "b")
    assert 0.8 < np.sqrt(np.mean((errors / collect_values(result.items[30:], "b_se")) ** 2)) < 1.25


@pytest.mark.parametrize("method", ["mml", "cml", "jmle"])
def test_disconnected_forms_are_rejected(method):
    scores = simulate_scores(make_items("rasch", 10), 200)
    scores[:100, 5:] = scores[100:, :5] = np.nan
    with pytest.raises(Unconnected, match=r"2 groups.*'q0'.*'q5'"):
        calibrate(build_answers(scores), method=method)


def test_anchor_in_each_form_connects_forms():
    truth = make_items("rasch", 10)
    scores = simulate_scores(truth, 2000)
    scores[:1000, 5:] = scores[1000:, :5] = np.nan
    result = calibrate(build_answers(scores), anchors=[truth[0], truth[9]])
    assert collect_values(result.items, "b") == pytest.approx(collect_values(truth, "b"), abs=0.3)


def test_disconnected_item_is_excluded_with_warning():
    scores = simulate_scores(make_items("rasch", 6), 200)
    scores[1:, 5] = scores[0, :5] = np.nan
    result = calibrate(build_answers(scores))
    assert result.items[5] == {"id": "q5", "status": "trial"}
    assert "'q5'" in result.warnings[0]


def test_items_in_perfect_order_have_no_conditional_estimate():
    scores = np.repeat([[1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 1, 0], [1, 1, 0, 1]], 10, axis=0)
    with pytest.raises(Unconnected, match="no finite estimate"):
        calibrate(build_answers(scores), method="cml")


@pytest.mark.parametrize(("model", "steps"), [("rasch", 1), ("pcm", 2)])
def test_perfect_guttman_pattern_raises_not_converged(model, steps):
    theta = np.random.default_rng(0).normal(size=(400, 1, 1))
    scores = (theta > np.linspace(-1.2, 1.2, 6 * steps).reshape(steps, 6).T).sum(axis=2)
    with pytest.raises(NotConverged, match="near-perfect order"):
        calibrate(build_answers(scores), model)


def test_large_population_sd_is_recovered():
    answers = simulate_fixed_form(make_items("rasch", 20, spread=3), 1000, sd=4)
    assert calibrate(answers).population.sd == pytest.approx(4, abs=0.4)


def test_iteration_limit_raises_not_converged(monkeypatch):
    monkeypatch.setattr(lbfgs, "MAX_ITERATIONS", 1)
    with pytest.raises(NotConverged):
        calibrate(simulate_fixed_form(make_items("2pl", 10), 500), "2pl")


def test_repeated_responses_are_dropped():
    answers = Answers([1, 0, 1, 0, 1], [0, 1, 1, 1, 0], [1, 0, 1, 1, 0], ["x", "y"])
    assert (answers.score.tolist(), answers.repeats) == ([0, 1, 1], 2)
    assert answers.align_values(np.arange(5)).tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ([[0, 2], [1, 0]], {"model": "rasch"}, "choose pcm"),
        ([[0, 0.5], [1, 0]], {}, "score of 0.5"),
        ([[0, -1], [1, 0]], {}, "score of -1"),
        ([[0], [1]], {}, "at least 2 items"),
        ([[np.nan, np.nan]], {}, "no answers"),
        ([[0, 1, 1]], {"model": "2pl", "method": "cml"}, "only Rasch"),
        ([[0, 1]], {"model": "4pl"}, "must be one of"),
        ([[0, 1]], {"anchors": [{"id": "other", "b": 0}]}, "No anchor"),
    ],
)
def test_invalid_input_error_states_cause(scores, options, message):
    with pytest.raises(InvalidInput, match=message):
        calibrate(Answers.from_matrix(scores), **options)


def test_progress_increases_monotonically_to_one():
    fractions = []
    calibrate(simulate_fixed_form(make_items("2pl", 10), 300), "2pl", progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[0] < fractions[-1] == 1


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from([*((model, "mml") for model in MODELS), ("pcm", "cml"), ("rasch", "jmle")]),
    st.integers(1, 40),
    st.integers(2, 8),
    st.sampled_from([0, 0.3, 0.7]),
    st.sampled_from([0.01, 1, 8]),
    st.integers(0, 1000),
)
def test_small_sample_returns_valid_bank_or_raises_invalid_input(
    model_and_method, persons, item_count, absent, sd, seed
):
    answers = simulate_fixed_form(
        make_items(model_and_method[0], item_count, seed), persons, seed=seed, absent=absent, sd=sd
    )
    try:
        result = calibrate(answers, *model_and_method)
    except InvalidInput:
        return
    assert_valid_bank(result)
