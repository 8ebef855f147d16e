"""Slow links, restarts and second tabs, in Chromium."""

import base64
import math
import random
import re
import time

import pytest
from playwright.sync_api import expect

from tests.harness import Server
from tests.web.browsing import violations
from tests.web.examples import NUMBERS, build_listening_item, launch, scores, silence
from tests.web.player_pages import (
    answers,
    at_question,
    open_second_tab,
    send,
    start_timed_test,
    throttle_network,
)

# Delivers the headers of the next POST's reply, and then no body.
STALL_NEXT_REPLY = """() => {
  const original = fetch;
  window.fetch = async (url, options) => {
    const response = await original(url, options);
    if (!options.body?.has("position")) return response;
    window.fetch = original;
    window.hasStalled = true;
    const start = (stream) => options.signal.addEventListener("abort", () => stream.error());
    return new Response(new ReadableStream({ start }));
  };
}"""


def build_picture_item(byte_count):
    data = base64.b64encode(random.Random(0).randbytes(byte_count)).decode()
    stem = f'<img alt="Noise" src="data:image/png;base64,{data}">'
    return NUMBERS[1] | {"format": "html", "stem": stem}


def read_server_clock(server, url):
    return server.client.get(f"{url}/clock").json()


def test_forgotten_tab_does_not_replace_a_later_draft_or_answer(server, begin, page):
    session, url = begin(NUMBERS)
    page.route("**/clock", lambda route: route.abort())
    page.goto(url)
    current = open_second_tab(page, url)
    send(current, "1")
    at_question(current, 2)
    current.get_by_label("Your answer").fill("22")
    page.get_by_label("Your answer").fill("9")
    current.reload()
    expect(current.get_by_label("Your answer")).to_have_value("22")
    page.context.set_offline(True)
    send(current, "2")
    expect(current.get_by_role("status")).to_contain_text("Your answer is kept")
    current.close()
    page.get_by_label("Your answer").fill("99")
    page.context.set_offline(False)
    page.get_by_label("Your answer").press("Enter")
    at_question(page, 3)
    assert answers(server, session) == ["1", "2"]


def test_rejected_answer_keeps_the_sound_and_the_draft(begin, page):
    _, url = begin({1: build_listening_item(silence(60), max_plays=1)})
    page.goto(url)
    page.locator("#play").click()
    expect(page.locator("#plays")).to_have_text("Playing. Plays left: 0")
    send(page, "1 cm")
    expect(page.get_by_role("alert")).to_contain_text("without “cm”")
    expect(page.locator("#plays")).to_have_text("Playing. Plays left: 0")
    page.reload()
    expect(page.get_by_label("Your answer")).to_have_value("1 cm")


def test_undecodable_sound_spends_no_play(begin, page):
    _, url = begin({1: build_listening_item(b"not a sound" * 50, max_plays=1)})
    page.goto(url)
    for _ in range(2):
        page.locator("#play").click()
        expect(page.locator("#plays")).to_have_text("The sound could not be played. Plays left: 1")
        page.reload()


def test_reply_that_stalls_after_its_headers_is_retried(server, begin, page):
    session, url = begin(NUMBERS)
    page.clock.install()
    page.goto(url)
    page.evaluate(STALL_NEXT_REPLY)
    send(page, "1")
    page.wait_for_function("() => window.hasStalled")
    page.clock.fast_forward(11_000)
    at_question(page, 2)
    assert answers(server, session) == ["1"]


def test_number_is_previewed_while_typing(server, begin, new_page):
    session, url = begin(NUMBERS, locale="en")
    page = new_page(locale="de-DE")
    page.goto(url)
    page.get_by_label("Your answer").fill("1.000")
    expect(page.locator("#reading")).to_have_text("Read as 1")
    page.get_by_label("Your answer").press("Enter")
    at_question(page, 2)
    page.route("**/reading/*", lambda route: route.abort())
    send(page, "2.000")
    expect(page.get_by_role("alert")).to_contain_text("Read as 2")
    assert violations(page) == []
    page.get_by_label("Your answer").press("Enter")
    at_question(page, 3)
    assert answers(server, session) == ["1.000", "2.000"]


def test_change_of_the_device_clock_sends_no_answer(server, begin, page):
    session, url = begin(NUMBERS, timing={"item_seconds": 600})
    page.clock.install()
    start_timed_test(page, url)
    page.get_by_label("Your answer").fill("9")
    page.clock.set_system_time(time.time() + 7200)
    with page.expect_response("**/clock"):
        page.clock.fast_forward(7_200_000)
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"^(9:\d\d|10:00)$"))
    expect(page.get_by_label("Your answer")).to_be_enabled()
    page.reload()
    expect(page.get_by_label("Your answer")).to_have_value("9")
    assert answers(server, session) == []


def test_countdown_excludes_the_download_time_of_the_page(server, begin, page):
    """A reload earns no allowance, so the 3 s that this one takes are charged."""
    _, url = begin({1: build_picture_item(210_000)}, timing={"item_seconds": 50})
    with page.expect_response("**/loaded/1"):
        start_timed_test(page, url)
    page.route("**/clock", lambda route: route.abort())
    throttle_network(page, 750)
    page.reload()
    server_seconds = read_server_clock(server, url)["item_seconds"]
    shown = page.evaluate("() => (renderCountdown(), $('[role=timer]').textContent)")
    assert 0 < int(shown.removeprefix("0:")) <= math.ceil(server_seconds) + 1


def test_page_reloads_when_the_scripts_have_changed(server, begin, page):
    session, url = begin(NUMBERS)
    page.goto(url)

    def change_versions(route):
        route.fulfill(body=route.fetch().text().replace(".js?v=", ".js?v=new"))

    page.route(url, change_versions, times=1)
    with page.expect_event("load"):
        send(page, "1")
    at_question(page, 2)
    assert answers(server, session) == ["1"]


@pytest.mark.parametrize("medium", ["picture", "sound"])
def test_download_longer_than_the_limit_costs_no_mark(server, begin, page, medium):
    """At 750 kbit/s the medium takes 6.4 s, and the item allows 5 s."""
    if medium == "picture":
        content = build_picture_item(450_000)
    else:
        content = build_listening_item(silence(37.5), max_plays=1)
    session, url = begin({1: content, 2: NUMBERS[2]}, timing={"item_seconds": 5})
    throttle_network(page, 750)
    with page.expect_response("**/loaded/1"):
        start_timed_test(page, url)
    assert read_server_clock(server, url)["hold_seconds"] == 0
    send(page, "1")
    at_question(page, 2)
    assert scores(server.client, session) == [1]


def test_restart_costs_no_answer_and_sends_no_draft(new_page):
    with Server() as server:
        drafted, drafted_url = launch(server.client, "a", NUMBERS, timing={"item_seconds": 600})
        sent, sent_url = launch(server.client, "b", NUMBERS, timing={"item_seconds": 6})
        drafter, sender = new_page(), new_page()
        drafter.clock.install()
        start_timed_test(drafter, drafted_url)
        drafter.get_by_label("Your answer").fill("9")
        start_timed_test(sender, sent_url)
        server.kill()
        send(sender, "1")
        expect(sender.get_by_role("status")).to_contain_text("that time is given back")
        drafter.clock.fast_forward(601_000)
        expect(drafter.get_by_label("Your answer")).to_be_disabled()
        expect(sender.get_by_role("timer")).to_have_text("0:00")
        sender.wait_for_timeout(1500)  # past the grace period too
        server.start()
        at_question(sender, 2)
        assert scores(server.client, sent) == [1]
        expect(drafter.get_by_label("Your answer")).to_be_enabled()
        drafter.reload()
        expect(drafter.get_by_label("Your answer")).to_have_value("9")
        assert answers(server, drafted) == []
