"""Finds the `trimtab` program, and asks it questions."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

BAD_INPUT = 2
_UNKNOWN_END = -1
_RECORD_SEPARATOR = "\x1e"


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

    def __init__(self, words: list[str], env: dict[str, str], front_end: str = "python", **options: Any) -> None:
        """`front_end` is "python" or "tune". The program words its messages for that caller."""
        reader, writer = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        self._codes = open(reader, "rb", buffering=0)  # noqa: SIM115
        env = {**env, "TRIMTAB_EXIT_CODE_FD": str(writer), "TRIMTAB_FRONT_END": front_end}
        try:
            super().__init__(words, env=env, pass_fds=[writer], **options)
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


@dataclasses.dataclass(frozen=True)
class Message:
    """One line of the program's stderr. `kind` is "error", "warning" or "note", and `text` ends with a line break."""

    kind: str
    text: str

    @staticmethod
    def from_line(line: bytes) -> Message:
        """What is not one of the program's JSON records, such as a line of ssh's, is a note."""
        other, separator, record = line.decode(errors="replace").rpartition(_RECORD_SEPARATOR)
        with contextlib.suppress(ValueError, TypeError, KeyError):
            if separator:
                fields = json.loads(record)
                return Message(fields["kind"], other + fields["text"])
        return Message("note", other + record + "\n")


def failure(code: int, message: str) -> Exception:
    """The exception that stands for the program's exit code and its error message."""
    message = message.strip()
    return ValueError(message) if code == BAD_INPUT else RuntimeError(message or f"trimtab ended with code {code}")


def ask(*words: str) -> bytes:
    """What a command prints with --json."""
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with Process([program(), *words, "--json"], dict(os.environ), **pipes) as process:
        try:
            output, errors = process.communicate()
        finally:
            process.kill()  # after an interrupt
            code = process.exit_code()
    if code != 0 and not output:
        raise failure(code, "".join(Message.from_line(line).text for line in errors.split(b"\n")))
    return output
