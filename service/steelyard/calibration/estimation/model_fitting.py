"""Fitting one model by one method, with warnings about unreliable estimates."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from steelyard.calibration.answers import Answers
from steelyard.calibration.estimation.connectivity import find_connected_items
from steelyard.calibration.estimation.mml import fit_marginal
from steelyard.calibration.estimation.priors import MAX_SLOPE, WEAK_SLOPE
from steelyard.calibration.estimation.rasch import fit_rasch
from steelyard.calibration.types import (
    POLYTOMOUS,
    UNIT_SLOPE,
    Calibration,
    Item,
    ItemModel,
    NotConverged,
    Progress,
    format_ids,
    ignore_progress,
    select_parameter_fields,
)
from steelyard.errors import InvalidInput
from steelyard.irt.arrays import Ints
from steelyard.irt.item_status import has_parameters

METHODS = ("mml", "cml", "jmle")
MIN_ITEM_RESPONSES = 30
MAX_PARAMETER_MAGNITUDE = 100.0
MIN_POPULATION_SD = 0.1


def fit_model(
    answers: Answers,
    model: str | Mapping[str, ItemModel],
    method: str,
    anchors: Sequence[Item],
    progress: Progress = ignore_progress,
    *,
    allow_adaptive: bool = False,
) -> Calibration:
    """Fit a valid `model`, with `anchors` fixed. Every anchor has parameters.

    `allow_adaptive` lets a benchmark measure the bias of cml and jmle on an adaptive log.
    """
    if method not in METHODS:
        raise InvalidInput.at("method", f"method={method!r} must be one of {', '.join(METHODS)}.")
    if not len(answers):
        raise InvalidInput("There are no answers to calibrate on.")
    anchors_by_id = {item["id"]: item for item in anchors}
    anchored = np.array([item in anchors_by_id for item in answers.items])
    if anchors and not answers.counts[anchored].any():
        raise InvalidInput.at(
            "anchors", f"No anchor has responses: {format_ids(list(anchors_by_id))}."
        )
    connected = find_connected_items(answers, anchored)
    used = answers.filter_items(connected)
    item_anchors = [anchors_by_id.get(item) for item in used.items]
    models = _resolve_item_models(used, model, item_anchors, method)
    if method == "mml":
        result = _fit_marginal_in_stages(used, models, item_anchors, progress)
    else:
        result = fit_rasch(used, models, item_anchors, method, progress, allow_adaptive)

    estimates = dict(zip(used.items, result.items, strict=True))
    result.items = [
        select_parameter_fields(anchors_by_id[item])
        if item in anchors_by_id
        else _build_bank_item(item, estimates.get(item))
        for item in answers.items
    ]
    counted = zip(result.items, answers.counts.sum(axis=1).tolist(), strict=True)
    for fitted, count in compress(counted, connected & ~anchored):
        fitted["answers"] = count
    if method != "mml":
        add_population(answers, result)
    steps = np.zeros(len(answers.items), int)
    steps[connected] = [item_model.steps for item_model in models]
    result.warnings += _collect_warnings(answers, result, np.where(anchored, -1, steps))
    progress(1.0)
    return result


def add_population(answers: Answers, result: Calibration) -> None:
    """Fit a normal population by marginal likelihood, with the result's items fixed."""
    known = list(filter(has_parameters, result.items))
    used = answers.filter_items(np.array(list(map(has_parameters, result.items))))
    try:
        item_models = list(map(ItemModel.from_item, known))
        result.population = fit_marginal(used, item_models, known, ignore_progress).population
    except NotConverged:
        result.warnings.append(
            "The responses do not determine the population. Set it in the bank before testing."
        )


def _resolve_item_models(
    answers: Answers,
    model: str | Mapping[str, ItemModel],
    anchors: Sequence[Item | None],
    method: str,
) -> list[ItemModel]:
    max_scores = answers.max_scores.tolist()
    models = []
    for item, anchor, max_score in zip(answers.items, anchors, max_scores, strict=True):
        if anchor is not None:
            models.append(ItemModel.from_item(anchor))
        elif isinstance(model, str):
            models.append(ItemModel(model, max(max_score, 1) if model in POLYTOMOUS else 1))
        else:
            models.append(model[item])
        if max_score > models[-1].steps:
            advice = "" if anchor else " For scores above 1, choose pcm, gpcm or grm."
            raise InvalidInput(
                f"Item {item!r} has a score of {max_score}, but its model ({models[-1].name}) "
                f"allows 0 to {models[-1].steps}.{advice}"
            )
    is_rasch = all(item_model.name in UNIT_SLOPE and item_model.upper == 1 for item_model in models)
    if method != "mml" and not is_rasch:
        raise InvalidInput.at(
            "method", f"method={method!r} fits only Rasch and pcm items. Use mml."
        )
    min_test_length = 2 if is_rasch or any(anchors) else 3
    if np.diff(answers.bounds).max() < min_test_length:
        raise InvalidInput(
            f"This model needs examinees who answered at least {min_test_length} items each."
        )
    return models


def _fit_marginal_in_stages(
    answers: Answers, models: list[ItemModel], anchors: list[Item | None], progress: Progress
) -> Calibration:
    """Fit by MML. Items with many identical scores are fitted last, so they affect no others."""
    constant = ((answers.counts > 0).sum(axis=1) == 1) & (
        answers.counts.sum(axis=1) >= MIN_ITEM_RESPONSES
    )
    informative = ~constant | np.array([anchor is not None for anchor in anchors])
    if informative.all():
        return fit_marginal(answers, models, anchors, progress)
    if not informative.any():
        raise InvalidInput(
            "All examinees have identical responses, so there is nothing to estimate."
        )
    item_models, item_anchors = (
        list(compress(models, informative)),
        list(compress(anchors, informative)),
    )
    result = fit_marginal(answers.filter_items(informative), item_models, item_anchors, progress)
    fitted = (anchor or item for anchor, item in zip(item_anchors, result.items, strict=True))
    known = [next(fitted) if is_informative else None for is_informative in informative]
    second_stage = fit_marginal(answers, models, known, ignore_progress).items
    result.items = [
        dict(item or second_stage_item)
        for item, second_stage_item in zip(known, second_stage, strict=True)
    ]
    return result


def can_score(item: Item) -> bool:
    """Return whether the parameters are within a bank's limits for an active item."""
    max_magnitude = max(map(abs, item.get("steps") or [item["b"]]))
    return bool(
        0 < item.get("a", 1) <= MAX_PARAMETER_MAGNITUDE and max_magnitude <= MAX_PARAMETER_MAGNITUDE
    )


def _build_bank_item(item_id: str, estimate: dict[str, Any] | None) -> dict[str, Any]:
    if estimate is None:
        return {"id": item_id, "status": "trial"}
    item = {"id": item_id, **estimate}
    if "b_se" in item:
        item["b_sd"] = min(item["b_se"], MAX_PARAMETER_MAGNITUDE)
    if not can_score(item):
        item["status"] = "retired"
    if item.get("model") == "grm" and item["a"] <= 0:
        # Its thresholds decrease, which a bank rejects.
        return {key: item[key] for key in ("id", "a", "a_se", "status")}
    return item


def _collect_warnings(answers: Answers, result: Calibration, steps: Ints) -> list[str]:
    """Return warnings. `steps` is each item's highest score: 0 if excluded, -1 for an anchor."""
    fitted, response_counts = steps > 0, answers.counts.sum(axis=1)
    sd = result.population.sd if result.population else 1.0
    slope = np.array([item.get("a", np.nan) for item in result.items]) * sd
    retired = np.array([item.get("status") == "retired" for item in result.items])
    masks_by_warning = {
        "No responses connect these items to the others, so they have no estimate": steps == 0,
        f"Fewer than {MIN_ITEM_RESPONSES} responses give large standard errors": fitted
        & (response_counts < MIN_ITEM_RESPONSES),
        "A possible score never occurs, so the estimate is finite only by convention": fitted
        & ((answers.counts > 0).sum(axis=1) <= steps),
        "Retired, because scores do not increase with ability (the key may be wrong)": retired,
        "Scores barely increase with ability (the key may be wrong)": fitted
        & ~retired
        & (slope < WEAK_SLOPE),
        "The slope is implausibly steep (look for a copied item)": fitted & (slope > MAX_SLOPE),
    }
    warnings = [
        f"{text}: {format_ids(answers.get_item_ids(mask))}."
        for text, mask in masks_by_warning.items()
        if mask.any()
    ]
    if answers.repeats:
        warnings.append(f"Only first responses are used; {answers.repeats:,} repeats are excluded.")
    if sd < MIN_POPULATION_SD:
        warnings.append("The responses show no differences in ability between examinees.")
    return warnings
