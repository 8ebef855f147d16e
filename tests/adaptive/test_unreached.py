import numpy as np
import pytest

from benchmarks.waiting import CUT, SKIP_SHARES, STOPS, compare_strategies


@pytest.mark.parametrize("missed", SKIP_SHARES)
@pytest.mark.parametrize("stop", STOPS)
def test_timeout_never_scores_higher_than_responding(stop, missed):
    answering, waiting, unpenalized = map(np.array, compare_strategies(stop, missed, 20))
    assert not ((waiting >= CUT) & (answering < CUT)).any()
    assert (waiting - answering).max() < 0.05
    assert waiting.mean() < answering.mean()
    assert (unpenalized > answering).any()
