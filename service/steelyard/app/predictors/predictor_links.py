"""Checks a predictor against a bank's calibrated items, and links it to their scale.

A link is derived from the current predictor version and items, so it cannot become stale.
"""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

import orjson

from steelyard.app.banks import bank_queries, bank_version
from steelyard.app.banks.bank_version import BankVersion, Item
from steelyard.app.predictors import inference, predictor_registry
from steelyard.app.service import Service
from steelyard.errors import InvalidInput
from steelyard.irt.item_status import is_calibrated
from steelyard.store.keys import compute_digest

if TYPE_CHECKING:
    from steelyard.prediction import Predictor
    from steelyard.prediction.linking import PredictionLink

MAX_LINK_ITEMS = 200
MAX_CACHED_LINKS = 256
PREDICTOR_INPUT_FIELDS = ("features", "tags", "content")

ContentLoader = Callable[[list[Item]], list[Item]]


def get_link(
    service: Service, tenant: str, name: str, entries: Sequence[Item], load_content: ContentLoader
) -> PredictionLink:
    """Return the newest version's link to `entries`, or raise InvalidInput if it has none."""
    model_digest, predictor = predictor_registry.load_newest_version(service, tenant, name)
    sample = _sample_calibrated_items(entries)
    cache: dict[tuple[str, str], PredictionLink] = service.memo.setdefault(__name__, {})
    key = model_digest, compute_digest(orjson.dumps(sample))
    if (link := cache.get(key)) is None:
        link = _fit_link(service, predictor, load_content(sample))
        if len(cache) >= MAX_CACHED_LINKS:
            cache.clear()
        cache[key] = link
    return link


def check_new_version(service: Service, tenant: str, name: str, predictor: Predictor) -> None:
    """Raise InvalidInput unless `predictor` links to every bank that names the predictor `name`."""
    for bank_name in predictor_registry.list_attached_banks(service, tenant, name):
        bank = bank_queries.get(service, tenant, bank_name)
        sample = load_stored_content(service, bank, _sample_calibrated_items(bank.entries))
        try:
            _fit_link(service, predictor, sample)
        except InvalidInput as error:
            raise InvalidInput(
                f"The new version of the predictor {name!r} is not stored, as it does not fit the "
                f"bank {bank_name!r}, which uses it. {error}"
            ) from None


def load_stored_content(service: Service, bank: BankVersion, items: list[Item]) -> list[Item]:
    """Return `items` with each content digest replaced by that item's content in `bank`."""
    ids = [item["id"] for item in items if isinstance(item.get("content"), str)]
    stored = bank_version.whole_items(service, bank, [bank.serials[item_id] for item_id in ids])
    contents = {item["id"]: {"content": item.get("content")} for item in stored}
    return [item | contents.get(item["id"], {}) for item in items]


def _sample_calibrated_items(entries: Sequence[Item]) -> list[Item]:
    """Return an evenly spaced sample, which bounds the cost of an edit to a large bank."""
    candidates = [
        entry
        for entry in entries
        if is_calibrated(entry) and not entry.keys().isdisjoint(PREDICTOR_INPUT_FIELDS)
    ]
    count = min(len(candidates), MAX_LINK_ITEMS)
    return [candidates[index * len(candidates) // count] for index in range(count)]


def _fit_link(service: Service, predictor: Predictor, items: Sequence[Item]) -> PredictionLink:
    from steelyard.prediction.linking import fit_prediction_link

    pairs = inference.predict_bank_items(service, predictor, items, skip_invalid=True)
    difficulties = [item["b"] if "b" in item else fmean(item["steps"]) for item, _ in pairs]
    return fit_prediction_link([prediction for _, prediction in pairs], difficulties)
