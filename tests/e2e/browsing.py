"""A real Chromium for the dashboard's tests. A file that needs its fixtures sets `pytest_plugins = ["browsing"]`.

A test fails on any message in the console, and on any request to another place.
"""

import os
import re
import shutil
from urllib.parse import parse_qs

import pytest
from harness import PATIENCE, wait_until
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=PATIENCE * 1000)
VIEWS = ["curves", "parallel", "effects", "pareto", "timeline", "lineage"]
PAGES = ["", "/trials", *(f"/analysis/{view}" for view in VIEWS)]
SPACE = {"x": {"type": "float", "low": 0.001, "high": 1, "log": True}, "kind": ["a", "b"]}
QUICK = """report "\\"step\\": 1, \\"loss\\": 2"; report "\\"step\\": 2, \\"loss\\": $x, \\"size\\": -$x" """


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "these tests need Chromium: `scripts/setup.sh test` installs it, or CHROMIUM names it"
    nowhere_else = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--no-proxy-server", nowhere_else]
        made = playwright.chromium.launch(executable_path=path, args=arguments, timeout=PATIENCE * 1000)
        yield made
        made.close()


@pytest.fixture
def page(browser, servers):
    """It is closed before the servers are. A test that provokes a message puts a part of it into `tolerated`."""
    context = browser.new_context(
        viewport={"width": 1280, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
    )
    context.set_default_timeout(PATIENCE * 1000)
    made = context.new_page()
    made.complaints, made.asked, made.tolerated = [], [], []
    context.on("console", lambda message: made.complaints.append(message.text))
    context.on("weberror", lambda failure: made.complaints.append(str(failure.error)))
    context.on("request", lambda request: made.asked.append(request.url))
    yield made
    context.close()
    assert [text for text in made.complaints if not any(part in text for part in made.tolerated)] == []
    assert [url for url in made.asked if not url.startswith(("http://127.0.0.1:", "file:", "data:"))] == []


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def button(scope, name):
    return scope.get_by_role("button", name=name)


def trial_links(page):
    return page.get_by_role("table", name="Trials", exact=True).get_by_role("link")


def expect_trials(page, ids):
    expect(trial_links(page)).to_have_text([f"#{id}" for id in ids])


def expect_chart(scope):
    """Waits until something is drawn in the first one."""
    canvas = scope.locator("canvas").first
    # From a copy, since Chromium complains in the console when one canvas is read twice.
    has_ink = """(canvas) => {
        if (canvas.width * canvas.height === 0) return false;
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d', {willReadFrequently: true});
        copy.drawImage(canvas, 0, 0);
        return copy.getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
    }"""
    wait_until(lambda: canvas.evaluate(has_ink), "a drawing")


def view_state(page):
    return parse_qs(page.evaluate("() => location.hash").partition("?")[2])


def visit(page, link, path):
    """Opens a page of the sweep, and waits until all of it has loaded."""
    page.goto(f"{link}#/sweep{path}")
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    expect(page.get_by_role("navigation", name="Pages of the sweep")).to_be_visible()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.get_by_text(re.compile("Could not load|could not be drawn"))).to_have_count(0)
