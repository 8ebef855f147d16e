from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import numpy as np
import pytest

from steelyard.app.service import Service
from steelyard.errors import Unavailable
from tests.flows import (
    answer,
    drain,
    examinee,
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
from tests.inprocess import client_of

DAY = 86_400
ITEMS = [{**item, "tags": {"topic": "ab"[n % 2]}} for n, item in enumerate(rasch_items(200, 4))]


def practice(api, name="test", length=10, **design):
    return make_test(api, name, mode="practice", stop={"max_items": length}, **design)


def learner(api, name="ada", test="test"):
    return ok(api.get(f"/v1/tests/{test}/learners/{quote(name, safe='')}"))


def history(api, name="ada", **query):
    return ok(api.get(f"/v1/tests/test/history/{name}", params=query))


def given(api, session):
    return [step["item"] for step in record(api, session)["steps"]]


def test_a_rating_is_kept_between_sessions_and_apart_between_learners(api):
    make_bank(api, ITEMS)
    practice(api)
    name = "é/{x} 1"
    first = take(api, start(api, examinee=name), lambda item: {"score": 1})
    assert first["result"]["status"] == "complete"
    assert first["ability"]["theta"] > 1
    assert start(api, examinee=name)["ability"] == pytest.approx(first["ability"])
    assert learner(api, name)["ability"] == pytest.approx(first["ability"])
    assert start(api, examinee="other")["ability"] == {"theta": 0, "se": 1}


@pytest.mark.parametrize(("target", "theta"), [(None, 1.5), (0.6, -1)])
def test_success_stays_near_the_target(api, target, theta):
    make_bank(api, rasch_items(1000, 4))
    practice(api, length=100, selection={"target_success": target})
    respond = examinee(theta, rasch_items(1000, 4))
    results = [take(api, start(api, examinee="ada", seed=n), respond)["result"] for n in range(2)]
    assert sum(result["number_right"] for result in results) / 200 == pytest.approx(
        target or 0.75, abs=0.04
    )
    assert results[-1]["theta"] == pytest.approx(theta, abs=0.8)


def test_mastery_by_tag_and_history(api):
    make_bank(api, ITEMS)
    practice(api, length=30)
    session = start(api, examinee="ada", seed=1)
    session = take(api, session, lambda item: {"score": int(item["id"][1:]) % 2})
    weak, strong = learner(api)["skills"]
    assert (weak["tag"], weak["value"], strong["value"]) == ("topic", "a", "b")
    assert weak["theta"] < strong["theta"]
    assert weak["mastery"] < strong["mastery"]
    assert weak["answers"] + strong["answers"] == 30
    first = history(api, limit=20)
    rest = history(api, cursor=first["next"])
    assert [row["item"] for row in first["items"] + rest["items"]] == given(api, session)
    assert rest["next"] is None
    assert rest["items"][-1]["ability"] == pytest.approx(session["ability"], abs=1e-4)


def test_forgotten_items_come_back_and_repeats_do_not_rate_them(api, service, clock):
    make_bank(api, ITEMS)
    practice(api, practice={"review_share": 1})
    for seed in (1, 2):
        take(api, start(api, examinee="ada", seed=seed), lambda item: {"score": 1})
    assert learner(api)["due"] == 0
    clock.advance(40_000 * DAY)
    assert learner(api)["due"] >= 5
    take(api, start(api, examinee="ada", seed=3), lambda item: {"score": 0})
    assert [row["repeat"] for row in history(api)["items"]] == [False] * 20 + [True] * 10
    drain(service)
    items = ok(api.get("/v1/banks/bank/items", params={"limit": 200}))["items"]
    assert [item["rating"]["answers"] for item in items if "rating" in item] == [1] * 20


def test_a_small_bank_repeats_but_not_at_once(api):
    make_bank(api, rasch_items(3))
    practice(api, length=9)
    items = given(api, take(api, start(api, examinee="ada")))
    assert items == items[:3] * 3
    assert len(set(items)) == 3


def test_an_answer_sent_many_times_is_learnt_once(api, app):
    make_bank(api, ITEMS)
    practice(api)
    session = start(api, examinee="ada")

    def repeat(_):
        with client_of(app) as client:
            return send(client, session, score=1).status_code

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(repeat, range(16))) == {200}
    assert learner(api)["answers"] == 1


def test_two_tests_share_the_answers_and_apply_their_own_constants(api):
    make_bank(api, ITEMS)
    practice(api)
    practice(api, "elo", practice={"method": "elo", "step_a": 0.1})
    sessions = [start(api, test, examinee="ada") for test in ("test", "elo")]
    for _ in range(10):
        sessions = [answer(api, session, score=1) for session in sessions]
    usual, slow = learner(api), learner(api, test="elo")
    assert usual["answers"] == slow["answers"] == 20
    assert 0 < slow["ability"]["theta"] < 1 < usual["ability"]["theta"]


def test_a_learner_is_the_same_from_memory_checkpoint_or_history(api, service):
    make_bank(api, ITEMS)
    practice(api, length=20)
    take(api, start(api, examinee="ada"))
    before = learner(api)
    service.contents = Service(service.settings).contents
    assert learner(api) == before
    (checkpoints,) = service.database.scan("*:checkpoints")
    service.database.call("DEL", checkpoints)
    assert learner(api) == before


def test_an_answer_that_was_not_committed_is_not_remembered(api, monkeypatch):
    make_bank(api, ITEMS)
    practice(api)
    session = answer(api, start(api, examinee="ada"), score=1)
    before = learner(api)

    def away(*_):
        raise Unavailable("The store is away.")

    with monkeypatch.context() as patch:
        patch.setattr("steelyard.store.sessions.session_store.advance_session", away)
        refused(send(api, session, score=1), 503)
    assert learner(api) == before
    assert answer(api, session, score=0)["ability"]["theta"] < before["ability"]["theta"]
    ok(api.delete("/v1/examinees/ada"))
    assert start(api, examinee="ada")["ability"]["theta"] == 0


def test_a_learner_with_no_name_leaves_only_evidence(api, service):
    make_bank(api, ITEMS)
    practice(api)
    named, nameless = (take(api, start(api, seed=1, **who)) for who in ({"examinee": "ada"}, {}))
    assert nameless["ability"] == pytest.approx(named["ability"])
    ok(api.delete("/v1/examinees/ada"))
    assert not list(service.database.scan("*learner*"))
    drain(service)
    assert ok(api.get(f"/v1/banks/bank/items/{given(api, nameless)[0]}"))["rating"]["answers"] == 1


def test_practice_follows_live_ratings(api, service, clock):
    make_bank(api, [{"id": f"q{n}", "status": "trial"} for n in range(30)])
    truth = [{"id": f"q{n}", "b": -1.2 if n % 2 else 2.5} for n in range(30)]
    practice(api, length=10)
    easy = []
    for n, theta in enumerate(np.random.default_rng(0).normal(0, 0.5, 60)):
        session = take(api, start(api, examinee=f"p{n}", seed=n), examinee(theta, truth, n))
        easy.append(np.mean([int(name[1:]) % 2 for name in given(api, session)]))
        drain(service)
        clock.advance(2)
    assert np.mean(easy[-20:]) > 0.85


def test_an_ignored_skip_teaches_nothing_and_is_not_asked_again(api):
    make_bank(api, rasch_items(2))
    practice(api, missed="ignored")
    session = take(api, start(api, examinee="ada"), lambda item: {"skip": True})
    assert (session["stop_reason"], session["result"]["status"]) == ("bank_exhausted", "not_scored")
    refused(api.get("/v1/tests/test/learners/ada"), 404)


def test_stop_rules_that_practice_would_ignore_are_refused(api):
    make_bank(api, ITEMS)
    for rule in ("se", "min_information"):
        design = {"bank": "bank", "mode": "practice", "stop": {rule: 0.5}}
        assert pointers(api.put("/v1/tests/test", json=design)) == [f"/stop/{rule}"]
    by_default = make_test(api, mode="practice")
    assert make_test(api, **by_default["design"])["version"] == 1
    assert take(api, start(api))["answered"] == 30


def test_bad_requests_name_their_cause(api):
    make_bank(api, ITEMS)
    design = {"bank": "bank", "mode": "practice", "practice": {"drift": -1, "method": "x"}}
    assert set(pointers(api.put("/v1/tests/t", json=design))) == {
        "/practice/drift",
        "/practice/method",
    }
    make_test(api)
    assert "not in practice mode" in refused(api.get("/v1/tests/test/learners/ada"), 409)["detail"]
