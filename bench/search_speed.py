"""How long does a suggestion take? Ask plus tell through Python, with 10 floats, beside Optuna and Rustuna.

Each tuner is given the same random history. Times are CPU time on one thread, as means over rounds that take turns.
"""

from __future__ import annotations

import argparse
import importlib
import os
import random
import time
from collections.abc import Callable

os.environ.setdefault("OMP_NUM_THREADS", "1")

import trimtab

NAMES = [f"x{index}" for index in range(10)]
Point = dict[str, float]
Step = Callable[[], None]


def loss(point: Point) -> float:
    return sum((index + 1) * (point[name] - 0.3) ** 2 for index, name in enumerate(NAMES))


def own_step(search: str, history: list[Point]) -> Step:
    study = trimtab.Study({name: {"type": "float", "low": 0, "high": 1} for name in NAMES}, search=search, seed=0)
    for point in history:
        study.add(point, loss(point))

    def step() -> None:
        trial = study.ask()
        study.tell(trial, loss(trial.params))

    return step


def peer_step(package: str, search: str, history: list[Point]) -> Step:
    peer = importlib.import_module(package)
    if package == "optuna":
        peer.logging.set_verbosity(peer.logging.ERROR)
    study = peer.create_study(sampler=getattr(peer.samplers, f"{search.upper()}Sampler")(seed=0))
    distributions = {name: peer.distributions.FloatDistribution(0, 1) for name in NAMES}
    for point in history:
        study.add_trial(peer.create_trial(params=point, distributions=distributions, value=loss(point)))

    def step() -> None:
        trial = study.ask()
        study.tell(trial.number, loss({name: trial.suggest_float(name, 0, 1) for name in NAMES}))

    return step


def measure(search: str, size: int, peers: list[str], rounds: int) -> None:
    draws = random.Random(size)
    history = [{name: draws.random() for name in NAMES} for _ in range(size)]
    steps = {"trimtab": own_step(search, history)} | {peer: peer_step(peer, search, history) for peer in peers}
    for step in steps.values():
        step()  # imports and first-use caches
    seconds = dict.fromkeys(steps, 0.0)
    for _ in range(rounds):
        for name, step in steps.items():
            start = time.process_time()
            step()
            seconds[name] += time.process_time() - start
    own = seconds["trimtab"]
    cells = [
        f"{seconds[peer] / rounds * 1000:.3g} ms ({seconds[peer] / own:.1f}x)" if peer in peers else ""
        for peer in ("optuna", "rustuna")
    ]
    print(f"| {search} | {size:,} | {own / rounds * 1000:.3g} ms | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=32)
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    args = parser.parse_args()
    both = ["optuna", "rustuna"]
    cases = [("tpe", 1_000, both), ("tpe", 10_000, both), ("gp", 200, ["optuna"])]
    cases += [("auto", 900, []), ("auto", 100_000, []), ("random", 100_000, [])]
    print("| searcher | history | trimtab | Optuna | Rustuna |\n|---|---|---|---|---|")
    for search, size, peers in cases:
        measure(search, size, [] if args.alone else peers, args.rounds)


if __name__ == "__main__":
    main()
