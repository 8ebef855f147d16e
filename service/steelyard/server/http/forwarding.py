"""Relays one WSGI call over a socket, between an HTTP worker and its companion process.

The companion asks for the body piece by piece. A request that is unauthorized or too large is
therefore refused unread, and a slow client times out, exactly as in a single process.
"""

import io
import socket
import struct
from collections.abc import Buffer, Iterator
from contextlib import closing, suppress
from enum import IntEnum
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

import orjson
from gunicorn.http.errors import ParseException
from werkzeug.exceptions import ClientDisconnected, RequestTimeout
from werkzeug.wsgi import ClosingIterator

from steelyard.api import shortcuts
from steelyard.server.http.admission_queue import Gate
from steelyard.server.monitoring import logs

_FRAME_HEADER = struct.Struct("<BI")
_MAX_PAYLOAD_BYTES = 2**18


class _FrameType(IntEnum):
    REQUEST = 1
    READ = 2
    DATA = 3
    READ_TIMEOUT = 4
    READ_ERROR = 5
    RESPONSE = 6
    END = 7


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._reader = connection, connection.makefile("rb")

    def send(self, frame_type: _FrameType, payload: bytes = b"") -> None:
        self._socket.sendall(_FRAME_HEADER.pack(frame_type, len(payload)) + payload)

    def receive(self) -> tuple[int, bytes]:
        frame_type, size = _FRAME_HEADER.unpack(self._read_exactly(_FRAME_HEADER.size))
        return frame_type, self._read_exactly(size)

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def _read_exactly(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) < size:
            raise ConnectionResetError(f"The channel closed after {len(data)} of {size} bytes.")
        return data


def forward_request(channel: Channel, environ: WSGIEnvironment) -> dict[str, Any]:
    """Send the request, and return the response's `status`, `headers` and URL `rule`."""
    portable = {key: value for key, value in environ.items() if isinstance(value, str | bool)}
    channel.send(_FrameType.REQUEST, orjson.dumps([logs.request_id.get(), portable]))
    while True:
        frame_type, payload = channel.receive()
        if frame_type == _FrameType.RESPONSE:
            head: dict[str, Any] = orjson.loads(payload)
            return head
        try:
            reply = _FrameType.DATA, environ["wsgi.input"].read(int(payload))
        except RequestTimeout:
            reply = _FrameType.READ_TIMEOUT, b""
        except OSError, ParseException:
            reply = _FrameType.READ_ERROR, b""
        channel.send(*reply)


class ResponseBody:
    """A WSGI iterable. If the companion fails midway, iteration raises ConnectionError."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def __iter__(self) -> Iterator[bytes]:
        while (frame := self._channel.receive())[0] == _FrameType.DATA:
            yield frame[1]

    def close(self) -> None:
        self._channel.close()


class _RequestBody(io.RawIOBase):
    def __init__(self, channel: Channel, gate: Gate) -> None:
        self._channel, self._gate = channel, gate

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        self._gate.leave(self._channel)
        self._channel.send(_FrameType.READ, b"%d" % min(len(view), _MAX_PAYLOAD_BYTES))
        frame_type, data = self._channel.receive()
        self._gate.enter(self._channel)
        if frame_type == _FrameType.READ_TIMEOUT:
            raise RequestTimeout("The request's body came too slowly.")
        if frame_type == _FrameType.READ_ERROR:
            raise ClientDisconnected("The request's body is truncated or malformed.")
        view[: len(data)] = data
        return len(data)


def serve_request(app: WSGIApplication, connection: socket.socket, gate: Gate) -> None:
    """The companion's side. The worker closes the channel early if its client disconnects."""
    with closing(Channel(connection)) as channel, suppress(ConnectionError):
        request_id, environ = orjson.loads(channel.receive()[1])
        logs.request_id.set(request_id)
        environ["wsgi.input"] = io.BufferedReader(_RequestBody(channel, gate))

        def start_response(status: str, headers: list[tuple[str, str]], _: Any = None) -> None:
            gate.leave(channel)
            head = {"status": status, "headers": headers, "rule": shortcuts.get_rule(environ)}
            channel.send(_FrameType.RESPONSE, orjson.dumps(head))

        gate.enter(channel)
        try:
            body = app(environ, start_response)  # type: ignore[arg-type]
        finally:
            gate.leave(channel)
        with closing(ClosingIterator(body)) as chunks:
            for chunk in chunks:
                for start in range(0, len(chunk), _MAX_PAYLOAD_BYTES):
                    channel.send(_FrameType.DATA, chunk[start : start + _MAX_PAYLOAD_BYTES])
        channel.send(_FrameType.END)
