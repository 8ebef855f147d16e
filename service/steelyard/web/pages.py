"""What all pages share: templates, security headers, error pages and static files."""

import logging
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, Response, abort, current_app, request, url_for
from jinja2 import Environment, PackageLoader, StrictUndefined
from werkzeug.exceptions import HTTPException

from steelyard.api import problems
from steelyard.api.routing import HTML
from steelyard.app.service import Service
from steelyard.errors import InvalidInput, SteelyardError
from steelyard.store.keys import compute_digest
from steelyard.web import translations
from steelyard.web.answer_text import describe_key, format_page_number
from steelyard.web.item_language import detect_item_language, estimate_direction
from steelyard.web.item_text import rich

# No inline script or style, and nothing from another origin. Any site may frame the page.
POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self' data:",
    "media-src": "'self' blob:",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
}
PRIVATE = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

log = logging.getLogger(__name__)
assets = Blueprint("assets", __name__)
templates = Environment(
    loader=PackageLoader("steelyard.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    extensions=["jinja2.ext.i18n"],
)


def current_service() -> Service:
    service: Service = current_app.extensions["steelyard"]
    return service


def prefix() -> str:
    """The path under which a proxy serves the service, if any."""
    return request.script_root or urlsplit(current_service().settings.public_url).path


def link(endpoint: str, **values: Any) -> str:
    return prefix() + url_for(endpoint, **values).removeprefix(request.script_root)


def render(
    template: str, status: int = 200, policy: dict[str, str] | None = None, /, **context: Any
) -> Response:
    """`policy` adds to, or replaces, directives of the content security policy."""
    directives = "; ".join(map(" ".join, (POLICY | (policy or {})).items()))
    headers = {**PRIVATE, **problems.headers_for(status), "Content-Security-Policy": directives}
    body = templates.get_template(template).render(context)
    return Response(body, status, headers, content_type=HTML)


def see_other(location: str) -> Response:
    return Response(status=303, headers={**PRIVATE, "Location": location})


def blueprint(
    name: str, show: Callable[..., Response] = render, error_page: str = "error.html"
) -> Blueprint:
    """Routes whose faults are pages, not problem documents."""
    routes = Blueprint(name, __name__)

    def fault(error: Exception) -> Response:
        if isinstance(error, SteelyardError):
            status, detail = problems.kind_of(error)[0], str(error)
        elif isinstance(error, HTTPException):
            status, detail = error.code or 500, error.description or error.name
        else:
            log.error("Unhandled error", exc_info=error)
            status, detail = 500, "Something went wrong. The cause is in the service's log."
        errors = error.errors if isinstance(error, InvalidInput) else []
        page = show(error_page, status, status=status, detail=detail, errors=errors)
        return problems.add_retry_after(page, error)

    routes.register_error_handler(Exception, fault)
    return routes


@cache
def _static_files() -> dict[str, tuple[bytes, str]]:
    contents = {f.name: f.read_bytes() for f in (files("steelyard.web") / "static").iterdir()}
    return {name: (data, compute_digest(data)[:8]) for name, data in contents.items()}


def asset(name: str) -> str:
    """The address of a file in static/. It changes with the file, so browsers may keep it."""
    return link("assets.static_file", name=name, v=_static_files()[name][1])


@assets.get("/static/<name>")
def static_file(name: str) -> Response:
    data, version = _static_files().get(name) or abort(404)
    keep = "max-age=31536000, immutable" if request.args.get("v") == version else "no-cache"
    headers = {"Cache-Control": keep, "X-Content-Type-Options": "nosniff"}
    return Response(data, 200, headers, mimetype=_MEDIA_TYPES[name.rpartition(".")[2]])


def plain_number(value: float) -> str:
    """All the digits that a number has, with no `.0`."""
    return f"{value:.15g}".replace("-", "\N{MINUS SIGN}")


templates.globals.update(
    link=link,
    asset=asset,
    get_language=translations.get_language,
    get_direction=translations.get_direction,
    detect_item_language=detect_item_language,
    estimate_direction=estimate_direction,
    describe_key=describe_key,
)
templates.filters.update(
    rich=rich,
    plain_number=plain_number,
    format_number=format_page_number,
    format_duration=translations.format_duration,
    format_timestamp=translations.format_timestamp,
)
templates.install_gettext_callables(  # type: ignore[attr-defined]
    translations.gettext, translations.ngettext, newstyle=True
)
