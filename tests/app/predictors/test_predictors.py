import json
import math
from dataclasses import replace

import pytest

from steelyard.app.predictors import training_jobs
from steelyard.prediction import Predictor
from steelyard.schemas.analysis.predictors import PredictionsSchema, PredictorSchema
from steelyard.schemas.analysis.texts import MeasuredTextsSchema
from steelyard.store import predictors as store
from tests.flows import make_bank, make_test, new_key, ok, pointers, refused, start, take
from tests.inprocess import client_of, run_queued_jobs
from tests.prediction.samples import EASY, HARD, SPANISH, generate_item_rows, generate_passage_rows

LONG_GAP = {"words": 150, "format": "gap", "noise": 0.5}


@pytest.fixture
def train(api, service):
    def train(name="p", **request):
        job = ok(api.put(f"/v1/predictors/{name}", **request), 202)
        run_queued_jobs(service)
        return ok(api.get(f"/v1/jobs/{job['id']}"))

    return train


@pytest.fixture
def trained(train):
    job = train(json={"rows": generate_item_rows(150)})
    assert job["status"] == "finished", job
    return job


def predict(api, *items, query=""):
    return api.post(f"/v1/predictors/p/predictions{query}", json={"items": items})


def mean(api, item, query=""):
    return ok(predict(api, item, query=query))["predictions"][0]["mean"]


def bank_items(rows):
    return [
        {
            "id": row["id"],
            "b": row["b"],
            "features": {"words": row["words"], "noise": row["noise"]},
            "tags": {"format": row["format"]},
        }
        for row in rows
    ]


def reading_items(count):
    options = [{"id": "x", "text": "A dog"}, {"id": "y", "text": "A <b>big</b> cat"}]
    content = {"type": "choice", "format": "html", "options": options, "key": "y"}
    return [
        {
            "id": f"q{at}",
            "b": row["b"],
            "content": content | {"passage": f"<p>{row['text']}</p>", "stem": "Who was there?"},
        }
        for at, row in enumerate(generate_passage_rows(count))
    ]


def test_rows_train_a_predictor_that_explains_itself(api, trained):
    assert trained["result"]["efficiency"] > 0.8
    assert "Memberships" in api.get(trained["report_url"]).text
    answer = ok(predict(api, {"id": "new", "features": LONG_GAP}))
    (prediction,) = answer["predictions"]
    assert (prediction["mean"], prediction["sd"]) == pytest.approx((2, 0.3), abs=0.15)
    assert (prediction["id"], prediction["reasons"][0]["feature"]) == ("new", "words")
    assert PredictionsSchema().validate(answer) == {}
    assert PredictorSchema().validate(ok(api.get("/v1/predictors/p"))) == {}
    downloaded = Predictor.from_data(api.get("/v1/predictors/p/model").json())
    assert downloaded.predict([LONG_GAP])[0]["mean"] == prediction["mean"]
    assert (
        mean(api, {"features": {"Words": "150", "NOISE": 0.5}, "tags": {"format": "gap"}})
        == (prediction["mean"])
    )


def test_a_file_and_rows_in_the_form_of_items_train_too(train):
    lines = "".join(f"{row['words']};{row['b']}\n" for row in generate_item_rows(150))
    job = train(content=f"Words;Logit\n{lines}".replace(".", ","), params={"target": "logit"})
    assert job["result"]["columns"] == {"Words": "number"}
    items = [item | {"b_sd": abs(item["b"])} for item in bank_items(generate_item_rows(150))]
    assert set(train(json={"rows": items})["result"]["columns"]) == {"words", "noise", "format"}


def renamed(name):
    return [{name if k == "b" else k: v for k, v in row.items()} for row in generate_item_rows(60)]


def test_bodies_that_can_mean_only_one_thing_are_taken(api, train):
    rows = generate_item_rows(60)
    guess = {"id": "new", "status": "trial", "b": 9, "predicted": True, "features": LONG_GAP}
    items = [*bank_items(rows), guess]
    ok(api.put("/v1/banks/maths", json={"items": items}))
    lines = "".join(f"{row['words']},{row['format']},{row['b']}\n" for row in rows)
    for request in (
        {"json": {"bank": "maths", "target": "b"}},
        {"json": {"items": items}},
        {"json": {"rows": renamed("Difficulty")}},
        {"json": renamed("target")},
        {"content": json.dumps(renamed("logit")), "params": {"target": "logit"}},
        {"content": f"words,format,difficulty\n{lines}"},
    ):
        result = train(**request)["result"]
        assert (result["rows"], result["efficiency"] > 0.7) == (60, True), request


def test_a_banks_item_can_be_sent_for_prediction_as_it_is(api, trained):
    item = reading_items(1)[0] | {"features": LONG_GAP, "tags": {"topic": "x"}, "set": "s"}
    ok(api.put("/v1/banks/maths", json={"items": [item]}))
    expected = mean(api, {"features": LONG_GAP})
    assert mean(api, ok(api.get("/v1/banks/maths/items/q0"))) == expected
    assert mean(api, {"id": "q4", "status": "trial", "features": LONG_GAP}) == expected
    assert ok(api.post("/v1/predictors/p/predictions", json=[item]))["predictions"]
    assert "goes inside" in predict(api, LONG_GAP).text


def test_a_failed_training_leaves_the_old_version_serving(api, train, trained):
    before = mean(api, {"features": LONG_GAP})
    job = train(
        json={"rows": [*generate_item_rows(20), {"words": "many", "b": 1}], "features": ["words"]}
    )
    assert (job["status"], job["error"]["errors"][0]["pointer"]) == ("failed", "/rows/20/words")
    assert mean(api, {"features": LONG_GAP}) == before
    train(json={"rows": [row | {"b": row["b"] + 5} for row in generate_item_rows(150)]})
    assert mean(api, {"features": LONG_GAP}) == pytest.approx(before + 5)
    assert mean(api, {"features": LONG_GAP}, "?version=1") == before
    assert [p["versions"] for p in ok(api.get("/v1/predictors"))["items"]] == [[2, 1]]


def test_old_versions_are_dropped_with_their_models(database):
    entries = [store.add_version(database, "t", "p", {"n": n}, {}, {}) for n in range(12)]
    assert [version["version"] for version in entries[-1]["versions"]] == list(range(12, 2, -1))
    kept = [store.read_model(database, "t", "p", e["versions"][0]["digest"]) for e in entries]
    assert kept == [None, None, *(b'{"n":%d}' % n for n in range(2, 12))]


@pytest.mark.parametrize(
    ("body", "pointer"),
    [
        ({}, "/rows"),
        ({"bank": "absent"}, "/bank"),
        ({"rows": [{"x": 1}]}, "/target"),
        ({"rows": [{"difficulty": 1, "target": 2}]}, "/target"),
        ({"bank": "maths", "target": "a"}, "/target"),
        ({"rows": [{"b": 1, "x": [[1]]}]}, "/rows/0/x"),
        ({"rows": [{"b": 1}], "embedding": True}, "/embedding"),
        ({"rows": [{"b": 1}], "encoder": "some/folder"}, "/encoder"),
    ],
)
def test_a_bad_request_for_training_is_refused_at_once(api, body, pointer):
    assert pointers(api.put("/v1/predictors/p", json=body)) == [pointer]


def test_bad_items_are_named(api, trained):
    good = {"features": LONG_GAP}
    assert pointers(predict(api, good, {"features": {"words": "many"}})) == [
        "/items/1/features/words"
    ]
    assert pointers(predict(api, good, {"text": EASY})) == ["/items/1"]
    refused(predict(api, good, query="?version=7"), 404)


def test_another_tenant_has_no_such_predictor(api, app, trained):
    with client_of(app, new_key(api, tenant="other")["key"]) as other:
        refused(predict(other, {"features": LONG_GAP}), 404)
        assert ok(other.get("/v1/predictors"))["items"] == []


def test_a_bank_fills_in_new_items_and_never_learns_from_them(api, service, train):
    make_bank(api, bank_items(generate_item_rows(150)))
    train(json={"bank": "bank", "model": "linear"})
    ok(api.patch("/v1/banks/bank", json={"predictor": "p"}))
    new = [{"id": "n", "status": "trial", "features": LONG_GAP}, {"id": "bare", "status": "trial"}]
    ok(api.post("/v1/banks/bank/items", json={"items": new}))
    item = ok(api.get("/v1/banks/bank/items/n"))
    assert (item["status"], item["predicted"]) == ("trial", True)
    assert (item["b"], item["b_sd"]) == pytest.approx((2, 0.3), abs=0.15)
    assert "b" not in ok(api.get("/v1/banks/bank/items/bare"))
    ok(api.patch("/v1/banks/bank/items/n", json={"status": "active"}))
    training_jobs.retrain_from_bank(service, "default", "p", "bank")
    run_queued_jobs(service)
    again = ok(api.get("/v1/predictors/p"))
    assert (again["version"], again["rows"], again["model"]) == (2, 150, "linear")
    assert "the bank 'bank'" in refused(api.delete("/v1/predictors/p"), 409)["detail"]
    ok(api.delete("/v1/predictors/p?force=true"), 204)
    refused(api.get("/v1/predictors/p"), 404)


def test_a_banks_content_is_measured_as_text(api, service):
    make_bank(api, items := reading_items(150))
    assert training_jobs.train_now(service, "default", "p", "bank")["efficiency"] > 0.7
    easiest, *_, hardest = sorted(items, key=lambda item: item["b"])
    assert mean(api, {"content": easiest["content"]}) < -1
    assert mean(api, {"content": hardest["content"]}) > 1
    assert mean(api, {"text": EASY}) < mean(api, {"text": HARD})
    assert "Spanish" in refused(predict(api, {"text": SPANISH}), 422)["detail"]


def test_background_scores_set_the_start_but_not_the_score(api, trained):
    make_bank(api)
    selection = {"top": 1, "max_exposure": 1}
    make_test(api, start_from={"predictor": "p"}, selection=selection, stop={"max_items": 1})
    session = start(api, background=LONG_GAP)
    first = session["next_item"]["id"]
    assert ok(api.get(f"/v1/banks/bank/items/{first}"))["b"] == pytest.approx(2, abs=0.3)
    scored = api.post("/v1/banks/bank/scores", json={"responses": [{"item": first, "score": 1}]})
    assert take(api, session)["ability"]["theta"] == pytest.approx(ok(scored)["theta"])
    wrong = api.post("/v1/tests/test/sessions", json={"background": {"height": 2}})
    assert pointers(wrong) == ["/background"]


def test_the_server_loads_only_the_operators_encoder(api, service, train, tmp_path):
    pytest.importorskip("onnxruntime")
    service.settings = replace(service.settings, encoder=str(tmp_path))
    job = train(json={"rows": generate_passage_rows(10), "embedding": True})
    assert "tokenizer.json" in job["error"]["detail"]


def test_texts_are_measured_on_the_default_scale(api):
    one = ok(api.post("/v1/texts/measure", json={"text": HARD, "features": True}))
    body = {"texts": [EASY, HARD], "ability": one["difficulty"]}
    both = ok(api.post("/v1/texts/measure", json=body))
    assert [text["comprehension"] for text in both["texts"]] == pytest.approx([1, 0.75], abs=0.01)
    assert both["reader"]["easiest"] < one["difficulty"] < both["reader"]["hardest"]
    assert MeasuredTextsSchema().validate(one) == MeasuredTextsSchema().validate(both) == {}
    bad = api.post("/v1/texts/measure", json={"texts": [SPANISH, EASY, "42"]})
    assert pointers(bad) == ["/texts/0", "/texts/2"]


def test_a_sessions_ability_is_taken_only_once_its_bank_is_linked(api):
    make_bank(api, items := reading_items(20))
    make_test(api, stop={"max_items": 2})
    body = {
        "texts": [row["text"] for row in generate_passage_rows(20)],
        "session": (session := start(api))["id"],
    }
    assert "no complete result" in refused(api.post("/v1/texts/measure", json=body), 409)["detail"]
    theta = take(api, session, lambda item: {"answer": "y"})["ability"]["theta"]
    assert "Link them" in refused(api.post("/v1/texts/measure", json=body), 409)["detail"]
    scale = ok(api.put("/v1/banks/bank/text-scale"))
    measured = ok(api.post("/v1/texts/measure", json=body))
    assert (measured["reader"]["ability"], measured["scale"]) == (theta, scale)
    # A reader matched to a passage gets 75% of its items right, not 50%.
    expected = sum(item["b"] + math.log(3) for item in items)
    assert sum(text["difficulty"] for text in measured["texts"]) == pytest.approx(expected)
    ok(api.delete("/v1/banks/bank/text-scale"), 204)
    refused(api.get("/v1/banks/bank/text-scale"), 404)


def test_a_bank_without_passages_is_linked_by_given_texts(api):
    make_bank(api)
    assert pointers(api.put("/v1/banks/bank/text-scale")) == ["/texts"]
    texts = [{"text": row["text"], "difficulty": row["b"] + 7} for row in generate_passage_rows(15)]
    ok(api.put("/v1/banks/bank/text-scale", json={"texts": texts, "refit": True}))
    measured = ok(api.post("/v1/texts/measure", json={"text": texts[0]["text"], "bank": "bank"}))
    assert measured["difficulty"] == pytest.approx(texts[0]["difficulty"], abs=1)


def test_a_prediction_follows_edits_until_its_owner_gives_a_difficulty(api, trained):
    def edited(**changes):
        ok(api.patch("/v1/banks/bank/items/n", json=changes))
        return ok(api.get("/v1/banks/bank/items/n"))

    short = LONG_GAP | {"words": 30}
    expected = [mean(api, {"features": features}) for features in (LONG_GAP, short)]
    content = {"type": "text", "stem": "Why?", "key": ["so"]}
    make_bank(api, [{"id": "n", "status": "trial", "content": content}], predictor="p")
    assert [edited(features=features)["b"] for features in (LONG_GAP, short)] == expected
    make_bank(api, [edited() | {"features": LONG_GAP}])
    assert (edited()["b"], edited()["content"]["stem"]) == (expected[0], "Why?")
    assert not edited(b=0.25).keys() & {"predicted", "b_sd"}
    assert edited(features=short)["b"] == 0.25
    assert edited(b=None)["b"] == expected[1]


def test_a_dry_run_shows_the_predictions_and_the_refusals_of_a_real_one(api, trained):
    body = {"items": [{"id": "n", "status": "trial", "features": LONG_GAP}], "predictor": "p"}
    shown = ok(api.put("/v1/banks/bank?dry_run=true", json=body))["items"]
    refused(api.get("/v1/banks/bank"), 404)
    ok(api.put("/v1/banks/bank", json=body))
    assert shown == [ok(api.get("/v1/banks/bank/items/n"))]
    assert shown[0]["predicted"]
    unknown = body | {"predictor": "none"}
    assert pointers(api.put("/v1/banks/bank?dry_run=true", json=unknown)) == ["/predictor"]


def test_quoted_numbers_train_as_numbers_do(train, trained):
    quoted = [{name: str(cell) for name, cell in row.items()} for row in generate_item_rows(150)]
    assert train(json=quoted)["result"]["rmse"] == trained["result"]["rmse"]
    quoted[3]["words"] = "1,297"
    assert "comma" in json.dumps(train(json=quoted)["error"])


def test_a_banks_csv_export_trains_as_its_json_export_does(api, train, trained):
    items = bank_items(generate_item_rows(100))
    for item in items[60:]:
        item |= {"b": None, "status": "trial"}
    make_bank(api, items, predictor="p")
    as_json = train(json={"items": ok(api.get("/v1/banks/bank/export"))["items"]})["result"]
    as_csv = train(content=api.get("/v1/banks/bank/export?format=csv").content)["result"]
    assert as_csv["rows"] == 60
    assert as_csv["rmse"] == pytest.approx(as_json["rmse"])
    assert mean(api, {"features": LONG_GAP}) == pytest.approx(2, abs=0.4)


def train_on_transformed_target(train, slope, intercept=0):
    return train(
        json={"rows": [r | {"b": intercept + slope * r["b"]} for r in generate_item_rows(150)]}
    )


def upload_pretest_item(api, item_id):
    new = {"id": item_id, "status": "trial", "features": LONG_GAP}
    ok(api.post("/v1/banks/bank/items", json={"items": [new]}))
    return ok(api.get(f"/v1/banks/bank/items/{item_id}"))


def test_predictor_of_easiness_is_rejected_when_attached(api, train):
    items = bank_items(generate_item_rows(60))
    make_bank(api, items)
    train_on_transformed_target(train, -1)
    for response in (
        api.patch("/v1/banks/bank", json={"predictor": "p"}),
        api.put("/v1/banks/other", json={"items": items, "predictor": "p"}),
    ):
        assert pointers(response) == ["/predictor"]
        assert "r = -0.9" in response.text
    assert "b" not in upload_pretest_item(api, "new")


def test_predictor_is_linked_to_bank_scale_and_checked_when_retrained(api, train):
    items = bank_items(generate_item_rows(60))
    items[0]["features"]["words"] = "many"
    train_on_transformed_target(train, 100, 500)
    make_bank(api, items, predictor="p")
    first = upload_pretest_item(api, "first")
    assert (first["b"], first["b_sd"]) == pytest.approx((2, 0.3), abs=0.2)
    train_on_transformed_target(train, 0.5, -3)
    assert upload_pretest_item(api, "second")["b"] == pytest.approx(first["b"], abs=0.05)
    job = train_on_transformed_target(train, -1)
    assert "the bank 'bank'" in job["error"]["detail"]
    assert ok(api.get("/v1/predictors/p"))["version"] == 2


def test_predictor_that_no_longer_fits_its_bank_fills_in_nothing(api, trained):
    make_bank(api, [{"id": "first", "b": 0}], predictor="p")
    reversed_items = [item | {"b": -item["b"]} for item in bank_items(generate_item_rows(60))]
    ok(api.post("/v1/banks/bank/items", json={"items": reversed_items}))
    assert "b" not in upload_pretest_item(api, "new")


def test_missing_code_in_training_file_is_not_a_target(train):
    lines = "".join(f"{row['words']},{row['b']}\n" for row in generate_item_rows(60))
    job = train(content=f"words,b\n{lines}50,1.5\n", params={"missing": "1.5"})
    assert job["result"]["rows"] == 60


def test_predictor_is_checked_against_stored_and_uploaded_content(api, service):
    items = reading_items(40)
    make_bank(api, items)
    training_jobs.train_now(service, "default", "p", "bank")
    reversed_items = [item | {"b": -item["b"]} for item in items]
    make_bank(api, reversed_items[:6], "other")
    body = {"items": reversed_items[3:12], "predictor": "p"}
    response = api.post("/v1/banks/other/items", json=body)
    assert pointers(response) == ["/predictor"]
    assert "12 calibrated items" in response.text
