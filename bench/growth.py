"""Measures the CPU time and peak memory of commands at a usual size and at ten times that.

python bench/growth.py [--trimtab PATH] [--only importance|metrics|import|slots|checkpoints] [--rows N]
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path


class Sweep:
    """A sweep over floats in a folder of its own."""

    def __init__(self, binary: str, parent: str, parameters: int, command: str = "true") -> None:
        self.binary, self.folder = binary, Path(tempfile.mkdtemp(dir=parent))
        self.names = [f"p{index}" for index in range(parameters)]
        space = {name: {"type": "float", "low": 0, "high": 1} for name in self.names}
        config = {"command": command, "objective": {"metric": "loss", "goal": "minimize"}, "space": space, "seed": 1}
        (self.folder / "sweep.yaml").write_text(json.dumps(config))

    def start(self, command: str, *arguments: str) -> "subprocess.Popen[bytes]":
        words = [self.binary, command, "sweep.yaml", *arguments]
        return subprocess.Popen(words, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def measure(self, command: str, *arguments: str) -> str:
        process = self.start(command, *arguments)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise RuntimeError(f"{command} exited with {process.returncode}")
        return f"{usage.ru_utime + usage.ru_stime:.2f} s | {usage.ru_maxrss / 1024:.0f} MB"

    def import_results(self, rows: int) -> str:
        draw = random.Random(1)
        with open(self.folder / "results.csv", "w") as table:
            print(*self.names, "loss", sep=",", file=table)
            for _ in range(rows):
                cells = [f"{draw.random():.4f}" for _ in self.names]
                table.write(",".join([*cells, cells[0]]) + "\n")
        return self.measure("import", "results.csv")

    def running(self) -> int:
        shown = subprocess.check_output([self.binary, "status", "sweep.yaml", "--json"], cwd=self.folder)
        return int(json.loads(shown)["counts"]["running"])


def show(what: str, size: str, figures: str) -> None:
    print(f"| {what} | {size} | {figures} |", flush=True)


def importance(binary: str, folder: str) -> None:
    for trials in (100, 1000):
        for parameters in (60, 600):
            sweep = Sweep(binary, folder, parameters)
            sweep.import_results(trials)
            show(f"`importance`, {trials:,} trials", f"{parameters} parameters", sweep.measure("importance"))


def metrics(binary: str, folder: str) -> None:
    for reports, named in ((20_000, False), (200_000, False), (500, True), (5000, True)):
        sweep = Sweep(binary, folder, 1, 'cat reports >> "$TRIMTAB_METRICS"')
        with open(sweep.folder / "reports", "w") as file:
            for step in range(1, reports + 1):
                print(json.dumps({"step": step, "loss": 1 / step, f"at_{step}" if named else "acc": 1}), file=file)
        sweep.measure("run", "--trials", "1")
        what = "`metrics`, a new name in each report" if named else "`metrics`, two names"
        show(what, f"{reports:,} reports", sweep.measure("metrics", "0"))


def import_and_export(binary: str, folder: str, most_rows: int) -> None:
    for rows in (most_rows // 10, most_rows):
        sweep = Sweep(binary, folder, 5)
        show("`import`", f"{rows:,} rows", sweep.import_results(rows))
        show("`export`", f"{rows:,} trials", sweep.measure("export"))


def slots(binary: str, folder: str) -> None:
    """What the controller has used by the time that every slot has a trial."""
    for searcher in ("auto", "tpe"):
        for count in (50, 500):
            sweep = Sweep(binary, folder, 100, "sleep 600")
            sweep.import_results(300)
            controller = sweep.start("run", "--search", searcher, "--trials", str(count), "--concurrency", str(count))
            try:
                while controller.poll() is None and sweep.running() < count:
                    time.sleep(0.25)
                process = Path(f"/proc/{controller.pid}")
                ticks = sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:13]))
                peak = int((process / "status").read_text().partition("VmHWM:")[2].split()[0])
            finally:
                sweep.measure("stop")
                controller.wait()
            figures = f"{ticks / os.sysconf('SC_CLK_TCK'):.2f} s | {peak / 1024:.0f} MB"
            show(f"Filling slots with `{searcher}`", f"{count} slots", figures)


def checkpoints(binary: str, folder: str) -> None:
    """A whole run, with its agent and its one trial, which saves at each step."""
    for count in (500, 5000):
        saves = f"""
            mkdir -p "$TRIMTAB_SCRATCH"; cd "$TRIMTAB_SCRATCH"; mkdir $(seq {count})
            for step in $(seq {count}); do
                echo 1 > $step/weights
                echo '{{"step": '$step', "loss": '$((step % 97))', "checkpoint": "'$PWD/$step'"}}' >> "$TRIMTAB_METRICS"
            done
        """
        sweep = Sweep(binary, folder, 1, saves)
        figures = sweep.measure("run", "--trials", "1", "--set", f"checkpoints.keep={count}")
        if len(os.listdir(sweep.folder / ".trimtab/sweep/checkpoints")) != count:
            raise RuntimeError("not all checkpoints were kept")
        show("A trial that keeps all its checkpoints", f"{count:,} checkpoints", figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trimtab", default="trimtab")
    parser.add_argument("--only", choices=["importance", "metrics", "import", "slots", "checkpoints"])
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the larger import")
    arguments = parser.parse_args()
    binary = os.path.abspath(arguments.trimtab) if os.sep in arguments.trimtab else arguments.trimtab

    print("| | Size | CPU time | Peak memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=".") as folder:
        if arguments.only in (None, "importance"):
            importance(binary, folder)
        if arguments.only in (None, "metrics"):
            metrics(binary, folder)
        if arguments.only in (None, "import"):
            import_and_export(binary, folder, arguments.rows)
        if arguments.only in (None, "slots"):
            slots(binary, folder)
        if arguments.only in (None, "checkpoints"):
            checkpoints(binary, folder)


if __name__ == "__main__":
    main()
