"""openapi.yaml is current, and the running service keeps to it."""

import re
import socket
import subprocess
import sys
import threading
from pathlib import Path

from werkzeug.serving import make_server

from steelyard.api import openapi
from steelyard.app.events import http_client
from tests.datasets import ROOT
from tests.flows import choice_items, make_bank, make_test, start, take
from tests.harness import Server
from tests.inprocess import ADMIN_KEY

TAKES_ADDRESSES = "^/v1/(webhooks|lti)"
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


def test_the_committed_document_is_current():
    assert (ROOT / "openapi.yaml").read_text() == openapi.as_yaml(), "Run `make openapi`."


def test_the_reference_page_shows_every_operation_and_loads_nothing(api):
    page = api.get("/docs").text
    for path, operations in openapi.document()["paths"].items():
        assert all(f"{method.upper()} {path}<" in page for method in operations)
    assert not re.search(r"<script|<link|src=", page)
    assert set(re.findall(r'href="#([^"]+)', page)) <= set(re.findall(r'id="([^"]+)', page))


def test_generated_requests_meet_no_server_error_and_no_undocumented_answer(tmp_path):
    """Paths name real things, so requests get past the 404s. Deletions come last."""
    with Server(workers=1) as server:
        api = server.client
        make_bank(api, choice_items())
        make_test(api, stop={"max_items": 3})
        take(api, start(api, examinee="e"))
        known = {"bank": "bank", "test": "test", "item": "q1", "examinee": "e"}
        known["session"] = start(api)["id"]
        lines = [f'"path.{parameter}" = "{value}"' for parameter, value in known.items()]
        (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
        for methods in ("^(GET|POST)$", "^(PUT|PATCH)$", "^DELETE$"):
            flags = ["--include-method-regex", methods, "--exclude-path-regex", TAKES_ADDRESSES]
            fuzz(server.url, server.admin_key, tmp_path, *flags)


def test_generated_addresses_meet_no_server_error(app, tmp_path, monkeypatch):
    """In this process, where no generated host can be looked up or reached."""

    def unresolvable(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(http_client, "_addresses", unresolvable)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        url = f"http://127.0.0.1:{server.port}"
        fuzz(url, ADMIN_KEY, tmp_path, "--include-path-regex", TAKES_ADDRESSES)
    finally:
        server.shutdown()
        server.server_close()


def fuzz(url, key, folder, *flags):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.yaml"]
    command += ["--header", f"Authorization: Bearer {key}", "--checks", CHECKS]
    command += ["--phases", "fuzzing", "--max-examples", "6", "--seed", "1", "--mode", "all"]
    command += ["--generation-database", "none", "--suppress-health-check", "all", *flags]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=400)
    assert ran.returncode == 0, ran.stdout[-8000:] + ran.stderr[-2000:]
