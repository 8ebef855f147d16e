"""A real Chromium for tests. Import `browser`, `new_page` and `page` into a conftest.py."""

import os
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import require

AXE = Path(__file__).with_name("node_modules") / "axe-core" / "axe.min.js"
PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 800}
WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]

expect.set_options(timeout=30_000)


@contextmanager
def chromium(*flags):
    """Third-party cookies are blocked."""
    path = require("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        arguments = ["--test-third-party-cookie-phaseout", *flags]
        browser = playwright.chromium.launch(executable_path=path, args=arguments)
        yield browser
        browser.close()


# Playwright runs an event loop in this thread while it is open, which would upset tests that run
# their own. So it is closed after each module.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def new_page(browser):
    """Opens pages that share nothing. A script error or a breach of the CSP fails the test."""
    contexts, faults = [], []

    def open_page(**options):
        context = browser.new_context(**{"viewport": DESKTOP, **options})
        contexts.append(context)
        context.on("weberror", lambda event: faults.append(str(event.error)))
        context.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


@cache
def _axe_source():
    if not AXE.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("axe-core is not installed: npm install --prefix tests/web --no-package-lock")
    return AXE.read_text("utf-8")


def violations(page):
    """What axe-core finds against WCAG 2.2 AA and its best practices, in a page or a frame."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_axe_source() + ";0")
    options = {"runOnly": WCAG, "preload": False, "resultTypes": ["violations"]}
    found = page.evaluate("options => axe.run(options).then(r => r.violations)", options)
    return [(rule["id"], node["html"][:200]) for rule in found for node in rule["nodes"]]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
