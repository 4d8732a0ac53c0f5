"""Writes a function into the file that trimtab.call reads."""

from __future__ import annotations

import ast
import hashlib
import inspect
import linecache
import os
import pickle
import sys
import tempfile
import types
from pathlib import Path
from typing import Any

from trimtab._digests import Survey
from trimtab._pickler import Pickler
from trimtab.call._hazards import is_installed


def _own_search_path() -> list[str]:
    """The user's part of sys.path. What lies in the working directory is relative, to hold in a copy of it too."""
    here = Path.cwd()
    folders = [Path(os.path.abspath(entry)) for entry in sys.path]
    own = [folder for folder in folders if folder.is_dir() and not is_installed(f"{folder}/")]
    return [str(folder.relative_to(here) if folder.is_relative_to(here) else folder) for folder in own]


def _paths_beside_script() -> dict[str, str]:
    """The script's __file__, and its variables that hold a path made from that. A trial gets them in its own folder."""
    script = vars(sys.modules["__main__"])
    try:
        tree = ast.parse("".join(linecache.getlines(script.get("__file__") or "")))
    except SyntaxError:  # it has been edited since it started
        tree = ast.parse("")
    names = {"__file__"}
    assignments = [node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.AnnAssign) and node.value]
    for node in sorted(assignments, key=lambda node: node.lineno):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if any(isinstance(part, ast.Name) and part.id in names for part in ast.walk(node)):
            names.update(target.id for target in targets if isinstance(target, ast.Name))
    paths = {name: script.get(name) for name in sorted(names)}
    return {
        name: os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        for name, path in paths.items()
        if isinstance(path, str | Path) and os.path.isabs(path)
    }


def pack(function: Any, survey: Survey, folder: Path) -> tuple[Path, bool]:
    """Returns the file, and whether it is new. It is named by its content, so none that is in use is ever changed."""
    header = {
        "python": sys.version_info[:2],
        "path": _own_search_path(),
        "sources": survey.sources,
        "beside_script": _paths_beside_script(),
        # So that a host needs nothing but Python and the function's own imports.
        "modules": {name: inspect.getsource(sys.modules[name]) for name in ("cloudpickle", "cloudpickle.cloudpickle")},
    }
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as drafts, open(Path(drafts, "draft"), "w+b") as draft:
        pickle.dump(header, draft)
        # All of the script's functions share their variables after unpickling, and this one leads to them.
        handle = types.FunctionType((lambda: None).__code__, vars(sys.modules["__main__"]))
        Pickler(draft).dump((function, survey.definitions, handle))
        draft.seek(0)
        digest = hashlib.sha256()
        while block := draft.read(1 << 20):
            digest.update(block)
        file = folder / f"{digest.hexdigest()[:16]}.pickle"
        is_new = not file.exists()
        os.replace(draft.name, file)
    return file, is_new
