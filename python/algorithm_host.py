"""Runs a user's searcher or scheduler for the controller, which speaks to it in JSON lines on descriptor 3.

The binary carries this file, which needs the standard library only. docs/algorithms.md describes the protocol.
"""

from __future__ import annotations

import faulthandler
import importlib
import importlib.util
import inspect
import json
import linecache
import os
import queue
import re
import signal
import sys
import threading
import traceback
import types
from typing import TYPE_CHECKING, Any

CHANNEL, STACKS = 3, 4
HIDDEN_FILES = ("<trimtab>", "<frozen importlib", importlib.__file__)
LIVE = ("pending", "paused")
if TYPE_CHECKING:
    Message = dict[str, Any]


def overrides(instance: object, method: str) -> bool:
    """Whether the method is the user's, and not the empty one of NNI's base class."""
    owner = getattr(getattr(instance, method, None), "__qualname__", "Tuner.")
    return not (
        owner.startswith("Tuner.")
        and getattr(getattr(instance, method, None), "__module__", "nni") in ("nni", "nni.tuner")
    )


def as_reported(value: float, metrics: Message) -> Any:
    """What an NNI script reported: the number alone, or a dict with it as `default`."""
    if len(metrics) <= 1:
        return value
    numbers = {name: float(one) for name, one in metrics.items() if one in ("NaN", "Infinity", "-Infinity")}
    return {**metrics, **numbers, "default": value}


class TunerAdapter:
    """Makes a searcher of one of NNI's `Tuner`s."""

    def __init__(self, tuner: Any) -> None:
        self._tuner = tuner
        self._next_id = 0
        # Suggestions whose trials have not been seen yet: as the controller will tell of each, and as it was made.
        self._unclaimed: list[tuple[Any, tuple[int, Any]]] = []
        self._deferred: list[tuple[int, Any]] = []  # what the tuner handed over later, through st_callback
        self._own: dict[int, tuple[int, Any]] = {}  # the tuner's id and parameters, by unfinished trial
        self._to_replay: set[int] = set()

    def setup(self, sweep: Message) -> None:
        self._tuner.update_search_space(sweep["nni_space"])
        if overrides(self._tuner, "import_data"):
            self._next_id = max(sweep["suggested"], default=-1) + 1
        else:
            self._to_replay = set(sweep["suggested"])

    def _generate(self) -> tuple[int, Any] | None:
        if self._deferred:
            return self._deferred.pop(0)
        self._next_id += 1
        own_id = self._next_id - 1
        extras = {"st_callback": lambda *late: self._deferred.append(late)}
        try:
            if hasattr(self._tuner, "generate_multiple_parameters"):
                made = call(self._tuner.generate_multiple_parameters, [own_id], **extras)
            else:
                made = [call(self._tuner.generate_parameters, own_id, **extras)]
        except Exception as error:
            if type(error).__name__ != "NoMoreTrialError":
                raise
            made = []
        if made and made[0] is not None:
            return own_id, made[0]
        return self._deferred.pop(0) if self._deferred else None

    def suggest(self, trial_id: int) -> Any:
        made = self._generate()
        if made is None:
            return None
        self._unclaimed.append((as_told(made[1]), made))
        return made[1]

    def reject(self, params: Any, reason: str) -> None:
        own_id, _ = self._unclaimed.pop()[1]
        if hasattr(self._tuner, "trial_end"):
            call(self._tuner.trial_end, own_id, False)

    def observe(self, trial: Message) -> None:
        number, params = trial["id"], trial["params"]
        if number in self._to_replay:
            # A tuner that cannot import results is taken through its earlier suggestions again.
            self._to_replay.remove(number)
            if made := self._generate():
                self._own[number] = made if as_told(made[1]) == params else (made[0], params)
        elif number not in self._own:
            awaited = [told for told, _ in self._unclaimed]
            if params in awaited:
                self._own[number] = self._unclaimed.pop(awaited.index(params))[1]
        if trial["state"] in LIVE:
            return
        has_result = trial["state"] == "succeeded" and trial["value"] is not None
        value = as_reported(trial["value"], trial["metrics"]) if has_result else None
        if number in self._own:
            own_id, params = self._own.pop(number)
            if has_result:
                call(
                    self._tuner.receive_trial_result,
                    own_id,
                    params,
                    value,
                    customized=False,
                    trial_job_id=trial["nni_id"],
                )
            if hasattr(self._tuner, "trial_end"):
                call(self._tuner.trial_end, own_id, trial["state"] == "succeeded", trial_job_id=trial["nni_id"])
        elif has_result and overrides(self._tuner, "import_data"):
            self._tuner.import_data([{"parameter": params, "value": value}])
        elif has_result:
            print(f"trimtab: the tuner has no import_data, so it is not told the result of trial {number}", flush=True)


def call(method: Any, *arguments: object, **extras: object) -> Any:
    """Calls a tuner's method, with those of the keywords that NNI adds which it takes."""
    taken = inspect.signature(method).parameters
    if all(one.kind != one.VAR_KEYWORD for one in taken.values()):
        extras = {name: value for name, value in extras.items() if name in taken}
    return method(*arguments, **extras)


class AssessorAdapter:
    """Makes a scheduler of one of NNI's `Assessor`s."""

    def __init__(self, assessor: Any) -> None:
        self._assessor = assessor
        self._names: dict[int, str] = {}
        self._judged: set[int] = set()
        self._ended: dict[int, bool] = {}  # trials that ended before this process began

    def observe(self, trial: Message) -> None:
        self._names[trial["id"]] = trial["nni_id"]
        if trial["state"] in LIVE:
            return
        if trial["id"] in self._judged:
            self._end(trial["id"], trial["state"] == "succeeded")
        else:
            self._ended[trial["id"]] = trial["state"] == "succeeded"

    def _end(self, number: int, success: bool) -> None:
        if hasattr(self._assessor, "trial_end"):
            self._assessor.trial_end(self._names[number], success)

    def catch_up(self, curves: dict[int, list[tuple[int, float]]]) -> None:
        for number, success in self._ended.items():
            if curves.get(number):
                self._assessor.assess_trial(self._names[number], [value for _, value in curves[number]])
            self._end(number, success)
        self._ended.clear()

    def judge(self, trial_id: int, curve: list[tuple[int, float]]) -> bool:
        self._judged.add(trial_id)
        verdict = self._assessor.assess_trial(self._names[trial_id], [value for _, value in curve])
        verdict = getattr(verdict, "value", verdict)
        if verdict not in (True, False):
            raise TypeError(f"assess_trial must return AssessResult.Good or AssessResult.Bad (found {verdict!r})")
        return not verdict


def to_json(value: object) -> str:
    def plain(other: Any) -> Any:
        if hasattr(other, "tolist"):
            return other.tolist()
        raise TypeError(f"a parameter must be JSON's kind of value (found {other!r})")

    return json.dumps(value, default=plain)


def as_told(params: object) -> Any:
    """The parameters as they come back from the controller, with non-finite numbers as text."""
    return json.loads(to_json(params), parse_constant=str)


def describe(error: BaseException) -> str:
    """The error's traceback, without the frames of this file and of the import machinery."""
    whole = traceback.TracebackException.from_exception(error)
    part: traceback.TracebackException | None = whole
    while part is not None:
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(HIDDEN_FILES)]
        part = part.__cause__ or part.__context__
    text = "".join(whole.format())
    lacks_nni = isinstance(error, (ImportError, AttributeError)) and re.search(r"'nni[.']", str(error))
    if lacks_nni and not hasattr(sys.modules.get("nni"), "__file__"):
        text += f"nni is not installed for {sys.executable}, and trimtab's stand-in lacks this: pip install nni"
    return text


def supply_nni(source: str) -> None:
    found = importlib.util.find_spec("nni")
    if found is None or found.origin is None:
        module = sys.modules["nni"] = types.ModuleType("nni")
        exec(compile(source, "trimtab's stand-in for nni", "exec"), module.__dict__)


def load(start: Message) -> Any:
    sys.path[0] = start["path"]
    supply_nni(start.pop("nni_stand_in"))
    module, _, name = start["class"].partition(":")
    kind = getattr(importlib.import_module(module), name)
    native, foreign = ("suggest", "generate_parameters") if start["role"] == "search" else ("judge", "assess_trial")
    if hasattr(kind, foreign):
        os.makedirs(os.environ["NNI_CHECKPOINT_DIRECTORY"], exist_ok=True)
    algorithm = kind(**start["args"])
    if not hasattr(algorithm, native):
        if not hasattr(algorithm, foreign):
            raise TypeError(f"{start['class']} has neither {native}() nor NNI's {foreign}()")
        algorithm = TunerAdapter(algorithm) if start["role"] == "search" else AssessorAdapter(algorithm)
    if hasattr(algorithm, "setup"):
        algorithm.setup(start["sweep"])
    return algorithm


class Session:
    """The loaded algorithm, and the learning curves that the controller has reported to it."""

    def __init__(self, start: Message) -> None:
        self._algorithm = load(start)
        self._curves: dict[int, list[tuple[int, float]]] = {}
        self._last_suggestion: Message | None = None

    def answer(self, message: Message) -> Message | None:
        """Passes a message to the algorithm, and returns the reply if the message has one."""
        kind, trial = message["type"], message["trial"]
        if kind == "observe" and hasattr(self._algorithm, "observe"):
            trial["values"] = [float(value) for value in trial["values"]]
            self._algorithm.observe({**trial, "value": next(iter(trial["values"]), None)})
        elif kind == "report":
            curve = self._curves.setdefault(trial, [])
            while curve and curve[-1][0] >= message["step"]:
                curve.pop()
            value = float(message["value"])
            if isinstance(self._algorithm, AssessorAdapter):
                value = as_reported(value, message["metrics"])
            curve.append((message["step"], value))
        elif kind == "suggest":
            params = self._algorithm.suggest(trial)
            if params is not None and not isinstance(params, dict):
                raise TypeError(f"a suggestion must be a dict of parameters, or None (found {params!r})")
            self._last_suggestion = params
            return {"params": params}
        elif kind == "reject" and hasattr(self._algorithm, "reject"):
            self._algorithm.reject(self._last_suggestion, message["reason"])
        elif kind == "judge":
            if isinstance(self._algorithm, AssessorAdapter):
                self._algorithm.catch_up(self._curves)
            verdict = self._algorithm.judge(trial, list(self._curves.get(trial, [])))
            return {"stop": bool(verdict), "reason": verdict if isinstance(verdict, str) else ""}
        return None


def read_messages(inbox: queue.SimpleQueue[bytes]) -> None:
    """Ends this process and its children with the controller, even while the algorithm hangs."""
    try:
        with open(CHANNEL, "rb", closefd=False) as channel:
            for line in channel:
                inbox.put(line)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


def main() -> None:
    # Since Python 3.13 a traceback would show the text of `-c` as the source of what the user passes to exec.
    linecache.cache.pop("<string>", None)
    vars(linecache).get("_interactive_cache", {}).clear()
    faulthandler.enable(STACKS, all_threads=False)
    faulthandler.register(signal.SIGUSR1, STACKS, all_threads=False)
    for descriptor in (CHANNEL, STACKS):
        os.set_inheritable(descriptor, False)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])  # so that the stack shown is the main thread's
    threading.Thread(target=read_messages, args=(inbox,), daemon=True).start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])
    with open(CHANNEL, "w", buffering=1, closefd=False) as channel:
        try:
            session = Session(json.loads(inbox.get()))
            while True:
                if (reply := session.answer(json.loads(inbox.get()))) is not None:
                    channel.write(to_json(reply) + "\n")
        except BaseException as error:
            channel.write(to_json({"error": describe(error)}) + "\n")


if __name__ == "__main__":
    main()
