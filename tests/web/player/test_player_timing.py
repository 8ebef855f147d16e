"""The pages of a timed session, without JavaScript."""

from dataclasses import replace
from datetime import datetime

import pytest

from tests.flows import ok, record
from tests.timed_flows import get_session
from tests.web.examples import (
    KINDS,
    NUMBERS,
    PRACTICE,
    launch,
    launch_before_window,
    reply,
    scores,
    words,
)
from tests.web.player_pages import control_session


def press_start(visitor, url):
    return visitor.post(url, data={"action": "start"})


def test_start_page_states_the_rules_and_reveals_no_item(api, visitor, clock):
    contents = {"sound": KINDS["text"], **NUMBERS}
    session, url = launch(api, contents=contents, timing={"item_seconds": 20, "test_seconds": 3700})
    clock.advance(7200)
    text = words(visitor.get(url))
    assert "Time left 1 hour, 1 minute, 40 seconds Time per question 20 seconds" in text
    assert "questions that you have not reached count as wrong" in text
    assert "Type what you hear" not in text
    assert visitor.post(f"{url}/audio/1").status_code == 404
    assert "was not taken" in words(reply(visitor, url, 1, ["silence"]))
    clock.advance(7200)
    text = words(press_start(visitor, url))
    assert "This question 0:20 Time left 1:01:40" in text
    assert "take a break" not in text
    clock.advance(5)
    assert "This question 0:15 Time left 1:01:35" in words(press_start(visitor, url))
    assert scores(api, session) == []


@pytest.mark.parametrize("design", [{}, {"timing": {"test_seconds": 60}}])
@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("2099-03-01T08:59:00Z", "This test opens on March 1, 2099, 9:00:00 AM UTC ."),
        ("2099-03-01T10:00:00Z", "closed on March 1, 2099, 10:00:00 AM UTC . No attempt was used."),
    ],
)
def test_link_outside_the_window_reveals_no_item(api, visitor, clock, design, now, expected):
    session, url = launch_before_window(api, clock, {1: KINDS["text"]}, **design)
    clock.now = datetime.fromisoformat(now).timestamp()
    finish_page = visitor.post(url, data={"action": "finish"})
    for page in (press_start(visitor, url), reply(visitor, url, 1, ["silence"]), finish_page):
        assert expected in words(page)
        assert "<form" not in page.text
    assert visitor.post(f"{url}/audio/1").status_code == 404
    assert scores(api, session) == []
    assert record(api, session).get("stop_reason") != "finished_early"


def test_untimed_test_has_no_start_page_and_allows_a_break(api, visitor):
    _, url = launch(api)
    assert "take a break" in words(visitor.get(url))


def test_late_answer_and_penalty_are_explained(api, visitor, clock):
    session, url = launch(api, contents=NUMBERS, timing={"item_seconds": 20, "test_seconds": 40})
    press_start(visitor, url)
    clock.advance(25)
    assert "the organiser can still accept it" in words(reply(visitor, url, 1, ["1"]))
    assert scores(api, session) == [0]
    clock.advance(17)
    assert "did not reach, which count as wrong: 2" in words(visitor.get(url))
    assert "the organiser can still accept it" in words(reply(visitor, url, 2, ["2"]))
    assert [late["answer"] for late in record(api, session)["late_answers"]] == ["1", "2"]


def test_polling_changes_nothing(api, visitor, clock):
    session, url = launch(api, contents=NUMBERS, timing={"item_seconds": 20})
    assert visitor.get(f"{url}/clock").json()["status"] == "not_started"
    press_start(visitor, url)
    clock.advance(60)
    state = visitor.get(f"{url}/clock").json()
    assert (state["position"], state["item_seconds"]) == (1, 0)
    assert record(api, session)["steps"] == []


def test_polling_does_not_use_up_the_rate_limit_of_answers(api, visitor, service):
    session, url = launch(api, contents=NUMBERS)
    service.settings = replace(service.settings, rate_limit=5)
    assert [visitor.get(f"{url}/clock").status_code for _ in range(7)][-1] == 429
    reply(visitor, url, 1, ["1"])
    assert scores(api, session) == [1]


def test_clocks_stop_during_practice_feedback(api, visitor, clock):
    timing = {"item_seconds": 20, "test_seconds": 100}
    _, url = launch(api, contents=PRACTICE, mode="practice", timing=timing)
    press_start(visitor, url)
    clock.advance(10)
    feedback = reply(visitor, url, 1, ["1"])
    assert "The clock stops while you read" in words(feedback)
    clock.advance(500)
    visitor.get(feedback.url)
    assert "This question 0:20 Time left 1:30" in words(visitor.get(url))


def test_paused_page_hides_the_item_and_takes_no_answer(api, visitor, clock):
    session, url = launch(api, contents=NUMBERS, timing={"test_seconds": 100})
    press_start(visitor, url)
    clock.advance(10)
    control_session(api, session, "pause")
    clock.advance(500)
    text = words(reply(visitor, url, 1, ["1"]))
    assert "was not taken" in text
    assert "Time left 1 minute, 30 seconds" in text
    assert "Type 1" not in text
    assert "Paused" in words(visitor.post(url, data={"action": "finish"}))
    control_session(api, session, "resume")
    assert "Time left 1:30" in words(visitor.get(url))


@pytest.mark.parametrize("timing", [{"test_seconds": 60}, {"item_seconds": 20}])
def test_platform_sees_a_running_clock_before_the_first_response(api, visitor, timing):
    session, url = launch(api, contents=NUMBERS, timing=timing)
    visitor.get(url)
    assert get_session(api, session)["clock"] == "not_started"
    visitor.post(url, data={"action": "start"}, follow_redirects=False)
    (listed,) = ok(api.get(f"/v1/tests/{session['test']}/sessions"))["items"]
    views = get_session(api, session), record(api, session), listed
    assert [(view["clock"], view["answered"]) for view in views] == [("running", 0)] * 3


def test_platform_sees_a_running_clock_once_an_untimed_item_is_shown(api, visitor):
    session, url = launch(api)
    visitor.get(url)
    assert get_session(api, session)["clock"] == "running"
