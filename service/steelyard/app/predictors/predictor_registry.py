"""Stored predictors: finding, describing and loading their versions.

Every worker imports this module, so the prediction package is imported only on first use.
"""

from operator import itemgetter
from typing import TYPE_CHECKING

import orjson

from steelyard.app.banks import bank_queries
from steelyard.app.cache import Cache
from steelyard.app.pagination import Page, paged
from steelyard.app.service import MEGABYTE, Service
from steelyard.errors import Conflict, NotFound
from steelyard.store import predictors as store
from steelyard.store.records import Record

if TYPE_CHECKING:
    from steelyard.prediction import Predictor


_BYTES_PER_CHARACTER = 6
MAX_PAGE_SIZE = 10**9


def find_version(
    service: Service, tenant: str, name: str, number: int | None
) -> tuple[Record, Record]:
    if (entry := store.find_predictor_entry(service.database, tenant, name)) is None:
        raise NotFound(f"There is no predictor named {name!r}.")
    for version in entry["versions"]:
        if number in (None, version["version"]):
            return entry, version
    kept = ", ".join(str(version["version"]) for version in entry["versions"])
    raise NotFound(f"The predictor {name!r} has no version {number}. It keeps {kept}.")


def serialize_version(name: str, entry: Record, version: Record) -> Record:
    shown = {key: value for key, value in version.items() if key != "digest"}
    return {"id": name, **shown, "versions": [kept["version"] for kept in entry["versions"]]}


def _model_file(service: Service, tenant: str, name: str, version: Record) -> bytes:
    if (data := store.read_model(service.database, tenant, name, version["digest"])) is None:
        raise NotFound(f"That version of the predictor {name!r} has just been removed.")
    return data


def load_predictor(service: Service, tenant: str, name: str, version: Record) -> Predictor:
    if (cache := service.memo.get(__name__)) is None:
        budget = service.settings.cache_megabytes * MEGABYTE // 4
        cache = service.memo[__name__] = Cache(budget, itemgetter(1))
    if (found := cache.get(version["digest"])) is None:
        from steelyard.prediction import Predictor

        data = _model_file(service, tenant, name, version)
        loaded = Predictor.from_data(orjson.loads(data))
        found = cache.put(version["digest"], (loaded, _BYTES_PER_CHARACTER * len(data)))
    predictor: Predictor = found[0]
    return predictor


def newest(service: Service, tenant: str, name: str) -> Predictor:
    return load_newest_version(service, tenant, name)[1]


def load_newest_version(service: Service, tenant: str, name: str) -> tuple[str, Predictor]:
    """Return the model file's digest and the predictor."""
    version = find_version(service, tenant, name, None)[1]
    return version["digest"], load_predictor(service, tenant, name, version)


def require_predictor(service: Service, tenant: str, name: str) -> None:
    find_version(service, tenant, name, None)


def require_unused_name(service: Service, tenant: str, name: str) -> None:
    if store.find_predictor_entry(service.database, tenant, name) is not None:
        raise Conflict(f"The predictor {name!r} exists already. Choose another name.")


def get(service: Service, tenant: str, name: str, version: int | None = None) -> Record:
    entry, chosen = find_version(service, tenant, name, version)
    return (
        serialize_version(name, entry, chosen)
        | load_predictor(service, tenant, name, chosen).evidence
    )


def model_file(service: Service, tenant: str, name: str, version: int | None = None) -> bytes:
    return _model_file(service, tenant, name, find_version(service, tenant, name, version)[1])


def page(service: Service, tenant: str, cursor: str | None, limit: int) -> Page:
    entries = list(store.read_predictor_index(service.database, tenant).items())
    return paged(
        entries, cursor, limit, lambda named: serialize_version(*named, named[1]["versions"][0])
    )


def list_attached_banks(service: Service, tenant: str, name: str) -> list[str]:
    all_banks = bank_queries.page(service, tenant, None, MAX_PAGE_SIZE).items
    return [bank["id"] for bank in all_banks if bank.get("predictor") == name]
