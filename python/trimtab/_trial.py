"""What a trial calls. The agent supplies this file where the package is not installed."""

from __future__ import annotations

import _thread
import os
import sys

from ._agent_link import AgentLink
from ._parameters import load_parameters
from ._report_text import plain, report_text
from ._steps import Steps, has_value
from ._watched_params import watched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def _whole_step(step: Any) -> int:
    number = step if isinstance(step, (int, float, str)) else plain(step)
    if isinstance(number, (int, float)) and number >= 0 and float(number).is_integer():
        return int(number)
    raise ValueError(f"trimtab.report: step must be a whole number from 0 up (found {step!r})")


def _remove(folder: str | None) -> None:
    if folder is not None:
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


def _is_first_rank() -> bool:
    """Lightning's launchers set LOCAL_RANK and NODE_RANK in the processes that they start, and never RANK."""
    env = os.environ
    return all(env.get(name, "") in ("", "0") for name in ("RANK", "LOCAL_RANK", "NODE_RANK"))


class _Session:
    """This process's part in a trial. It also serves a script that runs alone."""

    def __init__(self) -> None:
        env = os.environ
        self.lock = _thread.RLock()  # type: ignore[attr-defined, unused-ignore]  # a signal handler may report too
        self.counts = _is_first_rank()
        self.scratch = env.get("TRIMTAB_SCRATCH")
        self.saved: str | None = None  # a finished checkpoint, which the next report hands over
        self.abandoned: str | None = None  # one whose saving failed
        self._objective = env.get("TRIMTAB_OBJECTIVE", "")
        self._steps = Steps(env.get("TRIMTAB_DECISIONS", ""), step())
        self._heeded = False
        path = env.get("TRIMTAB_METRICS")
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666) if path else None
        self._in_gang = "TRIMTAB_WORKER" in env
        attempt = env.get("TRIMTAB_WORKER") or f"{env.get('TRIMTAB_TRIAL_ID')}.{env.get('TRIMTAB_ATTEMPT')}"
        self._link = AgentLink(env["TRIMTAB_SOCKET"], attempt) if path and env.get("TRIMTAB_SOCKET") else None

    def report(self, step: int | None, metrics: dict[str, Any], *, final: bool = False) -> None:
        if metrics.get("checkpoint") is not None:
            metrics["checkpoint"] = os.path.abspath(metrics["checkpoint"])
        if self._file is None or not self.counts:
            self._discard(step, metrics, final)
            return
        if self.saved is not None and metrics.get("checkpoint") is None:
            metrics["checkpoint"] = self.saved
        waits = not final and self._awaits(step, metrics, metrics.get("checkpoint") is not None)
        if step is not None:
            metrics["step"] = step
        if _has_restored:
            metrics["_restored"] = True
        if final:
            metrics["_final"] = True
        elif waits:
            metrics["_wait"] = True
        elif step is not None:
            metrics["_done"] = True
        self._append(self._file, report_text(metrics, self._objective))
        self.saved = None
        if waits and self._link is not None:
            self._link.await_verdict()

    def _discard(self, step: int | None, metrics: dict[str, Any], final: bool) -> None:
        """A script that runs alone prints its report, and a gang's other workers wait where the first does."""
        if self.counts:
            text = report_text(metrics if step is None else {"step": step, **metrics}, self._objective)
            print("trimtab:", text, file=sys.stderr)
        saved, self.saved = self.saved, None
        _remove(saved)
        if final or not self._in_gang or self._file is None or self._link is None:
            return
        if self._awaits(step, metrics, saved is not None):
            waiting = {**metrics, "step": self._steps.furthest, "_wait": True}
            self._append(self._file, report_text(waiting, self._objective))
            self._link.await_verdict()

    def _awaits(self, step: int | None, metrics: dict[str, Any], saves: bool) -> bool:
        is_valued = has_value(metrics, self._objective) if self._objective else bool(metrics.keys() - {"checkpoint"})
        is_judged = self._steps.advance(step, has_objective=is_valued, saves=saves)
        if not self._in_gang or self._link is None:
            return is_judged
        self._link.look_for_notice()
        return is_judged or self._link.holding

    def should_stop(self) -> bool:
        if self._link is None or self._file is None:
            return False
        self._link.look_for_notice()
        stopping = self._link.last_step is not None and self._steps.furthest >= self._link.last_step
        if stopping and not self._heeded:
            self._heeded = True
            self._append(self._file, '{"_stopping":true}')
        return stopping

    def declare(self, line: str) -> None:
        if self._file is not None and self.counts:
            self._append(self._file, line)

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
_has_restored = False  # then steps that go back begin a pass, and do not repeat those before the checkpoint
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
    """Reports what a function returned. It is the trial's result, and no step of its curve."""
    named_step = metrics.pop("step", None)
    session = _session()
    with session.lock:
        session.report(None if named_step is None else _whole_step(named_step), metrics, final=True)


def declare(line: str) -> None:
    """Passes on what an objective has said of its trial, as a line of JSON."""
    session = _session()
    with session.lock:
        session.declare(line)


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
    global _has_restored
    folder = os.environ.get("TRIMTAB_RESTORE") or None
    _has_restored = folder is not None
    return folder


def step() -> int:
    """Returns the step of the checkpoint to continue from, or 0 on a fresh start."""
    return int(os.environ.get("TRIMTAB_STEP") or 0)
