"""Draws points from two interlocking half moons, and splits them three ways."""

import argparse
import math
import random
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("folder", type=Path)
parser.add_argument("--rows", type=int, required=True)
parser.add_argument("--noise", type=float, required=True)
args = parser.parse_args()

rng = random.Random(0)
rows = []
for index in range(args.rows):
    label, angle = index % 2, rng.uniform(0, math.pi)
    x, y = (1 - math.cos(angle), 0.5 - math.sin(angle)) if label else (math.cos(angle), math.sin(angle))
    rows.append(f"{rng.gauss(x, args.noise):.4f},{rng.gauss(y, args.noise):.4f},{label}\n")

for offset, name in enumerate(["train", "validation", "test"]):
    (args.folder / f"{name}.csv").write_text("".join(rows[offset::3]))
