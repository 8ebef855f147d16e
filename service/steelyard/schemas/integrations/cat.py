"""Requests of the 1EdTech CAT binding, read as leniently as real platforms need.

Unknown fields and nulls are passed over, letter case is free, and a number may be text or not.
"""

import codecs
import math
import re
from base64 import b64decode
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from marshmallow import EXCLUDE, fields, validate

from steelyard.errors import InvalidInput
from steelyard.schemas.base import Boolean, Schema, load, name
from steelyard.schemas.sessions import StartSchema

_STATE = re.compile(r"position-([0-9]{1,9})")
_URL_SAFE = str.maketrans("-_", "+/")
_RESULTS = "/assessmentResult/itemResult"
_NUMERIC_PRIORS = ("start", "seed", "time_factor")
_START = StartSchema(only=("examinee", "group", *_NUMERIC_PRIORS))


class SectionSchema(Schema):
    class Meta:
        unknown = EXCLUDE

    sectionConfiguration = fields.String(required=True, validate=validate.Length(min=1))  # noqa: N815
    qtiUsagedata = fields.String(allow_none=True)  # noqa: N815
    qtiMetadata = fields.Raw(allow_none=True)  # noqa: N815


class SectionOptionsSchema(Schema):
    """The part of a section's configuration that is no part of a design."""

    class Meta:
        unknown = EXCLUDE

    test = name()
    tao = Boolean()


def decoded(text: str, field: str) -> bytes:
    try:
        return b64decode("".join(text.split()).translate(_URL_SAFE).rstrip("=") + "==")
    except ValueError:
        raise InvalidInput.at(f"/{field}", "Must be base64.") from None


def configuration(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        document = orjson.loads(decoded(text, "").removeprefix(codecs.BOM_UTF8))
        if isinstance(document, dict):
            return document
    raise InvalidInput.at(
        "/sectionConfiguration", 'Must be base64 of a JSON object, such as {"test": "placement"}.'
    )


def start(body: Any) -> dict[str, Any]:
    """A session's options, from `priorData`. Needs, preferences and demographics are never read."""
    pairs = _objects(_object(body, "").get("priorData"), "/priorData")
    given = {str(pair.get("key")): pair.get("value") for pair in pairs}
    given = {key: value for key, value in given.items() if value not in (None, "")}
    # TAO sends 0.0 for everyone, which says nothing about the candidate.
    if guess := _number(given.get("initialEstimatedAbility", 0), "initialEstimatedAbility"):
        given.setdefault("start", guess)
    asked = {
        key: _number(value, key) if key in _NUMERIC_PRIORS else str(value)
        for key, value in given.items()
        if key in _START.fields
    }
    options: dict[str, Any] = load(_START, asked, "/priorData")
    return options


def state(position: int) -> str:
    return f"position-{position}"


class ItemResult(NamedTuple):
    """With no `score` the item was skipped, unless `fault` says why the result cannot be used."""

    score: float | None = None
    maximum: float | None = None
    fault: str | None = None


class Report(NamedTuple):
    """A Submit Results body. `results` are by item, and read only on demand: most are repeats."""

    results: dict[str, dict[str, Any]]
    position: int | None

    def result(self, item_id: str) -> ItemResult:
        raw = self.results[item_id]
        outcomes = {
            str(variable.get("identifier")).upper(): variable
            for variable in _objects(raw.get("outcomeVariables"), f"{_RESULTS}/outcomeVariables")
        }
        status = _status(raw)
        score = _value(outcomes.get("SCORE"))
        if status == "initial" and not score:
            return ItemResult()  # a SCORE of 0 is only the variable's default
        if status in ("pendingsubmission", "pendingresponseprocessing"):
            return ItemResult(fault="has not been scored yet. Report it when it is final")
        if "SCORE" not in outcomes:
            return ItemResult(fault="has no SCORE outcome. If skipped, give it the status initial")
        return ItemResult(score, _value(outcomes.get("MAXSCORE")))


def report(body: Any) -> Report:
    result = _object(_object(body, "").get("assessmentResult"), "/assessmentResult")
    results: dict[str, dict[str, Any]] = {}
    for raw in _objects(result.get("itemResult"), _RESULTS):
        if not isinstance(identifier := raw.get("identifier"), str | int):
            raise InvalidInput.at(_RESULTS, "Each result needs the identifier of its item.")
        other = results.get(item_id := str(identifier))
        results[item_id] = raw if other is None else _later(other, raw)
    sent = body.get("sessionState")
    found = _STATE.fullmatch(sent) if isinstance(sent, str) else None
    return Report(results, int(found[1]) if found else None)


def _status(result: dict[str, Any]) -> str:
    return str(result.get("sessionStatus")).lower().replace("_", "")


def _later(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """A report may hold several states of one item, in any order."""
    with suppress(KeyError, TypeError, ValueError):
        one, two = (datetime.fromisoformat(result["datestamp"]) for result in (first, second))
        if one != two:
            return first if one > two else second
    return first if _status(first) == "final" != _status(second) else second


def _value(variable: dict[str, Any] | None) -> float | None:
    if variable is None:
        return None
    label, values = variable["identifier"], variable.get("value")
    values = values if isinstance(values, list) else [values]
    if len(values) > 1:
        raise InvalidInput(f"{label} must have one value, not {len(values)}.")
    value = values[0] if values else None
    value = value.get("value") if isinstance(value, dict) else value
    return None if value in (None, "") else _number(value, label)


def _number(value: Any, label: str) -> float:
    if isinstance(value, str | int | float):
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := float(value)):
                return int(value) if str(value).isdecimal() else number
    raise InvalidInput(f"{label} must be a number, not {str(value)[:40]!r}.")


def _object(value: Any, pointer: str) -> dict[str, Any]:
    # PHP writes an empty object as [].
    if value != [] and not isinstance(value, dict):
        raise InvalidInput.at(pointer, "Must be a JSON object.")
    return value or {}


def _objects(value: Any, pointer: str) -> list[dict[str, Any]]:
    listed = [value] if isinstance(value, dict) else value or []
    if not isinstance(listed, list) or not all(type(entry) is dict for entry in listed):
        raise InvalidInput.at(pointer, "Must be a list of JSON objects.")
    return listed
