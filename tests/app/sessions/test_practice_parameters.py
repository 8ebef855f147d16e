"""Practice under every accepted item parameter and design setting."""

import math
import random

import pytest

from tests.flows import drain, make_bank, make_test, ok, pointers, start, take

EXTREME_PARAMETERS = [
    {"d": 1e-300},
    {"c": 0.99999999},
    {"c": 0.5, "d": 0.500000001},
    {"a": 1e-300},
    {"a": 100},
    {"a": 100, "b": 100},
    {"a": 100, "b": -100, "d": 1e-300},
    {"b_sd": 100, "status": "trial"},
]


@pytest.mark.parametrize("method", ["gaussian", "elo"])
@pytest.mark.parametrize("parameters", EXTREME_PARAMETERS, ids=str)
def test_extreme_parameters_give_finite_ratings(api, service, method, parameters):
    make_bank(api, [{"id": f"q{n}", "b": 0, "tags": {"t": "x"}, **parameters} for n in range(4)])
    make_test(api, mode="practice", stop={"max_items": 6}, practice={"method": method})
    rng = random.Random(1)
    for _ in range(2):
        session = take(api, start(api, examinee="ada"), lambda item: {"score": rng.randrange(2)})
        assert math.isfinite(session["result"]["theta"])
        assert 0 < session["result"]["se"] <= 1
    drain(service)
    assert math.isfinite(ok(api.get("/v1/tests/test/learners/ada"))["skills"][0]["mastery"])
    rating = ok(api.get("/v1/banks/bank/items/q0"))["rating"]
    assert (rating["answers"], math.isfinite(rating["b"] + rating["sd"])) == (1, True)


@pytest.mark.parametrize(
    ("setting", "pointer"),
    [
        ({"estimator": {"method": "ml"}}, "/estimator"),
        ({"estimator": {"prior_mean": 1}}, "/estimator"),
        ({"selection": {"criterion": "difficulty"}}, "/selection/criterion"),
        ({"selection": {"top": 1}}, "/selection/top"),
        ({"selection": {"max_exposure": 0.2}}, "/selection/max_exposure"),
        ({"selection": {"range_exposure": {"max": 0.5}}}, "/selection/range_exposure"),
    ],
)
def test_practice_rejects_settings_that_it_would_ignore(api, setting, pointer):
    make_bank(api)
    design = {"bank": "bank", "mode": "practice", **setting}
    assert pointers(api.put("/v1/tests/test", json=design)) == [pointer]


def test_practice_design_read_back_is_accepted_unchanged(api):
    make_bank(api)
    design = make_test(api, mode="practice", selection={"target_success": 0.8})["design"]
    assert design["stop"] == {"max_items": 30}
    assert ok(api.put("/v1/tests/test", json=design))["version"] == 1
