"""One declaration per operation drives routing, access, validation and the OpenAPI document."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal
from urllib.parse import parse_qsl, quote

import orjson
from flask import Flask, Response, request
from marshmallow import Schema, ValidationError
from werkzeug.exceptions import ClientDisconnected
from werkzeug.routing import BaseConverter
from werkzeug.wsgi import get_host

from steelyard.app.auth import authentication, rate_limits
from steelyard.app.caller import Caller
from steelyard.app.service import Service
from steelyard.errors import Forbidden, InvalidInput, TooLarge, Unauthorized
from steelyard.pacing import yielding
from steelyard.schemas.base import load, valid_name

SMALL_BODY = 2**18
LARGE_BODY = 2**27
CSV = "text/csv; charset=utf-8"
JSON = "application/json"
HTML = "text/html; charset=utf-8"
NOBODY = Caller("", "none", "")

# Path parameters that hold the user's own text, slashes and all.
FREE_TEXT = ("item", "examinee")

Access = Literal["public", "deliver", "manage"]


@dataclass(frozen=True)
class Route:
    """`body` and `query` are loaded for the handler. `upload` names what a raw body may be: the
    handler then reads `call.data` itself, and `body` only documents the JSON form. A handler
    returns JSON-ready data that `response` describes, or a Response of the `produces` type."""

    method: str
    path: str
    handler: Callable[..., Any]
    access: Access = "manage"
    body: type[Schema] | None = None
    query: type[Schema] | None = None
    response: type[Schema] | None = None
    status: int = 200
    upload: Sequence[str] = ()
    produces: Sequence[str] = ()
    headers: Sequence[str] = ()
    max_body: int = SMALL_BODY
    shortcut: bool = False  # see shortcuts.py; the handler then has no `flask.request`


ROUTES: list[Route] = []


def route[Handler: Callable[..., Any]](
    method: str, path: str, **options: Any
) -> Callable[[Handler], Handler]:
    """Declare an operation. The docstring's first line is its summary. See `Route` for options."""

    def declare(handler: Handler) -> Handler:
        ROUTES.append(Route(method, path, handler, **options))
        return handler

    return declare


@dataclass(slots=True)
class Call:
    service: Service
    caller: Caller
    environ: dict[str, Any]
    max_body: int
    body: Any = None
    query: Any = None

    @property
    def tenant(self) -> str:
        return self.caller.tenant

    @property
    def base_url(self) -> str:
        return base_url(self.service, self.environ)

    @property
    def data(self) -> bytes:
        """The whole body. It can be read once."""
        return read_body(self.environ, self.max_body)

    @property
    def expected_version(self) -> int | None:
        """The version in `If-Match`, if the caller wants to change only that one."""
        header = self.environ.get("HTTP_IF_MATCH", "*").strip()
        if header == "*":
            return None
        if found := re.fullmatch(r'(?:W/)?"?([0-9]{1,9})"?', header):
            return int(found[1])
        raise InvalidInput.at("If-Match", 'Give the version to change, such as "3".')


def base_url(service: Service, environ: dict[str, Any]) -> str:
    if service.settings.public_url:
        return service.settings.public_url
    root = quote(environ.get("SCRIPT_NAME", "").encode("latin-1")).rstrip("/")
    return f"{environ['wsgi.url_scheme']}://{get_host(environ)}{root}"


def read_body(environ: dict[str, Any], limit: int) -> bytes:
    stated = environ.get("CONTENT_LENGTH")
    # A chunked body states no length, so one byte more than the limit is asked for.
    size = int(stated) if stated else limit + 1 if environ.get("wsgi.input_terminated") else 0
    data: bytes = b"" if stated and size > limit else environ["wsgi.input"].read(size)
    if (size if stated else len(data)) > limit:
        raise TooLarge(f"The body of this request may be at most {limit:,} bytes.")
    if stated and len(data) < size:
        raise ClientDisconnected("The body ended before its stated length.")
    return data


def parse_json(data: bytes) -> Any:
    """No body at all stands for an empty object."""
    try:
        return orjson.loads(data) if data else {}
    except orjson.JSONDecodeError as error:
        raise InvalidInput.at("", f"The body is not valid JSON: {error}") from None


def new_name(name: str) -> str:
    """Check the name in the path of something about to be made."""
    try:
        return str(valid_name(name))
    except ValidationError as error:
        raise InvalidInput.at("name", f"{name!r} cannot be a name. {error}") from None


def bearer(environ: dict[str, Any]) -> str:
    scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer" or not secret:
        raise Unauthorized("Send a key in the header `Authorization: Bearer KEY`.")
    return str(secret.strip())


def json_response(document: Any, status: int = 200) -> Response:
    body = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, content_type=JSON)


def download(chunks: Iterable[bytes], media_type: str, file_name: str) -> Response:
    """Stream a file. Its beginning is made first, so an early fault still gets its own status."""
    rest = yielding(chunks)
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return Response(chain(list(islice(rest, 2)), rest), 200, headers, content_type=media_type)


class _FreeText(BaseConverter):
    regex = ".+"
    part_isolating = False
    weight = 200


def register(app: Flask, service: Service, routes: Iterable[Route]) -> None:
    app.url_map.converters["text"] = _FreeText
    app.url_map.merge_slashes = False
    for declared in routes:
        rule = re.sub(
            r"\{(\w+)\}",
            lambda m: f"<text:{m[1]}>" if m[1] in FREE_TEXT else f"<{m[1]}>",
            declared.path,
        )
        endpoint = f"{declared.method} {declared.path}"
        act = _action(service, declared)
        app.add_url_rule(rule, endpoint, view_of(act, declared.status), methods=[declared.method])
        if declared.shortcut:
            app.extensions["shortcuts"].add(rule, act, declared.status)


def view_of(act: Callable[..., Any], status: int) -> Callable[..., Response]:
    def view(**parameters: str) -> Response:
        outcome = act(request.environ, **parameters)
        if outcome is None:
            return Response(status=204)
        return outcome if isinstance(outcome, Response) else json_response(outcome, status)

    return view


def _action(service: Service, declared: Route) -> Callable[..., Any]:
    body = declared.body() if declared.body and not declared.upload else None
    query = declared.query() if declared.query else None

    def act(environ: dict[str, Any], /, **parameters: str) -> Any:
        caller = NOBODY
        if declared.access != "public":
            caller = authentication.authenticate(service, bearer(environ))
            rate_limits.check(service, caller.id)
            if caller.scope != "manage" and declared.access == "manage":
                raise Forbidden("This needs a key with the manage scope.")
        call = Call(service, caller, environ, declared.max_body)
        if query is not None:
            call.query = load(query, dict(parse_qsl(environ.get("QUERY_STRING", ""), True)))
        if body is not None:
            call.body = load(body, parse_json(call.data))
        return declared.handler(call, **parameters)

    return act
