"""Measuring texts, on the default scale or on that of a bank to which the measure is linked."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

from steelyard.app import audit
from steelyard.app.analysis.text_reports import (
    DEFAULT_ANCHOR,
    describe_reader,
    describe_scale,
    describe_text,
    read_texts,
)
from steelyard.app.banks import bank_queries
from steelyard.app.banks.bank_version import BankVersion
from steelyard.app.caller import Caller
from steelyard.app.predictors.item_rows import described
from steelyard.app.service import Service
from steelyard.app.sessions import lifecycle
from steelyard.app.timestamps import rfc3339
from steelyard.errors import Conflict, InvalidInput, NotFound
from steelyard.irt.item_status import is_calibrated
from steelyard.pacing import yielding
from steelyard.prediction import TextMeasure, extract_text_features
from steelyard.prediction.text.text_measure import MIN_TEXTS_TO_LINK
from steelyard.store import predictors as store
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record

_MATCHED = 0.75
_MOST_PASSAGES = 2000
_NOT_LINKED = (
    "The bank's abilities and the text measure are not on one scale. Link them first, with "
    "PUT /v1/banks/{bank}/text-scale."
)


def measure(service: Service, tenant: str, asked: Record) -> Record:
    """`asked` has passed `TextsSchema`. A single `text` is also described at the top level."""
    ability, keys = asked.get("ability"), None
    if "session" in asked:
        ability, keys = _ability_of(service, tenant, asked["session"])
    elif "bank" in asked:
        keys = bank_queries.get(service, tenant, asked["bank"]).keys
    scale = store.read_text_scale(service.database, keys) if keys else _default_scale()
    if scale is None:
        raise Conflict(_NOT_LINKED)
    constants = TextMeasure(scale["a"], scale["b"], scale["c"], scale["sd"])
    texts = asked.get("texts") or [asked["text"]]
    place: Callable[[int], str] = ("/texts/{}" if "texts" in asked else "/text").format
    variables = read_texts(texts, place)
    measured = [describe_text(constants, text, ability) for text in yielding(variables)]
    for text, entry in zip(yielding(texts), measured, strict=True) if asked["features"] else ():
        entry["features"] = extract_text_features(text)
    reader = None if ability is None else describe_reader(ability)
    single = measured[0] if "text" in asked else {}
    return {**single, "texts": measured, "scale": scale, "reader": reader}


def _default_scale() -> Record:
    return describe_scale(TextMeasure(), "default", DEFAULT_ANCHOR)


def _ability_of(service: Service, tenant: str, session_id: str) -> tuple[float, BankKeys]:
    session = lifecycle.read(service, tenant, session_id)
    if session.result is None or session.result["status"] != "complete":
        raise Conflict("The session has no complete result to take an ability from.")
    return session.result["theta"], session.keys


def link(service: Service, caller: Caller, name: str, asked: Record) -> Record:
    """Put the measure on a bank's scale, by the given texts or else by the bank's passages."""
    bank = bank_queries.get(service, caller.tenant, name)
    place: Callable[[int], str] = "/texts/{}/text".format
    if "texts" in asked:
        texts = [entry["text"] for entry in asked["texts"]]
        difficulties = [entry["difficulty"] for entry in asked["texts"]]
    else:
        texts, difficulties, places = _passages(service, bank)
        place = places.__getitem__
    fit = TextMeasure.fitted if asked["refit"] else TextMeasure().linked
    constants = fit(read_texts(texts, place), difficulties)
    anchor = f"Logits of the bank {name!r}, from {len(texts)} calibrated texts."
    scale = describe_scale(constants, name, anchor) | {
        "bank_version": bank.version,
        "linked_at": rfc3339(service.clock()),
    }
    store.write_text_scale(service.database, bank.keys, scale)
    audit.record(service, caller, "bank.text_scale_linked", name)
    return scale


def _passages(service: Service, bank: BankVersion) -> tuple[list[str], list[float], Sequence[str]]:
    """A passage is as hard as the ability at which its items, on average, are 75% right."""
    points: dict[str, list[float]] = defaultdict(list)
    places: dict[str, str] = {}
    for item in bank_queries.iterate_items(service, bank):
        floor, ceiling = item.get("c", 0), item.get("d", 1)
        if not (is_calibrated(item) and "b" in item and floor < _MATCHED < ceiling):
            continue
        row = described(item)
        text = row.get("passage") or row.get("text")
        if isinstance(text, str) and (text in points or len(points) < _MOST_PASSAGES):
            slope = item.get("a", 1) * bank.settings.get("metric", 1)
            logits = math.log((_MATCHED - floor) / (ceiling - _MATCHED))
            points[text].append(item["b"] + logits / slope)
            places.setdefault(text, f"item {item['id']!r}")
    if len(points) < MIN_TEXTS_TO_LINK:
        raise InvalidInput.at(
            "/texts",
            f"Linking needs {MIN_TEXTS_TO_LINK} passages with calibrated, "
            "active items, and the bank "
            f"has {len(points)}. Send texts with their difficulties instead.",
        )
    return list(points), list(map(fmean, points.values())), list(places.values())


def scale_of(service: Service, tenant: str, name: str) -> Record:
    scale = store.read_text_scale(service.database, bank_queries.get(service, tenant, name).keys)
    if scale is None:
        raise NotFound(f"The text measure is not linked to the bank {name!r}.")
    return scale


def unlink(service: Service, caller: Caller, name: str) -> None:
    store.write_text_scale(
        service.database, bank_queries.get(service, caller.tenant, name).keys, None
    )
    audit.record(service, caller, "bank.text_scale_unlinked", name)
