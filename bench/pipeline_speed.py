"""Measures a pipeline with nothing to do, and the first hashing of large data, beside DVC.

unshare -Urn python bench/pipeline_speed.py --dvc PATH [--trimtab PATH] [--rounds N] [--only idle|hashing|scaling]

`unshare -Urn` leaves DVC no network; its analytics and update check are switched off too. Files go into a temporary
folder below the working directory, which needs 3 GB.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

STEPS = 20
FILES = 10_000


class Timing(NamedTuple):
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.3f} s ({self.cpu:.3f} s CPU)"


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def medians(rounds: int, *measurements: Callable[[], Timing]) -> list[Timing]:
    """They take turns, so that a busy machine slows them alike."""
    taken = [[measure() for measure in measurements] for _ in range(rounds)]
    return [Timing(*map(statistics.median, zip(*column, strict=True))) for column in zip(*taken, strict=True)]


def compare(title: str, ours: Timing, theirs: Timing) -> None:
    ratios = f"{theirs.wall / ours.wall:.1f} times as fast ({theirs.cpu / ours.cpu:.1f} by CPU)"
    print(f"{title}: trimtab {ours}, DVC {theirs}: {ratios}", flush=True)


class Project:
    """The same chain of steps for both tools. Each reads a folder of its own, a script and the step before."""

    def __init__(self, folder: Path, trimtab: str, dvc: str, steps: int) -> None:
        self.folder, self.trimtab, self.dvc, self.steps = folder, trimtab, dvc, steps
        self.env = {name: value for name, value in os.environ.items() if name != "TRIMTAB_CACHE"}
        self.env |= {"DVC_NO_ANALYTICS": "1", "DVC_SITE_CACHE_DIR": str(folder / ".dvc/site")}
        ours: dict[str, object] = {}
        theirs: dict[str, object] = {}
        for index in range(steps):
            name, before = f"s{index}", [f"s{index - 1}"] if index else []
            (folder / "data" / name).mkdir(parents=True)
            (folder / f"{name}.sh").write_text(f'echo {name} > "$1"\n')
            inputs: dict[str, object] = {"data": {"path": f"data/{name}"}}
            inputs |= {other: "${{ steps." + other + ".outputs.out }}" for other in before}
            words = " ".join("${{ inputs." + key + " }}" for key in inputs)
            command = f"sh {name}.sh " + "${{ outputs.out }}/result " + words
            ours[name] = {"command": command, "code": [f"{name}.sh"], "inputs": inputs, "outputs": ["out"]}
            needs = [f"{name}.sh", f"data/{name}", *(f"{other}.out" for other in before)]
            theirs[name] = {"cmd": f"sh {name}.sh {name}.out", "deps": needs, "outs": [f"{name}.out"]}
        (folder / "pipeline.yaml").write_text(json.dumps({"steps": ours}))
        (folder / "dvc.yaml").write_text(json.dumps({"stages": theirs}))

    def fill(self, files: int, size: int) -> None:
        block = os.urandom(size)
        for index in range(files):
            (self.folder / f"data/s{index % self.steps}/{index}.bin").write_bytes(b"%08d" % index + block[8:])
        os.sync()

    def timed(self, words: Sequence[str]) -> tuple[Timing, str]:
        began, cpu_before = time.perf_counter(), cpu_of_children()
        done = subprocess.run(words, cwd=self.folder, env=self.env, capture_output=True, text=True, check=True)
        return Timing(time.perf_counter() - began, cpu_of_children() - cpu_before), done.stdout

    def run_trimtab(self, *, anew: bool) -> Timing:
        if anew and (self.folder / ".trimtab").exists():
            self.timed([self.trimtab, "gc", "--size", "0"])
            shutil.rmtree(self.folder / ".trimtab")
        timing, output = self.timed([self.trimtab, "run", "pipeline.yaml", "--json"])
        if json.loads(output)["counts"]["succeeded" if anew else "reused"] != self.steps:
            raise RuntimeError(f"trimtab did not do as expected: {output}")
        return timing

    def run_dvc(self, *, anew: bool) -> Timing:
        if anew:
            shutil.rmtree(self.folder / ".dvc", ignore_errors=True)
            (self.folder / "dvc.lock").unlink(missing_ok=True)
            (self.folder / ".dvc").mkdir()
            (self.folder / ".dvc/config").write_text("[core]\nno_scm = true\nanalytics = false\ncheck_update = false\n")
        timing, output = self.timed([self.dvc, "repro"])
        if output.count("Running stage") != (self.steps if anew else 0):
            raise RuntimeError(f"DVC did not do as expected: {output}")
        return timing


def idle(make: Callable[[int], Project], rounds: int) -> None:
    project = make(STEPS)
    project.fill(FILES, 1024)
    compare(f"First run, {STEPS} steps, {FILES} files", project.run_trimtab(anew=True), project.run_dvc(anew=True))
    ours, theirs = medians(rounds, lambda: project.run_trimtab(anew=False), lambda: project.run_dvc(anew=False))
    compare("Nothing to do", ours, theirs)


def hashing(make: Callable[[int], Project], rounds: int) -> None:
    project = make(1)
    project.fill(32, 64 << 20)
    ours, theirs = medians(rounds, lambda: project.run_trimtab(anew=True), lambda: project.run_dvc(anew=True))
    compare("First run on 2 GB in 32 files", ours, theirs)


def scaling(make: Callable[[int], Project], rounds: int) -> None:
    small, large = make(STEPS), make(STEPS)
    small.fill(FILES, 1024)
    large.fill(10 * FILES, 1024)
    first = medians(1, lambda: small.run_trimtab(anew=True), lambda: large.run_trimtab(anew=True))
    again = medians(rounds, lambda: small.run_trimtab(anew=False), lambda: large.run_trimtab(anew=False))
    for title, (few, many) in (("First run", first), ("Nothing to do", again)):
        ratios = f"{many.wall / few.wall:.1f} times the time ({many.cpu / few.cpu:.1f} by CPU)"
        print(f"{title}: {FILES} files {few}, {10 * FILES} files {many}: {ratios}", flush=True)


def main() -> None:
    parts = {"idle": idle, "hashing": hashing, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trimtab", default=str(Path(__file__).resolve().parents[1] / "build/release/bin/trimtab"))
    parser.add_argument("--dvc", default="dvc")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    for name in [args.only] if args.only else parts:
        with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder:

            def make(steps: int, parent: str = folder) -> Project:
                return Project(Path(tempfile.mkdtemp(dir=parent)), args.trimtab, args.dvc, steps)

            parts[name](make, args.rounds)


if __name__ == "__main__":
    main()
