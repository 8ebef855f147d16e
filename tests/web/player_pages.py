"""Actions on the player in a Playwright page, and faults of its network."""

from playwright.sync_api import expect

from tests.flows import ok, record


def answers(server, session):
    return [step["answer"] for step in record(server.client, session)["steps"]]


def at_question(page, position):
    expect(page.locator("h1")).to_contain_text(f"Question {position} of")


def send(page, text):
    page.get_by_label("Your answer").fill(text)
    page.get_by_label("Your answer").press("Enter")


def start_timed_test(page, url):
    page.goto(url)
    page.get_by_role("button", name="Start").click()
    at_question(page, 1)


def open_second_tab(page, url):
    tab = page.context.new_page()
    tab.goto(url)
    return tab


def control_session(api, session, action, **body):
    return ok(api.post(f"/v1/sessions/{session['id']}/{action}", json=body))


def trigger_poll(page):
    """End the page's wait for its next poll or retry."""
    page.evaluate("dispatchEvent(new Event('online'))")


def throttle_network(page, kilobits_per_second, latency_ms=100):
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    bytes_per_second = 125 * kilobits_per_second
    conditions = {"downloadThroughput": bytes_per_second, "uploadThroughput": bytes_per_second}
    devtools.send(
        "Network.emulateNetworkConditions", {"offline": False, "latency": latency_ms, **conditions}
    )
