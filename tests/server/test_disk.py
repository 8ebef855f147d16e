"""`steelyard serve` on a full disk, at maxmemory, and with a damaged append-only file."""

import os
import signal
import subprocess

import httpx
import psutil
import pytest

from steelyard.server.aof_watermark import AofWatermark
from steelyard.server.monitoring.counters import FOLDER_VARIABLE, Counters
from tests.flows import answer, make_bank, make_test, ok, rasch_items, refused, send, start
from tests.harness import Server, require, wait_until
from tests.harness.disks import (
    allocate_free_space,
    create_data_directory,
    fill_disk,
    limit_file_sizes,
)


def start_session(server):
    make_bank(server.client, rasch_items(200))
    make_test(server.client, stop={"max_items": 200})
    return start(server.client)


def count_answers(server, session):
    return ok(server.client.get(f"/v1/sessions/{session['id']}"))["answered"]


def answer_until_refused(server, session):
    """The last block of the append-only file may still have space for a few answers."""
    while (response := send(server.client, session, score=session["answered"] % 2)).is_success:
        session = response.json()
    refused(response, 503)
    return session


@pytest.mark.parametrize("simulate_full_disk", [fill_disk, limit_file_sizes])
def test_full_disk_gives_503_until_space_is_freed(simulate_full_disk):
    with create_data_directory(16) as data, Server("--api-only", data=data) as server:
        session = start_session(server)
        abandoned_rewrite = data / "temp-rewriteaof-bg-1.aof"
        abandoned_rewrite.write_bytes(b"x")
        with simulate_full_disk(server):
            session = answer_until_refused(server, session)
            wait_until(lambda: "Requests get 503" in server.log)
            refused(server.client.get("/readyz"), 503)
            ok(server.client.get("/healthz"))
            assert 'status="503"' in server.client.get("/metrics").text
        server.wait_ready()
        assert count_answers(server, session) == session["answered"]
        answer(server.client, session, score=1)
        assert not abandoned_rewrite.exists()
        assert "Traceback" not in server.log
        assert "bytes shorter" not in server.log
        assert server.stop() == 0


def test_serve_starts_and_restarts_its_api_on_a_full_disk():
    with create_data_directory(16) as data:
        if not data.parent.is_mount():
            pytest.skip("Mounting a tmpfs is not permitted")
        with Server("--api-only", data=data) as server:
            session = start_session(server)
            server.stop()
            with fill_disk(server):
                server.start()
                session = answer_until_refused(server, session)
                wait_until(lambda: "Requests get 503" in server.log)
                # The pid file may be empty on a full disk.
                children = psutil.Process(server.process.pid).children()
                (gunicorn,) = (child for child in children if "--bind" in child.cmdline())
                os.killpg(gunicorn.pid, signal.SIGKILL)
                wait_until(lambda: "The api process ended" in server.log)
                wait_until(lambda: server.client.get("/healthz"), ignoring=httpx.TransportError)
                refused(server.client.get("/readyz"), 503)
            server.wait_ready()
            assert count_answers(server, session) == session["answered"]
            assert server.stop() == 0


def test_counters_survive_a_full_disk(monkeypatch):
    with create_data_directory(4) as data:
        if not data.parent.is_mount():
            pytest.skip("Mounting a tmpfs is not permitted")
        monkeypatch.setenv(FOLDER_VARIABLE, str(data.parent))
        shared = Counters()
        with allocate_free_space(data):
            private = Counters()
            for counters in (shared, private):
                for index in range(100):
                    counters.new_row((str(index),))[0] += 1
            assert (shared.totals()[("99",)][0], private.totals()[("99",)][0]) == (1, 2)


def test_serve_starts_above_maxmemory_so_that_deletion_is_possible():
    with Server("--api-only") as server:
        start_session(server)
        server.settings["private_redis_memory"] = "1"
        server.command.append("--demo")
        server.restart()
        refused(server.client.get("/readyz"), 503)
        ok(server.client.delete("/v1/banks/bank?force=true"), 204)


def test_watermark_reports_a_valid_but_shorter_file_and_not_a_rewrite(tmp_path):
    path = tmp_path / "appendonlydir" / "appendonly.aof.9.incr.aof"
    path.parent.mkdir()
    path.write_bytes(bytes(100))
    watermark = AofWatermark(tmp_path)
    assert watermark.count_missing_bytes() == 0
    path.write_bytes(bytes(150))
    watermark.update()
    os.truncate(path, 100)
    assert watermark.count_missing_bytes() == 0, "bytes seen in only one sample may be unsynced"
    os.truncate(path, 40)
    assert watermark.count_missing_bytes() == 60
    path.unlink()
    assert watermark.count_missing_bytes() == 100
    path.with_name("appendonly.aof.10.incr.aof").touch()
    assert watermark.count_missing_bytes() == 0


def test_damaged_append_only_file_is_reported_and_repairable():
    check_aof = require("redis-check-aof", "valkey-check-aof")
    with Server("--api-only") as server:
        session = answer(server.client, start_session(server), score=1)
        (path,) = (server.data / "appendonlydir").glob("*.incr.aof")
        intact_size = path.stat().st_size
        answer(server.client, session, score=1)
        server.stop()
        os.truncate(path, intact_size + 10)
        server.start()
        assert server.log.count("was truncated") == 1
        assert count_answers(server, session) == 1

        server.stop()
        assert server.log.count("bytes shorter") == 1
        with path.open("ab") as file:
            file.write(b"not a command\r\n" * 10)
        with pytest.raises(AssertionError, match="A damaged append-only file"):
            server.start()
        manifest = path.with_name("appendonly.aof.manifest")
        subprocess.run([check_aof, "--fix", manifest], input=b"y\n", check=True)
        server.start()
        assert server.log.count("was truncated") == 1
        assert count_answers(server, session) == 1
