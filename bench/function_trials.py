"""Function trials that do nothing, in a script that imports torch: beside Ray Tune, and `python -c pass` under xargs.

pip install torch 'ray[tune]'
PYTHONPATH=python python bench/function_trials.py [--rounds N] [--scale FRACTION]

Ray runs only in a network namespace with nothing but loopback, and with its look-ups of cloud metadata turned off.
State goes into a temporary folder below the working directory, so that commits reach a real disk.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

TRIALS = {"trimtab": 2000, "ray": 300, "xargs": 300}
ROWS = ("The function leaves torch alone", "The function refers to torch, so each trial's process has it")
Function = Callable[[dict[str, Any]], dict[str, float]]


def functions() -> list[Function]:
    import torch

    def plain(params: dict[str, Any]) -> dict[str, float]:
        return {"loss": params["x"], "at": time.time()}

    def with_torch(params: dict[str, Any]) -> dict[str, float]:
        return {"loss": params["x"] * torch.pi, "at": time.time()}

    return [plain, with_torch]


def rates(sweep: Callable[[], Callable[[], list[float]]], count: int) -> dict[str, float]:
    """`sweep` runs the trials, and returns a way to read when each ran."""
    began = time.time()
    read_times = sweep()
    seconds = time.time() - began
    times = read_times()
    if len(times) != count:
        raise RuntimeError(f"only {len(times)} of {count} trials succeeded")
    return {"steady": (count - 1) / (max(times) - min(times)), "whole": count / seconds}


def with_trimtab(count: int) -> list[dict[str, float]]:
    import trimtab

    def sweep(function: Function) -> Callable[[], list[float]]:
        space = {"x": {"type": "float", "low": 0, "high": 1}}
        result = trimtab.tune(
            function, space, metric="loss", trials=count, concurrency=2, search="random", progress=False
        )
        return lambda: [trial.metrics["at"] for trial in result.trials if trial.state == "succeeded"]

    return [rates(lambda function=function: sweep(function), count) for function in functions()]  # type: ignore[misc]


def with_ray(count: int) -> list[dict[str, float]]:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Ray is run only in a network namespace that has nothing but loopback")
    # Even without usage statistics Ray asks which cloud it is in, unless a file in the home folder says so.
    Path("ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ.update(
        HOME=os.getcwd(),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # or it finds its own address by aiming a socket at a public one
        TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",  # in its favour
    )
    import ray
    from ray import tune

    def sweep(function: Function) -> Callable[[], list[float]]:
        results = tune.Tuner(
            function,
            param_space={"x": tune.uniform(0, 1)},
            tune_config=tune.TuneConfig(num_samples=count, reuse_actors=True),
            run_config=tune.RunConfig(storage_path=os.getcwd(), verbose=0),
        ).fit()
        return lambda: [result.metrics["at"] for result in results if result.error is None]

    # With no TPU it does not ask a metadata server about one. Its sockets need a short path.
    with tempfile.TemporaryDirectory() as sockets:
        ray.init("local", num_cpus=2, num_gpus=0, resources={"TPU": 0}, include_dashboard=False, _temp_dir=sockets)
        try:
            return [rates(lambda function=function: sweep(function), count) for function in functions()]  # type: ignore[misc]
        finally:
            ray.shutdown()


def with_xargs(count: int) -> list[dict[str, float]]:
    began = time.time()
    subprocess.run(["xargs", "-P2", "-n1", sys.executable, "-c", "pass"], input=b"x\n" * count, check=True)
    return [dict.fromkeys(("steady", "whole"), count / (time.time() - began))] * len(ROWS)


def measure(side: str, count: int) -> list[dict[str, float]]:
    """In a process of its own."""
    words = [sys.executable, os.path.abspath(__file__), "--side", side, "--count", str(count)]
    if side == "ray":
        words = ["unshare", "-Urn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *words]
    search_path = os.pathsep.join(map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    with tempfile.TemporaryDirectory(dir=".", prefix="functions-") as folder:
        env = {**os.environ, "PYTHONPATH": search_path}
        done = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{side} failed:\n{done.stderr}")
        figures: list[dict[str, float]] = json.loads(Path(folder, "figures.json").read_text())
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many")
    parser.add_argument("--scale", type=float, default=1, help="of the number of trials")
    parser.add_argument("--side", choices=TRIALS, help=argparse.SUPPRESS)
    parser.add_argument("--count", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        side = {"trimtab": with_trimtab, "ray": with_ray, "xargs": with_xargs}[options.side]
        Path("figures.json").write_text(json.dumps(side(options.count)))
        return

    rounds = [
        {side: measure(side, round(count * options.scale)) for side, count in TRIALS.items()}
        for _ in range(options.rounds)
    ]
    print("| Trials a second | trimtab | Ray Tune | Ratio | `python -c pass` | Ratio |\n|---|---|---|---|---|---|")
    for row, name in enumerate(ROWS):
        for kind, label in (("steady", name), ("whole", "The same, over the whole call")):
            ours, ray, bare = (statistics.median(each[side][row][kind] for each in rounds) for side in TRIALS)
            print(f"| {label} | {ours:.0f} | {ray:.0f} | {ours / ray:.1f} | {bare:.0f} | {ours / bare:.1f} |")


if __name__ == "__main__":
    main()
