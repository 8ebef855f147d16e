"""Deleting a predictor, unless a bank or a test uses it."""

from typing import TYPE_CHECKING

from steelyard.app import audit
from steelyard.app.caller import Caller
from steelyard.app.designs import definitions
from steelyard.app.predictors.predictor_registry import (
    MAX_PAGE_SIZE,
    find_version,
    list_attached_banks,
)
from steelyard.app.service import Service
from steelyard.errors import Conflict
from steelyard.store import predictors as store

if TYPE_CHECKING:
    pass


def delete_predictor(service: Service, caller: Caller, name: str, force: bool) -> None:
    find_version(service, caller.tenant, name, None)
    if not force and (users := list_users(service, caller.tenant, name)):
        raise Conflict(f"The predictor {name!r} is used by {users[0]}. Add force=true to go on.")
    store.delete_predictor(service.database, caller.tenant, name)
    audit.record(service, caller, "predictor.deleted", name)


def list_users(service: Service, tenant: str, name: str) -> list[str]:
    return [f"the bank {bank!r}" for bank in list_attached_banks(service, tenant, name)] + [
        f"the test {test['id']!r}"
        for test in definitions.page(service, tenant, None, MAX_PAGE_SIZE).items
        if (test["design"].get("start_from") or {}).get("predictor") == name
    ]
