"""Works out how a job starts this program again, and packs what the job must know."""

from __future__ import annotations

import dataclasses
import hashlib
import io
import json
import os
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._names import PLAN_FILE

_OPTIONS_WITH_VALUES = ("-W", "-X")


@dataclasses.dataclass(frozen=True)
class Program:
    start_folder: str  # relative to the current one, which the program may have changed to
    options: list[str]  # the interpreter's
    entry: list[str]  # the script, or "-m" and the module
    arguments: list[str]

    @staticmethod
    def running() -> Program:
        """It goes by the original command line, since the program will again make its own changes to `sys.argv`."""
        main, words = sys.modules["__main__"], sys.orig_argv[1:]
        options: list[str] = []
        while words and words[0].startswith("-") and words[0][:2] not in ("-", "-m", "-c"):
            count = 2 if words[0] in _OPTIONS_WITH_VALUES else 1
            options, words = options + words[:count], words[count:]
        module = getattr(main.__spec__, "name", "").removesuffix(".__main__")
        if module and module != "__main__" and "IPython" not in module and "ipykernel" not in module:
            for index, word in enumerate(words):
                if word.removeprefix("-m").removesuffix(".__main__") == module:
                    return Program(".", options, ["-m", module], words[index + 1 :])
        file = getattr(main, "__file__", None) or ""
        for index, word in enumerate(words):  # a debugger's or a profiler's words come before the script
            if os.path.isfile(file) and os.path.basename(word) == os.path.basename(file):
                is_joined = not os.path.isabs(word) and file.endswith(f"/{word}")
                start = file.removesuffix(word) if is_joined else os.getcwd()
                # A relative path leads into the trial's own copy of the project.
                is_near = not os.path.isabs(word) or Path(file).resolve().is_relative_to(start)
                script = os.path.relpath(os.path.realpath(os.path.dirname(file)), start) if is_near else ""
                entry = os.path.normpath(os.path.join(script, os.path.basename(file))) if is_near else file
                return Program(os.path.relpath(start), options, [entry], words[index + 1 :])
        raise ValueError("each job starts the program anew, so run it as `python SCRIPT` or `python -m MODULE`")

    @property
    def plan(self) -> dict[str, Any]:
        return {"start_folder": self.start_folder, "words": [*self.options, *self.entry, *self.arguments]}


def pack(plan: Mapping[str, Any], folder: Path) -> Path:
    """An archive that Python can run, and import this plugin from. It is named by its content, and never changes."""
    home = Path(__file__).parent
    package = "/".join(home.parts[-2:])
    files = {
        f"{home.parent.name}/": b"",  # without its own entry, a namespace package is not found
        **{f"{package}/{file.name}": file.read_bytes() for file in sorted(home.glob("*.py"))},
        "__main__.py": (home / "_start.py").read_bytes(),
        PLAN_FILE: json.dumps(plan).encode(),
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    file = folder / f"{hashlib.sha256(content.getvalue()).hexdigest()[:16]}.zip"
    if not file.exists():
        write_whole(file, content.getvalue())
    return file


def write_whole(file: Path, content: bytes) -> None:
    """A crash leaves the old file or the new one."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    with draft.open("wb") as output:
        output.write(content)
        output.flush()
        os.fsync(output.fileno())
    draft.replace(file)
