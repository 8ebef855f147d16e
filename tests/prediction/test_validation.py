import numpy as np
import pytest

from steelyard.errors import InvalidInput
from steelyard.prediction import Options, train


@pytest.fixture(scope="module")
def predictor():
    words, clauses = np.random.default_rng(0).uniform(1, 9, (2, 40))
    table = {"words": words, "clauses": clauses, "b": words - clauses}
    return train(table, "b", Options(model="linear"))


@pytest.mark.parametrize("name", ["wrods", "Words", "word"])
def test_misspelt_feature_is_rejected(predictor, name):
    with pytest.raises(InvalidInput, match=f"'words', not '{name}'"):
        predictor.predict([{name: 5, "clauses": 2}])


def test_missing_feature_is_flagged_despite_extra_column(predictor):
    (prediction,) = predictor.predict([{"id": "q1", "clauses": 2}])
    assert [(flag["kind"], flag["feature"]) for flag in prediction["flags"]] == [
        ("missing", "words")
    ]


def test_response_statistics_are_features_only_on_request():
    words, noise = np.random.default_rng(0).normal(size=(2, 40))
    b = words + noise
    table = {"words": words, "P-value": 1 / (1 + np.exp(b)), "b_se": b**2, "b": b}
    predictor = train(table, "b", Options(model="linear"))
    assert predictor.columns == ["words"]
    assert "'P-value' is excluded" in predictor.evidence["notes"][0]
    assert train(table, "b", Options(model="linear", features=["b_se"])).columns == ["b_se"]
    examinees = {"percent_correct": words, "theta_se": noise, "theta": b}
    assert train(examinees, "theta", Options(model="linear")).columns == ["percent_correct"]
