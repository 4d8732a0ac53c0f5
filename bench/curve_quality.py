"""How much training do the schedulers save? Replays a benchmark suite's recorded learning curves.

SUITE is a folder with suite.py, tasks/ and baselines/. Build the driver first:
`cmake --build --preset release --target curve_driver`.
"""

from __future__ import annotations

import argparse
import contextlib
import fnmatch
import os
import subprocess
from pathlib import Path
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

from curve_families import FAMILIES, MadeUpTask
from curve_replay import (
    SCHEDULERS,
    argument_parser,
    budget_of,
    exchange,
    import_suite,
    replay,
    seed_of,
    start_driver,
    trace_of,
)

SHARES_SEEN = (0.1, 0.25, 0.5)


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
    return trace_of(replay(driver, suite, task, name, seed)["losses"], suite, task)


def quality(driver: subprocess.Popen[str], suite: Any, tasks: list[Any], args: argparse.Namespace) -> None:
    baselines = {path.name.split(".")[0]: suite.load_runs(path) for path in (args.suite / "baselines").glob("*.csv.gz")}
    results = {name: runs for name, runs in sorted(baselines.items()) if all(task.name in runs for task in tasks)}
    names = args.names or [f"auto+{label}" for label in (*SCHEDULERS, "none")]
    for name in names if "asha" in (*results, *names) else ["asha", *names]:
        kept = args.keep / f"{name}.csv.gz" if args.keep else None
        runs = results[name] = suite.load_runs(kept) if kept and kept.exists() else {}
        for task in tasks:
            first = seed_of(task, args.first_seed)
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
    parser = argument_parser(__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("names", nargs="*", help="SEARCHER+SCHEDULER, `study` or a baseline; by default auto+each")
    parser.add_argument("--curves", type=int, default=200, help="for `coverage`, how many to draw from each task")
    parser.add_argument("--tasks", default="*", help="a glob on task names")
    parser.add_argument(
        "--made-up", type=int, metavar="DRAW", help="use curve_families.py in place of the suite's tasks"
    )
    parser.add_argument("--keep", type=Path, help="a folder for the runs; those that it has already are not repeated")
    parser.add_argument("--per-task", action="store_true")
    args = parser.parse_args()
    suite = import_suite(args.suite)
    if args.made_up is None:
        tasks = suite.load_suite(args.suite, "curve", args.tasks)
    else:
        tasks = [MadeUpTask(family, args.made_up) for family in fnmatch.filter(FAMILIES, args.tasks)]
    with start_driver(args.driver) as driver:
        commands[args.command](driver, suite, tasks, args)


if __name__ == "__main__":
    main()
