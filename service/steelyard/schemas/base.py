"""Strict field types, and loading that names every bad field at once."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar

import marshmallow
from marshmallow import fields, validate

from steelyard.errors import FieldError, InvalidInput, pointer_part

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._~-]{0,99}$"
# The largest integer that every JSON parser, Lua and float64 represent exactly (RFC 7493).
MAX_MAGNITUDE = 2**53 - 1


class Schema(marshmallow.Schema):
    """Refuses unknown fields, since a misspelt rule must not pass as an absent one."""

    error_messages: ClassVar[dict[str, str]] = {"type": "Must be a JSON object."}  # type: ignore[misc]

    def on_bind_field(self, field_name: str, field_obj: fields.Field[Any]) -> None:
        _bound_numbers(field_obj)


def _bound_numbers(field: fields.Field[Any] | None) -> None:
    """Limit a numeric field, or those in a container, on each side that has no bound of its own."""
    if isinstance(field, fields.List):
        _bound_numbers(field.inner)
    elif isinstance(field, fields.Mapping):
        _bound_numbers(field.value_field)
    elif isinstance(field, fields.Number):
        ranges = [check for check in field.validators if isinstance(check, validate.Range)]
        low = -math.inf if any(check.min is not None for check in ranges) else -MAX_MAGNITUDE
        high = math.inf if any(check.max is not None for check in ranges) else MAX_MAGNITUDE
        if (low, high) != (-math.inf, math.inf):
            # Schema instances share the declared list, so it is replaced and not appended to.
            field.validators = [*field.validators, partial(_check_magnitude, low, high)]


def _check_magnitude(low: float, high: float, value: float) -> None:
    if not low <= value <= high:
        raise marshmallow.ValidationError(f"Must be within {MAX_MAGNITUDE} of 0, not {value}.")


class Number(fields.Float):
    """A finite JSON number: not text, and not true or false."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.make_error("invalid")
        if type(value) is float and math.isfinite(value):
            return value
        return super()._deserialize(value, attr, data, **kwargs)


class Integer(fields.Integer):
    """A whole JSON number. `1.0` is one, as many languages cannot write it otherwise."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> int:
        if type(value) is int:
            return value
        if isinstance(value, float) and value.is_integer():
            return int(value)
        raise self.make_error("invalid")


class Boolean(fields.Boolean):
    """JSON true or false, and nothing that merely looks like them."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> bool:
        if isinstance(value, bool):
            return value
        raise self.make_error("invalid")


class Pattern(validate.Regexp):
    """Matches the whole text: Python's `$` alone would let a final line break through."""

    def __call__(self, value: Any) -> Any:
        if self.regex.fullmatch(value) is None:
            raise marshmallow.ValidationError(self.error)
        return value


valid_name = Pattern(
    NAME_PATTERN,
    error="Use 1 to 100 letters, digits and . _ ~ -, starting with a letter or digit.",
)
valid_label = Pattern(
    r"^[^\x00-\x1f\x7f]{1,255}$", error="Use 1 to 255 characters, with no control characters."
)


def name(**options: Any) -> fields.String:
    """The URL-safe name of a bank, a test, a predictor or a tenant."""
    return fields.String(validate=valid_name, **options)


def label(**options: Any) -> fields.String:
    """The user's own short text, kept as typed: an item id, an examinee, a tag."""
    return fields.String(validate=valid_label, **options)


def doc(description: str) -> dict[str, Any]:
    """A field's `metadata`, for the OpenAPI document."""
    return {"description": description}


def load(schema: marshmallow.Schema, data: Any, pointer: str = "") -> Any:
    try:
        return schema.load(data)
    except marshmallow.ValidationError as error:
        raise invalid(list(field_errors(error.messages, pointer))) from None


def invalid(errors: list[FieldError]) -> InvalidInput:
    first = f"{errors[0].pointer or 'The body'}: {errors[0].detail}"
    more = f" ({len(errors) - 1} more listed)" if len(errors) > 1 else ""
    return InvalidInput(first + more, errors)


def field_errors(messages: Any, pointer: str = "") -> Iterator[FieldError]:
    """Flatten marshmallow's nested messages to JSON pointers."""
    if isinstance(messages, Mapping):
        for key, inner in messages.items():
            step = pointer_part(str(key))
            yield from field_errors(inner, pointer if key == "_schema" else f"{pointer}/{step}")
    elif isinstance(messages, list):
        for inner in messages:
            yield from field_errors(inner, pointer)
    else:
        yield FieldError(pointer, str(messages))
