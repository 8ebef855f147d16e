from playwright.sync_api import expect

from tests.uploading import CAPITALS, build_sheet
from tests.web.console.test_console_in_browser import arrive, follow, press, sign_in, upload


def test_conflict_is_forced_and_then_undone(server, page):
    body = {"scope": "manage", "tenant": "uploads"}
    key = server.client.post("/v1/keys", json=body).json()["key"]
    headers = {"Authorization": f"Bearer {key}"}
    server.client.put("/v1/banks/quiz", content=build_sheet(), headers=headers).raise_for_status()
    page.goto(server.url)
    sign_in(page, key)
    page.goto(f"{server.url}/console/upload?bank=quiz&mode=replace")
    sheet = build_sheet(CAPITALS[:3]).replace("Peru?", "Perú?")
    upload(page, sheet)
    expect(page.locator("#fault")).to_contain_text("Item 'q3'")
    page.get_by_label("Force").check()
    upload(page, sheet)
    arrive(page, "Uploaded to quiz")
    follow(page, "Browse the items")
    follow(page, "Versions")
    press(page, "Restore version 1")
    expect(page.get_by_role("status")).to_contain_text("Version 1 is restored")
    arrive(page, "Versions of quiz")
