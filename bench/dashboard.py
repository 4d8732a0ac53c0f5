"""Measures the dashboard on a large experiment: how soon a page is usable, and what open pages cost the sweep.

python bench/dashboard.py [--trials N] [--reports N] [--rounds N] [--keep FOLDER] [--pages-only] [--trimtab PATH]

The experiment is made by running it, which takes some minutes at full size; --keep saves that the next time.
Each use adds trials to it, except with --pages-only.
"""

import argparse
import http.client
import json
import os
import shutil
import socket
import sqlite3
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

PAGES = 20
ROOT = "/api/v1/experiments/large"
FURTHER_TRIALS = 4000
WINDOW_OPENING_SECONDS = 2
TRIAL = """{ cat reports.jsonl; echo "{\\"loss\\": ${{ params.x }}}"; } >> "$TRIMTAB_METRICS" """
# What shows that each page can be used.
USABLE = {
    "Overview": ("", ["[aria-label='Best so far'] canvas", "table[aria-label='Leading trials']"]),
    "Trials": ("/trials", ["table[aria-label=Trials]"]),
    "Learning curves": ("/analysis/curves", ["canvas"]),
    "Parallel coordinates": ("/analysis/parallel", ["canvas", "table"]),
}
RUNNING = "trials?state=running&limit=8&fields=id"
# What the overview asks for again after an event, with the least seconds between two times, as in web/src.
REFRESHES = {
    "config?": 1.0,
    "overview?": 2.0,
    "history?": 10.0,
    "trials?state=succeeded,stopped&sort=rank&limit=8&fields=id": 0.5,
    "trials?state=running,queued,paused&sort=-state&limit=8&fields=id": 0.5,
    RUNNING: 0.5,
}


@dataclass
class Server:
    url: str
    port: int
    token: str
    pid: int

    def await_loading(self) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", f"{ROOT}/trials/0?token={self.token}")
            connection.getresponse().read()

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Sweep:
    def __init__(self, binary: str, folder: Path, trials: int, reports: int) -> None:
        self.binary = binary
        self.folder = folder
        lines = (json.dumps({"loss": 1 + 1 / step, "accuracy": 1 - 1 / step}) + "\n" for step in range(1, reports))
        (folder / "reports.jsonl").write_text("".join(lines))
        space = {
            "x": {"type": "float", "low": 0, "high": 1},
            "lr": {"type": "float", "low": 1e-5, "high": 1, "log": True},
            "width": {"type": "int", "low": 16, "high": 512},
            "optimizer": ["adam", "sgd"],
        }
        sweep = {"command": TRIAL, "objective": {"metric": "loss", "goal": "minimize"}, "space": space}
        (folder / "large.json").write_text(json.dumps({**sweep, "search": "random", "limits": {"concurrency": 2}}))
        self.trials = self.run(trials)

    def run(self, trials: int) -> int:
        """Returns how many trials it has then."""
        line = [self.binary, "run", "large.json", "--trials", str(trials), "--json"]
        status = json.loads(subprocess.run(line, cwd=self.folder, capture_output=True, check=True).stdout)
        return int(status["counts"]["succeeded"])

    def further_trials_a_second(self) -> float:
        """From the first new trial to the run's end, so without the controller's start."""
        first = self.trials
        self.trials = self.run(first + FURTHER_TRIALS)
        with closing(sqlite3.connect(self.folder / ".trimtab/large/journal.sqlite")) as journal:
            query = "SELECT max(time) - min(time) FROM events WHERE trial >= ?"
            return 1000 * FURTHER_TRIALS / float(journal.execute(query, [first]).fetchone()[0])

    @contextmanager
    def served(self) -> Iterator[Server]:
        line = [self.binary, "ui", "--json", "--port", "0"]
        with subprocess.Popen(line, cwd=self.folder, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            told = json.loads(process.stdout.readline())
            try:
                yield Server(told["url"], told["port"], told["token"], process.pid)
            finally:
                process.terminate()


@contextmanager
def open_page(server: Server, phase: float) -> Iterator[None]:
    """Asks what an open overview does. A browser would draw on its user's machine, and not beside the sweep.

    `phase`, from 0 to 1, keeps pages from asking at the same moments.
    """
    listener = socket.create_connection(("127.0.0.1", server.port))
    listener.sendall(f"GET {ROOT}/events?token={server.token} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    events = (json.loads(line[5:]) for line in listener.makefile("rb") if line.startswith(b"data:"))

    asker = http.client.HTTPConnection("127.0.0.1", server.port)
    heard = next(events)
    is_closed = threading.Event()

    def listen() -> None:
        nonlocal heard
        for event in events:
            heard = event

    def ask(path: str) -> bytes:
        asker.request("GET", f"{ROOT}/{path}&revision={heard['revision']}&token={server.token}")
        response = asker.getresponse()
        if response.status != 200:
            raise RuntimeError(response.read())
        return response.read()

    def refresh(path: str) -> None:
        answer = ask(path)
        if path.startswith("trials") and (ids := ",".join(str(row["id"]) for row in json.loads(answer)["trials"])):
            ask(f"trials?ids={ids}")
            if path == RUNNING:
                ask(f"curves?ids={ids}&points=600")

    def keep_fresh() -> None:
        asked = dict.fromkeys(REFRESHES, heard["revision"])
        due = {path: time.monotonic() + phase * pause for path, pause in REFRESHES.items()}
        while not is_closed.wait(0.25):
            for path, pause in REFRESHES.items():
                if asked[path] != heard["revision"] and due[path] <= time.monotonic():
                    asked[path] = heard["revision"]
                    refresh(path)
                    due[path] = time.monotonic() + pause

    with listener, closing(asker), ThreadPoolExecutor(2) as pool:
        tasks = [pool.submit(listen), pool.submit(keep_fresh)]
        try:
            yield
        finally:
            is_closed.set()
            listener.shutdown(socket.SHUT_RDWR)
        for task in tasks:
            task.result()


def await_usable(page: Page, server: Server, name: str) -> None:
    path, selectors = USABLE[name]
    page.goto(f"{server.url}#/large{path}", wait_until="commit")
    page.wait_for_function("(all) => all.every((one) => document.querySelector(one))", arg=selectors)


def seconds_to_use(browser: Browser, server: Server, name: str, began: float | None = None) -> float:
    """In a tab with nothing cached."""
    with closing(browser.new_context()) as context:
        page = context.new_page()
        began = began or time.perf_counter()
        await_usable(page, server, name)
        return time.perf_counter() - began


def seconds_in_open_tab(browser: Browser, sweep: Sweep) -> float:
    """From starting a server. A new context is a new window, whose opening takes the browser much CPU time."""
    with closing(browser.new_context()) as context:
        page = context.new_page()
        time.sleep(WINDOW_OPENING_SECONDS)
        began = time.perf_counter()
        with sweep.served() as server:
            await_usable(page, server, "Overview")
            return time.perf_counter() - began


def measure_pages(sweep: Sweep, rounds: int) -> None:
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    seconds: dict[str, list[float]] = {}
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        for _ in range(rounds):
            began = time.perf_counter()
            with sweep.served() as server:
                cold = seconds_to_use(browser, server, "Overview", began)
                seconds.setdefault("From starting `trimtab ui` to a usable overview", []).append(cold)
                seconds.setdefault("The server's CPU time until then", []).append(server.cpu_seconds())
            opened = seconds_in_open_tab(browser, sweep)
            seconds.setdefault("From starting it, in a browser whose window is open", []).append(opened)
            # Another server, so that no answer is shared with that tab.
            with sweep.served() as server:
                server.await_loading()
                for name in USABLE:
                    seconds.setdefault(f"{name}, in a new tab", []).append(seconds_to_use(browser, server, name))
        browser.close()
    for name, times in seconds.items():
        print(f"| {name} | {statistics.median(times):.2f} s |", flush=True)


def measure_watching(sweep: Sweep, rounds: int) -> None:
    alone, watched, shares = [], [], []
    for round_number in range(rounds):
        # The order alternates, so that a drift favours neither.
        if round_number % 2 == 0:
            alone.append(sweep.further_trials_a_second())
        with sweep.served() as server, ExitStack() as pages:
            for number in range(PAGES):
                pages.enter_context(open_page(server, number / PAGES))
            before = server.cpu_seconds()
            watched.append(sweep.further_trials_a_second())
            shares.append((server.cpu_seconds() - before) * watched[-1] / FURTHER_TRIALS)
        if round_number % 2 == 1:
            alone.append(sweep.further_trials_a_second())
    losses = [1 - ours / theirs for ours, theirs in zip(watched, alone, strict=True)]
    print(f"| The sweep with no server | {statistics.median(alone):,.0f} trials a second |")
    print(f"| With {PAGES} open pages | {statistics.median(watched):,.0f} trials a second |")
    print(f"| Slowed by | {statistics.median(losses):.1%} (rounds: {min(losses):.1%} to {max(losses):.1%}) |")
    print(f"| The server's share of one core meanwhile | {statistics.median(shares):.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trimtab", default=Path(__file__).resolve().parents[1] / "build/release/bin/trimtab")
    parser.add_argument("--trials", type=int, default=100_000)
    parser.add_argument("--reports", type=int, default=50, help="of each trial")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many")
    parser.add_argument("--keep", type=Path, help="a folder for the experiment, which grows with each use")
    parser.add_argument("--pages-only", action="store_true", help="leave out the cost of watching")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=".", prefix="dashboard-") as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        sweep = Sweep(str(options.trimtab), folder, options.trials, options.reports)
        print(f"| With {sweep.trials:,} trials and {sweep.trials * options.reports:,} reports | |\n|---|---|")
        measure_pages(sweep, options.rounds)
        if not options.pages_only:
            measure_watching(sweep, options.rounds)


if __name__ == "__main__":
    main()
