"""How good a result do the searchers reach in 100 trials? Runs, scores and plots a benchmark suite.

SUITE is a folder with suite.py, tasks/ and baselines/. Runs are kept as OUT/NAME.csv.gz, in the suite's format;
NAME ends in -x8 with --in-flight 8, and in -25 with --trials 25.
"""

from __future__ import annotations

import argparse
import importlib
import itertools
import os
import sys
import time
import zlib
from collections import deque
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

import search_optimisers
import search_tasks

SAVE_SECONDS = 20


def run_once(suite: Any, task: Any, optimiser: search_optimisers.Optimiser, seed: int, in_flight: int) -> list[float]:
    """After each trial, the noise-free value of the one that has looked best. Trials end in the order asked."""
    noise = np.random.default_rng([seed, 1])
    running: deque[tuple[Any, dict[str, Any]]] = deque()
    trace: list[float] = []
    lowest = incumbent = float("inf")
    while len(trace) < suite.TRIALS:
        while len(running) < min(in_flight, suite.TRIALS - len(trace)):
            running.append(optimiser.ask())
        ticket, params = running.popleft()
        value = task.evaluate(params)
        loss = task.sign * (value + task.noise * noise.standard_normal())
        if loss < lowest:
            lowest, incumbent = loss, value
        optimiser.tell(ticket, float(loss))
        trace.append(incumbent)
    return trace


def run(suite: Any, tasks: list[Any], args: argparse.Namespace) -> None:
    """Adds the seeds that the file lacks, so that an interrupted run continues."""
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        make = search_optimisers.factory(name)
        variant = (f"-x{args.in_flight}" if args.in_flight > 1 else "") + (
            f"-{args.trials}" if args.trials < 100 else ""
        )
        path = args.out / f"{name}{variant}.csv.gz"
        runs = suite.load_runs(path) if path.exists() else {}
        saved = time.monotonic()
        for index, task in itertools.product(range(args.seeds), tasks):
            traces = list(runs.get(task.name, []))
            if len(traces) > index:
                continue
            seed = (zlib.crc32(task.name.encode()) >> 2) + args.first_seed + index
            traces.append(run_once(suite, task, make(suite, task.space, seed), seed, args.in_flight))
            runs[task.name] = np.array(traces)
            if time.monotonic() - saved > SAVE_SECONDS:
                suite.save_runs(path, runs)
                saved = time.monotonic()
        suite.save_runs(path, runs)


def load(suite: Any, args: argparse.Namespace) -> dict[str, Any]:
    """The named runs, from OUT or else from the suite's baselines."""
    results = {}
    for name in args.names:
        paths = [folder / f"{name}.csv.gz" for folder in (args.out, args.suite / "baselines")]
        found = next((path for path in paths if path.exists()), None)
        if found is None:
            raise SystemExit(f"there are no runs of {name!r}: neither {paths[0]} nor {paths[1]} exists")
        results[name] = {task: traces[:, : args.trials] for task, traces in suite.load_runs(found).items()}
    return results


def score(suite: Any, tasks: list[Any], args: argparse.Namespace) -> None:
    results = load(suite, args)
    shared = [task for task in tasks if all(task.name in runs for runs in results.values())]
    print(suite.score(shared, results, args.names[0]))


def plot(suite: Any, tasks: list[Any], args: argparse.Namespace) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "trimtab"})
    figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
    for name, runs in load(suite, args).items():
        regret = np.mean([task.regret(runs[task.name]).mean(axis=0) for task in tasks], axis=0)
        ours = name.startswith("trimtab-")
        axes.plot(range(1, len(regret) + 1), regret, "-" if ours else "--", label=name, linewidth=2 if ours else 1.2)
    axes.set(xlabel="trials", ylabel=f"mean regret over {len(tasks)} tasks", xlim=(5, suite.TRIALS), ylim=(0, 0.4))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(args.figure, metadata={"Date": None})


def other_tasks(suite: Any, folder: Path) -> list[Any]:
    return [*suite.load_suite(folder, "curve"), *search_tasks.synthetic_tasks()]


def main() -> None:
    commands = {"run": run, "score": score, "plot": plot}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("command", choices=commands)
    parser.add_argument("names", nargs="+", help="trimtab-SEARCHER or a peer; for `score`, the first is the reference")
    parser.add_argument("--out", type=Path, default=Path("build/search-runs"))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0, help="0 gives the seeds of the suite's baselines")
    parser.add_argument("--in-flight", type=int, default=1, help="trials that run at once")
    parser.add_argument("--tasks", default="*", help="a glob on task names")
    parser.add_argument("--trials", type=int, choices=[25, 50, 100], default=100)
    parser.add_argument("--other", action="store_true", help="the curve tasks, run to their end, and search_tasks.py")
    parser.add_argument("--figure", type=Path, default=Path("docs/search-regret.svg"))
    args = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(args.suite))
    suite: Any = importlib.import_module("suite")
    suite.TRIALS, suite.CHECKPOINTS = args.trials, [mark for mark in suite.CHECKPOINTS if mark <= args.trials]
    tasks = suite.load_suite(args.suite, "single") if not args.other else other_tasks(suite, args.suite)
    commands[args.command](suite, [task for task in tasks if fnmatch(task.name, args.tasks)], args)


if __name__ == "__main__":
    main()
