import json
import sys
from pathlib import Path

import model

BEST = Path("checkpoints/best.json")
weight = bias = 0.0
lowest = float("inf")
for epoch in range(300):
    weight, bias = model.step(weight, bias, float(sys.argv[1]) / 30)
    if model.loss(weight, bias) < lowest:
        lowest = model.loss(weight, bias)
        BEST.write_text(json.dumps({"weight": weight, "bias": bias}))
        print("saved epoch", epoch)
print("loss", model.loss(**json.loads(BEST.read_text())))
