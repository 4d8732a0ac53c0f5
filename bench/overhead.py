"""Measures what trimtab adds around trials, beside xargs running the same commands with no bookkeeping.

python bench/overhead.py [--trimtab PATH] [--rounds N]

State goes into a temporary folder below the working directory, so that commits reach a real disk.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

REPORT = """echo '{"loss": 1}' >> "$TRIMTAB_METRICS\""""
REPORTS = 200_000


class Bench:
    def __init__(self, binary: str, folder: Path) -> None:
        self.binary = binary
        self.folder = folder
        self.sweeps = 0

    def run_command(self, command: str | list[str], trials: int, **more: object) -> list[str]:
        """Writes a new sweep, and returns the command line that runs it."""
        self.sweeps += 1
        config = self.folder / f"sweep{self.sweeps}.json"
        space = {"x": {"type": "float", "low": 0, "high": 1}}
        limits = {"trials": trials, "concurrency": min(trials, 2)}
        sweep = {"command": command, "objective": {"metric": "loss", "goal": "minimize"}, "space": space}
        config.write_text(json.dumps({**sweep, "search": "random", "limits": limits, **more}))
        return [self.binary, "run", str(config), "--json"]

    def sweep_seconds(self, command: str | list[str], trials: int, **more: object) -> tuple[float, dict[str, object]]:
        """The time of the whole command, and its best trial."""
        line = self.run_command(command, trials, **more)
        began = time.perf_counter()
        status = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
        seconds = time.perf_counter() - began
        if status["counts"]["succeeded"] != trials:
            raise RuntimeError(f"not every trial succeeded: {status['counts']}")
        return seconds, status["best"]

    def xargs_seconds(self, words: list[str], count: int) -> float:
        began = time.perf_counter()
        environment = {**os.environ, "TRIMTAB_METRICS": str(self.folder / "xargs.jsonl")}
        subprocess.run(
            ["xargs", "-P2", "-n1", *words],
            input=b"x\n" * count,
            stdout=subprocess.DEVNULL,
            env=environment,
            check=True,
        )
        return time.perf_counter() - began

    def shell_trials(self) -> tuple[float, float]:
        count = 3000
        return count / self.sweep_seconds(REPORT, count)[0], count / self.xargs_seconds(
            ["/bin/sh", "-c", REPORT], count
        )

    def python_trials(self) -> tuple[float, float]:
        # A trial needs a result, so on both sides the program prints one in place of `pass`.
        count, words = 300, [sys.executable, "-c", "print('loss=1')"]
        seconds, _ = self.sweep_seconds(words, count, metrics={"patterns": {"loss": r"loss=(\S+)"}})
        return count / seconds, count / self.xargs_seconds(words, count)

    def report_rate(self, command: str | list[str]) -> float:
        seconds, best = self.sweep_seconds(command, 1)
        if best["step"] != REPORTS:
            raise RuntimeError(f"only {best['step']} reports were stored")
        return REPORTS / seconds

    def shell_reports(self) -> float:
        return self.report_rate(f"""yes '{{"loss": 0.5}}' | head -n {REPORTS} >> "$TRIMTAB_METRICS\"""")

    def sdk_reports(self) -> float:
        program = f"import trimtab\nfor step in range({REPORTS}): trimtab.report(loss=1 / (step + 1))"
        return self.report_rate([sys.executable, "-c", program])

    def first_trial_ms(self) -> float:
        line = self.run_command("""date '+{"loss": %s.%N}' >> "$TRIMTAB_METRICS\"""", 1)
        began = time.time()
        status = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
        return 1000 * (float(status["best"]["value"]) - began)

    def idle_megabytes(self) -> float:
        """The resident memory of every trimtab process of a sweep whose one trial waits."""
        gate = self.folder / f"gate{self.sweeps}"
        subprocess.run(["mkfifo", gate], check=True)
        line = self.run_command(f"cat {gate.name}; {REPORT}", 1)
        with subprocess.Popen(line, stdout=subprocess.DEVNULL) as controller, gate.open("w"):
            return resident_kilobytes(controller.pid) / 1024


def resident_kilobytes(pid: int) -> int:
    """Of this process and those of its descendants that are trimtab too."""
    process = Path(f"/proc/{pid}")
    children = [int(child) for task in process.glob("task/*/children") for child in task.read_text().split()]
    ours = [child for child in children if Path(f"/proc/{child}/exe").samefile(process / "exe")]
    fields = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return int(fields["VmRSS"].split()[0]) + sum(map(resident_kilobytes, ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trimtab", default=Path(__file__).resolve().parents[1] / "build/release/bin/trimtab")
    parser.add_argument("--rounds", type=int, default=5, help="each figure is the median of this many")
    options = parser.parse_args()

    def side_by_side(name: str, measure: Callable[[], tuple[float, float]]) -> None:
        rounds = [measure() for _ in range(options.rounds)]
        ours, theirs = (statistics.median(side) for side in zip(*rounds, strict=True))
        ratio = statistics.median(mine / peer for mine, peer in rounds)
        print(f"| {name} | {ours:,.0f} a second | {theirs:,.0f} a second | {ratio:.0%} |", flush=True)

    def alone(name: str, measure: Callable[[], float], unit: str) -> None:
        print(f"| {name} | {statistics.median(measure() for _ in range(options.rounds)):,.0f} {unit} | | |", flush=True)

    with tempfile.TemporaryDirectory(dir=".", prefix="overhead-") as folder:
        bench = Bench(str(options.trimtab), Path(folder).resolve())
        print("| | trimtab | `xargs -P2` | ratio |\n|---|---|---|---|")
        side_by_side("No-op shell trials", bench.shell_trials)
        side_by_side("No-op Python trials", bench.python_trials)
        alone("Reports from one trial, appended to the file", bench.shell_reports, "a second")
        alone("Reports from one trial, by `trimtab.report`", bench.sdk_reports, "a second")
        alone("From the command to the first trial", bench.first_trial_ms, "ms")
        alone("Resident memory of an idle controller and agent", bench.idle_megabytes, "MB")


if __name__ == "__main__":
    main()
