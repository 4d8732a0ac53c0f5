"""Sweeps from Python, on the same engine, store and executors as `trimtab run`."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from trimtab import _binary
from trimtab._arguments import goals_by_metric, is_named_like_a_gain, refuse_pairs
from trimtab._config_text import config_text
from trimtab._controller import Controller
from trimtab._progress import Progress, progress_for
from trimtab._sources import Source, source_entries
from trimtab.results import NoResult, Result

_NO_RESULT, _INTERRUPTED = 1, 130


def tune(
    fn: Callable[..., Any],
    space: Mapping[str, Any] | None = None,
    *,
    metric: str | None = None,
    goal: str | Sequence[str] | Mapping[str, str] | None = None,
    take: str = "last",
    passes: str | None = None,
    trials: int | None = None,
    concurrency: int | None = None,
    name: str | None = None,
    dir: str | os.PathLike[str] | None = None,
    learn_from: Source | Sequence[Source] = (),
    fresh: bool = False,
    retune: bool = False,
    accept_changes: bool = False,
    progress: bool = True,
    python: str | None = None,
    **keys: Any,
) -> Result:
    """Calls `fn(params)` for each trial, in a process of its own. The same call again continues.

    Args:
        fn: Returns its result, as a number or a dict of metrics, or calls `trimtab.report`.
        space: As in a sweep's file, or in NNI's form. Without one, `fn` gets a trial with Optuna's interface, and asks
            that for its values.
        metric: The name of the one to tune for; by default "value".
        goal: "minimize" or "maximize"; for several objectives a list of those, or a dict from metric to goal.
            By default "minimize", but a metric that is named like an accuracy or a reward needs one.
        take: Whether a trial's "last" or "best" reported value counts, or their "mean".
        passes: Where a trial's steps start over, as with folds: whether the "mean" of the passes counts, or the "last".
        trials: How many, over all calls. Like `concurrency`, it is short for that key of `limits`.
        name: By default the function's. The state is kept in .trimtab/NAME, or else in `dir`.
        learn_from: Earlier sweeps that guide the search: results, experiments' names or folders, or files of trials.
        fresh: Sets earlier results aside, and starts anew.
        retune: Sets them aside, and starts anew by learning from them.
        accept_changes: Keeps them, although the function or what it uses has changed.
        progress: False shows nothing but warnings.
        python: The interpreter on the trials' hosts. Its version must be this one's.
        keys: Any other key of a sweep's file, such as `search`, `scheduler`, `rules`, `repeat` or `defaults`.

    Raises:
        ValueError: The arguments are wrong, or there are results and the function has changed. Nothing was run.
        TypeError: Something that the function uses cannot be pickled.
        NoResult: No trial gave a result. The message has a trial's traceback.
        KeyboardInterrupt: After the trials have been ended in good order.
    """
    from trimtab._digests import Survey
    from trimtab._packing import pack

    _refuse_within_import()
    if not callable(fn):
        raise TypeError(f"tune takes the function first, and then the space (found {fn!r:.100})")
    _check_signature(fn)
    if taken := {"command", "function"} & set(keys):
        raise ValueError(f"tune runs its function, and takes no {taken.pop()!r}; trimtab.run takes a file that has one")
    for key in ("limits", "inputs"):
        if not isinstance(keys.get(key) or {}, Mapping):
            raise ValueError(f"{key!r} must be a dict (found {keys[key]!r:.100})")
    refuse_pairs(space)
    name = name or _name_of(fn)
    if space is None:
        fn, keys = _as_objective(fn, keys)
    state = _absolute(dir or os.path.join(".trimtab", name))
    python = python or _own_python()
    limits = {key: value for key, value in (("trials", trials), ("concurrency", concurrency)) if value is not None}
    config = {
        "name": name,
        "command": [python, "-m", "trimtab.call", "--pickle", "${{ inputs.trimtab_pickle }}"],
        "objective": _objectives(metric, goal, {"take": take, **({} if passes is None else {"passes": passes})}),
        **({} if space is None else {"space": space}),
        **keys,
        **({"learn_from": sources} if (sources := source_entries(learn_from)) else {}),
        "limits": {**(keys.get("limits") or {}), **limits},
    }
    config_text(config)  # so that its mistakes leave no folder behind

    survey = Survey(fn)
    if space is None and config.get("scheduler") is None and _expects_pruning(config["objective"], survey.names()):
        config["scheduler"] = "median"
    file, is_new = pack(fn, survey, state / "function")
    config["inputs"] = {
        **(keys.get("inputs") or {}),
        "trimtab_pickle": {"path": str(file)},
        "trimtab_digests": {"value": survey.digests},
    }
    controller = Controller(progress_for([str(state)]) if progress else Progress(), front_end="tune")
    try:
        flags = _flags(fresh=fresh, retune=retune, accept_changes=accept_changes)
        controller.run(["run", "-", f"--dir={state}", *flags], config_text(config), python)
    finally:
        _remove_unused(file, is_new, controller.code)
    try:
        return _result_of(controller, str(state), progress)
    except NoResult as error:
        if metric is None and not isinstance(goal, Mapping) and error.result and _reports_other_metrics(error.result):
            raise NoResult(f"{error}\nName the objective with metric=...", error.result) from None
        raise


def run(
    file: str | os.PathLike[str],
    *,
    trials: int | None = None,
    concurrency: int | None = None,
    dir: str | os.PathLike[str] | None = None,
    fresh: bool = False,
    retune: bool = False,
    accept_changes: bool = False,
    progress: bool = True,
    set: Mapping[str, Any] | None = None,
) -> Result:
    """Runs or continues a config file, as `trimtab run` does. It raises as `tune` does.

    `set` takes the place of keys in the file, as in {"limits.time": "2h"}.
    """
    _refuse_within_import()
    named = {"limits.trials": trials, "limits.concurrency": concurrency}
    settings = {**(set or {}), **{key: value for key, value in named.items() if value is not None}}
    refuse_pairs(settings.get("space"))
    refuse_pairs({key: value for key, value in settings.items() if key.startswith("space.")})
    path = str(_absolute(file))
    experiment = path if dir is None else str(_absolute(dir))
    if dir is None and "name" in settings:
        experiment = os.path.join(os.path.dirname(path), ".trimtab", str(settings["name"]))
    flags = _flags(fresh=fresh, retune=retune, accept_changes=accept_changes)
    words = ["run", path, *flags, *([] if dir is None else [f"--dir={experiment}"])]
    words += [f"--set={key}={config_text(value)}" for key, value in settings.items()]
    controller = Controller(progress_for([experiment]) if progress else Progress())
    controller.run(words)
    return _result_of(controller, experiment, progress)


def confirm(state: str, runs: int | None, repeat: str | None, accept_changes: bool, progress: bool) -> Result:
    """The work of `Result.confirm`. It raises as `tune` does."""
    _refuse_within_import()
    options = [f"--{name}={value}" for name, value in (("runs", runs), ("repeat", repeat)) if value is not None]
    controller = Controller(progress_for([state]) if progress else Progress())
    controller.run(["confirm", state, *options, *_flags(accept_changes=accept_changes)], python=_own_python())
    return _result_of(controller, state, progress)


def _refuse_within_import() -> None:
    loading = sys.modules.get("trimtab.call._loading")
    if loading is not None and loading.importing:
        raise RuntimeError(
            "a trial imports this module to find its function, and that would start the sweep again; "
            'put the call under `if __name__ == "__main__":`'
        )


def _check_signature(function: Callable[..., Any]) -> None:
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # some compiled functions have none
        return
    try:
        signature.bind(*[{}] * bool(signature.parameters))
    except TypeError:
        raise TypeError(
            f"a trial calls the function with one dict of parameters, but it takes {signature!s:.200}; "
            "to pass them by name, tune `lambda params: FUNCTION(**params)`"
        ) from None


def _as_objective(function: Callable[..., Any], keys: dict[str, Any]) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Takes over the two things that come with an Optuna objective: a pruner, and a function of constraints."""
    from trimtab.call._main import takes_argument
    from trimtab.call._objective import with_constraints

    if not takes_argument(function):
        raise TypeError("tune needs a space, or else a function that takes a trial and asks that for its values")
    if hasattr(keys.get("scheduler"), "prune"):
        from trimtab.optuna import scheduler_for

        keys = {**keys, "scheduler": scheduler_for(keys["scheduler"])}
    if callable(keys.get("constraints")):
        function = functools.partial(with_constraints, function, keys["constraints"])
        keys = {key: value for key, value in keys.items() if key != "constraints"}
    return function, keys


def _expects_pruning(objective: Any, names: set[str]) -> bool:
    """Optuna's default study has the median rule, which prunes only an objective that asks and has one goal."""
    asks = any(name == "should_prune" or name.endswith("PruningCallback") for name in names)
    return asks and (isinstance(objective, Mapping) or len(objective) == 1)


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _flags(**switches: bool) -> list[str]:
    return ["--" + name.replace("_", "-") for name, given in switches.items() if given]


def _name_of(function: Any) -> str:
    while hasattr(function, "func"):  # functools.partial
        function = function.func
    return re.sub(r"\W", "", getattr(function, "__name__", type(function).__name__)) or "sweep"


def _own_python() -> str:
    """By a name that also holds on other hosts, and after the environment has moved."""
    for name in ("python3", f"python3.{sys.version_info.minor}"):
        beside = Path(sys.executable).with_name(name)
        if beside.exists() and beside.samefile(sys.executable):
            return name
    return sys.executable


def _objectives(
    metric: str | None, goal: str | Sequence[str] | Mapping[str, str] | None, rules: Mapping[str, str]
) -> Any:
    if goal is None and isinstance(metric, str) and is_named_like_a_gain(metric):
        raise ValueError(
            f'{metric!r} is named like something to maximize, and the default goal is "minimize": '
            'give goal="maximize", or goal="minimize" if that is meant'
        )
    goal = "minimize" if goal is None else goal
    if metric is None:
        return [{"metric": name, "goal": each, **rules} for name, each in goals_by_metric(goal).items()]
    if isinstance(metric, str) and isinstance(goal, str):
        return {"metric": metric, "goal": goal, **rules}
    raise ValueError('for several objectives leave out `metric`: write goal={"loss": "minimize", "acc": "maximize"}')


def _reports_other_metrics(result: Result) -> bool:
    """Whether the trials that ended without an error gave metrics, but none by the default objective's name."""
    ended_well = (trial for trial in result.trials if trial.attempts and trial.attempts[-1]["exit_code"] == 0)
    reported = {name for trial in ended_well for name in trial.metrics}
    return bool(reported) and "value" not in reported


def _remove_unused(file: Path, is_new: bool, code: int | None) -> None:
    """A call that was refused or cut short leaves the earlier pickle, which another controller may be using."""
    unused = [file] if is_new and code == _binary.BAD_INPUT else []
    if code in (0, _INTERRUPTED):
        unused = [other for other in file.parent.glob("[0-9a-f]" * 16 + ".pickle") if other != file]
    with contextlib.suppress(OSError):
        for each in unused:
            each.unlink()
        for folder in (file.parent, file.parent.parent):
            folder.rmdir()  # only if it is empty


def _result_of(controller: Controller, experiment: str, shows_failure: bool) -> Result:
    if controller.code not in (0, _NO_RESULT, _INTERRUPTED):
        raise _binary.failure(controller.code or 0, controller.error)
    try:
        result = Result(experiment)
    except (ValueError, RuntimeError):
        if controller.error:
            raise _binary.failure(_NO_RESULT, controller.error) from None
        raise
    if controller.code == _NO_RESULT:
        raise NoResult(str(_binary.failure(_NO_RESULT, controller.error or result.reason)), result)
    print(controller.error, end="", file=sys.stderr)
    if shows_failure and not result.steps and result.counts["failed"]:
        failed = next(trial for trial in reversed(result.trials) if trial.state == "failed")
        lines = (failed.error or "").splitlines()
        shown = "\n".join("".join(char if char.isprintable() else " " for char in line) for line in lines)
        print(f"Of the {result.counts['failed']} that failed, the last is trial {failed.id}:\n{shown}", file=sys.stderr)
    return result
