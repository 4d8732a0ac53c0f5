import argparse
from pathlib import Path

import model

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.05)
parser.add_argument("--center", action="store_true")
parser.add_argument("--shift", type=float, default=0.0)
parser.add_argument("--clip", type=float)
parser.add_argument("--powers", type=int, nargs="+", default=[1])
options = parser.parse_args()

offset = options.shift - (1 if options.center else 0)
points = [(sum((x + offset) ** power for power in options.powers) / 2, y) for x, y in model.POINTS]
weight = bias = 0.0
for _ in range(10):
    weight, bias = model.step(weight, bias, options.lr, points)
    if options.clip is not None:
        weight = min(weight, options.clip)
Path(__file__).with_name("fit.txt").write_text(f"{options} {weight} {bias}")
print("loss", model.loss(weight, bias, points))
