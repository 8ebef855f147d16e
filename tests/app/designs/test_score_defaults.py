"""What a test reports under its defaults, and what versions stored before them keep."""

import pytest

from steelyard.app.banks import stored_designs
from tests.flows import exported, make_bank, make_test, ok, rasch_items, start, take

ITEMS = [{**item, "tags": {"topic": "ab"[n % 2]}} for n, item in enumerate(rasch_items(170))]


def test_definition_reports_length_reliability_and_the_grade_of_the_cut(api):
    make_bank(api, ITEMS, population={"mean": 0, "sd": 0.53})
    test = make_test(api, report={"cut": 0.004})
    assert test["stop"] == {"min_items": 10, "max_items": 50, "se": pytest.approx(0.159)}
    assert test["expected"]["items"] == 50
    assert 0.7 < test["expected"]["reliability"] < 0.8
    assert test["cut"] == {"theta": 0.004, "scaled_score": 501, "grade": pytest.approx(0.5, 0.01)}
    ok(api.patch("/v1/banks/bank", json={"population": {"mean": 0, "sd": 2}}))
    assert ok(api.get("/v1/tests/test"))["stop"]["se"] == pytest.approx(0.6)


def test_results_export_has_subscores_pass_probability_and_person_fit(api):
    make_bank(api, ITEMS)
    make_test(api, stop={"max_items": 30}, report={"cut": 0, "subscores": ["topic"]})
    result = take(api, start(api))["result"]
    make_test(api)
    start(api)
    finished, running = exported(api)
    assert float(finished["pass_probability"]) == result["pass_probability"]
    assert float(finished["person_fit_lz"]) == result["person_fit"]["lz"]
    assert float(finished["topic:b:scaled_low"]) == result["subscores"][1]["scaled_interval"][0]
    assert running["topic:a:scaled_score"] == ""


def test_version_stored_by_the_first_release_keeps_its_defaults_until_it_is_put_again(
    api, monkeypatch
):
    make_bank(api, ITEMS)
    design = {"stop": {"classification": {}, "max_items": 60}, "report": {"cut": -1}}
    with monkeypatch.context() as patch:
        patch.setattr(stored_designs, "build_record", lambda design: {"design": design})
        patch.setattr(stored_designs, "get_design", lambda version, *_: version["design"])
        make_test(api, **design)
    stored = ok(api.get("/v1/tests/test"))
    assert (stored["exposure_cap"], stored["stop"]["min_items"]) == (1, 1)
    assert stored["cut"]["grade"] == pytest.approx(0.1587, abs=1e-4)
    renewed = make_test(api, **design)
    assert (renewed["version"], renewed["stop"]["min_items"]) == (2, 10)
    assert renewed["cut"]["grade"] > 0.3
