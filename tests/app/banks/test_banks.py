from urllib.parse import quote

import pytest

from tests.flows import (
    choice_items,
    make_bank,
    make_test,
    ok,
    pointers,
    rasch_items,
    refused,
    start,
    take,
)


def pages(api, path, **query):
    found, cursor = [], {}
    while True:
        page = ok(api.get(path, params={**query, **cursor}))
        found += page["items"]
        if page["next"] is None:
            return found
        cursor = {"cursor": page["next"]}


def test_every_bad_row_is_named_and_nothing_is_stored(api):
    body = b'{"items": [{"id":"a","b":0}, {"id":"a","b":1}, {"id":"n","b":NaN}, {"id":"m"}]}'
    assert pointers(api.put("/v1/banks/bank", content=body)) == [
        "/items/1/id",
        "/items/2/b",
        "/items/3/b",
    ]
    table = api.put("/v1/banks/bank", content="id,b\na,0\na,1\nn,NaN\nm,\n")
    assert len(pointers(table)) == 3
    refused(api.get("/v1/banks/bank"), 404)
    assert pages(api, "/v1/banks") == []


@pytest.mark.parametrize(
    ("item", "field"),
    [
        ({"b": 0, "a": 0}, "a"),
        ({"b": 400}, "b"),
        ({"b": 0, "c": 0.5, "d": 0.4}, "c"),
        ({"model": "pcm", "a": 2, "steps": [0]}, "a"),
        ({"model": "grm", "steps": [1, 0]}, "steps"),
        ({"steps": [0, 1]}, "model"),
        ({"model": "pcm", "b": 1, "steps": [-1, 1]}, "b"),
        ({"b": None}, "b"),
        ({"b": 0, "difficulty": 1}, "difficulty"),
        ({"b": 0, "content": {"type": "choice", "stem": "?", "key": "a"}}, "content/options"),
        ({"b": 0, "content": {"type": "numeric", "stem": "?", "key": "x"}}, "content/key/0/value"),
    ],
)
def test_an_impossible_item_is_refused(api, item, field):
    response = api.put("/v1/banks/bank", json={"items": [{"id": "q", **item}]})
    assert pointers(response) == [f"/items/0/{field}"]


@pytest.mark.parametrize("item_id", ["007", "V 1", "élève-1", "a/b", "/a//b/", "{x}?#%", "=1+1"])
def test_an_id_is_kept_as_typed(api, item_id):
    make_bank(api, [{"id": item_id, "b": 0.5}])
    make_test(api)
    found = ok(api.get(f"/v1/banks/bank/items/{quote(item_id, safe='')}"))
    assert found == {"id": item_id, "b": 0.5}
    session = start(api)
    assert session["next_item"]["id"] == item_id
    assert take(api, session)["answered"] == 1


def test_nulls_and_a_location_that_repeats_the_steps_are_dropped(api):
    make_bank(
        api,
        [
            {"id": "q", "b": 0, "c": None, "steps": None},
            {"id": "p", "model": "pcm", "b": 0.5, "steps": [0, 1]},
        ],
    )
    expected = [{"id": "q", "b": 0}, {"id": "p", "model": "pcm", "steps": [0, 1]}]
    assert pages(api, "/v1/banks/bank/items") == expected


def test_items_are_added_edited_retired_and_paged(api):
    make_bank(api, rasch_items(150))
    added = ok(api.post("/v1/banks/bank/items", json={"items": [{"id": "new", "status": "trial"}]}))
    assert (added["version"], added["item_count"]) == (2, 151)
    ok(api.patch("/v1/banks/bank/items/q3", json={"a": 1.5, "tags": {"grade": 4}}))
    retired = ok(api.patch("/v1/banks/bank/items/q4", json={"status": "retired"}))
    assert retired["counts"] == {"active": 149, "trial": 1, "retired": 1}
    assert pointers(api.patch("/v1/banks/bank/items/new", json={"status": "active"})) == ["/b"]
    listed = pages(api, "/v1/banks/bank/items", limit=40)
    assert [item["id"] for item in listed] == [*(f"q{i}" for i in range(150)), "new"]
    assert (listed[3]["a"], listed[3]["tags"]) == (1.5, {"grade": "4"})
    assert [item["id"] for item in pages(api, "/v1/banks/bank/items", status="retired")] == ["q4"]


def test_a_forced_upload_removes_omitted_items_and_keeps_the_settings(api):
    make_bank(api, metric=1.702)
    replaced = ok(api.put("/v1/banks/bank?force=true", content="id,b\nq1,0\nother,1\n"))
    assert (replaced["item_count"], replaced["metric"]) == (2, 1.702)
    refused(api.get("/v1/banks/bank/items/q2"), 404)
    assert "metric" not in ok(api.patch("/v1/banks/bank", json={"metric": None}))


def test_an_unchanged_upload_makes_no_version_and_a_dry_run_stores_nothing(api):
    assert [make_bank(api)["version"] for _ in range(2)] == [1, 1]
    shown = ok(api.put("/v1/banks/bank?dry_run=true", content="id;b\nx;0,5\n"))
    assert shown["items"] == [{"id": "x", "b": 0.5}]
    assert ok(api.get("/v1/banks/bank"))["item_count"] == 200


def test_questions_and_parameters_upload_as_one_form(api):
    files = {"file": b"// [id:q1]\nTwo and two? {=4 ~5}\n", "parameters": b"id,b\nq1,-1\n"}
    ok(api.put("/v1/banks/bank", files=files))
    item = ok(api.get("/v1/banks/bank/items/q1"))
    assert (item["b"], item["content"]["type"]) == (-1, "choice")


def test_if_match_guards_an_edit(api):
    make_bank(api)
    path = "/v1/banks/bank/items/q0"
    ok(api.patch(path, json={"b": 1}, headers={"If-Match": '"1"'}))
    refused(api.patch(path, json={"b": 2}, headers={"If-Match": '"1"'}), 412)
    assert ok(api.get(path))["b"] == 1


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_an_export_uploads_to_an_equal_bank(api, kind):
    make_bank(api, [*choice_items(450), {"id": "p", "model": "grm", "a": 2, "steps": [0, 1]}])
    ok(api.put("/v1/banks/copy", content=api.get(f"/v1/banks/bank/export?format={kind}").content))
    assert pages(api, "/v1/banks/copy/items") == pages(api, "/v1/banks/bank/items")


def test_an_edit_that_would_stop_a_test_from_starting_is_refused(api):
    items = [{**item, "tags": {"topic": "ab"[n < 2]}} for n, item in enumerate(rasch_items(20))]
    make_bank(api, items)
    make_test(api, content=[{"tag": "topic", "value": "b", "min": 2}], stop={"max_items": 5})
    problem = refused(api.patch("/v1/banks/bank/items/q0", json={"status": "retired"}), 409)
    assert "'test'" in problem["detail"]
    ok(api.patch("/v1/banks/bank/items/q5", json={"status": "retired"}))


def test_stateless_scoring_follows_the_population_and_skips_trial_items(api):
    items = [{"id": "q", "b": 1}, {"id": "t", "b": 0, "status": "trial"}]
    make_bank(api, items, population={"mean": 1, "sd": 1})
    responses = [{"item": "q", "score": 1}, {"item": "t", "score": 0}]
    scored = ok(api.post("/v1/banks/bank/scores", json={"responses": responses}))
    assert (scored["theta"], scored["se"]) == pytest.approx((1.413, 0.911), abs=1e-3)
    assert (scored["extreme"], scored["unscored"]) == (True, ["t"])
    bad = [*responses, responses[0], {"item": "x", "score": 1}, {"item": "t", "score": 2}]
    assert pointers(api.post("/v1/banks/bank/scores", json={"responses": bad})) == [
        "/responses/2/item",
        "/responses/3/item",
        "/responses/4/score",
    ]


def test_adding_items_on_another_metric_changes_no_score(api):
    def theta(bank, *ids):
        responses = [{"item": item, "score": 1} for item in ids]
        return ok(api.post(f"/v1/banks/{bank}/scores", json={"responses": responses}))["theta"]

    added = [{"id": "new", "a": 2, "b": 1}, {"id": "pcm", "model": "pcm", "steps": [0, 1]}]
    make_bank(api, added, name="logistic")
    make_bank(api, [{"id": "old", "b": 0}], metric=1.702)
    before = theta("bank", "old")
    body = {"items": added, "metric": 1, "population": {"mean": 1, "sd": 2}}
    report = ok(api.post("/v1/banks/bank/items", json=body))
    assert (report["metric"], len(report["warnings"])) == (1.702, 2)
    assert theta("bank", "old") == before
    assert theta("bank", "new", "pcm") == pytest.approx(theta("logistic", "new", "pcm"), abs=1e-6)
