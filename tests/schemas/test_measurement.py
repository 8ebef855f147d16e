import json

import pytest

from steelyard.adaptive import Design
from steelyard.errors import InvalidInput
from steelyard.schemas.base import load
from steelyard.schemas.measurement import MeasurementSchema

EVERYTHING = {
    "estimator": {"method": "elo", "a": 2, "b": 0.5, "prior_mean": 1},
    "final_estimator": {"method": "map"},
    "selection": {"criterion": "a_stratified", "strata": 3, "range_exposure": {"max": 0.4}},
    "content": [{"tag": "grade", "value": 5, "min": 1, "share": 0.5}],
    "stop": {"se": 0.3, "classification": {"method": "sprt", "alpha": 0.01}},
    "report": {"scale": {"min": 200}, "bands": [{"name": "low"}, {"name": "high", "from": 0}]},
}


def design(population=(0, 1), **blocks):
    return Design.from_dict(load(MeasurementSchema(), blocks), population=population)


@pytest.mark.parametrize("given", [{}, EVERYTHING])
def test_a_loaded_design_is_json_that_loads_to_itself(given):
    loaded = load(MeasurementSchema(), given)
    assert load(MeasurementSchema(), json.loads(json.dumps(loaded))) == loaded


def test_the_library_and_the_schema_have_the_same_defaults():
    assert design() == Design.from_dict({})
    blocks = {"stop": {}, "report": {"scale": {}}, "selection": {"range_exposure": {"max": 0.5}}}
    assert design(**blocks) == Design.from_dict(blocks)


def test_a_given_stop_holds_only_the_rules_that_it_names():
    rules = [
        design(**given).stop for given in ({}, {"stop": {"se": 0.3}}, {"stop": {"max_items": 3}})
    ]
    found = [(stop.min_items, stop.max_items, stop.se) for stop in rules]
    assert found == [(10, 50, 0.3), (1, 100, 0.3), (1, 3, None)]


def test_the_population_is_the_prior_until_one_is_named():
    chosen = design((0.5, 2), estimator={"prior_sd": 3}, final_estimator={"method": "map"})
    assert (chosen.estimator.prior_mean, chosen.estimator.prior_sd) == (0.5, 3)
    assert (chosen.final_estimator.prior_mean, chosen.final_estimator.prior_sd) == (0.5, 3)


@pytest.mark.parametrize(
    ("given", "pointer"),
    [
        ({"estimator": {"method": "eap", "a": 1}}, "/estimator/a"),
        ({"estimator": {"prior_sd": 0}}, "/estimator/prior_sd"),
        ({"selection": {"max_exposure": 20}}, "/selection/max_exposure"),
        ({"selection": {"criterion": "kl", "target_success": 0.7}}, "/selection/target_success"),
        ({"selection": {"criterion": "cut_information"}}, "/selection/criterion"),
        ({"selection": {"opening_items": ["a", "a"]}}, "/selection/opening_items"),
        ({"content": [{"tag": "t", "value": "a"}]}, "/content/0"),
        ({"content": [{"tag": "t", "value": "a", "min": 3, "max": 2}]}, "/content/0/min"),
        ({"content": [{"tag": "t", "value": v, "share": 0.6} for v in "ab"]}, "/content"),
        ({"stop": {"min_items": 101}}, "/stop/min_items"),
        ({"stop": {"classification": {}}}, "/stop/classification"),
        ({"stop": {"maxitems": 5}}, "/stop/maxitems"),
        ({"report": {"bands": [{"name": "a"}, {"name": "b"}]}}, "/report/bands"),
        ({"report": {"bands": [{"name": "a"}, {"name": "a", "from": 0}]}}, "/report/bands"),
        ({"report": {"grade_range": [1, 1]}}, "/report/grade_range"),
    ],
)
def test_a_bad_design_is_refused_at_its_field(given, pointer):
    with pytest.raises(InvalidInput) as caught:
        design(**given)
    assert [error.pointer for error in caught.value.errors] == [pointer]
