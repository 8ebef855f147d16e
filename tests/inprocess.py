"""The service in the test's own process, on a real Redis, with a clock that the test moves."""

import random
import time

import httpx
import pytest
from werkzeug.routing import Rule

from steelyard.app import jobs
from steelyard.app.runtime import job_runner
from steelyard.app.service import Service
from steelyard.settings import Settings

ADMIN_KEY = "sy_admin-key-for-tests"


class Clock:
    def __init__(self):
        self.now = time.time()

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds


def client_of(app, key=ADMIN_KEY):
    headers = {"Authorization": f"Bearer {key}"} if key else {}

    def as_wsgi_says(environ, start_response):
        # httpx passes the path as text; a server passes its UTF-8 bytes as Latin-1.
        environ["PATH_INFO"] = environ["PATH_INFO"].encode().decode("latin-1")
        return app(environ, start_response)

    transport = httpx.WSGITransport(as_wsgi_says)
    return httpx.Client(transport=transport, base_url="http://steelyard.test", headers=headers)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def service(redis_url, clock, monkeypatch):
    # Sessions that name no seed then draw the same items in every run.
    monkeypatch.setattr("secrets.randbits", random.Random(0).getrandbits)
    settings = Settings(redis_url=redis_url, admin_key=ADMIN_KEY, allow_private_destinations=True)
    service = Service(settings, clock)
    yield service
    service.database.close()


@pytest.fixture
def app(service, monkeypatch):
    from steelyard.server.application import build_app

    # Compiling every rule's URL builder takes longer than most tests, which use few of them.
    compile_builder = Rule._compile_builder

    def compile_on_first_use(_, append_unknown=True):
        return lambda rule, **values: compile_builder(rule, append_unknown)(rule, **values)

    monkeypatch.setattr(Rule, "_compile_builder", compile_on_first_use)
    return build_app(service)


@pytest.fixture
def api(app):
    with client_of(app) as client:
        yield client


def run_queued_jobs(service):
    for job in jobs.open_jobs(service):
        job_runner.run_job(service, job.id)
