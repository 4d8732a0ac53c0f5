"""The trial that a function gets in a sweep without a space. It has the interface of Optuna's."""

from __future__ import annotations

import datetime
import json
import math
import os
import re
import sys
import warnings

from .. import _trial
from .._parameters import load_parameters
from ._optuna_study import StorageView, StudyView, distribution_of
from ._ranges import Choices, Numbers, lost_types, storable, uniform_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, NoReturn, TypeVar

    _Choice = TypeVar("_Choice")

_CONSTRAINT_PREFIX = "constraints."
_LONGEST_ATTRIBUTE = 1 << 16
_LONGEST_DECLARATION = 2 << 20  # the agent reads no longer line whole


class TrialPruned(Exception):
    """Raised by an objective to give its trial up. `optuna.TrialPruned` does the same."""


def is_pruning(error: BaseException) -> bool:
    return isinstance(error, (TrialPruned, getattr(sys.modules.get("optuna.exceptions"), "TrialPruned", TrialPruned)))


def _declare(**parts: Any) -> None:
    for key in ("params", "ranges"):
        if lost := list(lost_types(parts.get(key))):
            parts[f"{key}_types"] = lost
    line = json.dumps({"_declared": parts}, separators=(",", ":"))
    if len(line) >= _LONGEST_DECLARATION:
        raise ValueError("the choices take over 2 MB to store; choose among their names or indices instead")
    _trial.declare(line)


class ObjectiveTrial:
    """Gives an objective its values as it asks for them, and takes its reports.

    The values follow from the trial's offer alone, so every attempt, run and worker of a trial gets the same.
    """

    def __init__(self, metrics: Sequence[str]) -> None:
        with open(os.path.join(os.environ["TRIMTAB_TRIAL_DIR"], "offer.json"), encoding="utf-8") as file:
            self._offer = json.load(file)
        self._metrics = metrics
        self._run_params = load_parameters(os.environ["TRIMTAB_PARAMS"])
        self._ranges: dict[str, Numbers | Choices] = {}
        self._params: dict[str, Any] = {}
        self._user_attrs: dict[str, Any] = {}
        self._constraints: dict[str, float] = {}
        self._has_warned_of_scheduler = False
        self.number: int = self._offer["trial"]
        self._trial_id = self.number
        self.datetime_start = datetime.datetime.now()
        self.intermediate_values: dict[int, float] = {}
        self.last_step: int | None = None
        self.storage = StorageView(self)
        self.study = StudyView(self._offer["sweep"], self._offer["goals"], self.storage)

    def suggest_float(self, name: str, low: float, high: float, step: float | None = None, log: bool = False) -> float:
        value: float = self._take(name, Numbers(name, float, low, high, step, log))
        return value

    def suggest_int(self, name: str, low: int, high: int, step: int = 1, log: bool = False) -> int:
        value: int = self._take(name, Numbers(name, int, low, high, step, log))
        return value

    def suggest_categorical(self, name: str, choices: Iterable[_Choice]) -> _Choice:
        value: _Choice = self._take(name, Choices(name, choices))
        return value

    def suggest_uniform(self, name: str, low: float, high: float) -> float:
        return self.suggest_float(name, low, high)

    def suggest_loguniform(self, name: str, low: float, high: float) -> float:
        return self.suggest_float(name, low, high, log=True)

    def suggest_discrete_uniform(self, name: str, low: float, high: float, q: float) -> float:
        return self.suggest_float(name, low, high, step=q)

    def report(self, value: float, step: int) -> None:
        """Reports the first objective. `step` counts from 0, and is stored as the number of steps done: one more."""
        try:
            value, step = float(value), int(step)
        except (TypeError, ValueError):
            raise TypeError(f"report takes a number and a step (found {value!r:.100} and {step!r:.100})") from None
        if step < 0:
            raise ValueError(f"report takes a step from 0 up (found {step})")
        if step in self.intermediate_values:
            warnings.warn(f"the value is ignored, since step {step} has been reported", stacklevel=2)
            return
        self.intermediate_values[step] = value
        if self.last_step is not None and step < self.last_step:
            return
        if _trial.should_stop():  # the objective has not asked, or has not heeded the answer
            raise SystemExit(0)
        self.last_step = step
        _trial.report({**self._constraint_metrics(), self._metrics[0]: value}, step=step + 1, exit=False)

    def should_prune(self) -> bool:
        """Whether the scheduler or the user has told the trial to stop."""
        if self.number == 0 and not self._offer["has_scheduler"] and not self._has_warned_of_scheduler:
            self._has_warned_of_scheduler = True
            _declare(warning="the function asks should_prune(), but the sweep has no scheduler: `median` prunes")
        return _trial.should_stop()

    def set_user_attr(self, key: str, value: Any) -> None:
        self._user_attrs[key] = value
        stored = storable({key: value})
        if len(json.dumps(stored)) > _LONGEST_ATTRIBUTE:
            _declare(warning=f"the attribute {key!a:.80} is not stored, since it is over 64 KB long")
        else:
            _declare(attributes=stored)

    def set_constraint(self, key: str, value: float) -> None:
        """The trial cannot be the best unless the value is at most 0."""
        if math.isnan(value := float(value)):
            raise ValueError(f"the constraint {key!r} is NaN")
        if key in self._constraints:
            warnings.warn(f"the value is ignored, since the constraint {key!r} has been set", stacklevel=2)
        self._constraints.setdefault(key, value)

    def set_system_attr(self, key: str, value: Any) -> None:
        self.storage.set_trial_system_attr(self._trial_id, key, value)

    @property
    def params(self) -> dict[str, Any]:
        return dict(self._params)

    @property
    def distributions(self) -> dict[str, Any]:
        """Needs Optuna, whose objects these are."""
        return {name: distribution_of(asked) for name, asked in self._ranges.items()}

    @property
    def user_attrs(self) -> dict[str, Any]:
        return dict(self._user_attrs)

    @property
    def system_attrs(self) -> dict[str, Any]:
        return self.storage.get_trial_system_attrs(self._trial_id)

    @property
    def constraints(self) -> dict[str, float]:
        return dict(self._constraints)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Libraries check that they were given one of Optuna's trials."""
        return getattr(sys.modules.get("optuna.trial"), "Trial", ObjectiveTrial)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return _blank_trial, (), vars(self)

    def __deepcopy__(self, memo: object) -> ObjectiveTrial:
        """A callback that is copied with its estimator must go on reporting to this trial."""
        return self

    def __getitem__(self, name: str) -> NoReturn:
        raise TypeError(
            f"the sweep has no space, so the function gets a trial and no dict: give the space, or ask for the value "
            f"as in trial.suggest_float({name!r}, low, high)"
        )

    def __repr__(self) -> str:
        return f"ObjectiveTrial(number={self.number}, params={self._params!r})"

    def _suggest(self, name: str, distribution: Any) -> Any:
        """How libraries ask with one of Optuna's distributions."""
        if hasattr(distribution, "choices"):
            return self.suggest_categorical(name, distribution.choices)
        kind = int if isinstance(distribution.low, int) else float
        return self._take(
            name, Numbers(name, kind, distribution.low, distribution.high, distribution.step, distribution.log)
        )

    def _take(self, name: str, asked: Numbers | Choices) -> Any:
        if not isinstance(name, str) or not name or storable(name) != name:
            raise ValueError(f"a parameter's name must be a text (found {name!r:.100})")
        if name in self._params:
            first = self._ranges[name]
            return self._fitted(name, first.stored(self._params[name]), asked, "an earlier call in this trial gave")
        if name in self._run_params:
            value = self._fitted(name, storable(self._run_params[name]), asked, "this run of the trial has")
        else:
            value = self._offered(name, asked)
            _declare(params={name: asked.stored(value)}, ranges={name: asked.declaration()})
        self._params[name], self._ranges[name] = value, asked
        return value

    def _offered(self, name: str, asked: Numbers | Choices) -> Any:
        entry = self._offer["values"].get(name)
        if entry is not None and entry.get("given"):
            return self._fitted(name, entry["value"], asked, "the trial was given")
        if entry is not None:
            try:
                return asked.offered(entry)
            except LookupError:  # it comes from an earlier sweep, or from a range of another kind
                pass
        if not self._offer["may_draw"] and asked.at(0) != asked.at(1 - 1e-12):
            raise ValueError(f"'defaults' has no value for {name!r}, which the function asks for: give {asked}")
        if self._offer["centre"] and isinstance(asked, Numbers):
            return asked.at(0.5)
        return asked.at(uniform_from(f"{self._offer['seed']} {self.number} {name}"))

    @staticmethod
    def _fitted(name: str, value: Any, asked: Numbers | Choices, origin: str) -> Any:
        try:
            return asked.admit(value)
        except LookupError:
            raise ValueError(f"{origin} {name}={value!r:.100}, but the function asks for {asked}") from None

    def _constraint_metrics(self) -> dict[str, float]:
        """A metric's name in a constraint cannot hold the signs of a comparison, nor end in a space."""
        return {
            _CONSTRAINT_PREFIX + re.sub(r"[<>%]|[^!-~\w]", lambda sign: f"%{ord(sign[0]):02X}", str(key)): value
            for key, value in self._constraints.items()
        }


def _blank_trial() -> ObjectiveTrial:
    return object.__new__(ObjectiveTrial)


def closing_metrics(trial: ObjectiveTrial) -> dict[str, Any]:
    """The constraints, and the attributes that are numbers, so that tables, charts and `constraints` can use them."""
    reserved = {"step", "checkpoint", *trial._metrics}
    metrics = {
        key: value
        for key, value in storable(trial.user_attrs).items()
        if type(value) in (int, float) and key not in reserved and not key.startswith(("_", _CONSTRAINT_PREFIX))
    }
    return {**metrics, **trial._constraint_metrics()}


def warn_of_unused_values(trial: ObjectiveTrial) -> None:
    unused = [
        name for name, entry in trial._offer["values"].items() if entry.get("given") and name not in trial._params
    ]
    if unused:
        _declare(warning=f"the trial was given {', '.join(map(repr, unused))}, which the function never asked for")


def end_as_pruned(trial: ObjectiveTrial, error: BaseException) -> None:
    """A trial that was told to stop ends as it was told, which may also be a pause or an interruption."""
    if metrics := closing_metrics(trial):
        _trial.report(metrics, exit=False)
    if not _trial.should_stop():
        _declare(pruned="the function pruned the trial" + (f": {storable(str(error)):.300}" if str(error) else ""))


def with_constraints(
    objective: Callable[[Any], Any], constraints_of: Callable[[Any], Iterable[float]], trial: ObjectiveTrial
) -> Any:
    """Calls the objective, and then a function that gives the trial's constraints, as Optuna's samplers take one."""
    outcome = objective(trial)
    values = list(outcome) if isinstance(outcome, (list, tuple)) else [outcome]
    vars(trial).update(values=values, value=values[0])
    for index, value in enumerate(constraints_of(trial)):
        trial.set_constraint(str(index), value)
    return outcome
