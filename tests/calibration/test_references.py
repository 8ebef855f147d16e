"""Values computed with R's mirt, eRm and mantelhaen.test on real responses."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from steelyard.calibration import Answers, DifGroups, calibrate, check_health, compute_classical_fit
from steelyard.formats.responses.response_reader import read_responses
from tests.calibration.samples import collect_values
from tests.datasets import dataset

REFERENCES = json.loads(Path(__file__).with_name("references.json").read_text())


def list_reference_names(prefix):
    return [name for name in REFERENCES if name.startswith(prefix)]


@cache
def read_dataset(name):
    responses = read_responses(dataset(f"responses/{name}").read_bytes())
    return responses, Answers(responses.person, responses.item, responses.score, responses.items)


def assert_parameters_match(items, reference):
    for name in {"a", "b", "steps"} & reference.keys():
        # One item with a slope of 0.002 has b = -291, so b needs a relative tolerance.
        assert collect_values(items, name) == pytest.approx(
            np.ravel(reference[name]), abs=2e-3, rel=2e-4
        )
    for name in {"a_se", "b_se", "steps_se"} & reference.keys():
        assert collect_values(items, name) == pytest.approx(np.ravel(reference[name]), rel=0.005)


@pytest.mark.parametrize("name", list_reference_names("mml"))
def test_marginal_estimates_match_mirt(name):
    reference = REFERENCES[name]
    result = calibrate(read_dataset(reference["data"])[1], name.split("_")[1])
    assert_parameters_match(result.items, reference)
    assert result.log_likelihood == pytest.approx(reference["log_likelihood"], abs=0.01)
    _, sd, _, sd_se = result.population
    assert sd**2 == pytest.approx(reference.get("latent_variance", 1), abs=2e-4)
    if "latent_variance_se" in reference:
        assert 2 * sd * sd_se == pytest.approx(reference["latent_variance_se"], rel=0.005)


@pytest.mark.parametrize("name", list_reference_names("cml"))
def test_conditional_estimates_and_fit_match_erm(name):
    reference = REFERENCES[name]
    answers = read_dataset(reference["data"])[1]
    complete = answers.filter_responses(
        np.bincount(answers.person)[answers.person] == len(answers.items)
    )
    result = calibrate(complete, name.split("_")[1], "cml")
    assert_parameters_match(result.items, reference)
    assert result.log_likelihood == pytest.approx(reference["conditional_log_likelihood"], abs=0.01)
    fit = compute_classical_fit(complete, result.items)
    assert fit.infit == pytest.approx(reference["infit_ms"], abs=1e-3)
    assert fit.outfit == pytest.approx(reference["outfit_ms"], abs=1e-3)
    assert fit.infit_z == pytest.approx(reference["infit_z"], abs=0.01)
    assert fit.outfit_z == pytest.approx(reference["outfit_z"], abs=0.01)


@pytest.mark.parametrize("name", list_reference_names("dif"))
def test_mantel_haenszel_matches_r(name):
    reference = REFERENCES[name]
    responses, answers = read_dataset(reference["data"])
    labels, member = responses.groups(reference["reference_group"].split("=")[0])
    tests = [
        item["dif"][0] for item in check_health(answers, groups=DifGroups(member, labels))["items"]
    ]
    for field in ("odds_ratio", "log_odds_ratio_se", "chi2", "p"):
        assert collect_values(tests, field) == pytest.approx(reference[field], rel=1e-4)


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_miskeyed_sat12_item_is_flagged(model):
    items = check_health(read_dataset("sat12.csv")[1], model=model)["items"]
    assert items[31]["flags"] == ["weak"]
    assert sum(bool(item["flags"]) for item in items) <= 3


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_all_correct_item_does_not_change_other_estimates(model):
    answers = read_dataset("lsat7.csv")[1]
    scores = np.column_stack([answers.score.reshape(-1, 5), np.ones(1000)])
    *others, all_correct = calibrate(Answers.from_matrix(scores), model).items
    assert_parameters_match(others, REFERENCES[f"mml_{model}_lsat7"])
    assert all_correct["b"] < -5
    assert all_correct["b_se"] > 1
