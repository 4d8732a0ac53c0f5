import csv
from pathlib import Path

with open(Path(__file__).parent / "data/points.csv") as file:
    POINTS = [(float(row["x"]), float(row["y"])) for row in csv.DictReader(file)]


def loss(weight, bias, points=POINTS):
    return sum((weight * x + bias - y) ** 2 for x, y in points) / len(points)


def step(weight, bias, lr, points=POINTS):
    errors = [(weight * x + bias - y, x) for x, y in points]
    return (
        weight - lr * sum(error * x for error, x in errors) / len(points),
        bias - lr * sum(error for error, _ in errors) / len(points),
    )
