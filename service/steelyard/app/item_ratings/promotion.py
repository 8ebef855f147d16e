"""The state of a bank's trial items, and making scored items of those that are ready."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from steelyard.adaptive.design import DEFAULT_STOP
from steelyard.app import jobs
from steelyard.app.banks import bank_edits
from steelyard.app.banks.bank_edits import Edit
from steelyard.app.banks.bank_version import BankVersion
from steelyard.app.caller import Caller
from steelyard.app.item_ratings import live_ratings
from steelyard.app.pagination import Page, offset
from steelyard.app.predictors import training_jobs
from steelyard.app.service import Service
from steelyard.errors import Conflict, InvalidInput, NotFound, RateLimited
from steelyard.irt.arrays import Ints
from steelyard.store.banks import designs

Trial = dict[str, Any]

_RATED_AT_ONCE = 250
# A bank smaller than its longest test starts scoring once this share of its items is ready.
_MIN_READY_SHARE = 0.75
_FIGURES = ("b", "sd", "answers", "infit", "discrimination", "discrimination_se")


def page(
    service: Service, bank: BankVersion, cursor: str | None, limit: int, state: str | None = None
) -> Page:
    """The cursor is a serial, so a promotion does not shift the pages."""
    serials = live_ratings.of(service, bank).trials
    trials = _trials(service, bank, serials[serials >= offset(cursor)])
    found = list(islice((trial for trial in trials if state in (None, trial["state"])), limit + 1))
    return Page(found[:limit], str(bank.serials[found[limit]["id"]]) if found[limit:] else None)


def promote(
    service: Service,
    caller: Caller,
    name: str,
    items: Sequence[str] | None = None,
    force: bool = False,
    retrain: bool | None = None,
    expected_version: int | None = None,
) -> dict[str, Any]:
    """Freeze the ratings of the items named, or of all that are ready, in a new bank version."""
    if force and items is None:
        raise InvalidInput.at("/force", "Name the items that are to be promoted by force.")
    promoted: list[Trial] = []

    def change(edit: Edit) -> None:
        assert edit.base is not None
        if retrain and not edit.settings.get("predictor"):
            raise InvalidInput.at("/retrain", "This bank names no predictor.")
        promoted[:] = _chosen(service, edit.base, items, force)
        for trial in promoted:
            edit.update(
                trial["id"], _frozen(edit.base.entries[edit.base.serials[trial["id"]]], trial)
            )

    bank = bank_edits.edit(
        service, caller, name, change, "bank.items_promoted", expected_version=expected_version
    )
    if retrain is None:
        retrain = live_ratings.of(service, bank).field_test.get("retrain", False)
    job = _retrain(service, bank) if promoted and retrain else None
    return {"id": name, "version": bank.version, "promoted": promoted, "job": job}


def promote_automatically(service: Service, bank: BankVersion, ready: Ints) -> None:
    """Promote the `ready` serials. A bank with no active item waits until it can fill a test."""
    names = [bank.entries[serial]["id"] for serial in ready]
    if not bank.pool.size:
        names = _select_initial_pool(service, bank)
    if names:
        # If an edit got in first, the item's next response brings it here again.
        with suppress(Conflict, NotFound):
            promote(service, Caller.system(bank.tenant, "auto_promote"), bank.name, names)


def _select_initial_pool(service: Service, bank: BankVersion) -> list[str]:
    """The ids of all ready items if they are enough to score with, or else none."""
    rated = live_ratings.of(service, bank).refresh(service, max_age=0)
    response_counts: Ints = rated.answers[rated.trials]
    trials = list(_trials(service, bank, rated.trials[response_counts >= rated.rule.min_answers]))
    ready = [trial["id"] for trial in trials if trial["state"] == "ready"]
    usable_count = len(rated.trials) - sum(trial["state"] == "misfit" for trial in trials)
    required_count = min(_find_longest_test(service, bank), _MIN_READY_SHARE * usable_count)
    return ready if len(ready) >= required_count else []


def _find_longest_test(service: Service, bank: BankVersion) -> float:
    """The largest `max_items` of the bank's scored tests, and of a default one."""
    stored = (
        designs.read_version(service.database, bank.keys, test["uid"], test["digest"])["design"]
        for test in designs.read_test_index(service.database, bank.tenant).values()
        if test["tag"] == bank.keys.tag and not test["pinned"]
    )
    stops = [DEFAULT_STOP, *(design["stop"] for design in stored if design["mode"] == "test")]
    return float(max(stop["max_items"] for stop in stops))


def _chosen(
    service: Service, bank: BankVersion, items: Sequence[str] | None, force: bool
) -> list[Trial]:
    serials = live_ratings.of(service, bank).trials
    if items is None:
        return [trial for trial in _trials(service, bank, serials) if trial["state"] == "ready"]
    named = [bank.serial(item) for item in items]
    for serial in named:
        if bank.entries[serial].get("status") == "retired":
            raise Conflict(f"The item {bank.entries[serial]['id']!r} is retired.")
    # One that is active already is passed over, so that the call can safely be repeated.
    chosen = list(_trials(service, bank, np.intersect1d(serials, named)))
    for trial in chosen:
        if not trial["answers"]:
            raise Conflict(f"The item {trial['id']!r} has no answers to rate it by.")
        if trial["state"] != "ready" and not force:
            raise Conflict(
                f"The item {trial['id']!r} is not ready ({trial['state']}, SD {trial['sd']:.2f} "
                f'after {trial["answers"]:,} answers). Wait, or send "force": true.'
            )
    return chosen


def _trials(service: Service, bank: BankVersion, serials: Ints) -> Iterator[Trial]:
    rated = live_ratings.of(service, bank)
    for at in range(0, len(serials), _RATED_AT_ONCE):
        part = serials[at : at + _RATED_AT_ONCE]
        ratings = rated.exact(service, part)
        columns = [getattr(ratings, name).tolist() for name in _FIGURES]
        for serial, state, *row in zip(part, rated.rule.judge(ratings), *columns, strict=True):
            figures = (None if math.isnan(value) else value for value in row)
            named = dict(zip(_FIGURES, figures, strict=True))
            yield {"id": bank.entries[serial]["id"], "state": state, **named}


def _frozen(entry: dict[str, Any], trial: Trial) -> dict[str, Any]:
    changes = {"status": "active", "b_sd": round(trial["sd"], 4), "predicted": None, "b_se": None}
    if steps := entry.get("steps"):
        shift = round(trial["b"] - sum(steps) / len(steps), 4)
        return {**changes, "steps": [step + shift for step in steps]}
    return {**changes, "b": round(trial["b"], 4)}


def _retrain(service: Service, bank: BankVersion) -> str | None:
    """A training that is still queued will read the new version, so it is not asked for twice."""
    if not (predictor := bank.settings.get("predictor")):
        return None
    marker = bank.keys.key(f"rating:retraining:{predictor}")
    if last := service.database.call("GET", marker):
        with suppress(NotFound):
            if (job := jobs.get(service, bank.tenant, last.decode()))["status"] == "queued":
                return str(job["id"])
    try:
        job = training_jobs.retrain_from_bank(service, bank.tenant, predictor, bank.name)
    except RateLimited:
        return None  # The promotion stands.
    service.database.call("SET", marker, job["id"])
    return str(job["id"])
