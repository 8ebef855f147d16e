import pytest

from steelyard.app.timestamps import rfc3339
from tests.flows import (
    answer,
    choice_items,
    drain,
    exported,
    make_bank,
    make_test,
    ok,
    pointers,
    rasch_items,
    record,
    refused,
    send,
    start,
    take,
)


def reread(api, session):
    return ok(api.get(f"/v1/sessions/{session['id']}"))


def outcomes(api, session):
    return [(step["outcome"], step["score"]) for step in record(api, session)["steps"]]


def test_an_item_times_out_once_and_extra_time_is_honoured(api, clock):
    make_bank(api)
    make_test(api, timing={"item_seconds": 20})
    usual, extended = start(api), start(api, time_factor=2)
    assert usual["next_item"]["deadline"] == rfc3339(clock.now + 20)
    clock.advance(30)
    assert "time" in refused(send(api, usual, score=1), 409)["detail"]
    assert reread(api, usual) == reread(api, usual)
    assert outcomes(api, usual) == [("timed_out", 0)]
    answer(api, reread(api, usual), score=1)
    answer(api, extended, score=1)
    assert outcomes(api, extended) == [("answered", 1)]


def test_a_long_absence_costs_one_item(api, clock):
    make_bank(api)
    make_test(api, timing={"item_seconds": 20})
    session = start(api)
    clock.advance(600)
    assert record(api, session)["answered"] == 0
    assert reread(api, session)["answered"] == 1


def test_running_out_the_clock_is_complete_only_where_the_design_says(api, service, clock):
    make_bank(api)
    make_test(api, timing={"test_seconds": 60, "complete_after": 2})
    make_test(api, "strict", timing={"test_seconds": 60, "unreached": "ignored"})
    sessions = [answer(api, start(api, test), score=1) for test in ("test", "test", "strict")]
    sessions[1:] = [answer(api, session, score=1) for session in sessions[1:]]
    clock.advance(62)
    refused(send(api, sessions[0], score=1), 409)
    drain(service)
    ended = [record(api, session) for session in sessions]
    assert {session["stop_reason"] for session in ended} == {"time_limit"}
    assert [s["result"]["status"] for s in ended] == ["incomplete", "complete", "incomplete"]


def test_a_skip_is_wrong_unless_the_design_ignores_it(api):
    make_bank(api)
    make_test(api)
    make_test(api, "lenient", missed="ignored", stop={"max_items": 3})
    assert answer(api, start(api), skip=True)["ability"]["theta"] < -0.3
    session = answer(api, start(api, "lenient"), skip=True)
    assert abs(session["ability"]["theta"]) < 1e-9
    session = take(api, session)
    assert (session["answered"], session["result"]["scored_items"]) == (4, 3)


def test_ignored_skips_cannot_harvest_the_bank_or_earn_a_result(api):
    make_bank(api)
    make_test(api, missed="ignored", stop={"max_items": 5})
    session = take(api, answer(api, start(api), score=1), lambda item: {"skip": True})
    assert (session["stop_reason"], session["answered"]) == ("too_many_missed", 6)
    assert session["result"]["status"] == "incomplete"
    make_bank(api, rasch_items(4))
    session = take(api, answer(api, start(api), score=1), lambda item: {"skip": True})
    assert (session["stop_reason"], session["result"]["status"]) == ("bank_exhausted", "incomplete")


def test_the_window_gates_starts_only(api, clock):
    make_bank(api)
    window = {"opens_at": rfc3339(clock.now + 10), "closes_at": rfc3339(clock.now + 20)}
    make_test(api, window=window)
    assert "opens" in refused(api.post("/v1/tests/test/sessions"), 409)["detail"]
    clock.advance(15)
    session = start(api, examinee="e1")
    clock.advance(15)
    assert "closed" in refused(api.post("/v1/tests/test/sessions"), 409)["detail"]
    assert answer(api, start(api, examinee="e1"), score=1)["id"] == session["id"]


def test_an_examinee_resumes_and_has_limited_attempts(api):
    make_bank(api)
    make_test(api, max_attempts=2, stop={"max_items": 2})
    assert pointers(api.post("/v1/tests/test/sessions")) == ["/examinee"]
    first = answer(api, start(api, examinee="{élève} 1"), score=1)
    assert start(api, examinee="{élève} 1") == {**first, "resumed": True}
    take(api, first)
    second = take(api, start(api, examinee="{élève} 1"))
    assert second["id"] != first["id"]
    refused(api.post("/v1/tests/test/sessions", json={"examinee": "{élève} 1"}), 409)
    ok(api.post(f"/v1/sessions/{second['id']}/void", json={"reason": "fire alarm"}))
    assert start(api, examinee="{élève} 1")["answered"] == 0


def test_items_seen_in_any_test_of_the_bank_are_avoided(api):
    make_bank(api, rasch_items(12))
    make_test(api, "first", stop={"max_items": 5})
    make_test(api, "second", avoid_seen=True, stop={"max_items": 12})
    seen = {
        step["item"] for step in record(api, take(api, start(api, "first", examinee="e")))["steps"]
    }
    glimpsed = start(api, "second", examinee="e")
    ok(api.post(f"/v1/sessions/{glimpsed['id']}/finish"))
    seen.add(glimpsed["next_item"]["id"])
    later = {
        step["item"] for step in record(api, take(api, start(api, "second", examinee="e")))["steps"]
    }
    assert (len(seen), len(later), seen & later) == (6, 6, set())
    refused(api.post("/v1/tests/second/sessions", json={"examinee": "e"}), 409)


def test_a_test_cut_short_by_the_bank_is_incomplete(api):
    make_bank(api, rasch_items(11))
    make_test(api, avoid_seen=True, stop={"max_items": 10})
    ended = [take(api, start(api, examinee="e")) for _ in range(2)]
    assert [s["result"]["status"] for s in ended] == ["complete", "incomplete"]
    make_test(api, stop={"min_items": 10, "max_items": 10})
    make_bank(api, rasch_items(2))
    assert take(api, start(api))["result"]["status"] == "incomplete"
    make_test(api, max_attempts=1, stop={"min_items": 2, "max_items": 10})
    make_bank(api, rasch_items(2)[:1])
    refused(api.post("/v1/tests/test/sessions", json={"examinee": "new"}), 409)


def test_skipping_through_a_set_earns_no_result(api):
    make_bank(api, [{**item, "set": f"s{n // 10}"} for n, item in enumerate(rasch_items(60))])
    make_test(api, missed="ignored", stop={"max_items": 10})
    ended = take(api, answer(api, start(api), score=1), lambda item: {"skip": True})
    assert (ended["result"]["scored_items"], ended["result"]["status"]) == (1, "incomplete")


def test_running_out_of_time_on_a_last_trial_item_costs_nothing(api, clock):
    make_bank(api, [*rasch_items(), *({"id": f"t{n}", "status": "trial"} for n in range(20))])
    opening = {"opening_items": ["q1", "q2"]}  # no trial item comes among these
    design = {"selection": opening, "timing": {"test_seconds": 60}, "stop": {"max_items": 2}}
    make_test(api, trial_items=1, **design)
    session = answer(api, answer(api, start(api), score=1), score=1)
    assert session["status"] == "active"
    clock.advance(100)
    ended = reread(api, session)
    assert (ended["stop_reason"], ended["result"]["status"]) == ("max_items", "complete")


def test_a_bank_with_content_offers_no_trial_item_without(api):
    make_bank(api, [*choice_items(), {"id": "bare", "status": "trial"}])
    make_test(api, trial_items=1, stop={"max_items": 3})
    assert take(api, start(api))["answered"] == 3


def test_a_long_time_limit_outlasts_abandonment(api, service, clock):
    make_bank(api, choice_items())
    make_test(api, timing={"test_seconds": 3 * service.settings.abandon_after})
    session = start(api)
    clock.advance(2 * service.settings.abandon_after)
    drain(service)
    assert api.get(session["launch_url"]).status_code == 200
    assert answer(api, session, score=1)["answered"] == 1


def test_a_key_that_resumed_a_session_keeps_meaning_it(api):
    make_bank(api)
    make_test(api, stop={"max_items": 1})
    session = start(api, examinee="e")
    keyed = {"json": {"examinee": "e"}, "headers": {"Idempotency-Key": "k"}}
    take(api, ok(api.post("/v1/tests/test/sessions", **keyed), 201))
    assert ok(api.post("/v1/tests/test/sessions", **keyed), 201)["id"] == session["id"]


@pytest.mark.parametrize("max_items", [2, 5])
def test_waiting_out_the_test_does_not_erase_a_miss(api, service, clock, max_items):
    make_bank(api)
    timing = {"item_seconds": 20, "test_seconds": 40, "complete_after": 1}
    make_test(
        api, timing=timing, stop={"max_items": max_items}, selection={"top": 1, "max_exposure": 1}
    )
    watched, late, unread = (answer(api, start(api, seed=1), score=1) for _ in range(3))
    clock.advance(30)
    reread(api, watched)
    clock.advance(30)
    reread(api, late)
    drain(service)
    for session in (watched, late, unread):
        assert outcomes(api, session) == [("answered", 1), ("timed_out", 0)]
        assert record(api, session)["result"] == record(api, watched)["result"]
        assert ok(api.get(f"/v1/sessions/{session['id']}/replay"))["matches"]


def test_skipping_a_required_topic_earns_no_complete_result(api):
    items = rasch_items(40)
    for item in items[19:22]:
        item["tags"] = {"topic": "safety"}
    make_bank(api, items)
    content = [{"tag": "topic", "value": "safety", "min": 3}]
    make_test(api, missed="ignored", content=content, stop={"min_items": 8, "max_items": 8})
    for skipped in ({"q19", "q20", "q21"}, set()):
        take(api, start(api), lambda i, s=skipped: {"skip": True} if i["id"] in s else {"score": 1})
    assert [(row["result"], row["blueprint_met"]) for row in exported(api)] == [
        ("incomplete", "false"),
        ("complete", "true"),
    ]


def test_a_session_is_resumed_after_its_test_moves_to_another_bank(api):
    make_bank(api)
    make_bank(api, name="other")
    make_test(api, stop={"max_items": 1})
    session = start(api, examinee="ann")
    make_test(api, bank="other")
    assert start(api, examinee="ann")["id"] == session["id"]
    take(api, session)
    assert record(api, start(api, examinee="ann"))["bank"] == "other"
