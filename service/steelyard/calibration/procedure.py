"""`calibrate`: fits the named model, or selects one and screens its items."""

from collections.abc import Mapping, Sequence

from steelyard.calibration.answers import Answers
from steelyard.calibration.diagnostics.model_selection import get_unit_slope_model, select_model
from steelyard.calibration.diagnostics.screening import describe_held_item, screen_slopes
from steelyard.calibration.estimation.model_fitting import fit_model
from steelyard.calibration.types import (
    Calibration,
    Item,
    ItemModel,
    Progress,
    format_ids,
    ignore_progress,
)
from steelyard.calibration.validation import normalize_items, validate_model
from steelyard.errors import InvalidInput
from steelyard.irt.item_status import is_calibrated

MAX_HELD_BACK_FRACTION = 1 / 3


def calibrate(
    answers: Answers,
    model: str | Mapping[str, ItemModel] | None = None,
    method: str = "mml",
    anchors: Sequence[Item] = (),
    progress: Progress = ignore_progress,
) -> Calibration:
    """Estimate item parameters and their standard errors.

    `model` is one name for all items, or an `ItemModel` by item id. With None, mml selects rasch
    or 2pl (pcm or gpcm) by AIC, and retires the items whose slope suggests a wrong key.

    The calibrated items among `anchors` keep their parameters and fix the scale. Without them, mml
    sets the population's mean to 0 (and its SD to 1 if slopes are free), and cml and jmle set the
    mean difficulty to 0. Every method gives the population on its own scale.
    """
    if anchors:
        anchors = list(filter(is_calibrated, normalize_items(anchors, "anchors")))
        if not anchors:
            raise InvalidInput.at("anchors", "No anchor is active and has estimated parameters.")
    if model is None and method == "mml":
        return _calibrate_with_selection(answers, anchors, progress)
    model = get_unit_slope_model(answers) if model is None else model
    if isinstance(model, str):
        validate_model(model)
    else:
        _validate_item_models(model, answers, anchors)
    result = fit_model(answers, model, method, anchors, progress)
    result.model = model if isinstance(model, str) else None
    return result


def _calibrate_with_selection(
    answers: Answers, anchors: Sequence[Item], progress: Progress
) -> Calibration:
    result, free_slopes, comparison = select_model(answers, None, anchors, progress)
    result.model_comparison = comparison
    reasons = screen_slopes(free_slopes.items, answers) if free_slopes else {}
    for item in result.items:
        if item.get("status") == "retired":
            reasons.setdefault(item["id"], "reversed" if item.get("a", 1) <= 0 else "weak")
        if reason := reasons.get(item["id"]):
            item["status"] = "retired"
            result.held_back.append(describe_held_item(item["id"], reason, item["answers"]))
    if answers.max_scores.max() > 1 and len(result.held_back) > MAX_HELD_BACK_FRACTION * len(
        result.items
    ):
        raise InvalidInput(
            f"{len(result.held_back)} of {len(result.items)} items have no positive slope, so the "
            "values may be option numbers or ratings that are not yet reversed. Convert them to "
            "scores, or specify a model to fit them unchanged."
        )
    return result


def _validate_item_models(
    item_models: Mapping[str, ItemModel], answers: Answers, anchors: Sequence[Item]
) -> None:
    if unknown := sorted(item_models.keys() - set(answers.items)):
        raise InvalidInput.at(
            "model", f"These ids are not in answers.items: {format_ids(unknown)}."
        )
    if missing := sorted(
        set(answers.items) - item_models.keys() - {item["id"] for item in anchors}
    ):
        raise InvalidInput.at("model", f"These items have no ItemModel: {format_ids(missing)}.")
    for item_id, item_model in item_models.items():
        if not isinstance(item_model, ItemModel):
            raise InvalidInput.at(
                "model", f"model[{item_id!r}]={item_model!r} must be an ItemModel."
            )
        validate_model(item_model.name)
