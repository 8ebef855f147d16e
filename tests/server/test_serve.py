import os
import re
import signal
import subprocess
import sys

import httpx
import psutil
import pytest

from steelyard.store import service_time
from tests.harness import RedisServer, Server, free_port, require, wait_until


def steelyard(*arguments, **environment):
    command = [sys.executable, "-m", "steelyard", *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=60
    )


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def gone(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_until(lambda: all(map(ended, processes)))


def test_from_a_first_start_through_a_kill_to_a_backup_and_its_restore(tmp_path):
    data = tmp_path / ("a long name with spaces and é " * 5)
    with Server("--demo", data=data, admin_key="") as server:
        key = (data / "admin.key").read_text().strip()
        assert key.startswith("sy_")
        assert [path.stat().st_mode & 0o077 for path in (data, data / "admin.key")] == [0, 0]
        assert server.url in server.log
        require("curl")
        printed = re.search(r"curl .*", server.log)[0]
        session = httpx.Response(200, content=subprocess.check_output(f"{printed} -s", shell=True))
        path, pending = f"/v1/sessions/{session.json()['id']}", session.json()["next_item"]

        second = steelyard("serve", "--data", data, "--port", 0)
        assert (second.returncode, "Another Steelyard" in second.stderr) == (1, True)

        # Without their watchers, the children do not notice that the supervisor has gone.
        leftovers = family(server)
        for process in leftovers:
            if process.name() == "sh":
                process.kill()
        server.kill(children=False)
        server.start()
        assert gone(leftovers)
        with server.client_for(key) as client:
            assert client.get(path).json()["next_item"] == pending

        children = family(server)
        assert server.client.get("/healthz").is_success  # This connection stays open.
        assert server.stop() == 0
        assert gone(children)
        assert "Traceback" not in server.log

    assert steelyard("backup", tmp_path / "all.gz", "--data", data).returncode == 0
    assert steelyard("restore", tmp_path / "all.gz", "--data", tmp_path / "new").returncode == 0
    with Server(data=tmp_path / "new") as restored:
        assert restored.client.get(path).json()["next_item"] == pending
        os.kill(restored.pid("api"), signal.SIGKILL)
        restored.wait_ready()
        orphans = family(restored)
        restored.kill(children=False)
        assert gone(orphans)


def test_a_redis_that_evicts_is_refused_by_the_settings_name(tmp_path):
    with RedisServer("maxmemory-policy allkeys-lru") as redis:
        ended = steelyard("serve", "--data", tmp_path, "--port", 0, STEELYARD_REDIS_URL=redis.url)
    assert ended.returncode == 1
    assert "maxmemory-policy" in ended.stderr


def test_without_redis_the_fix_is_named(tmp_path):
    ended = steelyard("serve", "--data", tmp_path / "data", PATH=str(tmp_path))
    assert ended.returncode == 1
    assert "apt-get install redis-server" in ended.stderr
    assert not (tmp_path / "data").exists()


def test_a_port_in_use_is_named(tmp_path, redis_server):
    ended = steelyard("serve", "--data", tmp_path, "--port", redis_server.port)
    assert ended.returncode == 1
    assert "--port" in ended.stderr


def test_a_private_redis_that_cannot_start_says_why(tmp_path):
    (tmp_path / "appendonlydir").mkdir()
    (tmp_path / "appendonlydir" / "appendonly.aof.manifest").write_text("nonsense\n")
    ended = steelyard("serve", "--data", tmp_path, "--port", 0)
    assert ended.returncode == 1
    assert "manifest" in ended.stderr


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_a_wrong_path_is_no_backup(tmp_path, command):
    (tmp_path / "file").write_text("id,b\n")
    ended = steelyard(command, tmp_path / "file", "--data", tmp_path / "data")
    assert ended.returncode == 1
    assert "Traceback" not in ended.stderr
    assert (tmp_path / "file").read_text() == "id,b\n"


def test_plain_gunicorn_serves_the_app(redis_url, database):
    port = free_port()
    command = [sys.executable, "-m", "gunicorn", "-b", f"127.0.0.1:{port}", "--no-control-socket"]
    environment = os.environ | {"STEELYARD_REDIS_URL": redis_url, "STEELYARD_ADMIN_KEY": "key"}
    environment["STEELYARD_ALLOW_DATA_LOSS"] = "true"
    options = {"base_url": f"http://127.0.0.1:{port}", "headers": {"Authorization": "Bearer key"}}
    with (
        subprocess.Popen([*command, "steelyard.server.wsgi:app"], env=environment) as gunicorn,
        httpx.Client(**options, trust_env=False) as client,
    ):
        try:
            wait_until(lambda: client.get("/readyz").is_success, ignoring=httpx.TransportError)
            assert "steelyard_store_up 1" in client.get("/metrics").text
            wait_until(lambda: service_time.read_time(database) is not None)
        finally:
            gunicorn.terminate()
