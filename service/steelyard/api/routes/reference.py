"""This reference."""

from functools import cache
from importlib.resources import files
from typing import Any

from flask import Response, render_template_string

from steelyard.api.routing import HTML, Call, route

YAML = "application/yaml"


@route("GET", "/openapi.yaml", access="public", produces=[YAML])
def get_openapi(call: Call) -> Any:
    """The OpenAPI document."""
    from steelyard.api import openapi

    return Response(openapi.as_yaml(), content_type=YAML)


@route("GET", "/docs", access="public", produces=[HTML])
def get_reference(call: Call) -> Any:
    """The API reference as a page, which loads nothing else."""
    policy = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
    return Response(_reference_page(), headers=policy, content_type=HTML)


@cache
def _reference_page() -> str:
    from steelyard.api import openapi

    document = openapi.document()
    areas: dict[str, list[Any]] = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            areas.setdefault(operation["tags"][0], []).append((method, path, operation))
    template = (files("steelyard.api") / "templates" / "reference.html").read_text("utf-8")
    return render_template_string(template, document=document, areas=dict(sorted(areas.items())))
