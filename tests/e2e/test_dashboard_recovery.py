"""The dashboard finds its way back after a lost connection, a new server, a stop or a new start."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from browsing import QUICK, button, card, expect_trials, settle, visit
from harness import PATIENCE, ROOT, wait_until
from playwright.sync_api import expect
from proxies import Relay, nginx, reserved_port
from serving import GATED, Server

pytest_plugins = ["browsing"]


@pytest.fixture
def finished(project):
    project.sweep(shell=QUICK, limits={"trials": 2})
    project.run()
    return project


def expect_connection(page, word):
    expect(page.locator(".connection")).to_have_text(word)


def stop_the_run(page):
    # The button moves when the state beside it changes, which a key does not mind.
    button(page, "Stop the run").press("Enter")
    button(page.get_by_role("dialog"), "Stop the run").click()
    expect(page.locator(".title")).to_contain_text("interrupted")


def test_a_page_recovers_from_lost_connections_while_nothing_changes(finished, servers, page):
    server = servers.ui()
    page.tolerated.append("net::ERR_")
    page.clock.install()
    with Relay(server.port) as relay:
        tabs = [page, page.context.new_page()]
        for tab in tabs:
            visit(tab, relay.link_to(server), "/trials")
            expect_trials(tab, [1, 0])
        page.get_by_label("Select trial 0").check()
        relay.is_up = False
        relay.drop()
        for tab in tabs:
            expect_connection(tab, "Disconnected")
        button(page, "Add a trial").click()
        page.get_by_role("textbox", name="x").fill("0.5")
        button(page.get_by_role("dialog"), "Add").click()
        expect(page.get_by_role("dialog")).to_contain_text("It is not known whether that was done")
        button(page, "Close").click()
        relay.is_up = True
        for tab in tabs:
            expect_connection(tab, "Live")
        expect(page.get_by_label("Select trial 0")).to_be_checked()

        # A connection that dies without a word.
        tabs.pop().close()
        settle(page)
        relay.mute()
        finished.cli("add", "x=0.5")
        last = page.get_by_role("link", name="Trial 2")
        wait_until(lambda: page.clock.fast_forward(31_000) or page.wait_for_timeout(500) or last.is_visible())
        expect_connection(page, "Live")
        page.close()


def test_a_stopped_run_is_continued_under_the_open_page(project, servers, page):
    project.sweep(shell=GATED, limits={"trials": 1})
    page.tolerated.append("net::ERR_")
    with reserved_port() as port:
        first = servers.run("--port", port)
        visit(page, first.link, "")
        project.await_states("running")
        stop_the_run(page)
        assert first.process.wait() == 130, "away from a terminal the command ends, as a batch job must"
        expect_connection(page, "Disconnected")
        second = project.start("--ui", "--port", port)
        expect_connection(page, "Live")
        expect(page.locator(".title")).to_contain_text("running")
        page.reload()
        stop_the_run(page)
        assert second.wait() == 130


def test_at_a_terminal_the_server_outlasts_a_stop_but_not_ctrl_c(project, page):
    def read_until(pattern):
        text = ""
        while not (found := re.search(pattern, text)):
            text += os.read(terminal, 4096).decode(errors="replace")
        return found

    def start():
        line = [*project.program, "run", "sweep.yaml", "--ui", "--port", "0"]
        process = subprocess.Popen(line, cwd=project.path, env=env, stdin=end, stdout=end, stderr=end)
        server = Server(read_until(r"Dashboard: (http\S+token=\w{32})")[1], process)
        return server, pool.submit(read_until, "stays until Ctrl-C|interrupted after")

    project.sweep(shell=GATED, limits={"trials": 1})
    env = {**project.env, "TERM": "xterm"}
    terminal, end = os.openpty()
    with ThreadPoolExecutor() as pool:
        try:
            server, ending = start()
            visit(page, server.link, "")
            project.await_states("running")
            stop_the_run(page)
            ending.result(PATIENCE)
            visit(page, server.link, "/trials")
            page.reload()
            expect_trials(page, [0])
            assert server.process.poll() is None
            page.close()
            server.process.send_signal(signal.SIGINT)
            server.process.wait(PATIENCE)

            server, _ = start()
            project.await_states("running")
            server.process.send_signal(signal.SIGINT)
            assert server.process.wait(PATIENCE) == 130
        finally:
            project.kill(project.processes())
            os.close(end)
    os.close(terminal)


def test_an_earlier_token_keeps_its_right_and_counts_only_without_a_proxy(finished, servers):
    def status_of(server, token, method="GET"):
        path = "/api/v1/experiments/sweep" + ("/retry" if method == "POST" else "")
        return server.raw(method, path, Authorization=f"Bearer {token}").status

    steering, reading, later = servers.ui().token, servers.ui("--read-only").token, servers.ui()
    assert [status_of(later, steering, method) for method in ("GET", "POST")] == [200, 200]
    assert [status_of(later, reading, method) for method in ("GET", "POST")] == [200, 403]
    assert status_of(later, steering[:16] + reading[16:]) == 401
    assert status_of(servers.ui("--allow-host", "lab.example"), steering) == 401
    finished.env["TRIMTAB_UI_TOKEN"] = "a token of one's own"
    assert status_of(servers.ui(), steering) == 401


def test_a_wrong_token_gets_a_page_that_says_what_to_do(finished, servers, page):
    server = servers.ui()
    page.tolerated.append("401")
    page.goto(server.link.replace(server.token, "0" * 32))
    expect(page.get_by_role("heading")).to_have_text("This link does not open the dashboard")
    expect(page.get_by_role("main")).to_contain_text("the token is missing or wrong")
    assert "<b>" not in server.raw("GET", "/", Accept="text/html", Origin="http://<b>").text


def test_the_list_has_earlier_results_and_studies_and_its_search_keeps_the_token(finished, servers, page):
    finished.run("--fresh", "--trials", 3)
    server = servers.ui()
    page.goto(server.link)
    expect(card(page, "Trials")).to_contain_text("3 succeeded")

    script = "import trimtab\nwith trimtab.Study({'x': [1, 2]}, dir='studies/first') as s: s.tell(s.ask(), 1.0)"
    env = {**finished.env, "PYTHONPATH": str(ROOT / "python")}
    subprocess.run([sys.executable, "-c", script], cwd=finished.path, env=env, check=True)
    page.goto(server.link)
    names = page.get_by_role("table").get_by_role("link")
    expect(names).to_have_text(["sweep", "sweep@earlier-1", "studies:first"])
    page.get_by_label("Search the experiments").press_sequentially("earlier")
    page.reload()
    expect(names).to_have_text(["sweep@earlier-1"])
    names.click()
    expect(card(page, "Trials")).to_contain_text("2 succeeded")
    expect(page.get_by_text("These results were set aside")).to_be_visible()
    expect(button(page, "Add a trial")).to_have_count(0)
    assert "set aside" in server.ask("POST", "/experiments/sweep@earlier-1/retry", status=403)["error"]


@pytest.mark.parametrize(
    ("location", "options"),
    [
        ("proxy_pass http://127.0.0.1:PORT/; proxy_set_header Host $http_host;", []),
        ("proxy_pass http://127.0.0.1:PORT;", ["--prefix", "/lab", "--allow-host", "127.0.0.1"]),
    ],
    ids=["it strips the prefix", "it rewrites the host"],
)
def test_a_sweep_is_watched_and_steered_behind_nginx(project, servers, page, tmp_path, location, options):
    project.sweep(shell=GATED, limits={"trials": 2, "concurrency": 2})
    project.env["TRIMTAB_UI_TOKEN"] = "0123456789abcdef"
    run = project.start()
    project.await_states("running", "running")
    page.tolerated += ["net::ERR_", "502"]
    with (
        reserved_port() as port,
        nginx(tmp_path / ".nginx", f"location /lab/ {{ {location.replace('PORT', str(port))} }}") as front,
    ):
        server = servers.ui(*options, port=port)
        visit(page, f"http://127.0.0.1:{front}/lab/?token={server.token}", "/trials/0")
        project.touch("go-0")
        expect(page.locator(".title")).to_contain_text("succeeded")
        expect(page.get_by_role("log")).to_contain_text("trial 0 is ending")
        server.process.terminate()
        server.process.wait()
        expect_connection(page, "Disconnected")
        servers.ui(*options, port=port)
        expect_connection(page, "Live")
        page.get_by_role("link", name="Overview").click()
        stop_the_run(page)
        assert run.wait() == 130
        page.close()


def test_the_pages_work_in_firefox(finished):
    """Firefox calls home by default, so it runs where there is only loopback."""
    finished.cli("report", "-o", "report.html")
    line = ["unshare", "-Urn", sys.executable, Path(__file__).with_name("firefox_smoke.py"), *finished.program]
    subprocess.run(line, cwd=finished.path, env=finished.env, check=True)
    assert finished.trials()[2]["params"] == {"x": 0.25}
