"""Predictors and text measures as JSON files."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson

from steelyard.errors import InvalidInput
from steelyard.prediction import Predictor, TextMeasure

_MEASURE_HEAD = {"type": "text_measure", "format": 1}


def write_predictor(path: Path, predictor: Predictor) -> None:
    _write(path, predictor.to_data())


def read_predictor(path: Path) -> Predictor:
    return Predictor.from_data(_read(path))


def write_measure(path: Path, measure: TextMeasure) -> None:
    _write(path, _MEASURE_HEAD | asdict(measure))


def read_measure(path: Path) -> TextMeasure:
    data = _read(path)
    if isinstance(data, dict) and _MEASURE_HEAD.items() <= data.items():
        constants: list[Any] = [data.get(name) for name in ("a", "b", "c", "sd")]
        if all(type(value) in (int, float) and abs(value) < 1e12 for value in constants):
            return TextMeasure(*constants)
    raise InvalidInput(f"{path} is not a text measure written by `steelyard text fit`.")


def _write(path: Path, document: dict[str, Any]) -> None:
    """A model in use is replaced by a whole new one or not at all."""
    data = orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)
    if path.exists() and not path.is_file():  # a device or a pipe
        path.write_bytes(data)
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _read(path: Path) -> Any:
    try:
        return orjson.loads(path.read_bytes())
    except orjson.JSONDecodeError:
        raise InvalidInput(f"{path} is not a model file: it is not whole JSON.") from None
