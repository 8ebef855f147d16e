"""Practice must not reveal the keys of a scored test."""

import base64
import json
import random

import pytest

from steelyard.app.banks import key_sharing
from tests.flows import choice_items, make_bank, make_test, new_key, ok, rasch_items, refused, start
from tests.inprocess import client_of

EXAM_ITEMS = choice_items(6)
OTHER_ITEMS = [
    {**item, "id": f"other{n}", "content": {**item["content"], "stem": f"Other {n}"}}
    for n, item in enumerate(EXAM_ITEMS)
]
DESIGNS = {"exam": {"mode": "test"}, "drill": {"mode": "practice"}}


def put_test(api, name, bank="bank", **design):
    return api.put(f"/v1/tests/{name}", json={"bank": bank, **DESIGNS[name], **design})


def add_items(api, bank, items):
    return api.post(f"/v1/banks/{bank}/items", json={"items": items})


def assert_leak_refused(response):
    detail = refused(response, 409)["detail"]
    assert "practice test 'drill'" in detail
    assert "practice.reveal_keys_of" in detail


def is_key_shown(api):
    """Answer the first question of a new practice session, and read its feedback page."""
    url = start(api, "drill")["launch_url"]
    api.get(url)
    page = api.post(url, data={"position": 1, "answer": "1"}, follow_redirects=True)
    assert page.status_code == 200, page.text
    return "secret" in page.text


@pytest.mark.parametrize("names", [("exam", "drill"), ("drill", "exam")])
@pytest.mark.parametrize("second_bank", ["bank", "copy"])
def test_second_test_of_a_pair_is_refused(api, names, second_bank):
    make_bank(api, EXAM_ITEMS)
    make_bank(api, [*OTHER_ITEMS, {**EXAM_ITEMS[3], "id": "renamed"}], "copy")
    ok(put_test(api, names[0]))
    assert_leak_refused(put_test(api, names[1], second_bank))
    refused(api.get(f"/v1/tests/{names[1]}"), 404)


def test_consent_covers_only_the_named_test(api):
    make_bank(api, EXAM_ITEMS)
    ok(put_test(api, "drill", practice={"reveal_keys_of": ["quiz"]}))
    make_test(api, "quiz")
    assert is_key_shown(api)
    assert_leak_refused(put_test(api, "exam"))


def test_items_without_keys_and_other_tenants_do_not_conflict(app, api):
    make_bank(api, rasch_items(20), "plain")
    make_bank(api, EXAM_ITEMS)
    make_test(api, "scored")
    for name in DESIGNS:
        ok(put_test(api, name, "plain"))
    other_tenant = client_of(app, new_key(api, tenant="other")["key"])
    make_bank(other_tenant, EXAM_ITEMS)
    assert ok(put_test(other_tenant, "drill"))["withheld_keys"] == 0


def build_choice(stem, texts, key_index=0, **fields):
    options = [{"id": f"o{n}", "text": text} for n, text in enumerate(texts)]
    return {"type": "choice", "stem": stem, "options": options, "key": f"o{key_index}", **fields}


def build_picture_question(data):
    stem = f'<p>What is this? <img alt="" src="data:image/png;base64,{data}"></p>'
    return build_choice(stem, ["A cat", "A dog"], format="html")


SUM = build_choice("What is 2 + 2 & 0?", ["4", "5", "6"])


@pytest.mark.parametrize(
    ("original", "candidate", "is_copy"),
    [
        (
            SUM,
            build_choice("<p>what is <b>2+2</b> &amp; 0?</p>", ["6", "4", "5"], 1, format="html"),
            True,
        ),
        (SUM, build_choice(SUM["stem"], ["4", "22"], feedback="Count."), True),
        (SUM, build_choice(SUM["stem"], ["4", "5", "6"], 2), True),
        (SUM, {"type": "numeric", "stem": SUM["stem"], "key": 4}, True),
        (SUM, build_choice("What is 2 + 3 & 0?", ["4", "5", "6"]), False),
        (
            build_choice("Pick the noun.", ["dog", "run"]),
            build_choice("Pick the noun.", ["cat", "run"]),
            False,
        ),
        (build_picture_question("AAAA"), build_picture_question("AAAA"), True),
        (build_picture_question("AAAA"), build_picture_question("BBBB"), False),
    ],
)
def test_copies_are_recognized_by_content(api, original, candidate, is_copy):
    make_bank(api, [{"id": "a", "b": 0, "content": original}])
    make_bank(api, [{"id": "b", "b": 1, "content": candidate}], "copy")
    ok(put_test(api, "exam"))
    assert put_test(api, "drill", "copy").status_code == (409 if is_copy else 200)


@pytest.mark.parametrize("edited_bank", ["bank", "other"])
def test_bank_edit_that_adds_a_shared_question_is_refused(api, edited_bank):
    make_bank(api, EXAM_ITEMS)
    make_bank(api, OTHER_ITEMS, "other")
    ok(put_test(api, "exam"))
    ok(put_test(api, "drill", "other"))
    copy = {**(OTHER_ITEMS if edited_bank == "bank" else EXAM_ITEMS)[0], "id": "copy"}
    assert_leak_refused(add_items(api, edited_bank, [{**copy, "status": "trial"}]))
    ok(add_items(api, edited_bank, [{**copy, "status": "retired"}]))
    assert_leak_refused(api.patch(f"/v1/banks/{edited_bank}/items/copy", json={"status": "active"}))


def test_adding_content_to_the_bank_of_a_pair_is_refused(api):
    make_bank(api, rasch_items(6))
    for name in DESIGNS:
        ok(put_test(api, name))
    assert_leak_refused(add_items(api, "bank", EXAM_ITEMS[:1]))


def test_pinned_version_is_compared_as_pinned(api):
    make_bank(api, EXAM_ITEMS)
    ok(put_test(api, "exam", bank_version=1))
    ok(add_items(api, "bank", OTHER_ITEMS))
    for item in EXAM_ITEMS:
        ok(api.patch(f"/v1/banks/bank/items/{item['id']}", json={"status": "retired"}))
    assert_leak_refused(put_test(api, "drill", bank_version=1))
    ok(put_test(api, "drill"))
    reworded = {"status": "active", "content": {**EXAM_ITEMS[0]["content"], "stem": "Reworded"}}
    assert_leak_refused(api.patch("/v1/banks/bank/items/q0", json=reworded))


def test_inline_cat_section_is_refused_and_leaves_no_bank(api):
    make_bank(api, EXAM_ITEMS)
    ok(put_test(api, "drill"))
    configuration = base64.b64encode(json.dumps({"items": EXAM_ITEMS}).encode()).decode()
    response = api.post("/ims/cat/v1p0/sections", json={"sectionConfiguration": configuration})
    assert response.is_client_error
    assert "reveal_keys_of" in response.text
    assert [bank["id"] for bank in ok(api.get("/v1/banks"))["items"]] == ["bank"]


@pytest.fixture
def stored_pair(api, monkeypatch):
    """A pair as it could be defined before the check existed."""
    make_bank(api, EXAM_ITEMS)
    with monkeypatch.context() as patch:
        patch.setattr(key_sharing, "check_definition", lambda *_: None)
        for name in DESIGNS:
            ok(put_test(api, name))


@pytest.mark.usefixtures("stored_pair")
def test_stored_pair_withholds_keys_until_the_owner_consents(api):
    assert ok(api.get("/v1/tests/drill"))["withheld_keys"] == 6
    assert not is_key_shown(api)
    assert ok(put_test(api, "drill", practice={"reveal_keys_of": ["exam"]}))["withheld_keys"] == 0
    assert is_key_shown(api)
    ok(put_test(api, "drill"))
    assert not is_key_shown(api)


@pytest.mark.usefixtures("stored_pair")
def test_stored_pair_can_be_edited_without_sharing_more(api, clock):
    ok(put_test(api, "exam", title="Final"))
    reworded = {**EXAM_ITEMS[0]["content"], "stem": "Typo fixed"}
    ok(api.patch("/v1/banks/bank/items/q0", json={"content": reworded}))
    assert_leak_refused(add_items(api, "bank", OTHER_ITEMS[:1]))
    assert not is_key_shown(api)
    ok(api.delete("/v1/tests/exam"), 204)
    clock.advance(key_sharing.CACHE_TTL_SECONDS)
    assert is_key_shown(api)


def test_no_sequence_of_accepted_changes_shares_a_question(api):
    rng, items, status_codes = random.Random(3), EXAM_ITEMS + OTHER_ITEMS, set()
    for index, bank in enumerate("xyz"):
        make_bank(api, items[index : index + 1], bank)
    for name, bank in zip(DESIGNS, "xy", strict=True):
        ok(put_test(api, name, bank))

    def get_stems(test):
        bank = ok(api.get(f"/v1/tests/{test}"))["design"]["bank"]
        listed = ok(api.get(f"/v1/banks/{bank}/items"))["items"]
        return {i["content"]["stem"] for i in listed if i.get("status", "active") == "active"}

    for step in range(40):
        bank = rng.choice("xyz")
        if rng.random() < 0.3:
            response = put_test(api, rng.choice(list(DESIGNS)), bank)
        else:
            response = add_items(api, bank, [{**rng.choice(items), "id": f"added{step}"}])
        status_codes.add(response.status_code)
        assert not get_stems("exam") & get_stems("drill")
    assert status_codes == {200, 409}
