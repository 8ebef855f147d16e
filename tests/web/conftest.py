import re

import pytest

from steelyard.app.sessions import lifecycle
from steelyard.errors import Unavailable
from tests.inprocess import ADMIN_KEY, client_of
from tests.web.browsing import browser, new_page, page
from tests.web.examples import KINDS, launch

__all__ = ["browser", "new_page", "page"]


@pytest.fixture
def begin(server, request):
    """Starts a session on the shared server, in a bank and test named after the test function."""
    name = "web-" + "".join(filter(str.isalnum, request.node.name))[-60:]
    return lambda contents=KINDS, **design: launch(server.client, name, contents, **design)


@pytest.fixture
def visitor(app):
    """A client with no key that follows redirects and keeps cookies."""
    with client_of(app, key=None) as client:
        client.follow_redirects = True
        yield client


class Outage:
    """While `error` is set, every read of a session raises it."""

    def __init__(self):
        self.error = None

    def start(self, error=None):
        self.error = error or Unavailable("The store does not respond.")

    def end(self):
        self.error = None


@pytest.fixture
def outage(monkeypatch):
    state, find_session = Outage(), lifecycle.find

    def find_unless_failing(*arguments):
        if error := state.error:
            raise error
        return find_session(*arguments)

    monkeypatch.setattr(lifecycle, "find", find_unless_failing)
    return state


class Console:
    def __init__(self, client):
        self.client = client
        self.get = client.get

    def token(self):
        return re.search(r'name="form_token" value="(\w+)"', self.get("/console").text)[1]

    def post(self, path, data=(), **options):
        return self.client.post(path, data={"form_token": self.token(), **dict(data)}, **options)

    def sign_in(self, key=ADMIN_KEY, **more):
        return self.post("/console/sign-in", {"key": key, **more})


@pytest.fixture
def stranger(visitor):
    return Console(visitor)


@pytest.fixture
def console(stranger):
    assert stranger.sign_in().url.path == "/console"
    return stranger
