"""The client credentials grant of RFC 6749, with its own form of errors."""

from typing import Any
from urllib.parse import parse_qsl, unquote_plus

from flask import Blueprint, Response, request

from steelyard.api.routing import SMALL_BODY, json_response, read_body
from steelyard.app.auth import oauth
from steelyard.app.service import Service
from steelyard.errors import Forbidden, Unauthorized


def blueprint(service: Service) -> Blueprint:
    routes = Blueprint("oauth", __name__)

    @routes.post("/oauth/token")
    def token() -> Response:
        form = dict(parse_qsl(read_body(request.environ, SMALL_BODY).decode(errors="replace")))
        if "grant_type" not in form:
            return _refusal("invalid_request", "Send a form with grant_type=client_credentials.")
        if form["grant_type"] != "client_credentials":
            return _refusal("unsupported_grant_type", "The only grant is client_credentials.")
        try:
            return _answer(_grant(service, form), 200)
        except Unauthorized as error:
            response = _refusal("invalid_client", str(error), 401)
            response.headers["WWW-Authenticate"] = 'Basic realm="Steelyard"'
            return response
        except Forbidden as error:
            return _refusal("invalid_scope", str(error))

    return routes


def _grant(service: Service, form: dict[str, str]) -> dict[str, Any]:
    scopes, basic = form.get("scope", "").split(), request.authorization
    if basic is not None and basic.type == "basic":
        # The RFC has both parts form-encoded first. Many clients, curl among them, do not.
        client_id, secret = unquote_plus(basic.username or ""), basic.password or ""
        try:
            return oauth.issue(service, client_id, unquote_plus(secret), scopes)
        except Unauthorized:
            return oauth.issue(service, client_id, secret, scopes)
    if "client_secret" not in form:
        raise Unauthorized("Send a key's id and secret, by HTTP Basic or in the form.")
    return oauth.issue(service, form.get("client_id", ""), form["client_secret"], scopes)


def _refusal(error: str, description: str, status: int = 400) -> Response:
    return _answer({"error": error, "error_description": description}, status)


def _answer(document: dict[str, Any], status: int) -> Response:
    response = json_response(document, status)
    response.headers.update({"Cache-Control": "no-store", "Pragma": "no-cache"})
    return response
