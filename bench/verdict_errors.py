"""Measures how often the verdict is wrong, and how often it finds what is there, on sweeps whose truth is known.

python bench/verdict_errors.py [--sweeps N] [--shapes tuning]

Each sweep draws a problem from verdict_problems.py, a searcher, a budget and a way to repeat, and runs through `Study`.
docs/benchmarks.md defines a false claim and a clear case for each kind of finding.
"""

import argparse
import collections
import contextlib
import random
from collections.abc import Iterator
from typing import Any

import trimtab
from verdict_problems import SHAPES, Params, Problem

REPEATS: dict[str, Any] = {"none": None, "3 runs": {"seed": 3}, "auto": {"seed": "auto"}}
Verdict = list[dict[str, Any]]
# The name of a rate, and whether this case counts towards it.
Case = tuple[str, bool]


def spend(study: trimtab.Study, problem: Problem, runs: int) -> None:
    with contextlib.suppress(trimtab.SpaceExhausted):
        for _ in range(runs):
            run = study.ask()
            study.tell(run, problem.run(run.params))


def of_kind(verdict: Verdict, kind: str) -> Verdict:
    return [finding for finding in verdict if finding["kind"] == kind]


def judge_gain(problem: Problem, best: Params, verdict: Verdict) -> Iterator[Case]:
    is_claimed = any(finding["real"] for finding in of_kind(verdict, "gain"))
    gain = problem.truth(problem.defaults) - problem.truth(best)
    if gain <= 0 and problem.noise > 0:
        yield "gain: claimed, of noisy sweeps without one", is_claimed
    if gain >= max(0.2, 3 * problem.noise):
        yield "gain: found, of clear ones", is_claimed
    if is_claimed:
        yield "gain: false, of claims", gain <= 0


def judge_edges(problem: Problem, verdict: Verdict) -> Iterator[Case]:
    claims = {finding["parameter"]: finding["side"] for finding in of_kind(verdict, "edge")}
    yield "edge: falsely claimed, of sweeps", any(problem.edge_of(name) != side for name, side in claims.items())
    for name, side in claims.items():
        yield "edge: false, of claims", problem.edge_of(name) != side
    for name in problem.axes:
        if problem.edge_of(name) and problem.fall_to_edge(name) >= max(0.15, 2 * problem.noise):
            yield "edge: found, of clear ones", claims.get(name) == problem.edge_of(name)


def judge_no_effect(problem: Problem, best: Params, verdict: Verdict) -> Iterator[Case]:
    named = [name for finding in of_kind(verdict, "no_effect") for name in finding["parameters"]]
    for name, axis in problem.axes.items():
        if name in named:
            yield "no_effect: false, of claims", problem.effect(name, best) > 0.1
        if axis.weight == 0 and not problem.is_flat and problem.noise <= 0.03:
            yield "no_effect: found, of clear ones", name in named


def judge_plateau(problem: Problem, best: Params, verdict: Verdict, later_best: Params | None) -> Iterator[Case]:
    reached = [finding["reached"] for finding in of_kind(verdict, "plateau")]
    regret = problem.truth(best)
    if problem.is_flat or problem.defaults == problem.optimum:
        return
    if reached == [True]:
        yield "plateau: over 0.1 was left to gain, of claims", regret > 0.1
    if reached == [False]:
        yield "plateau: under 0.02 was left to gain, of 'may help'", regret < 0.02
    if reached and later_best is not None:
        helped = regret - problem.truth(later_best)
        if reached == [True]:
            yield "plateau: twice the runs gained over 0.05, of claims", helped > 0.05
        else:
            yield "plateau: twice the runs gained over 0.01, of 'may help'", helped > 0.01
    if regret < 0.01 and problem.noise <= 0.03:
        yield "plateau: found, of clear ones", reached == [True]


def judge_sweep(seed: int, shapes: str, repeat: str) -> Iterator[Case]:
    problem, rng = Problem(seed, shapes), random.Random(seed)
    search = rng.choice(["auto", "auto", "tpe", "random"])
    runs = rng.choice([20, 40, 40, 80] if search == "auto" else [20, 40, 80, 200]) * (1 if repeat == "none" else 2)
    limits = {"runs": runs} if repeat != "none" else None
    study = trimtab.Study(
        problem.space, "minimize", search, seed, defaults=problem.defaults, repeat=REPEATS[repeat], limits=limits
    )
    spend(study, problem, runs)
    assert study.best is not None
    best, verdict = study.best.params, study.verdict
    yield from judge_gain(problem, best, verdict)
    yield from judge_edges(problem, verdict)
    yield from judge_no_effect(problem, best, verdict)
    if limits is None and of_kind(verdict, "plateau"):
        spend(study, problem, runs)
    yield from judge_plateau(problem, best, verdict, study.best.params if limits is None else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=400, help="for each way to repeat")
    parser.add_argument("--shapes", choices=list(SHAPES), default="report")
    parser.add_argument("--repeat", choices=list(REPEATS), action="append")
    arguments = parser.parse_args()
    repeats = arguments.repeat or list(REPEATS)
    cases: dict[str, dict[str, list[bool]]] = collections.defaultdict(lambda: collections.defaultdict(list))
    for repeat in repeats:
        first = list(REPEATS).index(repeat) * arguments.sweeps
        for seed in range(first, first + arguments.sweeps):
            for name, counts in judge_sweep(seed, arguments.shapes, repeat):
                cases[name][repeat].append(counts)
    print(f"| | {' | '.join(repeats)} |\n|---|{'---|' * len(repeats)}")
    for name, by_repeat in sorted(cases.items()):
        columns = [by_repeat[repeat] for repeat in repeats]
        print(
            f"| {name} | {' | '.join(f'{sum(one) / len(one):.0%} of {len(one)}' if one else '' for one in columns)} |"
        )


if __name__ == "__main__":
    main()
