"""Sending a request, and sending it again only when that cannot do anything twice."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote

import httpx

from steelyard_client.errors import PROBLEMS, ConnectionFailed, Problem, RateLimited, SteelyardError

LONGEST_BACKOFF = 8.0
LONGEST_RETRY_AFTER = 60.0
# Seconds that a request may wait out rate limits before each further 429 uses up a retry.
RATE_LIMIT_BUDGET = 120.0

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


def path(*parts: str) -> str:
    """`path("banks", bank, "items", item)` is `/v1/banks/...`, with each part escaped."""
    if any(part in ("", ".", "..") for part in parts):
        raise ValueError(f"An empty name, . or .. cannot be part of a path: {parts}")
    return "/v1/" + "/".join(quote(part, safe="") for part in parts)


class Transport:
    def __init__(
        self, http: httpx.Client, retries: int, backoff: float, sleep: Callable[[float], None]
    ) -> None:
        self.http = http
        self.retries = retries
        self.backoff = backoff
        self.sleep = sleep

    def send[T](
        self,
        method: str,
        url: str,
        repeatable: bool,
        receive: Callable[[httpx.Response], T],
        **request: Any,
    ) -> T | None:
        """None stands for a DELETE that finds its own earlier attempt has worked."""
        attempt, may_have_run, rate_limit_wait = 0, False, 0.0
        while True:
            failure: SteelyardError
            asked_wait = 0.0
            try:
                with self.http.stream(method, url, **request) as response:
                    if response.is_success:
                        return receive(response)
                    failure, status = _problem(response), response.status_code
            except httpx.RequestError as error:
                cause = str(error) or type(error).__name__
                failure = ConnectionFailed(f"No answer from {self.http.base_url}: {cause}")
                failure.__cause__ = error
                unsure = not isinstance(error, _NEVER_SENT)
            else:
                if status == 404 and method == "DELETE" and may_have_run:
                    return None
                if status not in (429, 502, 503, 504):
                    raise failure
                unsure, asked_wait = status != 429, _retry_after(response)
            hopeless = attempt == self.retries or asked_wait > LONGEST_RETRY_AFTER
            if hopeless or (unsure and not repeatable):
                raise failure
            backoff = min(self.backoff * 2**attempt, LONGEST_BACKOFF)
            self.sleep(asked_wait + backoff * random.uniform(0.5, 1))
            may_have_run = may_have_run or unsure
            is_rate_limited = isinstance(failure, RateLimited) and asked_wait > 0
            rate_limit_wait += max(asked_wait, 1) if is_rate_limited else 0
            if not is_rate_limited or rate_limit_wait > RATE_LIMIT_BUDGET:
                attempt += 1


def _problem(response: httpx.Response) -> Problem:
    status = response.status_code
    document = {"detail": f"The server answered {status} {response.reason_phrase}."}
    if response.is_redirect:
        document["detail"] += f" Use the address it names: {response.headers.get('location')}"
    # A proxy in between answers in a form of its own.
    if response.headers.get("content-type", "").startswith("application/problem+json"):
        response.read()
        with suppress(ValueError, TypeError):
            document |= response.json()
    return PROBLEMS.get(status, Problem)(status, document)


def _retry_after(response: httpx.Response) -> float:
    text: str = response.headers.get("retry-after", "0")
    try:
        wait = (
            int(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time()
        )
    except ValueError:
        return 0.0
    return max(wait, 0.0)
