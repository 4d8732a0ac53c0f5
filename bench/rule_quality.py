"""The regret of a search that knows a rule, beside one that meets the rule as failed trials.

Each problem has its optimum on the rule's boundary. Regret is the median over the seeds, as a share of the distance
from the optimum to the median allowed point.
"""

import argparse
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import trimtab

UNIT = {"type": "float", "low": 0, "high": 1}


@dataclass(frozen=True)
class Problem:
    space: dict[str, Any]
    rule: str
    allows: Callable[..., bool]
    loss: Callable[..., float]
    optimum: float


PROBLEMS = {
    "plane": Problem(
        dict.fromkeys("abcd", UNIT),
        "a + b + c + d <= 1.2",
        lambda a, b, c, d: a + b + c + d <= 1.2,
        lambda a, b, c, d: (a - 0.8) ** 2 + (b - 0.7) ** 2 + (c - 0.6) ** 2 + (d - 0.7) ** 2,
        4 * 0.4**2,
    ),
    "disc": Problem(
        dict.fromkeys("abc", UNIT),
        "a**2 + b**2 <= 0.5",
        lambda a, b, c: a**2 + b**2 <= 0.5,
        lambda a, b, c: (c - 0.3) ** 2 - a - 2 * b,
        -math.sqrt(2.5),
    ),
    "compute": Problem(
        {
            "size": {"type": "float", "low": 1e6, "high": 1e10, "log": True},
            "tokens": {"type": "float", "low": 1e8, "high": 1e12, "log": True},
            "lr": {"type": "float", "low": 1e-5, "high": 1e-1, "log": True},
        },
        "size * tokens <= 1e17",
        lambda size, tokens, lr: size * tokens <= 1e17,
        lambda size, tokens, lr: 200 / size**0.3 + 600 / tokens**0.3 + 0.2 * (math.log10(lr) + 3.5) ** 2,
        2 * math.sqrt(200 * 600 / 1e17**0.3),
    ),
    "integers": Problem(
        {"width": {"type": "int", "low": 16, "high": 1024}, "depth": {"type": "int", "low": 1, "high": 24}, "x": UNIT},
        "width * depth <= 2048 and width % 16 == 0",
        lambda width, depth, x: width * depth <= 2048 and width % 16 == 0,
        lambda width, depth, x: 32 / width + 1 / depth + (x - 0.7) ** 2,
        0.25,
    ),
    "shares": Problem(
        {"mix": {"type": "shares", "names": list("abcd")}},
        "mix.a <= 0.3",
        lambda mix: mix["a"] <= 0.3,
        lambda mix: (mix["a"] - 0.6) ** 2 + (mix["b"] - 0.3) ** 2 + (mix["c"] - 0.1) ** 2 + mix["d"] ** 2,
        0.09 + 3 * 0.01,
    ),
}


def best_loss(problem: Problem, search: str, knows_rule: bool, trials: int, seed: int) -> float:
    study = trimtab.Study(problem.space, search=search, seed=seed, rules=problem.rule if knows_rule else ())
    losses = [math.inf]
    for _ in range(trials):
        trial = study.ask()
        if problem.allows(**trial.params):
            losses.append(problem.loss(**trial.params))
            study.tell(trial, losses[-1])
        else:
            assert not knows_rule
            study.tell(trial)
    return min(losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--search", default="auto")
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    print(f"{'problem':10} {'rules':>9} {'ms/trial':>9} {'failures':>9} {'ms/trial':>9}")
    for name, problem in PROBLEMS.items():
        usual = statistics.median(best_loss(problem, "random", True, 1, seed) for seed in range(101))
        cells = []
        for knows_rule in (True, False):
            began = time.process_time()
            found = [best_loss(problem, options.search, knows_rule, options.trials, s) for s in range(options.seeds)]
            cost = (time.process_time() - began) * 1000 / options.trials / options.seeds
            cells.append(f"{(statistics.median(found) - problem.optimum) / (usual - problem.optimum):9.2g} {cost:9.1f}")
        print(f"{name:10}", *cells)


if __name__ == "__main__":
    main()
