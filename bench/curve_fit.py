"""Fits the weights of `scheduler: auto` without one family of tasks, and judges them on that family, for each in turn.

The weights are those of src/schedule/auto.h. SUITE and the driver are as for curve_quality.py. This takes about seven
minutes of CPU time.
"""

from __future__ import annotations

import os

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

from curve_families import Array
from curve_replay import TimedTask, argument_parser, start_driver, timed_tasks

# Each weight is searched within a factor of two of these. A position is the log2 of that factor.
CENTRE = {"rivals": 0.4, "leaders": 0.6, "shortfall": 0.8, "trend": 0.25}
POSITIONS = np.linspace(-1, 1, 41)
RUNS_A_SEED = 8
FIRST_FITTING_SEED = 1000
LEAST_SHARE = 0.05  # a run that is faster than this was lucky


def weights_at(position: Array) -> dict[str, float]:
    return {name: round(value * 2 ** float(at), 2) for (name, value), at in zip(CENTRE.items(), position, strict=True)}


def parabolas(timed: TimedTask, seeds: int) -> Array:
    """For each weight, the linear and the square coefficient of the log of the share that a run needs."""
    terms, costs = [], []
    for seed in range(FIRST_FITTING_SEED, FIRST_FITTING_SEED + seeds):
        positions = np.random.default_rng(seed).integers(-1, 2, (RUNS_A_SEED, len(CENTRE))).astype(float)
        cost = np.log([max(timed.share(seed, weights=weights_at(at)), LEAST_SHARE) for at in positions])
        term = np.hstack([positions, positions**2])
        # Runs of one seed share much of their luck, so only their differences are used.
        terms.append(term - term.mean(axis=0))
        costs.append(cost - cost.mean())
    return np.asarray(np.linalg.lstsq(np.vstack(terms), np.concatenate(costs), rcond=None)[0].reshape(2, -1))


def fit(fitted: list[tuple[TimedTask, Array]]) -> dict[str, float]:
    """The best weights, where each recorded family counts once, and so do all made-up ones together."""
    groups: dict[str, list[Array]] = {}
    for timed, coefficients in fitted:
        groups.setdefault("made up" if timed.is_made_up else timed.task.family, []).append(coefficients)
    linear, square = np.mean([np.mean(group, axis=0) for group in groups.values()], axis=0)
    return weights_at(POSITIONS[(np.outer(POSITIONS, linear) + np.outer(POSITIONS**2, square)).argmin(axis=0)])


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--fitting-seeds", type=int, default=32, help="a made-up family gets a quarter of these")
    parser.set_defaults(seeds=40)
    args = parser.parse_args()
    with start_driver(args.driver) as driver:
        tasks = timed_tasks(driver, args.suite)
        fitted = [(timed, parabolas(timed, args.fitting_seeds // (4 if timed.is_made_up else 1))) for timed in tasks]
        print("| task | family left out |", " | ".join(CENTRE), "| to reach asha |")
        print("|---" * (len(CENTRE) + 3) + "|")
        needed: dict[bool, list[float]] = {False: [], True: []}
        for timed in tasks:
            weights = fit([pair for pair in fitted if pair[0].task.family != timed.task.family])
            shares = [timed.share(args.first_seed + index, weights=weights) for index in range(args.seeds)]
            needed[timed.is_made_up].append(median := float(np.median(shares)))
            cells = [timed.task.name, timed.task.family, *map(str, weights.values()), f"{median:.0%}"]
            print("|", " | ".join(cells), "|", flush=True)
    print(f"\nMedian over tasks: {np.median(needed[False]):.0%} recorded, {np.median(needed[True]):.0%} made up")
    print("Fitted to all families:", fit(fitted))


if __name__ == "__main__":
    main()
