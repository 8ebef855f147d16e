import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from steelyard.irt import Items
from steelyard.ratings import (
    LiveRatings,
    Normal,
    Population,
    PromotionRule,
    ResponseLog,
    rank_pretest_items,
)
from steelyard.ratings.evidence import (
    Evidence,
    decode_cells,
    encode_cells,
    estimate_leave_one_out_abilities,
    match_cells,
)
from steelyard.ratings.items import DifficultyPriors, compute_item_ratings
from steelyard.ratings.scale import refit_scale
from steelyard.ratings.trials import compute_pretest_probability

deterministic_settings = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def rate_single_item(item, mean, sd, score):
    cells = encode_cells(
        Normal(np.asarray(mean), np.zeros(len(score)) + sd), np.asarray(score, int)
    )
    evidence = Evidence.tally(np.zeros(len(cells), int), cells)
    return compute_item_ratings(Items.from_dicts([item]), DifficultyPriors.of([item]), evidence)


@deterministic_settings
@given(st.floats(-100, 100), st.floats(0, 6), st.integers(0, 30))
def test_cell_encoding_round_trips(mean, sd, score):
    ability, decoded_score = decode_cells(
        encode_cells(Normal(np.array([mean]), np.array([sd])), np.array([score]))
    )
    assert abs(ability.mean[0] - mean) <= 0.1001
    assert abs(ability.sd[0] - sd) <= 0.1001
    assert decoded_score[0] == score


def test_ability_estimate_is_leave_one_out():
    items = Items.from_dicts([{"b": 0}, {"b": 0}])
    log = ResponseLog(np.array([0, 0]), np.array([0, 1]), np.array([1, 0]))
    actual = estimate_leave_one_out_abilities(
        items, Normal(items.b, items.b_sd), log, Population().of(1)
    )
    assert actual.mean == pytest.approx([-0.413, 0.413], abs=1e-3)
    assert actual.sd == pytest.approx([0.911, 0.911], abs=1e-3)


@pytest.mark.parametrize(
    ("stated_parameters", "true_parameters"),
    [
        ({}, {"b": 1.2}),
        ({"a": 1.8, "c": 0.2}, {"b": 1.2}),
        ({"model": "gpcm", "steps": [-0.5, 0.5]}, {"steps": [0.7, 1.7]}),
        ({"model": "grm", "a": 1.5, "steps": [-1, 0, 1]}, {"steps": [0.2, 1.2, 2.2]}),
    ],
)
def test_difficulty_is_recovered_with_uncertain_abilities(stated_parameters, true_parameters):
    rng = np.random.default_rng(1)
    estimated_theta = rng.normal(size=30_000)
    theta = estimated_theta + 0.8 * rng.normal(size=len(estimated_theta))
    score = Items.from_dicts([stated_parameters | true_parameters])[0].sample(
        theta, rng.random(len(theta))
    )
    actual = rate_single_item({**stated_parameters, "status": "trial"}, estimated_theta, 0.8, score)
    assert abs(actual.b[0] - 1.2) < 3 * actual.sd[0] < 0.07
    assert actual.infit[0] == pytest.approx(1, abs=0.03)
    assert actual.discrimination[0] == pytest.approx(1, abs=0.06)


@deterministic_settings
@given(
    st.lists(st.tuples(st.floats(-8, 8), st.integers(0, 1)), min_size=1, max_size=60),
    st.floats(0.2, 8),
    st.sampled_from([0, 0.25]),
    st.floats(-20, 20),
)
def test_rating_is_finite_with_sd_at_most_prior_sd(responses, a, c, b):
    mean, score = zip(*responses, strict=True)
    actual = rate_single_item({"a": a, "b": b, "c": c, "status": "trial"}, mean, 0.3, score)
    assert np.isfinite(actual.b[0])
    assert 0 < actual.sd[0] <= 1


def test_prediction_acts_as_prior_and_anchor_is_fixed():
    incorrect_responses = [0.0] * 10, 0.3, [0] * 10
    narrow_prior, wide_prior = (
        rate_single_item({"b": 0, "b_sd": sd, "status": "trial"}, *incorrect_responses)
        for sd in (0.2, 1)
    )
    assert 0.1 < narrow_prior.b[0] < 0.25 < 1.2 < wide_prior.b[0]
    assert rate_single_item({"b": 0, "b_sd": 0}, *incorrect_responses).b[0] == pytest.approx(
        0, abs=1e-4
    )


@pytest.mark.parametrize(
    ("slope", "response_count", "state"),
    [(1, 300, "ready"), (1, 20, "collecting"), (-1, 300, "misfit"), (0, 300, "misfit")],
)
def test_ready_state_requires_precision_and_fit(slope, response_count, state):
    rng = np.random.default_rng(2)
    theta = rng.normal(0, 0.7, response_count)
    actual = rate_single_item(
        {"status": "trial"}, theta, 0.2, rng.random(response_count) < expit(slope * theta)
    )
    assert PromotionRule().judge(actual) == [state]


def test_pretest_selection_maximizes_variance_reduction():
    items, rng = Items.from_dicts([{}] * 3), np.random.default_rng(3)

    def compute_selection_rates(mean, sd, random_share):
        difficulty = Normal(np.array(mean), np.array(sd))
        selections = [
            rank_pretest_items(items, difficulty, 2.0, 0.3, random_share, rng)[0]
            for _ in range(300)
        ]
        return np.bincount(selections, minlength=3) / 300

    assert compute_selection_rates([-2.0, 0, 2], [0.4] * 3, 0)[2] > 0.95
    assert compute_selection_rates([2.0] * 3, [0.2, 0.6, 0.2], 0)[1] > 0.95
    assert compute_selection_rates([-2.0, 0, 2], [0.4] * 3, 1) == pytest.approx(
        [1 / 3] * 3, abs=0.08
    )


def test_pretest_slots_skip_first_third_and_are_all_filled():
    assert compute_pretest_probability(3, scored_count=0, remaining_count=30) == 0
    assert compute_pretest_probability(3, scored_count=10, remaining_count=20) == 3 / 22
    assert compute_pretest_probability(1, scored_count=29, remaining_count=1) == 1


@pytest.mark.parametrize(("population", "anchors"), [((0, 1), 0), ((0.5, 1.5), 10)])
def test_adaptive_responses_neither_inflate_nor_shift_scale(population, anchors):
    rng = np.random.default_rng(4)
    b = rng.normal(-0.5, 1.2, 60)
    live_ratings = LiveRatings([{"b": x, "b_sd": 0} for x in b[:anchors]] + [{}] * (60 - anchors))
    persons = np.arange(200)
    for _ in range(15):
        theta, ability, responses = rng.normal(*population, 200), np.zeros(200), []
        costs = 0.3 * rng.gumbel(size=(200, 60))
        for n in range(20):
            item = (np.abs(ability[:, None] - live_ratings.ratings.b - logit(0.75)) + costs).argmin(
                axis=1
            )
            costs[persons, item] = np.inf
            score = rng.random(200) < expit(theta - b[item])
            ability += (score - expit(ability - live_ratings.ratings.b[item])) / (1 + 0.2 * n)
            responses.append([persons, item, score])
        live_ratings.record(ResponseLog(*np.transpose(responses, (1, 2, 0)).reshape(3, -1)))
    assert live_ratings.ratings.b.std() / b.std() == pytest.approx(1, abs=0.06)
    assert live_ratings.ratings.b.mean() == pytest.approx(b.mean(), abs=0.08)
    assert live_ratings.population == pytest.approx(population, abs=0.1)
    assert live_ratings.ratings.answers.sum() == 60_000


@pytest.mark.parametrize(("is_predicted", "expected_mean"), [(True, 0), (False, 1.5)])
def test_predicted_difficulties_do_not_fix_the_origin(is_predicted, expected_mean):
    rng = np.random.default_rng(0)
    b, theta = np.linspace(-1, 1, 20), rng.normal(size=200)
    items = [{"b": value + 1.5, "b_sd": 0.3, "predicted": is_predicted} for value in b]
    person, item = np.divmod(np.arange(200 * 20), 20)
    log = ResponseLog(
        person, item, (rng.random(len(item)) < expit(theta[person] - b[item])).astype(int)
    )
    no_evidence = Evidence(*np.zeros((3, 0), np.int64))
    cells, population = refit_scale(
        Items.from_dicts(items), DifficultyPriors.of(items), log, no_evidence, Population()
    )
    assert population.mean == pytest.approx(expected_mean, abs=0.2)
    assert decode_cells(cells)[0].mean.mean() == pytest.approx(expected_mean, abs=0.2)


def test_moved_response_matches_the_nearest_cell_with_its_score():
    def build_cells(means, scores):
        return encode_cells(Normal(np.array(means), np.zeros(len(means))), np.array(scores))

    stored = Evidence.tally(np.zeros(4, int), build_cells([-1, 0.2, 0.6, 2], [1, 0, 1, 1]))
    matched = match_cells(stored, np.zeros(3, int), build_cells([0.4, 0.6, 0], [1, 1, 2]))
    assert sorted(matched.cell) == sorted(build_cells([-1, 0.6], [1, 1]))
