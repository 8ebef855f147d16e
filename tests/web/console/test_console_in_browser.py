import csv
from pathlib import Path

from playwright.sync_api import expect

from tests.web.browsing import DESKTOP, PHONE, scrolls_sideways, violations
from tests.web.examples import MARKUP

ROWS = [f"q{n},{n / 4 - 2},What is {n} + 1? {MARKUP},{n + 1},{n + 2},A" for n in range(16)]
BANK = "\n".join(["id,b,question,option a,option b,key", *ROWS])


def check(page):
    """Accessible, and no wider than a phone."""
    assert violations(page) == []
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)
    page.set_viewport_size(DESKTOP)


def arrive(page, heading):
    expect(page.locator("h1")).to_contain_text(heading)
    check(page)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def sign_in(page, key):
    page.get_by_label("Key").fill(key)
    press(page, "Sign in")


def upload(page, text):
    file = {"name": "bank.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("File", exact=True).set_input_files(file)
    press(page, "Upload")


def answer_all(page, count):
    for position in range(1, count + 1):
        expect(page.locator("h1")).to_contain_text(f"Question {position} of")
        field = page.locator("[name=answer]").first
        field.check() if field.get_attribute("type") == "radio" else field.fill("12")
        field.press("Enter")
    expect(page.locator("#result")).to_be_visible()


def test_from_upload_to_results(server, page):
    key = server.client.post("/v1/keys", json={"scope": "manage", "tenant": "web"}).json()["key"]
    page.goto(server.url)
    arrive(page, "Sign in")
    sign_in(page, key)
    follow(page, "Upload a bank")
    page.get_by_label("Name of the bank").fill("sums")
    upload(page, BANK.replace("q3,-1.25", "q3,hard"))
    expect(page.get_by_role("alert")).to_contain_text("line 5")
    check(page)
    upload(page, BANK)
    arrive(page, "Uploaded to sums")

    follow(page, "Define a test")
    page.get_by_label("Name", exact=True).fill("entry")
    page.get_by_label("Fewest items").fill("")
    page.get_by_label("Most items").fill("3")
    check(page)
    press(page, "Save the test")
    arrive(page, "entry")
    page.get_by_label("Simulated examinees").fill("200")
    press(page, "Simulate")
    expect(page.locator(".report img").first).to_be_visible(timeout=300_000)
    check(page)

    follow(page, "Go to the test")
    page.get_by_label("Examinee (optional)").fill(MARKUP)
    press(page, "Start a session")
    arrive(page, MARKUP)
    examinee = page.context.new_page()
    examinee.goto(page.locator("#launch a").inner_text())
    answer_all(examinee, 3)
    examinee.close()
    expect(page.locator("h2").first).to_have_text("Result")
    expect(page.locator(".dot.right")).to_have_count(3)
    check(page)

    page.locator("tbody a").first.click()
    expect(page.locator(".option.right")).to_be_visible()
    check(page)
    follow(page, "sums")
    arrive(page, "sums")
    follow(page, "Steelyard")
    arrive(page, "Overview")
    follow(page, "entry")
    with page.expect_download() as download:
        follow(page, "results")
    (row,) = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    assert (row["examinee"], row["number_right"], row["result"]) == (MARKUP, "3", "complete")


def test_a_newcomer_takes_the_demo_and_sees_it_in_the_console(server, page):
    page.goto(server.log.partition("Take the demo test: ")[2].split()[0])
    answer_all(page, 15)
    follow(page, "See your path in the console")
    sign_in(page, server.admin_key)
    expect(page.locator(".dot")).to_have_count(15)
    follow(page, "Predictors")
    follow(page, "demo")
    page.get_by_label("Stem").fill("What is 389 + 277?")
    page.get_by_label("Topic").select_option("addition")
    press(page, "Predict")
    expect(page.locator("#prediction")).to_contain_text("Predicted difficulty")
    expect(page.locator("#rules")).to_contain_text("IF")
    check(page)
