"""Calibration and health jobs on a bank's own log."""

import math
import random

import numpy as np
import pytest

from steelyard.app.analysis import response_data
from steelyard.app.banks import bank_queries
from tests.flows import (
    choice_items,
    drain,
    examinee,
    make_bank,
    make_test,
    new_key,
    ok,
    pointers,
    rasch_items,
    refused,
    start,
    take,
)
from tests.inprocess import client_of, run_queued_jobs

TRUTH = rasch_items(8, spread=1.2)


def sit(api, people, truth=TRUTH, mean=0.0, sd=1.0, test="test"):
    draws = random.Random(1)
    return [
        take(api, start(api, test, seed=n), examinee(draws.gauss(mean, sd), truth, seed=n))
        for n in range(people)
    ]


def run(api, service, kind="calibrations", **body):
    job = ok(api.post(f"/v1/banks/bank/{kind}", json=body), 202)
    run_queued_jobs(service)
    return ok(api.get(f"/v1/jobs/{job['id']}"))


def apply(api, job, **body):
    return api.post(f"/v1/banks/bank/calibrations/{job['id']}/apply", json=body)


def item(api, item_id):
    return ok(api.get(f"/v1/banks/bank/items/{item_id}"))


def test_a_proposal_changes_nothing_until_it_is_applied(api, service):
    declared = [*TRUTH[:7], {"id": "q7", "status": "trial", "tags": {"topic": "new"}}]
    declared[2] = {"id": "q2", "b": TRUTH[2]["b"] - 2}
    make_bank(api, declared)
    make_test(api, stop={"max_items": 7}, trial_items=1)
    first, *_ = sit(api, 120, mean=0.5, sd=1.5)

    job = run(api, service)
    proposal = job["result"]
    assert {c["id"]: c["reason"] for c in proposal["changes"]} == {"q7": "ready"}
    (held,) = proposal["held_back"]
    assert (held["id"], held["reason"]) == ("q2", "harder")
    assert "the key may be wrong" in held["detail"]
    assert proposal["scale"] == {"method": "anchors", "items": 6}
    assert "q2" in api.get(job["report_url"]).text
    assert ok(api.get("/v1/banks/bank"))["version"] == 1
    assert pointers(apply(api, job, items=["q0"])) == ["/items"]

    assert "held back" in refused(apply(api, job, items=["q2"]), 422)["detail"]
    assert pointers(apply(api, job, accept=["q0"])) == ["/accept"]

    bank = ok(apply(api, job))
    assert (bank["version"], bank["counts"]["active"], bank.get("population")) == (2, 8, None)
    assert item(api, "q2")["b"] == declared[2]["b"]
    bank = ok(apply(api, job, accept=["q2"], population=True))
    assert bank["population"] == pytest.approx({"mean": 0.5, "sd": 1.5}, abs=0.35)
    assert ok(apply(api, job))["version"] == 3
    assert item(api, "q0")["b"] == TRUTH[0]["b"]
    assert item(api, "q2")["b"] == pytest.approx(TRUTH[2]["b"], abs=0.5)
    assert item(api, "q7")["tags"] == {"topic": "new"}
    assert ok(api.get(f"/v1/sessions/{first['id']}"))["ability"] == first["ability"]
    assert run(api, service)["result"]["changes"] == []

    make_bank(api, [{**entry, "b": entry["b"] + 1} for entry in TRUTH])
    assert "Calibrate it again" in refused(apply(api, job), 409)["detail"]


def test_a_bank_with_no_calibrated_item_reaches_a_scale(api, service):
    make_bank(api, [{"id": entry["id"], "status": "trial"} for entry in TRUTH])
    make_test(api, trial_items=8)
    sit(api, 100)
    job = run(api, service)
    assert job["result"]["scale"]["method"] == "population"
    assert ok(apply(api, job))["counts"]["active"] == 8
    errors = [item(api, entry["id"])["b"] - entry["b"] for entry in TRUTH]
    assert math.hypot(*errors) / math.sqrt(8) < 0.3
    scored = take(api, start(api), lambda _: {"score": 1})
    assert scored["ability"]["theta"] > 0.7


def test_health_counts_options_and_groups_by_todays_key(api, service):
    truth = choice_items(6)
    truth = [{**entry, "b": entry["b"] / 4} for entry in truth]
    miskeyed = {**truth[2], "content": {**truth[2]["content"], "key": "c"}}
    make_bank(api, [*truth[:2], miskeyed, *truth[3:]])
    make_test(api, stop={"max_items": 6})
    draws = random.Random(2)
    for n in range(140):
        knows = examinee(draws.gauss(0, 2), truth, seed=n)
        session = take(
            api,
            start(api, group="<b>" if n % 2 else "a", seed=n),
            lambda pending, knows=knows: {"answer": "ca"[knows(pending)["score"]]},
        )
    ok(api.post(f"/v1/sessions/{session['id']}/void", json={"reason": "A proxy sat it."}))

    job = run(api, service, "health")
    health = job["result"]
    row = health["items"][2]
    assert health["examinees"] == 139
    assert row["flags"] == ["reversed", "distractor"]
    assert [(o["option"], o["right"]) for o in row["options"]] == [
        ("a", False),
        ("b", None),
        ("c", True),
    ]
    assert sum(option["answers"] for option in row["options"]) == 139
    assert (row["dif"][0]["reference"], row["dif"][0]["group"]) == ("<b>", "a")
    assert "&lt;b&gt;" in api.get(job["report_url"]).text
    held_back = run(api, service)["result"]["held_back"]
    assert (held_back[0]["id"], held_back[0]["reason"]) == ("q2", "reversed")
    assert refused(apply(api, job), 404)

    make_bank(api, truth)
    assert run(api, service, "health")["result"]["items"][2]["verdict"] == "ok"
    assert run(api, service, "health", from_version=2)["result"]["examinees"] == 0


def test_too_few_sessions_fail_a_calibration_but_still_give_a_health_report(api, service):
    make_bank(api, TRUTH)
    make_test(api)
    make_test(api, "other")
    assert run(api, service, "health")["result"]["verdicts"] == {"too little data": 8}
    sit(api, 3)
    sit(api, 2, test="other")
    health = run(api, service, "health", tests=["other"])["result"]
    assert (health["examinees"], health["reliability"]) == (2, None)
    assert health["coverage"]
    job = run(api, service)
    assert (job["status"], job["result"]) == ("failed", None)
    assert "30 sessions" in job["error"]["detail"]
    assert refused(apply(api, job), 409)


def test_practice_counts_by_learner_and_only_when_asked_for_beside_tests(api, service):
    make_bank(api, TRUTH)
    make_test(api, "drill", mode="practice", stop={"max_items": 3})
    for _ in range(2):
        take(api, start(api, "drill", examinee="ann"))
    assert run(api, service, "health")["result"]["examinees"] == 1
    make_test(api)
    sit(api, 2)
    health = run(api, service, "health")["result"]
    assert (health["examinees"], "Practice" in health["warnings"][-1]) == (2, True)
    assert run(api, service, "health", tests=["drill", "test"])["result"]["examinees"] == 3


def test_bad_requests_are_refused_at_once(api, app):
    make_bank(api, TRUTH)
    path = "/v1/banks/bank/calibrations"
    assert pointers(api.post(path, json={"model": "5pl", "max_se": 0})) == ["/model", "/max_se"]
    assert pointers(api.post(path, json={"anchors": ["nothing"]})) == ["/anchors"]
    assert pointers(api.post(path, json={"tests": ["nothing"]})) == ["/tests/0"]
    assert refused(api.post("/v1/banks/nothing/health"), 404)
    job = ok(api.post(path), 202)
    with client_of(app, new_key(api, tenant="another")["key"]) as stranger:
        make_bank(stranger, TRUTH)
        assert refused(apply(stranger, job), 404)


def logged_scores(service):
    log = response_data.read_log(
        service, bank_queries.get(service, "default", "bank"), {}, lambda _: None
    )
    return log.answers.score.tolist()


def test_a_skip_is_no_evidence_about_its_item(api, service):
    make_bank(api)
    make_test(api, stop={"max_items": 3})
    take(api, start(api), lambda item: {"skip": True} if item["position"] == 2 else {"score": 1})
    assert logged_scores(service) == [1, 1]


@pytest.mark.parametrize(("ids", "score"), [("abc", 0), ("bac", 1)])
def test_an_answer_is_marked_by_a_new_key_only_if_its_options_are_the_same(
    api, service, ids, score
):
    only = choice_items()[0]
    make_bank(api, [only])
    make_test(api, stop={"max_items": 1})
    take(api, start(api), lambda item: {"answer": "a"})
    options = [{**o, "id": id} for o, id in zip(only["content"]["options"], ids, strict=True)]
    make_bank(api, [{**only, "content": {**only["content"], "options": options, "key": "b"}}])
    assert logged_scores(service) == [score]


def test_apply_does_not_activate_misfit_item(api, service):
    make_bank(api, [*TRUTH[:7], {"id": "q7", "status": "trial"}])
    make_test(api, stop={"max_items": 7}, trial_items=1)
    for seed, theta in enumerate(np.random.default_rng(0).normal(0, 1.5, 250)):
        # A difficulty of 0.6 theta gives q7 a slope of 0.4.
        truth = [*TRUTH[:7], {"id": "q7", "b": 0.6 * theta}]
        take(api, start(api, seed=seed), examinee(theta, truth, seed=seed))
    drain(service)

    def set_min_discrimination(value):
        rule = {"min_discrimination": value, "max_infit": 2}
        ok(api.patch("/v1/banks/bank", json={"field_test": rule}))

    set_min_discrimination(0)
    earlier_job = run(api, service, model="2pl")
    assert "q7" in [change["id"] for change in earlier_job["result"]["changes"]]
    set_min_discrimination(1)
    assert "misfit" in refused(apply(api, earlier_job), 409)["detail"]
    job = run(api, service)
    assert [(row["id"], row["reason"]) for row in job["result"]["held_back"]] == [("q7", "misfit")]
    assert pointers(apply(api, job, accept=["q7"])) == ["/accept"]
    assert ok(apply(api, job))["counts"]["trial"] == 1
