"""Runs clang-tidy over the batches of `cmake --preset lint`: all, or those that hold the files and folders named.

A batch that passed is not checked again until one of its files, a header of the project that they reach, their flags,
the configuration or clang-tidy changes.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/lint"
PASSED = BUILD / "passed"
CONFIG = ROOT / ".clang-tidy"
TIDY = "clang-tidy-22"
OWN_FOLDERS = [ROOT / "src", ROOT / "tests/cpp", ROOT / "bench"]


@functools.cache
def included_by(file: Path) -> list[Path]:
    names = re.findall(r'^\s*#\s*include\s*"([^"]+)"', file.read_text(), re.MULTILINE)
    return [root / name for name in names for root in [file.parent, *OWN_FOLDERS] if (root / name).is_file()]


@dataclass
class Batch:
    main: Path
    flags: list[str]

    @functools.cached_property
    def reached(self) -> list[Path]:
        files = [self.main]
        for file in files:
            for included in included_by(file):
                if included not in files:
                    files.append(included)
        return files

    def sources_within(self, folders: list[Path]) -> list[Path]:
        return [file for file in self.reached if file.suffix == ".cpp" and any(map(file.is_relative_to, folders))]

    def passes(self, settings: str) -> bool:
        ingredients = [settings, self.flags, *(file.read_bytes() for file in self.reached)]
        stamp = PASSED / hashlib.sha256(repr(ingredients).encode()).hexdigest()
        if stamp.exists():
            return True
        # A batch includes .cpp files on purpose.
        options = ["--quiet", f"--config-file={CONFIG}", "--checks=-bugprone-suspicious-include"]
        command = [TIDY, *options, str(self.main), "--", *self.flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            stamp.touch()
        else:
            print(done.stdout or done.stderr, flush=True)
        return done.returncode == 0


def read_batch(entry: dict[str, str]) -> Batch:
    """Keeps the flags that decide what the text means; the others are g++'s."""
    words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
    return Batch(Path(entry["file"]), [word for word in words if word.startswith(("-I", "-isystem", "-D", "-std="))])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=OWN_FOLDERS)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    configure = ["cmake", "--preset", "lint", f"-DPython_EXECUTABLE={sys.executable}"]
    subprocess.run(configure, cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
    chosen = [path.resolve() for path in arguments.paths]
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    # Embedded files become sources only in a build, and hold nothing but data.
    batches = [batch for batch in map(read_batch, entries) if batch.main.exists() and batch.sources_within(chosen)]
    if not batches:
        parser.error("the build compiles no such file")
    # Largest first, so that no core is left with a long batch at the end.
    batches.sort(key=lambda batch: -len(batch.sources_within(OWN_FOLDERS)))

    version = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    settings = version + CONFIG.read_text() + Path(__file__).read_text()
    PASSED.mkdir(exist_ok=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        failures = list(pool.map(lambda batch: batch.passes(settings), batches)).count(False)
    files = sum(len(batch.sources_within(OWN_FOLDERS)) for batch in batches)
    print(f"clang-tidy: {files} files in {len(batches)} batches, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
