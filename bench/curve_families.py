"""Made-up learning-curve tasks, each with a trait that misleads early stopping. They have the suite's interface."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
# From a configuration's flaw (0 is best, about 1 is bad), its pace (0 to 1) and the steps' share of the whole run.
Shape = Callable[[float, float, Array], Array]

AXES = 6


def power_law(flaw: float, pace: float, time: Array) -> Array:
    return np.asarray(0.1 + 0.5 * flaw + (0.2 + 0.5 * flaw + 0.3 * pace) * (time / time[0]) ** -(0.4 + 0.5 * pace))


def slow_start(flaw: float, pace: float, time: Array) -> Array:
    """The slower a configuration learns, the better it ends."""
    end = 0.1 + 0.3 * flaw + 0.3 * pace
    return end + (1 - end) * np.exp(-time * 4 * 12**pace)


def late_drop(flaw: float, pace: float, time: Array) -> Array:
    """A high learning rate holds the loss up until it is cut, at 60% of the run, and then wins."""
    end = 0.1 + 0.4 * flaw + 0.1 * (1 - pace)
    return end + 0.25 * pace * np.where(time > 0.6, 0.1, 1) + (0.9 - end) * np.exp(-time * 8 * 3**pace)


def take_off(flaw: float, pace: float, time: Array) -> Array:
    """Nothing happens for the first tenth to half of the run."""
    start = 0.1 + 0.2 * flaw + 0.2 * (1 - pace)
    return np.asarray(1 - (0.9 - 0.6 * flaw) / (1 + np.exp(-(time - start) * 8 / start)))


def overfit(flaw: float, pace: float, time: Array) -> Array:
    progress = time * 2 * 8**pace
    return 0.2 + 0.5 * flaw + 0.7 * np.exp(-3 * progress) + 0.04 * (0.3 + pace) * progress


def warm_up(flaw: float, pace: float, time: Array) -> Array:
    """The length of the warm-up decides the early ranks, and has no effect on the end."""
    progress = np.cumsum(np.minimum(time / (0.02 + 0.25 * pace), 1)) / len(time)
    return np.asarray(0.1 + 0.5 * flaw + 2 / (1 + 60 * progress))


def cosine(flaw: float, pace: float, time: Array) -> Array:
    """A loss that spans orders of magnitude, under a cosine schedule."""
    rate = pace * (1 + np.cos(np.pi * time)) / 2
    return np.asarray(np.exp(2 * flaw + rate + 0.5 * (pace - 0.7) ** 2 + 4 * (1 + time * 20 * 5**pace) ** -0.7))


def crossing(flaw: float, pace: float, time: Array) -> Array:
    """Small models lead at first, and large ones pass them, each at a step of its own."""
    return np.asarray(0.1 + 0.4 * flaw + 0.2 * pace + (0.9 - 0.6 * pace) * (1 + 40 * time) ** -0.6)


def diverging(flaw: float, pace: float, time: Array) -> Array:
    """The fastest learners blow up, and the faster the sooner."""
    stable = 0.1 + 0.4 * flaw + 0.8 * (1 + time * 10 * 8**pace) ** -0.7
    return np.where((pace > 0.6) & (time > 0.05 + 1.5 * (1 - pace) ** 2), 2.3, stable)


# The shape, the number of steps and the noise.
FAMILIES: dict[str, tuple[Shape, int, float]] = {
    "power-law": (power_law, 40, 0.003),
    "noisy": (power_law, 60, 0.03),
    "slow-start": (slow_start, 40, 0.003),
    "late-drop": (late_drop, 50, 0.005),
    "take-off": (take_off, 50, 0.003),
    "overfit": (overfit, 30, 0.005),
    "warm-up": (warm_up, 80, 0.005),
    "cosine": (cosine, 25, 0.02),
    "crossing": (crossing, 40, 0.004),
    "diverging": (diverging, 40, 0.005),
    "long": (power_law, 400, 0.008),
}


class MadeUpTask:
    """One family, over a landscape that follows from `draw`. Each configuration has one curve."""

    kind = "curve"
    direction = "minimize"
    sign = 1.0

    def __init__(self, family: str, draw: int) -> None:
        self.name = self.family = family
        self._shape, self.max_steps, self._noise = FAMILIES[family]
        self.mean_steps = float(self.max_steps)
        self.space = {f"x{axis}": {"_type": "uniform", "_value": [0, 1]} for axis in range(AXES)}
        random = np.random.default_rng([zlib.crc32(family.encode()), draw])
        self._optimum = random.uniform(0.1, 0.9, AXES - 1)
        self._weights = 10 * random.dirichlet(np.ones(AXES - 1))
        anywhere = random.random((500, AXES))
        ridge = np.column_stack([np.linspace(0, 1, 500), np.tile(self._optimum, (500, 1))])
        self.typical = float(np.median([self._curve_at(x).min() for x in anywhere]))
        self.best = min(float(self._curve_at(x).min()) for x in ridge)

    def curve(self, params: dict[str, Any], _used: set[int] | None = None) -> Array:
        return self._curve_at(np.array([params[name] for name in self.space], dtype=float))

    def regret(self, values: Array) -> Array:
        return (values - self.best) / (self.typical - self.best)

    def _curve_at(self, x: Array) -> Array:
        flaw = float(np.tanh(np.sqrt(self._weights @ (x[1:] - self._optimum) ** 2) / 1.5))
        time = np.arange(1, self.max_steps + 1, dtype=float) / self.max_steps
        noise = np.random.default_rng(zlib.crc32(x.tobytes())).standard_normal(self.max_steps)
        return self._shape(flaw, float(x[0]), time) + self._noise * noise
