import json
from itertools import product

import numpy as np
import pytest
from scipy.special import comb, expit
from scipy.stats import beta

from steelyard.calibration.conjoint import Chain, Checks, CountTable, group_responses
from steelyard.calibration.conjoint.additive import (
    sample_null_tables,
    sample_null_tables_from_responses,
)
from steelyard.calibration.conjoint.sampler import sample_posterior, violates_double_cancellation
from steelyard.errors import InvalidInput
from tests.datasets import dataset

SHORT_CHAIN = Chain(900, 300, 2)
ADDITIVE = np.rint(1000 * expit(np.add.outer([-1.2, -0.3, 0.4, 1], [-1, 0, 0.8])))
# Rows and columns are in order, but 0.3 > 0.1 and 0.8 > 0.6 while 0.35 < 0.55.
DOUBLE_CANCELLATION_VIOLATION = [[50, 300, 350], [100, 450, 800], [550, 600, 900]]


def make_rng(seed=0):
    return np.random.default_rng(seed)


def convert_to_long_form(matrix):
    person, item = np.indices(matrix.shape).reshape(2, -1)
    return person, item, matrix.ravel().astype(int)


@pytest.mark.parametrize("trials", [1000, 10**7])
def test_posterior_is_beta_without_active_constraints(trials):
    correct = (ADDITIVE[:3].reshape(9, 1) * trials / 1000).astype(int).repeat(100, axis=1)
    draws = sample_posterior(
        correct, np.full_like(correct, trials), SHORT_CHAIN, False, make_rng()
    ).reshape(9, -1)
    exact = beta(correct[:, 0] + 1, trials - correct[:, 0] + 1)
    for level in (0.025, 0.975):
        assert (
            np.abs((np.quantile(draws, level, axis=1) - exact.ppf(level)) / exact.std()).max()
            < 0.15
        )


def test_every_draw_satisfies_both_axioms():
    correct = make_rng().integers(1, 40, (9, 200))
    draws = sample_posterior(correct, np.full_like(correct, 40), SHORT_CHAIN, True, make_rng())
    grid = draws.reshape(3, 3, -1)
    assert (np.diff(grid, axis=0) > 0).all()
    assert (np.diff(grid, axis=1) > 0).all()
    assert not violates_double_cancellation(draws).any()


def test_chain_matches_rejection_sampling():
    correct = np.array([1, 3, 3, 2, 4, 6, 5, 5, 7])[:, None]
    unconstrained = make_rng().beta(correct + 1, 9 - correct, (9, 400_000))
    grid = unconstrained.reshape(3, 3, -1)
    ordered = (np.diff(grid, axis=0) > 0).all(axis=(0, 1)) & (np.diff(grid, axis=1) > 0).all(
        axis=(0, 1)
    )
    accepted = unconstrained[:, ordered & ~violates_double_cancellation(unconstrained)]
    draws = sample_posterior(
        correct.repeat(200, axis=1), np.full((9, 200), 8), SHORT_CHAIN, True, make_rng()
    )
    assert draws.mean(axis=(1, 2)) == pytest.approx(accepted.mean(axis=1), abs=0.004)


def test_conditional_double_cancellation_accepts_additive_table():
    """Lower left cells exceed their upper right neighbours for some cell pairs only."""
    violations = Checks(CountTable.of(ADDITIVE, 1000), make_rng()).violations(chain=SHORT_CHAIN)
    assert (violations.submatrices, violations.rate) == (4, 0)


def test_double_cancellation_rejects_table_that_single_accepts():
    table = CountTable.of(DOUBLE_CANCELLATION_VIOLATION, 1000)
    assert Checks(table, make_rng()).verdict(39).rejected
    assert not Checks(table, make_rng(), double=False).verdict(39).rejected


def test_checks_are_invariant_to_row_and_column_order():
    checks = Checks(CountTable.of(ADDITIVE[[2, 0, 3, 1]][:, ::-1], 1000), make_rng())
    assert checks.row_order.tolist() == [1, 3, 0, 2]
    assert checks.violations(chain=SHORT_CHAIN).rate == 0


def test_null_tables_follow_exact_conditional_distribution():
    correct, trials = np.array([[3, 0, 1], [0, 3, 2], [1, 1, 3]]), np.full((3, 3), 3)
    sampled = sample_null_tables(
        correct, trials, Checks(CountTable.of(correct + 1, 5), make_rng()).fitted, 4000, make_rng()
    )
    assert (sampled.sum(axis=1) == correct.sum(axis=0)).all()
    assert (sampled.sum(axis=2) == correct.sum(axis=1)).all()
    distribution = np.zeros(4)
    for corner in product(range(4), repeat=4):
        table = np.zeros((3, 3))
        table[:2, :2] = np.reshape(corner, (2, 2))
        table[:2, 2] = correct.sum(axis=1)[:2] - table[:2].sum(axis=1)
        table[2] = correct.sum(axis=0) - table.sum(axis=0)
        distribution[corner[0]] += comb(3, table).prod()
    assert np.bincount(sampled[:, 0, 0]) / 4000 == pytest.approx(
        distribution / distribution.sum(), abs=0.025
    )


def test_ties_increase_violations_but_not_rejection_rate():
    rng = make_rng(1)
    tables = [CountTable.of(rng.binomial(1300, 0.75, (3, 3)), 1300) for _ in range(25)]
    verdicts = [Checks(table, rng).verdict(39) for table in tables]
    assert sum(verdict.statistic > 0 for verdict in verdicts) > 15
    assert sum(verdict.rejected for verdict in verdicts) <= 3


def test_crossing_curves_are_rejected():
    rng = make_rng(2)
    b = np.sort(rng.normal(size=200))[::-1]
    probability = expit(np.repeat([1, 0.3, 2, 1], 50) * (rng.normal(size=(130, 1)) - b) + 1.1)
    grouping = group_responses(
        *convert_to_long_form(rng.random(probability.shape) < probability), 5, 4, b
    )
    assert grouping.table.trials.sum() == 130 * 200
    assert Checks(grouping.table, rng).verdict(39).rejected


def test_short_test_is_grouped_by_sum_score_and_simulated_by_person():
    rng = make_rng(3)
    matrix = rng.random((900, 5)) < expit(rng.normal(size=(900, 1)) - np.arange(5) / 2 + 1)
    grouping = group_responses(*convert_to_long_form(matrix))
    total = matrix.sum(axis=1)
    assert grouping.row.tolist() == np.where(total == 5, -1, total - 1).tolist()
    assert grouping.column.tolist() == [4, 3, 2, 1, 0]
    correct = grouping.table.right
    sampled = sample_null_tables_from_responses(grouping.table.answers, 20, rng)
    assert (sampled.sum(axis=1) == correct.sum(axis=0)).all()
    assert (sampled.sum(axis=2) == correct.sum(axis=1)).all()
    assert len(np.unique(sampled, axis=0)) == 20


def test_missing_responses_are_not_counted_as_trials():
    rng = make_rng(4)
    matrix = rng.random((400, 12)) < expit(rng.normal(size=(400, 1)))
    present = rng.random(matrix.size) < 0.7
    person, item, score = (column[present] for column in convert_to_long_form(matrix))
    grouping = group_responses(person, item, score, 3, 3)
    assert grouping.table.trials.sum() == (grouping.row[person] >= 0).sum()


def test_grouping_rejects_adaptive_log_and_accepts_random_selection():
    rng = make_rng(5)
    theta, b = rng.normal(size=(400, 1)), rng.normal(size=100)
    person = np.repeat(np.arange(400), 15)

    def simulate_grouping(targeting):
        distance = targeting * np.abs(theta - b) + rng.random((400, 100))
        item = distance.argsort(axis=1)[:, :15].ravel()
        return group_responses(person, item, rng.random(6000) < expit(theta[person, 0] - b[item]))

    assert simulate_grouping(0).table.trials.sum() > 5500
    with pytest.raises(InvalidInput, match="adaptively"):
        simulate_grouping(1)


def test_parole_table_matches_reference_package():
    stored = json.loads(dataset("conjoint/parole.json").read_text())
    violations = Checks(CountTable.of(stored["n"], stored["N"]), make_rng()).violations()
    expected = np.array(stored["all_eligible_single_and_double"]["cell_violation_share"], float)
    assert violations.submatrices == 1415
    assert violations.rate == pytest.approx(0.0895, abs=0.004)
    assert violations.cells == pytest.approx(expected, abs=0.09, nan_ok=True)


@pytest.mark.parametrize(
    ("correct", "trials", "message"),
    [
        ([[1, 2], [3, 4]], 5, "three rows"),
        ([[1, 2, 3], [1, 2], [1, 2, 3]], 5, "equal length"),
        (np.full((3, 3), 6), 5, "6 successes in 5 trials"),
        (np.full((3, 3), 0.5), 5, "whole numbers"),
        (np.ones((101, 3)), 5, "too large"),
        (np.zeros((3, 3)), 5, "Nothing can be checked"),
        (np.zeros((3, 3)), 0, "Nothing can be checked"),
    ],
)
def test_invalid_tables_are_rejected(correct, trials, message):
    with pytest.raises(InvalidInput, match=message):
        Checks(CountTable.of(correct, trials), make_rng())
