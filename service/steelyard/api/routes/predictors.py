"""Predictors."""

import base64
import codecs
import re
from typing import Any

from steelyard.api.routing import JSON, LARGE_BODY, Call, download, new_name, parse_json, route
from steelyard.app.predictors import inference, predictor_registry, training_jobs
from steelyard.app.results import predictor_deletion
from steelyard.errors import InvalidInput
from steelyard.schemas.analysis.predictors import (
    NewItemsSchema,
    PredictionsSchema,
    PredictorQuerySchema,
    PredictorSchema,
    PredictorSummarySchema,
    TrainingQuerySchema,
    TrainingSchema,
)
from steelyard.schemas.base import load
from steelyard.schemas.common import ForceQuerySchema, PageQuerySchema, page_of
from steelyard.schemas.jobs import JobSchema

_TRAINING = TrainingSchema()
_STARTS_AS_JSON = re.compile(rb"\s*+(?:$|\{|\[\s*+[{\]])")
_ONE = "/v1/predictors/{predictor}"


@route("GET", "/v1/predictors", query=PageQuerySchema, response=page_of(PredictorSummarySchema))
def list_predictors(call: Call) -> Any:
    """List predictors."""
    return predictor_registry.page(call.service, call.tenant, **call.query)


@route(
    "PUT",
    _ONE,
    body=TrainingSchema,
    upload=["text/csv", "application/octet-stream"],
    query=TrainingQuerySchema,
    response=JobSchema,
    status=202,
    max_body=LARGE_BODY // 2,
)
def train_predictor(call: Call, predictor: str) -> Any:
    """Train a predictor, or a new version of it.

    The body is JSON with rows, items or a bank, a bare array of rows, or a table file. The job's
    result is the evidence. The version in use serves until the new one is ready, and goes on if
    the training fails.
    """
    name, data = new_name(predictor), call.data
    text = data.removeprefix(codecs.BOM_UTF8)
    if JSON not in call.environ.get("CONTENT_TYPE", "") and not _STARTS_AS_JSON.match(text):
        asked = {**call.query, "file": base64.b64encode(data).decode()}
    elif isinstance(body := parse_json(text), list):
        asked = load(_TRAINING, {**call.query, "rows": body})
    elif call.query:
        raise InvalidInput.at(next(iter(call.query)), "With JSON, options go in the body.")
    else:
        asked = load(_TRAINING, body)
    return training_jobs.request_training(call.service, call.caller, name, asked)


@route("GET", _ONE, query=PredictorQuerySchema, response=PredictorSchema)
def get_predictor(call: Call, predictor: str) -> Any:
    """Read a predictor's evidence and rules."""
    return predictor_registry.get(call.service, call.tenant, predictor, **call.query)


@route("DELETE", _ONE, query=ForceQuerySchema, status=204)
def delete_predictor(call: Call, predictor: str) -> None:
    """Delete a predictor. One that a bank or a test names needs force=true."""
    predictor_deletion.delete_predictor(call.service, call.caller, predictor, **call.query)


@route("GET", _ONE + "/model", query=PredictorQuerySchema, produces=["application/octet-stream"])
def export_predictor(call: Call, predictor: str) -> Any:
    """Download the model file, for `steelyard predict`."""
    data = predictor_registry.model_file(call.service, call.tenant, predictor, **call.query)
    return download([data], "application/octet-stream", f"{predictor}.json")


@route(
    "POST",
    _ONE + "/predictions",
    body=NewItemsSchema,
    query=PredictorQuerySchema,
    response=PredictionsSchema,
    max_body=2**23,
)
def predict_items(call: Call, predictor: str) -> Any:
    """Predict from features or text, with an SD and the reasons."""
    return inference.predict(call.service, call.tenant, predictor, **call.body, **call.query)
