"""Reopening a session whose examinee has other sessions of the same test."""

import pytest

from tests.flows import choice_items, make_bank, make_test, ok, record, refused, start, take
from tests.timed_flows import get_session, open_item, post_control, run_before_call

DESIGN = {"stop": {"max_items": 4}, "timing": {"test_seconds": 60}}


@pytest.fixture
def expired(api, clock):
    make_bank(api, choice_items())
    make_test(api, **DESIGN)
    session = start_attempt(api)
    clock.advance(62)
    assert get_session(api, session)["stop_reason"] == "time_limit"
    return session


def start_attempt(api, delivery="api"):
    return start(api, examinee="e", **({"delivery": delivery} if delivery else {}))


def reopen_session(api, session):
    return post_control(api, session, "reopen", seconds=30)


def move_test(api):
    make_bank(api, choice_items(), "new")
    make_test(api, bank="new", **DESIGN)


def list_active_ids(api):
    listed = ok(api.get("/v1/examinees/e"))["items"]
    return [session["id"] for session in listed if session["status"] == "active"]


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("later_state", ["link", "undecided", "void"])
def test_an_unused_later_session_does_not_prevent_reopening(api, expired, later_state, is_moved):
    if is_moved:
        move_test(api)
    later = start_attempt(api, {"link": "player", "undecided": None, "void": "api"}[later_state])
    if later_state == "void":
        ok(post_control(api, later, "void"))
    ok(reopen_session(api, expired))
    assert start_attempt(api)["id"] == expired["id"]
    assert list_active_ids(api) == [expired["id"]]
    expected_reason = "voided" if later_state == "void" else "abandoned"
    assert record(api, later)["stop_reason"] == expected_reason


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("is_finished", [False, True])
def test_a_later_attempt_prevents_reopening(api, expired, is_finished, is_moved):
    if is_moved:
        move_test(api)
    later = start_attempt(api)
    if is_finished:
        take(api, later)
    assert later["id"] in refused(reopen_session(api, expired), 409)["detail"]


def test_a_rejected_reopening_keeps_the_later_link(api, expired):
    link = start_attempt(api, "player")
    refused(post_control(api, expired, "reopen"), 422)
    assert list_active_ids(api) == [link["id"]]


def test_a_superseded_link_is_reopened_only_after_the_running_session_ends(api, expired):
    link = start_attempt(api, "player")
    reopened = ok(reopen_session(api, expired))
    assert expired["id"] in refused(reopen_session(api, link), 409)["detail"]
    take(api, reopened)
    assert ok(reopen_session(api, link))["clock"] == "not_started"


def test_reopening_links_does_not_exceed_max_attempts(api, service, expired):
    make_test(api, max_attempts=2, **DESIGN)
    first_link = start_attempt(api, "player")
    take(api, ok(reopen_session(api, expired)))
    second_link = start_attempt(api, "player")
    ok(reopen_session(api, first_link))
    open_item(service, first_link)
    ok(post_control(api, first_link, "finish"))
    assert "all 2 attempts" in refused(reopen_session(api, second_link), 409)["detail"]


@pytest.mark.parametrize("is_finished", [False, True])
def test_a_start_during_a_reopening_rejects_it(api, expired, monkeypatch, is_finished):
    def start_concurrently():
        later = start_attempt(api)
        if is_finished:
            take(api, later)

    run_before_call(monkeypatch, "reopen_session", start_concurrently)
    refused(reopen_session(api, expired), 409)
    assert expired["id"] not in list_active_ids(api)


def test_a_reopening_during_a_start_is_resumed(api, expired, monkeypatch):
    run_before_call(monkeypatch, "start_session", lambda: ok(reopen_session(api, expired)))
    assert start_attempt(api)["id"] == expired["id"]
    assert list_active_ids(api) == [expired["id"]]


def test_concurrent_reopenings_leave_one_running_session(api, expired, monkeypatch):
    link = start_attempt(api, "player")
    ok(post_control(api, ok(reopen_session(api, expired)), "finish"))
    run_before_call(monkeypatch, "reopen_session", lambda: ok(reopen_session(api, expired)))
    refused(reopen_session(api, link), 409)
    assert list_active_ids(api) == [expired["id"]]
