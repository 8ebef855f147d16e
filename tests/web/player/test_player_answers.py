"""How the player shows typed numbers, keys and results, without JavaScript."""

import pytest

from tests.flows import choice_items, make_bank, make_test, start
from tests.web.examples import NUMBERS, launch, reply, scores, words

LENGTH = {"type": "numeric", "stem": "How long?", "key": 1000, "units": ["cm", "centimetres"]}


@pytest.mark.parametrize(
    ("locale", "typed", "expected"),
    [
        ("en", "1.000", "Read as 1 cm"),
        ("de", "1.000", "Gelesen als 1000 cm"),
        ("de", "1½ centimetres", "Gelesen als 1,5 cm"),
        ("en", "12 m", "Give the answer in cm, not “m”."),
        ("ar", "-\u0665", "يُقرأ على أنه \u2066\u22125 cm\u2069"),
    ],
)
def test_preview_shows_the_parsed_number(api, visitor, locale, typed, expected):
    session, url = launch(api, contents={1: LENGTH}, locale=locale)
    assert '<bdi id="unit"' in visitor.get(url).text
    assert visitor.post(f"{url}/reading/1", data={"answer": typed}).json() == {"text": expected}
    assert expected in words(reply(visitor, url, 1, [typed], action="preview"))
    assert scores(api, session) == []


def test_preview_does_not_depend_on_the_key(api, visitor):
    urls = [launch(api, f"key-{key}", {1: LENGTH | {"key": key}})[1] for key in (1, 1000, 7)]
    previews = {visitor.post(f"{url}/reading/1", data={"answer": "1.000"}).text for url in urls}
    assert len(previews) == 1
    assert visitor.post(f"{urls[0]}/reading/2", data={"answer": "1"}).status_code == 404


def test_number_that_the_browser_locale_reads_differently_needs_confirmation(api, visitor):
    session, url = launch(api, contents={1: LENGTH, 2: LENGTH, 3: LENGTH}, locale="en")
    visitor.headers["Accept-Language"] = "de-DE"
    page = reply(visitor, url, 1, ["1.000"])
    assert "Read as 1 cm Your answer has not been sent" in words(page)
    assert 'name="confirmed" value="1.000"' in page.text
    assert "Read as 1000 cm" in words(reply(visitor, url, 1, ["1,000"], confirmed="1.000"))
    assert scores(api, session) == []
    reply(visitor, url, 1, ["1,000"], confirmed="1,000")
    reply(visitor, url, 2, ["1000.0"])
    visitor.headers["Accept-Language"] = "xx-unknown"
    reply(visitor, url, 3, ["1,000"])
    assert scores(api, session) == [1, 1, 1]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            {"type": "numeric", "key": {"value": 5e-5, "tolerance": 1e-6}, "units": ["g"]},
            "Read as 7 g Right answer 0.00005 ± 0.000001 g Finish",
        ),
        (
            {"type": "numeric", "key": [{"value": 10, "correct": False}, 9.81], "language": "de"},
            "Right answer 9,81 Finish",
        ),
        ({"type": "text", "key": ["colo*r"], "wildcards": True}, "Right answer colo…r Any letters"),
        ({"type": "text", "key": ["colo*r", "hue"], "wildcards": True}, "Right answer hue Finish"),
        ({"type": "text", "key": ["2*3"]}, "Right answer 2*3 Finish"),
        (
            {"type": "text", "key": [{"text": "not guilty", "correct": False}, "guilty"]},
            "Right answer guilty Finish",
        ),
    ],
)
def test_practice_shows_readable_keys(api, visitor, content, expected):
    _, url = launch(api, contents={1: {"stem": "?", **content}}, mode="practice")
    assert expected in words(reply(visitor, url, 1, ["7"]))


def test_result_explains_the_scale_and_subscores(api, visitor):
    items = [
        item | {"tags": {"topic": "rare" if index == 0 else "common"}}
        for index, item in enumerate(choice_items(12))
    ]
    make_bank(api, items)
    report = {
        "scale": {"intercept": 50, "slope": 10, "min": 0, "max": 100},
        "cut": 0.42,
        "bands": [{"name": "Low"}, {"name": "High", "from": 1}],
        "subscores": ["topic"],
    }
    make_test(api, stop={"max_items": 12}, report=report)
    url = start(api)["launch_url"]
    text = words([reply(visitor, url, n, [1 + n % 2]) for n in range(1, 13)][-1])
    assert "The scale runs from 0 to 100 ." in text
    assert "the average is 50 , and about two in three people score between 40 and 60" in text
    assert "Pass mark 55 High from 60" in text
    assert "rare Too few questions for a score" in text
    assert text.count("(between") == 1


def test_link_with_a_trailing_slash_works(api, visitor):
    session, url = launch(api, contents=NUMBERS)
    assert "Question 1 of 3" in words(visitor.get(f"{url}/"))
    reply(visitor, f"{url}/", 1, ["1"])
    assert scores(api, session) == [1]
    for malformed in (f"{url}/x/", "/play/", "/play"):
        page = visitor.get(malformed)
        assert (page.status_code, "copied whole" in words(page)) == (404, True)
