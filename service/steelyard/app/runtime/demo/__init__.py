"""A bank, a test and a predictor, all named "demo", for trying the service out."""

from functools import cache
from typing import Any

from steelyard.app.auth.authentication import FIRST_TENANT
from steelyard.app.authoring import items
from steelyard.app.banks import bank_queries
from steelyard.app.banks.bank_version import REMOVED
from steelyard.app.caller import Caller
from steelyard.app.designs import definitions
from steelyard.app.predictors import training_jobs
from steelyard.app.runtime.demo import arithmetic, reading
from steelyard.app.service import Service
from steelyard.app.sessions import creation
from steelyard.app.sessions.lifecycle import Sitting
from steelyard.errors import NotFound
from steelyard.schemas.base import load
from steelyard.schemas.designs import DesignSchema
from steelyard.schemas.items import load_items
from steelyard.store import predictors as predictor_store
from steelyard.store import records
from steelyard.store.banks import designs
from steelyard.store.keys import get_tenant_key

NAME = "demo"
ORIGIN = {"demo": True}
LABELS = {"source": "model-written", "parameters": "illustrative"}
DESIGN = {
    "bank": NAME,
    "title": "Steelyard demo",
    "stop": {"max_items": 15},
    # Everyone reads one of only three passages, which no lower cap could allow.
    "selection": {"max_exposure": 1},
    "content": [{"tag": "topic", "value": "reading", "min": 3, "max": 3}],
    "report": {
        "bands": [
            {"name": "Beginner"},
            {"name": "Developing", "from": -1.5},
            {"name": "Secure", "from": 0.0},
            {"name": "Advanced", "from": 1.5},
        ]
    },
}

_CALLER = Caller.system(FIRST_TENANT, NAME)
_INSTALLED = get_tenant_key(FIRST_TENANT, "demo")


def demo_items() -> list[dict[str, Any]]:
    written = [*arithmetic.items(), *reading.items()]
    return load_items([{**item, "tags": item["tags"] | LABELS} for item in written])


def install(service: Service, base_url: str) -> list[str]:
    """Make the demo once, and change nothing that exists. Returns the lines to print."""
    bank = bank_queries.find(service, FIRST_TENANT, NAME)
    if bank is None:
        bank = items.replace_all(service, _CALLER, NAME, demo_items(), {})
        _note(service, bank.keys.tag, complete=False)
    if records.read_record(service.database, _INSTALLED, "bank") == _state(
        bank.keys.tag, complete=False
    ):
        if designs.find_test_entry(service.database, FIRST_TENANT, NAME) is None:
            definitions.define(service, _CALLER, NAME, load(DesignSchema(), DESIGN))
        if predictor_store.find_predictor_entry(service.database, FIRST_TENANT, NAME) is None:
            training_jobs.train_now(service, FIRST_TENANT, NAME, NAME)
        _note(service, bank.keys.tag, complete=True)
    console = f"Console (sign in with the admin key): {base_url}/console"
    if not _is_intact(service):
        return ["The demo has no link: it was deleted, or would show items of yours.", console]
    return [f"Take the demo test: {base_url}/demo", console]


def _state(tag: str, complete: bool) -> records.Record:
    return {"tag": tag, "complete": complete}


def _note(service: Service, tag: str, complete: bool) -> None:
    """An installation that was cut short goes on at the next start."""
    service.database.call("HSET", _INSTALLED, "bank", records.encode_record(_state(tag, complete)))


def start(service: Service) -> Sitting:
    """A session for anyone at all, so only ever on the bank that `install` made."""
    if not (service.settings.demo and _is_intact(service)):
        raise NotFound("There is no demo here. Start the service with --demo.")
    return creation.start(service, FIRST_TENANT, NAME, creation.Start(origin=ORIGIN))[0]


@cache
def _get_demo_ids() -> frozenset[str]:
    return frozenset(item["id"] for item in demo_items())


def _is_intact(service: Service) -> bool:
    """Whether the test is on the bank that `install` made, and that bank has no other items."""
    test = designs.find_test_entry(service.database, FIRST_TENANT, NAME)
    installed = records.read_record(service.database, _INSTALLED, "bank")
    if test is None or installed is None or test["tag"] != installed["tag"]:
        return False
    bank = bank_queries.find(service, FIRST_TENANT, NAME)
    return bank is not None and _get_demo_ids().issuperset(
        entry["id"] for entry in bank.entries if entry.get("status") != REMOVED
    )
