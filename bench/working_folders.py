"""Measures what a large project adds to each trial, in starts of Python, and how much of it is copied.

python bench/working_folders.py [--trimtab PATH] [--rounds N] [--trials N] [--without-overlays]

The project has 500 source files, 50,000 data files and a sparse file of 5 GB. Each trial imports a module, reads from
both kinds of data and writes a file. The project is made below the working directory.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TRAIN = """
import os, sys
if os.path.exists("data"):
    import package0.module0
    open("data/class7/123.txt").read(), open("data.bin", "rb").read(4096)
open("model.txt", "w").write("weights")
if sys.argv[1:]:
    print("kilobytes", os.popen(f"du -sxk {sys.argv[1]}").read().split()[0])
print("loss 1")
"""
FORBID_MOUNTS = ["unshare", "-Ur", "sh", "-c", 'echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"', "sh"]


def fill(project: Path) -> None:
    for top, name, folders, count in (("", "package", 25, 20), ("data", "class", 50, 1000)):
        for number in range(folders):
            folder = project / top / f"{name}{number}"
            folder.mkdir(parents=True)
            for file in range(count):
                (folder / (f"{file}.txt" if top else f"module{file}.py")).write_text("VALUE = 1\n" * 200)
    with open(project / "data.bin", "wb") as large:
        large.truncate(5 << 30)


def sweep(program: list[str], project: Path, trials: int, *arguments: str) -> tuple[float, dict[str, float]]:
    """The milliseconds for each trial, with the start and end of the run shared out; and the best trial's metrics."""
    config = {
        "command": [sys.executable, "train.py", *arguments],
        "objective": {"metric": "loss", "goal": "minimize"},
        "metrics": {"patterns": {name: rf"{name} (\d+)" for name in ("loss", "kilobytes")}},
        "space": {"x": {"type": "float", "low": 0, "high": 1}},
        "search": "random",
        "limits": {"trials": trials},
    }
    (project / "sweep.json").write_text(json.dumps(config))
    subprocess.run(["rm", "-rf", project / ".trimtab"], check=True)
    began = time.perf_counter()
    done = subprocess.run([*program, "run", project / "sweep.json", "--json"], capture_output=True, check=True)
    milliseconds = 1000 * (time.perf_counter() - began) / trials
    status = json.loads(done.stdout)
    if status["counts"]["succeeded"] != trials:
        raise RuntimeError(f"not every trial succeeded: {status['counts']}")
    return milliseconds, status["best"]["metrics"]


def python_start_ms() -> float:
    count, began = 50, time.perf_counter()
    for _ in range(count):
        subprocess.run([sys.executable, "-c", "pass"], check=True)
    return 1000 * (time.perf_counter() - began) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trimtab", default=Path(__file__).resolve().parents[1] / "build/release/bin/trimtab")
    parser.add_argument("--rounds", type=int, default=5, help="each figure is the median of this many")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--without-overlays", action="store_true", help="as on NFS, or in most containers")
    options = parser.parse_args()
    program = [*(FORBID_MOUNTS if options.without_overlays else []), str(options.trimtab)]

    with tempfile.TemporaryDirectory(dir=".", prefix="working-folders-") as folder:
        empty, large = (Path(folder).resolve() / name for name in ("one", "two"))
        for project in (empty, large):
            project.mkdir()
            (project / "train.py").write_text(TRAIN)
        fill(large)
        rounds = [
            (sweep(program, empty, options.trials)[0], sweep(program, large, options.trials)[0], python_start_ms())
            for _ in range(options.rounds)
        ]
        kilobytes = sweep(program, large, 1, str(large / ".trimtab"))[1]["kilobytes"]
    in_empty, in_large, start = (statistics.median(side) for side in zip(*rounds, strict=True))
    starts = statistics.median((more - less) / python for less, more, python in rounds)
    print(f"A trial takes {in_empty:.1f} ms in an empty folder and {in_large:.1f} ms in the large project.")
    print(f"That is {starts:.1f} starts of Python more, at {start:.1f} ms each.")
    print(f"While a trial runs, the state folder takes {kilobytes / 1024:.1f} MB.")


if __name__ == "__main__":
    main()
