"""Does a space that is learnt from an Optuna objective search as well as a declared one, and better than Optuna's TPE?

python bench/learnt_space.py [--trials 100] [--seeds 10] [--first-seed 0]

The objective is a made-up network with one to four layers, each with a width and a dropout, and two optimizers. Its
loss is 0 at the optimum. "To reach" is the number of trials after which the median over the seeds is as low as that of
Optuna's default TPE after all its trials.
"""

from __future__ import annotations

import argparse
import itertools
import math
import statistics
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

import optuna

import trimtab

MOST_LAYERS = 4


def loss_of(params: Mapping[str, Any]) -> float:
    """Three narrowing layers are best. The best learning rate depends on the optimizer and on the depth."""
    layers = params["layers"]
    loss = 0.08 * (layers - 3) ** 2
    for layer in range(layers):
        loss += 0.12 * (math.log2(params[f"width_{layer}"]) - (8 - layer)) ** 2 / layers
        loss += 2 * (params[f"dropout_{layer}"] - 0.1 * (layer + 1)) ** 2 / layers
    best_rate = -3.2 - 0.15 * layers
    if params["optimizer"] == "sgd":
        best_rate += 1.5
        loss += 0.1 + (params["momentum"] - 0.85) ** 2
    return float(loss + 1 - math.exp(-0.5 * (math.log10(params["lr"]) - best_rate) ** 2))


def objective(trial: Any) -> float:
    for layer in range(trial.suggest_int("layers", 1, MOST_LAYERS)):
        trial.suggest_int(f"width_{layer}", 8, 512, log=True)
        trial.suggest_float(f"dropout_{layer}", 0, 0.7)
    if trial.suggest_categorical("optimizer", ["adam", "sgd"]) == "sgd":
        trial.suggest_float("momentum", 0, 0.99)
    trial.suggest_float("lr", 1e-5, 1e-1, log=True)
    return loss_of(trial.params)


def declared_space() -> dict[str, Any]:
    space: dict[str, Any] = {"layers": {"type": "int", "low": 1, "high": MOST_LAYERS}}
    for layer in range(MOST_LAYERS):
        when = {"when": {"layers": list(range(layer + 1, MOST_LAYERS + 1))}} if layer else {}
        space[f"width_{layer}"] = {"type": "int", "low": 8, "high": 512, "log": True, **when}
        space[f"dropout_{layer}"] = {"type": "float", "low": 0, "high": 0.7, **when}
    space["optimizer"] = ["adam", "sgd"]
    space["momentum"] = {"type": "float", "low": 0, "high": 0.99, "when": {"optimizer": "sgd"}}
    space["lr"] = {"type": "float", "low": 1e-5, "high": 1e-1, "log": True}
    return space


def with_learnt_space(trials: int, seed: int) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        result = trimtab.tune(objective, trials=trials, seed=seed, dir=folder, progress=False)
        return [trial.value for trial in result.trials]


def with_declared_space(trials: int, seed: int) -> list[Any]:
    study = trimtab.Study(declared_space(), seed=seed)
    return [study.tell(trial := study.ask(), loss_of(trial.params)).value for _ in range(trials)]


def with_optuna(trials: int, seed: int) -> list[Any]:
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=trials)
    return [trial.value for trial in study.trials]


def best_losses(search: Callable[[int, int], list[Any]], trials: int, seeds: range) -> list[tuple[float, ...]]:
    """After each number of trials, the best loss with each seed."""
    return list(zip(*(itertools.accumulate(search(trials, seed), min) for seed in seeds), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    searches = {"learnt": with_learnt_space, "declared": with_declared_space, "Optuna's TPE": with_optuna}
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    curves = {name: best_losses(search, arguments.trials, seeds) for name, search in searches.items()}
    target = statistics.median(curves["Optuna's TPE"][-1])
    marks = [arguments.trials // 4, arguments.trials // 2, arguments.trials]
    print(f"| Search | Median loss at {' / '.join(map(str, marks))} trials | Mean loss | To reach |\n|---|---|---|---|")
    for name, curve in curves.items():
        reached = next((count for count, bests in enumerate(curve, 1) if statistics.median(bests) <= target), "Never")
        medians, means = (
            " / ".join(f"{average(curve[mark - 1]):.3f}" for mark in marks)
            for average in (statistics.median, statistics.mean)
        )
        print(f"| {name} | {medians} | {means} | {reached} |")


if __name__ == "__main__":
    main()
