"""Writes a function into the file that trimtab.call reads."""

from __future__ import annotations

import hashlib
import inspect
import os
import pickle
import sys
import tempfile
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


def pack(function: Any, survey: Survey, folder: Path) -> tuple[Path, bool]:
    """Returns the file, and whether it is new. It is named by its content, so none that is in use is ever changed."""
    header = {
        "python": sys.version_info[:2],
        "path": _own_search_path(),
        "sources": survey.sources,
        # So that a host needs nothing but Python and the function's own imports.
        "modules": {name: inspect.getsource(sys.modules[name]) for name in ("cloudpickle", "cloudpickle.cloudpickle")},
    }
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as drafts, open(Path(drafts, "draft"), "w+b") as draft:
        pickle.dump(header, draft)
        Pickler(draft).dump((function, survey.definitions))
        draft.seek(0)
        digest = hashlib.sha256()
        while block := draft.read(1 << 20):
            digest.update(block)
        file = folder / f"{digest.hexdigest()[:16]}.pickle"
        is_new = not file.exists()
        os.replace(draft.name, file)
    return file, is_new
