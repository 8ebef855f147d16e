import os

import numpy as np
import pytest

from steelyard.app.predictors.encoders import load_encoder
from steelyard.errors import InvalidInput

pytest.importorskip("onnxruntime", reason="the embedding extra is not installed")


@pytest.fixture(scope="module")
def encoder():
    if not (name := os.environ.get("STEELYARD_TEST_ENCODER")):
        pytest.skip("set STEELYARD_TEST_ENCODER, for example to Xenova/all-MiniLM-L6-v2")
    return load_encoder(name)


def test_like_meanings_lie_close(encoder):
    vectors = encoder.encode(["A dog barks.", "The puppy is barking.", "Interest rates fell."])
    similarity = np.corrcoef(vectors)
    assert similarity[0, 1] > 0.5 > similarity[0, 2]


def test_the_end_of_a_long_text_is_read(encoder):
    opening = "The dog ran home. " * 120
    plain, longer = encoder.encode([opening, opening + "Interest rates fell. " * 100])
    assert np.corrcoef(plain, longer)[0, 1] < 0.95


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match=r"model\.onnx"):
        load_encoder(str(tmp_path))
