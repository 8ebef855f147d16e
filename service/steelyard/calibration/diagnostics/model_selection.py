"""Selection between a unit-slope model and its free-slope counterpart by AIC."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from steelyard.calibration.answers import Answers
from steelyard.calibration.diagnostics.diagnosis import Diagnosis
from steelyard.calibration.estimation.model_fitting import fit_model
from steelyard.calibration.types import (
    UNIT_SLOPE,
    WITH_SLOPE,
    Calibration,
    Item,
    ItemModel,
    Progress,
)
from steelyard.errors import InvalidInput

# Adding slopes changes every item of a bank in use, so a near tie in AIC is not enough.
MIN_AIC_GAIN = 10.0
# Nor is a cohort that is both narrower than the population and measured unreliably.
MIN_SD_RATIO, MIN_RELIABILITY = 0.75, 0.85


class ModelSelection(NamedTuple):
    """`free_slopes` is None if that model could not be fitted. `comparison` is JSON."""

    selected: Calibration
    free_slopes: Calibration | None
    comparison: list[dict[str, Any]]


def get_unit_slope_model(answers: Answers) -> str:
    return "pcm" if answers.score.max(initial=0) > 1 else "rasch"


def _add_slopes(item_models: Mapping[str, ItemModel]) -> dict[str, ItemModel]:
    return {
        item_id: item_model._replace(name=WITH_SLOPE.get(item_model.name, item_model.name))
        for item_id, item_model in item_models.items()
    }


def select_model(
    answers: Answers,
    item_models: Mapping[str, ItemModel] | None,
    anchors: Sequence[Item],
    progress: Progress,
    min_aic_gain: float = 0.0,
) -> ModelSelection:
    """Fit both models by marginal likelihood and select the lower AIC = 2 k - 2 log L.

    `item_models` are unit-slope models by item id, inferred from the scores if None. BIC is
    not used: with a few hundred examinees it selects Rasch where a 2PL ranks them better.
    Free slopes must lower the AIC by more than `min_aic_gain`.
    """
    name = get_unit_slope_model(answers)
    anchor_ids = {item["id"] for item in anchors}
    unit = fit_model(
        answers, item_models or name, "mml", anchors, lambda fraction: progress(fraction / 3)
    )
    rows = [_summarize_fit(name, unit, anchor_ids)]
    free_model = _add_slopes(item_models) if item_models else WITH_SLOPE[name]
    free: Calibration | None = None
    try:
        free = fit_model(answers, free_model, "mml", anchors, lambda s: progress((1 + 2 * s) / 3))
        rows.append(_summarize_fit(WITH_SLOPE[name], free, anchor_ids))
    except InvalidInput as error:
        failure = dict.fromkeys(rows[0]) | {"model": WITH_SLOPE[name], "detail": str(error)}
        rows.append(failure)
    selected = free if free and rows[0]["aic"] - rows[1]["aic"] > min_aic_gain else unit
    rows[0]["selected"], rows[1]["selected"] = selected is unit, selected is free
    selected.model = name if selected is unit else WITH_SLOPE[name]
    return ModelSelection(selected, free, rows)


def select_bank_models(
    diagnosis: Diagnosis,
    item_models: dict[str, ItemModel],
    excluded_ids: Collection[str],
    population_sd: float,
    progress: Progress,
) -> tuple[dict[str, ItemModel], list[dict[str, Any]]]:
    """Return the models to fit to a bank's items, and the comparison if one was made."""
    answers = diagnosis.answers.select_items(set(diagnosis.answers.items) - set(excluded_ids))
    if any(item_models[item].name not in UNIT_SLOPE for item in answers.items):
        return item_models, []
    min_aic_gain = 0.0
    if diagnosis.calibrated.any():
        min_aic_gain = math.inf if _is_range_restricted(diagnosis, population_sd) else MIN_AIC_GAIN
    try:
        selection = select_model(answers, item_models, (), progress, min_aic_gain)
    except InvalidInput:
        return item_models, []  # The log determines a scale only with anchors.
    unit_fit, free_fit = selection.comparison
    if selection.free_slopes and unit_fit["selected"] and free_fit["aic"] < unit_fit["aic"]:
        free_fit["detail"] = (
            "The cohort's range of ability is too narrow to change a calibrated bank's model."
            if math.isinf(min_aic_gain)
            else f"A calibrated bank changes its model only for an AIC gain above {MIN_AIC_GAIN:g}."
        )
    return _add_slopes(item_models) if free_fit["selected"] else item_models, selection.comparison


def _is_range_restricted(diagnosis: Diagnosis, population_sd: float) -> bool:
    is_narrow = diagnosis.population.sd < MIN_SD_RATIO * population_sd
    is_unreliable = diagnosis.posterior.reliability < MIN_RELIABILITY
    return diagnosis.spread_assumed or (is_narrow and is_unreliable)


def _summarize_fit(name: str, fit: Calibration, anchor_ids: Collection[str]) -> dict[str, Any]:
    assert fit.population is not None
    estimated = (item for item in fit.items if item["id"] not in anchor_ids and "answers" in item)
    parameter_count = sum(len(item.get("steps", [0])) + ("a" in item) for item in estimated)
    parameter_count += sum(
        error is not None for error in (fit.population.mean_se, fit.population.sd_se)
    )
    return {
        "model": name,
        "log_likelihood": fit.log_likelihood,
        "parameters": parameter_count,
        "aic": 2 * parameter_count - 2 * fit.log_likelihood,
        "selected": False,
    }
