"""A loopback HTTP server that records what it is sent and answers as a test says."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Received(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


def reply(status=200, body=b"", **headers):
    """The bytes of a whole answer. Underscores in the headers' names stand for hyphens."""
    lines = [f"HTTP/1.1 {status} Status", f"Content-Length: {len(body)}"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + body


class Broken(NamedTuple):
    """Send these chunks, then hang up."""

    chunks: object = ()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.command, self.path, headers, body)
        self.server.requests.append(request)
        answer = self.server.respond(request)
        self.close_connection |= isinstance(answer, Broken)
        for chunk in answer.chunks if isinstance(answer, Broken) else [answer]:
            self.wfile.write(chunk)

    do_GET = do_POST = do_PUT = do_DELETE = answer  # noqa: N815


class Receiver(ThreadingHTTPServer):
    """`respond` maps a request to `reply(...)` or `Broken(...)`. `closing` is set at the end."""

    request_queue_size = 64

    def __init__(self, respond=lambda request: reply(204), tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.respond, self.requests, self.closing = respond, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.connections = 0

    def process_request(self, request, client_address):
        self.connections += 1
        super().process_request(request, client_address)

    def handle_error(self, request, client_address):
        """Senders hang up on purpose in these tests."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
