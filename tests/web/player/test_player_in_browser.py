import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.flows import record
from tests.web.browsing import PHONE, scrolls_sideways, violations
from tests.web.examples import MARKUP, NUMBERS, PRACTICE
from tests.web.player_pages import answers, at_question, send


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_whole_test_by_keyboard_on_a_phone(server, begin, new_page):
    session, url = begin(timing={"test_seconds": 3000}, title=MARKUP)
    page = new_page(viewport=PHONE | {"width": 320})
    page.on("dialog", lambda _: pytest.fail("An item ran a script"))

    def arrive(position):
        at_question(page, position)
        assert page.evaluate("document.activeElement.tagName") == "H1"
        assert violations(page) == []
        assert not scrolls_sideways(page)

    page.goto(url)
    assert violations(page) == []
    press(page, "Tab", "Enter")
    arrive(1)
    expect(page.get_by_text(MARKUP)).to_be_visible()
    press(page, "Tab", "ArrowDown", "Enter")
    arrive(2)
    assert page.get_by_alt_text("A triangle").evaluate("image => image.naturalWidth") == 120
    expect(page.locator("label math msup")).to_have_count(3)
    press(page, "Tab", "Space", "Tab", "Tab", "Space", "Tab", "Enter")
    arrive(3)
    press(page, "Tab", "x", "Enter")
    expect(page.get_by_role("alert")).to_contain_text("Answer with a number")
    assert violations(page) == []
    press(page, "End", "Backspace", *"3/4", "Enter")
    arrive(4)
    expect(page.locator("#stem")).to_contain_text(MARKUP)
    press(page, "Tab")
    for left in (1, 0):
        press(page, "Enter")
        expect(page.locator("#plays")).to_have_text(f"Plays left: {left}")
    expect(page.locator("#play")).to_be_disabled()
    press(page, "Tab", *"silence", "Enter")
    expect(page.locator("#result")).to_contain_text("Score")
    assert violations(page) == []
    assert record(server.client, session)["result"]["number_right"] == 4
    assert url.rpartition(".")[2] not in server.log


def test_a_reload_going_back_and_a_second_tab(server, begin, page):
    session, url = begin(NUMBERS)
    page.goto(url)
    send(page, "1")
    at_question(page, 2)
    page.get_by_label("Your answer").fill("22")
    page.reload()
    expect(page.get_by_label("Your answer")).to_have_value("22")
    second = page.context.new_page()
    second.goto(url)
    page.goto(f"{server.url}/healthz")
    page.go_back()
    at_question(page, 2)
    send(page, "2")
    at_question(page, 3)
    expect(page.get_by_label("Your answer")).to_have_value("")
    # The first tab's answer is not replaced, whether or not this tab has noticed it yet.
    second.evaluate("submitAnswer('position=2&answer=9')")
    expect(second.locator("#notice")).to_contain_text("The first answer stands")
    at_question(second, 3)
    assert answers(server, session) == ["1", "2"]


def test_an_answer_given_offline_is_sent_later_even_if_the_tab_closes(server, begin, page):
    session, url = begin(NUMBERS)
    context = page.context
    page.goto(url)
    context.set_offline(True)
    send(page, "1")
    expect(page.get_by_role("status")).to_contain_text("Your answer is kept")
    assert violations(page) == []
    assert answers(server, session) == []
    context.set_offline(False)
    at_question(page, 2)
    context.set_offline(True)
    send(page, "2")
    expect(page.get_by_role("status")).to_contain_text("Your answer is kept")
    page.close()
    context.set_offline(False)
    page = context.new_page()
    page.goto(url)
    at_question(page, 3)
    assert answers(server, session) == ["1", "2"]


def test_a_lost_reply_an_outage_and_a_captive_portal_are_retried(server, begin, page):
    session, url = begin(NUMBERS)
    page.goto(url)
    mishaps = [
        lambda route: (route.fetch(), route.abort()),
        lambda route: route.fulfill(status=503, body="<main data-page=error></main>"),
        lambda route: route.fulfill(body="<main>Sign in to this network</main>"),
    ]
    page.route(url, lambda route: mishaps.pop(0)(route) if mishaps else route.continue_())
    send(page, "1")
    at_question(page, 2)
    assert (mishaps, answers(server, session)) == ([], ["1"])
    expect(page.locator("#notice")).to_have_count(0)


def test_a_double_click_skips_one_question(server, begin, page):
    session, url = begin(NUMBERS)
    page.goto(url)
    page.get_by_role("button", name="Skip").click()
    at_question(page, 2)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    send(page, "2")
    at_question(page, 3)
    assert answers(server, session) == [None, "2"]


def test_practice_feedback_survives_a_double_click_and_a_reload(begin, page):
    _, url = begin(mode="practice", contents=PRACTICE)
    page.goto(url)
    page.get_by_label("Wrong option").check()
    page.get_by_role("button", name="Check answer").click()
    expect(page.locator("h1")).to_have_text("Question 1: not right")
    page.get_by_role("link", name="Next question").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert not page.evaluate("isLoading")
    page.reload()
    expect(page.locator("li.right")).to_contain_text("Right option")
    assert violations(page) == []
    page.get_by_role("link", name="Next question").click()
    at_question(page, 2)


@contextmanager
def other_site(body):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.02]).start()
        try:
            yield f"http://localhost:{site.server_port}"
        finally:
            site.shutdown()


@pytest.mark.parametrize(
    "sandbox", ["", 'sandbox="allow-scripts allow-forms"'], ids=["open", "box"]
)
def test_in_another_sites_frame(server, begin, page, sandbox):
    session, url = begin(NUMBERS)
    with other_site(f'<iframe {sandbox} width=600 height=500 src="{url}"></iframe>') as site:
        page.goto(site)
        frame = page.frame_locator("iframe")
        for number in NUMBERS:
            at_question(frame, number)
            send(frame, str(number))
        expect(frame.locator("#result")).to_be_visible()
    assert answers(server, session) == ["1", "2", "3"]
    assert page.context.cookies() == []


def test_the_player_loads_under_100_kb_and_only_from_its_own_origin(server, begin, page):
    _, url = begin()
    responses = []
    page.on("response", lambda response: responses.append(response))
    page.goto(url)
    assert all(response.url.startswith(server.url) for response in responses)
    assert len(responses) >= 4
    assert sum(len(response.body()) for response in responses) < 100_000
