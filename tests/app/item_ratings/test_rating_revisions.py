"""Item and learner ratings after a session is voided, corrected or reopened."""

import random

import pytest

from steelyard.app.sessions import lifecycle
from steelyard.store.banks import bank_store
from steelyard.store.banks import ratings as rating_store
from tests.flows import (
    answer,
    choice_items,
    drain,
    make_bank,
    make_test,
    ok,
    rasch_items,
    send,
    start,
    take,
)
from tests.inprocess import run_queued_jobs

PRETEST_ITEMS = [{"id": f"new{n}", "status": "trial"} for n in range(4)]


def run_sessions(api, count, success_rate, **body):
    rng = random.Random(count)
    return [
        take(api, start(api, **body), lambda item: {"score": int(rng.random() < success_rate)})
        for _ in range(count)
    ]


def void_sessions(api, service, voided):
    for session in voided:
        ok(api.post(f"/v1/sessions/{session['id']}/void"))
    drain(service)


def get_ratings(api):
    items = ok(api.get("/v1/banks/bank/items", params={"limit": 200}))["items"]
    return {item["id"]: item["rating"] for item in items if "rating" in item}


def count_responses(api):
    return sum(rating["answers"] for rating in get_ratings(api).values())


@pytest.mark.parametrize("design", [{"trial_items": 2}, {"mode": "practice"}], ids=str)
@pytest.mark.parametrize("is_counted_first", [True, False])
def test_voided_sessions_leave_item_ratings(api, service, design, is_counted_first):
    make_bank(api, rasch_items(12) + PRETEST_ITEMS)
    make_test(api, stop={"max_items": 6}, **design)
    run_sessions(api, 5, 0.5)
    drain(service)
    expected = get_ratings(api)
    voided = run_sessions(api, 4, 1.0)
    if is_counted_first:
        drain(service)
        assert get_ratings(api) != expected
    void_sessions(api, service, voided + voided)
    assert get_ratings(api) == expected


def test_voided_sessions_leave_the_test_population(api, service):
    make_bank(api, rasch_items(12))
    make_test(api, stop={"max_items": 4})
    voided = run_sessions(api, 3, 1.0)
    drain(service)
    stored = lifecycle.find(service, voided[0]["id"])
    arguments = service.database, stored.keys, stored.head["uid"]
    assert rating_store.read_moments(*arguments)[0] == 3
    void_sessions(api, service, voided)
    assert rating_store.read_moments(*arguments) == pytest.approx([0, 0, 0], abs=1e-9)


@pytest.mark.parametrize("window_size", [128_000, 500])
def test_voiding_after_a_refit_removes_exactly_those_responses(
    api, service, monkeypatch, window_size
):
    monkeypatch.setattr("steelyard.ratings.scale.WINDOW", window_size)
    make_bank(api, [{"id": f"q{n}", "status": "trial"} for n in range(20)])
    make_test(api, mode="practice", stop={"max_items": 20})
    voided = run_sessions(api, 10, 0.9)
    drain(service)
    run_sessions(api, 15, 0.5)
    drain(service)
    keys = bank_store.find_bank_keys(service.database, "default", "bank")
    assert rating_store.read_changes(service.database, keys, 0).scale
    void_sessions(api, service, voided)
    assert {rating["answers"] for rating in get_ratings(api).values()} == {15}
    assert rating_store.read_window_length(service.database, keys) == (
        300 if window_size > 500 else 0
    )


def test_session_counted_without_a_receipt_can_be_voided(api, service):
    make_bank(api, rasch_items(12))
    make_test(api, stop={"max_items": 6})
    voided, _ = run_sessions(api, 2, 0.5)
    drain(service)
    keys = lifecycle.find(service, voided["id"]).keys
    assert service.database.call("HDEL", keys.session(voided["id"]), "evidence") == 1
    void_sessions(api, service, [voided])
    assert count_responses(api) == 6


def test_reopened_session_is_counted_once(api, service):
    make_bank(api, rasch_items(12))
    make_test(api, stop={"max_items": 6})
    session = answer(api, answer(api, start(api), score=1), score=0)
    ok(api.post(f"/v1/sessions/{session['id']}/finish"))
    drain(service)
    reopened = ok(api.post(f"/v1/sessions/{session['id']}/reopen", json={}))
    drain(service)
    assert count_responses(api) == 2
    take(api, reopened)
    drain(service)
    assert count_responses(api) == 6
    void_sessions(api, service, [session])
    assert get_ratings(api) == {}


@pytest.mark.parametrize("mode", ["test", "practice"])
def test_accepted_late_answer_is_counted_once(api, service, clock, mode):
    make_bank(api, rasch_items(12))
    make_test(api, stop={"max_items": 4}, timing={"item_seconds": 30}, mode=mode, missed="ignored")
    session = answer(api, start(api, examinee="ada"), score=1)
    clock.advance(45)
    send(api, session, score=1)
    session = ok(api.get(f"/v1/sessions/{session['id']}"))
    for _ in range(2):
        session = answer(api, session, score=1)
    ok(api.post(f"/v1/sessions/{session['id']}/finish"))
    drain(service)
    count = count_responses(api)
    ok(api.post(f"/v1/sessions/{session['id']}/accept", json={"position": 2}))
    drain(service)
    assert count_responses(api) == count + 1
    if mode == "practice":
        assert get_learner(api, "ada")["answers"] == 4


def get_learner(api, name):
    return ok(api.get(f"/v1/tests/test/learners/{name}"))


def test_voided_practice_session_leaves_the_learner(api, service):
    make_bank(api, rasch_items(40))
    make_test(api, mode="practice", stop={"max_items": 10})
    run_sessions(api, 1, 0.5, examinee="ada")
    expected = get_learner(api, "ada")
    voided = run_sessions(api, 2, 1.0, examinee="ada")
    assert get_learner(api, "ada")["ability"]["theta"] > expected["ability"]["theta"]
    void_sessions(api, service, voided)
    learner = get_learner(api, "ada")
    assert (learner["answers"], learner["ability"]) == (10, pytest.approx(expected["ability"]))


def test_rekey_corrects_the_learner(api, service):
    make_bank(api, choice_items(3))
    make_test(api, mode="practice", stop={"max_items": 3})
    take(api, start(api, examinee="ada"), lambda item: {"answer": "b"})
    before = get_learner(api, "ada")["ability"]["theta"]
    correction = {"item": "q1", "action": "rekey", "key": "b"}
    ok(api.post("/v1/banks/bank/corrections", json=correction), 202)
    run_queued_jobs(service)
    drain(service)
    history = ok(api.get("/v1/tests/test/history/ada"))["items"]
    assert {row["item"]: row["score"] for row in history} == {"q0": 0, "q1": 1, "q2": 0}
    after = get_learner(api, "ada")["ability"]["theta"]
    assert after == pytest.approx(history[-1]["ability"]["theta"], abs=1e-4)
    assert after > before + 0.3
