"""Clients that are slow or send too much, against the shared service."""

import socket
from contextlib import ExitStack

import psutil


def connect(server, request):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(request.replace("KEY", server.admin_key).encode())
    return connection


def test_slow_requests_are_refused_while_others_carry_on(server):
    head = "POST /v1/tests/demo/sessions HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer KEY\r\n"
    with ExitStack() as stack:
        unfinished = [head, f"{head}Content-Length: 100\r\n\r\n{{"] * 100
        stalled = [stack.enter_context(connect(server, request)) for request in unfinished]
        idle = stack.enter_context(connect(server, ""))
        assert server.client.post("/v1/tests/demo/sessions").status_code == 201
        assert {connection.recv(12) for connection in stalled} == {b"HTTP/1.1 408"}
        idle.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
        assert idle.recv(12) == b"HTTP/1.1 200"


def test_oversized_and_nested_requests_are_refused_without_being_held(server):
    def megabytes():
        return sum(psutil.Process(pid).memory_info().rss for pid in server.api_workers()) / 2**20

    path, before = "/v1/tests/demo/sessions", megabytes()
    assert server.client.post(path, content=b" " * 60_000_000).status_code == 413
    assert server.client.post(path, content=(b" " * 2**20 for _ in range(60))).status_code == 413
    assert server.client.post(path, content=b"[" * 200_000).status_code == 422
    assert server.client.get("/healthz", headers={"Cookie": "x" * 20_000}).status_code == 431
    announced = "PUT /v1/banks/x HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer KEY\r\n"
    with connect(server, f"{announced}Content-Length: {10**11}\r\n\r\n") as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert megabytes() - before < 30
    assert server.client.post(path).status_code == 201
