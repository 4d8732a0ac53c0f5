"""Runs clang-tidy over every C++ file of the release build, or over the files named.

Library headers are precompiled once. A file that passed is not checked again until it, a header of the project that it
reaches, its flags, the configuration or clang-tidy changes.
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
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/release"
WORK = ROOT / "build/tidy"
TIDY = "clang-tidy-22"
CLANG = "clang++-22"
LANGUAGE = ["-std=c++20"]
INCLUDE_ROOTS = [ROOT / "src", ROOT / "tests/cpp"]


def compiled_files() -> dict[Path, list[str]]:
    """The project's own files, each with the flags that decide what its text means."""
    files = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        if any(file.is_relative_to(root) for root in INCLUDE_ROOTS):
            words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
            files[file] = [word for word in words if word.startswith(("-I", "-isystem", "-D")) and word != "-DNDEBUG"]
    return files


@functools.cache
def included_by(file: Path) -> list[Path]:
    names = re.findall(r'^\s*#\s*include\s*"([^"]+)"', file.read_text(), re.MULTILINE)
    return [root / name for name in names for root in [file.parent, *INCLUDE_ROOTS] if (root / name).is_file()]


def stamp_of(file: Path, settings: str) -> Path:
    reached = [file]
    for source in reached:
        reached.extend(header for header in included_by(source) if header not in reached)
    return WORK / hashlib.sha256(repr([settings, file, *(path.read_bytes() for path in reached)]).encode()).hexdigest()


def precompile(name: str, *extra: str) -> Path:
    output = WORK / f"{name}.pch"
    header = ROOT / "cmake/precompiled.h"
    command = [CLANG, *LANGUAGE, *extra, "-fpch-instantiate-templates", "-xc++-header", str(header), "-o", str(output)]
    subprocess.run(command, check=True)
    return output


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT], help="files or folders")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    chosen = [path.resolve() for path in arguments.paths]
    files = {file: flags for file, flags in compiled_files().items() if any(map(file.is_relative_to, chosen))}
    if not files:
        parser.error("the release build compiles no such file")
    version = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    settings = version + (ROOT / ".clang-tidy").read_text() + Path(__file__).read_text()
    stamps = {file: stamp_of(file, settings + repr(flags)) for file, flags in files.items()}
    # Largest first, so that no core is left with a long file at the end.
    pending = sorted((file for file in files if not stamps[file].exists()), key=lambda file: -file.stat().st_size)

    failures = 0
    if pending:
        WORK.mkdir(parents=True, exist_ok=True)
        for_sources, for_tests = precompile("sources"), precompile("tests", "-include", "gtest/gtest.h")

        def passes(file: Path) -> bool:
            header = for_tests if file.is_relative_to(ROOT / "tests") else for_sources
            command = [TIDY, "--quiet", str(file), "--", *LANGUAGE, *files[file], "-include-pch", str(header)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode == 0:
                stamps[file].touch()
            else:
                print(done.stdout or done.stderr, flush=True)
            return done.returncode == 0

        with ThreadPoolExecutor(arguments.jobs) as pool:
            failures = sum(not passed for passed in pool.map(passes, pending))
    print(f"clang-tidy: {len(pending)} files checked, {len(files) - len(pending)} unchanged, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
