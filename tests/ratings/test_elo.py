import math

import numpy as np
import pytest
from scipy.special import expit

from steelyard.errors import InvalidInput
from steelyard.ratings import rate_log


def test_two_responses_match_closed_form_values():
    ratings = rate_log([0, 0], [0, 1], [1, 0], step_a=1, step_b=1)
    second_probability = expit(0.5)
    assert ratings.expected == pytest.approx([0.5, second_probability])
    assert ratings.ability == pytest.approx([0.5 - second_probability / 2])
    assert ratings.b == pytest.approx([-0.5, second_probability])
    assert ratings.log_likelihood == pytest.approx(math.log(0.5 * (1 - second_probability)))


def test_guessing_reduces_update_for_correct_response():
    ratings = rate_log([0], [0], [1], guessing=0.25)
    assert ratings.expected[0] == 0.625
    assert ratings.ability[0] == 0.375


def test_standard_errors_match_empirical_sd():
    rng = np.random.default_rng(0)
    theta, b = rng.normal(size=500), rng.normal(size=150)
    person = np.repeat(np.arange(500), 150)
    item = np.concatenate([rng.permutation(150) for _ in theta])
    ratings = rate_log(person, item, rng.random(len(item)) < expit(theta[person] - b[item]))
    assert np.std((ratings.b - b) / ratings.b_se) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("score", "options"), [([2], {}), ([np.nan], {}), ([1], {"step_a": 0}), ([1], {"guessing": 1})]
)
def test_invalid_input_is_rejected(score, options):
    with pytest.raises(InvalidInput):
        rate_log([0], [0], score, **options)
