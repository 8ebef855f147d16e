"""LTI logins and error pages through the shipped nginx configuration, on loopback."""

import socket
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests.flows import ok
from tests.harness import free_port, require, wait_until
from tests.harness.server import ROOT


@contextmanager
def run_proxy(directory, upstream_port):
    port, upstream = free_port(), f"127.0.0.1:{upstream_port}"
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    replacements = {
        "/tmp/": f"{directory}/",
        "api-1:8000": upstream,
        "api-2:8000": upstream,
        "listen 8080": f"listen 127.0.0.1:{port}",
        "http {": "http {" + "".join(f"{kind}_temp_path {directory}/{kind};" for kind in kinds),
    }
    configuration = (ROOT / "docker" / "nginx.conf").read_text()
    for old, new in replacements.items():
        assert old in configuration
        configuration = configuration.replace(old, new)
    (directory / "nginx.conf").write_text(configuration)
    command = [require("nginx"), "-e", "stderr", "-c", directory / "nginx.conf"]
    with (
        subprocess.Popen(command) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        try:
            wait_until(lambda: client.get("/healthz"), ignoring=httpx.TransportError)
            yield client
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def proxy(server, tmp_path_factory):
    with run_proxy(tmp_path_factory.mktemp("nginx"), server.port) as client:
        yield client


def test_player_page_refreshes_while_no_replica_responds(tmp_path):
    with socket.socket() as upstream:
        upstream.bind(("127.0.0.1", 0))  # it does not listen, so connections are refused
        with run_proxy(tmp_path, upstream.getsockname()[1]) as client:
            for method in ("GET", "POST"):
                page = client.request(method, "/play/x.y")
                assert (page.status_code, page.headers["Content-Type"]) == (503, "text/html")
                assert '<meta http-equiv="refresh" content="1">' in page.text
            problem = client.get("/v1/banks")
            assert (problem.json()["status"], problem.headers["Retry-After"]) == (503, "1")


@pytest.mark.parametrize(
    ("method", "hint_length"), [("GET", 1_400), ("GET", 3_400), ("GET", 7_000), ("POST", 15_000)]
)
def test_long_login_hint_keeps_the_replicas_available(server, proxy, method, hint_length):
    # The platform is never contacted: the test stops at the redirect.
    urls = dict.fromkeys(("authorization_url", "token_url", "keys_url"), str(proxy.base_url))
    registration = {"issuer": "proxy-test", "client_id": "1", **urls}
    ok(server.client.put("/v1/lti/platforms/proxy", json=registration))
    login = {"iss": "proxy-test", "login_hint": "4", "lti_message_hint": "x" * hint_length}
    for _ in range(2):
        parameters = {"params" if method == "GET" else "data": login}
        response = proxy.request(method, "/lti/default/login", **parameters)
        assert response.status_code in (200, 303)
        assert login["lti_message_hint"] in response.headers.get("Location", response.text)
        # Within nginx's default buffer, for operators who bring their own proxy.
        assert sum(len(name) + len(value) + 4 for name, value in response.headers.raw) < 4_000
    assert proxy.get("/healthz").status_code == 200
