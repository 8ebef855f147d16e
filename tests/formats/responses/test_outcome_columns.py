"""Pass flags in a response matrix are not read as items."""

import numpy as np
import pytest

from steelyard.formats.responses.response_reader import read_responses


def simulate_scores(abilities, item_count, slope=1.0):
    logits = slope * (abilities[:, None] - np.linspace(-1.5, 1.5, item_count))
    return (np.random.default_rng(1).logistic(size=logits.shape) < logits).astype(int)


def read_matrix(scores, **extra_columns):
    header = [*(f"q{n}" for n in range(scores.shape[1])), *extra_columns]
    rows = np.column_stack([scores, *extra_columns.values()]).tolist()
    return read_responses("\n".join(",".join(map(str, row)) for row in [header, *rows]).encode())


@pytest.mark.parametrize("name", ["Pass", "passed", "Pass/Fail", "is_certified", "Result"])
def test_flag_with_outcome_name_is_excluded(name):
    responses = read_responses(f"q1,q2,{name}\n1,0,1\n0,0,0\n".encode())
    assert responses.items == ["q1", "q2"]
    assert name in responses.notes[0]


def test_total_score_threshold_columns_are_excluded():
    scores = simulate_scores(np.linspace(-2, 2, 300), 30)
    totals = scores.sum(axis=1)
    for flags in ({"x": totals >= 16, "y": totals >= 22}, {"x": totals < 12}):
        responses = read_matrix(scores, **flags)
        assert responses.side_columns == list(flags)
        assert "threshold" in responses.notes[0]


@pytest.mark.parametrize(
    "abilities", [np.linspace(-2, 2, 30), np.linspace(-2, 2, 300), np.repeat([-3.0, 3.0], 50)]
)
def test_high_discrimination_items_are_kept(abilities):
    assert len(read_matrix(simulate_scores(abilities, 40, slope=3)).items) == 40
