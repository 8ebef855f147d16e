"""Calibrating a bank on its own log: a job makes a proposal, and a call applies it."""

import hashlib
from collections.abc import Collection
from typing import Any

import orjson

from steelyard.app import jobs
from steelyard.app.banks import bank_edits, bank_queries
from steelyard.app.banks.bank_edits import Edit
from steelyard.app.banks.bank_version import BankVersion
from steelyard.app.caller import Caller
from steelyard.app.designs import definitions
from steelyard.app.item_ratings import promotion
from steelyard.app.service import Service
from steelyard.errors import Conflict, InvalidInput, NotFound
from steelyard.ratings.trials import PromotionRule

KIND = "calibration"
_CURVE = ("model", "a", "b", "c", "d", "steps")


def submit(service: Service, tenant: str, name: str, asked: dict[str, Any]) -> dict[str, Any]:
    bank = bank_queries.get(service, tenant, name)
    check_tests(service, bank, asked)
    if unknown := [item for item in asked.get("anchors", ()) if item not in bank.serials]:
        raise InvalidInput.at("/anchors", f"The bank has no item {unknown[0]!r}.")
    return jobs.submit(service, tenant, KIND, {**asked, "bank": name})


def check_tests(service: Service, bank: BankVersion, asked: dict[str, Any]) -> None:
    for index, test in enumerate(asked.get("tests", ())):
        try:
            on_bank = bank.keys.tag in definitions.entry(service, bank.tenant, test)["tags"]
        except NotFound:
            on_bank = False
        if not on_bank:
            raise InvalidInput.at(f"/tests/{index}", f"No test {test!r} has used this bank.")


def job(
    service: Service, tenant: str, asked: dict[str, Any], progress: jobs.Progress
) -> dict[str, Any]:
    from steelyard.app.analysis.response_data import read_log
    from steelyard.calibration import Population, propose
    from steelyard.reports.calibration import render_proposal_report

    bank = bank_queries.get(service, tenant, asked["bank"])
    log = read_log(service, bank, asked, lambda done: progress(0.3 * done))
    rule = bank.settings.get("field_test") or {}
    proposal = propose(
        log.answers,
        log.items,
        population=Population(*bank.population),
        metric=bank.settings.get("metric", 1.0),
        model=asked.get("model"),
        anchors=asked.get("anchors"),
        max_se=asked.get("max_se", rule.get("max_sd", PromotionRule.max_sd)),
        choices=log.choices,
        misfit_ids=_find_misfit_ids(service, bank),
        progress=lambda done: progress(0.3 + 0.7 * done),
    )
    proposal["warnings"] += log.notes
    basis = _basis(bank, _index_changes(proposal))
    result = {"bank": bank.name, "version": bank.version, "basis": basis, **proposal}
    return result | {"report_html": render_proposal_report(result)}


def apply(
    service: Service,
    caller: Caller,
    name: str,
    job_id: str,
    asked: dict[str, Any],
    expected_version: int | None = None,
) -> BankVersion:
    """Make a proposal's changes. Doing so again is harmless; a bank that has moved on refuses."""
    proposal = _proposal(service, caller.tenant, name, job_id)
    changes, chosen = _index_changes(proposal), _select_changes(proposal, asked)

    def change(edit: Edit) -> None:
        bank = edit.base
        assert bank is not None
        if _basis(bank, changes) != proposal["basis"]:
            raise _stale(proposal, "The bank's scored items or their content have changed")
        if misfits := sorted(_find_misfit_ids(service, bank).intersection(chosen)):
            raise _stale(proposal, f"Field testing has marked the item {misfits[0]!r} as misfit")
        for item_id in chosen:
            before, after = changes[item_id]["before"], changes[item_id]["after"]
            entry = bank.entries[bank.serials[item_id]]
            if _scoring(entry) not in (_scoring(before), _scoring(after)):
                raise _stale(proposal, f"The item {item_id!r} has changed")
            edit.update(item_id, _fields_to_change(entry, after))
        before, after = (
            (side["mean"], side["sd"])
            for side in map(proposal["population"].get, ("before", "after"))
        )
        if asked["population"] and after != before:
            if bank.population not in (before, after):
                raise _stale(proposal, "The bank's population has changed")
            edit.settings["population"] = {"mean": after[0], "sd": after[1]}

    return bank_edits.edit(
        service, caller, name, change, "bank.calibrated", expected_version=expected_version
    )


def list_acceptable_items(proposal: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the held-back items whose new parameters the owner can accept."""
    return [row for row in proposal["held_back"] if "after" in row]


def _index_changes(proposal: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {row["id"]: row for row in (*proposal["changes"], *list_acceptable_items(proposal))}


def _select_changes(proposal: dict[str, Any], request: dict[str, Any]) -> list[str]:
    """Return the ids to change: `items`, by default all proposed, and those in `accept`."""
    proposed = dict.fromkeys(change["id"] for change in proposal["changes"])
    acceptable = {row["id"] for row in list_acceptable_items(proposal)}
    details = {row["id"]: row.get("detail", "") for row in proposal["held_back"]}
    for field, allowed in (("items", proposed), ("accept", acceptable)):
        for item_id in request.get(field, ()):
            if item_id not in allowed:
                message = f"The proposal has no change of item {item_id!r} for {field!r}."
                if item_id in details:
                    message += f" It is held back. {details[item_id]}"
                raise InvalidInput.at(f"/{field}", message)
    return [*request.get("items", proposed), *request.get("accept", ())]


def _find_misfit_ids(service: Service, bank: BankVersion) -> set[str]:
    misfits = promotion.page(service, bank, None, len(bank.entries), state="misfit")
    return {item["id"] for item in misfits.items}


def _proposal(service: Service, tenant: str, name: str, job_id: str) -> dict[str, Any]:
    found = jobs.get(service, tenant, job_id)
    if found["kind"] == KIND and found["status"] != "finished":
        raise Conflict(f"This calibration is {found['status']}, so it has no proposal.")
    if found["kind"] != KIND or found["result"]["bank"] != name:
        raise NotFound(f"This job is no calibration of the bank {name!r}.")
    proposal: dict[str, Any] = found["result"]
    return proposal


def _stale(proposal: dict[str, Any], what: str) -> Conflict:
    return Conflict(f"{what} since version {proposal['version']}. Calibrate it again.")


def _scoring(item: dict[str, Any]) -> tuple[Any, ...]:
    """What scores depend on. A trial item's guessed parameters may change freely."""
    status = item.get("status", "active")
    return (status, *map(item.get, _CURVE)) if status == "active" else (status,)


def _fields_to_change(entry: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    from steelyard.calibration import REPLACED_FIELDS

    return dict.fromkeys(entry.keys() & REPLACED_FIELDS) | after


def _basis(bank: BankVersion, changed: Collection[str]) -> str:
    """A digest of what a proposal rests on: the items that hold the scale, and what it measured."""
    parts = [
        (entry["id"], entry.get("content") if entry["id"] in changed else _scoring(entry))
        for entry in bank.entries
        if entry["id"] in changed or entry.get("status", "active") == "active"
    ]
    whole = orjson.dumps([bank.keys.tag, bank.settings.get("metric", 1.0), parts])
    return hashlib.sha256(whole).hexdigest()[:32]
