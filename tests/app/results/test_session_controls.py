"""Pause, resume, added time, reopening, and late answers."""

import random

import orjson
import pytest

from steelyard.app.events import deliveries
from steelyard.app.player import player_clock
from steelyard.app.timestamps import rfc3339
from tests.cat_platforms import Run, Strict, create_section
from tests.flows import (
    answer,
    choice_items,
    drain,
    make_bank,
    make_test,
    new_key,
    ok,
    pointers,
    record,
    refused,
    send,
    start,
    take,
)
from tests.inprocess import client_of, run_queued_jobs
from tests.receivers import Receiver
from tests.timed_flows import (
    assert_replay_matches,
    get_session,
    list_outcomes,
    load_sitting,
    open_item,
    post_control,
    read_clock,
)

DESIGN = {"stop": {"max_items": 4}, "selection": {"top": 1, "max_exposure": 1}}


@pytest.fixture(autouse=True)
def timed_tests(api):
    make_bank(api, choice_items())
    make_test(api, timing={"test_seconds": 60}, report={"cut": 0.5}, **DESIGN)
    make_test(api, "per-item", timing={"item_seconds": 20}, **DESIGN)


def start_timed(api, test="test", **body):
    return start(api, test, delivery="api", seed=1, **body)


def answer_correctly(api, session, count=1):
    for _ in range(count):
        session = answer(api, session, answer="a")
    return session


def list_audit_entries(api, prefix):
    entries = ok(api.get("/v1/audit"))["items"][::-1]
    return [entry for entry in entries if entry["action"].startswith(prefix)]


def test_a_pause_stops_the_clock_and_rejects_responses(api, service, clock):
    session = answer_correctly(api, start_timed(api))
    clock.advance(10)
    paused = ok(post_control(api, session, "pause", reason="fire alarm"))
    assert (paused["clock"], "deadline" in paused) == ("paused", False)
    clock.advance(2 * service.settings.abandon_after)
    drain(service)
    assert ok(post_control(api, session, "pause")) == paused
    assert "paused" in refused(send(api, session, answer="a"), 409)["detail"]
    assert ok(post_control(api, session, "resume"))["deadline"] == rfc3339(clock.now + 50)
    answer_correctly(api, session)
    assert record(api, session)["steps"][1]["seconds"] == 10
    assert [(c["action"], c["reason"]) for c in record(api, session)["controls"]] == [
        ("pause", "fire alarm"),
        ("resume", ""),
    ]
    audited = [(e["action"], e["subject"]) for e in list_audit_entries(api, "session.")]
    assert audited == [("session.paused", session["id"]), ("session.resumed", session["id"])]
    clock.advance(52)
    drain(service)
    assert record(api, session)["stop_reason"] == "time_limit"


def test_added_time_applies_once_for_each_key(api, service, clock):
    session = start_timed(api)
    path, headers = f"/v1/sessions/{session['id']}/add-time", {"Idempotency-Key": "k"}
    for _ in range(2):
        extended = ok(api.post(path, json={"seconds": 30}, headers=headers))
    assert extended["deadline"] == rfc3339(clock.now + 90)
    assert pointers(api.post(path, json={"seconds": 9}, headers=headers)) == ["Idempotency-Key"]
    assert pointers(api.post(path, json={"seconds": -5})) == ["/seconds"]
    clock.advance(89)
    drain(service)
    answer_correctly(api, session)


def test_added_time_extends_only_the_pending_item(api, clock):
    session = start_timed(api, "per-item")
    ok(post_control(api, session, "add-time", seconds=30))
    clock.advance(49)
    assert answer_correctly(api, session)["next_item"]["deadline"] == rfc3339(clock.now + 20)


def test_controls_reject_what_they_cannot_apply(app, api):
    make_test(api, "untimed", **DESIGN)
    untimed, finished = start(api, "untimed"), take(api, start_timed(api))
    assert (
        "no time limit" in refused(post_control(api, untimed, "add-time", seconds=9), 409)["detail"]
    )
    refused(post_control(api, untimed, "reopen"), 409)
    refused(post_control(api, untimed, "accept", position=1), 404)
    refused(post_control(api, finished, "pause"), 409)
    assert "max_items" in refused(post_control(api, finished, "reopen"), 409)["detail"]
    for key, status in ((new_key(api, "deliver"), 403), (new_key(api, tenant="other"), 404)):
        with client_of(app, key["key"]) as client:
            refused(post_control(client, untimed, "pause"), status)
            refused(client.post("/v1/tests/test/pause"), status)


def test_a_test_is_controlled_as_a_whole(api, service, clock):
    running, unopened, other = start_timed(api), start(api), start_timed(api, "per-item")
    take(api, start_timed(api))
    clock.advance(10)
    assert ok(api.post("/v1/tests/test/pause")) == {"sessions": 2}
    assert ok(api.post("/v1/tests/test/pause")) == {"sessions": 0}
    assert get_session(api, other)["clock"] == "running"
    assert open_item(service, unopened).session.timer.channel is None
    clock.advance(500)
    assert ok(api.post("/v1/tests/test/add-time", json={"seconds": 5})) == {"sessions": 2}
    assert ok(api.post("/v1/tests/test/resume")) == {"sessions": 2}
    open_item(service, unopened)
    remaining = [read_clock(service, session).test_seconds for session in (running, unopened)]
    assert remaining == pytest.approx([55, 65])
    assert list_audit_entries(api, "test.time_added")[0]["sessions"] == 2


def test_a_reopened_session_continues_with_its_pending_item(api, service, clock):
    session = answer_correctly(api, start_timed(api), 2)
    clock.advance(300)
    refused(send(api, session, answer="b"), 409)
    assert pointers(post_control(api, session, "reopen")) == ["/seconds"]
    reopened = ok(post_control(api, session, "reopen", seconds=30))
    assert (reopened["result"], reopened["next_item"]) == (None, session["next_item"])
    assert reopened["deadline"] == rfc3339(clock.now + 30)
    drain(service)
    ended = answer_correctly(api, reopened, 2)
    assert ended["result"] == answer_correctly(api, start_timed(api), 4)["result"]
    (earlier,) = record(api, session)["reopened_endings"]
    assert (earlier["result"]["unreached_items"], earlier["late_answer"]) == (2, "b")
    assert_replay_matches(api, session)


def test_a_reopened_player_session_waits_for_its_examinee(api, service, clock):
    session = start(api)
    open_item(service, session)
    clock.advance(10)
    ok(post_control(api, session, "finish"))
    assert ok(post_control(api, session, "reopen"))["clock"] == "waiting"
    clock.advance(600)
    drain(service)
    assert player_clock.needs_start_page(load_sitting(service, session))
    open_item(service, session)
    assert read_clock(service, session).test_seconds == pytest.approx(50)


def test_only_the_latest_unvoided_attempt_is_reopened(api, clock):
    first = ok(post_control(api, start_timed(api, examinee="e"), "finish"))
    clock.advance(-3_600)
    second = start_timed(api, examinee="e")
    assert start_timed(api, examinee="e")["id"] == second["id"]
    assert second["id"] in refused(post_control(api, first, "reopen"), 409)["detail"]
    ok(post_control(api, second, "void"))
    assert "void" in refused(post_control(api, second, "reopen"), 409)["detail"]


def test_reopening_works_after_the_exposure_cohort_is_deleted(api, database):
    make_test(api, "capped", stop={"max_items": 4}, selection={"max_exposure": 0.3})
    session = ok(post_control(api, start(api, "capped"), "finish"))
    database.call("DEL", *database.scan("*:cohort:*"))
    assert take(api, ok(post_control(api, session, "reopen")))["answered"] == 4
    assert ok(api.get("/v1/tests/capped/exposure"))["breaches"] == 0
    assert list(database.scan("*:cohort:*")) == []


def test_a_late_answer_is_recorded_once_and_counts_when_accepted(api, clock):
    session = start_timed(api, "per-item")
    clock.advance(25)
    for typed in ("a", "b"):
        assert "on the record" in refused(send(api, session, answer=typed), 409)["detail"]
    (late,) = record(api, session)["late_answers"]
    assert (late["answer"], late["score"], late["accepted"]) == ("a", 1, False)
    assert late["late_seconds"] == pytest.approx(5, abs=0.01)
    following = answer_correctly(api, get_session(api, session))
    for _ in range(2):
        ok(post_control(api, session, "accept", position=1))
    assert len(list_audit_entries(api, "session.late_answer_accepted")) == 1
    ok(send(api, session, answer="a"))
    assert answer_correctly(api, following, 2)["result"]["number_right"] == 4
    assert list_outcomes(api, session) == [("answered", 1)] * 4
    assert_replay_matches(api, session)


@pytest.mark.parametrize("unreached", ["wrong", "ignored"])
def test_an_accepted_last_answer_gives_the_result_of_a_timely_one(api, clock, unreached):
    make_test(api, timing={"test_seconds": 60, "unreached": unreached}, **DESIGN)
    timely = answer_correctly(api, start_timed(api), 4)
    session = answer_correctly(api, start_timed(api), 3)
    clock.advance(62)
    refused(send(api, session, answer="a"), 409)
    accepted = ok(post_control(api, session, "accept", position=4))
    assert accepted["result"] == {**timely["result"], "corrected": True}
    assert record(api, session)["original_result"]["number_right"] == 3
    assert_replay_matches(api, session)


def test_a_late_answer_to_a_rekeyed_item_is_not_accepted(api, service, clock):
    session = start_timed(api)
    clock.advance(62)
    refused(send(api, session, answer="a"), 409)
    rekey = {"item": session["next_item"]["id"], "action": "rekey", "key": "b"}
    ok(api.post("/v1/banks/bank/corrections", json=rekey), 202)
    run_queued_jobs(service)
    assert "rekeyed" in refused(post_control(api, session, "accept", position=1), 409)["detail"]


@pytest.mark.parametrize(
    ("correction", "points"), [({"action": "rekey", "key": "b"}, 3), ({"action": "drop"}, 2)]
)
def test_acceptance_keeps_the_correction_of_another_item(api, service, clock, correction, points):
    first = start_timed(api)
    session = answer_correctly(api, answer(api, first, answer="b"))
    clock.advance(62)
    refused(send(api, session, answer="a"), 409)
    correction = {"item": first["next_item"]["id"], **correction}
    ok(api.post("/v1/banks/bank/corrections", json=correction), 202)
    run_queued_jobs(service)
    result = ok(post_control(api, session, "accept", position=3))["result"]
    assert (result["status"], result["points"], result["unreached_items"]) == (
        "complete",
        points,
        1,
    )
    assert_replay_matches(api, session)


def test_webhooks_follow_acceptance_and_reopening(api, service, clock):
    def deliver_events():
        drain(service)
        deliveries.send_due(service)

    with Receiver() as receiver:
        ok(api.put("/v1/webhooks/hook", json={"url": receiver.url}))
        session = answer_correctly(api, start_timed(api))
        clock.advance(62)
        refused(send(api, session, answer="a"), 409)
        deliver_events()
        ok(post_control(api, session, "accept", position=2))
        deliver_events()
        reopened = ok(post_control(api, session, "reopen", seconds=60))
        deliver_events()
        answer_correctly(api, reopened, 2)
        deliver_events()
    events = [orjson.loads(request.body) for request in receiver.requests]
    assert [
        (event["type"], event["data"]["revision"], (event["data"]["result"] or {}).get("points"))
        for event in events
    ] == [
        ("session.finished", 0, 1),
        ("session.corrected", 1, 2),
        ("session.reopened", 2, None),
        ("session.finished", 3, 4),
    ]


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_controls_keeps_every_answer(api, service, clock, seed):
    generator = random.Random(seed)
    timing = {"item_seconds": 20, "test_seconds": 70}
    make_test(api, timing=timing, stop={"max_items": 25}, missed=("wrong", "ignored")[seed % 2])
    session, counted = start_timed(api), set()
    for _ in range(70):
        clock.advance(generator.choice([0, 2, 5, 24, -3]))
        action = generator.choice(
            ["answer"] * 4 + ["pause", "resume", "resume", "accept", "reopen"]
        )
        if action == "answer" and session["next_item"]:
            if send(api, session, answer="a").status_code == 200:
                counted.add(session["next_item"]["position"])
        elif action == "accept":
            for late in record(api, session)["late_answers"]:
                ok(post_control(api, session, "accept", position=late["position"]))
                counted.add(late["position"])
        elif action != "answer":
            body = {"seconds": 40} if action == "reopen" else {}
            assert post_control(api, session, action, **body).status_code in (200, 409)
        session = get_session(api, session)
    steps = record(api, session)["steps"]
    assert {step["position"] for step in steps if step["score"] == 1} == counted != set()
    assert min(step["seconds"] for step in steps) >= 0
    assert_replay_matches(api, session)


def test_the_cat_binding_keeps_a_result_that_arrives_after_the_ending(api, service, clock):
    run = Run(api, create_section(api, Strict().section({"test": "test"})))
    report = run.report(1)
    clock.advance(62)
    drain(service)
    run.submit(report)
    assert run.item is None
    assert ok(post_control(api, {"id": run.id}, "accept", position=1))["result"]["points"] == 1


def test_resuming_a_test_leaves_individually_paused_sessions(api):
    before, during, other, resumed = (start_timed(api) for _ in range(4))
    for session, action in ((before, "pause"), (resumed, "pause"), (resumed, "resume")):
        ok(post_control(api, session, action))
    assert ok(api.post("/v1/tests/test/pause")) == {"sessions": 3}
    ok(post_control(api, during, "pause"))
    assert ok(api.post("/v1/tests/test/resume")) == {"sessions": 2}
    clocks = [get_session(api, session)["clock"] for session in (before, during, other, resumed)]
    assert clocks == ["paused", "paused", "running", "running"]
    assert [control.get("scope") for control in record(api, during)["controls"]] == ["test", None]
    assert ok(post_control(api, during, "resume"))["clock"] == "running"


def test_resuming_renews_the_download_allowance(api, service):
    session = start(api)
    player_clock.start_download(service, open_item(service, session), "page", 64_000)
    for action in ("pause", "resume"):
        ok(post_control(api, session, action))
    player_clock.start_download(service, open_item(service, session), "page", 64_000)
    assert read_clock(service, session).hold_seconds == pytest.approx(2)


def test_an_unreadable_late_answer_is_recorded_until_a_readable_one_replaces_it(api, clock):
    make_bank(api, [{"id": "n", "b": 0, "content": {"type": "numeric", "stem": "?", "key": [2]}}])
    make_test(api, timing={"test_seconds": 60})
    session = start_timed(api)
    clock.advance(62)
    for typed in ("2 c", "3 c"):
        assert "cannot be read" in refused(send(api, session, answer=typed), 409)["detail"]
    (late,) = record(api, session)["late_answers"]
    assert (late["answer"], late["score"]) == ("2 c", None)
    assert "no score" in refused(post_control(api, session, "accept", position=1), 409)["detail"]
    refused(send(api, session, answer="2"), 409)
    assert ok(post_control(api, session, "accept", position=1))["result"]["points"] == 1


def test_reopening_does_not_count_the_pending_item_twice(api):
    session = start_timed(api)
    expected = ok(api.get("/v1/tests/test/exposure"))
    ok(post_control(api, session, "finish"))
    ok(post_control(api, session, "reopen"))
    assert ok(api.get("/v1/tests/test/exposure")) == expected


@pytest.mark.parametrize(("elapsed", "remaining"), [(62, 30), (40, 50)])
def test_a_session_that_ended_without_a_timer_regains_no_elapsed_time(
    api, service, database, clock, elapsed, remaining
):
    session = answer_correctly(api, start_timed(api))
    clock.advance(elapsed)
    ok(post_control(api, session, "finish"))
    keys = load_sitting(service, session).session.keys
    assert database.call("HDEL", keys.session(session["id"]), "timer") == 1
    reopened = ok(post_control(api, session, "reopen", seconds=30))
    assert reopened["deadline"] == rfc3339(clock.now + remaining)


@pytest.mark.parametrize("is_accepted_first", [True, False])
def test_an_accepted_answer_that_meets_the_stop_rule_leaves_no_penalty(
    api, service, clock, is_accepted_first
):
    timing = {"test_seconds": 60, "item_seconds": 20}
    make_test(api, "both", timing=timing, missed="ignored", **DESIGN)
    session = answer_correctly(api, start_timed(api, "both"), 3)
    clock.advance(45)
    refused(send(api, session, answer="a"), 409)
    if is_accepted_first:
        ok(post_control(api, session, "accept", position=4))
    clock.advance(17)
    drain(service)
    ok(post_control(api, session, "accept", position=4))
    result = record(api, session)["result"]
    assert (result["status"], result["points"], result["max_points"]) == ("complete", 4, 4)
    assert_replay_matches(api, session)


def start_with_late_answer(api, clock, **timing):
    """A session whose first item has timed out, is ignored, and has a correct late answer."""
    make_test(api, "ignored", timing={"item_seconds": 20, **timing}, missed="ignored", **DESIGN)
    session = start_timed(api, "ignored")
    clock.advance(25)
    refused(send(api, session, answer="a"), 409)
    return get_session(api, session)


def test_a_late_answer_is_not_accepted_after_its_replacement_was_scored(api, clock):
    finished = answer_correctly(api, start_with_late_answer(api, clock), 4)
    assert "max_items" in refused(post_control(api, finished, "accept", position=1), 409)["detail"]
    assert record(api, finished)["result"] == finished["result"]


def test_an_accepted_answer_that_reaches_max_items_ends_the_session(api, database, clock):
    session = answer_correctly(api, start_with_late_answer(api, clock), 3)
    accepted = ok(post_control(api, session, "accept", position=1))
    assert (accepted["stop_reason"], accepted["next_item"]) == ("max_items", None)
    assert (accepted["result"]["status"], accepted["result"]["points"]) == ("complete", 4)
    refused(send(api, session, answer="a"), 409)
    assert list(database.scan("*:open")) == []
    assert_replay_matches(api, session)


@pytest.mark.parametrize("control", [("accept", {"position": 5}), ("reopen", {"seconds": 30})])
def test_the_pending_item_is_not_scored_after_an_acceptance_reached_max_items(api, clock, control):
    session = answer_correctly(api, start_with_late_answer(api, clock, test_seconds=30), 3)
    clock.advance(10)
    refused(send(api, session, answer="a"), 409)
    assert ok(post_control(api, session, "accept", position=1))["result"]["scored_items"] == 4
    action, body = control
    assert "max_items" in refused(post_control(api, session, action, **body), 409)["detail"]
