"""Synthetic tasks that are no part of the benchmark suite, to check that a searcher's lead is general.

Each is drawn from a seed, and has the attributes of the suite's tasks that the runner uses.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Function = Callable[[Array], float]  # of a point in the unit cube; 0 at its best
LEVELS = 4  # of a categorical parameter


class SyntheticTask:
    sign = 1.0

    def __init__(self, name: str, floats: int, categories: int, function: Function, noise: float = 0.0) -> None:
        self.name, self._function = name, function
        options = [f"level{level}" for level in range(LEVELS)]
        self.space = {f"x{index}": {"_type": "uniform", "_value": [0, 1]} for index in range(floats)}
        self.space |= {f"c{index}": {"_type": "choice", "_value": options} for index in range(categories)}
        points = np.random.default_rng(0).random((500, len(self.space)))
        self._typical = float(np.median([function(point) for point in points]))
        self.noise = noise * self._typical

    def evaluate(self, params: dict[str, Any]) -> float:
        values = [params[name] for name in self.space]
        return self._function(np.array([int(v[-1]) / LEVELS if isinstance(v, str) else v for v in values]))

    def regret(self, values: Array) -> Array:
        return values / self._typical


def training(axes: int, seed: int) -> Function:
    """A skewed valley with a few axes that matter, a plateau where nothing is learnt, and a cliff of divergence."""
    draws = np.random.default_rng(seed)
    best = draws.uniform(0.05, 0.95, axes)
    mixing = (np.eye(axes) + 0.25 * draws.normal(size=(axes, axes))) * draws.permutation(4 * 0.6 ** np.arange(axes))
    sides = draws.choice([-1, 1], axes)
    steepest = int(np.abs(mixing).sum(axis=0).argmax())

    def function(point: Array) -> float:
        if sides[steepest] * (point - best)[steepest] > 0.15:
            return 30.0
        offsets = sides * (mixing @ (point - best))
        return math.tanh(float((np.expm1(offsets) - offsets).sum()))

    return function


def mixed(floats: int, categories: int, seed: int) -> Function:
    """Each category adds a cost, and the first moves the optimum of the numbers."""
    draws = np.random.default_rng(seed)
    centres = np.clip(draws.uniform(0.1, 0.9, floats) + 0.15 * draws.normal(size=(LEVELS, floats)), 0, 1)
    costs = draws.exponential(0.15, (categories, LEVELS))
    costs -= costs.min(axis=1, keepdims=True)

    def function(point: Array) -> float:
        levels = (point[floats:] * LEVELS).astype(int)
        return float(np.abs(point[:floats] - centres[levels[0]]).mean() * 2 + costs[range(categories), levels].sum())

    return function


def rosenbrock(point: Array) -> float:
    x = 4 * point - 2.3
    return math.log1p(float((100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()))


def styblinski_tang(point: Array) -> float:
    x = 10 * point - 5
    return float((x**4 - 16 * x**2 + 5 * x + 78.33234).sum())


def corner(point: Array) -> float:
    """More is better on half of the axes, with diminishing returns."""
    return float((1 / (0.3 + point[::2]) - 1 / 1.3).sum() + 4 * ((point[1::2] - 0.15) ** 2).sum())


def synthetic_tasks() -> list[SyntheticTask]:
    return [
        SyntheticTask("training5", 5, 0, training(5, 1)),
        SyntheticTask("training8-noisy", 8, 0, training(8, 2), noise=0.03),
        SyntheticTask("training16", 16, 0, training(16, 3)),
        SyntheticTask("mixed3+3", 3, 3, mixed(3, 3, 4)),
        SyntheticTask("mixed6+5-noisy", 6, 5, mixed(6, 5, 5), noise=0.03),
        SyntheticTask("rosenbrock4", 4, 0, rosenbrock),
        SyntheticTask("styblinski-tang5", 5, 0, styblinski_tang),
        SyntheticTask("corner10", 10, 0, corner),
    ]
