import random

import numpy as np
import pytest

from steelyard.app import jobs
from steelyard.app.events import outbox
from steelyard.app.results import rating_consumer
from steelyard.store.banks import bank_store
from tests.flows import (
    answer,
    choice_items,
    drain,
    examinee,
    make_bank,
    make_test,
    new_key,
    ok,
    pointers,
    rasch_items,
    record,
    refused,
    start,
    take,
)
from tests.inprocess import client_of, run_queued_jobs

SCORED = rasch_items(60)
QUICK = {"max_sd": 0.8, "min_answers": 8, "min_discrimination": -100, "max_infit": 100}


def trials(count, **fields):
    return [{"id": f"new{n}", "status": "trial", **fields} for n in range(count)]


def sit(api, seed, theta=0.0, truth=None):
    hidden = [{"id": f"new{n}", "b": (truth or {}).get(n, 0)} for n in range(20)]
    return take(api, start(api, seed=seed), examinee(theta, SCORED + hidden, seed))


def crowd(api, service, count, truth=None):
    draws = random.Random(count)
    for seed in range(count):
        sit(api, seed, draws.gauss(0, 1), truth)
        if seed % 5 == 4:
            drain(service)
            service.clock.advance(2)
    drain(service)


def given(api, session):
    return [step["item"] for step in record(api, session)["steps"]]


def item(api, name):
    return ok(api.get(f"/v1/banks/bank/items/{name}"))


def listed(api, **query):
    return ok(api.get("/v1/banks/bank/trials", params=query))


def promote(api, **body):
    return api.post("/v1/banks/bank/promotions", json=body)


def test_trial_answers_leave_the_score_alone_and_reach_the_ratings(api, service):
    results = {}
    for score in (0, 1):
        make_bank(api, SCORED + trials(3), f"b{score}")
        design = {"stop": {"max_items": 20}, "selection": {"max_exposure": 1}, "trial_items": 3}
        make_test(api, f"t{score}", f"b{score}", **design)

        def respond(item, score=score):
            return {"score": score if "new" in item["id"] else int(item["id"][1:]) % 2}

        session = take(api, start(api, f"t{score}", seed=7), respond)
        assert (session["answered"], session["result"]["scored_items"]) == (23, 20)
        drain(service)
        rating = ok(api.get(f"/v1/banks/b{score}/items/new0"))["rating"]
        assert rating["answers"] == 1
        assert (rating["b"] < 0) == bool(score)
        results[score] = session["result"]
    assert results[0] == results[1]


def test_trial_items_look_like_the_rest_and_come_at_varying_places(api):
    make_bank(api, SCORED + trials(10))
    make_test(api, stop={"max_items": 9}, trial_items=2)
    places, shapes = set(), set()

    def respond(pending):
        shapes.add(frozenset(pending))
        return {"score": pending["position"] % 2}

    for seed in range(15):
        items = given(api, take(api, start(api, seed=seed), respond))
        assert len(set(items)) == 11
        places |= {at for at, name in enumerate(items) if "new" in name}
    assert places == set(range(3, 10))
    assert len(shapes) == 1


def test_a_test_that_stops_on_precision_still_fills_its_slots(api):
    make_bank(api, SCORED + trials(10))
    make_test(api, stop={"se": 0.6}, trial_items=4)
    for seed in range(5):
        session = sit(api, seed)
        assert session["stop_reason"] == "se"
        assert session["answered"] == session["result"]["scored_items"] + 4


def test_too_few_trial_items_are_not_repeated(api):
    make_bank(api, SCORED + trials(1))
    make_test(api, stop={"max_items": 6}, trial_items=3)
    assert sit(api, 0)["answered"] == 7


def test_enemies_and_passages_are_respected(api):
    passages = [{**item, "set": f"p{n // 2}"} for n, item in enumerate(SCORED[24:36])]
    make_bank(api, [*passages, *trials(2, enemies=["new0", "new1"])])
    make_test(api, stop={"max_items": 8}, selection={"max_exposure": 1}, trial_items=2)
    for seed in range(6):
        places = [at for at, name in enumerate(given(api, sit(api, seed))) if "new" in name]
        assert len(places) == 1
        assert places[0] % 2 == 0


def test_a_scored_enemy_does_not_follow_a_trial_item(api):
    hostile = [item["id"] for item in SCORED[::2]]
    make_bank(api, SCORED + trials(1, enemies=hostile))
    make_test(api, stop={"max_items": 4}, selection={"max_exposure": 1}, trial_items=1)
    sessions = [given(api, sit(api, seed)) for seed in range(20)]
    with_trial = [items for items in sessions if "new0" in items]
    assert with_trial
    assert not set(hostile) & set().union(*with_trial)


@pytest.mark.parametrize("selection", [{"max_exposure": 1}, {"max_exposure": 0.5}])
def test_a_set_that_holds_an_enemy_does_not_follow_a_trial_item(api, selection):
    passages = [{"id": f"q{n}", "b": 0, "set": f"p{n // 2}"} for n in range(20)]
    make_bank(api, passages + trials(1, enemies=["q1", "q3", "q5"]))
    make_test(api, stop={"max_items": 10}, selection=selection, trial_items=1)
    sessions = [given(api, sit(api, seed)) for seed in range(40)]
    with_trial = [items for items in sessions if "new0" in items]
    assert with_trial
    assert not {"q1", "q3", "q5"} & set().union(*with_trial)


def test_ratings_converge_and_promotion_freezes_them(api, service):
    truth = {0: -1.5, 1: 1.5}
    make_bank(api, SCORED + trials(2), field_test={"max_sd": 0.45, "min_discrimination": 0})
    make_test(api, stop={"max_items": 8}, trial_items=2)
    assert "rating" not in item(api, "new0")
    assert ok(promote(api)) == {"id": "bank", "version": 1, "promoted": [], "job": None}
    crowd(api, service, 70, truth)
    found = listed(api, state="ready")["items"]
    assert [(trial["id"], trial["answers"]) for trial in found] == [("new0", 70), ("new1", 70)]
    for trial, b in zip(found, truth.values(), strict=True):
        assert abs(trial["b"] - b) < 2.5 * trial["sd"]
    running = start(api)
    promoted = ok(promote(api, items=["new1"]))
    assert (promoted["version"], promoted["promoted"]) == (2, found[1:])
    frozen = item(api, "new1")
    assert frozen["status"] == "active"
    assert (frozen["b"], frozen["b_sd"]) == pytest.approx((found[1]["b"], found[1]["sd"]), abs=1e-4)
    assert ok(promote(api, items=["new1"]))["version"] == 2
    assert take(api, running)["answered"] == 10
    assert [trial["id"] for trial in listed(api)["items"]] == ["new0"]


def test_promotion_refuses_what_is_not_ready(api, service, app):
    make_bank(api, SCORED + trials(2))
    make_test(api, stop={"max_items": 4}, trial_items=1)
    (tried,) = (name for name in given(api, sit(api, 0)) if "new" in name)
    (untried,) = {"new0", "new1"} - {tried}
    drain(service)
    assert "not ready" in refused(promote(api, items=[tried]), 409)["detail"]
    assert "no answers" in refused(promote(api, items=[tried, untried], force=True), 409)["detail"]
    refused(promote(api, items=["nothing"]), 404)
    assert pointers(promote(api, force=True)) == ["/force"]
    assert pointers(promote(api, retrain=True)) == ["/retrain"]
    with client_of(app, new_key(api, "deliver")["key"]) as platform:
        refused(platform.get("/v1/banks/bank/trials"), 403)
    assert ok(promote(api, items=[tried], force=True))["version"] == 2


def test_the_policy_promotes_and_retrains_once(api, service):
    known = [{**item, "features": {"words": 10 * item["b"]}} for item in SCORED]
    make_bank(api, known)
    ok(api.put("/v1/predictors/p", json={"bank": "bank"}), 202)
    run_queued_jobs(service)
    policy = {**QUICK, "auto_promote": True, "retrain": True, "min_answers": 4}
    make_bank(api, known + trials(3, features={"words": 10}), predictor="p", field_test=policy)
    assert listed(api)["items"][0]["b"] == pytest.approx(1, abs=0.2)
    make_test(api, stop={"max_items": 4}, trial_items=1)
    crowd(api, service, 25)
    assert ok(api.get("/v1/banks/bank"))["counts"]["trial"] == 0
    assert "predicted" not in item(api, "new0")
    assert [job.kind for job in jobs.open_jobs(service)] == ["training"]


def test_an_item_with_steps_is_promoted_by_shifting_them(api, service):
    make_bank(api, SCORED + trials(1, model="pcm", steps=[-0.5, 0.5]))
    make_test(api, stop={"max_items": 4}, trial_items=1)
    take(api, start(api), lambda item: {"score": 0})
    drain(service)
    (trial,) = ok(promote(api, items=["new0"], force=True))["promoted"]
    assert trial["b"] > 0
    assert item(api, "new0")["steps"] == pytest.approx(trial["b"] + np.array([-0.5, 0.5]), abs=1e-4)


def test_a_batch_that_comes_twice_counts_once(api, service):
    make_bank(api, SCORED + trials(1))
    make_test(api, stop={"max_items": 4}, trial_items=1)
    sit(api, 0)

    def twice(service, batch):
        rating_consumer.consume(service, batch)
        rating_consumer.consume(service, batch)

    assert outbox.deliver(service, bank_store.list_all_banks(service.database)[0], "ratings", twice)
    drain(service)
    items = ok(api.get("/v1/banks/bank/items"))["items"]
    assert [item["rating"]["answers"] for item in items if "rating" in item] == [1] * 5


def test_skipped_answers_are_no_evidence(api, service):
    make_bank(api, SCORED + trials(1))
    make_test(api, stop={"max_items": 4}, trial_items=1)
    take(api, start(api), lambda item: {"skip": True} if "new" in item["id"] else {"score": 1})
    drain(service)
    assert "rating" not in item(api, "new0")


def test_new_parameters_keep_the_evidence_and_a_new_key_does_not(api, service):
    first, *others = choice_items(12)
    make_bank(api, [{**first, "status": "trial", "b": 0}, *others])
    make_test(api, stop={"max_items": 3}, trial_items=1)
    take(api, start(api), lambda item: {"answer": "a"})
    drain(service)
    before = item(api, "q0")["rating"]
    ok(api.patch("/v1/banks/bank/items/q0", json={"b": 2}))
    after = item(api, "q0")["rating"]
    assert after["answers"] == 1
    assert before["b"] + 1 < after["b"] < 2
    running = answer(api, start(api), answer="a")
    ok(api.patch("/v1/banks/bank/items/q0", json={"content": {**first["content"], "key": "b"}}))
    take(api, running, lambda item: {"answer": "a"})
    drain(service)
    assert "rating" not in item(api, "q0")


def test_a_bank_with_no_calibrated_item_reaches_a_scale(api, service):
    truth = dict(enumerate(np.linspace(-2, 2, 12)))
    make_bank(api, trials(12), field_test={**QUICK, "max_sd": 0.5})
    make_test(api, trial_items=8)
    session = sit(api, 999, truth=truth)
    assert (session["answered"], session["result"]["status"]) == (8, "not_scored")
    crowd(api, service, 90, truth)
    first = listed(api, limit=7)
    found = first["items"] + listed(api, cursor=first["next"])["items"]
    error = np.array([trial["b"] for trial in found]) - list(truth.values())
    assert np.sqrt(np.mean(error**2)) < 0.45
    assert sum(trial["answers"] for trial in found) == 8 * 91
    assert len(ok(promote(api))["promoted"]) == 12
    assert sit(api, 0, truth=truth)["result"]["theta"] is not None


def test_auto_promote_waits_until_a_new_bank_can_fill_a_test(api, service):
    make_bank(api, trials(12), field_test={**QUICK, "auto_promote": True})
    make_test(api, stop={"max_items": 10}, trial_items=4)
    active_counts, most_ready = set(), 0
    for seed in range(40):
        sit(api, seed)
        drain(service)
        active_counts.add(ok(api.get("/v1/banks/bank"))["counts"]["active"])
        most_ready = max(most_ready, len(listed(api, state="ready")["items"]))
    assert most_ready > 3
    assert min(active_counts - {0}) >= 9
