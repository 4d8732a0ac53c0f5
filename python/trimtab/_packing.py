"""Writes a function into the file that trimtab.call reads."""

from __future__ import annotations

import ast
import binascii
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
    """The user's part of sys.path. What is near is relative too, to hold in a trial's working folder."""
    here = Path.cwd()
    folders = [Path(os.path.abspath(entry)) for entry in sys.path]
    own = [folder for folder in folders if folder.is_dir() and not is_installed(f"{folder}/")]
    # A folder such as / or /tmp is around everything, and makes nothing in it a part of the project.
    around = [here, *(above for above in here.parents[:2] if len(above.parts) > 2)][-1]
    near = [os.path.relpath(folder) for folder in own if folder.is_relative_to(around)]
    return near + [str(folder) for folder in own if not folder.is_relative_to(here)]


def _made_from_file(module: types.ModuleType, known: set[str]) -> dict[str, str | Path]:
    """The module's variables that hold an absolute path made from __file__, or from one of the `known` names."""
    try:
        tree = ast.parse("".join(linecache.getlines(vars(module).get("__file__") or "")))
    except SyntaxError:  # it has been edited since it was loaded
        tree = ast.parse("")
    names = {"__file__", *known}
    assignments = [node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.AnnAssign) and node.value]
    for node in sorted(assignments, key=lambda node: node.lineno):
        if any(getattr(part, "id", getattr(part, "attr", None)) in names for part in ast.walk(node)):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names.update(target.id for target in targets if isinstance(target, ast.Name))
    values = {name: vars(module).get(name) for name in sorted(names)}
    return {name: path for name, path in values.items() if isinstance(path, str | Path) and os.path.isabs(path)}


def _paths_beside_code() -> dict[str, str]:
    """The script's variables with a path made from its __file__ or a module's. A trial gets them in its own folder."""
    script = sys.modules["__main__"]
    known: set[str] = set()
    for module in list(sys.modules.values()):
        file = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
        if module is not script and isinstance(file, str) and file.endswith(".py") and not is_installed(file):
            paths = _made_from_file(module, set())
            known.update(name for name in paths if name not in vars(script))  # as in config.MODELS
            known.update(name for name, value in vars(script).items() if any(value is path for path in paths.values()))
    return {
        name: os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        for name, path in _made_from_file(script, known).items()
    }


def _encoded_source(module: str) -> bytes:
    """Not as text, since the words in a packed function decide which folders around the project belong to it."""
    return binascii.hexlify(inspect.getsource(sys.modules[module]).encode())


def pack(function: Any, survey: Survey, folder: Path) -> tuple[Path, bool]:
    """Returns the file, and whether it is new. It is named by its content, so none that is in use is ever changed."""
    header = {
        "python": sys.version_info[:2],
        "path": _own_search_path(),
        "sources": survey.sources,
        "beside_code": _paths_beside_code(),
        # So that a host needs nothing but Python and the function's own imports.
        "modules": {name: _encoded_source(name) for name in ("cloudpickle", "cloudpickle.cloudpickle")},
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
