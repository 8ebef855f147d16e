"""Formulas, tables and right-to-left text on a phone, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.web.browsing import PHONE, scrolls_sideways, violations
from tests.web.examples import options
from tests.web.player_pages import start_timed_test

LONG_SUM = "+".join(f"x_{{{n}}}" for n in range(30))
WIDE = {
    "type": "choice",
    "format": "html",
    "passage": "<p>A line of the passage.</p>" * 40,
    "stem": rf"<table><tr>{'<th scope=col>Year</th>' * 6}</tr><tr>{'<td>1,234,567.89</td>' * 6}"
    rf"</tr></table><p>\({LONG_SUM}\)</p><p>$$\frac{{{LONG_SUM}}}{{2}}$$</p>",
    "options": options(rf"\(\sqrt{{{LONG_SUM}}}\)", r"\(\boxed{1}\cancel{2}\color{blue}3\)"),
    "key": "option-0",
}
ARABIC = {
    "type": "choice",
    "stem": r"\(x + 1 = 3\) ما قيمة المجهول؟",
    "options": options("2 فقط", "DNA مادة وراثية", "-5"),
    "key": "option-0",
}
COUNT_LINES = """element => {
  const range = document.createRange();
  range.selectNodeContents(element);
  return range.getClientRects().length;
}"""


def test_wide_content_fits_a_phone_and_the_countdown_stays_visible(begin, new_page):
    _, url = begin({1: WIDE}, timing={"item_seconds": 600, "test_seconds": 7200})
    page = new_page(viewport=PHONE | {"width": 320})
    start_timed_test(page, url)
    assert not scrolls_sideways(page)
    assert page.locator("td").first.evaluate(COUNT_LINES) == 1
    expect(page.locator(".scrollable[tabindex]")).to_have_count(3)  # the plain sum wraps instead
    assert violations(page) == []
    page.get_by_role("button", name="Skip").scroll_into_view_if_needed()
    for timer in page.get_by_role("timer").all():
        expect(timer).to_be_in_viewport(ratio=1)
    expect(page.locator(".enclose-box")).to_have_css("border-top-style", "solid")
    expect(page.locator(".enclose-updiagonalstrike")).not_to_have_css("background-image", "none")
    expect(page.locator("[mathcolor] mn")).to_have_css("color", "rgb(0, 0, 255)")
    expect(page.locator("msqrt > mrow")).to_have_css("border-top-style", "solid")


@pytest.mark.parametrize(
    ("language", "browser_locale"), [({}, "zh-CN"), ({"language": "ar"}, "ar")]
)
def test_arabic_item_keeps_its_direction(begin, new_page, language, browser_locale):
    _, url = begin({1: ARABIC | language})
    page = new_page(viewport=PHONE, locale=browser_locale)
    page.goto(url)
    texts = page.locator("form .plain")
    directions = texts.evaluate_all("texts => texts.map(text => getComputedStyle(text).direction)")
    assert directions == ["rtl", "rtl", "rtl", "ltr"]
    expect(page.locator("math")).to_have_css("direction", "ltr")
    expect(page.locator("#stem")).to_have_attribute("lang", language.get("language", ""))
    assert (violations(page), scrolls_sideways(page)) == ([], False)
    page.get_by_role("radio").first.check()
    page.keyboard.press("Enter")
    expect(page.locator("#scale")).to_be_visible()
    assert (violations(page), scrolls_sideways(page)) == ([], False)
