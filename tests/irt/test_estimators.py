import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.irt import METHODS, Estimator, Items, compute_person_fit, estimate
from tests.irt.samples import CATR, compute_log_likelihood, dense_posterior, generate_item_bank


def build_items(*difficulties, **extra):
    return Items.from_dicts([{"b": b, **extra} for b in difficulties])


def estimate_pattern(items, scores, method="eap", **settings):
    theta, se = estimate(items, [range(len(scores))], [scores], Estimator(method, **settings))
    return theta[0], se[0]


@pytest.mark.parametrize("method", ["eap", "map", "ml", "wle"])
@pytest.mark.parametrize("model", CATR)
def test_estimates_agree_with_catr(model, method):
    patterns = CATR[model]["patterns"]
    indices, scores = np.zeros((len(patterns), 60), int), np.full((len(patterns), 60), -1)
    for row, pattern in enumerate(patterns):
        indices[row, : len(pattern["items"])] = pattern["items"]
        scores[row, : len(pattern["items"])] = pattern["scores"]
    actual = estimate(Items.from_dicts(CATR[model]["items"]), indices, scores, Estimator(method))
    expected = np.array([pattern["estimates"][method] for pattern in patterns]).T
    assert np.array(actual) == pytest.approx(expected, abs=1e-6 if method == "eap" else 1e-4)


@pytest.mark.parametrize(("response", "sign"), [(1, 1), (0, -1)])
def test_extreme_patterns_are_finite_under_every_method(response, sign):
    items = build_items(-2, -1, 0, 1, 2)
    assert estimate_pattern(items, [response] * 5) == pytest.approx((sign * 1.405, 0.767), abs=5e-4)
    for method in METHODS:
        theta, se = estimate_pattern(items, [response] * 5, method)
        assert 0.5 < sign * theta <= 6
        assert 0 < se < 10


def test_each_incorrect_response_to_hard_item_lowers_estimate():
    items = build_items(2, 2.31, 2.61, 2.91, 3.1)
    actual = [estimate_pattern(items, [0] * count)[0] for count in range(1, 6)]
    assert actual == pytest.approx([-0.137, -0.224, -0.283, -0.323, -0.355], abs=5e-4)


@pytest.mark.parametrize("method", METHODS)
def test_empty_response_pattern_returns_prior(method):
    assert estimate_pattern(build_items(0), [-1], method, prior_mean=2, prior_sd=0.5) == (2, 0.5)
    assert estimate_pattern(build_items(0), [], method) == (0, 1)


@pytest.mark.parametrize(
    ("count", "slope", "ability", "mean", "sd"),
    [
        (300, 1, 0, 0, 1),
        (300, 2, 5, 0, 1),
        (300, 2, -5, 0, 0.2),
        (1000, 1, 9, 0, 1),
        (1, 40, 0.3, 0, 1),
        (30, 40, 0.3, 0, 1),
        (20, 1, 8, 7, 3),
    ],
)
def test_eap_is_accurate_for_long_tests_high_slopes_and_extreme_theta(
    count, slope, ability, mean, sd
):
    rng = np.random.default_rng(count)
    items = build_items(*rng.normal(ability, 1, count), a=slope)
    scores = items.sample(ability, rng.random(count))
    expected = dense_posterior(items, range(count), scores, mean, sd, span=14, points=2801)
    assert estimate_pattern(items, scores, prior_mean=mean, prior_sd=sd) == pytest.approx(
        expected, abs=1e-6
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.floats(1, 4), st.floats(-4, 4), st.integers(0, 1)), min_size=1))
def test_ml_and_map_find_global_maximum(responses):
    items = Items.from_dicts([{"a": a, "b": b, "c": 0.25, "d": 0.95} for a, b, _ in responses])
    scores = [response for _, _, response in responses]
    for method, precision in (("ml", 0), ("map", 1)):
        grid = np.append(np.linspace(-6, 6, 1201), estimate_pattern(items, scores, method)[0])
        objective = (
            compute_log_likelihood(items, range(len(scores)), scores, grid)
            - precision * grid**2 / 2
        )
        assert objective[-1] >= objective.max() - 1e-6


def test_ml_finds_narrow_maximum_just_above_guessing_asymptote():
    items = Items.from_dicts(
        [{"a": a, "b": b, "c": 0.25, "d": 0.95} for a, b in ((3.3, -1), (1.7, -1.3), (2.6, 2.7))]
    )
    assert estimate_pattern(items, [1, 0, 0], "ml")[0] == pytest.approx(-0.96, abs=0.03)


@pytest.mark.parametrize("method", ["ml", "wle"])
@pytest.mark.parametrize("shift", [-40, -8, 3.9, 8, 90])
def test_point_estimates_are_shift_equivariant(method, shift):
    difficulties = np.linspace(-1, 1, 20)
    for correct_count in (2, 15, 18):
        scores = [1] * correct_count + [0] * (20 - correct_count)
        theta, se = estimate_pattern(build_items(*difficulties), scores, method)
        shifted = estimate_pattern(build_items(*difficulties + shift), scores, method)
        assert shifted == pytest.approx((theta + shift, se), abs=1e-5)


def test_only_informative_extreme_items_extend_search_range():
    def get_search_range(*extra):
        items = Items.from_dicts([{"b": -5}, {"b": 0}, {"b": 5}, *extra])
        return Estimator("ml").compute_search_range(items)

    assert get_search_range() == (-6, 6)
    assert get_search_range({"a": 0.1, "b": 30}, {"b": -9, "status": "trial"}) == (-6, 6)
    assert get_search_range({"model": "pcm", "steps": [-5, 5]}) == (-6, 6)
    assert get_search_range({"b": 7}) == (-6, 13)
    assert get_search_range({"model": "grm", "steps": [-9, 2]}) == (-14, 6)


def test_eap_finds_distant_mode_of_bimodal_posterior():
    items, scores = build_items(*[12] * 100, a=3, c=0.2), [1] * 100
    expected = dense_posterior(items, range(100), scores, span=20)
    assert estimate_pattern(items, scores) == pytest.approx(expected, abs=1e-6)


def test_elo_step_size_is_a_over_one_plus_b_n():
    theta, se = estimate_pattern(build_items(0, 0.5), [1, 0], "elo", a=1, b=0.25)
    assert theta == pytest.approx(0.5 - 0.5 / 1.25)
    posterior_mean, posterior_sd = estimate_pattern(build_items(0, 0.5), [1, 0])
    assert se == pytest.approx(np.hypot(posterior_sd, theta - posterior_mean))


@pytest.mark.parametrize("method", ["eap", "wle", "elo"])
def test_interval_coverage_is_nominal_with_uncertain_difficulties(method):
    rng = np.random.default_rng(2)
    stated_b, ability = np.linspace(-1, 1, 30), rng.normal(0, 1, 3000)
    true_b = stated_b + rng.normal(0, 0.5, (3000, 30))
    scores = (rng.random(true_b.shape) < 1 / (1 + np.exp(true_b - ability[:, None]))).astype(int)
    indices = np.tile(np.arange(30), (3000, 1))
    exact = estimate(build_items(*stated_b), indices, scores, Estimator(method))
    theta, se = estimate(build_items(*stated_b, b_sd=0.5), indices, scores, Estimator(method))
    assert theta == pytest.approx(exact[0])
    assert (se > exact[1]).all()
    assert 0.93 < np.mean(np.abs(theta - ability) < 1.96 * se) < 0.975


def test_item_error_variance_is_divided_by_item_count():
    _, se = estimate_pattern(build_items(0, 0, 0, 0, b_sd=0.6), [1, 0, 1, 0], "ml")
    assert se**2 == pytest.approx(1 + 0.6**2 / 4)


def test_person_fit_is_standard_normal_and_low_for_reversed_responses():
    rng = np.random.default_rng(3)
    items, indices = (
        Items.from_dicts(generate_item_bank(48, "mixed")),
        np.tile(np.arange(48), (1500, 1)),
    )
    scores = items.sample(rng.normal(0, 1, (1500, 1)), rng.random(indices.shape))

    def compute_fit(responses):
        return compute_person_fit(items[indices], responses, estimate(items, indices, responses)[0])

    model_fit = compute_fit(scores)
    assert (model_fit.mean(), model_fit.std()) == pytest.approx((0, 1), abs=0.15)
    assert np.mean(compute_fit(items.max_score - scores) < -2.326) > 0.95
