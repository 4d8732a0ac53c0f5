"""Finds the `trimtab` program, and asks it questions."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

BAD_INPUT = 2
_UNKNOWN_END = -1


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


class Process(subprocess.Popen[bytes]):
    """A run of the program, which gives its exit code through a pipe.

    Where the caller ignores SIGCHLD, or collects all children itself, `subprocess` takes every end for a success.
    """

    def __init__(self, words: list[str], env: dict[str, str], **options: Any) -> None:
        reader, writer = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        self._codes = open(reader, "rb", buffering=0)  # noqa: SIM115
        try:
            super().__init__(words, env={**env, "TRIMTAB_EXIT_CODE_FD": str(writer)}, pass_fds=[writer], **options)
        except BaseException:
            self._codes.close()
            raise
        finally:
            os.close(writer)

    def exit_code(self) -> int:
        """Waits for the program's end. Call it once. The code is negative for a program that was killed."""
        with self._codes:
            waited = self.wait()
            told = self._codes.read(1)
        return told[0] if told else waited or _UNKNOWN_END


def failure(code: int, message: str) -> Exception:
    """The program's complaint, in the words of a Python call."""
    message = re.sub(r"^(trimtab: )?(-:\d+(:\d+)?: )?", "", message.strip(), flags=re.MULTILINE)
    for flag, argument in (("--accept-changes", "accept_changes=True"), ("--fresh", "fresh=True"), ("--dir", "dir=")):
        message = message.replace(flag, argument)
    return ValueError(message) if code == BAD_INPUT else RuntimeError(message or f"trimtab ended with code {code}")


def ask(*words: str) -> bytes:
    """What a command prints with --json."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with Process([program(), *words, "--json"], dict(os.environ), **pipes) as process:
        try:
            output, errors = process.communicate()
        finally:
            process.kill()  # after an interrupt
            code = process.exit_code()
    if code != 0 and not output:
        raise failure(code, errors.decode(errors="replace"))
    return output
