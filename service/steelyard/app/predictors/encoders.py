"""Sentence encoders in ONNX form, from a folder or the Hugging Face hub. Needs the extra."""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from steelyard.errors import InvalidInput

_MODEL_FILES = ("onnx/model.onnx", "model.onnx")
_LONGEST_WINDOW = 512


class OnnxEncoder:
    """The mean of a transformer's token vectors. A long text is read in windows, not cut short."""

    def __init__(self, name: str, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        model = next((folder / file for file in _MODEL_FILES if (folder / file).is_file()), None)
        if model is None or not all(
            (folder / f).is_file() for f in ("tokenizer.json", "config.json")
        ):
            raise InvalidInput(
                f"The encoder {name!r} needs config.json, tokenizer.json and onnx/model.onnx "
                "(or model.onnx)."
            )
        self.name = name
        with model.open("rb") as weights:
            self.fingerprint = hashlib.file_digest(weights, "sha256").hexdigest()[:16]
        config = json.loads((folder / "config.json").read_bytes())
        # RoBERTa and its kin reserve two of their positions.
        positions = config.get("max_position_embeddings", _LONGEST_WINDOW) - 2
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(min(positions, _LONGEST_WINDOW))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            model, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [node.name for node in self._session.get_inputs()]

    def encode(self, texts: Sequence[str]) -> NDArray[np.float64]:
        # One text at a time wastes nothing on padding, and no vector depends on its neighbours.
        return np.array([self._mean_vector(text) for text in texts], dtype=np.float64)

    def _mean_vector(self, text: str) -> NDArray[np.float32]:
        first = self._tokenizer.encode(text)
        vectors = []
        for window in (first, *first.overflowing):
            given = {
                "input_ids": window.ids,
                "attention_mask": window.attention_mask,
                "token_type_ids": window.type_ids,
            }
            feed = {name: np.array([given[name]], dtype=np.int64) for name in self._inputs}
            vectors.append(self._session.run(None, feed)[0][0])
        mean: NDArray[np.float32] = np.concatenate(vectors).mean(axis=0)
        return mean


@lru_cache(maxsize=2)
def load_encoder(name: str) -> OnnxEncoder:
    """`name` is a folder or a hub model. It must come from the operator, never from a tenant."""
    try:
        return OnnxEncoder(name, Path(name) if Path(name).is_dir() else _download(name))
    except ImportError as error:
        raise InvalidInput(
            "Sentence embeddings need the extra: pip install 'steelyard[embedding]'."
        ) from error


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    files = ["config.json", "tokenizer.json", *_MODEL_FILES, *(f"{f}_data" for f in _MODEL_FILES)]
    try:
        return Path(snapshot_download(name, allow_patterns=files))
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise InvalidInput(
            f"The encoder {name!r} is neither a folder nor a model on the hub: {reason}"
        ) from error
