"""Unopened links and the test's window."""

import pytest

from steelyard.app.sessions.timing import timers, windows
from steelyard.app.timestamps import rfc3339
from steelyard.errors import Conflict
from tests.flows import (
    answer,
    choice_items,
    drain,
    make_bank,
    make_test,
    ok,
    record,
    refused,
    send,
    start,
    take,
)
from tests.timed_flows import load_sitting, open_item, post_control, read_clock

DAY = 86_400
TIMED = {"timing": {"test_seconds": 600}}


@pytest.fixture(params=[TIMED, {}], ids=["timed", "untimed"])
def set_window(request, api, clock):
    """Defines the test, with the window's bounds given in seconds from now."""
    make_bank(api, choice_items(4))
    stop = {"min_items": 4, "max_items": 4}
    design = {"stop": stop, "max_attempts": 1, "avoid_seen": True, **request.param}

    def define_test(**bounds):
        window = {field: rfc3339(clock.now + seconds) for field, seconds in bounds.items()}
        make_test(api, window=window, **design)

    return define_test


def create_link(api, examinee="e"):
    return start(api, examinee=examinee, delivery="player")


def get_closure_reason(service, session):
    closure = windows.find_closure(service, *load_sitting(service, session))
    return closure and closure.reason


def test_a_link_is_issued_early_and_opens_with_the_window(api, service, clock, set_window):
    set_window(opens_at=40 * DAY)
    for body in ({}, {"delivery": "api"}):
        refused(api.post("/v1/tests/test/sessions", json={"examinee": "e", **body}), 409)
    link = create_link(api)
    clock.advance(39 * DAY)
    drain(service)
    assert get_closure_reason(service, link) == "not_open"
    with pytest.raises(Conflict, match="opens at"):
        open_item(service, link)
    assert "opens at" in refused(send(api, link, answer="a"), 409)["detail"]
    clock.advance(5 * DAY)
    drain(service)
    open_item(service, link)
    assert take(api, link)["result"]["status"] == "complete"


def test_extending_the_window_reaches_unopened_links(api, service, clock, set_window):
    set_window(closes_at=10)
    link = create_link(api)
    set_window(closes_at=100)
    clock.advance(50)
    drain(service)
    assert open_item(service, link).session.timer.channel == "player"


def test_shortening_the_window_ends_only_unopened_links(api, service, clock, set_window):
    set_window(closes_at=DAY)
    absent, present = create_link(api), create_link(api, "f")
    open_item(service, present)
    set_window(closes_at=10)
    drain(service)
    assert record(api, absent)["status"] == "active"
    clock.advance(11)
    with pytest.raises(Conflict, match="closed at"):
        open_item(service, absent)
    drain(service)
    assert record(api, absent)["stop_reason"] == "abandoned"
    assert [get_closure_reason(service, s) for s in (absent, present)] == ["closed", None]
    assert take(api, present)["result"]["status"] == "complete"


def test_an_expired_link_is_reopened_or_replaced_after_an_extension(
    api, service, clock, set_window
):
    set_window(closes_at=10)
    reopened, replaced = create_link(api), create_link(api, "f")
    clock.advance(11)
    drain(service)
    assert "window" in refused(post_control(api, reopened, "reopen"), 409)["detail"]
    set_window(closes_at=100)
    assert ok(post_control(api, reopened, "reopen"))["clock"] == "not_started"
    replacement = create_link(api, "f")
    assert replacement["id"] != replaced["id"]
    drain(service)
    for link in (reopened, replacement):
        open_item(service, link)
        assert take(api, link)["result"]["scored_items"] == 4


def test_a_platform_may_answer_its_first_item_after_the_window_closes(api, service, clock):
    make_bank(api, choice_items())
    make_test(api, window={"closes_at": rfc3339(clock.now + 10)}, **TIMED)
    present, absent = start(api), start(api)
    clock.advance(590)
    drain(service)
    assert answer(api, present, answer="a")["answered"] == 1
    clock.advance(12)
    drain(service)
    assert record(api, absent)["stop_reason"] == "abandoned"


def test_a_link_expires_thirty_days_after_the_window_opens(api, service, clock, set_window):
    set_window(opens_at=DAY)
    link = create_link(api)
    clock.advance(DAY + timers.SUSPENDED_SECONDS + 1)
    drain(service)
    assert record(api, link)["stop_reason"] == "abandoned"


@pytest.mark.parametrize("delivery", [{}, {"delivery": "player"}])
def test_a_finished_and_reopened_link_is_unstarted(api, service, clock, delivery):
    make_bank(api, choice_items())
    make_test(api, **TIMED)
    link = start(api, **delivery)
    clock.advance(700)
    assert ok(post_control(api, link, "finish"))["stop_reason"] == "finished_early"
    assert ok(post_control(api, link, "reopen"))["clock"] == "not_started"
    clock.advance(2 * DAY)
    drain(service)
    open_item(service, link)
    assert read_clock(service, link).test_seconds == pytest.approx(600)
