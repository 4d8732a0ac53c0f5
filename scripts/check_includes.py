"""Checks that each folder of src/ includes only what its layer may use, and names no other tool unless it may."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

BASE = ["core/", "os/"]
FILES = [*BASE, "store/", "project/"]
ENGINE = ["search/", "schedule/", "engine/"]
CONFIG = ["document/", "command/", "config/"]
BELOW_SESSION = [*FILES, *ENGINE, *CONFIG, "dialects/", "exchange/", "executors/", "fleet/", "controller/"]
BELOW_FRONT_ENDS = [*BELOW_SESSION, "agent/", "http/", "views/", "session/", "pipeline/"]

# The beginnings of the paths that a folder may include, besides its own.
MAY_USE = {
    "core": [],
    "os": [],
    "data": [],
    "search": ["core/"],
    "verdict": ["core/", "search/"],
    "schedule": ["core/", "search/models/", "search/option_schemas.h"],
    "engine": ["core/", "search/", "schedule/"],
    "http": BASE,
    "store": BASE,
    "project": [*BASE, "store/"],
    "shipping": [*BASE, "store/"],
    "document": BASE,
    "command": [*BASE, "document/"],
    "config": [*BASE, "document/", "command/"],
    "dialects": [*BASE, *CONFIG],
    "agent": [
        *BASE,
        "http/",
        "project/",
        "shipping/remote_home.h",
        "store/content_hash.h",
        "store/ownership.h",
        "store/unknown_attempts.h",
    ],
    "executors": [*BASE, "agent/protocol/", "agent/host.h"],
    "fleet": [*FILES, "shipping/", "command/", "agent/protocol/", "executors/"],
    "controller": [*BASE, "store/", "engine/", "executors/", "fleet/"],
    "user_algorithms": [*BASE, *ENGINE, "store/", "dialects/", "agent/reporting/"],
    "views": [*BASE, *ENGINE, "verdict/", "store/", "command/", "executors/agent_watch.h", "executors/attempt_fate.h"],
    "exchange": [*BASE, *CONFIG, "store/", "dialects/", "views/"],
    "session": [*BELOW_SESSION, "verdict/", "user_algorithms/"],
    "doctor": [*BELOW_SESSION, "session/"],
    "pipeline": [
        *BASE,
        *CONFIG,
        "store/",
        "engine/",
        "verdict/",
        "executors/executor.h",
        "controller/inbox.h",
        "session/",
    ],
    "server": BELOW_FRONT_ENDS,
    "cli": [*BELOW_FRONT_ENDS, "verdict/digits.h", "doctor/", "server/"],
    "python": [*BASE, "search/", "data/", "config/", "session/"],
}

OTHER_TOOLS = re.compile(r"(?<![A-Za-z])(nni|NNI)|Nni|(?i:azure|optuna|mlflow|wandb|ludwig)")
# The beginnings of the paths that may name another tool. The command line must, since users type those names.
MAY_NAME_TOOLS = (
    "dialects/",
    "exchange/",
    "agent/reporting/",
    "server/nni/",
    "user_algorithms/nni_",
    "core/protocols.cpp",
    "cli/nnictl/",
    "cli/around_trials.cpp",
    "cli/commands.cpp",
    "cli/main.cpp",
    "cli/run_command.cpp",
    "cli/serving.cpp",
    "cli/steering_commands.cpp",
)

WITHOUT_IO = {"core", "search", "verdict", "schedule", "engine", "data"}
IO_HEADERS = ("sys/", "unistd.h", "fcntl.h", "fstream", "iostream", "filesystem", "chrono", "ctime", "sqlite3.h")
# Each costs seconds in every file that reaches it.
HEAVY_HEADERS = ("boost/", "nlohmann/json.hpp", "re2/", "regex")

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
                tool = OTHER_TOOLS.search(line)
                if tool and not file.relative_to(source).as_posix().startswith(MAY_NAME_TOOLS):
                    yield f"{file}:{number}: names {tool[0]}, but this folder may know another tool only by its traits"


def main() -> int:
    found = list(problems(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1] / "src"))
    print("\n".join(found) or "Every include keeps to its layer.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
