"""Faults that a caller can act on. The API shows them as problems, the commands as one message."""

from collections.abc import Iterable
from typing import NamedTuple


def pointer_part(name: str) -> str:
    """A name as one step of a JSON pointer."""
    return name.replace("~", "~0").replace("/", "~1")


class SteelyardError(Exception):
    """Its message names the cause and is safe to show to the caller."""


class FieldError(NamedTuple):
    """`pointer` is a JSON pointer (`/items/3/b`), or a place in a file (`line 4`)."""

    pointer: str
    detail: str


class InvalidInput(SteelyardError, ValueError):
    """The input cannot be used. `errors` lists every bad field."""

    def __init__(self, message: str, errors: Iterable[FieldError] = ()) -> None:
        super().__init__(message)
        self.errors = list(errors)

    @classmethod
    def at(cls, pointer: str, detail: str) -> InvalidInput:
        return cls(detail, [FieldError(pointer, detail)])


class TooLarge(SteelyardError):
    """The input is past a stated limit of size."""


class Unauthorized(SteelyardError):
    """The credential is missing, wrong, expired or revoked."""


class Forbidden(SteelyardError):
    """The credential is good, but not for this."""


class NotFound(SteelyardError):
    """There is no such thing, at least for this tenant."""


class Conflict(SteelyardError):
    """The request is well formed but contradicts what is stored."""


class PreconditionFailed(SteelyardError):
    """The version that the caller meant to change is no longer the newest."""


class RetryableError(SteelyardError):
    """The same request may succeed after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 1.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(RetryableError):
    """The caller is past its rate and may try again shortly."""


class Unavailable(RetryableError):
    """The store cannot take the request now. Sending it again is safe."""
