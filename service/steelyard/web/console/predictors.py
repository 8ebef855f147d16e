"""Predictors: training one from a bank, and trying a new item on it."""

from typing import TYPE_CHECKING, Any, NamedTuple

from flask import Response, request

from steelyard.api.routing import new_name
from steelyard.app.predictors import inference, predictor_registry, training_jobs
from steelyard.app.results import predictor_deletion
from steelyard.errors import Conflict, InvalidInput, pointer_part
from steelyard.schemas.analysis.predictors import NewItemsSchema, TrainingSchema
from steelyard.schemas.base import load
from steelyard.web.console.frame import paging, routes, show, show_again, signed_in
from steelyard.web.console.jobs import watch

if TYPE_CHECKING:
    from steelyard.prediction import Predictor


class Input(NamedTuple):
    """`kind` is a source's, or `lines` for all the options in one box."""

    name: str
    kind: str
    choices: list[str]


@routes.get("/console/predictors")
def predictor_list() -> Response:
    service, caller = signed_in()
    return show(
        "predictors.html", predictors=predictor_registry.page(service, caller.tenant, **paging())
    )


@routes.post("/console/banks/<bank>/predictors")
def train(bank: str) -> Response:
    name = new_name(request.form.get("predictor", "").strip())
    asked = load(TrainingSchema(), {"bank": bank})
    service, caller = signed_in()
    create_only = "replace" not in request.form
    try:
        job = training_jobs.request_training(service, caller, name, asked, create_only=create_only)
    except Conflict:
        users = predictor_deletion.list_users(service, caller.tenant, name)
        return show("predictor_exists.html", 409, bank=bank, name=name, users=users)
    return watch(job)


@routes.route("/console/predictors/<predictor>", methods=["GET", "POST"])
def predictor(predictor: str) -> Response:
    service, caller = signed_in()
    inputs = _inputs(predictor_registry.newest(service, caller.tenant, predictor))
    context = {
        "predictor": predictor_registry.get(service, caller.tenant, predictor),
        "inputs": inputs,
        "form": request.form,
        "prediction": None,
    }
    if request.method == "POST":
        try:
            new = load(NewItemsSchema(), {"items": [_pasted(inputs)]})["items"]
            predicted = inference.predict(service, caller.tenant, predictor, new)
        except InvalidInput as fault:
            labels = {f"/items/0/features/{pointer_part(e.name)}": e.name for e in inputs}
            labels["/items/0"] = "The item"
            return show_again("predictor.html", fault, labels=labels, **context)
        context["prediction"] = predicted["predictions"][0]
    return show("predictor.html", **context)


def _inputs(model: Predictor) -> list[Input]:
    """Texts first, as they are what one pastes."""
    inputs = []
    for source in model.sources:
        if source.kind == "options":
            kind = "lines" if len(source.columns) == 1 else "word"
            inputs += [Input(column, kind, []) for column in source.columns]
            inputs += [Input(source.key, "key", [])] if source.key else []
        else:
            seen = (
                model.feature_encoding.seen.get(source.name, ())
                if source.kind == "category"
                else ()
            )
            inputs.append(Input(source.name, source.kind, sorted(seen)[:200]))
    return sorted(inputs, key=lambda entry: entry.kind in ("number", "category"))


def _pasted(inputs: list[Input]) -> dict[str, Any]:
    item: dict[str, Any] = {"features": {}}
    for number, entry in enumerate(inputs):
        lines = request.form.get(f"input-{number}", "").strip().splitlines()
        if lines and entry.kind == "lines":
            item["options"] = [line.strip() for line in lines if line.strip()]
        elif lines:
            item["features"][entry.name] = "\n".join(lines)
    return item
