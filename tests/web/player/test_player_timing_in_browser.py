"""Deadlines, outages and the owner's controls in Chromium, with a fake clock on the server."""

import threading
import time
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from steelyard.errors import RateLimited
from tests.flows import record
from tests.web.browsing import violations
from tests.web.examples import (
    NUMBERS,
    build_listening_item,
    launch,
    launch_before_window,
    scores,
    silence,
)
from tests.web.player_pages import (
    at_question,
    control_session,
    open_second_tab,
    send,
    start_timed_test,
    trigger_poll,
)

LIMIT_SECONDS = 600


@pytest.fixture
def origin(app):
    """Serves the in-process `app` on loopback. Its time passes only by `clock.advance`."""
    lock, wsgi_app = threading.Lock(), app.wsgi_app

    def handle_serially(environ, start_response):
        with lock:
            return wsgi_app(environ, start_response)

    app.wsgi_app = handle_serially
    server = make_server("127.0.0.1", 0, app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    thread.join()


@pytest.fixture
def launch_session(origin, api):
    def create_session(contents=NUMBERS, **design):
        session, url = launch(api, contents=contents, **design)
        return session, origin + urlsplit(url).path

    return create_session


def list_late_answers(api, session):
    return [(late["answer"], late["score"]) for late in record(api, session)["late_answers"]]


def test_tabs_keep_their_own_drafts_and_the_latest_is_sent_at_zero(
    launch_session, api, clock, page
):
    session, url = launch_session(timing={"item_seconds": LIMIT_SECONDS})
    second = open_second_tab(page, url)
    start_timed_test(page, url)
    page.get_by_label("Your answer").fill("9")
    second.reload()
    second.get_by_label("Your answer").fill("1")
    page.reload()
    expect(page.get_by_label("Your answer")).to_have_value("9")
    second.close()
    clock.advance(LIMIT_SECONDS - 0.5)  # the page's own countdown covers the rest
    trigger_poll(page)
    at_question(page, 2)
    assert scores(api, session) == [1]


def test_draft_is_late_when_the_device_was_offline_at_zero(launch_session, api, clock, page):
    session, url = launch_session(timing={"item_seconds": LIMIT_SECONDS})
    page.clock.install()
    start_timed_test(page, url)
    page.context.set_offline(True)
    page.get_by_label("Your answer").fill("1")
    page.clock.fast_forward(1000 * (LIMIT_SECONDS + 5))
    clock.advance(LIMIT_SECONDS + 5)
    expect(page.get_by_label("Your answer")).to_be_disabled()
    page.context.set_offline(False)
    expect(page.locator("#notice")).to_contain_text("the organiser can still accept it")
    control_session(api, session, "accept", position=1)
    assert scores(api, session) == [1]


def test_draft_is_late_when_the_device_slept_through_the_end(launch_session, api, clock, page):
    session, url = launch_session(timing={"test_seconds": LIMIT_SECONDS})
    page.clock.install()
    page.goto(url)
    page.clock.pause_at(time.time() + 60)
    page.get_by_role("button", name="Start").click()
    page.get_by_label("Your answer").fill("1")
    clock.advance(LIMIT_SECONDS + 5)
    assert api.get(f"/v1/sessions/{session['id']}").json()["clock"] == "finished"
    trigger_poll(page)
    expect(page.locator("#notice")).to_contain_text("the organiser can still accept it")
    assert list_late_answers(api, session) == [("1", 1)]


def test_owner_controls_reach_an_open_page(launch_session, api, clock, page):
    session, url = launch_session(timing={"item_seconds": LIMIT_SECONDS})

    def apply_control(action, **body):
        control_session(api, session, action, **body)
        trigger_poll(page)

    start_timed_test(page, url)
    clock.advance(LIMIT_SECONDS)
    trigger_poll(page)
    expect(page.get_by_role("link", name="Continue")).to_be_focused()
    expect(page.get_by_role("timer")).to_have_text("0:00")
    apply_control("add-time", seconds=600)
    page.get_by_label("Your answer").fill("1")
    expect(page.get_by_role("link", name="Continue")).to_be_hidden()
    apply_control("pause")
    expect(page.locator("h1")).to_have_text("Paused")
    assert violations(page) == []
    control_session(api, session, "resume")  # the page's own poll must notice this one
    expect(page.get_by_label("Your answer")).to_have_value("1")
    apply_control("finish")
    expect(page.locator("h1")).to_have_text("Test finished")
    apply_control("reopen")
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_label("Your answer")).to_have_value("1")


def test_page_continues_when_the_window_opens(origin, api, clock, new_page):
    _, url = launch_before_window(api, clock, timing={"test_seconds": LIMIT_SECONDS})
    page = new_page(timezone_id="Asia/Tokyo")
    page.goto(origin + urlsplit(url).path)
    expect(page.locator("time")).to_contain_text("6:00:00 PM GMT+9")
    assert violations(page) == []
    clock.advance(3600)
    trigger_poll(page)
    page.get_by_role("button", name="Start").click()
    at_question(page, 1)


def test_pause_refunds_only_an_unfinished_play(launch_session, api, clock, page):
    session, url = launch_session({1: build_listening_item(silence(60), max_plays=1)})
    page.goto(url)
    for elapsed_seconds, expected_count in ((55, 1), (65, 0)):
        page.locator("#play").click()
        expect(page.locator("#plays")).to_have_text("Playing. Plays left: 0")
        clock.advance(elapsed_seconds)
        for action, heading in (("pause", "Paused"), ("resume", "Question 1")):
            control_session(api, session, action)
            trigger_poll(page)
            expect(page.locator("h1")).to_contain_text(heading)
        expect(page.locator("#plays")).to_have_text(f"Plays left: {expected_count}")


def test_reload_during_an_outage_restores_the_draft(launch_session, outage, page):
    _, url = launch_session(timing={"test_seconds": LIMIT_SECONDS})
    start_timed_test(page, url)
    page.get_by_label("Your answer").fill("9")
    outage.start()
    assert page.reload().status == 503
    assert violations(page) == []
    with page.expect_response(lambda response: response.status == 429):
        outage.start(RateLimited("The limit is reached.", retry_after=50))
    with page.expect_event("requestfailed", lambda request: "DISCONNECTED" in request.failure):
        page.context.set_offline(True)
    outage.end()
    page.context.set_offline(False)
    expect(page.get_by_label("Your answer")).to_have_value("9")


@pytest.mark.parametrize("limit", ["item_seconds", "test_seconds"])
def test_draft_is_late_when_time_expired_on_an_error_page(
    launch_session, api, clock, outage, page, limit
):
    session, url = launch_session(timing={limit: LIMIT_SECONDS})
    start_timed_test(page, url)
    page.get_by_label("Your answer").fill("1")
    outage.start()
    assert page.reload().status == 503
    clock.advance(LIMIT_SECONDS + 5)
    outage.end()
    expect(page.locator("#notice")).to_contain_text("the organiser can still accept it")
    assert list_late_answers(api, session) == [("1", 1)]


def test_answer_survives_an_outage_without_javascript(launch_session, api, outage, new_page):
    session, url = launch_session()
    page = new_page(java_script_enabled=False)
    page.goto(url)
    outage.start()
    with page.expect_response("**/resend?*") as retry:
        send(page, "1")
    assert retry.value.status == 503
    outage.end()
    at_question(page, 2)
    assert scores(api, session) == [1]


@pytest.mark.parametrize("limit", ["item_seconds", "test_seconds"])
def test_unreadable_text_is_recorded_at_zero(launch_session, api, clock, page, limit):
    session, url = launch_session(timing={limit: LIMIT_SECONDS})
    start_timed_test(page, url)
    page.get_by_label("Your answer").fill("102 c")
    with page.expect_response(lambda response: response.status == 422):
        clock.advance(LIMIT_SECONDS)
        trigger_poll(page)
    clock.advance(2)
    expect(page.locator("#notice")).to_contain_text("could not be read as an answer")
    page.reload()
    expect(page.locator("#notice")).to_contain_text("could not be read as an answer")
    assert list_late_answers(api, session) == [("102 c", None)]
