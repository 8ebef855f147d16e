"""Launches in a frame of another site, in a browser that blocks third-party cookies."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.flows import choice_items, make_bank, make_test, ok
from tests.harness import wait_until
from tests.web.browsing import violations
from tests.web.lms import PLATFORM_WARNING_FILTER, TEACHER, Lms

pytestmark = pytest.mark.filterwarnings(PLATFORM_WARNING_FILTER)


@pytest.fixture(scope="module")
def lms(server):
    api = server.client
    make_bank(api, choice_items(), "lti")
    make_test(api, "lti", "lti", stop={"max_items": 2}, title="Launched")
    tool = ok(api.get("/v1/lti/tool"))
    with Lms(tool, lambda: ok(api.get(tool["keys_url"]))) as lms:
        ok(api.put("/v1/lti/platforms/browser", json=lms.registration))
        yield lms


def open_course(page, lms, login):
    page.goto(f"{lms.url}/course?{urlencode({'login': login})}")
    return page.frame_locator("iframe")


def launch_without_cookies(page, lms, login):
    """As in a browser that keeps no cookie at all in a frame."""
    frame = open_course(page, lms, login)
    expect(frame.get_by_role("button", name="Launch")).to_be_visible()
    page.context.clear_cookies()
    frame.get_by_role("button", name="Launch").click()
    return frame


def test_a_learner_is_graded_and_the_teacher_sees_it(page, lms):
    frame = open_course(page, lms, lms.login_url("1", test="lti", name="Learner One"))
    for position in (1, 2):
        expect(frame.get_by_role("heading", level=1)).to_contain_text(f"Question {position}")
        frame.get_by_label("Option a").check()
        frame.get_by_role("button", name="Submit answer").click()
    expect(frame.locator("#result")).to_be_visible()
    tool = page.frames[1]
    assert tool.evaluate("document.cookie = 'a=1; SameSite=None; Secure'; document.cookie") == ""
    wait_until(lambda: lms.grades("1"))
    assert lms.grades("1")[0] > 50

    frame = open_course(page, lms, lms.login_url("1", test="lti"))
    expect(frame.get_by_role("button", name="Start another attempt")).to_be_visible()
    assert violations(page.frames[1]) == []
    frame = open_course(page, lms, lms.login_url("9", test="lti", role=TEACHER))
    expect(frame.get_by_role("row", name="Learner One")).to_contain_text("complete")
    assert violations(page.frames[1]) == []


def test_with_no_cookie_the_platforms_storage_carries_the_launch(page, lms):
    launches = []
    page.on("request", lambda sent: sent.url.endswith("/launch") and launches.append(sent))
    login = lms.login_url("2", test="lti", pause=True) + "&lti_storage_target=_parent"
    frame = launch_without_cookies(page, lms, login)
    expect(frame.get_by_role("heading", level=1)).to_contain_text("Question 1")
    assert ["proof" in sent.post_data_json for sent in launches] == [False, True]


def test_with_neither_the_launch_moves_to_a_new_window(page, lms):
    frame = launch_without_cookies(page, lms, lms.login_url("3", test="lti", pause=True))
    with page.context.expect_page() as opened:
        frame.get_by_role("link", name="Open in a new window").click()
    opened.value.get_by_role("button", name="Launch").click()
    expect(opened.value.get_by_role("heading", level=1)).to_contain_text("Question 1")


def test_long_login_hint_is_forwarded_by_a_page(page, lms):
    frame = open_course(page, lms, lms.login_url("5", test="lti", padding="x" * 2_500))
    expect(frame.get_by_role("heading", level=1)).to_contain_text("Question 1")


def test_a_teacher_picks_a_test(page, lms):
    frame = open_course(page, lms, lms.login_url("9", role=TEACHER, deep_linking=True))
    frame.get_by_label("Launched").check()
    assert violations(page.frames[1]) == []
    frame.get_by_role("button", name="Add to the course").click()
    expect(frame.locator("body")).to_have_text("Added")
    assert [item["custom"] for item in lms.chosen] == [{"test": "lti"}]
