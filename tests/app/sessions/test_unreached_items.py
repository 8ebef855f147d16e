"""The result of a test whose time expires."""

import pytest

from tests.flows import (
    answer,
    choice_items,
    drain,
    make_bank,
    make_test,
    ok,
    rasch_items,
    record,
    start,
    take,
)
from tests.inprocess import run_queued_jobs
from tests.timed_flows import assert_replay_matches

UNCAPPED = {"max_exposure": 1}
STOPS = [
    {"max_items": 12},
    {"se": 0.55, "max_items": 30},
    {"classification": {"method": "interval"}, "max_items": 30},
]


@pytest.fixture
def expire(api, service, clock):
    def expire_session(session):
        clock.advance(62)
        drain(service)
        return record(api, session)["result"]

    return expire_session


def start_and_answer(api, count):
    session = start(api, seed=3)
    for _ in range(count):
        session = answer(api, session, score=1)
    return session


def test_nine_right_answers_of_ten_pass_and_three_of_thirty_fail(api, expire):
    make_bank(api)
    make_test(api, timing={"test_seconds": 60}, stop={"max_items": 10}, report={"cut": 0})
    result = expire(start_and_answer(api, 9))
    assert (result["status"], result["passed"]) == ("complete", True)
    assert (result["scored_items"], result["unreached_items"], result["max_points"]) == (9, 1, 10)
    assert result["theta"] < result["unpenalized"]["theta"]
    timing = {"test_seconds": 60, "complete_after": 3}
    make_test(api, timing=timing, stop={"max_items": 30}, report={"cut": 0})
    result = expire(start_and_answer(api, 3))
    assert (result["status"], result["passed"], result["unreached_items"]) == (
        "complete",
        False,
        27,
    )
    assert expire(start_and_answer(api, 2))["status"] == "incomplete"
    assert expire(start_and_answer(api, 0))["status"] == "not_scored"


@pytest.mark.parametrize("missed", ["wrong", "ignored"])
@pytest.mark.parametrize("stop", STOPS)
def test_waiting_equals_answering_the_rest_wrongly(api, expire, stop, missed):
    make_bank(api)
    design = {"stop": stop, "missed": missed, "selection": UNCAPPED, "report": {"cut": 0}}
    make_test(api, timing={"test_seconds": 60}, **design)
    waiting, answering = (answer(api, start_and_answer(api, 4), skip=True) for _ in range(2))
    expected = take(api, answering, lambda item: {"score": 0})["result"]
    result = expire(waiting)
    for field in ("status", "theta", "se", "passed", "grade", "points", "max_points"):
        assert result[field] == pytest.approx(expected[field])
    assert_replay_matches(api, waiting)


def test_waiting_does_not_complete_a_test_whose_required_topic_was_skipped(api, expire):
    items = rasch_items(40)
    items[20]["tags"] = {"topic": "safety"}
    make_bank(api, items)
    design = {"missed": "ignored", "content": [{"tag": "topic", "value": "safety", "min": 1}]}
    selection = {"opening_items": ["q20"]}
    make_test(
        api, timing={"test_seconds": 60}, stop={"max_items": 5}, selection=selection, **design
    )
    session = answer(api, answer(api, start(api), skip=True), score=1)
    assert expire(session)["status"] == "incomplete"


def test_a_correction_keeps_the_penalty_and_adds_none(api, service, expire):
    make_bank(api, choice_items())
    make_test(api, timing={"test_seconds": 60}, stop={"max_items": 8})
    session = start_and_answer(api, 3)
    before = expire(session)
    drop = {"item": record(api, session)["steps"][0]["item"], "action": "drop"}
    ok(api.post("/v1/banks/bank/corrections", json=drop), 202)
    run_queued_jobs(service)
    after = record(api, session)["result"]
    assert (after["status"], after["scored_items"], after["unreached_items"]) == ("complete", 2, 5)
    assert after["theta"] < before["theta"]
    assert_replay_matches(api, session)


def test_ignoring_unreached_items_scores_only_the_answers(api, expire):
    make_bank(api)
    make_test(api, timing={"test_seconds": 60, "unreached": "ignored", "complete_after": 3})
    session = start_and_answer(api, 3)
    result = expire(session)
    assert (result["status"], result["theta"]) == ("complete", session["ability"]["theta"])
    assert "unreached_items" not in result
