"""Answers are nearly all of the traffic, so they go around Flask's request and response objects.

Those cost a sixth of an answer. The route's view is the same either way, and its faults still go
to Flask's error handlers.
"""

import re
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from flask import Flask

RULE = "steelyard.rule"

_PLAIN_PARAMETER = r"(?P<\1>[A-Za-z0-9_.~-]+)"


def get_rule(environ: WSGIEnvironment) -> str:
    """Return the URL rule that the request matched, or an empty string."""
    rule = environ.get(RULE) or getattr(environ.get("werkzeug.request"), "url_rule", None)
    return str(rule or "")


class Shortcuts:
    def __init__(self, app: Flask) -> None:
        self._app = app
        self._flask = app.wsgi_app
        self._routes: list[tuple[re.Pattern[str], str, Callable[..., Any], str]] = []
        app.extensions["shortcuts"] = self
        app.wsgi_app = self  # type: ignore[method-assign]

    def add(self, rule: str, act: Callable[..., Any], status: int) -> None:
        """For a POST rule that Flask has too. `act(environ, **parameters)` gives the document."""
        pattern = re.compile(re.sub(r"<(\w+)>", _PLAIN_PARAMETER, re.escape(rule)))
        self._routes.append((pattern, rule, act, f"{status} {HTTPStatus(status).phrase}"))

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        for pattern, rule, act, status in self._routes:
            if environ["REQUEST_METHOD"] == "POST" and (
                found := pattern.fullmatch(environ["PATH_INFO"])
            ):
                environ[RULE] = rule
                try:
                    body = orjson.dumps(act(environ, **found.groupdict()))
                except Exception as error:
                    with self._app.request_context(environ):
                        response = self._app.make_response(self._app.handle_user_exception(error))
                    return response(environ, start_response)
                headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
                start_response(status, headers)
                return [body]
        return self._flask(environ, start_response)
