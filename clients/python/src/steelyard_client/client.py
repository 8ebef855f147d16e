"""The everyday calls by name, and `request` for all others."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import IO, Any, Literal, Self, cast

import httpx

from steelyard_client.documents import Bank, Document, Job, NextItem, Session, SessionSummary, Test
from steelyard_client.errors import JobFailed, SteelyardError, WaitTimedOut
from steelyard_client.transport import Transport, path

File = bytes | str | PathLike[str]

_UPLOAD_TIMEOUT = 300.0


class Client:
    """One client can serve many threads.

    `timeout` is the longest silence within one attempt, in seconds. The pause before a retry starts
    near `backoff` and doubles. Other keywords go to `httpx.Client`, such as `verify` or `proxy`.
    """

    def __init__(
        self,
        url: str,
        key: str,
        *,
        timeout: float = 30.0,
        retries: int = 6,
        backoff: float = 0.25,
        sleep: Callable[[float], None] = time.sleep,
        **http_options: Any,
    ) -> None:
        key = key.strip()
        if not url.startswith(("http://", "https://")):
            raise ValueError(f"The URL must begin with http:// or https://, not {url!r}.")
        if not (key and key.isascii() and key.isprintable()):
            raise ValueError("The key is empty, or has characters that no key has.")
        headers = {"Authorization": f"Bearer {key}", **http_options.pop("headers", {})}
        http = httpx.Client(base_url=url, headers=headers, timeout=timeout, **http_options)
        self._transport = Transport(http, retries, backoff, sleep)
        self._upload_timeout = max(timeout, _UPLOAD_TIMEOUT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.http.close()

    def request(
        self,
        method: str,
        path: str,
        json: Any = None,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        repeatable: bool | None = None,
        **body: Any,
    ) -> Any:
        """Any call of the API. Returns its JSON, or None for a 204.

        After a lost reply only a `repeatable` request is sent again: by default a GET, PUT or
        DELETE without If-Match. Other keywords, such as `content` and `files`, go to httpx.
        """
        method, sent = method.upper(), httpx.Headers(headers)
        if repeatable is None:
            repeatable = method in ("GET", "PUT", "DELETE") and "If-Match" not in sent
        return self._transport.send(
            method, path, repeatable, _json, json=json, params=_query(params), headers=sent, **body
        )

    def pages(self, path: str, **params: Any) -> Iterator[Any]:
        """Every entry of a list. Pages are fetched as they are needed."""
        page = {"next": None}
        while True:
            page = self.request("GET", path, params={**params, "cursor": page["next"]})
            yield from cast(list[Any], page["items"])
            if page["next"] is None:
                return

    def download(
        self,
        path: str,
        into: IO[bytes],
        progress: Callable[[int], None] | None = None,
        **params: Any,
    ) -> None:
        """Stream into a file that can seek, as a retry begins again. `progress` gets the bytes."""
        start = into.tell()

        def receive(response: httpx.Response) -> None:
            into.seek(start)
            into.truncate()
            for chunk in response.iter_bytes():
                into.write(chunk)
                if progress:
                    progress(into.tell() - start)

        self._transport.send("GET", path, True, receive, params=_query(params))

    def put_bank(
        self,
        bank: str,
        items: Sequence[Mapping[str, Any]],
        *,
        force: bool = False,
        **settings: Any,
    ) -> Bank:
        """Create a bank, or make `items` its items. Discarding stored data needs `force`."""
        stored: Bank = self.request(
            "PUT",
            path("banks", bank),
            {**settings, "items": list(items)},
            params={"force": force or None},
            timeout=self._upload_timeout,
        )
        return stored

    def upload_bank(
        self,
        bank: str,
        file: File,
        *,
        parameters: File | None = None,
        add: bool = False,
        **options: Any,
    ) -> Document:
        """Upload a bank file, by its path or its bytes. With `add`, the bank's other items stay.

        `options` are such as `dry_run`, `force` and `dialect`. The answer lists what was skipped.
        """
        parts = {"file": file, "parameters": parameters}
        report: Document = self.request(
            "POST" if add else "PUT",
            path("banks", bank, "items") if add else path("banks", bank),
            params=options,
            files={name: (name, _read(part)) for name, part in parts.items() if part is not None},
            repeatable=True,
            timeout=self._upload_timeout,
        )
        return report

    def get_bank(self, bank: str) -> Bank:
        return cast(Bank, self.request("GET", path("banks", bank)))

    def items(self, bank: str, **params: Any) -> Iterator[Document]:
        return self.pages(path("banks", bank, "items"), **params)

    def define_test(self, test: str, design: Mapping[str, Any]) -> Test:
        return cast(Test, self.request("PUT", path("tests", test), dict(design)))

    def get_test(self, test: str) -> Test:
        return cast(Test, self.request("GET", path("tests", test)))

    def start_session(
        self,
        test: str,
        examinee: str | None = None,
        *,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Session:
        """`options` are such as `start`, `seed` and `group`. Retries make only one session."""
        session: Session = self.request(
            "POST",
            path("tests", test, "sessions"),
            {"examinee": examinee, **options},
            headers={"Idempotency-Key": idempotency_key or str(uuid.uuid4())},
            repeatable=True,
        )
        return session

    def get_session(self, session_id: str) -> Session:
        return cast(Session, self.request("GET", path("sessions", session_id)))

    def respond(
        self,
        session_id: str,
        item: NextItem,
        *,
        score: int | None = None,
        answer: str | float | Sequence[str] | None = None,
        skip: bool = False,
    ) -> Session:
        """Answer `item`, the session's `next_item`, by one of `score`, `answer` and `skip`."""
        body = {"item": item["id"], "position": item["position"], "answer": answer}
        body |= {"score": int(score) if isinstance(score, bool) else score, "skip": skip or None}
        given = {field: value for field, value in body.items() if value is not None}
        where = path("sessions", session_id, "responses")
        return cast(Session, self.request("POST", where, given, repeatable=True))

    def finish_session(self, session_id: str) -> Session:
        where = path("sessions", session_id, "finish")
        return cast(Session, self.request("POST", where, repeatable=True))

    def sessions(self, test: str, **params: Any) -> Iterator[SessionSummary]:
        return self.pages(path("tests", test, "sessions"), **params)

    def export(
        self, test: str, into: IO[bytes], kind: Literal["results", "responses"] = "results"
    ) -> None:
        """Write a CSV with a row for each session, or for each response."""
        self.download(path("tests", test, f"{kind}.csv"), into)

    def wait_for_job(
        self,
        job_id: str,
        *,
        timeout: float = 3_600.0,
        progress: Callable[[float], None] | None = None,
    ) -> Job:
        """The job once it has finished. Raises JobFailed or WaitTimedOut."""
        deadline, pause = time.monotonic() + timeout, 0.05
        while True:
            job: Job = self.request("GET", path("jobs", job_id))
            if progress:
                progress(job["progress"])
            if job["status"] == "finished":
                return job
            if job["status"] in ("failed", "cancelled"):
                raise JobFailed(job)
            if time.monotonic() >= deadline:
                raise WaitTimedOut(f"The job {job_id} is still {job['status']}.")
            self._transport.sleep(pause)
            pause = min(1.5 * pause, 2.0)


def _json(response: httpx.Response) -> Any:
    try:
        return response.json() if response.read() else None
    except ValueError:
        raise SteelyardError(f"The answer from {response.url} is not JSON.") from None


def _query(params: Mapping[str, Any] | None) -> dict[str, Any] | None:
    given = {name: value for name, value in (params or {}).items() if value not in (None, (), [])}
    return {n: ",".join(v) if isinstance(v, list | tuple) else v for n, v in given.items()} or None


def _read(file: File) -> bytes:
    return file if isinstance(file, bytes) else Path(file).read_bytes()
