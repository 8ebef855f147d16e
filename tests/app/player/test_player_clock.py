"""When time starts, what it excludes, and which items the player can be given."""

import pytest

from steelyard.app.player import player_clock
from steelyard.app.sessions.timing import timers
from steelyard.app.timestamps import rfc3339
from steelyard.errors import Conflict
from tests.flows import (
    answer,
    choice_items,
    drain,
    make_bank,
    make_test,
    pointers,
    record,
    refused,
    send,
    start,
    take,
)
from tests.timed_flows import (
    assert_replay_matches,
    get_session,
    list_outcomes,
    load_sitting,
    open_item,
    read_clock,
)

DAY = 86_400
TIMING = {"item_seconds": 20, "test_seconds": 100}


@pytest.fixture
def timed_test(api):
    make_bank(api, choice_items())
    make_test(api, timing=TIMING, stop={"max_items": 5}, max_attempts=1)


def get_remaining_seconds(service, session):
    return pytest.approx(read_clock(service, session)[1:3], abs=1e-3)


@pytest.mark.parametrize("delivery", [{}, {"delivery": "player"}])
def test_an_unopened_link_keeps_its_time_and_attempt(api, service, clock, timed_test, delivery):
    session = start(api, examinee="e", time_factor=1.5, **delivery)
    for _ in range(3):
        clock.advance(DAY)
        drain(service)
        assert get_session(api, session)["clock"] == "not_started"
        assert start(api, examinee="e")["id"] == session["id"]
    assert player_clock.needs_start_page(load_sitting(service, session))
    assert not player_clock.needs_start_page(open_item(service, session))
    assert get_session(api, session)["deadline"] == rfc3339(clock.now + 150)
    clock.advance(29)
    assert get_remaining_seconds(service, session) == (1, 121)
    answer(api, session, answer="a")
    assert record(api, session)["steps"][0]["seconds"] == 29


def test_a_link_that_expires_unopened_uses_no_attempt(api, service, clock, timed_test):
    session = start(api, examinee="e")
    clock.advance(timers.SUSPENDED_SECONDS + 1)
    drain(service)
    assert record(api, session)["stop_reason"] == "abandoned"
    second = start(api, examinee="e")
    open_item(service, second)
    clock.advance(DAY)
    drain(service)
    refused(api.post("/v1/tests/test/sessions", json={"examinee": "e"}), 409)


def test_a_link_cannot_be_opened_after_the_window_closes(api, service, clock):
    make_bank(api, choice_items())
    make_test(api, timing=TIMING, window={"closes_at": rfc3339(clock.now + 10)})
    opened, unopened = start(api), start(api)
    open_item(service, opened)
    clock.advance(11)
    open_item(service, opened)
    with pytest.raises(Conflict, match="closed"):
        open_item(service, unopened)


def test_a_platform_that_responds_is_timed_from_the_start(api, clock, timed_test):
    session = start(api, examinee="e")
    declared = start(api, examinee="f", delivery="api")
    assert session["next_item"]["deadline"] == rfc3339(clock.now + 20)
    clock.advance(22)
    refused(send(api, session, answer="a"), 409)
    get_session(api, declared)
    assert list_outcomes(api, session) == list_outcomes(api, declared) == [("timed_out", 0)]


def test_the_player_needs_a_bank_with_content(api):
    make_bank(api)
    make_test(api)
    response = api.post("/v1/tests/test/sessions", json={"delivery": "player"})
    assert pointers(response) == ["/delivery"]


def test_polling_expires_no_item_that_the_player_has_not_shown(api, service, clock, timed_test):
    session = start(api, examinee="e")
    open_item(service, session)
    for _ in range(3):
        clock.advance(25)
        get_session(api, session)
    assert list_outcomes(api, session) == [("timed_out", 0)]
    open_item(service, session)
    assert get_remaining_seconds(service, session) == (20, 25)


def test_a_reload_restarts_no_clock(api, service, clock, timed_test):
    session = start(api, examinee="e")
    open_item(service, session)
    clock.advance(15)
    open_item(service, session)
    assert get_remaining_seconds(service, session) == (5, 85)


def test_a_download_is_free_until_it_finishes(api, service, clock, timed_test):
    session = start(api, examinee="e")
    sitting = open_item(service, session)
    player_clock.start_download(service, sitting, "page", 960_000)
    assert read_clock(service, session).hold_seconds == pytest.approx(30)
    clock.advance(25)
    player_clock.finish_download(service, sitting, position=2)
    clock.advance(1)
    player_clock.finish_download(service, sitting, position=1)
    clock.advance(4)
    assert get_remaining_seconds(service, session) == (16, 96)


@pytest.mark.parametrize(("byte_count", "allowance"), [(64_000, 2), (10**9, 120)])
def test_repeated_downloads_earn_one_bounded_allowance(
    api, service, clock, timed_test, byte_count, allowance
):
    session = start(api, examinee="e")
    for _ in range(10):
        player_clock.start_download(service, open_item(service, session), "page", byte_count)
        clock.advance((allowance + 5) / 10)
    assert get_remaining_seconds(service, session) == (15, 95)


def test_feedback_in_practice_is_not_charged(api, service, clock):
    make_bank(api, choice_items())
    make_test(api, mode="practice", timing=TIMING)
    session = start(api)
    open_item(service, session)
    clock.advance(5)
    answer(api, session, answer="a")
    clock.advance(600)
    drain(service)
    assert not player_clock.needs_start_page(open_item(service, session))
    assert get_remaining_seconds(service, session) == (20, 95)


def test_a_stale_reading_is_retried(api, service, clock, timed_test):
    session = start(api, examinee="e")
    stale = load_sitting(service, session)
    open_item(service, session)
    clock.advance(5)
    player_clock.open_item(service, stale)
    assert timers.read_clock(service, *stale).item_seconds == pytest.approx(15)


@pytest.mark.parametrize("design", [{}, {"mode": "practice"}, {"trial_items": 2}])
def test_the_player_gets_only_items_with_content(api, service, design):
    items = choice_items()
    for item in items[12:30]:  # the best first items
        del item["content"]
    items += [{"id": f"t{number}", "status": "trial"} for number in range(5)]
    make_bank(api, items)
    make_test(api, stop={"max_items": 12}, **design)
    for seed in range(3):
        session = start(api, seed=seed)
        open_item(service, session)
        ended = take(api, get_session(api, session), lambda item: {"answer": "a"})
        assert (ended["answered"], ended["result"]["status"]) == (12, "complete")
        if "mode" not in design:
            assert_replay_matches(api, ended)
    assert "mode" in design or "content" not in start(api)["next_item"]


def test_sets_with_items_without_content_do_not_end_the_session(api, service):
    items = [{**item, "set": f"s{index // 4}"} for index, item in enumerate(choice_items())]
    for item in items[13:28:4]:
        del item["content"]
    make_bank(api, items)
    make_test(api, stop={"max_items": 8})
    for seed in range(4):
        session = start(api, seed=seed)
        open_item(service, session)
        ended = take(api, get_session(api, session), lambda item: {"answer": "a"})
        assert (ended["result"]["status"], ended["answered"] >= 7) == ("complete", True)


def test_a_link_with_nothing_to_show_leaves_its_session_unchanged(api, service):
    make_bank(api, [{"id": "bare", "b": 0}, {**choice_items()[0], "status": "retired"}])
    make_test(api)
    session = start(api)
    with pytest.raises(Conflict, match="no questions"):
        open_item(service, session)
    assert answer(api, session, score=1)["result"]["status"] == "complete"
