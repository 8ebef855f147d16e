"""Lists come a page at a time. A cursor is one number, or two joined by a hyphen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class Page:
    items: list[dict[str, Any]]
    next: str | None


def offset(cursor: str | None) -> int:
    return int((cursor or "0").partition("-")[0])


def paged[T](
    values: Sequence[T], cursor: str | None, limit: int, view: Callable[[T], dict[str, Any]]
) -> Page:
    start = offset(cursor)
    end = start + limit
    return Page(
        [view(value) for value in values[start:end]], str(end) if end < len(values) else None
    )
