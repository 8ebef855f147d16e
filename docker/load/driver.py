"""A light driver for plain HTTP, for when Locust would take the cores that the service needs."""

import asyncio
import heapq
import re
from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic
from urllib.parse import urlsplit

import orjson

from docker.load.exam import Exam, Examinee, Request

HANG = 15.0
RETRY_PAUSE = 0.1
_LENGTH = re.compile(rb"(?i)content-length: *(\d+)")

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass
class Tally:
    """An answer's seconds run from when it was due, so queueing and retries count."""

    answers: array[float] = field(default_factory=lambda: array("f"))
    failures: Counter[str] = field(default_factory=Counter)
    slowest_failure: float = 0.0
    began: float = field(default_factory=monotonic)


class Driver:
    """Shares a bounded number of kept-alive connections among examinees, as a proxy would."""

    def __init__(self, exam: Exam, connections: int) -> None:
        self.exam = exam
        self.tally = Tally()
        self._address = urlsplit(exam.url)
        self._idle: asyncio.Queue[Connection | None] = asyncio.Queue()
        for _ in range(connections):
            self._idle.put_nowait(None)
        self._headers = (
            f"Host: {self._address.netloc}\r\nAuthorization: Bearer {exam.key}\r\n"
            "Content-Type: application/json\r\n"
        )

    async def send(self, request: Request) -> bytes:
        """Send it until it is acknowledged."""
        while (body := await self._attempt(request)) is None:
            await asyncio.sleep(RETRY_PAUSE)
        return body

    async def step(self, examinee: Examinee, due: float | None = None) -> None:
        due, request = due or monotonic(), examinee.request
        body = await self.send(request)
        if request.kind == "answer":
            self.tally.answers.append(monotonic() - due)
        examinee.accept(orjson.loads(body))

    async def paced(
        self, examinees: list[Examinee], think: float, until: Callable[[], bool]
    ) -> None:
        """Each answers every `think` seconds, whether or not the service keeps up."""
        began = monotonic()
        turns = [(began + self.exam.random.uniform(0, think), n) for n in range(len(examinees))]
        heapq.heapify(turns)

        async def take_turn(due: float, number: int) -> None:
            await self.step(examinees[number], due)
            if not examinees[number].session:
                await self.step(examinees[number])
            heapq.heappush(turns, (due + think, number))

        async with asyncio.TaskGroup() as group:
            while not until():
                now = monotonic()
                while turns and turns[0][0] <= now:
                    group.create_task(take_turn(*heapq.heappop(turns)))
                await asyncio.sleep(0.001)

    async def repeat(self, examinee: Examinee, until: Callable[[], bool], pause: float) -> None:
        while not until():
            await self.step(examinee)
            await asyncio.sleep(pause)

    def close(self) -> None:
        while not self._idle.empty():
            if connection := self._idle.get_nowait():
                connection[1].close()

    async def _attempt(self, request: Request) -> bytes | None:
        connection, sent = await self._idle.get(), monotonic()
        reusable = False
        try:
            async with asyncio.timeout(HANG):
                # As any client does, pass over a connection that was closed while it was idle.
                if connection and connection[0].at_eof():
                    connection[1].close()
                    connection = None
                connection = connection or await asyncio.open_connection(
                    self._address.hostname, self._address.port
                )
                head, body = await self._exchange(connection, request)
            outcome, reusable = head[9:12].decode(), b"Connection: close" not in head
        except TimeoutError:
            outcome = "hang"
        except OSError, EOFError:
            outcome = "disconnected"
        finally:
            if connection and not reusable:
                connection[1].close()
            self._idle.put_nowait(connection if reusable else None)
        if outcome.startswith("2"):
            return body
        if outcome.startswith("4"):
            # Only a lost or doubled write makes the service disagree with an examinee.
            raise AssertionError(f"{request.path} {request.body!r} was refused: {body!r}")
        self.tally.failures[outcome] += 1
        self.tally.slowest_failure = max(self.tally.slowest_failure, monotonic() - sent)
        return None

    async def _exchange(self, connection: Connection, request: Request) -> tuple[bytes, bytes]:
        reader, writer = connection
        headers = self._headers + "".join(f"{k}: {v}\r\n" for k, v in request.headers.items())
        lines = f"POST {request.path} HTTP/1.1\r\n{headers}Content-Length: {len(request.body)}"
        writer.write(lines.encode() + b"\r\n\r\n" + request.body)
        head = await reader.readuntil(b"\r\n\r\n")
        length = _LENGTH.search(head)
        return head, await reader.readexactly(int(length[1]) if length else 0)
