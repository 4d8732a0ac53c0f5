"""Checks that each folder of src/ includes only what its layer may use."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

FILES = ["core/", "os/", "store/", "project/"]
BELOW_CONTROLLER = [*FILES, "search/", "schedule/", "engine/", "data/", "config/", "agent/"]
BELOW_FRONT_ENDS = [*BELOW_CONTROLLER, "executors/", "fleet/", "controller/", "pipeline/", "http/"]

# The beginnings of the paths that a folder may include, besides its own.
MAY_USE = {
    "core": [],
    "search": ["core/"],
    "schedule": ["core/", "search/models/"],
    "engine": ["core/", "search/", "schedule/"],
    "data": [],
    "os": [],
    "http": ["core/", "os/"],
    "store": ["core/", "os/"],
    "project": ["core/", "os/", "store/"],
    "config": ["core/", "os/"],
    "shipping": ["core/", "os/", "store/"],
    "agent": [
        "core/",
        "os/",
        "http/",
        "project/",
        "store/content_hash.h",
        "store/forgotten.h",
        "shipping/remote_home.h",
    ],
    # The agent's protocol: its messages, where it listens, and what it says of its host.
    "executors": ["core/", "os/", "agent/wire.h", "agent/home.h", "agent/host.h", "agent/reach.h"],
    "fleet": [*FILES, "shipping/", "config/", "agent/wire.h", "agent/home.h", "executors/"],
    "controller": [*BELOW_CONTROLLER, "executors/", "fleet/"],
    "pipeline": ["core/", "os/", "store/", "config/", "engine/", "executors/executor.h", "controller/"],
    "server": BELOW_FRONT_ENDS,
    "cli": [*BELOW_FRONT_ENDS, "server/"],
    "python": ["core/", "search/", "schedule/", "engine/", "data/", "os/", "store/", "config/"],
}

WITHOUT_IO = {"core", "search", "schedule", "engine", "data"}
IO_HEADERS = ("sys/", "unistd.h", "fcntl.h", "fstream", "iostream", "filesystem", "chrono", "ctime", "sqlite3.h")
# Each costs seconds in every file that reaches it.
HEAVY_HEADERS = ("boost/", "CLI/", "Eigen/", "nlohmann/json.hpp", "re2/", "regex")

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def objection(folder: str, in_header: bool, quoted: bool, target: str) -> str | None:
    if quoted or target.split("/")[0] in MAY_USE:
        if ".." in target or not target.startswith((f"{folder}/", *MAY_USE[folder])):
            return f"src/{folder} may use only {', '.join([f'{folder}/', *MAY_USE[folder]])}"
    elif folder in WITHOUT_IO and target.startswith(IO_HEADERS):
        return f"src/{folder} does no I/O and reads no clock"
    elif in_header and target.startswith(HEAVY_HEADERS):
        return "it is slow to compile, so it belongs in a .cpp file"
    return None


def problems(source: Path) -> Iterator[str]:
    for folder in sorted(path for path in source.iterdir() if path.is_dir()):
        if folder.name not in MAY_USE:
            yield f"{folder}: add this folder to MAY_USE in scripts/check_includes.py"
            continue
        for file in sorted([*folder.rglob("*.h"), *folder.rglob("*.cpp")]):
            for number, line in enumerate(file.read_text().splitlines(), 1):
                found = INCLUDE.match(line)
                if found and (reason := objection(folder.name, file.suffix == ".h", found[1] == '"', found[2])):
                    yield f"{file}:{number}: includes {found[2]}, but {reason}"


def main() -> int:
    found = list(problems(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1] / "src"))
    print("\n".join(found) or "Every include keeps to its layer.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
