import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.errors import InvalidInput
from steelyard.prediction import AnfisSettings, FuzzySystem, fit_anfis
from steelyard.prediction.models.fuzzy import Premises
from steelyard.prediction.models.hybrid import build_design_matrix
from steelyard.prediction.models.rule_initialization import (
    initialize_cluster_rules,
    initialize_grid_rules,
    score_nonlinearity,
)
from steelyard.prediction.ridge import fit_ridge
from tests.datasets import dataset
from tests.prediction.samples import build_mackey_glass_data, compute_rmse, generate_friedman_data


def make_rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("is_bell", [False, True])
def test_output_matches_analytic_solution(is_bell):
    """Memberships 0.8/0.4 and 0.3/0.6, and rules that give 2, 3, 3 and 5: 3.48 / 1.08."""
    degrees = np.array([0.8, 0.4, 0.3, 0.6])
    centres = np.sqrt(1 / degrees - 1) if is_bell else np.sqrt(-2 * np.log(degrees))
    premises = Premises(
        inputs=np.array([0, 0, 1, 1]),
        centres=centres,
        widths=np.ones(4),
        slopes=np.ones(4) if is_bell else None,
        rules=np.array([[0, 2], [0, 3], [1, 2], [1, 3]]),
        limits=np.array([[-9.0, -9], [9, 9]]),
    )
    system = FuzzySystem(premises, np.zeros(3), np.outer([2.0, 3, 3, 5], [1, 0, 0]))
    origin = np.zeros((1, 2))
    assert np.exp(premises.compute_log_memberships(origin))[0] == pytest.approx(degrees)
    assert premises.compute_weights(origin)[0] * 1.08 == pytest.approx([0.24, 0.48, 0.12, 0.24])
    assert system.predict(origin)[0] == pytest.approx(3.222, abs=5e-4)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_gradients_match_finite_differences(seed, is_bell, grid):
    x = (rng := make_rng(seed)).normal(size=(25, 3))
    premises = (
        initialize_grid_rules(x, [2, 3, 2], is_bell)
        if grid
        else initialize_cluster_rules(x, np.r_[0, 2], 4, is_bell, rng)
    )
    parameters = premises.get_parameters() + rng.normal(0, 0.2, len(premises.get_parameters()))
    deviations = rng.normal(size=(len(premises.rules), len(premises.columns) + 1))
    system = FuzzySystem(premises.replace_parameters(parameters), rng.normal(size=4), deviations)

    def predict_perturbed(step):
        return replace(system, premises=premises.replace_parameters(parameters + step)).predict(x)

    finite_differences = [
        (predict_perturbed(step) - predict_perturbed(-step)) / 2e-6
        for step in 1e-6 * np.eye(len(parameters))
    ]
    assert system.compute_jacobian(x) == pytest.approx(np.array(finite_differences).T, abs=1e-5)
    coefficients = np.r_[system.shared_coefficients, deviations.ravel()]
    assert build_design_matrix(system.premises, x) @ coefficients == pytest.approx(
        system.predict(x)
    )


def test_mackey_glass_with_sixteen_rules():
    path = dataset("difficulty/mackey_glass.csv")
    x, y = build_mackey_glass_data(np.loadtxt(path, delimiter=",", skiprows=1)[:, 1])
    for anfis_settings, max_error in ((AnfisSettings(rules=16), 0.006), (AnfisSettings(), 0.0035)):
        system = fit_anfis(x[:500], y[:500], make_rng(), anfis_settings)
        assert compute_rmse(system.predict(x[500:]), y[500:]) / y[500:].std() < max_error


@pytest.mark.parametrize("membership", ["gaussian", "bell"])
def test_anfis_halves_ridge_rmse_on_nonlinear_data(membership):
    x, y = generate_friedman_data(2000, make_rng())
    system = fit_anfis(x[:1000], y[:1000], make_rng(), AnfisSettings(membership))
    coefficients = fit_ridge(x[:1000], y[:1000]).coefficients
    ridge_rmse = compute_rmse(coefficients[0] + x[1000:] @ coefficients[1:], y[1000:])
    assert compute_rmse(system.predict(x[1000:]), y[1000:]) < 0.5 * ridge_rmse


def test_anfis_matches_ridge_on_small_linear_sample():
    from sklearn.linear_model import RidgeCV

    errors = []
    for seed in range(30):
        x = (rng := make_rng(seed)).normal(size=(440, 7))
        y = x @ np.linspace(-0.5, 0.5, 7) + rng.normal(0, 0.7, 440)
        models = fit_anfis(x[:40], y[:40], rng), RidgeCV(np.logspace(-2, 3)).fit(x[:40], y[:40])
        errors.append([compute_rmse(model.predict(x[40:]), y[40:]) for model in models])
    anfis_rmse, ridge_rmse = np.mean(errors, axis=0)
    assert anfis_rmse < 1.01 * ridge_rmse


def test_nonlinearity_score_is_zero_for_linear_inputs():
    x = make_rng().normal(size=(800, 6))
    residuals = x[:, 1] * x[:, 4] + np.cos(2 * x[:, 2]) + make_rng(1).normal(0, 0.3, 800)
    scores = score_nonlinearity(x, residuals - residuals.mean(), np.zeros(6))
    assert np.flatnonzero(scores).tolist() == [1, 2, 4]


def test_predictions_are_invariant_to_units():
    x, y = generate_friedman_data(200, make_rng())
    unscaled = fit_anfis(x, y, make_rng()).predict(x)
    scaled = fit_anfis(x * 1000 + 1e6, y / 100, make_rng()).predict(x * 1000 + 1e6)
    assert scaled * 100 == pytest.approx(unscaled, abs=1e-2)


def test_grid_accepts_membership_count_per_input():
    x, y = generate_friedman_data(300, make_rng(), noise=0.1)
    system = fit_anfis(x[:, :4], y, make_rng(), AnfisSettings(grid=[2, 3, 2, 3]))
    assert len({tuple(rule) for rule in system.premises.rules}) == 36
    assert np.bincount(system.premises.inputs).tolist() == [2, 3, 2, 3]
    assert compute_rmse(system.predict(x[:, :4]), y) < 0.5 * y.std()


def test_oversized_grid_is_rejected_before_allocation():
    x = make_rng().random((100, 12))
    tracemalloc.start()
    try:
        with pytest.raises(InvalidInput, match="531,441 rules"):
            fit_anfis(x, x[:, 0], make_rng(), AnfisSettings(grid=3))
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_extreme_input_gives_finite_output():
    x, y = generate_friedman_data(300, make_rng())
    assert np.isfinite(fit_anfis(x, y, make_rng()).predict(np.full((1, 10), 1e30))).all()


@pytest.mark.parametrize(
    "arguments", [{"membership": "triangle"}, {"rules": 0}, {"steps": -1}, {"rules": 4, "grid": 2}]
)
def test_invalid_settings_are_rejected(arguments):
    with pytest.raises(InvalidInput):
        AnfisSettings(**arguments)


def test_fit_anfis_rejects_missing_values():
    with pytest.raises(InvalidInput, match="finite"):
        fit_anfis(np.array([[1.0], [np.nan]]), np.ones(2), make_rng())
