"""The binding's six operations."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from flask import Blueprint, Response
from werkzeug.exceptions import MethodNotAllowed

from steelyard.api.cat import answers, failures
from steelyard.api.routing import LARGE_BODY, Call, bearer, parse_json, view_of
from steelyard.api.shortcuts import Shortcuts
from steelyard.app.auth import oauth
from steelyard.app.integrations import cat_sections, cat_sessions
from steelyard.app.service import Service
from steelyard.errors import NotFound
from steelyard.schemas.base import load
from steelyard.schemas.integrations import cat

BASE = "/ims/cat/v1p0"

# Room for every result so far, with the candidate's responses.
_SESSION_BODY = 2**22
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
_SECTION = cat.SectionSchema()


def create_section(call: Call) -> dict[str, Any]:
    definition = load(_SECTION, parse_json(call.data))
    return {"sectionIdentifier": cat_sections.create(call.service, call.caller, definition)}


def get_section(call: Call, section: str) -> dict[str, Any]:
    definition, item_ids = cat_sections.describe(call.service, call.tenant, section)
    given = {field: value for field, value in (definition or {}).items() if value}
    return {"section": given, "items": {"itemIdentifiers": item_ids}}


def end_section(call: Call, section: str) -> None:
    cat_sections.end(call.service, call.caller, section)


def create_session(call: Call, section: str) -> dict[str, Any]:
    asked = cat.start(parse_json(call.data))
    sitting = cat_sessions.start(call.service, call.tenant, section, asked)
    return {"sessionIdentifier": sitting.session.id, **answers.stage(sitting)}


def submit_results(call: Call, section: str, session: str) -> dict[str, Any]:
    report = cat.report(parse_json(call.data))
    sitting = cat_sessions.submit(call.service, call.tenant, section, session, report)
    return {**answers.stage(sitting), "assessmentResult": answers.outcomes(sitting, section)}


def end_session(call: Call, section: str, session: str) -> None:
    cat_sessions.end(call.service, call.tenant, section, session)


class _Resource(NamedTuple):
    scope: str
    handlers: dict[str, Callable[..., dict[str, Any] | None]]
    max_body: int = _SESSION_BODY


_SESSIONS = "/sections/<section>/sessions"
_RESULTS = f"{_SESSIONS}/<session>/results"
RESOURCES = {
    "/sections": _Resource(oauth.CONFIGURE, {"POST": create_section}, LARGE_BODY // 2),
    "/sections/<section>": _Resource(oauth.CONFIGURE, {"GET": get_section, "DELETE": end_section}),
    _SESSIONS: _Resource(oauth.DELIVER, {"POST": create_session}),
    f"{_SESSIONS}/<session>": _Resource(oauth.DELIVER, {"DELETE": end_session}),
    _RESULTS: _Resource(oauth.DELIVER, {"POST": submit_results}),
}


def blueprint(service: Service) -> Blueprint:
    """Every method and path under BASE is routed here, so every fault has the binding's form."""
    routes = Blueprint("cat", __name__, url_prefix=BASE)
    routes.register_error_handler(Exception, failures.status_info)
    for path, resource in RESOURCES.items():
        view = _view(service, resource)
        routes.add_url_rule(path, path, view, methods=_METHODS, strict_slashes=False)

    @routes.route("/<path:path>", methods=_METHODS)
    def unknown(path: str) -> Response:
        raise NotFound("The CAT binding has no such path.")

    return routes


def add_shortcut(shortcuts: Shortcuts, service: Service) -> None:
    shortcuts.add(BASE + _RESULTS, partial(_act, service, RESOURCES[_RESULTS]), 201)


def _view(service: Service, resource: _Resource) -> Callable[..., Response]:
    return view_of(partial(_act, service, resource), 201 if "POST" in resource.handlers else 200)


def _act(
    service: Service, resource: _Resource, environ: dict[str, Any], /, **parameters: str
) -> dict[str, Any] | None:
    caller = oauth.authorize(service, bearer(environ), resource.scope)
    method = environ["REQUEST_METHOD"]
    if method not in resource.handlers:
        raise MethodNotAllowed(list(resource.handlers))
    return resource.handlers[method](
        Call(service, caller, environ, resource.max_body), **parameters
    )
