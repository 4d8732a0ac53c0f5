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
# Runs before each page's own script. It notes what a test cannot be sure to look at in time: the requests under way,
# the address that the page has been told of, and the messages, which vanish after some seconds.
WATCHER = """
    const watched = (window.watched = {begun: 0, ended: 0, address: location.href, messages: []});
    const count = (owner, name) => {
        const own = owner[name];
        owner[name] = function (...given) {
            watched.begun += 1;
            return own.apply(this, given).finally(() => (watched.ended += 1));
        };
    };
    count(window, "fetch");
    count(Response.prototype, "json");
    addEventListener("hashchange", () => (watched.address = location.href));
    const replaceState = history.replaceState.bind(history);
    history.replaceState = (...given) => {
        replaceState(...given);
        if (given[2]) watched.address = location.href;
    };
    new MutationObserver(() => {
        for (const {textContent: text} of document.querySelectorAll(".toast"))
            if (!watched.messages.includes(text)) watched.messages.push(text);
    }).observe(document, {childList: true, subtree: true});
"""
# A chart is drawn after the frame that follows its data, and again in the next frame if its box has changed.
IS_SETTLED = """async () => {
    const {begun, ended, address} = watched;
    if (begun > ended || address !== location.href || document.querySelector("[aria-busy]")) return false;
    for (const _ of [1, 2]) await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return watched.begun === begun && !document.querySelector("[aria-busy]");
}"""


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
    context.add_init_script(WATCHER)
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


def expect_message(page, text):
    wait_until(lambda: any(text in told for told in page.evaluate("() => watched.messages")), f"the message {text!r}")


def settle(page):
    """Waits until the page has all that it asked for, and has drawn it."""
    wait_until(lambda: page.evaluate(IS_SETTLED), "the page to load and draw")


def view_state(page):
    return parse_qs(page.evaluate("() => location.hash").partition("?")[2])


def visit(page, link, path):
    """Opens a page of the sweep, and waits until all of it is loaded and drawn."""
    page.goto(f"{link}#/sweep{path}")
    expect(page.get_by_role("navigation", name="Pages of the sweep")).to_be_visible()
    settle(page)
    expect(page.get_by_text(re.compile("Could not load|could not be drawn"))).to_have_count(0)
