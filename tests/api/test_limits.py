"""Retry-After, and numbers too large to store."""

from dataclasses import replace

import pytest
from marshmallow import ValidationError, fields

from steelyard.api import declared_routes
from steelyard.schemas.base import Integer, Number, Schema
from tests.flows import make_bank, make_test, ok, pointers, start


@pytest.mark.parametrize("path", ["/v1/banks", "/v1/sessions/s1"])
def test_retry_after_is_the_rest_of_the_rate_window(api, service, clock, path):
    service.settings = replace(service.settings, rate_limit=1)
    clock.now = clock.now // 60 * 60 + 17.5
    ok(api.get("/v1/banks"))
    response = api.get(path)
    assert (response.status_code, response.headers["Retry-After"]) == (429, "43")
    clock.advance(42)
    assert api.get(path).headers["Retry-After"] == "1"
    clock.advance(1)
    ok(api.get("/v1/banks"))


def test_huge_integer_is_refused_and_a_64_bit_seed_is_accepted(api):
    make_bank(api)
    make_test(api)
    design = {"bank": "bank", "bank_version": 1e20}
    assert pointers(api.put("/v1/tests/other", json=design)) == ["/bank_version"]
    start(api, seed=2**64 - 1)


def iterate_numeric_fields(field):
    if isinstance(field, fields.Nested):
        for inner in field.schema.load_fields.values():
            yield from iterate_numeric_fields(inner)
    elif isinstance(field, fields.List):
        yield from iterate_numeric_fields(field.inner)
    elif isinstance(field, fields.Mapping):
        yield from iterate_numeric_fields(field.value_field)
    elif isinstance(field, fields.Number):
        yield field


def test_every_numeric_field_of_every_route_is_bounded():
    schemas = {schema for route in declared_routes() for schema in (route.body, route.query)}
    numeric = [f for s in schemas - {None} for f in iterate_numeric_fields(fields.Nested(s))]
    assert len(numeric) > 50
    for field in numeric:
        limit = 1e20 if isinstance(field, fields.Integer) else 1e308
        for value in (limit, -limit):
            with pytest.raises(ValidationError):
                field.deserialize(value)


def test_numbers_in_containers_are_bounded():
    class ExampleSchema(Schema):
        counts = fields.List(Integer())
        weights = fields.Dict(fields.String(), Number())

    errors = ExampleSchema().validate({"counts": [1, 1e20], "weights": {"a": 1, "b": -1e300}})
    assert (list(errors["counts"]), list(errors["weights"])) == ([1], ["b"])
