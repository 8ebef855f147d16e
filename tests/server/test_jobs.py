import os
import secrets
import signal
import zlib
from pkgutil import resolve_name

import orjson
import psutil
import pytest

from steelyard.app import jobs
from steelyard.app.runtime import job_runner
from steelyard.app.service import Service
from steelyard.errors import NotFound, RateLimited
from steelyard.settings import Settings
from steelyard.store.connection.queue import open_queue
from tests.harness import Server, wait_until
from tests.inprocess import run_queued_jobs
from tests.server.job_functions import HANDLERS

REGISTER_HANDLERS = """
import sys

if "steelyard.server.job_worker" in sys.orig_argv:
    from steelyard.app.runtime.job_runner import HANDLERS
    from tests.server import job_functions

    HANDLERS.update(job_functions.HANDLERS)
"""


@pytest.fixture
def service(redis_url, monkeypatch):
    monkeypatch.setattr(job_runner, "HANDLERS", HANDLERS)
    return Service(Settings(redis_url=redis_url, max_open_jobs=3))


def done(service, kind, payload=None):
    job = jobs.submit(service, "acme", kind, payload or {})
    assert (job["status"], job["result"]) == ("queued", None)
    run_queued_jobs(service)
    return jobs.get(service, "acme", job["id"])


@pytest.mark.parametrize("kind", job_runner.HANDLERS)
def test_handler_name_resolves_to_a_job_function(kind):
    assert resolve_name(job_runner.HANDLERS[kind]).__code__.co_argcount == 4


def test_a_result_is_strict_json_and_its_report_is_kept_apart(service):
    job = done(service, "double", {"n": 21})
    assert (job["status"], job["progress"]) == ("finished", 1)
    url = f"/v1/jobs/{job['id']}/report"
    assert job["result"] == {"twice": 42, "tenant": "acme", "nan": None, "report_url": url}
    assert jobs.report(service, "acme", job["id"]) == "<p>é".encode()
    assert jobs.cancel(service, "acme", job["id"]) == job


def test_a_users_fault_is_shown_and_an_internal_one_is_not(service):
    errors = [{"pointer": "/rows", "detail": "Too few rows."}]
    assert done(service, "refuse")["error"] == {"detail": "Too few rows.", "errors": errors}
    crashed = done(service, "crash")
    assert crashed["status"] == "failed"
    assert "secret" not in str(crashed)


@pytest.mark.parametrize("action", [jobs.get, jobs.cancel, jobs.report])
def test_another_tenant_finds_nothing(service, action):
    job = done(service, "double", {"n": 1})
    with pytest.raises(NotFound):
        action(service, "other", job["id"])
    assert jobs.page(service, "other").items == []


def test_a_tenant_has_a_limit_of_open_jobs_and_cancelling_makes_room(service):
    ids = [jobs.submit(service, "acme", "crash", {})["id"] for _ in range(3)]
    with pytest.raises(RateLimited, match="3 jobs"):
        jobs.submit(service, "acme", "crash", {})
    jobs.submit(service, "other", "crash", {})
    jobs.cancel(service, "acme", ids[0])
    ids.append(done(service, "crash")["id"])
    first = jobs.page(service, "acme", limit=3)
    listed = first.items + jobs.page(service, "acme", first.next).items
    assert [job["id"] for job in listed] == ids[::-1]
    assert [job["status"] for job in listed] == ["failed"] * 3 + ["cancelled"]


def test_the_queue_holds_json_and_is_rebuilt_when_lost(service):
    id = jobs.submit(service, "acme", "double", {"n": 1})["id"]
    stored = service.database.call("HGET", f"rq:job:{id}", "data")
    assert orjson.loads(zlib.decompress(stored))[2] == [id]
    service.database.call("DEL", *service.database.scan("rq:*"))
    service.database.call("HSET", f"{{jobs}}:job:{id}", "lease", 0)
    jobs.sweep(service)
    jobs.sweep(service)
    with open_queue(service.settings) as queue:
        assert queue.get_job_ids() == [id]


def test_a_reader_finds_out_that_a_whole_machine_went_silent(service):
    id = jobs.submit(service, "acme", "double", {"n": 1})["id"]
    service.database.call("HSET", f"{{jobs}}:job:{id}", "status", "running", "lease", 0)
    assert jobs.get(service, "acme", id)["error"]["detail"] == jobs.WORKER_DIED


class TestWithAWorker:
    @pytest.fixture(scope="class")
    @staticmethod
    def live(tmp_path_factory):
        directory = tmp_path_factory.mktemp("site")
        (directory / "sitecustomize.py").write_text(REGISTER_HANDLERS)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(directory))
            with Server() as server:
                yield server, Service(Settings(redis_url=server.redis_url))

    @staticmethod
    def lingering(service):
        note = f"note:{secrets.token_hex(4)}"
        id = jobs.submit(service, "default", "linger", {"note": note})["id"]
        wait_until(lambda: jobs.get(service, "default", id)["progress"] == 0.25)
        pid, niceness = map(int, service.database.call("GET", note).split())
        assert niceness == min(19, os.nice(0) + 10)
        return id, pid

    @staticmethod
    def ended(server, id):
        def read():
            job = server.client.get(f"/v1/jobs/{id}").json()
            return job["status"] not in ("queued", "running") and job

        return wait_until(read)

    def test_cancelling_ends_the_process_and_the_next_job_runs(self, live):
        server, service = live
        id, pid = self.lingering(service)
        following = jobs.submit(service, "default", "double", {"n": 2})["id"]
        assert server.client.post(f"/v1/jobs/{id}/cancel").json()["status"] == "cancelled"
        report = server.client.get(self.ended(server, following)["report_url"])
        assert not psutil.pid_exists(pid)
        assert report.text == "<p>é"
        assert "default-src 'none'" in report.headers["Content-Security-Policy"]
        assert server.client.get("/v1/jobs").json()["items"][1]["status"] == "cancelled"

    @pytest.mark.parametrize("victim", ["job", "worker"])
    def test_a_death_fails_the_job_visibly(self, live, victim):
        server, service = live
        id, pid = self.lingering(service)
        os.kill(pid if victim == "job" else server.pid("jobs-1"), signal.SIGKILL)
        assert self.ended(server, id)["error"]["detail"] == jobs.WORKER_DIED

    def test_a_job_past_its_time_limit_fails(self, live):
        server, _ = live
        hurried = Service(Settings(redis_url=server.redis_url, job_timeout=1))
        id = jobs.submit(hurried, "default", "linger", {"note": "note:late"})["id"]
        assert "limit of 1 seconds" in self.ended(server, id)["error"]["detail"]
