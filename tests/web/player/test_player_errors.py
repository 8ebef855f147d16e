"""What the player's error pages retry, without JavaScript."""

import html
import re

import pytest

from steelyard.errors import RateLimited, Unavailable
from steelyard.schemas.sessions import MAX_ANSWER
from steelyard.server.gunicorn_config import limit_request_line
from tests.flows import record
from tests.web.examples import KINDS, NUMBERS, PRACTICE, launch, reply, scores, words


def get_refresh_url(page):
    match = re.search(r'http-equiv="refresh" content="1; url=([^"]+)"', page.text)
    return match and html.unescape(match[1])


@pytest.mark.parametrize(
    ("error", "status"),
    [(Unavailable("Down."), 503), (RateLimited("Limit.", retry_after=50), 429), (OSError(), 500)],
)
def test_transient_error_retries_the_same_page(api, visitor, outage, error, status):
    _, url = launch(api, contents=PRACTICE, mode="practice")
    feedback_url = reply(visitor, url, 1, ["1"]).url
    outage.start(error)
    page = visitor.get(feedback_url)
    assert page.status_code == status
    outage.end()
    assert "Question 1: right" in words(visitor.get(get_refresh_url(page)))


@pytest.mark.parametrize(
    ("content", "fields", "expected_score"),
    [
        (KINDS["multiple"], {"answer": ["1", "3"]}, 1),
        (NUMBERS[1], {"answer": "1.000", "confirmed": "1.000"}, 1),
        (NUMBERS[1], {"answer": "1", "action": "skip"}, 0),
        (KINDS["text"], {"answer": "\N{GRINNING FACE}" * MAX_ANSWER}, 0),
    ],
)
def test_failed_answer_is_resent(api, visitor, outage, content, fields, expected_score):
    session, url = launch(api, contents={1: content}, locale="en")
    visitor.headers["Accept-Language"] = "de"
    outage.start()
    retry_url = get_refresh_url(visitor.post(url, data={"position": 1, **fields}))
    assert len(f"HEAD {retry_url} HTTP/1.1") < limit_request_line
    assert get_refresh_url(visitor.get(retry_url)) == retry_url
    outage.end()
    for _ in range(2):
        assert "Test finished Thank you" in words(visitor.get(retry_url))
    assert scores(api, session) == [expected_score]


def test_resent_answer_is_late_after_the_deadline(api, visitor, outage, clock):
    session, url = launch(api, contents=NUMBERS, timing={"test_seconds": 20})
    visitor.post(url, data={"action": "start"})
    outage.start()
    page = reply(visitor, url, 1, ["1"])
    assert "Your last answer will be sent again" in words(page)
    outage.end()
    clock.advance(30)
    assert "can still accept it" in words(visitor.get(get_refresh_url(page)))
    assert [late["answer"] for late in record(api, session)["late_answers"]] == ["1"]


def test_finish_and_oversized_form_are_not_resent(api, visitor, outage):
    _, url = launch(api)
    outage.start()
    for fields in ({"action": "finish"}, {"position": 1, "answer": "x" * 300_000}):
        assert url.endswith(get_refresh_url(visitor.post(url, data=fields)))


def test_permanent_error_is_not_retried(api, visitor):
    _, url = launch(api)
    for path, status in ((f"{url}x", 404), (f"{url}/resend?position=1&answer=_w==", 400)):
        page = visitor.get(path)
        assert (page.status_code, "retry" in page.text) == (status, False)
