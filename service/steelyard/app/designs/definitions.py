"""Defining and describing tests."""

import secrets
from functools import partial
from typing import Any

from steelyard.adaptive.scoring.reporting_scale import describe_cuts
from steelyard.app import audit
from steelyard.app.banks import bank_queries, key_sharing, shadow_forms, stored_designs
from steelyard.app.caller import Caller
from steelyard.app.designs import compiled_tests
from steelyard.app.designs.compiled_tests import Plan
from steelyard.app.pagination import Page, paged
from steelyard.app.predictors import predictor_registry
from steelyard.app.service import Service
from steelyard.app.timestamps import rfc3339
from steelyard.errors import InvalidInput, NotFound, PreconditionFailed, Unavailable
from steelyard.store.banks import bank_store, designs
from steelyard.store.keys import BankKeys
from steelyard.store.records import Record

_ATTEMPTS = 20


def entry(service: Service, tenant: str, name: str) -> Record:
    """A test's place in the directory: its `uid`, its newest `version` and that one's `digest`,
    its bank's `tag`, and the `tags` of all banks that it has used."""
    found = designs.find_test_entry(service.database, tenant, name)
    if found is None:
        raise NotFound(f"There is no test named {name!r}.")
    return found


def current_plan(service: Service, tenant: str, name: str) -> Plan:
    """What a session started now would follow."""
    test = entry(service, tenant, name)
    plan = bank_queries.read_newest(
        service, BankKeys(test["tag"]), partial(plan_for, service, test)
    )
    if plan is None:
        raise bank_queries.missing(test["bank"])
    return plan


def plan_for(service: Service, test: Record, newest_bank: str | None) -> Plan:
    if newest_bank is None:
        raise bank_queries.missing(test["bank"])
    bank_digest = test["pinned"] or newest_bank
    return compiled_tests.load(
        service, BankKeys(test["tag"]), bank_digest, test["uid"], test["digest"]
    )


def define(
    service: Service,
    caller: Caller,
    name: str,
    design: dict[str, Any],
    expected_version: int | None = None,
) -> dict[str, Any]:
    """Store a design that has passed its schema, if its bank can meet it."""
    checked = _checked_plan(service, caller.tenant, name, design)
    key_sharing.check_definition(service, checked.bank, name, design)
    for _ in range(_ATTEMPTS):
        old = designs.find_test_entry(service.database, caller.tenant, name)
        version = old["version"] if old else 0
        if expected_version not in (None, version):
            raise PreconditionFailed(f"The test is at version {version}, not {expected_version}.")
        if old and old["tag"] == checked.bank.keys.tag and _has_design(service, old, design):
            service.database.confirm(checked.bank.keys.prefix)
            return {**view(service, old), **_describe_plan(service, checked)}
        new = _save_version(service, checked, old)
        if designs.swap_test_entry(service.database, caller.tenant, name, old, new):
            release_pin(service, old)
            audit.record(service, caller, "test.defined", name, version=new["version"])
            return {**view(service, new), **_describe_plan(service, checked)}
        release_pin(service, new)
    raise Unavailable("The test is being changed by others.")


def _has_design(service: Service, test: Record, design: dict[str, Any]) -> bool:
    stored = _stored(service, test)
    return stored_designs.has_current_defaults(stored) and stored["design"] == design


def _checked_plan(service: Service, tenant: str, name: str, design: dict[str, Any]) -> Plan:
    try:
        bank = bank_queries.get(service, tenant, design["bank"], design.get("bank_version"))
    except NotFound as error:
        field = "/bank_version" if bank_queries.find(service, tenant, design["bank"]) else "/bank"
        raise InvalidInput.at(field, str(error)) from None
    if start_from := design.get("start_from"):
        try:
            predictor_registry.require_predictor(service, tenant, start_from["predictor"])
        except NotFound as error:
            raise InvalidInput.at("/start_from/predictor", str(error)) from None
    plan = Plan(bank, {"name": name, "version": 0, **stored_designs.build_record(design)})
    counts = bank.manifest["counts"]
    if plan.practice:
        # Items come back, so any one item will do.
        needs_check = not (counts["active"] or counts["trial"])
    else:
        needs_check = counts["active"] or not (counts["trial"] and plan.trial_items)
        shadow_forms.load_reference_forms(service, bank.keys, plan.engine)
    if needs_check:
        plan.engine.check()
    return plan


def _describe_plan(service: Service, plan: Plan) -> dict[str, Any]:
    """What the design comes to on its bank as that is now."""
    engine, stop = plan.engine, plan.engine.design.stop
    is_scored = bool(engine.pool.size) and not plan.practice
    rules = {
        "min_items": stop.get_required_length(engine.pool.size),
        "max_items": stop.max_items,
        "se": stop.se,
    }
    return {
        "exposure_cap": engine.cap,
        "reach": engine.reach() if engine.pool.size else None,
        "withheld_keys": key_sharing.count_withheld_keys(
            service, plan.bank, plan.name, plan.design
        ),
        "stop": rules if is_scored else None,
        "expected": plan.forecast if is_scored else None,
        **(describe_cuts(engine.pool, engine.design) if is_scored else {"cut": None, "bands": []}),
    }


def _save_version(service: Service, plan: Plan, old: Record | None) -> Record:
    keys, pinned = plan.bank.keys, plan.design.get("bank_version")
    uid = old["uid"] if old else secrets.token_hex(4)
    version = old["version"] + 1 if old else 1
    stored = {"uid": uid, "name": plan.name, "version": version}
    stored |= stored_designs.build_record(plan.design)
    stored["updated_at"] = rfc3339(service.clock())
    digest = designs.save_version(service.database, keys, stored)
    if pinned and not bank_store.pin_version(service.database, keys, digest, pinned):
        raise InvalidInput.at("/bank_version", f"Version {pinned} has just been removed.")
    return {
        "uid": uid,
        "secret": old["secret"] if old else secrets.token_hex(16),
        "version": version,
        "digest": digest,
        "bank": plan.bank.name,
        "tag": keys.tag,
        "tags": list(dict.fromkeys([*(old["tags"] if old else ()), keys.tag])),
        "pinned": plan.bank.digest if pinned else None,
    }


def release_pin(service: Service, test: Record | None) -> None:
    if test and test["pinned"]:
        bank_store.pin_version(service.database, BankKeys(test["tag"]), test["digest"], None)


def _stored(service: Service, test: Record) -> Record:
    return designs.read_version(
        service.database, BankKeys(test["tag"]), test["uid"], test["digest"]
    )


def view(service: Service, test: Record) -> dict[str, Any]:
    stored = _stored(service, test)
    totals = [
        designs.read_test_totals(service.database, BankKeys(tag), test["uid"])
        for tag in test["tags"]
    ]
    return {
        "id": stored["name"],
        "version": stored["version"],
        "updated_at": stored["updated_at"],
        "design": stored_designs.get_design(stored),
        "sessions": sum(sessions for sessions, _ in totals),
        "exposure_breaches": sum(breaches for _, breaches in totals),
    }


def get(service: Service, tenant: str, name: str) -> dict[str, Any]:
    description = _describe_plan(service, current_plan(service, tenant, name))
    return {**view(service, entry(service, tenant, name)), **description}


def page(service: Service, tenant: str, cursor: str | None, limit: int) -> Page:
    tests = list(designs.read_test_index(service.database, tenant).values())
    return paged(tests, cursor, limit, lambda test: view(service, test))


def exposure(service: Service, tenant: str, name: str) -> dict[str, Any]:
    """How many of the test's sessions on its present bank saw each item, most seen first."""
    test = entry(service, tenant, name)
    counts = designs.read_test_counts(service.database, BankKeys(test["tag"]), test["uid"])
    entries = bank_queries.get(service, tenant, test["bank"]).entries
    starts = counts.get("starts", 0)
    shown = sorted(((n, int(f)) for f, n in counts.items() if f.isdigit()), reverse=True)
    return {
        "starts": starts,
        "cap": current_plan(service, tenant, name).engine.cap,
        "breaches": counts.get("breaches", 0),
        "items": [{"id": entries[s]["id"], "count": n, "share": n / starts} for n, s in shown],
    }
