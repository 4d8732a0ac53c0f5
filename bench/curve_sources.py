"""What do a source's curves save `scheduler: auto`, and what does a misleading source cost?

Only the scheduler gets the source, so the searcher's head start is not counted. A source is a sweep under `auto`, with
half of the budget. SUITE and the driver are as for curve_quality.py.
"""

from __future__ import annotations

import os
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

from curve_replay import TimedTask, argument_parser, budget_of, start_driver, timed_tasks

SOURCES_A_TASK = 4
FIRST_SOURCE_SEED = 2000


def sweeps_of(timed: TimedTask) -> list[Any]:
    budget = budget_of(timed.suite, timed.task) // 2
    return [timed.run(FIRST_SOURCE_SEED + index, budget=budget)["trials"] for index in range(SOURCES_A_TASK)]


def relative_of(timed: TimedTask, tasks: list[TimedTask]) -> TimedTask:
    """The next task of the same family, which may be the task itself."""
    family = [other for other in tasks if other.task.family == timed.task.family]
    return family[(family.index(timed) + 1) % len(family)]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.set_defaults(seeds=20)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    with start_driver(args.driver) as driver:
        every = {timed.task.name: timed for timed in timed_tasks(driver, args.suite)}
        tasks = [timed for timed in every.values() if not timed.is_made_up]
        rows = {
            "none": [[None]] * len(tasks),
            "related": [sweeps_of(relative_of(timed, tasks)) for timed in tasks],
            "early ranks hold (cosine)": [sweeps_of(every["cosine"])] * len(tasks),
            "slow starters win (slow-start)": [sweeps_of(every["slow-start"])] * len(tasks),
        }
        print("| source | to reach asha | geometric mean | by task |\n|---|---|---|---|")
        for name, sources in rows.items():
            shares = np.array(
                [
                    [timed.share(seed, source=sweeps[seed % len(sweeps)]) for seed in seeds]
                    for timed, sweeps in zip(tasks, sources, strict=True)
                ]
            )
            medians = np.median(shares, axis=1)
            by_task = " ".join(f"{median:.0%}" for median in medians)
            print(
                f"| {name} | {np.median(medians):.0%} | {np.exp(np.log(shares).mean()):.1%} | {by_task} |", flush=True
            )


if __name__ == "__main__":
    main()
