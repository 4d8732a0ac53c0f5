"""What a trial calls. The agent supplies this file where the package is not installed."""

from __future__ import annotations

import _thread
import json
import os
import sys

from ._agent_link import AgentLink
from ._parameters import load_parameters
from ._watched_params import watched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def _plain(value: Any) -> Any:
    """Turns numpy's, torch's and other libraries' numbers and arrays into Python's."""
    if hasattr(value, "tolist"):
        plain = value.tolist()
        while isinstance(plain, list) and len(plain) == 1:
            plain = plain[0]
        if type(plain) is not type(value):  # numpy's long double stays what it is
            return plain
    if hasattr(value, "keys"):
        return dict(value)
    if hasattr(value, "__float__"):
        return float(value)
    raise TypeError(f"trimtab.report takes numbers, text, and lists and dicts of them, not {type(value).__name__}")


_encode = json.JSONEncoder(separators=(",", ":"), default=_plain).encode


def _whole_step(step: Any) -> int:
    number = step if isinstance(step, (int, float, str)) else _plain(step)
    if isinstance(number, (int, float)) and number >= 0 and float(number).is_integer():
        return int(number)
    raise ValueError(f"trimtab.report: step must be a whole number from 0 up (found {step!r})")


def _remove(folder: str | None) -> None:
    if folder is not None:
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


class _Decisions:
    """Knows the steps at which the scheduler judges this trial."""

    def __init__(self, text: str, start: int) -> None:
        self._first, self._every, *self._listed = map(int, (text or "0 0").split())
        self.step = start  # the latest that was reported
        self._judged: set[str] | None = None  # the names reported at this step, if it is a decision step

    def awaits(self, step: int | None, metrics: Mapping[str, object]) -> bool:
        """A step's metrics may come in several reports, so each that brings a new name waits."""
        step = self.step + 1 if step is None else step
        if step > self.step:
            self._judged = set() if self._reached(self.step, step) else None
            self.step = step
        if self._judged is None or self._judged.issuperset(metrics):
            return False
        self._judged.update(metrics)
        return True

    def _reached(self, previous: int, step: int) -> bool:
        first, every = self._first, self._every
        if every > 0 and step >= first and (previous < first or (previous - first) // every < (step - first) // every):
            return True
        return bool(self._listed) and any(previous < listed <= step for listed in self._listed)


class _Session:
    """This process's part in a trial. It also serves a script that runs alone."""

    def __init__(self) -> None:
        env = os.environ
        self.lock = _thread.RLock()  # type: ignore[attr-defined, unused-ignore]  # a signal handler may report too
        self.counts = env.get("RANK", "0") in ("", "0")
        self.scratch = env.get("TRIMTAB_SCRATCH")
        self.saved: str | None = None  # a finished checkpoint, which the next report hands over
        self.abandoned: str | None = None  # one whose saving failed
        self._decisions = _Decisions(env.get("TRIMTAB_DECISIONS", ""), step())
        self._heeded = False
        path = env.get("TRIMTAB_METRICS")
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666) if path else None
        self._in_gang = "TRIMTAB_WORKER" in env
        attempt = env.get("TRIMTAB_WORKER") or f"{env.get('TRIMTAB_TRIAL_ID')}.{env.get('TRIMTAB_ATTEMPT')}"
        self._link = AgentLink(env["TRIMTAB_SOCKET"], attempt) if path and env.get("TRIMTAB_SOCKET") else None

    @property
    def last_step(self) -> int:
        return self._decisions.step

    def report(self, step: int | None, metrics: dict[str, Any]) -> None:
        if self._file is None or not self.counts:
            if self.counts:
                print("trimtab:", _encode(metrics if step is None else {"step": step, **metrics}), file=sys.stderr)
            _remove(self.saved)
            self.saved = None
            if self._in_gang and self._file is not None and self._link is not None and self._awaits(step, metrics):
                self._append(self._file, _encode({**metrics, "step": self._decisions.step, "_wait": True}))
                self._link.await_verdict()
            return
        waits = self._awaits(step, metrics)
        if step is not None:
            metrics["step"] = step
        if metrics.get("checkpoint") is not None:
            metrics["checkpoint"] = os.path.abspath(metrics["checkpoint"])
        elif self.saved is not None:
            metrics["checkpoint"] = self.saved
        if waits:
            metrics["_wait"] = True
        self._append(self._file, _encode(metrics))
        self.saved = None
        if waits and self._link is not None:
            self._link.await_verdict()

    def _awaits(self, step: int | None, metrics: dict[str, Any]) -> bool:
        is_judged = self._decisions.awaits(step, metrics)
        if not self._in_gang or self._link is None:
            return is_judged
        self._link.look_for_notice()
        return is_judged or self._link.holding

    def should_stop(self) -> bool:
        if self._link is None or self._file is None:
            return False
        self._link.look_for_notice()
        stopping = self._link.last_step is not None and self._decisions.step >= self._link.last_step
        if stopping and not self._heeded:
            self._heeded = True
            self._append(self._file, '{"_stopping":true}')
        return stopping

    def close(self) -> None:
        if self._link is not None:
            self._link.close()
        if self._file is not None:
            os.close(self._file)

    @staticmethod
    def _append(file: int, text: str) -> None:
        line = (text + "\n").encode()
        while line:  # one write, which other processes' cannot split, unless the disk is about to be full
            line = line[os.write(file, line) :]


_current: _Session | None = None
_creation_lock = _thread.allocate_lock()


def _session() -> _Session:
    global _current
    if _current is None:
        with _creation_lock:
            _current = _current or _Session()
    return _current


def _forget_parent() -> None:
    """A forked child gets a connection and locks of its own."""
    global _current, _creation_lock
    if _current is not None:
        _current.close()
    _current, _creation_lock = None, _thread.allocate_lock()


os.register_at_fork(after_in_child=_forget_parent)


def params(**defaults: Any) -> dict[str, Any]:
    """Returns this trial's parameters, laid over `defaults`. A script that runs alone gets the defaults."""
    path = os.environ.get("TRIMTAB_PARAMS")
    if not path:
        return defaults
    return watched({**defaults, **load_parameters(path)})


def report(values: Mapping[str, Any] | None = None, /, *, step: Any = None, exit: bool = True, **metrics: Any) -> None:
    """Reports metrics, given as keywords or in a dict, with the checkpoint saved since the last report.

    It returns at once, except at a step where the scheduler decides. When the trial is to stop it raises SystemExit;
    with `exit=False` it does not, and `should_stop()` tells. A script that runs alone prints the report to stderr.
    """
    if values is not None:
        if not hasattr(values, "keys"):
            raise TypeError("trimtab.report needs a name for each metric, as in report(loss=0.4)")
        metrics = {**values, **metrics}
        listed_step = metrics.pop("step", None)
        step = listed_step if step is None else step
    if step is not None and (type(step) is not int or step < 0):
        step = _whole_step(step)
    session = _session()
    with session.lock:
        session.report(step, metrics)
        if exit and session.should_stop():
            raise SystemExit(0)


def conclude(metrics: dict[str, Any]) -> None:
    """Reports what a function returned. It belongs to the step that was reported last, if there is one."""
    report({"step": _session().last_step or None, **metrics}, exit=False)


def should_stop() -> bool:
    """Returns whether this trial has been told to stop. It never waits."""
    session = _session()
    with session.lock:
        return session.should_stop()


class _Checkpoint:
    def __enter__(self) -> str:
        import tempfile

        session = _session()
        _remove(session.abandoned)
        if session.scratch:
            os.makedirs(session.scratch, exist_ok=True)
        self._folder = tempfile.mkdtemp(prefix="trimtab-checkpoint-", dir=session.scratch or None)
        if session.scratch:  # mkdtemp's mode would keep colleagues out of a shared experiment
            os.chmod(self._folder, os.stat(session.scratch).st_mode)
        return self._folder

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        session = _session()
        with session.lock:
            if not session.scratch:
                _remove(self._folder)
            elif error is not None:
                session.abandoned = self._folder  # it stays for now, so that the agent can see a disk that it filled
            else:
                _remove(session.saved)
                session.saved = self._folder


def checkpoint() -> _Checkpoint:
    """Gives an empty folder to save into: `with trimtab.checkpoint() as path: ...`.

    The next report commits it, unless the block raised. A script that runs alone gets a folder that is thrown away.
    """
    return _Checkpoint()


def restore() -> str | None:
    """Returns a private copy of the checkpoint to continue from, or None on a fresh start."""
    return os.environ.get("TRIMTAB_RESTORE") or None


def step() -> int:
    """Returns the step of the checkpoint to continue from, or 0 on a fresh start."""
    return int(os.environ.get("TRIMTAB_STEP") or 0)
