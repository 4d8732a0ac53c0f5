"""How much training do the schedulers save? Replays a benchmark suite's recorded learning curves.

SUITE is a folder with suite.py, tasks/ and baselines/. Build the driver first:
`cmake --build --preset release --target curve_driver`.
"""

from __future__ import annotations

import argparse
import contextlib
import fnmatch
import importlib
import json
import os
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")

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
}
SHARES_SEEN = (0.1, 0.25, 0.5)


def exchange(driver: subprocess.Popen[str], message: Any) -> Any:
    assert driver.stdin is not None
    assert driver.stdout is not None
    print(json.dumps(message), file=driver.stdin, flush=True)
    answer = driver.stdout.readline()
    if not answer:
        raise SystemExit("the driver has ended")
    return json.loads(answer)


def budget_of(suite: Any, task: Any) -> int:
    return round(float(suite.FULL_RUNS * task.mean_steps))


def trace_of(losses: list[float], suite: Any, task: Any) -> Any:
    """The best value after each 1% of the budget. A run that has used up its space ends short of it."""
    best = np.minimum.accumulate(losses)
    marks = np.arange(1, suite.TRIALS + 1) * budget_of(suite, task) // suite.TRIALS - 1
    return task.sign * best[np.minimum(marks, len(best) - 1)]


def replay(driver: subprocess.Popen[str], suite: Any, task: Any, name: str, seed: int) -> Any:
    """The suite's `run_steps`, with pausing."""
    search, _, label = name.partition("+")
    if label not in (*SCHEDULERS, "none"):
        raise SystemExit(f"{name!r} is not SEARCHER+SCHEDULER with none or one of {', '.join(SCHEDULERS)}")
    scheduler: dict[str, Any] = (
        {"name": label} if label == "none" else {**SCHEDULERS[label], "max_step": task.max_steps}
    )
    if label == "curve":  # a fit at every step would take most of the benchmark's time
        scheduler["interval"] = max(task.max_steps // 15, 1)
    budget = budget_of(suite, task)
    request = {"space": task.space, "search": search, "scheduler": scheduler, "seed": seed, "budget": budget}
    answer = exchange(driver, request)
    used: set[int] = set()
    while "params" in answer:
        answer = exchange(driver, (task.sign * task.curve(answer["params"], used)).tolist())
    return trace_of(answer["losses"], suite, task)


def study(suite: Any, task: Any, seed: int) -> Any:
    """The same through a Study with `scheduler="auto"`, which is not told max_step."""
    import trimtab

    sweep = trimtab.Study(task.space, goal=task.direction, scheduler="auto", seed=seed)
    losses: list[float] = []
    used: set[int] = set()
    with contextlib.suppress(trimtab.SpaceExhausted):
        while len(losses) < budget_of(suite, task):
            trial, start = sweep.ask(), len(losses)
            for step, value in enumerate(task.curve(trial.params, used).tolist(), 1):
                losses.append(task.sign * value)
                if sweep.report(trial, step, value):
                    break
            sweep.tell(trial, task.sign * min(losses[start:]))
    return trace_of(losses, suite, task)


def run(driver: subprocess.Popen[str], suite: Any, task: Any, name: str, seed: int) -> Any:
    if name == "study":
        return study(suite, task, seed)
    if name in suite.OPTIMISERS:
        return suite.run_steps(task, suite.OPTIMISERS[name], seed)
    return replay(driver, suite, task, name, seed)


def quality(driver: subprocess.Popen[str], suite: Any, tasks: list[Any], args: argparse.Namespace) -> None:
    baselines = {path.name.split(".")[0]: suite.load_runs(path) for path in (args.suite / "baselines").glob("*.csv.gz")}
    results = {name: runs for name, runs in sorted(baselines.items()) if all(task.name in runs for task in tasks)}
    names = args.names or [f"auto+{label}" for label in (*SCHEDULERS, "none")]
    for name in names if "asha" in (*results, *names) else ["asha", *names]:
        kept = args.keep / f"{name}.csv.gz" if args.keep else None
        runs = results[name] = suite.load_runs(kept) if kept and kept.exists() else {}
        for task in tasks:
            first = (zlib.crc32(task.name.encode()) >> 2) + args.first_seed
            traces = list(runs.get(task.name, []))
            traces += [run(driver, suite, task, name, first + index) for index in range(len(traces), args.seeds)]
            runs[task.name] = np.array(traces)
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                suite.save_runs(kept, runs)
    for task in tasks if args.per_task else []:
        print(f"{task.name}\n\n{suite.score([task], results, 'asha')}\n")
    print(suite.score(tasks, results, "asha"))


def coverage(driver: subprocess.Popen[str], suite: Any, tasks: list[Any], args: argparse.Namespace) -> None:
    """How often the 90% interval holds a curve's last value, for random configurations with ten steps or more."""
    print("| task |", " | ".join(f"after {share:.0%}" for share in SHARES_SEEN), "|")
    print("|---" * (len(SHARES_SEEN) + 1) + "|")
    rates = []
    for task in tasks:
        search = suite.RandomSearch(task.space, task.direction, args.first_seed)
        used: set[int] = set()
        drawn = (task.sign * task.curve(search.ask(), used) for _ in range(args.curves))
        curves = [curve.tolist() for curve in drawn if len(curve) >= 10]
        rates.append([np.mean([holds(driver, curve, share) for curve in curves]) for share in SHARES_SEEN])
        print(f"| {task.name} |", " | ".join(f"{rate:.0%}" for rate in rates[-1]), "|")
    print("| mean |", " | ".join(f"{rate:.0%}" for rate in np.mean(rates, axis=0)), "|")


def holds(driver: subprocess.Popen[str], curve: list[float], share_seen: float) -> bool:
    seen = curve[: max(round(share_seen * len(curve)), 4)]
    interval = exchange(driver, {"reports": seen, "end": len(curve)})
    return interval is not None and interval[0] <= curve[-1] <= interval[-1]


def main() -> None:
    commands = {"quality": quality, "coverage": coverage}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("command", choices=commands)
    parser.add_argument("names", nargs="*", help="SEARCHER+SCHEDULER, `study` or a baseline; by default auto+each")
    parser.add_argument("--driver", type=Path, default=Path("build/release/bin/curve_driver"))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0, help="0 gives the seeds of the suite's baselines")
    parser.add_argument("--curves", type=int, default=200, help="for `coverage`, how many to draw from each task")
    parser.add_argument("--tasks", default="*", help="a glob on task names")
    parser.add_argument(
        "--made-up", type=int, metavar="DRAW", help="use curve_families.py in place of the suite's tasks"
    )
    parser.add_argument("--keep", type=Path, help="a folder for the runs; those that it has already are not repeated")
    parser.add_argument("--per-task", action="store_true")
    args = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(args.suite))
    suite = importlib.import_module("suite")
    if args.made_up is None:
        tasks = suite.load_suite(args.suite, "curve", args.tasks)
    else:
        tasks = [MadeUpTask(family, args.made_up) for family in fnmatch.filter(FAMILIES, args.tasks)]
    with subprocess.Popen([args.driver], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as driver:
        commands[args.command](driver, suite, tasks, args)


if __name__ == "__main__":
    main()
