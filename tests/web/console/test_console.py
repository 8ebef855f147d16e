import html
import random
import re
from dataclasses import replace

import pytest

from steelyard.app.auth import console_login
from steelyard.web.console import design_form
from tests.flows import (
    examinee,
    make_bank,
    make_test,
    new_key,
    ok,
    rasch_items,
    start,
    take,
)
from tests.inprocess import ADMIN_KEY, run_queued_jobs
from tests.web.examples import MARKUP, words

TABLE = b"id,b\nq1,-1\nq2,0\nq3,1\n"


def upload(console, data=TABLE, **fields):
    form = {"bank": "maths", "mode": "new", **fields}
    return console.post("/console/upload", form, files={"file": ("bank.csv", data)})


def console_paths(app, method):
    rules = [r for r in app.url_map.iter_rules() if r.endpoint.startswith("console.")]
    paths = [rule.rule for rule in rules if method in rule.methods and "sign-in" not in rule.rule]
    return [re.sub(r"<[^>]*>", "x", re.sub(r"<any\((\w+)[^>]*>", r"\1", path)) for path in paths]


def outcome(service, console, waiting):
    assert "Waiting for a worker" in words(waiting)
    run_queued_jobs(service)
    return console.get(waiting.url)


def test_every_page_and_form_needs_a_sign_in(app, stranger):
    pages, forms = console_paths(app, "GET"), console_paths(app, "POST")
    assert min(len(pages), len(forms)) > 8
    for response in [*map(stranger.get, pages), *map(stranger.post, forms)]:
        assert response.url.path == "/console/sign-in"


def test_every_form_refuses_a_request_from_another_site(app, console):
    for path in [*console_paths(app, "POST"), "/console/sign-in"]:
        assert console.client.post(path, data={"key": ADMIN_KEY}).status_code == 403
        assert console.post(path, {"form_token": "é"}).status_code == 403
        assert console.post(path, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403


def test_only_a_manage_key_signs_in(api, stranger):
    assert "unknown" in words(stranger.sign_in("sy_wrong"))
    assert "needs a manage key" in words(stranger.sign_in(new_key(api, "deliver")["key"]))
    assert stranger.get("/console").url.path == "/console/sign-in"


def test_the_cookie_is_new_guarded_and_not_the_key(service, stranger):
    stranger.get("/console")
    before = stranger.client.cookies["steelyard_console"]
    page = stranger.sign_in()
    cookie = page.history[0].headers["set-cookie"]
    assert before not in cookie
    assert ADMIN_KEY not in cookie
    assert cookie.endswith("HttpOnly; Path=/console; SameSite=Lax")
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    service.settings = replace(service.settings, public_url="https://example.org/cat")
    stranger.client.cookies.clear()
    proxied = stranger.get("/console/sign-in")
    assert "Secure; HttpOnly; Path=/cat/console" in proxied.headers["set-cookie"]
    assert 'href="/cat/static/base.css' in proxied.text


@pytest.mark.parametrize("ending", ["revoked", "signed out", "expired"])
def test_a_sign_in_ends(api, stranger, clock, ending):
    key = new_key(api)
    assert stranger.sign_in(key["key"]).url.path == "/console"
    cookie = stranger.client.cookies["steelyard_console"]
    if ending == "revoked":
        ok(api.delete(f"/v1/keys/{key['id']}"), 204)
    elif ending == "signed out":
        stranger.post("/console/sign-out")
    else:
        clock.advance(console_login.LIFE_SECONDS + 1)
    assert stranger.client.cookies["steelyard_console"] == cookie
    assert stranger.get("/console").url.path == "/console/sign-in"


@pytest.mark.parametrize(
    ("asked", "reached"),
    [
        ("/console/tests", "/console/tests"),
        ("//steelyard.test/healthz", "/console"),
        ("/console/x\r\nSet-Cookie: a=b", "/console"),
    ],
)
def test_signing_in_leads_only_into_the_console(stranger, asked, reached):
    assert stranger.sign_in(next=asked).url.path == reached


def test_a_tenant_sees_only_its_own(api, stranger):
    make_bank(api)
    make_test(api)
    session, job = start(api), ok(api.post("/v1/banks/bank/health"), 202)
    assert "No banks yet" in words(stranger.sign_in(new_key(api, tenant="other")["key"]))
    paths = ["banks/bank", "banks/bank/items.csv", "tests/test", "tests/test/results.csv"]
    for path in [*paths, f"sessions/{session['id']}", f"jobs/{job['id']}"]:
        assert stranger.get(f"/console/{path}").status_code == 404


def test_an_upload_names_every_bad_row_and_stores_nothing(api, console):
    page = upload(console, b"id,b\nq1,0\nq1,1\nq2,high\nq3,500\n")
    assert page.status_code == 422
    assert re.findall(r"<strong>line (\d)", page.text) == ["3", "4", "5"]
    assert "It has 3 items" in words(upload(console, dry_run="true"))
    assert ok(api.get("/v1/banks"))["items"] == []


def test_an_upload_replaces_a_bank_only_when_told_to(api, console):
    upload(console)
    other = b"id,b\nq9,2\n"
    assert "exists" in words(upload(console, other))
    assert "Version 2 of the bank has 4 items" in words(upload(console, other, mode="add"))
    assert upload(console, other, mode="replace").status_code == 409
    forced = upload(console, other, mode="replace", force="true")
    assert "Version 3 of the bank has 1 item." in words(forced)


def test_items_are_searched_and_paged(api, console):
    make_bank(
        api, [i | {"tags": {"topic": "Odd" if n % 2 else "x"}} for n, i in enumerate(rasch_items())]
    )
    page, seen = console.get("/console/banks/bank?q=odd"), []
    while True:
        seen += re.findall(r"item\?id=q(\d+)", page.text)
        if not (following := re.search(r'href="([^"]*)">Next page', page.text)):
            break
        page = console.get(html.unescape(following[1]))
    assert seen == [str(n) for n in range(1, 200, 2)]
    assert console.get("/console/banks/bank?cursor=x").status_code == 422


def test_every_kind_of_item_has_a_page(api, console):
    items = [
        {"id": "..", "b": 40, "a": 9, "c": 0.2, "d": 0.9},
        {"id": "a/b?c#d", "model": "grm", "steps": [-1, 0, 2]},
        {"id": "new", "status": "trial", "features": {"words": None, "kind": "x"}},
        {"id": "bad", "b": 0, "a": -1, "status": "retired"},
    ]
    make_bank(api, items)
    links = re.findall(r'href="([^"]*item\?[^"]*)"', console.get("/console/banks/bank").text)
    pages = [console.get(html.unescape(link)) for link in links]
    assert [words(page).split()[0] for page in pages] == [item["id"] for item in items]
    assert [page.text.count("<polyline") for page in pages] == [2, 2, 0, 0]
    console.post(links[0], {"status": "retired"})
    assert ok(api.get("/v1/banks/bank"))["counts"]["retired"] == 2
    assert "needs a difficulty" in words(console.post(links[2], {"status": "active"}))


def test_markup_in_ids_names_and_tags_is_text(api, console):
    content = {"type": "text", "stem": MARKUP, "key": MARKUP, "feedback": MARKUP}
    make_bank(api, [{"id": MARKUP, "b": 0, "tags": {MARKUP: MARKUP}, "content": content}])
    report = {"bands": [{"name": "Low"}, {"name": MARKUP, "from": -1}]}
    make_test(api, title=MARKUP, stop={"max_items": 1}, report=report)
    session = take(api, start(api, examinee=MARKUP), lambda _: {"answer": MARKUP})
    paths = ["", "/tests/test", "/define?test=test", f"/sessions/{session['id']}"]
    paths += [f"/{page}={MARKUP}" for page in ("banks/bank?q", "banks/bank/item?id", "examinee?id")]
    for page in [
        *(console.get(f"/console{path}") for path in paths),
        console.get(session["launch_url"]),
    ]:
        assert page.status_code == 200
        assert "&lt;script&gt;" in page.text
        assert "<script>" not in page.text
        assert "<img src=x" not in page.text


def test_a_design_passes_through_its_form_unchanged(api, console):
    make_bank(api, [item | {"tags": {"topic": "é"}} for item in rasch_items()])
    design = make_test(
        api,
        title="1.0",
        stop={"max_items": 12, "se": 0.1 + 0.2},
        estimator={"method": "map", "prior_sd": 2},
        content=[{"tag": "topic", "value": "é", "min": 1}],
        report={"cut": 0, "bands": [{"name": "A"}, {"name": "B", "from": 0.5}]},
        window={"closes_at": "2999-01-01T00:00:00+00:00"},
    )["design"]
    form = design_form.to_form(design) | {"test": "test", "version": 1}
    assert console.post("/console/define", form).url.path == "/console/tests/test"
    assert ok(api.get("/v1/tests/test"))["version"] == 1
    console.post("/console/define", form | {"/stop/se": ""})
    assert ok(api.get("/v1/tests/test"))["design"] == design | {"stop": {"max_items": 12}}
    assert "Someone has changed" in words(console.post("/console/define", form))


@pytest.mark.parametrize(
    ("fields", "messages"),
    [
        ({"/stop/max_items": "2.5", "/report/cut": "nan"}, ["Most items:", "Pass mark:"]),
        ({"more": "{"}, ["not valid JSON"]),
        ({"more": "[]"}, ["Give a JSON object"]),
        ({"more": '{"stop": {"max_items": 9}}'}, ["also given under More settings"]),
        ({"test": "a b"}, ["cannot be a name"]),
    ],
)
def test_a_bad_design_comes_back_with_its_faults(api, console, fields, messages):
    make_bank(api)
    form = design_form.blank("bank") | {"test": "t", "/title": "Kept"} | fields
    page = console.post("/console/define", form)
    assert [message for message in messages if message in words(page)] == messages
    assert 'value="Kept"' in page.text
    assert ok(api.get("/v1/tests"))["items"] == []


@pytest.mark.parametrize(
    "design", [{"estimator": {"method": "ml"}}, {"mode": "practice"}, {"missed": "ignored"}]
)
def test_a_session_is_drawn_at_every_stage(api, console, design):
    make_bank(api)
    make_test(api, stop={"max_items": 3}, **design)
    session = start(api)
    assert "No answers" in words(console.get(f"/console/sessions/{session['id']}"))
    take(api, session, lambda item: {"skip": True} if item["position"] == 1 else {"score": 1})
    page = console.get(f"/console/sessions/{session['id']}")
    assert page.text.count('class="dot right"') >= 2
    assert not re.search(r"\b(nan|inf|None)\b", page.text)
    assert "Unnamed" in words(console.get("/console/tests/test"))


def test_health_flags_an_item_and_a_calibration_moves_it(service, api, console):
    items = rasch_items(8, spread=1)
    truth = [item | {"b": item["b"] + 2.5 * (item["id"] == "q1")} for item in items]
    make_bank(api, items)
    make_test(api, stop={"max_items": 8}, selection={"max_exposure": 1})
    abilities = random.Random(1)
    for seed in range(100):
        take(api, start(api, seed=seed), examinee(abilities.gauss(0, 1), truth, seed))

    report = outcome(service, console, console.post("/console/banks/bank/health"))
    assert "Wright map" in words(report)
    flagged = console.get("/console/banks/bank?status=flagged")
    assert re.findall(r"item\?id=(\w+)", flagged.text) == ["q1"]
    item = console.get("/console/banks/bank/item?id=q1")
    assert "Flagged: drift" in words(item)
    assert "dot observed" in item.text

    proposal = outcome(service, console, console.post("/console/banks/bank/calibrations"))
    assert ok(api.get("/v1/banks/bank"))["version"] == 1
    action = re.search(r'action="([^"]*calibrations/[^"]*)"', proposal.text)[1]
    applied = console.post(action, {"accept": "q1"})
    assert "The calibration is applied" in words(applied)
    assert ok(api.get("/v1/banks/bank/items/q1"))["b"] == pytest.approx(truth[1]["b"], abs=0.7)
    assert "Calibration of bank finished" in words(console.get("/console/jobs"))


def test_a_failed_or_cancelled_job_says_so(service, api, console):
    make_bank(api)
    training = console.post("/console/banks/bank/predictors", {"predictor": "p"})
    assert "Training needs" in words(outcome(service, console, training))
    waiting = console.post("/console/banks/bank/health")
    assert "cancelled" in words(console.post(f"{waiting.url.path}/cancel"))


def test_a_pasted_item_gets_the_apis_prediction(service, api, console):
    make_bank(api, [i | {"features": {"size": n}} for n, i in enumerate(rasch_items(60))])
    outcome(service, console, console.post("/console/banks/bank/predictors", {"predictor": "p"}))
    asked = {"items": [{"features": {"size": 50}}]}
    (expected,) = ok(api.post("/v1/predictors/p/predictions", json=asked))["predictions"]
    text = words(console.post("/console/predictors/p", {"input-0": "50"}))
    assert f"Predicted difficulty {expected['mean']:.2f}" in text
    assert "IF size is" in text
    assert "None of the features" in words(console.post("/console/predictors/p"))


def test_downloads_are_the_apis(api, console):
    make_bank(api)
    make_test(api)
    take(api, start(api))
    for ours, theirs in [
        ("tests/test/results.csv",) * 2,
        ("tests/test/responses.csv",) * 2,
        ("banks/bank/items.csv", "banks/bank/export?format=csv"),
        ("banks/bank/items.json", "banks/bank/export"),
    ]:
        file = console.get(f"/console/{ours}")
        assert file.content == api.get(f"/v1/{theirs}").content
        assert file.headers["content-disposition"].startswith("attachment")
        assert file.headers["cache-control"] == "no-store"
