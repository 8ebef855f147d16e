import re
from dataclasses import replace
from fractions import Fraction

import pytest

from steelyard.app.runtime import demo
from steelyard.domain import marking
from steelyard.server.application import build_app
from tests.flows import choice_items, make_bank, make_test, ok
from tests.inprocess import client_of
from tests.web.examples import words

OPERATIONS = {
    "+": lambda x, y: x + y,
    "\N{MINUS SIGN}": lambda x, y: x - y,
    "\N{MULTIPLICATION SIGN}": lambda x, y: x * y,
    "\N{DIVISION SIGN}": lambda x, y: x / y,
    "% of": lambda x, y: x * y / 100,
}


@pytest.fixture
def newcomer(service):
    service.settings = replace(service.settings, demo=True)
    with client_of(build_app(service), key=None) as client:
        client.follow_redirects = True
        yield client


def without_tex(text):
    return re.sub(r"\\[()]", "", re.sub(r"\\dfrac{(\d+)}{(\d+)}", r"\1/\2", text))


def test_every_sum_has_the_right_key():
    sums = [item["content"] for item in demo.demo_items() if item["tags"]["topic"] != "reading"]
    assert len({content["stem"] for content in sums}) >= 200
    for content in sums:
        asked = re.fullmatch(r"What is ([\d/]+) ?(\D+) ([\d/]+)\?", without_tex(content["stem"]))
        value = OPERATIONS[asked[2]](Fraction(asked[1]), Fraction(asked[3]))
        if "options" in content:
            right = [
                o["id"] for o in content["options"] if Fraction(without_tex(o["text"])) == value
            ]
            assert right == [content["key"]]
        else:
            assert marking.score_answer(content, str(value)) == 1


def test_every_item_says_where_it_came_from():
    assert all(item["tags"].items() >= demo.LABELS.items() for item in demo.demo_items())


def test_the_printed_link_starts_the_test_at_once(service, api, newcomer):
    lines = demo.install(service, "http://steelyard.test")
    page = newcomer.get(lines[0].split()[-1])
    for position in range(1, 16):
        assert f"Question {position} of 15" in words(page)
        page = newcomer.post(page.url, data={"position": position, "answer": "1"})
    assert "See your path in the console" in words(page)
    (session,) = ok(api.get("/v1/tests/demo/sessions"))["items"]
    assert session["result"]["band"]["name"] == "Beginner"
    assert session["result"]["blueprint_met"]


def test_a_restart_changes_nothing(service, api):
    lines = demo.install(service, "")
    ok(api.patch("/v1/banks/demo/items/addition-01", json={"b": 3}))
    make_test(api, "demo", "demo", title="Mine")
    assert demo.install(service, "") == lines
    assert ok(api.get("/v1/banks/demo/items/addition-01"))["b"] == 3
    assert ok(api.get("/v1/tests/demo"))["design"]["title"] == "Mine"
    predictor = ok(api.get("/v1/predictors/demo"))
    assert (predictor["version"], predictor["beats_mean"]) == (1, True)


def test_the_open_link_needs_the_flag(service, visitor):
    demo.install(service, "")
    assert visitor.get("/demo").status_code == 404


def test_the_open_link_never_reaches_a_users_own_bank(service, api, newcomer):
    make_bank(api, choice_items(), "demo")
    make_test(api, "demo", "demo")
    assert "has no link" in demo.install(service, "")[0]
    assert newcomer.get("/demo").status_code == 404
    assert ok(api.get("/v1/banks/demo"))["item_count"] == 40


def test_open_link_closes_when_items_are_added_to_the_demo_bank(service, api, newcomer):
    demo.install(service, "")
    ok(api.post("/v1/banks/demo/items", json={"items": choice_items(2)}))
    assert newcomer.get("/demo").status_code == 404
