import json

import pytest

from steelyard.app.service import Service
from steelyard.server.application import build_app
from tests.flows import (
    answer,
    choice_items,
    drain,
    examinee,
    exported,
    make_bank,
    make_test,
    new_key,
    ok,
    pointers,
    rasch_items,
    record,
    refused,
    send,
    start,
    take,
)
from tests.inprocess import client_of

PLAIN = {"top": 1, "max_exposure": 1}
BANDS = {"bands": [{"name": "low"}, {"name": "mid", "from": -1}, {"name": "high", "from": 1}]}


def bank_at(api, *difficulties):
    make_bank(api, [{"id": f"q{i}", "b": b} for i, b in enumerate(difficulties)])


@pytest.mark.parametrize(("score", "theta"), [(1, 1.405), (0, -1.405)])
def test_extreme_patterns_have_a_known_finite_score(api, score, theta):
    bank_at(api, -2, -1, 0, 1, 2)
    make_test(api, stop={"max_items": 5})
    session = take(api, start(api), lambda item: {"score": score})
    assert session["ability"] == pytest.approx({"theta": theta, "se": 0.767}, abs=1e-3)
    assert session["result"]["extreme"]


@pytest.mark.parametrize("method", ["eap", "map", "ml", "wle", "elo"])
def test_every_estimator_gives_strict_json_on_an_extreme_pattern(api, method):
    bank_at(api, -2, -1, 0, 1, 2)
    make_test(api, estimator={"method": method}, stop={"max_items": 5})
    session = take(api, start(api), lambda item: {"score": 1})
    assert 0 < session["ability"]["theta"] <= 6
    # WLE puts one right answer to the easiest item at -2 + ln 3.
    assert all(step["se"] > 0 and step["theta"] > -1 for step in record(api, session)["steps"])
    assert ok(api.get(f"/v1/sessions/{session['id']}/replay"))["matches"]


def test_the_estimate_falls_with_each_failure_of_a_hard_item(api):
    bank_at(api, 2, 2.31, 2.61, 2.91, 3.1)
    make_test(api, selection=PLAIN, stop={"max_items": 5})
    session = take(api, start(api), lambda item: {"score": 0})
    path = [step["theta"] for step in record(api, session)["steps"]]
    assert path == pytest.approx([-0.137, -0.224, -0.283, -0.323, -0.355], abs=1e-3)


def test_quitting_while_ahead_earns_nothing(api):
    bank_at(api, 0, 3, 3, 3, 3, 3)
    make_test(api, selection=PLAIN, report={**BANDS, "cut": 0})
    session = answer(api, start(api), score=1)
    assert session["ability"] == pytest.approx({"theta": 0.413, "se": 0.911}, abs=1e-3)
    ended = ok(api.post(f"/v1/sessions/{session['id']}/finish"))
    assert (ended["status"], ended["next_item"]) == ("finished", None)
    result = ended["result"]
    assert result["status"] == "incomplete"
    assert (result["band"], result["grade"], result["passed"]) == (None, None, None)
    assert ok(api.post(f"/v1/sessions/{session['id']}/finish")) == ended


def test_a_session_without_answers_is_not_scored(api):
    make_bank(api)
    make_test(api)
    ended = ok(api.post(f"/v1/sessions/{start(api)['id']}/finish"))
    assert ended["ability"] == {"theta": None, "se": None}
    assert ended["result"]["status"] == "not_scored"


def test_an_abandoned_session_is_closed_and_kept(api, service, clock):
    make_bank(api)
    make_test(api, report=BANDS)
    session = answer(api, start(api), score=1)
    clock.advance(service.settings.abandon_after - 5)
    drain(service)
    assert record(api, session)["status"] == "active"
    clock.advance(10)
    drain(service)
    (row,) = exported(api)
    assert (row["stop_reason"], row["result"], row["answered"]) == ("abandoned", "incomplete", "1")
    assert row["band"] == row["grade"] == ""


def test_a_complete_result_has_its_band_and_interval(api):
    make_bank(api)
    make_test(api, report=BANDS, stop={"max_items": 25})
    session = take(api, start(api, seed=1), examinee(2.0, rasch_items()))
    result = session["result"]
    assert (result["status"], result["method"], result["band"]["name"]) == (
        "complete",
        "wle",
        "high",
    )
    assert result["interval"][0] < session["ability"]["theta"] < result["interval"][1]


def test_edits_leave_results_and_running_sessions_alone(api):
    make_bank(api)
    make_test(api, stop={"max_items": 8})
    done, running = take(api, start(api)), answer(api, start(api), score=1)
    before = record(api, done)
    for shift in (1, 2, 3):
        make_bank(api, [{**item, "b": item["b"] + shift} for item in rasch_items()])
    make_test(api, stop={"max_items": 3})
    assert record(api, done) == before
    replayed = ok(api.get(f"/v1/sessions/{done['id']}/replay"))
    assert replayed == {**done["ability"], "matches": True, "differing_steps": []}
    running = take(api, running)
    assert (running["answered"], running["bank_version"]) == (8, 1)
    assert take(api, start(api))["answered"] == 3


def test_replay_notices_a_changed_log(api, service):
    make_bank(api)
    make_test(api, stop={"max_items": 4})
    session = take(api, start(api), lambda item: {"score": 1})
    key = f"{{{session['id'][:12]}}}:s:{session['id'][12:]}"
    log = bytearray(service.database.call("HGET", key, "log"))
    log[4] = 0
    service.database.call("HSET", key, "log", bytes(log))
    replayed = ok(api.get(f"/v1/sessions/{session['id']}/replay"))
    assert (replayed["matches"], replayed["differing_steps"]) == (False, [1, 2, 3, 4])


def test_a_small_bank_runs_out_without_a_repeat(api):
    make_bank(api, rasch_items(10))
    make_test(api, stop={"max_items": 20})
    session = take(api, start(api))
    assert (session["stop_reason"], session["result"]["status"]) == ("bank_exhausted", "complete")
    assert (
        len({step["item"] for step in record(api, session)["steps"]}) == session["answered"] == 10
    )


def test_a_start_steers_selection_but_not_the_score(api):
    items = rasch_items()
    make_bank(api, items)
    make_test(api, selection=PLAIN, stop={"max_items": 4})
    for theta in (-2, 2):
        session = start(api, start=theta)
        assert items[int(session["next_item"]["id"][1:])]["b"] == pytest.approx(theta, abs=0.1)
        session = take(api, session)
        responses = [
            {"item": s["item"], "score": s["score"]} for s in record(api, session)["steps"]
        ]
        scored = ok(api.post("/v1/banks/bank/scores", json={"responses": responses}))
        assert session["ability"]["theta"] == pytest.approx(scored["theta"], abs=1e-6)


def test_an_opening_item_reaches_everyone_and_counts(api):
    make_bank(api, [*rasch_items(), {"id": "welcome", "b": 0}])
    make_test(api, selection={"opening_items": ["welcome"], "max_exposure": 0.2})
    sessions = [start(api) for _ in range(5)]
    assert {session["next_item"]["id"] for session in sessions} == {"welcome"}
    assert answer(api, sessions[0], score=1)["ability"]["theta"] == pytest.approx(0.413, abs=1e-3)


def test_an_unreachable_precision_is_reported(api):
    make_bank(api, rasch_items(60, spread=1))
    make_test(api, stop={"min_items": 10, "max_items": 25, "se": 0.3})
    session = take(api, start(api), examinee(4, rasch_items(60, spread=1)))
    assert (session["stop_reason"], session["result"]["se_target_met"]) == ("max_items", False)


def test_a_repeated_answer_is_harmless_and_a_changed_one_is_refused(api):
    make_bank(api)
    make_test(api, stop={"max_items": 2})
    first = start(api)
    second = answer(api, first, score=1)
    assert answer(api, first, score=1) == second
    refused(send(api, first, score=0), 409)
    refused(send(api, first, skip=True), 409)
    refused(send(api, second, score=1, position=7), 409)
    refused(send(api, second, score=1, item="no such item"), 409)
    last = answer(api, second, score=0)
    assert answer(api, second, score=0) == last
    path = f"/v1/sessions/{first['id']}/responses"
    assert ok(api.post(path, json={"item": first["next_item"]["id"], "score": 1})) == last


@pytest.mark.parametrize(
    "response",
    [
        {"score": 2},
        {"score": -1},
        {"score": 0.5},
        {"score": "1"},
        {"score": True},
        {},
        {"answer": "a"},
        {"score": 1, "skip": True},
        {"score": 1, "scoer": 1},
    ],
)
def test_a_bad_response_records_nothing(api, response):
    make_bank(api)
    make_test(api)
    session = start(api)
    assert pointers(send(api, session, **response))
    assert record(api, session)["steps"] == []


def test_partial_credit_takes_its_whole_range(api):
    make_bank(api, [{"id": f"p{i}", "model": "pcm", "steps": [-1, 0, 1]} for i in range(3)])
    make_test(api)
    session = start(api)
    assert pointers(send(api, session, score=4)) == ["/score"]
    assert answer(api, session, score=3)["ability"]["theta"] > 0.5


def test_an_idempotency_key_starts_one_session(api):
    make_bank(api)
    make_test(api)
    make_test(api, "other")

    def keyed(key, test="test", **body):
        return api.post(f"/v1/tests/{test}/sessions", json=body, headers={"Idempotency-Key": key})

    first = ok(keyed("k1", start=1), 201)
    assert ok(keyed('"k1"', start=1), 201) == first
    assert pointers(keyed("k1", start=2)) == ["Idempotency-Key"]
    others = {ok(keyed("k2", start=1), 201)["id"], ok(keyed("k1", "other", start=1), 201)["id"]}
    assert len(others | {first["id"]}) == 3
    assert len(exported(api)) == 2


def test_the_service_marks_answers_and_never_shows_the_key(api):
    make_bank(api, choice_items())
    make_test(api, stop={"max_items": 3})
    session = start(api)
    assert session["launch_url"].startswith("http://steelyard.test/play/")
    assert set(session["next_item"]["content"]) == {"type", "stem", "options"}
    assert "secret" not in json.dumps(session)
    assert pointers(send(api, session, answer="z")) == ["/answer"]
    after = answer(api, session, answer="b")
    refused(send(api, session, answer="c"), 409)
    after = take(api, after, lambda item: {"answer": "a"})
    steps = record(api, after)["steps"]
    assert [(s["answer"], s["score"]) for s in steps] == [("b", 0), ("a", 1), ("a", 1)]


def test_shuffled_options_differ_between_sessions_and_hold_within_one(api):
    (item,) = choice_items()[:1]
    make_bank(api, [{**item, "content": {**item["content"], "shuffle": True}}])
    make_test(api)
    sessions = [start(api) for _ in range(40)]
    firsts = {session["next_item"]["content"]["options"][0]["id"] for session in sessions}
    assert firsts == {"a", "b", "c"}
    again = ok(api.get(f"/v1/sessions/{sessions[0]['id']}"))
    assert again["next_item"] == sessions[0]["next_item"]


def test_a_workers_own_copy_of_a_session_is_never_trusted(api, service, clock):
    other = Service(service.settings, clock)
    elsewhere = client_of(build_app(other))
    stranger = client_of(build_app(service), new_key(api, tenant="other")["key"])
    make_bank(api)
    make_test(api)
    for interference, status in [
        (lambda session: answer(elsewhere, session, score=0), 409),
        (lambda session: elsewhere.post(f"/v1/sessions/{session['id']}/finish"), 409),
        (lambda session: elsewhere.delete(f"/v1/sessions/{session['id']}"), 404),
    ]:
        session = answer(api, start(api), score=1)
        interference(session)
        refused(send(api, session, score=1), status)
    refused(send(stranger, answer(api, start(api), score=1), score=1), 404)
    other.database.close()
