"""What can go wrong, as one class for each way to react."""

from typing import Any, NamedTuple

from steelyard_client.documents import Job


class SteelyardError(Exception):
    """Every error of this package."""


class ConnectionFailed(SteelyardError):
    """No answer came, after every safe retry. The request may or may not have taken effect."""


class FieldError(NamedTuple):
    pointer: str
    detail: str


class Problem(SteelyardError):
    """The service refused the request. `document` is its RFC 9457 problem."""

    def __init__(self, status: int, document: dict[str, Any]) -> None:
        super().__init__(status, document)
        self.status = status
        self.document = document
        self.errors = [FieldError(e["pointer"], e["detail"]) for e in document.get("errors", ())]

    def __str__(self) -> str:
        return str(self.document["detail"])


class Unauthorized(Problem):
    """401: the key is missing, wrong or revoked."""


class Forbidden(Problem):
    """403: the key lacks the scope."""


class NotFound(Problem):
    """404."""


class Conflict(Problem):
    """409: for an answer, read the session again to see what is pending."""


class PreconditionFailed(Problem):
    """412: someone else has made a newer version."""


class TooLarge(Problem):
    """413."""


class InvalidInput(Problem):
    """422: `errors` lists every bad field."""


class RateLimited(Problem):
    """429, after every retry."""


class Unavailable(Problem):
    """502, 503 or 504, after every safe retry."""


PROBLEMS: dict[int, type[Problem]] = {
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    412: PreconditionFailed,
    413: TooLarge,
    422: InvalidInput,
    429: RateLimited,
    **dict.fromkeys((502, 503, 504), Unavailable),
}


class JobFailed(SteelyardError):
    """The job failed or was cancelled."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        return self.job["error"]["detail"] if self.job["error"] else "The job was cancelled."


class WaitTimedOut(SteelyardError):
    """The job is still going."""


class BadSignature(SteelyardError):
    """A webhook's request is not from the service, or is too old."""
