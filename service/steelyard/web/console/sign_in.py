"""Signing in and out."""

import re

from flask import Response, request

from steelyard.app.auth import console_login
from steelyard.errors import Forbidden, Unauthorized
from steelyard.web.console.frame import COOKIE, routes, set_cookie, show, show_again
from steelyard.web.pages import current_service, link, see_other


def _destination() -> str:
    """Only a page of the console, so that a link to the form cannot lead elsewhere."""
    home, asked = link(".overview"), request.values.get("next", "")
    return asked if re.fullmatch(rf"{re.escape(home)}/[!-~]*", asked) else home


@routes.get("/console/sign-in")
def sign_in_form() -> Response:
    return show("sign_in.html", next=_destination())


@routes.post("/console/sign-in")
def sign_in() -> Response:
    try:
        cookie = console_login.sign_in(current_service(), request.form.get("key", "").strip())
    except (Unauthorized, Forbidden) as fault:
        return show_again("sign_in.html", fault, next=_destination())
    console_login.sign_out(current_service(), request.cookies[COOKIE])
    response = see_other(_destination())
    set_cookie(response, cookie)
    return response


@routes.post("/console/sign-out")
def sign_out() -> Response:
    console_login.sign_out(current_service(), request.cookies[COOKIE])
    return see_other(link(".sign_in_form"))
