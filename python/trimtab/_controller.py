"""Runs `trimtab run` or `trimtab confirm` as a child of this process, and passes on what it says and an interrupt."""

from __future__ import annotations

import contextlib
import os
import selectors
import shutil
import signal
import subprocess
import sys
import tempfile

from trimtab import _binary
from trimtab._progress import Progress

_SECONDS_BETWEEN_LOOKS = 0.2
# A caller that is killed takes its controller along. The trials go on, and the next call finds the folder free.
_TIED_TO_CALLER = """
import ctypes, os, sys
ctypes.CDLL(None).prctl(1, 9)  # PR_SET_PDEATHSIG, SIGKILL
if os.getppid() == int(sys.argv[1]):
    os.execv(sys.argv[2], sys.argv[2:])
"""


def _environment(python: str) -> dict[str, str]:
    """The caller's, in which `python` names the caller's own interpreter. A kernel's is often not activated."""
    folder, found = os.path.dirname(sys.executable), shutil.which(python)
    # A card on which the caller itself holds memory is not busy, or the sweep would wait for its own end.
    env = {**os.environ, "TRIMTAB_CALLER_PID": str(os.getpid())}
    if found is not None and os.path.dirname(found) == folder:
        return env
    return {**env, "PATH": os.pathsep.join([folder, os.environ.get("PATH", os.defpath)])}


class Controller:
    """After `run`, `code` is the program's exit code and `error` says why it failed, if it did."""

    def __init__(self, progress: Progress, front_end: str = "python") -> None:
        self.code: int | None = None
        self.error = ""
        self._front_end = front_end
        self._progress = progress
        self._unfinished: dict[bool, bytes] = {False: b"", True: b""}

    def run(self, words: list[str], config: str = "", python: str = "python3") -> None:
        """An interrupt, or any other exception, ends the trials in good order before it is raised again."""
        with tempfile.TemporaryFile("w+", encoding="utf-8") as given:
            given.write(config)
            given.seek(0)
            # In a session of its own, or a terminal's Ctrl-C would reach it twice.
            process = _binary.Process(
                [sys.executable, "-ISc", _TIED_TO_CALLER, str(os.getpid()), _binary.program(), *words],
                stdin=given,
                stdout=subprocess.PIPE if self._progress.terminal is None else self._progress.terminal,
                stderr=subprocess.PIPE,
                env=_environment(python),
                front_end=self._front_end,
                start_new_session=True,
            )
        with process, selectors.DefaultSelector() as pipes:
            for pipe in filter(None, (process.stdout, process.stderr)):
                pipes.register(pipe, selectors.EVENT_READ, data=pipe is process.stderr)
            try:
                self._follow(process, pipes)
            except BaseException:
                process.send_signal(signal.SIGINT)
                with contextlib.suppress(Exception):
                    self._follow(process, pipes)
                raise
            finally:
                process.kill()  # after a second interrupt; the agent goes on ending the trials
                self.code = process.exit_code()

    def _follow(self, process: subprocess.Popen[bytes], pipes: selectors.BaseSelector) -> None:
        while pipes.get_map():
            had_ended = process.poll() is not None  # asked first, so that its last words are in the pipes by then
            ready = pipes.select(_SECONDS_BETWEEN_LOOKS)
            for key, _ in ready:
                if text := os.read(key.fd, 1 << 16):
                    self._take(text, is_error=key.data)
                else:
                    pipes.unregister(key.fileobj)
            if had_ended and not ready:  # a child of its, such as ssh, may keep a pipe open
                break
            self._progress.update()
        process.wait()
        self._progress.update(is_last=True)

    def _take(self, text: bytes, is_error: bool) -> None:
        *lines, self._unfinished[is_error] = (self._unfinished[is_error] + text).split(b"\n")
        for line in lines:
            if not is_error:
                self._progress.add(line.decode(errors="replace"))
            elif (message := _binary.Message.from_line(line)).kind == "error":
                self.error += message.text
            else:
                label = "warning: " if message.kind == "warning" else ""
                print(label + message.text, end="", file=sys.stderr, flush=True)
