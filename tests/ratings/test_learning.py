from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from steelyard.errors import InvalidInput
from steelyard.ratings import (
    Constants,
    Learner,
    Normal,
    Policy,
    Pool,
    Population,
    PracticeLog,
    Task,
    fit_constants,
)
from steelyard.ratings.fitting import PredictionMetrics
from steelyard.ratings.learning import SECONDS_PER_DAY, Memory, Traits, compute_learner_update

DEFAULT_CONSTANTS = Constants()


def create_learner():
    return Learner.new(Population())


def test_single_update_approximates_exact_posterior():
    learner = create_learner()
    assert learner.answer(DEFAULT_CONSTANTS, 0, Task(0.0), [], 1, 0.0) == 0.5
    assert learner.rating() == pytest.approx((0.413, 0.911), abs=0.015)


def test_elo_uses_configured_step_sizes():
    learner, elo = create_learner(), Constants("elo", step_a=4, step_b=1)
    learner.answer(elo, 0, Task(0.0), [], 1, 0.0)
    assert learner.rating()[0] == 2
    learner.answer(elo, 1, Task(2.0), [], 0, 0.0)
    assert learner.rating()[0] == 1


@pytest.mark.parametrize("method", ["gaussian", "elo"])
def test_guessing_reduces_update_for_correct_response(method):
    without_guessing, with_guessing = create_learner(), create_learner()
    without_guessing.answer(Constants(method), 0, Task(3.0), [], 1, 0.0)
    assert with_guessing.answer(Constants(method), 0, Task(3.0, c=0.25), [], 1, 0.0) > 0.25
    assert 0 < with_guessing.rating()[0] < 0.8 * without_guessing.rating()[0]


def simulate_learners(get_theta, step_count, constants=DEFAULT_CONSTANTS, person_count=2000):
    """Simulate learners who get a new single-skill item at each step, targeting 75% success."""
    rng = np.random.default_rng(0)
    start, zeros = rng.normal(size=person_count), np.zeros((person_count, 2))
    traits = Traits(zeros, zeros + np.array([1, constants.skill_sd**2]), zeros, zeros)
    for step in range(step_count):
        b, theta = traits.mean.sum(axis=1) - 1.1, get_theta(start, step)
        score = (rng.random(person_count) < expit(theta - b)).astype(float)
        traits = compute_learner_update(
            constants, traits, Memory(*np.zeros((4, person_count))), Task(b), score, 0.0
        ).traits
    return traits.mean.sum(axis=1), theta


def test_rating_is_unbiased_for_constant_ability():
    rating, theta = simulate_learners(lambda start, step: start, 400)
    assert (rating - theta).mean() == pytest.approx(0, abs=0.05)
    assert rating.std() / theta.std() == pytest.approx(1, abs=0.06)


def test_drift_tracks_increasing_ability():
    def get_increasing_theta(start, step):
        return start + step / 200

    lag = [
        np.subtract(*simulate_learners(get_increasing_theta, 400, constants)).mean()
        for constants in (DEFAULT_CONSTANTS, replace(DEFAULT_CONSTANTS, drift=0))
    ]
    assert lag[1] < -0.7 < -0.25 < lag[0]


def test_idle_time_increases_se_up_to_prior_sd():
    learner = create_learner()
    for item in range(40):
        learner.answer(DEFAULT_CONSTANTS, item, Task(0.0), ["s"], item % 2, 0.0)
    initial_se, later_se, limit_se = (
        learner.estimate_skill_ability(DEFAULT_CONSTANTS, "s", days * SECONDS_PER_DAY)[1]
        for days in (0, 30, 1e6)
    )
    assert (
        initial_se < later_se < limit_se == pytest.approx(np.hypot(1, DEFAULT_CONSTANTS.skill_sd))
    )


def test_skill_estimates_diverge():
    learner = create_learner()
    for item in range(60):
        learner.answer(DEFAULT_CONSTANTS, item, Task(0.0), [str(item % 2)], item % 2, 0.0)
    assert (
        learner.estimate_skill_ability(DEFAULT_CONSTANTS, "1", 0)[0]
        > 0.7
        > -0.7
        > learner.estimate_skill_ability(DEFAULT_CONSTANTS, "0", 0)[0]
    )


def test_item_is_repeated_only_when_due_for_review():
    pool, learner, rng = Pool([{}] * 30), create_learner(), np.random.default_rng(0)
    difficulty = Normal(np.full(30, -1.0), np.full(30, 0.1))
    for item, score in enumerate([0, 1, 1, 1, 1, 0, 1, 1]):
        learner.answer(DEFAULT_CONSTANTS, item, Task(-1.0), [], score, 0.0)

    def collect_selected_items(now):
        return {
            int(pool.rank(DEFAULT_CONSTANTS, Policy(), learner, difficulty, now, rng)[0])
            for _ in range(200)
        }

    assert collect_selected_items(60) <= set(range(8, 30))
    assert collect_selected_items(3 * SECONDS_PER_DAY) & set(range(8)) == {0}
    assert collect_selected_items(3000 * SECONDS_PER_DAY) & set(range(8)) == {0, 1, 2, 3}


def test_auc_counts_ties_as_half():
    scores = PredictionMetrics.from_predictions(
        np.array([0.2, 0.6, 0.6, 0.9]), np.array([0, 0, 1, 1])
    )
    assert scores.auc == 0.875
    assert PredictionMetrics.from_predictions(np.array([0.5]), np.array([1])).auc is None


def simulate_log(constants, person_count=300, step_count=60, item_count=20):
    rng = np.random.default_rng(5)
    b, theta, persons = (
        rng.normal(0.5, 1, item_count),
        rng.normal(size=(person_count, 1)),
        np.arange(person_count),
    )
    true_traits = Traits(theta, *np.zeros((3, person_count, 1)))
    memory, now, rows = np.zeros((4, person_count, item_count)), np.zeros(person_count), []
    for _ in range(step_count):
        item = rng.integers(item_count, size=person_count)
        now = now + np.exp(rng.normal(4, 3, person_count))
        state = constants, true_traits, Memory(*memory[:, persons, item]), Task(b[item])
        score = rng.random(person_count) < compute_learner_update(*state, 0.0 * now, now).expected
        memory[:, persons, item] = compute_learner_update(*state, 1.0 * score, now).memory
        rows.append((persons, item, score.astype(int), now))
    return PracticeLog(*map(np.concatenate, zip(*rows, strict=True)))


def test_fit_recovers_forgetting_rate():
    log = simulate_log(replace(DEFAULT_CONSTANTS, forgetting=0.5, recall_right=4, recall_wrong=2))
    fit = fit_constants(log, np.arange(300) % 5 == 0)
    assert fit.constants.forgetting == pytest.approx(0.5, abs=0.06)
    assert fit.constants.recall_right - fit.constants.recall_wrong == pytest.approx(2, abs=0.4)
    losses = [fit.scores[name].log_loss for name in ("fitted", "default", "plain_elo")]
    assert losses[0] < min(losses[1:])


def test_fit_requires_training_and_held_out_learners():
    with pytest.raises(InvalidInput, match="two learners"):
        fit_constants(simulate_log(DEFAULT_CONSTANTS, person_count=1), np.array([True]))
