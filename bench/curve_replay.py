"""Runs one sweep over a task's recorded curves in curve_driver. The other curve_*.py share this."""

from __future__ import annotations

import argparse
import importlib
import json
import subprocess
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from curve_families import FAMILIES, MadeUpTask

# Each is also given the task's max_step. Population schedulers are absent: a recorded curve cannot be cloned.
SCHEDULERS: dict[str, dict[str, Any]] = {
    "auto": {"name": "auto"},
    "asha": {"name": "asha"},
    "promote": {"name": "asha", "promote": True},
    "hyperband": {"name": "hyperband"},
    "bohb": {"name": "bohb"},
    "median": {"name": "median"},
    "bandit": {"name": "bandit", "slack_factor": 0.1},
    "truncation": {"name": "truncation"},
    "curve": {"name": "curve"},
    "one-step": {"name": "one-step"},  # a baseline that only the driver has
}
CUT_OFF = 0.7  # of the budget


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--driver", type=Path, default=Path("build/release/bin/curve_driver"))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0, help="0 gives the seeds of the suite's baselines")
    return parser


def import_suite(folder: Path) -> Any:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    return importlib.import_module("suite")


def start_driver(path: Path) -> subprocess.Popen[str]:
    return subprocess.Popen([path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def exchange(driver: subprocess.Popen[str], message: Any) -> Any:
    assert driver.stdin is not None
    assert driver.stdout is not None
    print(json.dumps(message), file=driver.stdin, flush=True)
    answer = driver.stdout.readline()
    if not answer:
        raise SystemExit("the driver has ended")
    return json.loads(answer)


def seed_of(task: Any, index: int) -> int:
    return (zlib.crc32(task.name.encode()) >> 2) + index


def budget_of(suite: Any, task: Any) -> int:
    return round(float(suite.FULL_RUNS * task.mean_steps))


def trace_of(losses: list[float], suite: Any, task: Any) -> Any:
    """The best value after each 1% of the budget. A run that has used up its space ends short of it."""
    best = np.minimum.accumulate(losses)
    marks = np.arange(1, suite.TRIALS + 1) * budget_of(suite, task) // suite.TRIALS - 1
    return task.sign * best[np.minimum(marks, len(best) - 1)]


def replay(driver: subprocess.Popen[str], suite: Any, task: Any, name: str, seed: int, **extras: Any) -> Any:
    """The driver's last answer, for the suite's `run_steps` with pausing. `extras` go into the request."""
    search, _, label = name.partition("+")
    if label not in (*SCHEDULERS, "none"):
        raise SystemExit(f"{name!r} is not SEARCHER+SCHEDULER with none or one of {', '.join(SCHEDULERS)}")
    scheduler: dict[str, Any] = (
        {"name": label} if label == "none" else {**SCHEDULERS[label], "max_step": task.max_steps}
    )
    if label == "curve":  # a fit at every step would take most of the benchmark's time
        scheduler["interval"] = max(task.max_steps // 15, 1)
    if label == "one-step":
        scheduler["mean_steps"] = round(task.mean_steps)
    budget = budget_of(suite, task)
    request = {"space": task.space, "search": search, "scheduler": scheduler, "seed": seed, "budget": budget}
    answer = exchange(driver, request | extras)
    used: set[int] = set()
    while "params" in answer:
        answer = exchange(driver, (task.sign * task.curve(answer["params"], used)).tolist())
    return answer


def target_of(suite: Any, folder: Path, task: Any) -> float:
    """The loss with which the median run of the baseline `asha` ends."""
    runs = suite.load_runs(folder / "baselines/asha.csv.gz").get(task.name)
    if runs is None:
        runs = suite.run(task, suite.OPTIMISERS["asha"], 20)
    return float(np.median(task.sign * runs[:, -1]) + 1e-6 * abs(task.typical - task.best))


@dataclass
class TimedTask:
    """A task on which runs of `scheduler: auto` are timed, in steps, until they reach the target."""

    driver: subprocess.Popen[str]
    suite: Any
    task: Any
    target: float

    @property
    def is_made_up(self) -> bool:
        return isinstance(self.task, MadeUpTask)

    def run(self, index: int, **extras: Any) -> Any:
        # The made-up tasks allow many more trials, for which TPE takes far less time.
        name = "tpe+auto" if self.is_made_up else "auto+auto"
        return replay(self.driver, self.suite, self.task, name, seed_of(self.task, index), **extras)

    def share(self, index: int, **extras: Any) -> float:
        """The share of the budget that one run needs. Runs are cut off, to save time, and then count as 1."""
        budget = budget_of(self.suite, self.task)
        losses = self.run(index, target=self.target, budget=round(CUT_OFF * budget), **extras)["losses"]
        reached = np.flatnonzero(np.array(losses) <= self.target)
        return float(reached[0] + 1) / budget if reached.size else 1.0


def timed_tasks(driver: subprocess.Popen[str], folder: Path) -> list[TimedTask]:
    """One for each recorded task and each made-up family."""
    suite = import_suite(folder)
    tasks = [*suite.load_suite(folder, "curve"), *(MadeUpTask(family, 0) for family in FAMILIES)]
    return [TimedTask(driver, suite, task, target_of(suite, folder, task)) for task in tasks]
