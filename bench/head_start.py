"""How many trials do earlier sweeps and defaults save, and what do sources add to the cost of a suggestion?

python bench/head_start.py seeded SUITE [--given nothing same ...]   grids of real runs; SUITE has seeded.py and tasks/
python bench/head_start.py continuous                               made-up functions whose sources differ from them
python bench/head_start.py cost                                     three sources of 1,000 trials
"""

from __future__ import annotations

import argparse
import functools
import importlib
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import trimtab

Params = dict[str, Any]
Sweep = list[tuple[Params, float]]
BUDGET = 50
GIVEN = ["nothing", "same", "one", "several", "reversed", "good", "bad"]
CHANGES = ["nothing", "shifted", "wider", "added", "all three", "unrelated", "reversed", "good", "bad"]


def study_with(sources: Iterable[Sweep], space: dict[str, Any], **settings: Any) -> trimtab.Study:
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for number, sweep in enumerate(sources):
            files.append(Path(folder, f"{number}.json"))
            files[-1].write_text(json.dumps([{"params": params, "value": value} for params, value in sweep]))
        return trimtab.Study(space, learn_from=files, **settings)


def run(study: trimtab.Study, function: Callable[[Params], float], trials: int) -> Sweep:
    sweep = []
    for _ in range(trials):
        trial = study.ask()
        sweep.append((trial.params, function(trial.params)))
        study.tell(trial, sweep[-1][1])
    return sweep


def print_rows(names: Sequence[str], regrets_of: Callable[[str], Any]) -> None:
    """The first of the names is the cold start, whose last regret the others are to reach."""
    print("| Given | Regret at 10 / 25 / 50 | Reach |\n|---|---|---|")
    cold = None
    for name in names:
        regrets = regrets_of(name)
        cold = regrets[-1] if cold is None else cold
        reach = next((str(count) for count, regret in enumerate(regrets, 1) if regret <= cold), "never")
        print(f"| {name} | {regrets[9]:.4f} / {regrets[24]:.4f} / {regrets[49]:.4f} | {reach} |", flush=True)


def seeded(options: argparse.Namespace) -> None:
    sys.path.insert(0, options.suite)
    suite = importlib.import_module("seeded")
    tasks = suite.load()
    # Other seeds are other worlds: the suite derives a problem's seed and its noise from the index that it is given.
    pose = suite.pose
    vars(suite)["pose"] = lambda task, index, budget, **given: pose(task, index + options.first_seed, budget, **given)
    cold_starts: dict[int, Sweep] = {}

    def tune(problem: Any) -> None:
        is_cold = not problem.earlier and problem.defaults is None
        if is_cold and problem.seed in cold_starts:
            problem.history.extend(cold_starts[problem.seed])
            return
        settings = {"goal": problem.goal, "search": options.search, "seed": problem.seed, "defaults": problem.defaults}
        study = study_with(problem.earlier, problem.space, **settings)
        run(study, lambda params: problem.run(params, len(problem.history)), problem.budget)
        if is_cold:
            cold_starts[problem.seed] = problem.history

    print_rows(options.given, lambda given: suite.score_head_start(tasks, tasks, tune, given, options.seeds))


class Valley:
    """A tilted valley with ripples and a plateau, whose least value is 0. Its parameters matter unequally."""

    def __init__(self, random: np.random.Generator, size: int) -> None:
        self.centre = random.uniform(0.15, 0.85, size)
        self.weights = np.exp(random.uniform(-1.5, 1.5, size))
        self.mixing = np.eye(size) + random.normal(0, 0.25, (size, size))

    def loss(self, params: Params, shift: Any = 0.0) -> float:
        """A parameter that is not given stays at 0.5."""
        offset = np.array([params.get(f"x{axis}", 0.5) for axis in range(len(self.centre))]) - self.centre - shift
        mixed = self.mixing @ offset
        return float(np.log1p(4 * self.weights @ (mixed**2 + 0.01 * (1 - np.cos(15 * mixed)))))


def box(size: int, low: float = 0, high: float = 1) -> dict[str, Any]:
    return {f"x{axis}": {"type": "float", "low": low, "high": high} for axis in range(size)}


def continuous_regrets(search: str, change: str, size: int, seed: int) -> Any:
    random = np.random.default_rng([size, seed])
    valley, other, shift = Valley(random, size), Valley(random, size), random.normal(0, 0.07, size)
    draws = [{f"x{axis}": float(x) for axis, x in enumerate(row)} for row in random.uniform(size=(200, size))]
    draws.sort(key=valley.loss)
    earlier: dict[str, tuple[dict[str, Any], Callable[[Params], float]]] = {
        "shifted": (box(size), lambda params: 10 * valley.loss(params, shift) + 3),
        "wider": (box(size, 0.3, 0.7), valley.loss),
        "added": (box(size - 1), valley.loss),
        "all three": (box(size - 1, 0.3, 0.7), lambda params: valley.loss(params, shift)),
        "unrelated": (box(size), other.loss),
    }
    sources = []
    if change in earlier:
        space, function = earlier[change]
        sources = [run(trimtab.Study(space, seed=seed + 1000), function, BUDGET)]
    if change == "reversed":
        sweep = run(trimtab.Study(box(size), seed=seed + 1000), valley.loss, BUDGET)
        sources = [[(params, -value) for params, value in sweep]]
    defaults = {"good": draws[10], "bad": draws[160]}.get(change)
    study = study_with(sources, box(size), search=search, seed=seed, defaults=defaults)
    return np.minimum.accumulate([value for _, value in run(study, valley.loss, BUDGET)]) / valley.loss(draws[100])


def continuous(options: argparse.Namespace) -> None:
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    regrets = functools.partial(continuous_regrets, options.search)
    print_rows(
        options.given,
        lambda change: np.mean([regrets(change, size, seed) for size in (4, 6, 10) for seed in seeds], axis=0),
    )


def cost(_: argparse.Namespace) -> None:
    """In CPU time, as the least of five tries."""
    size, stages = 8, (25, 50, 200)
    random = np.random.default_rng(0)
    valley = Valley(random, size)
    sources = []
    for seed in range(3):
        function = functools.partial(valley.loss, shift=random.normal(0, 0.05, size))
        sources.append(run(trimtab.Study(box(size), search="tpe", seed=seed), function, 1000))

    def times(search: str, given: list[Sweep], seed: int) -> list[float]:
        study, each = study_with(given, box(size), search=search, seed=seed), []
        for _ in range(stages[-1]):
            start = time.process_time()
            trial = study.ask()
            each.append(time.process_time() - start)
            study.tell(trial, valley.loss(trial.params))
        return [1000 * float(np.mean(each[:stage])) for stage in stages]

    start = time.process_time()
    study_with(sources, box(size))
    print(f"Writing, reading and fitting the sources, once: {1000 * (time.process_time() - start):.0f} ms\n")
    print("| Searcher | First trials | Cold, ms | With sources, ms | Ratio |\n|---|---|---|---|---|")
    for search in ("gp", "tpe"):
        cold, warm = (np.min([times(search, given, seed) for seed in range(5)], axis=0) for given in ([], sources))
        for stage, without, with_sources in zip(stages, cold, warm, strict=True):
            print(f"| {search} | {stage} | {without:.3f} | {with_sources:.3f} | {with_sources / without:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("cost").set_defaults(command=cost)
    for command, rows in ((seeded, GIVEN), (continuous, CHANGES)):
        own = commands.add_parser(command.__name__)
        own.set_defaults(command=command)
        if command is seeded:
            own.add_argument("suite")
        own.add_argument("--given", nargs="+", choices=rows, default=rows, help="the rows; start with nothing")
        own.add_argument("--search", default="auto")
        own.add_argument("--seeds", type=int, default=20)
        own.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    options.command(options)


if __name__ == "__main__":
    main()
