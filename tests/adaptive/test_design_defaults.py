"""The default stop rules and exposure cap follow the bank and its population."""

import numpy as np
import pytest

from steelyard.adaptive import Design, Examinees, Pool, simulate
from steelyard.adaptive.design import DELIVERY_FIELDS, MEASUREMENT_FIELDS
from steelyard.adaptive.exposure import compute_exposure_cap
from steelyard.adaptive.simulation.forecast import forecast_test
from steelyard.errors import InvalidInput
from steelyard.schemas.designs import DesignSchema
from tests.adaptive.driving import (
    administer_test,
    assign_tags,
    build_checked_engine,
    build_rasch_items,
    run_simulation,
)

ITEMS = build_rasch_items(*np.linspace(-2.5, 2.5, 170))
STEEP_ITEMS = [{**item, "a": 3} for item in ITEMS]


def test_default_se_target_is_relative_to_the_population():
    assert build_checked_engine(ITEMS, (0, 0.53)).design.stop.se == pytest.approx(0.159)
    assert build_checked_engine(ITEMS, (0, 0.53), stop={"se": 0.4}).design.stop.se == 0.4


@pytest.mark.parametrize("design", [{}, {"stop": {"classification": {}}, "report": {"cut": -1}}])
@pytest.mark.parametrize(("step", "expected"), [(1, 10), (25, 7)])
def test_default_minimum_is_ten_items_or_the_whole_bank(design, step, expected):
    assert (
        run_simulation(build_checked_engine(STEEP_ITEMS[::step], **design), 100).length.min()
        == expected
    )


def test_explicit_min_items_overrides_the_default():
    stop = {"classification": {}, "min_items": 3}
    engine = build_checked_engine(STEEP_ITEMS, stop=stop, report={"cut": -1})
    assert len(administer_test(engine, lambda position: 1)[0]) == 3


@pytest.mark.parametrize(
    ("stop", "low", "high"),
    [({"se": 0.4}, 0.35, 0.55), ({"max_items": 60}, 0.6, 0.7), ({"max_items": 85}, 0.7, 0.8)],
)
def test_default_cap_follows_the_expected_length(stop, low, high):
    pool, design = Pool.from_items(ITEMS), Design.from_dict({"stop": stop})
    assert low < compute_exposure_cap(pool, design) < high


@pytest.mark.parametrize("design", [{}, {"report": {"cut": 0}, "stop": {"max_items": 15}}])
def test_forecast_matches_a_larger_simulation(design):
    engine = build_checked_engine(ITEMS, (0.3, 0.6), **design)
    summary = simulate(engine, Examinees.normal(3000, mean=0.3, sd=0.6)).summary()
    forecast = forecast_test(engine)
    assert forecast["items"] == pytest.approx(summary["mean_items"], rel=0.05)
    assert forecast["reliability"] == pytest.approx(summary["correlation"] ** 2, abs=0.04)


def test_forecast_returns_the_proportion_of_reported_subscores():
    items, design = assign_tags(ITEMS, topic="abcd"), {"report": {"subscores": ["topic"]}}
    assert (
        forecast_test(build_checked_engine(items, stop={"max_items": 12}, **design))["subscores"]
        < 0.3
    )
    rules = [{"tag": "topic", "value": value, "min": 5} for value in "abcd"]
    assert forecast_test(build_checked_engine(items, content=rules, **design))["subscores"] == 1


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"selection": {"criterion": "informaton"}}, "Did you mean 'information'"),
        ({"stopp": {"max_items": 5}}, "Did you mean 'stop'"),
        ({"stop": {"max_item": 5}}, "Did you mean 'max_items'"),
        ({"stop": {"classification": {"method": "SPRT"}}}, "/stop/classification/method"),
        ({"estimator": {"prior": 1}}, "/estimator/prior"),
        ({"report": {"bands": [{"name": "a", "form": 1}]}}, "Did you mean 'from'"),
        ({"report": {"grade": "percent"}}, "Did you mean 'percentile'"),
        ({"content": [{"tag": "a", "value": "b", "minimum": 1}]}, "/content/0/minimum"),
    ],
)
def test_library_rejects_a_misspelt_name(design, message):
    with pytest.raises(InvalidInput, match=message):
        Design.from_dict(design)


def test_library_accepts_every_field_of_the_api():
    assert {*MEASUREMENT_FIELDS, *DELIVERY_FIELDS} == set(DesignSchema().fields)


@pytest.mark.parametrize(("cap", "expected"), [(0.1, 17), (0.2, 30), (0.3, 38), (0.5, 50)])
def test_explicit_cap_shortens_the_default_test(cap, expected):
    assert (
        build_checked_engine(ITEMS, selection={"max_exposure": cap}).design.stop.max_items
        == expected
    )
