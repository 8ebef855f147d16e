"""The companion process and preemption, under gunicorn."""

import os
import re
import resource
import subprocess
import sys

import httpx
import orjson
import psutil
import pytest

from tests.cat_platforms import Run, Strict, create_section
from tests.flows import make_bank, make_test, ok, rasch_items, refused, start, take
from tests.harness import Server, wait_until


def find_companion(server):
    (worker,) = server.api_workers()
    (supervisor,) = wait_until(psutil.Process(worker).children)
    return wait_until(supervisor.children)[0]


def have_exited(processes):
    return all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in processes)


def test_sessions_do_not_depend_on_the_companion():
    with Server() as server:
        api = server.client
        make_bank(api)
        make_test(api)
        companion = find_companion(server)
        processes = [companion, companion.parent()]

        companion.suspend()
        assert take(api, start(api))["status"] == "finished"
        companion.resume()

        def upload_until_killed():
            # More than the socket buffers hold, so the companion has begun to read.
            yield bytes(2**25)
            companion.kill()
            yield bytes(2**20)

        response = api.put("/v1/banks/other", content=upload_until_killed())
        assert refused(response, 503)
        assert response.headers["Retry-After"] == "1"
        assert ok(api.get("/v1/banks/bank"))["item_count"] == 200
        processes.append(find_companion(server))

    wait_until(lambda: have_exited(processes))


def test_worker_and_companion_do_not_outlive_each_other():
    with Server() as server:
        companion = find_companion(server)
        supervisor = companion.parent()
        supervisor.parent().kill()
        wait_until(lambda: have_exited([companion, supervisor]))

        server.wait_ready()
        companion = find_companion(server)
        companion.parent().kill()
        companion.kill()

        def is_recovered():
            status = server.client.get("/v1/banks").status_code
            assert status in (200, 503)
            return status == 200

        wait_until(is_recovered, ignoring=httpx.TransportError)


@pytest.mark.skipif(sys.platform != "linux", reason="prlimit is specific to Linux")
def test_companion_has_the_open_file_limit_of_its_worker():
    original_limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, original_limits[1]))
    try:
        with Server() as server:
            assert resource.prlimit(find_companion(server).pid, resource.RLIMIT_NOFILE)[0] > 256
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, original_limits)


def test_large_and_chunked_bodies_are_relayed_intact(server):
    api, items = server.client, rasch_items(20_000)
    body = orjson.dumps({"items": items})
    chunks = (body[offset : offset + 999] for offset in range(0, len(body), 999))
    ok(api.put("/v1/banks/relayed", content=chunks))
    assert ok(api.get("/v1/banks/relayed/export?format=json"))["items"] == items
    assert 'route="/v1/banks/{bank}/export"' in api.get("/metrics").text

    make_test(api, "relayed", "relayed")
    section = create_section(api, Strict().section({"test": "relayed"}))
    for padding in (b"", b" " * 2**19):
        chunks = iter([padding, orjson.dumps(Strict().session())])
        ok(api.post(f"{section}/sessions", content=chunks), 201)


def test_answer_recorded_by_the_companion_is_counted(server):
    api = server.client
    make_bank(api, name="counted")
    make_test(api, "counted", "counted")
    run = Run(api, create_section(api, Strict().section({"test": "counted"})))

    def read_answer_count():
        return float(re.search(r"^steelyard_answers_total (.+)", api.get("/metrics").text, re.M)[1])

    initial_count = read_answer_count()
    ok(api.post(f"{run.path}/results", content=b" " * 2**19 + orjson.dumps(run.report(1))), 201)
    assert wait_until(lambda: read_answer_count() - initial_count, timeout=5) == 1


def test_busy_greenlet_is_preempted():
    script = """
import gevent
from steelyard.server.http.preemption import Preemptor

preemptor, events = Preemptor(), []
preemptor.start()
gevent.spawn_later(0.01, events.append, "ran")
while not events:
    pass
preemptor.stop()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_concurrent_imports_do_not_see_a_partial_package(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "__init__.py").write_text(
        "import __main__\nwhile not __main__.events: pass\nVALUE = 1\nimport package.child\n"
    )
    (package / "child.py").write_text("from package import VALUE\n")
    script = """
from gevent import monkey
monkey.patch_all()
import gevent
from steelyard.server.http.preemption import Preemptor

def import_child():
    events.append("started")
    import package.child

preemptor, events = Preemptor(), []
preemptor.start()
second_import = gevent.spawn_later(0.05, import_child)
import package
second_import.get()
preemptor.stop()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60, cwd=tmp_path)


def test_modules_loaded_by_the_master_bind_no_blocking_function():
    script = """
import sys
import steelyard.server.gunicorn_config, steelyard.server.http.http_worker
from gevent import monkey
monkey.patch_all()

originals = [monkey.get_original("time", "sleep"), monkey.get_original("threading", "Lock")]
for name, module in list(sys.modules.items()):
    if name.startswith("steelyard."):
        assert not {*map(id, originals)} & {*map(id, vars(module).values())}, name
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def build_gunicorn_command(*arguments):
    config = ["-c", "python:steelyard.server.gunicorn_config", "-b", "127.0.0.1:0"]
    return [sys.executable, "-m", "gunicorn", *config, *arguments]


def test_preload_is_refused(redis_url):
    settings = {"STEELYARD_REDIS_URL": redis_url, "STEELYARD_ALLOW_DATA_LOSS": "true"}
    command, environment = build_gunicorn_command("--preload"), os.environ | settings
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "--preload is not supported" in result.stderr


def test_env_option_does_not_start_the_heartbeat_before_the_fork(redis_url, tmp_path):
    """The companion would inherit the heartbeat's greenlet and its Redis connection."""
    (tmp_path / "probe.py").write_text(
        "import sys\n"
        "from steelyard.server import wsgi\n"
        "from steelyard.server.http import heartbeat\n"
        "sys.exit(f'heartbeat_count={len(heartbeat._stop_events)}')\n"
    )
    options = ["-e", f"STEELYARD_REDIS_URL={redis_url}", "-e", "STEELYARD_ALLOW_DATA_LOSS=true"]
    command = build_gunicorn_command(*options, "--pythonpath", str(tmp_path), "probe:app")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as master:
        try:
            line = next(line for line in master.stderr if "heartbeat_count" in line)
        finally:
            master.terminate()
    assert "heartbeat_count=0" in line
