"""Tests."""

from typing import Any

from steelyard.api.routing import CSV, Call, download, new_name, route
from steelyard.app.designs import definitions
from steelyard.app.results import deletion, exports
from steelyard.schemas.common import ForceQuerySchema, PageQuerySchema, page_of
from steelyard.schemas.designs import DesignSchema, ExposureSchema, TestSchema


@route("GET", "/v1/tests", query=PageQuerySchema, response=page_of(TestSchema))
def list_tests(call: Call) -> Any:
    """List tests."""
    return definitions.page(call.service, call.tenant, **call.query)


@route("PUT", "/v1/tests/{test}", body=DesignSchema, response=TestSchema, headers=["If-Match"])
def define_test(call: Call, test: str) -> Any:
    """Define a test, or make a new version of it.

    A design that its bank cannot meet is refused. Running sessions keep their version.
    """
    return definitions.define(
        call.service, call.caller, new_name(test), call.body, call.expected_version
    )


@route("GET", "/v1/tests/{test}", response=TestSchema)
def get_test(call: Call, test: str) -> Any:
    """Read a test."""
    return definitions.get(call.service, call.tenant, test)


@route("DELETE", "/v1/tests/{test}", query=ForceQuerySchema, status=204)
def delete_test(call: Call, test: str) -> None:
    """Delete a test. One that has sessions needs force=true."""
    deletion.delete_test(call.service, call.caller, test, **call.query)


@route("GET", "/v1/tests/{test}/exposure", response=ExposureSchema)
def get_exposure(call: Call, test: str) -> Any:
    """How often each item was given, and how often the cap had to give way."""
    return definitions.exposure(call.service, call.tenant, test)


@route("GET", "/v1/tests/{test}/results.csv", produces=[CSV])
def export_results(call: Call, test: str) -> Any:
    """Export one row per session."""
    return download(exports.results(call.service, call.tenant, test), CSV, f"{test}-results.csv")


@route("GET", "/v1/tests/{test}/responses.csv", produces=[CSV])
def export_responses(call: Call, test: str) -> Any:
    """Export one row per response."""
    rows = exports.responses(call.service, call.tenant, test)
    return download(rows, CSV, f"{test}-responses.csv")
