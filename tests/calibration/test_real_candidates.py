import numpy as np
import pytest

from tests.calibration.real_candidates import (
    DATASET_NAMES,
    calibrate_split,
    compare_with_random_items,
)
from tests.datasets import dataset


@pytest.mark.parametrize("name", DATASET_NAMES)
def test_default_selection_outperforms_random_selection(name):
    rng = np.random.default_rng(0)
    document, scores = calibrate_split(dataset(f"responses/{name}.csv"), rng)
    default = compare_with_random_items(document, scores, rng)
    assert default.adaptive_r >= 0.85
    if name in ("ecpe", "sat12"):
        # These banks cannot reach the default SE target, so the test is the whole bank.
        active_count = scores.shape[1] - len(document["held_back"])
        assert default.mean_length == pytest.approx(active_count, abs=0.5)
        assert default.adaptive_r == pytest.approx(default.random_r, abs=0.002)
    else:
        assert default.adaptive_r > default.random_r + 0.005
    half = compare_with_random_items(document, scores, rng, scores.shape[1] // 2)
    assert half.adaptive_r > half.random_r + 0.005
