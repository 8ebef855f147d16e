import numpy as np
import pytest

from steelyard.calibration import (
    LINK_METHODS,
    MODELS,
    Link,
    calibrate,
    compute_displacements,
    convert_to_logistic_metric,
    link,
)
from steelyard.errors import InvalidInput
from steelyard.irt import Items
from steelyard.schemas.items import load_items
from tests.calibration.samples import make_items, simulate_fixed_form

THETA = np.linspace(-3, 3, 7)


def compute_probabilities(items, theta, **options):
    return Items.from_dicts(items, **options)[:, None].probabilities(theta)


@pytest.mark.parametrize("model", MODELS)
def test_rescaled_item_preserves_response_probabilities(model):
    items = make_items(model, 4)
    rescaled = load_items([Link(1.4, -0.3).item(item) for item in items])
    assert compute_probabilities(rescaled, 1.4 * THETA - 0.3) == pytest.approx(
        compute_probabilities(items, THETA)
    )
    logistic = compute_probabilities(convert_to_logistic_metric(items, 1.7), THETA)
    assert logistic == pytest.approx(compute_probabilities(items, THETA, metric=1.7))


@pytest.mark.parametrize("method", LINK_METHODS)
@pytest.mark.parametrize("model", ["3pl", "grm", "gpcm"])
def test_link_recovers_exact_transformation(model, method):
    source = make_items(model, 8)
    transform = link(source, [Link(1.4, -0.3).item(item) for item in source[2:]], method)
    assert transform[:2] == pytest.approx((1.4, -0.3), abs=1e-6)
    assert len(transform.common) == 6


def test_mean_sigma_matches_closed_form():
    source = [{"id": "x", "b": -1}, {"id": "y", "b": 1}]
    target = [{"id": "y", "b": 5}, {"id": "x", "b": 1}]
    assert link(source, target, "mean-sigma")[:2] == (2, 3)


def test_rasch_link_keeps_unit_slope_and_reports_displacement():
    target = make_items("rasch", 30)
    source = [item | {"b": item["b"] - 1} for item in target]
    source[0]["b"] += 0.9
    transform = link(source, target)
    assert (transform.slope, "a" in transform.item(source[0])) == (1, False)
    assert compute_displacements(transform, source, target)["q0"] == pytest.approx(0.87, abs=0.03)


def test_link_recovers_second_population():
    truth = make_items("2pl", 25)
    first = calibrate(simulate_fixed_form(truth, 4000), "2pl")
    second = calibrate(simulate_fixed_form(truth, 4000, seed=1, mean=0.5, sd=1.3), "2pl")
    population = link(second.items, first.items).population(second.population)
    assert population[:2] == pytest.approx((0.5, 1.3), abs=0.07)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"id": "y", "b": 0}, "share no"),
        ({"id": "x", "b": 0, "status": "trial"}, "share no"),
        ({"id": "x", "b": 0}, "different difficulty"),
        ({"id": "x", "model": "pcm", "steps": [0, 1]}, "number of steps"),
    ],
)
def test_link_rejects_unusable_common_items(target, message):
    with pytest.raises(InvalidInput, match=message):
        link([{"id": "x", "b": 1}], [target], "mean-sigma")
