"""Finds the `trimtab` program, and asks it questions."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

BAD_INPUT = 2


@functools.cache
def program() -> str:
    """The one that was installed with this package, or else the one on the PATH."""
    package = Path(__file__).resolve().parent
    homes = [package.parent / "bin"]  # as `pip install --target` has it
    for scheme in (sysconfig.get_default_scheme(), "posix_user"):
        if package.is_relative_to(Path(sysconfig.get_path("platlib", scheme)).resolve()):
            homes.append(Path(sysconfig.get_path("scripts", scheme)))
    found = shutil.which("trimtab", path=os.pathsep.join([*map(str, homes), os.environ.get("PATH", "")]))
    if found is None:
        raise FileNotFoundError("the trimtab program is neither beside its Python package nor on the PATH")
    return os.path.abspath(found)


def failure(code: int, message: str) -> Exception:
    """The program's complaint, in the words of a Python call."""
    message = re.sub(r"^(trimtab: )?(-:\d+(:\d+)?: )?", "", message.strip(), flags=re.MULTILINE)
    for flag, argument in (("--accept-changes", "accept_changes=True"), ("--fresh", "fresh=True"), ("--dir", "dir=")):
        message = message.replace(flag, argument)
    return ValueError(message) if code == BAD_INPUT else RuntimeError(message or f"trimtab ended with code {code}")


def ask(*words: str) -> bytes:
    """What a command prints with --json."""
    done = subprocess.run([program(), *words, "--json"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode != 0 and not done.stdout:
        raise failure(done.returncode, done.stderr.decode(errors="replace"))
    return done.stdout
