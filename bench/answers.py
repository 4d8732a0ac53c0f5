"""How true is the answer of a sweep with `repeat: {seed: auto}`, on grids of real runs with several seeds?

python bench/answers.py SUITE [--runs 100] [--seeds 20] [--tuners auto single]

SUITE is a folder with seeded.py and tasks/. `single` is the same search without repeats, named by its best raw value.
"""

from __future__ import annotations

import argparse
import functools
import importlib
import sys
from typing import Any

import trimtab


def tune(suite: Any, repeats: bool, problem: Any) -> Any:
    repeat = {"seed": "auto"} if repeats else None
    study = trimtab.Study(
        problem.space, problem.goal, seed=problem.seed, repeat=repeat, limits={"runs": problem.budget}
    )
    for _ in range(problem.budget):
        run = study.ask()
        study.tell(run, problem.run(run.params, run.params.get("seed", run.id)))
    best = study.best
    assert best is not None
    return suite.Answer(best.params, best.value, best.interval)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--tuners", nargs="+", choices=["auto", "single"], default=["auto", "single"])
    options = parser.parse_args()
    sys.path.insert(0, options.suite)
    suite = importlib.import_module("seeded")
    tasks = suite.load()
    print("| Tasks | Tuner | Regret | Flattery | Holds | Width |\n|---|---|---|---|---|---|")
    for family in sorted({task.family for task in tasks}, reverse=True):
        chosen = [task for task in tasks if task.family == family]
        for name in options.tuners:
            score = suite.score_answers(
                chosen, functools.partial(tune, suite, name == "auto"), options.runs, options.seeds
            )
            figures = f"{score['regret']:.4f} | {score['flattery']:.3f} | {score['holds']:.0%} | {score['width']:.3f}"
            print(f"| {family} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
