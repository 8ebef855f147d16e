"""What is said of a measured text, by the command and by the service alike."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from steelyard.errors import FieldError, InvalidInput
from steelyard.pacing import yielding
from steelyard.prediction import (
    TextMeasure,
    TextVariables,
    comprehension,
    suitable_range,
    text_variables,
)

DEFAULT_ANCHOR = (
    "The default scale has OneStopEnglish's intermediate texts near 0, and a unit of one of its "
    "levels. It orders texts, but is not the scale of any bank."
)
_NAMED_FAULTS = 100


def read_texts(texts: Sequence[str], place: Callable[[int], str]) -> list[TextVariables]:
    """Names every text that cannot be measured."""
    variables, faults = [], []
    for at, text in enumerate(yielding(texts)):
        try:
            variables.append(text_variables(text))
        except InvalidInput as error:
            faults.append(FieldError(place(at), str(error)))
        if len(faults) == _NAMED_FAULTS:
            break
    if faults:
        raise InvalidInput(faults[0].detail, faults)
    return variables


def describe_text(
    measure: TextMeasure, text: TextVariables, ability: float | None
) -> dict[str, Any]:
    difficulty = measure.difficulty(text)
    described = {"difficulty": difficulty, "sd": measure.sd, **text._asdict()}
    if ability is not None:
        described["comprehension"] = comprehension(ability, difficulty)
    return described


def describe_scale(measure: TextMeasure, name: str, anchor: str) -> dict[str, Any]:
    return {"name": name, "anchor": anchor, **asdict(measure)}


def describe_reader(ability: float) -> dict[str, Any]:
    easiest, hardest = suitable_range(ability)
    return {"ability": ability, "easiest": easiest, "hardest": hardest}
