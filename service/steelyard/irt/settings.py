"""Validation of the keys in a settings dictionary, so that a misspelt key is never ignored."""

from collections.abc import Collection, Iterable
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from steelyard.errors import InvalidInput


def list_field_names(record_type: Any) -> list[str]:
    return [field.name for field in fields(record_type) if not field.metadata.get("derived")]


def check_choice(pointer: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        matches = get_close_matches(str(value), choices, 1)
        hint = f"Did you mean {matches[0]!r}?" if matches else f"Use one of: {', '.join(choices)}."
        raise InvalidInput.at(pointer, f"{pointer}: {value!r} is unknown. {hint}")


def check_names(pointer: str, names: Iterable[str], known_names: Collection[str]) -> None:
    for name in names:
        check_choice(f"{pointer}/{name}", name, known_names)
