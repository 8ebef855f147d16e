import numpy as np
import pytest

from steelyard.irt import Items
from tests.irt.samples import CATR, generate_item_bank

MIXED_BANK = generate_item_bank(24, "mixed")
GRID = np.linspace(-4, 4, 9)


@pytest.mark.parametrize("model", CATR)
def test_information_agrees_with_catr(model):
    reference = CATR[model]
    information = Items.from_dicts(reference["items"]).information(reference["theta"])
    assert information == pytest.approx(reference["information"], abs=1e-8)


def test_probabilities_match_closed_form_values():
    items = Items.from_dicts(
        [
            {"b": 0, "c": 0.2, "d": 0.9},
            {"model": "pcm", "steps": [0, 0]},
            {"model": "grm", "steps": [-np.log(3), np.log(3)]},
        ]
    )
    expected = [[0.45, 0.55, 0], [1 / 3, 1 / 3, 1 / 3], [0.25, 0.5, 0.25]]
    assert items.probabilities(0.0) == pytest.approx(np.array(expected))
    assert items.max_score.tolist() == [1, 2, 2]
    assert items.compute_expected_score(0.0) == pytest.approx([0.55, 1, 1])


def test_derivatives_match_finite_differences():
    items, h = Items.from_dicts(MIXED_BANK)[:, None], 1e-4
    below, (probability, relative_first, relative_second), above = (
        items.curves(GRID + d) for d in (-h, 0, h)
    )
    assert probability.sum(axis=0) == pytest.approx(1)
    assert probability * relative_first == pytest.approx((above[0] - below[0]) / (2 * h), abs=1e-7)
    second_difference = (above[0] - 2 * probability + below[0]) / h**2
    assert probability * relative_second == pytest.approx(second_difference, abs=1e-6)


def test_item_information_is_independent_of_other_models_in_bank():
    mixed_information = Items.from_dicts(MIXED_BANK)[:, None].information(GRID)
    for item, row in zip(MIXED_BANK, mixed_information, strict=True):
        assert Items.from_dicts([item]).information(GRID) == pytest.approx(row, rel=1e-9)


def test_metric_multiplies_all_slopes():
    scaled = [{**item, "a": 1.702 * item.get("a", 1)} for item in MIXED_BANK]
    on_metric = Items.from_dicts(MIXED_BANK, metric=1.702).probabilities(0.3)
    assert on_metric == pytest.approx(Items.from_dicts(scaled).probabilities(0.3))


@pytest.mark.parametrize("model", ["2pl", "4pl", "mixed"])
def test_curves_are_finite_for_high_slopes_at_extreme_theta(model):
    items = Items.from_dicts(
        [{**item, "a": 100} for item in generate_item_bank(12, model)], metric=1.702
    )[:, None]
    extreme_theta = np.array([-200, -5, 0, 5, 200])
    assert np.isfinite(items.curves(extreme_theta)).all()
    assert np.isfinite(items.information(extreme_theta)).all()


@pytest.mark.parametrize("model", ["3pl", "mixed"])
def test_sampled_scores_follow_the_probabilities(model):
    items = Items.from_dicts(generate_item_bank(12, model))
    scores = items[:, None].sample(0.4, (np.arange(2000) + 0.5) / 2000)
    frequencies = np.array([np.bincount(row, minlength=items.categories) / 2000 for row in scores])
    assert frequencies == pytest.approx(items.probabilities(0.4), abs=1e-3)
