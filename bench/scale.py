"""Grows one experiment to 100,000 trials and 10 million reports, and measures it on the way.

python bench/scale.py [--trimtab PATH] [--trials N] [--reports N] [--scheduler YAML]

The sweep is continued ten times, each run adding a tenth, so the first row is the yardstick for the last.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

STAGES = 10


def timed(command: list[str]) -> tuple[float, float]:
    """The seconds that the command takes, and its peak memory in MB."""
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def write_sweep(folder: Path, reports: int, scheduler: str) -> Path:
    lines = (json.dumps({"step": step, "loss": 1 / step}) + "\n" for step in range(1, reports + 1))
    (folder / "reports").write_text("".join(lines))
    config = folder / "scale.yaml"
    config.write_text(f"""
command: [sh, -c, 'exec cat reports >> "$TRIMTAB_METRICS"']
objective: {{metric: loss, goal: minimize}}
space:
  lr: {{type: float, low: 1e-5, high: 1, log: true}}
  momentum: {{type: float, low: 0, high: 1}}
  width: {{type: int, low: 1, high: 999}}
  optimizer: [adam, sgd]
search: random
scheduler: {scheduler}
limits: {{concurrency: 2}}
""")
    return config


def seconds_to_next_trial(binary: str, config: Path, trials: int) -> float:
    """From the command's start to that of one more trial."""
    began = time.time()
    timed([binary, "run", str(config), "--trials", str(trials + 1), "--json"])
    shown = subprocess.run([binary, "trials", str(config), str(trials), "--json"], capture_output=True, check=True)
    return float(json.loads(shown.stdout)["attempts"][0]["started"]) - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trimtab", default="trimtab")
    parser.add_argument("--trials", type=int, default=100_000)
    parser.add_argument("--reports", type=int, default=100, help="for each trial")
    parser.add_argument("--scheduler", default="none")
    arguments = parser.parse_args()
    binary, each = arguments.trimtab, arguments.trials // STAGES

    print("| Trials | ms a trial | Controller, MB | `status`, ms | `best`, ms | Continuing, s |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory(dir=".") as folder:
        config = write_sweep(Path(folder), arguments.reports, arguments.scheduler)
        for trials in range(each, arguments.trials + 1, each):
            seconds, megabytes = timed([binary, "run", str(config), "--trials", str(trials), "--json"])
            status, best = (
                statistics.median(timed([binary, command, str(config)])[0] for _ in range(5))
                for command in ("status", "best")
            )
            print(
                f"| {trials:,} | {1000 * seconds / each:.2f} | {megabytes:.0f} | {1000 * status:.0f} "
                f"| {1000 * best:.0f} | {seconds_to_next_trial(binary, config, trials):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
