"""The OpenAPI document, generated from the declared routes and their schemas."""

import inspect
import re
import sys
from functools import cache
from importlib.metadata import version
from typing import Any

import orjson
import yaml
from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin

from steelyard.api import declared_routes, problems
from steelyard.api.routing import JSON, Route
from steelyard.schemas.base import NAME_PATTERN
from steelyard.schemas.common import ProblemSchema

_DESCRIPTION = (
    "Computerized adaptive testing. Send a key as `Authorization: Bearer KEY`. "
    "Faults are RFC 9457 problem documents. After a 429 or a 503, wait for `Retry-After` seconds "
    "and send the same request again."
)
_HEADERS = {
    "If-Match": 'Change only this version, such as "3". Another one gives 412.',
    "Idempotency-Key": "Up to 255 characters. A repeat with the same key gives the same session.",
}
_NAMED = ("bank", "test", "predictor")
_TEXT = {"schema": {"type": "string"}}
_FILE = {"schema": {"type": "string", "format": "binary"}}


@cache
def document() -> dict[str, Any]:
    spec = APISpec(
        "Steelyard",
        version("steelyard"),
        "3.1.0",
        plugins=[MarshmallowPlugin()],
        info={"description": _DESCRIPTION},
        security=[{"key": []}],
    )
    spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    problem = {problems.MEDIA_TYPE: {"schema": ProblemSchema}}
    spec.components.response("Problem", {"description": "A fault.", "content": problem})
    for route in sorted(declared_routes(), key=lambda route: (route.path, route.method)):
        spec.path(route.path, operations={route.method.lower(): _operation(route)})
    plain: dict[str, Any] = orjson.loads(orjson.dumps(spec.to_dict()))
    return plain


def _operation(route: Route) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    area = inspect.getdoc(inspect.getmodule(route.handler)) or ""
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__,
        "summary": summary,
        "tags": [re.split(r"[.:,]", area)[0]],
        "x-access": route.access,
        "parameters": _parameters(route),
        "responses": {str(route.status): _success(route), "default": "Problem"},
    }
    if description:
        operation["description"] = " ".join(description.split())
    if route.access == "public":
        operation["security"] = []
    content: dict[str, Any] = dict.fromkeys(route.upload, _FILE)
    if route.body:
        content[JSON] = {"schema": route.body}
    if content:
        needed = route.body is None or any(f.required for f in route.body().fields.values())
        operation["requestBody"] = {"required": needed, "content": content}
    return operation


def _parameters(route: Route) -> list[dict[str, Any]]:
    parameters: list[dict[str, Any]] = []
    for name in re.findall(r"\{(\w+)\}", route.path):
        limit = {"pattern": NAME_PATTERN} if name in _NAMED else {"minLength": 1}
        parameters.append({"in": "path", "name": name, "schema": {"type": "string", **limit}})
    for name in route.headers:
        text = {"description": _HEADERS[name], "schema": {"type": "string"}}
        parameters.append({"in": "header", "name": name, **text})
    return [*parameters, {"in": "query", "schema": route.query}] if route.query else parameters


def _success(route: Route) -> dict[str, Any]:
    content: dict[str, Any] = {
        kind.partition(";")[0]: _TEXT if kind.startswith("text/") else {} for kind in route.produces
    }
    if route.response:
        content[JSON] = {"schema": route.response}
    return {"description": "Success.", "content": content} if content else {"description": "Done."}


@cache
def as_yaml() -> str:
    return yaml.safe_dump(document(), sort_keys=False, allow_unicode=True, width=100)


if __name__ == "__main__":
    sys.stdout.write(as_yaml())
