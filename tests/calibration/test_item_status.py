import numpy as np
import pytest

from steelyard.calibration import Answers, calibrate, link, propose
from steelyard.errors import InvalidInput
from steelyard.irt.item_status import is_calibrated

DIFFICULTIES = np.linspace(-1.5, 1.5, 8)
PREDICTED_ITEM = {"id": "i1", "b": 3.0, "b_sd": 0.0, "predicted": True}
BANK = [PREDICTED_ITEM, *({"id": f"i{n + 1}", "b": DIFFICULTIES[n]} for n in range(1, 8))]


@pytest.fixture(scope="module")
def answers():
    rng = np.random.default_rng(0)
    return Answers.from_matrix(
        rng.logistic(size=(800, 8)) < rng.normal(size=(800, 1)) - DIFFICULTIES
    )


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ({"b": 0}, True),
        ({"steps": [0, 1], "status": "active"}, True),
        ({"b": 0, "predicted": True}, False),
        ({"b": 0, "status": "trial"}, False),
        ({"b": 0, "status": "retired"}, False),
        ({}, False),
    ],
)
def test_is_calibrated(item, expected):
    assert is_calibrated(item) is expected


def test_calibrate_estimates_predicted_anchor(answers):
    assert calibrate(answers, "rasch", anchors=BANK).items[0]["b"] == pytest.approx(-1.5, abs=0.25)


def test_link_excludes_predicted_item():
    transform = link([{"id": "i1", "b": -1.5}, *BANK[1:]], BANK)
    assert "i1" not in transform.common
    assert transform.intercept == pytest.approx(0, abs=1e-6)


def test_proposal_replaces_predicted_difficulty(answers):
    (change,) = propose(answers, BANK)["changes"]
    assert (change["id"], change["after"]["b"]) == ("i1", pytest.approx(-1.5, abs=0.25))
    with pytest.raises(InvalidInput, match="'i1'"):
        propose(answers, BANK, anchors=["i1"])
