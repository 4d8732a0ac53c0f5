"""Stands in for `nni` where that is not installed: its trial functions, and what a tuner's or assessor's file imports.

The agent puts it on the PYTHONPATH of a sweep with `metrics: {nni: true}`. That comes before site-packages, so it
first looks for the real package, and gives way to it.
"""

from __future__ import annotations

import enum
import importlib.util
import json
import os
import sys
import types
from typing import Any

_record: dict[str, Any] | None = None
_has_asked = False
_sequence = 0


def get_next_parameter() -> Any:
    global _record, _has_asked
    if "NNI_SYS_DIR" not in os.environ:
        _record = {"parameter_id": None, "parameters": {}}
    elif _has_asked:
        return None
    else:
        with open(os.path.join(os.environ["NNI_SYS_DIR"], "parameter.cfg"), encoding="utf-8") as file:
            _record = json.load(file)
    _has_asked = True
    return get_current_parameter()


get_next_parameters = get_next_parameter


def get_current_parameter(tag: str | None = None) -> Any:
    if _record is None:
        return None
    return _record["parameters"] if tag is None else _record["parameters"][tag]


def get_experiment_id() -> str:
    return os.environ.get("NNI_EXP_ID", "STANDALONE")


def get_trial_id() -> str:
    return os.environ.get("NNI_TRIAL_JOB_ID", "STANDALONE")


def get_sequence_id() -> int:
    return int(os.environ.get("NNI_TRIAL_SEQ_ID", "0"))


def _send(kind: str, sequence: int, metric: object) -> None:
    value = json.dumps(metric, default=lambda other: other.tolist() if hasattr(other, "tolist") else repr(other))
    if "NNI_SYS_DIR" not in os.environ:
        print(f"{kind} result: {value}", file=sys.stderr)
        return
    record = {"parameter_id": get_sequence_id(), "trial_job_id": get_trial_id(), "type": kind, "sequence": sequence}
    line = json.dumps({**record, "value": value}).encode() + b"\n"
    with open(os.path.join(os.environ["NNI_SYS_DIR"], ".nni", "metrics"), "ab", buffering=0) as file:
        file.write(b"ME%06d%b" % (len(line), line))


def overwrite_intermediate_seq(value: int) -> None:
    global _sequence
    _sequence = value


def report_intermediate_result(metric: object) -> None:
    global _sequence
    _send("PERIODICAL", _sequence, metric)
    _sequence += 1


def report_final_result(metric: object) -> None:
    _send("FINAL", 0, metric)


def merge_parameter(base: Any, overrides: dict[str, Any] | None) -> Any:
    """Lays the parameters over a dict or an argparse namespace, which must have each name with a fitting type."""
    known = base if isinstance(base, dict) else vars(base)
    for name, value in (overrides or {}).items():
        if name not in known:
            raise ValueError(f"the parameter '{name}' is not among those that it is to be merged into")
        widens = isinstance(known[name], float) and isinstance(value, int)
        if not (widens or known[name] is None or isinstance(value, type(known[name]))):
            raise ValueError(f"the parameter '{name}' must be of type {type(known[name]).__name__} (found {value!r})")
        known[name] = float(value) if widens else value
    return base


def extract_scalar_reward(value: Any, scalar_key: str = "default") -> Any:
    return value[scalar_key] if isinstance(value, dict) else value


def extract_scalar_history(history: list[Any], scalar_key: str = "default") -> list[Any]:
    return [extract_scalar_reward(value, scalar_key) for value in history]


class NoMoreTrialError(Exception):
    """A tuner has nothing to suggest."""


class OptimizeMode(enum.Enum):
    Minimize = "minimize"
    Maximize = "maximize"


class AssessResult(enum.Enum):
    Good = True
    Bad = False


class Recoverable:
    """What tuners and assessors share."""

    def get_checkpoint_path(self) -> str | None:
        return os.environ.get("NNI_CHECKPOINT_DIRECTORY")


class Tuner(Recoverable):
    """The base of a user's tuner, with the methods that one need not have, but may call through super()."""

    def accept_customized_trials(self, accept: bool = True) -> None:
        pass

    def trial_end(self, parameter_id: int, success: bool, **kwargs: object) -> None:
        pass

    def import_data(self, data: list[Any]) -> None:
        pass


class Assessor(Recoverable):
    """The base of a user's assessor."""

    def trial_end(self, trial_job_id: str, success: bool) -> None:
        pass


class ClassArgsValidator:
    """The base of a check that trimtab does not call."""


def _is_installed() -> bool:
    """Looks for the real package, and leaves this file's folder last in sys.path, where child processes find it."""
    if "__file__" not in globals():
        return False
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    own = sys.modules.pop(__name__)
    found = importlib.util.find_spec(__name__)
    if found is not None and found.origin is not None:  # a mere folder of that name has no origin
        return True
    sys.modules[__name__] = own
    sys.path.append(here)
    return False


def _add_submodule(name: str, members: str) -> None:
    module = globals()[name] = sys.modules[f"{__name__}.{name}"] = types.ModuleType(f"{__name__}.{name}")
    vars(module).update({member: globals()[member] for member in members.split()})


if _is_installed():
    importlib.import_module(__name__)
else:
    __version__ = "3.0+trimtab"
    __path__: list[str] = []
    _add_submodule("trial", " ".join(name for name in globals() if name.startswith(("get_", "report_", "overwrite_"))))
    _add_submodule(
        "utils", "merge_parameter extract_scalar_reward extract_scalar_history OptimizeMode ClassArgsValidator"
    )
    _add_submodule("tuner", "Tuner")
    _add_submodule("assessor", "Assessor AssessResult")
