import numpy as np
import pytest

from steelyard.calibration import calibrate, propose
from steelyard.errors import InvalidInput
from tests.calibration.miskeys import administer_test, draw_keys, simulate_options
from tests.calibration.samples import build_answers, make_items, simulate_scores

BANK = make_items("rasch", 100)


def index_held_back(proposal):
    return {row["id"]: row for row in proposal["held_back"]}


@pytest.mark.parametrize("length", [None, 30], ids=["complete", "adaptive"])
@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_only_miskeyed_items_are_held_back(model, length):
    detected, false_positives = [], []
    for seed in range(4):
        rng, bank = np.random.default_rng(seed), make_items(model, 100, seed)
        options = simulate_options(bank, 300, rng)
        counts = administer_test(bank, options, np.zeros(100, int), length).answers.counts.sum(
            axis=1
        )
        keys = draw_keys(100, np.flatnonzero(counts >= 30), 8, rng)
        answers, choices = administer_test(bank, options, keys, length)
        held_back = index_held_back(propose(answers, bank, choices=choices))
        is_held = np.array([item["id"] in held_back for item in bank])
        detected.append(is_held[keys > 0].sum())
        false_positives.append(is_held[(keys == 0) & (counts > 0)].mean())
    assert np.mean(detected) >= 7
    assert np.mean(false_positives) < 0.02


@pytest.mark.parametrize("leaked_fraction", [0.7, 1.0])
def test_leaked_item_is_held_back(leaked_fraction):
    scores = simulate_scores(BANK, 300)
    scores[: int(300 * leaked_fraction), 0] = 1
    proposal = propose(build_answers(scores), BANK)
    (row,) = proposal["held_back"]
    assert (row["id"], row["reason"], proposal["changes"]) == ("q0", "easier", [])
    assert "it may have leaked" in row["detail"]


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_flat_active_item_is_held_back(model):
    bank = make_items(model, 40)
    scores = simulate_scores([bank[0] | {"a": 0.01}, *bank[1:]], 300)
    (row,) = propose(build_answers(scores), bank)["held_back"]
    assert (row["id"], "after" in row) == ("q0", False)
    assert row["reason"] in ("weak", "reversed")


def test_default_calibration_retires_miskeyed_item():
    rng = np.random.default_rng(0)
    answers, _ = administer_test(
        BANK, simulate_options(BANK, 300, rng), draw_keys(100, [5], 1, rng)
    )
    result = calibrate(answers)
    assert [item["id"] for item in result.items if item.get("status") == "retired"] == ["q5"]
    assert "the key may be wrong" in result.held_back[0]["detail"]


def test_default_calibration_rejects_option_numbers():
    rng = np.random.default_rng(0)
    options = (simulate_options(BANK[:30], 300, rng) + np.arange(30)) % 4
    with pytest.raises(InvalidInput, match="option numbers"):
        calibrate(build_answers(options))
