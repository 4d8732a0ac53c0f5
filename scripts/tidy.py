"""Runs clang-tidy over every C++ file of the release build, or over the files and folders named.

Most of clang-tidy's time goes into library headers, so the files of a target are checked as one, as the sanitize build
compiles them. A batch that passed is not checked again until one of its files, a header of the project that they reach,
their flags, the configuration or clang-tidy changes.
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
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONFIG = ROOT / ".clang-tidy"
WORK = ROOT / "build/tidy"
TIDY = "clang-tidy-22"
INCLUDE_ROOTS = [ROOT / "src", ROOT / "tests/cpp"]


@functools.cache
def included_by(file: Path) -> list[Path]:
    names = re.findall(r'^\s*#\s*include\s*"([^"]+)"', file.read_text(), re.MULTILINE)
    return [root / name for name in names for root in [file.parent, *INCLUDE_ROOTS] if (root / name).is_file()]


@dataclass
class Batch:
    flags: tuple[str, ...]
    files: list[Path]

    def stamp(self, settings: str) -> Path:
        reached = list(self.files)
        for source in reached:
            reached.extend(header for header in included_by(source) if header not in reached)
        ingredients = [settings, self.flags, self.files, *(path.read_bytes() for path in reached)]
        return WORK / hashlib.sha256(repr(ingredients).encode()).hexdigest()

    def passes(self, stamp: Path) -> bool:
        joined = stamp.with_suffix(".cpp")
        joined.write_text(
            "".join(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in self.files)
        )
        command = [TIDY, "--quiet", f"--config-file={CONFIG}", str(joined), "--", *self.flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        joined.unlink()
        if done.returncode == 0:
            stamp.touch()
        else:
            print(done.stdout or done.stderr, flush=True)
        return done.returncode == 0


def batches_under(chosen: list[Path]) -> list[Batch]:
    groups = defaultdict(list)
    for entry in json.loads((ROOT / "build/release/compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        if any(map(file.is_relative_to, INCLUDE_ROOTS)) and any(map(file.is_relative_to, chosen)):
            words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
            flags = tuple(word for word in words if word.startswith(("-I", "-isystem", "-D", "-std=")))
            target = words[words.index("-o") + 1].partition(".dir/")[0]
            # As in the sanitize build, a file with options of its own stays alone.
            options = tuple(word for word in words if word.startswith("-"))
            groups[target, options, flags].append(file)
    return [Batch(flags, sorted(files)) for (_, _, flags), files in groups.items()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT])
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    batches = batches_under([path.resolve() for path in arguments.paths])
    if not batches:
        parser.error("the release build compiles no such file")
    # Largest first, so that no core is left with a long batch at the end.
    batches.sort(key=lambda batch: -sum(file.stat().st_size for file in batch.files))
    version = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    settings = version + CONFIG.read_text() + Path(__file__).read_text()
    WORK.mkdir(parents=True, exist_ok=True)

    def check(batch: Batch) -> bool:
        stamp = batch.stamp(settings)
        return stamp.exists() or batch.passes(stamp)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        failures = list(pool.map(check, batches)).count(False)
    files = sum(len(batch.files) for batch in batches)
    print(f"clang-tidy: {files} files in {len(batches)} batches, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
