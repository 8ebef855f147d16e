import pytest

from steelyard.app.banks import bank_queries
from tests.app.banks.test_banks import pages
from tests.flows import (
    answer,
    drain,
    exported,
    make_bank,
    make_test,
    ok,
    pointers,
    rasch_items,
    record,
    refused,
    start,
    take,
)


def test_defining_reports_the_reachable_error_and_every_bad_field(api):
    make_bank(api)
    defined = make_test(api)
    assert (defined["id"], defined["version"]) == ("test", 1)
    assert defined["design"]["stop"] == {"max_items": 50, "relative_se": 0.3}
    assert defined["reach"] != make_test(api, "short", stop={"max_items": 5})["reach"]
    assert make_test(api, **defined["design"])["version"] == 1
    bad = {"bank": "bank", "stop": {"se": -1}, "estimator": {"method": "x"}, "trial": 3}
    found = set(pointers(api.put("/v1/tests/test", json=bad)))
    assert found == {"/stop/se", "/estimator/method", "/trial"}
    assert pointers(api.put("/v1/tests/test", json={"bank": "none"})) == ["/bank"]
    assert pointers(api.put("/v1/tests/a b", json={"bank": "bank"})) == ["name"]


def test_a_test_can_name_a_bank_version_which_is_then_kept(api):
    make_bank(api, [{"id": "old", "b": 0}])
    make_test(api, bank_version=1)
    for b in range(4):
        make_bank(api, [{"id": "new", "b": b}])
    ok(api.delete("/v1/banks/bank/versions"))
    assert ok(api.get("/v1/banks/bank?version=1"))["item_count"] == 1
    refused(api.get("/v1/banks/bank?version=2"), 404)
    session = start(api)
    assert session["next_item"]["id"] == "old"
    make_test(api)
    ok(api.delete(f"/v1/sessions/{session['id']}"), 204)
    refused(api.get("/v1/banks/bank?version=1"), 404)


def test_sessions_stay_listed_when_a_test_moves_to_another_bank(api):
    ids = []
    for name in ("one", "two"):
        make_bank(api, name=name)
        make_test(api, bank=name, stop={"max_items": 2})
        ids += [take(api, start(api))["id"] for _ in range(3)]
    for limit in (1, 2, 3, 10):
        assert [s["id"] for s in pages(api, "/v1/tests/test/sessions", limit=limit)] == ids[::-1]
    assert [row["session"] for row in exported(api)] == ids
    assert len(exported(api, kind="responses")) == 12


def test_entrance_and_exit_tests_are_both_listed_and_graded(api):
    make_bank(api)
    for name in ("entrance", "exit"):
        make_test(api, name, stop={"max_items": 5})
        take(api, start(api, name, examinee="=a/b"), lambda item: {"score": 0})
        (row,) = exported(api, name)
        assert row["examinee"] == "'=a/b"
        assert float(row["theta"]) < 0 <= float(row["grade"])
    assert len(pages(api, "/v1/examinees/%3Da%2Fb")) == 2


def test_deleting_an_examinee_leaves_no_trace_of_them(api, service):
    make_bank(api)
    make_test(api, stop={"max_items": 2})
    kept = take(api, start(api, examinee="other"))
    gone = [take(api, start(api, examinee="learner-17")), start(api, examinee="learner-17")]
    assert ok(api.delete("/v1/examinees/learner-17")) == {"sessions": 2}
    drain(service)
    assert [row["session"] for row in exported(api)] == [kept["id"]]
    service.database.call("CONFIG", "SET", "rdbcompression", "no")
    stored = b"".join(key + service.database.call("DUMP", key) for key in service.database.scan())
    assert b"other" in stored
    assert not any(
        text.encode() in stored for text in ("learner-17", *(s["id"][12:] for s in gone))
    )


def test_results_are_not_deleted_by_accident(api, service):
    make_bank(api, rasch_items(10))
    make_test(api)
    assert "used by" in refused(api.delete("/v1/banks/bank"), 409)["detail"]
    session = answer(api, start(api, examinee="e"), score=1)
    assert "results" in refused(api.delete("/v1/banks/bank"), 409)["detail"]
    refused(api.delete("/v1/tests/test"), 409)
    ok(api.delete("/v1/banks/bank?force=true"), 204)
    for path in (f"sessions/{session['id']}", "tests/test", "banks/bank"):
        refused(api.get(f"/v1/{path}"), 404)
    left = list(service.database.scan(f"{{{session['id'][:12]}}}*"))
    assert all(service.database.call("TTL", key) > 0 for key in left)
    assert make_bank(api)["version"] == 1


def test_deleting_a_test_takes_all_its_sessions_and_no_others(api, service):
    make_bank(api, rasch_items(10))
    for name in ("test", "other"):
        make_test(api, name)
    kept = start(api, "other", examinee="e0")
    gone = [start(api, examinee=f"e{n % 7}")["id"] for n in range(205)]
    ok(api.delete("/v1/tests/test?force=true"), 204)
    left = [key.decode() for key in service.database.scan(f"{{{kept['id'][:12]}}}*")]
    assert not [key for key in left for id in gone if id[12:] in key]
    keys = bank_queries.get(service, "default", "bank").keys
    assert service.database.call("ZRANGE", keys.open, 0, -1) == [kept["id"].encode()]
    assert service.database.call("HVALS", keys.key("uses")) == [b"1"]
    assert [keys.examinee(f"e{n}") in left for n in range(7)] == [True] + [False] * 6


def test_changes_are_audited(api):
    make_bank(api)
    make_test(api)
    ok(api.delete("/v1/tests/test"), 204)
    entries = pages(api, "/v1/audit", limit=2)
    assert [(e["action"], e["subject"], e["by"]) for e in entries] == [
        ("test.deleted", "test", "admin"),
        ("test.defined", "test", "admin"),
        ("bank.uploaded", "bank", "admin"),
    ]


HARD = [{"id": f"q{i}", "b": 7 + i / 10} for i in range(20)]


def test_a_bank_far_from_its_population_is_scored_alike_in_and_out_of_a_session(api):
    make_bank(api, HARD)
    make_test(api, stop={"max_items": 20}, report={"cut": 7})
    session = take(api, start(api), lambda item: {"score": int(item["position"] % 4 > 0)})
    assert session["result"]["theta"] == pytest.approx(9.1, abs=0.05)
    assert session["result"]["passed"]
    responses = [{"item": s["item"], "score": s["score"]} for s in record(api, session)["steps"]]
    body = {"estimator": {"method": "wle"}, "responses": responses}
    scored = ok(api.post("/v1/banks/bank/scores", json=body))
    assert scored["theta"] == pytest.approx(session["result"]["theta"])


def test_a_cut_that_no_score_can_cross_is_refused(api):
    make_bank(api)
    report = {"cut": 7, "bands": [{"name": "low"}, {"name": "high", "from": -6}]}
    response = api.put("/v1/tests/test", json={"bank": "bank", "report": report})
    assert pointers(response) == ["/report/bands/1/from", "/report/cut"]
    assert "state the bank's population" in response.json()["detail"]


def test_a_bank_edit_cannot_put_a_cut_out_of_range(api):
    make_bank(api, HARD)
    make_test(api, report={"cut": 7})
    response = api.put("/v1/banks/bank?force=true", json={"items": rasch_items(20)})
    assert "the cut at 7" in refused(response, 409)["detail"]


def test_min_items_must_stay_within_reach_of_a_test_but_not_of_practice(api):
    items, stop = rasch_items(12), {"min_items": 8, "max_items": 10}
    feuding = [{**item, "enemies": [f"q{i ^ 1}"]} for i, item in enumerate(items)]
    make_bank(api, items)
    make_test(api, stop=stop)
    problem = refused(api.put("/v1/banks/bank", json={"items": feuding}), 409)
    assert "min_items" in problem["detail"]
    make_test(api, mode="practice", stop=stop)
    make_bank(api, feuding)
    make_test(api, "drill", mode="practice", stop=stop)
    response = api.put("/v1/tests/test", json={"bank": "bank", "stop": stop})
    assert pointers(response) == ["/stop/min_items"]
