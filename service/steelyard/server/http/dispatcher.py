"""Keeps examinees' calls in the HTTP worker, and sends every other request to its companion."""

import io
import re
import socket
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.exceptions import RequestTimeout

from steelyard.api import problems, shortcuts
from steelyard.api.cat.operations import BASE as CAT_BASE
from steelyard.api.routing import SMALL_BODY
from steelyard.server.http.admission_queue import Gate
from steelyard.server.http.companion import Companion
from steelyard.server.http.forwarding import Channel, ResponseBody, forward_request, serve_request

# Matched against "METHOD PATH". These routes refuse a body over SMALL_BODY, but for CAT sessions.
_LOCAL_REQUEST = re.compile(
    r"POST /v1/sessions/[^/]+/(responses|finish)"
    r"|GET /v1/sessions/[^/]+"
    r"|POST /v1/tests/[^/]+/sessions"
    r"|POST /oauth/token"
    r"|\w+ /(play/.*|static/.*|demo|healthz|readyz)"
    rf"|(?P<cat>\w+ {CAT_BASE}/sections/[^/]+/sessions(/.*)?)"
)


class Dispatcher:
    """WSGI middleware. Until `start_companion` is called, every request is served locally.

    The companion calls `flush_metrics` after each request.
    """

    def __init__(self, app: WSGIApplication, flush_metrics: Callable[[], None]) -> None:
        self._app = app
        self._flush_metrics = flush_metrics
        self._companion: Companion | None = None

    def start_companion(self, listeners: list[socket.socket], timeout: int) -> Companion:
        self._companion = Companion(self._serve_in_companion, listeners, timeout)
        return self._companion

    def _serve_in_companion(self, connection: socket.socket, gate: Gate) -> None:
        serve_request(self._app, connection, gate)
        self._flush_metrics()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        match = _LOCAL_REQUEST.fullmatch(f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}")
        if self._companion is None or (match and not match["cat"]):
            return self._app(environ, start_response)
        try:
            is_local = match and _has_small_body(environ)
        except RequestTimeout as error:
            return error(environ, start_response)
        if is_local:
            return self._app(environ, start_response)
        return _forward(self._companion, environ, start_response)


def _has_small_body(environ: WSGIEnvironment) -> bool:
    if length := environ.get("CONTENT_LENGTH"):
        return int(length) <= SMALL_BODY
    # A chunked body states no length, so its beginning is read and then put back.
    body = environ["wsgi.input"]
    prefix = body.read(SMALL_BODY + 1)
    environ["wsgi.input"] = _PrefixedBody(prefix, body)
    return len(prefix) <= SMALL_BODY


class _PrefixedBody:
    def __init__(self, prefix: bytes, rest: io.BufferedIOBase) -> None:
        self._prefix, self._rest = io.BytesIO(prefix), rest

    def read(self, size: int) -> bytes:
        data = self._prefix.read(size)
        return data + self._rest.read(size - len(data))


def _forward(
    companion: Companion, environ: WSGIEnvironment, start_response: StartResponse
) -> Iterable[bytes]:
    # The companion has its own admission queue. Waiting for it must not keep answers waiting.
    environ["gunicorn.socket"].bypass_gate()
    channel = Channel(companion.connect())
    try:
        head = forward_request(channel, environ)
    except ConnectionError:
        channel.close()
        detail = "The process that served this request exited. It is being restarted."
        return problems.problem(503, "Unavailable", detail)(environ, start_response)
    environ[shortcuts.RULE] = head["rule"]
    start_response(head["status"], [(name, value) for name, value in head["headers"]])
    return ResponseBody(channel)
