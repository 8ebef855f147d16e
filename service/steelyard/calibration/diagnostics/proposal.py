"""Recalibration proposals: parameter changes estimated from responses, on the bank's scale."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from steelyard.calibration.answers import Answers
from steelyard.calibration.diagnostics.diagnosis import (
    WEAK_RATIO,
    Diagnosis,
    get_item_models,
    select_significant_tests,
)
from steelyard.calibration.diagnostics.distractors import Choices
from steelyard.calibration.diagnostics.model_selection import select_bank_models
from steelyard.calibration.diagnostics.screening import (
    MIN_SCREENED_RESPONSES,
    SHIFT_REASONS,
    SLOPE_Z,
    describe_held_item,
    screen_items,
)
from steelyard.calibration.estimation.model_fitting import MIN_ITEM_RESPONSES, can_score, fit_model
from steelyard.calibration.linking import Link, compute_displacements, link, rescale_difficulties
from steelyard.calibration.types import (
    ERROR_FIELDS,
    PARAMETER_FIELDS,
    STANDARD_NORMAL,
    UNIT_SLOPE,
    Calibration,
    Item,
    ItemModel,
    Population,
    Progress,
    format_ids,
    get_item_location,
    ignore_progress,
    select_parameter_fields,
)
from steelyard.calibration.validation import normalize_items
from steelyard.errors import InvalidInput
from steelyard.irt.arrays import Bools
from steelyard.irt.item_status import has_parameters, is_calibrated

# The item fields that a change's `after` replaces. Content, tags and others are unchanged.
REPLACED_FIELDS = frozenset([*PARAMETER_FIELDS, *ERROR_FIELDS, "answers", "predicted", "status"])
DEFAULT_MAX_SE, MAX_REPLACEMENT_SE = 0.3, 1.0
# The population becomes every test's prior, so the relative error of its SD must be below this.
MAX_RELATIVE_SD_ERROR = 0.15
MIN_POPULATION_EXAMINEES = 100
# If more than this fraction of the tested items drifted, the others are unsafe anchors too.
MAX_DRIFTED_FRACTION = 0.3


def propose(
    answers: Answers,
    bank: Sequence[Item],
    *,
    population: Population = STANDARD_NORMAL,
    metric: float = 1.0,
    model: str | None = None,
    anchors: Collection[str] | None = None,
    max_se: float = DEFAULT_MAX_SE,
    choices: Choices | None = None,
    misfit_ids: Collection[str] = (),
    progress: Progress = ignore_progress,
) -> dict[str, Any]:
    """Return a recalibration proposal as JSON. `answers.items` must be in the order of `bank`.

    By default the items that still fit their responses are the anchors. With none, all items
    are fitted and then linked to the bank, or, if it has no scale yet, to its `population`.
    `misfit_ids` are held back, as are the items that screening finds suspect.
    """
    bank = normalize_items(bank, "bank")
    _validate_arguments(answers, bank, anchors or (), misfit_ids)
    # Rescaling difficulties by `metric` keeps unit slopes, which multiplying slopes would not.
    logistic = {item["id"]: rescale_difficulties(item, metric) for item in bank}
    item_models = get_item_models(bank, model)
    diagnosis = Diagnosis(
        answers,
        list(logistic.values()),
        item_models,
        lambda fraction: progress(0.5 * fraction),
        MIN_SCREENED_RESPONSES,
    )
    suspects = dict.fromkeys(misfit_ids, "misfit") | screen_items(diagnosis, answers, choices)
    comparison: list[dict[str, Any]] = []
    if model is None:
        item_models, comparison = select_bank_models(
            diagnosis,
            item_models,
            suspects,
            population.sd * metric,
            lambda fraction: progress(0.5 + 0.2 * fraction),
        )
    suspects = dict.fromkeys(_find_weak_items(diagnosis, item_models), "weak") | suspects
    slopes_added = bool(comparison) and comparison[1]["selected"]
    reasons = _find_refit_reasons(diagnosis, logistic, item_models if model or slopes_added else {})
    unflagged_ids = set(diagnosis.answers.items) - suspects.keys()
    anchor_ids = unflagged_ids & set(
        _select_default_anchors(diagnosis, reasons) if anchors is None else anchors
    )
    if anchors and not anchor_ids:
        raise InvalidInput.at(
            "/anchors", "No item in anchors has responses that fit its parameters."
        )
    # A shifted item is fitted too, so that its owner can accept the new parameters.
    sample = answers.select_items(
        unflagged_ids | {i for i in suspects if suspects[i] in SHIFT_REASONS}
    )
    anchor_items = [logistic[item] for item in sample.items if item in anchor_ids]
    fitted = fit_model(
        sample, item_models, "mml", anchor_items, lambda fraction: progress(0.7 + 0.3 * fraction)
    )
    linkable = {i: item for i, item in logistic.items() if i not in suspects}
    scale = _link_to_bank_scale(
        fitted, linkable, anchor_items, Link(metric, 0).population(population), sample
    )

    after = Link(1 / metric, 0).population(fitted.population or population)
    if (
        answers.persons < MIN_POPULATION_EXAMINEES
        or (after.sd_se or 0) >= MAX_RELATIVE_SD_ERROR * after.sd
    ):
        after = population
        fitted.warnings.append(
            "The population is kept, because there are too few responses to estimate it."
        )
    new = {
        item["id"]: rescale_difficulties(item, 1 / metric)
        for item in fitted.items
        if item["id"] not in anchor_ids
    }
    errors = diagnosis.curves.a * diagnosis.refit.shift_se / metric
    log_odds_errors = dict(zip(diagnosis.answers.items, errors.tolist(), strict=True))
    return {
        "examinees": sample.persons,
        "answers": len(sample),
        "log_likelihood": fitted.log_likelihood,
        "model_comparison": comparison,
        "scale": scale,
        "population": {"before": population._asdict(), "after": after._asdict()},
        **_list_changes(answers, bank, new, reasons, suspects, log_odds_errors, max_se),
        "warnings": fitted.warnings,
    }


def _validate_arguments(
    answers: Answers, bank: Sequence[Item], anchors: Collection[str], misfit_ids: Collection[str]
) -> None:
    if answers.persons < MIN_ITEM_RESPONSES:
        raise InvalidInput(
            f"A calibration needs {MIN_ITEM_RESPONSES} sessions with answers; "
            f"there are {answers.persons}."
        )
    items = {item["id"]: item for item in bank}
    if list(items) != answers.items:
        raise InvalidInput.at("bank", "bank must have the ids of answers.items, in that order.")
    if invalid := [item for item in anchors if not is_calibrated(items.get(item, {}))]:
        detail = f"These are not calibrated, active items of the bank: {format_ids(invalid)}."
        raise InvalidInput.at("/anchors", detail)
    if unknown := [item for item in misfit_ids if item not in items]:
        raise InvalidInput.at(
            "misfit_ids", f"These items are not in the bank: {format_ids(unknown)}."
        )


def _find_weak_items(diagnosis: Diagnosis, item_models: Mapping[str, ItemModel]) -> list[str]:
    """Return the ids whose slope is under half of the one that they have or would be given."""
    unit_slope = np.array(
        [item_models[item].name in UNIT_SLOPE for item in diagnosis.answers.items]
    )
    has_slope = diagnosis.calibrated & (diagnosis.curves.a != 1)
    # An active item needs stronger evidence of a low slope than a pretest item does.
    flattened = (diagnosis.refit.ratio < WEAK_RATIO) & (diagnosis.refit.ratio_z < -SLOPE_Z)
    weak = np.where(
        diagnosis.calibrated, flattened & (unit_slope | has_slope), diagnosis.weak & unit_slope
    )
    return diagnosis.answers.get_item_ids(weak & diagnosis.tested)


def _find_refit_reasons(
    diagnosis: Diagnosis, bank: Mapping[str, Item], requested_models: Mapping[str, ItemModel]
) -> dict[str, str]:
    """Return the reason by id for each calibrated item that should be refitted."""
    ids = diagnosis.answers.items
    has_slope: Bools = diagnosis.curves.a != 1
    # A slope's error adds to that of b in proportion to the distance from b to the examinees.
    examinees = diagnosis.posterior.counts.sum(axis=2)
    distance = diagnosis.curves.b - examinees @ diagnosis.posterior.grid / examinees.sum(axis=1)
    new_b_se = np.hypot(diagnosis.refit.shift_se, has_slope * distance * diagnosis.refit.ratio_se)
    masks = {
        "more precise": new_b_se < 0.8 * diagnosis.curves.b_sd,
        "drift": select_significant_tests(diagnosis.drift_p)
        | (select_significant_tests(diagnosis.slope_p) & has_slope),
        "model": np.array(
            [
                i in requested_models and requested_models[i] != ItemModel.from_item(bank[i])
                for i in ids
            ]
        ),
    }
    return {
        item: reason
        for reason, mask in masks.items()
        for item in diagnosis.answers.get_item_ids(mask & diagnosis.calibrated & diagnosis.tested)
    }


def _select_default_anchors(diagnosis: Diagnosis, reasons: Mapping[str, str]) -> list[str]:
    """Return the default anchor ids, which include every calibrated item with `b_sd` = 0."""
    exact = np.array([item.get("b_sd") == 0 for item in diagnosis.items])
    stable = np.array([item not in reasons for item in diagnosis.answers.items])
    tested = diagnosis.answers.get_item_ids(diagnosis.calibrated & diagnosis.tested)
    drifted_count = sum(reasons.get(item) in ("drift", "model") for item in tested)
    return diagnosis.answers.get_item_ids(
        diagnosis.calibrated
        & (exact | stable & (drifted_count <= MAX_DRIFTED_FRACTION * len(tested)))
    )


def _link_to_bank_scale(
    fitted: Calibration,
    bank: Mapping[str, Item],
    anchors: Sequence[Item],
    population: Population,
    answers: Answers,
) -> dict[str, Any]:
    """Link `fitted` in place to the bank's scale unless anchored, and describe the method."""
    if anchors:
        return {"method": "anchors", "items": len(anchors)}
    response_counts = answers.counts.sum(axis=1)
    old = [
        bank[i]
        for i in answers.get_item_ids(response_counts >= MIN_ITEM_RESPONSES)
        if is_calibrated(bank.get(i, {}))
    ]
    if old:
        transform = link(fitted.items, old)
        shifts = compute_displacements(transform, fitted.items, old)
        deviations = np.abs(np.array(list(shifts.values())) - np.median(list(shifts.values())))
        # Exclude items with outlying displacements, which would bias the link.
        is_inlier = dict(zip(shifts, deviations <= 4.5 * np.median(deviations) + 0.1, strict=True))
        transform = link(fitted.items, [item for item in old if is_inlier.get(item["id"])])
    elif any(map(is_calibrated, bank.values())):
        raise InvalidInput(
            f"No calibrated item has the {MIN_ITEM_RESPONSES} responses needed "
            "to keep the bank's scale."
        )
    else:
        unit_is_free = fitted.population is not None and fitted.population.sd_se is None
        transform = Link(population.sd if unit_is_free else 1.0, population.mean)
    fitted.items = [transform.item(item) for item in fitted.items]
    fitted.population = transform.population(fitted.population or Population())
    return {"method": "stocking-lord" if old else "population", "items": len(transform.common)}


def _list_changes(
    answers: Answers,
    bank: Sequence[Item],
    fitted: Mapping[str, Item],
    reasons: Mapping[str, str],
    suspects: Mapping[str, str],
    log_odds_errors: Mapping[str, float],
    max_se: float,
) -> dict[str, list[dict[str, Any]]]:
    changes, held_back = [], []
    for old, response_count in zip(bank, answers.counts.sum(axis=1).tolist(), strict=True):
        item_id = old["id"]
        reason = reasons.get(item_id, "refit") if is_calibrated(old) else "ready"
        change = hold_reason = None
        if new := fitted.get(item_id):
            # An outdated value may be replaced by an estimate with a larger standard error.
            outdated = reason in ("drift", "more precise") or item_id in suspects
            limit = max(max_se, MAX_REPLACEMENT_SE) if outdated else max_se
            hold_reason = _find_hold_reason(new, response_count, log_odds_errors[item_id], limit)
            change = None if hold_reason else _build_change(old, new, reason, response_count)
        if hold_reason := suspects.get(item_id, hold_reason):
            held_back.append(
                (change or {}) | describe_held_item(item_id, hold_reason, response_count)
            )
        elif change:
            changes.append(change)
    held_back.sort(key=lambda row: row["id"] not in suspects)
    return {"changes": changes, "held_back": held_back}


def _find_hold_reason(
    item: Item, response_count: int, log_odds_error: float, max_se: float
) -> str | None:
    if not has_parameters(item):
        return "unconnected"
    if response_count < MIN_ITEM_RESPONSES:
        return "too little data"
    if item.get("status") == "retired" or not can_score(item):
        return "weak"
    error = float(np.median(item.get("steps_se") or [item["b_se"]]))
    # With a free slope, b_se is large for a flat or off-target item although its curve is well
    # determined where the examinees are.
    if item.get("a_se") is not None:
        error = min(error, log_odds_error)
    return "imprecise" if error > max_se else None


def _build_change(old: Item, new: Item, reason: str, response_count: int) -> dict[str, Any]:
    before, after = select_parameter_fields(old), select_parameter_fields(new)
    del before["id"], after["id"]
    return {
        "id": old["id"],
        "reason": reason,
        "answers": response_count,
        "shift": get_item_location(new) - get_item_location(old) if has_parameters(old) else None,
        "before": before | {"status": old.get("status", "active")},
        "after": after | {"status": "active"},
    }
