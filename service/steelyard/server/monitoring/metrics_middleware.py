"""Middleware that gives each request an id, a log line and a place in the metrics."""

import itertools
import re
import secrets
import time
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any, NamedTuple
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from steelyard.api import shortcuts
from steelyard.app.service import Service
from steelyard.server.monitoring import logs, metrics
from steelyard.server.monitoring.counters import Counters

_USABLE_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_METHODS = frozenset(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
_PROBES = frozenset(["/healthz", "/readyz", "/metrics"])


class _Series(NamedTuple):
    """Requests of one method, route and status. `line` lacks the time, the id and the duration."""

    row: memoryview[float]
    line: str | None


class AnswerCounter:
    """A row of the answers metric. Only one process may flush it."""

    def __init__(self, service: Service, counters: Counters) -> None:
        self._service, self._row = service, counters.new_row(metrics.ANSWERS)

    def flush(self) -> None:
        self._row[0] += self._service.answers_recorded
        self._service.answers_recorded = 0


class Observer:
    """Only a route's template is recorded: paths and queries can hold names and tokens."""

    def __init__(self, app: WSGIApplication, service: Service, counters: Counters) -> None:
        self._app = app
        self._service = service
        self._prefix = secrets.token_hex(6)
        self._numbers = itertools.count(1)
        self._counters = counters
        self._answers = AnswerCounter(service, counters)
        self._series: dict[tuple[str, str, str], _Series] = {}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()
        request_id = environ.get("HTTP_X_REQUEST_ID")
        if not (request_id and _USABLE_ID.fullmatch(request_id)):
            request_id = f"{self._prefix}-{next(self._numbers)}"
        logs.request_id.set(request_id)

        def observe(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            self._record(environ, request_id, status[:3], time.perf_counter() - started)
            headers.append(("X-Request-Id", request_id))
            return start_response(status, headers, exc_info)

        return self._app(environ, observe)

    def _record(self, environ: WSGIEnvironment, request_id: str, status: str, took: float) -> None:
        method = environ["REQUEST_METHOD"]
        key = (method if method in _METHODS else "OTHER", shortcuts.get_rule(environ), status)
        row, line = self._series.get(key) or self._new_series(key)
        row[bisect_left(metrics.BOUNDS, took)] += 1
        row[-1] += took
        self._answers.flush()
        if line:
            logs.write_soon(line, (time.time(), request_id, took * 1e3))

    def _new_series(self, key: tuple[str, str, str]) -> _Series:
        method, rule, status = key
        route = re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", rule) or "unmatched"
        line, failed = None, status >= "500"
        if failed or (self._service.settings.log_requests and route not in _PROBES):
            line = (
                f'{{"time":%.3f,"level":"{"error" if failed else "info"}","message":"request",'
                f'"request_id":"%s","method":"{method}","route":"{route}","status":{status},'
                '"ms":%.2f}\n'
            )
        self._series[key] = _Series(self._counters.new_row((method, route, status)), line)
        return self._series[key]
