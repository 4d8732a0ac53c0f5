"""Does population training beat random search, given the same steps? Runs real sweeps through the command line.

The trial is the expected loss of SGD on a noisy quadratic, whose best learning rate decays as training goes on.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MEMBERS = 8
STEPS = 60
INTERVAL = 5
CURVATURES = (1.0, 0.3, 0.1)
TRIAL = f"""
import json, trimtab
lr = trimtab.params()["lr"]
errors = json.load(open(trimtab.restore() + "/errors")) if trimtab.restore() else [100, 100, 100]
for step in range(trimtab.step() + 1, {STEPS} + 1):
    errors = [(1 - lr * h) ** 2 * error + lr**2 * h for h, error in zip({CURVATURES}, errors)]
    if step % {INTERVAL} == 0:
        with trimtab.checkpoint() as path, open(path + "/errors", "w") as file:
            json.dump(errors, file)
        trimtab.report(step=step, loss=sum(h * error for h, error in zip({CURVATURES}, errors)) / 2)
"""
POPULATION = {"population": MEMBERS, "interval": INTERVAL, "max_step": STEPS}
SCHEDULERS: dict[str, Any] = {
    "random search": "none",
    "pbt": {"name": "pbt", **POPULATION},
    "pbt, synchronous": {"name": "pbt", "synchronous": True, **POPULATION},
    "pb2": {"name": "pb2", **POPULATION},
}


def sweep(binary: Path, scheduler: Any, seed: int) -> tuple[float, int]:
    """The best loss, and the steps that all trials took."""
    config = {
        "command": [sys.executable, "-S", "trial.py"],
        "objective": {"metric": "loss", "goal": "minimize"},
        "space": {"lr": {"type": "float", "low": 0.01, "high": 1.5, "log": True}},
        "search": "random",
        "scheduler": scheduler,
        "seed": seed,
        "limits": {"trials": MEMBERS, "concurrency": 1},  # taking turns makes the result repeatable
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trial.py").write_text(TRIAL)
        Path(folder, "sweep.yaml").write_text(json.dumps(config))
        subprocess.run([binary, "run", "sweep.yaml"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        trials = json.loads(subprocess.check_output([binary, "trials", "--json"], cwd=folder))
    steps = sum(trial["step"] - trial["attempts"][0]["from_step"] for trial in trials)
    return min(trial["value"] for trial in trials), steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/release/bin/trimtab"))
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    print("| scheduler | steps | median best loss | worst | seeds that beat random search |\n" + "|---" * 5 + "|")
    baseline: tuple[float, ...] = ()
    for name, scheduler in SCHEDULERS.items():
        losses, steps = zip(*(sweep(args.binary.resolve(), scheduler, seed) for seed in range(args.seeds)), strict=True)
        wins = f"{sum(map(float.__lt__, losses, baseline))} of {args.seeds}" if baseline else ""
        baseline = baseline or losses
        print(
            f"| {name} | {statistics.mean(steps):.0f} | {statistics.median(losses):.3f} | {max(losses):.3f} | {wins} |"
        )


if __name__ == "__main__":
    main()
