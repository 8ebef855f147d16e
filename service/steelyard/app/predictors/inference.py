"""Predictions from stored predictors. The prediction package is imported on first use."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from steelyard.app.predictors.predictor_registry import (
    find_version,
    load_predictor,
    newest,
    require_predictor,
)
from steelyard.app.service import Service
from steelyard.errors import Conflict, InvalidInput, pointer_part
from steelyard.irt.item_status import has_parameters
from steelyard.pacing import yielding
from steelyard.schemas.items import MAX_PARAMETER
from steelyard.store.records import Record

if TYPE_CHECKING:
    from steelyard.prediction import Encoder, Prediction, Predictor
    from steelyard.prediction.linking import PredictionLink

MAX_ABILITY = 20


_ROWS_PER_TURN, _TEXTS_PER_TURN = 1000, 25


def load_configured_encoder(service: Service) -> Encoder:
    """Never the one that a model names: only the operator chooses what the server loads."""
    from steelyard.app.predictors.encoders import load_encoder

    if not service.settings.encoder:
        raise Conflict("This predictor needs a sentence encoder, and STEELYARD_ENCODER is not set.")
    return load_encoder(service.settings.encoder)


def _predict(
    service: Service,
    predictor: Predictor,
    rows: Sequence[Record],
    place: Callable[[int, str], str],
) -> list[Prediction]:
    from steelyard.prediction import Rows

    encoder = load_configured_encoder(service) if predictor.embedding else None
    step = 1 if encoder else _TEXTS_PER_TURN if predictor.text_column else _ROWS_PER_TURN
    predictions: list[Prediction] = []
    for start in yielding(range(0, len(rows), step)):
        part = rows[start : start + step]
        columns = {name: [row.get(name) for row in part] for name in predictor.columns}
        # `start` is read before the loop moves on, as any fault is raised at once.
        named = Rows(columns, len(part), lambda row, column: place(start + row, column))  # noqa: B023
        predictions += predictor.predict(named, encoder)
    return predictions


def _rows(predictor: Predictor, items: Sequence[Record], place: Callable[[int], str]) -> Any:
    from steelyard.app.predictors.item_rows import row_for

    rows = [row_for(predictor, item) for item in items]
    if empty := [at for at, row in enumerate(rows) if not row]:
        reads = ", ".join(predictor.columns[:20])
        raise InvalidInput.at(place(empty[0]), f"None of the features is given: {reads}.")
    return rows


def predict(
    service: Service, tenant: str, name: str, items: Sequence[Record], version: int | None = None
) -> Record:
    _, chosen = find_version(service, tenant, name, version)
    predictor = load_predictor(service, tenant, name, chosen)

    def place(at: int, column: str) -> str:
        is_feature = column in items[at].get("features", ())
        return f"/items/{at}" + f"/features/{pointer_part(column)}" * is_feature

    predictions = _predict(service, predictor, _rows(predictor, items, "/items/{}".format), place)
    return {
        "predictor": name,
        "version": chosen["version"],
        "predictions": [
            {"id": item["id"], **prediction} if "id" in item else prediction
            for item, prediction in zip(items, predictions, strict=True)
        ],
    }


def predict_bank_items(
    service: Service, predictor: Predictor, items: Sequence[Record], *, skip_invalid: bool = False
) -> list[tuple[Record, Prediction]]:
    """Return each item that has any of the predictor's inputs, with its prediction."""
    from steelyard.app.predictors.item_rows import row_for

    usable = [(item, row) for item in items if (row := row_for(predictor, item))]
    rows = [row for _, row in usable]
    try:
        predictions = _predict(
            service, predictor, rows, lambda at, column: f"item {usable[at][0]['id']!r}, {column}"
        )
    except InvalidInput:
        if not skip_invalid:
            raise
        halves = (items[: len(items) // 2], items[len(items) // 2 :]) if len(items) > 1 else ()
        return [
            pair
            for half in halves
            for pair in predict_bank_items(service, predictor, half, skip_invalid=True)
        ]
    return [(item, prediction) for (item, _), prediction in zip(usable, predictions, strict=True)]


def fill_predictions(
    service: Service,
    tenant: str,
    predictor: str,
    items: list[Record],
    link: PredictionLink | None = None,
) -> None:
    """Give trial items a predicted `b` and `b_sd`. One with nothing to go on is left as it is."""
    if not items:
        require_predictor(service, tenant, predictor)
        return
    new = [i for i in items if i.get("status") == "trial" and not has_parameters(i)]
    for item, raw in predict_bank_items(service, newest(service, tenant, predictor), new):
        prediction = link.transform_prediction(raw) if link else raw
        _require_logits(predictor, prediction, MAX_PARAMETER, "/predictor")
        item.update(b=prediction["mean"], b_sd=prediction["sd"], predicted=True)


def predict_start(
    service: Service, tenant: str, predictor: str, background: Record
) -> tuple[float, float]:
    """The mean and SD of the ability of someone with these background scores."""
    model = newest(service, tenant, predictor)
    place = "/background".format
    (prediction,) = _predict(service, model, _rows(model, [{"features": background}], place), place)
    _require_logits(predictor, prediction, MAX_ABILITY, "/background")
    return prediction["mean"], prediction["sd"]


def _require_logits(name: str, prediction: Prediction, limit: float, pointer: str) -> None:
    mean, sd = prediction["mean"], prediction["sd"]
    if max(abs(mean), sd) > limit:
        detail = (
            f"The predictor {name!r} gives {mean:.4g} with SD {sd:.4g}, which is not in logits."
        )
        raise InvalidInput.at(pointer, detail)
