"""A network with one hidden layer. Each unit is a list: two input weights, a bias and an output weight."""

import math
from pathlib import Path

Row = list[float]
Units = list[list[float]]


def read_rows(path: Path) -> list[Row]:
    return [[float(cell) for cell in line.split(",")] for line in path.read_text().splitlines()]


def forward(units: Units, x: float, y: float) -> tuple[list[float], float]:
    """The units' activations, and the probability of label 1."""
    activations = [math.tanh(unit[0] * x + unit[1] * y + unit[2]) for unit in units]
    score = sum(unit[3] * activation for unit, activation in zip(units, activations, strict=True))
    return activations, (1 + math.tanh(score / 2)) / 2


def learn(units: Units, row: Row, lr: float) -> None:
    x, y, label = row
    activations, probability = forward(units, x, y)
    step = lr * (label - probability)
    for unit, activation in zip(units, activations, strict=True):
        inner = step * unit[3] * (1 - activation**2)
        unit[:] = unit[0] + inner * x, unit[1] + inner * y, unit[2] + inner, unit[3] + step * activation


def accuracy(units: Units, rows: list[Row]) -> float:
    return sum(round(forward(units, x, y)[1]) == label for x, y, label in rows) / len(rows)
