"""Requests and calls that the tests of timing share."""

from steelyard.app.auth.authentication import FIRST_TENANT
from steelyard.app.player import player_clock
from steelyard.app.sessions import lifecycle
from steelyard.app.sessions.timing import timers
from steelyard.store.sessions import session_store
from tests.flows import ok, record


def get_session(api, session):
    return ok(api.get(f"/v1/sessions/{session['id']}"))


def list_outcomes(api, session):
    return [(step["outcome"], step["score"]) for step in record(api, session)["steps"]]


def post_control(api, session, action, **body):
    return api.post(f"/v1/sessions/{session['id']}/{action}", json=body)


def assert_replay_matches(api, session):
    replay = ok(api.get(f"/v1/sessions/{session['id']}/replay"))
    assert (replay["matches"], replay["differing_steps"]) == (True, [])


def load_sitting(service, session):
    return lifecycle.resume(service, FIRST_TENANT, session["id"])


def open_item(service, session):
    """What the player does before it shows a question."""
    sitting = load_sitting(service, session)
    player_clock.open_item(service, sitting)
    return sitting


def read_clock(service, session):
    return timers.read_clock(service, *load_sitting(service, session))


def run_before_call(monkeypatch, function_name, action):
    """Run `action` between a caller's reading of a session and its next `function_name` call."""
    function = getattr(session_store, function_name)

    def run_action_first(*arguments, **options):
        monkeypatch.setattr(session_store, function_name, function)
        action()
        return function(*arguments, **options)

    monkeypatch.setattr(session_store, function_name, run_action_first)
