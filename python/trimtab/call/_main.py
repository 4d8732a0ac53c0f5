"""Loads the function, and calls it: in a fork for each trial if the keeper offers that and it is safe, or else here."""

from __future__ import annotations

import faulthandler
import json
import os
import sys
import types

from .. import _trial
from . import _loading
from ._parent import Parent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_USAGE = "usage: python -m trimtab.call MODULE:FUNCTION | FILE.py:FUNCTION | --pickle FILE"
_CALL_VARIABLE = "TRIMTAB_CALL"
_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep


def main() -> None:
    # A launcher in the function, such as Lightning's, starts further ranks by running this module with no arguments.
    words = sys.argv[1:] or json.loads(os.environ.get(_CALL_VARIABLE, "[]"))
    os.environ[_CALL_VARIABLE] = json.dumps(words)
    del sys.argv[1:]  # the function's own argparse would trip over them
    if not (len(words) == 1 and ":" in words[0]) and not (len(words) == 2 and words[0] == "--pickle"):
        sys.exit(_USAGE)
    objectives = json.loads(os.environ.get("TRIMTAB_OBJECTIVES", '["value"]'))
    faulthandler.enable()  # a crash in compiled code then shows where the function was
    parent = Parent.if_offered()
    try:
        function = _loading.load_named(words[0]) if len(words) == 1 else _loading.load_pickled(words[1])
    except Exception as error:
        _show(error)
        sys.exit(1)
    call = _caller_of_objective(function, objectives) if os.environ.get("TRIMTAB_LEARNS_SPACE") else None
    takes_params = takes_argument(function)

    def trial() -> int:
        try:
            if call is not None and os.path.exists(os.path.join(os.environ["TRIMTAB_TRIAL_DIR"], "offer.json")):
                call()
            else:
                _report_outcome(function(_trial.params()) if takes_params else function(), objectives)
        except Exception as error:
            _show(error)
            return 1
        return 0

    if parent is not None:
        parent.serve(trial)
    sys.exit(trial())


def _caller_of_objective(function: Callable[..., Any], objectives: list[str]) -> Callable[[], None]:
    """For a sweep without a space. The import is made once, before any fork."""
    from . import _objective

    def call() -> None:
        trial = _objective.ObjectiveTrial(objectives)
        try:
            outcome = function(trial)
            if outcome is None and trial.intermediate_values and not _trial.should_stop():
                raise TypeError(
                    "the function returned None, and what it gave to trial.report is no final value: return one, or "
                    "raise TrialPruned to give the trial up"
                )
            _report_outcome(outcome, objectives, lambda: _objective.closing_metrics(trial))
        except Exception as error:
            if not _objective.is_pruning(error):
                raise
            _objective.end_as_pruned(trial, error)
        else:
            _objective.warn_of_unused_values(trial)

    return call


def takes_argument(function: Callable[..., Any]) -> bool:
    """A function without arguments can ask `trimtab.params` itself."""
    while hasattr(function, "__wrapped__") and _arity(function) == (0, True):
        function = function.__wrapped__
    return _arity(function) != (0, False)


def _arity(function: Callable[..., Any]) -> tuple[int, bool] | None:
    """How many arguments it names, and whether it takes any number more."""
    takes_any_number, takes_any_keyword = 0x04, 0x08
    if isinstance(function, types.MethodType) and (arity := _arity(function.__func__)):
        return max(arity[0] - 1, 0), arity[1]
    if not isinstance(function, types.FunctionType):
        return None
    code = function.__code__
    if code.co_flags & takes_any_number:
        return code.co_argcount, True
    # One with keywords alone must fail on the dict, or every trial would run with its defaults.
    return code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & takes_any_keyword), False


def _report_outcome(outcome: Any, objectives: list[str], further: Callable[[], dict[str, Any]] = dict) -> None:
    if isinstance(outcome, types.CoroutineType):
        import asyncio

        outcome = asyncio.run(outcome)
    if isinstance(outcome, types.GeneratorType):
        try:
            while True:
                _trial.report(_metrics_of(next(outcome), objectives))
        except StopIteration as end:
            outcome = end.value
        except SystemExit:
            outcome.close()
            raise
    if outcome is not None:
        _trial.conclude({**further(), **_metrics_of(outcome, objectives)})
    elif metrics := further():
        _trial.report(metrics, exit=False)


def _metrics_of(outcome: Any, objectives: list[str]) -> dict[str, Any]:
    if hasattr(outcome, "keys"):
        return dict(outcome)
    plain = outcome.tolist() if hasattr(outcome, "tolist") else outcome
    values = plain if isinstance(plain, (list, tuple)) else [plain]
    if not objectives:
        return {}
    if len(values) != len(objectives) or not all(hasattr(value, "__float__") for value in values):
        raise TypeError(
            f"the function must return a number for {' and for '.join(map(repr, objectives))}, a dict of metrics, "
            f"or None after reporting (found {outcome!r:.100})"
        )
    return dict(zip(objectives, values, strict=True))


def _show(error: BaseException) -> None:
    """Prints a traceback that begins in the user's own code."""
    import traceback

    frames = error.__traceback__
    while frames is not None:
        file = frames.tb_frame.f_code.co_filename
        if not file.startswith((_PACKAGE_FOLDER, "<frozen importlib")):
            break
        frames = frames.tb_next
    _loading.restore_sources()
    traceback.print_exception(type(error), error, frames)
