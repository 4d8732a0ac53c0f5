"""Seeded tuning problems whose truth is known: where each parameter is best, and which have no effect."""

import math
import random
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Params = dict[str, Any]

# The loss at a distance from a parameter's best position, which is 0 there. The verdict's thresholds were chosen on the
# first set, and its error rates are reported on the second.
SHAPES: dict[str, list[Callable[[float], float]]] = {
    "tuning": [
        lambda x: 4 * x * x,
        lambda x: 2 * abs(x),
        lambda x: 1.5 * (1 - math.exp(-4 * x * x)),
        lambda x: x * x * (12 if x > 0 else 2),
    ],
    "report": [
        lambda x: 0.5 * math.log(math.cosh(6 * x)),
        lambda x: 0.4 * (math.exp(3.5 * x) - 3.5 * x - 1),
        lambda x: 0.4 * (math.exp(-3.5 * x) + 3.5 * x - 1),
        lambda x: 2.5 * abs(x) ** 1.5,
        lambda x: 2 * x * x / (0.25 + x * x),
        lambda x: 3 * x * x + 0.04 * (1 - math.cos(25 * x)),
    ],
}

# How a parameter is declared, and the position of its value: 0 at the low bound and 1 at the high one.
KINDS: dict[str, tuple[Any, Callable[[Any], float]]] = {
    "linear": ({"type": "float", "low": 2, "high": 6}, lambda value: (value - 2) / 4),
    "log": ({"type": "float", "low": 1e-5, "high": 1e-2, "log": True}, lambda value: (math.log10(value) + 5) / 3),
    "int": ({"type": "int", "low": 8, "high": 24}, lambda value: (value - 8) / 16),
    "list": ([16, 32, 64, 128, 256], lambda value: (math.log2(value) - 4) / 4),
    "names": (["a", "b", "c"], lambda value: "bac".index(value) / 2),
}


@dataclass(frozen=True)
class Axis:
    kind: str
    weight: float  # 0 for a parameter without effect
    best_at: float  # beyond the range for an edge
    shape: Callable[[float], float]

    def loss(self, position: float) -> float:
        return self.weight * self.shape(position - self.best_at)

    def values(self) -> list[Any]:
        """All values, or a fine grid of them, from the low bound to the high one."""
        declared = KINDS[self.kind][0]
        if isinstance(declared, list):
            return declared
        if self.kind == "int":
            return list(range(8, 25))
        return [2 + index / 50 if self.kind == "linear" else 10 ** (index * 0.015 - 5) for index in range(201)]

    def loss_of(self, value: Any) -> float:
        return self.loss(KINDS[self.kind][1](value))


class Problem:
    """A loss that is 0 at the best point of the space and 1 at the median point. A tenth of the problems are flat."""

    def __init__(self, seed: int, shapes: str) -> None:
        self._random = rng = random.Random(f"{shapes} {seed}")
        self.is_flat = rng.random() < 0.1
        count = rng.choice([2, 3, 4, 6, 8])
        self.axes = {f"x{index}": self._draw_axis(index, SHAPES[shapes]) for index in range(count)}
        self.space = {name: KINDS[axis.kind][0] for name, axis in self.axes.items()}
        self.optimum = {name: min(axis.values(), key=axis.loss_of) for name, axis in self.axes.items()}
        self._floors = {name: axis.loss_of(self.optimum[name]) for name, axis in self.axes.items()}
        self._coupling = rng.choice([0, 0, 1])
        self._unit = 1.0
        self._unit = statistics.median(self.truth(self._draw_point()) for _ in range(201)) or 1
        self.noise = rng.choice([0.03, 0.1, 0.25] if self.is_flat else [0, 0.01, 0.03, 0.1, 0.25])
        self._noise_form = rng.choice(["normal", "normal", "growing", "heavy"])
        self.defaults = self.optimum if rng.random() < 0.4 else self._draw_point()

    def _draw_axis(self, index: int, shapes: list[Callable[[float], float]]) -> Axis:
        rng = self._random
        kind = rng.choice(
            ["linear", "log"] if index == 0 else ["linear", "linear", "log", "log", "int", "list", "names"]
        )
        is_idle = self.is_flat or (index > 0 and rng.random() < 0.3)
        is_edge = kind != "names" and rng.random() < 0.2
        best_at = rng.choice([-1, 1]) * rng.uniform(0.7, 1.0) + 0.5 if is_edge else rng.uniform(0.1, 0.9)
        return Axis(kind, 0 if is_idle else rng.choice([0.15, 0.5, 1, 1]), best_at, rng.choice(shapes))

    def _draw_point(self) -> Params:
        return {name: self._random.choice(axis.values()) for name, axis in self.axes.items()}

    def truth(self, params: Params) -> float:
        parts = [axis.loss_of(params[name]) - self._floors[name] for name, axis in self.axes.items()]
        return (sum(parts) + self._coupling * parts[0] * parts[1]) / self._unit

    def run(self, params: Params) -> float:
        """One noisy result. Noise is normal, grows with the loss, or has heavy tails (Student's t with 5 degrees)."""
        rng, truth = self._random, self.truth(params)
        error = rng.gauss(0, self.noise)
        if self._noise_form == "growing":
            error *= 1 + min(truth, 2)
        elif self._noise_form == "heavy":
            error *= math.sqrt(3 / rng.gammavariate(2.5, 2))
        return truth + error

    def effect(self, name: str, around: Params) -> float:
        """How much the loss varies over this parameter's range, with the others held."""
        losses = [self.truth({**around, name: value}) for value in self.axes[name].values()]
        return max(losses) - min(losses)

    def edge_of(self, name: str) -> str | None:
        """The side beyond which the loss is lower than anywhere in the range."""
        axis = self.axes[name]
        if axis.weight == 0 or 0 <= axis.best_at <= 1:
            return None
        return "low" if axis.best_at < 0 else "high"

    def fall_to_edge(self, name: str) -> float:
        """What the last quarter of the range gains, towards the side of `edge_of`."""
        axis = self.axes[name]
        inner, edge = (0.25, 0) if axis.best_at < 0 else (0.75, 1)
        return (axis.loss(inner) - axis.loss(edge)) / self._unit
