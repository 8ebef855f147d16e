import pytest

from steelyard.app.runtime import maintenance
from tests.flows import (
    answer,
    choice_items,
    drain,
    exported,
    make_bank,
    make_test,
    ok,
    pointers,
    record,
    refused,
    send,
    start,
    take,
)
from tests.inprocess import run_queued_jobs

OPENING = {"opening_items": ["q20"]}


def correct(api, service, **asked):
    job = ok(api.post("/v1/banks/bank/corrections", json={"item": "q20", **asked}), 202)
    run_queued_jobs(service)
    job = ok(api.get(f"/v1/jobs/{job['id']}"))
    assert job["status"] == "finished", job
    return job["result"]


def rescored(api, steps):
    responses = [{"item": s["item"], "score": s["score"]} for s in steps if s["score"] is not None]
    return ok(api.post("/v1/banks/bank/scores", json={"responses": responses}))["theta"]


def test_a_corrected_key_reissues_results_and_keeps_the_originals(api, service, monkeypatch):
    events = []
    monkeypatch.setitem(maintenance.CONSUMERS, "spy", lambda _, batch: events.extend(batch.events))
    make_bank(api, choice_items())
    make_test(api, selection=OPENING, stop={"max_items": 3})
    originals = [take(api, answer(api, start(api), answer=first)) for first in "abc" * 20]
    running = answer(api, start(api), answer="a")

    assert correct(api, service, action="rekey", key="b", reason="typo")["corrected"] == 40
    for original, first in zip(originals[:3], (0, 1, 0), strict=True):
        now = record(api, original)
        assert now["steps"][0]["score"] == first
        assert now["original_result"] == original["result"]
        assert now["ability"]["theta"] == pytest.approx(rescored(api, now["steps"]), abs=1e-6)
        assert ok(api.get(f"/v1/sessions/{original['id']}/replay"))["matches"]
    assert [row["corrected"] for row in exported(api)[:3]] == ["true", "true", "false"]
    drain(service)
    assert sum(event.kind == "corrected" for event in events) == 40

    assert record(api, take(api, running))["steps"][0]["score"] is None
    assert record(api, answer(api, start(api), answer="b"))["steps"][0]["score"] == 1
    assert correct(api, service, action="rekey", key="b")["corrected"] == 0


def test_a_dropped_item_leaves_the_score(api, service):
    make_bank(api)
    make_test(api, selection=OPENING, stop={"max_items": 4})
    original = take(api, start(api))
    assert correct(api, service, action="drop")["corrected"] == 1
    now = record(api, original)
    assert (now["result"]["scored_items"], now["result"]["corrected"]) == (3, True)
    assert now["ability"]["theta"] == pytest.approx(rescored(api, now["steps"][1:]), abs=1e-6)
    assert take(api, start(api))["answered"] == 4


def test_a_key_that_does_not_fit_changes_nothing(api):
    make_bank(api, choice_items())
    asked = {"item": "q20", "action": "rekey", "key": "z"}
    assert pointers(api.post("/v1/banks/bank/corrections", json=asked)) == ["/content/key"]
    assert ok(api.get("/v1/banks/bank"))["version"] == 1


def test_a_withdrawn_item_leaves_running_sessions(api):
    make_bank(api)
    make_test(api, selection=OPENING, stop={"max_items": 3})
    finished = take(api, start(api))
    answered, answering, returning = answer(api, start(api), score=1), start(api), start(api)
    ok(api.post("/v1/banks/bank/withdrawals", json={"item": "q20"}))
    moved_on = ok(api.get(f"/v1/sessions/{returning['id']}"))
    assert moved_on["next_item"]["id"] != "q20"
    refused(send(api, returning, score=1), 409)
    for session in (answered, answering, moved_on):
        ended = record(api, take(api, session))
        assert (ended["answered"], ended["result"]["scored_items"]) == (4, 3)
        assert ended["ability"]["theta"] == pytest.approx(rescored(api, ended["steps"]), abs=1e-6)
        assert ok(api.get(f"/v1/sessions/{session['id']}/replay"))["matches"]
    assert record(api, finished)["result"] == finished["result"]
    assert record(api, finished)["steps"][0]["score"] == 1


def test_a_voided_session_has_no_score_but_keeps_its_record(api):
    make_bank(api)
    make_test(api, stop={"max_items": 2})
    for session in (take(api, start(api)), answer(api, start(api), score=1)):
        for _ in range(2):
            voided = ok(api.post(f"/v1/sessions/{session['id']}/void", json={"reason": "notes"}))
        assert (voided["result"]["status"], voided["ability"]["theta"]) == ("void", None)
        kept = record(api, session)
        assert kept["original_result"]["theta"] is not None
        assert [amendment["reason"] for amendment in kept["amendments"]] == ["notes"]


def test_an_item_that_has_left_the_bank_can_still_be_dropped(api, service):
    make_bank(api, choice_items())
    make_test(api, selection=OPENING, stop={"max_items": 3})
    take(api, start(api))
    make_test(api)
    ok(api.put("/v1/banks/bank?force=true", json={"items": choice_items()[:15]}))
    assert correct(api, service, action="drop")["corrected"] == 1


def test_the_later_of_two_corrections_stands_whichever_runs_first(api, service):
    make_bank(api, choice_items())
    make_test(api, selection=OPENING, stop={"max_items": 1})
    session = answer(api, start(api), answer="b")
    path, asked = "/v1/banks/bank/corrections", {"item": "q20", "action": "rekey"}
    _, later = (ok(api.post(path, json={**asked, "key": key}), 202) for key in "bc")
    ok(api.post(f"/v1/jobs/{later['id']}/cancel"))
    run_queued_jobs(service)
    assert record(api, session)["steps"][0]["score"] == 0


def test_a_withdrawal_does_not_block_later_edits(api):
    make_bank(api)
    make_test(api, selection=OPENING)
    ok(api.post("/v1/banks/bank/withdrawals", json={"item": "q20"}))
    assert ok(api.patch("/v1/banks/bank/items/q5", json={"status": "retired"}))["version"] == 3


def test_stateless_scoring_counts_a_retired_item_only_if_it_was_sound(api):
    make_bank(api, [*({"id": i, "b": 0} for i in "xy"), {"id": "t", "b": 0, "status": "trial"}])
    ok(api.post("/v1/banks/bank/withdrawals", json={"item": "x"}))
    for item in "yt":
        ok(api.patch(f"/v1/banks/bank/items/{item}", json={"status": "retired"}))
    responses = [{"item": item, "score": 1} for item in "xyt"]
    scored = ok(api.post("/v1/banks/bank/scores", json={"responses": responses}))
    assert (scored["theta"], scored["unscored"]) == (pytest.approx(0.413, abs=1e-3), ["x", "t"])


def test_a_rekey_drops_the_item_for_those_who_saw_other_options(api, service):
    items = choice_items()
    make_bank(api, items)
    make_test(api, selection=OPENING, stop={"max_items": 2})
    before = take(api, answer(api, start(api), answer="a"))
    content = items[20]["content"]
    swapped = [{**o, "id": id} for o, id in zip(content["options"], "bac", strict=True)]
    ok(api.patch("/v1/banks/bank/items/q20", json={"content": {**content, "options": swapped}}))
    after = take(api, answer(api, start(api), answer="b"))
    correct(api, service, action="rekey", key="b")
    assert [record(api, s)["steps"][0]["score"] for s in (before, after)] == [None, 1]


@pytest.mark.parametrize(
    ("was", "now", "key", "typed"),
    [
        ({}, {"wildcards": True}, "colo*r", "color"),
        ({"case_sensitive": True}, {}, "colour", "Colour"),
    ],
)
def test_a_rekey_marks_as_a_new_session_would(api, service, was, now, key, typed):
    content = {"type": "text", "stem": "Hue?", "key": ["colour"]}
    make_bank(api, [{"id": "q20", "b": 0, "content": content | was}])
    make_test(api, stop={"max_items": 1})
    session = answer(api, start(api), answer=typed)
    ok(api.patch("/v1/banks/bank/items/q20", json={"content": content | now}))
    assert correct(api, service, action="rekey", key=[key])["corrected"] == 1
    assert record(api, session)["steps"][0]["score"] == 1
