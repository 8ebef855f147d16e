"""What every console page goes through: sign-in, the check of forms, and the page's frame."""

import hmac
from typing import Any

from flask import Response, g, request

from steelyard.api import problems
from steelyard.api.routing import LARGE_BODY, SMALL_BODY
from steelyard.app.auth import console_login
from steelyard.app.caller import Caller
from steelyard.app.service import Service
from steelyard.errors import Forbidden, InvalidInput, SteelyardError
from steelyard.schemas.base import load
from steelyard.schemas.common import PageQuerySchema
from steelyard.web import pages
from steelyard.web.pages import current_service, link, see_other

COOKIE = "steelyard_console"
PAGE_SIZE = 50

_OPEN_TO_ALL = ("console.sign_in_form", "console.sign_in")
_PAGE_QUERY = PageQuerySchema()


def show(template: str, status: int = 200, /, **context: Any) -> Response:
    """A page that no site may frame. A stranger gets a cookie too, for the sign-in form."""
    cookie = request.cookies.get(COOKIE) or console_login.new_cookie()
    frame = {"who": g.get("caller"), "form_token": _form_token(cookie), "fault": None}
    policy = {"frame-ancestors": "'none'"}
    response = pages.render(f"console/{template}", status, policy, **frame | context)
    # A form posted from another site comes without the cookie, and must not replace it.
    if COOKIE not in request.cookies and request.method == "GET":
        set_cookie(response, cookie)
    return response


def show_again(template: str, fault: SteelyardError, /, **context: Any) -> Response:
    """A form as it was filled in, with what was wrong."""
    errors = fault.errors if isinstance(fault, InvalidInput) else []
    shown = {"detail": str(fault), "errors": [error._asdict() for error in errors]}
    response = show(template, problems.kind_of(fault)[0], fault=shown, **context)
    return problems.add_retry_after(response, fault)


def set_cookie(response: Response, cookie: str) -> None:
    secure = request.is_secure or current_service().settings.public_url.startswith("https:")
    path = link("console.overview")
    response.set_cookie(COOKIE, cookie, path=path, secure=secure, httponly=True, samesite="Lax")


def signed_in() -> tuple[Service, Caller]:
    return current_service(), g.caller


def paging() -> dict[str, Any]:
    asked = {name: value for name, value in request.args.items() if name == "cursor"}
    return {"cursor": load(_PAGE_QUERY, asked)["cursor"], "limit": PAGE_SIZE}


def _form_token(cookie: str) -> str:
    return hmac.new(cookie.encode(), b"form", "sha256").hexdigest()


routes = pages.blueprint("console", show)


@routes.before_request
def admit() -> Response | None:
    cookie = request.cookies.get(COOKIE, "")
    posted = request.method == "POST"
    if request.endpoint not in _OPEN_TO_ALL:
        g.caller = console_login.caller_of(current_service(), cookie) if cookie else None
        if g.caller is None:
            back = None if posted else pages.prefix() + request.full_path.removesuffix("?")
            return see_other(link("console.sign_in_form", next=back))
    if posted:
        request.max_content_length = (
            LARGE_BODY if request.endpoint == "console.upload" else SMALL_BODY
        )
        # Another port or subdomain can plant a cookie, but cannot forge the browser's own header.
        foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
        token = request.form.get("form_token", "").encode()
        if foreign or not cookie or not hmac.compare_digest(token, _form_token(cookie).encode()):
            raise Forbidden("This form is out of date or came from another site. Load it again.")
    return None


@routes.after_request
def keep_private(response: Response) -> Response:
    """Downloads too, which a proxy might otherwise cache for their file endings."""
    response.headers.update(pages.PRIVATE)
    return response


def _fixed(value: float | None, decimals: int = 2) -> str:
    if value is None:
        return ""
    return f"{value:z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")


pages.templates.filters.update(fixed=_fixed)
