"""Reads `hydra.sweeper` into the keys of a sweep's file."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections.abc import Mapping
from typing import Any

from hydra.core.config_loader import ConfigLoader
from omegaconf import DictConfig, OmegaConf

from trimtab._arguments import is_named_like_a_gain

from ._names import OPTIONS, SAMPLERS
from ._overrides import spelled
from ._space import Space, name_of

_log = logging.getLogger(__package__)
_DEFAULT_TRIALS = 20  # as in the Optuna sweeper
_REFUSED = {
    **dict.fromkeys(("command", "function", "template", "params_format", "steps"), "each job runs this program"),
    "workdir": "the project is the current folder",
    "custom_search_space": "declare those parameters in 'params', or in 'space' with 'when' and 'rules'",
}
# Each job has a process of its own, which is all that these launchers would give it.
_LOCAL_LAUNCHERS = ("BasicLauncher", "JoblibLauncher", "LocalLauncher")


def read_options(config: DictConfig) -> dict[str, Any]:
    """Those that are set."""
    sweeper = config.hydra.sweeper
    options: dict[str, Any] = {}
    for key in map(str, sweeper):
        if not key.startswith("_") and (value := sweeper[key]) is not None:
            options[key] = OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
    for key in options.keys() & _REFUSED.keys():
        raise ValueError(f"trimtab takes no hydra.sweeper.{key}: {_REFUSED[key]}")
    for key in ("params", "search_space", "space", "repeat", "limits", "inputs", "defaults", "sampler"):
        if not isinstance(options.get(key, {}), Mapping):
            raise ValueError(f"hydra.sweeper.{key} must be a dict (found {options[key]!r:.100})")
    rate = options.get("max_failure_rate", 0)
    if not isinstance(rate, int | float) or not 0 <= rate <= 1:
        raise ValueError(f"hydra.sweeper.max_failure_rate must be from 0 to 1 (found {rate!r:.100})")
    launcher = str(config.hydra.launcher.get("_target_")).rpartition(".")[2]
    if launcher not in _LOCAL_LAUNCHERS:
        raise ValueError(
            f"trimtab starts the jobs itself, and cannot use {launcher}: set hydra/launcher=basic, and name the "
            "cluster in hydra.sweeper.executor"
        )
    if options.get("scheduler", "none") != "none" and not options.keys() & {"metric", "objective"}:
        _log.warning(
            "hydra.sweeper.metric is not set, so the scheduler can stop only jobs that report a metric named 'value'"
        )
    if "storage" in options:
        _log.warning(
            "hydra.sweeper.storage is neither read nor written, since trimtab keeps the sweep in its own folder. To "
            "build on an Optuna study, name its SQLite file in hydra.sweeper.learn_from"
        )
    return options


def read_space(loader: ConfigLoader, options: Mapping[str, Any], arguments: list[str]) -> Space:
    space = Space(loader)
    for key, given in options.get("search_space", {}).items():
        space.add_definition(key, _from_search_space(given))
    for key, given in options.get("params", {}).items():
        space.add_override(key if given is None and key.startswith("~") else f"{key}={_as_written(given)}")
    for key, given in options.get("space", {}).items():
        space.add_definition(key, given)
    for line in arguments:
        space.add_override(line)
    for key in options.get("repeat", {}):
        space.add_repeated(key)
    if not space.definitions:
        raise ValueError("nothing is swept: give a sweep such as 'lr=interval(0.01, 1)', or set hydra.sweeper.params")
    return space


def sweep_keys(config: DictConfig, options: Mapping[str, Any], space: Space) -> dict[str, Any]:
    """All but the name and the command."""
    keys = {"objective": _objectives(options), **_from_sampler(config.hydra.sweeper.get("sampler"), options)}
    keys.update({key: value for key, value in options.items() if key not in (*OPTIONS, "sampler")})
    keys["space"] = space.definitions
    if "repeat" in keys:
        keys["repeat"] = {name_of(key): value for key, value in keys["repeat"].items()}
    if "defaults" in keys:
        keys["defaults"] = _flattened(keys["defaults"], space)
    limits = keys["limits"] = dict(keys.get("limits", {}))
    if "n_trials" in options:
        limits["trials"] = options["n_trials"]
    elif not limits.keys() & {"trials", "runs", "time"} and _searcher_of(keys) not in ("grid", "list"):
        limits["trials"] = _DEFAULT_TRIALS
    if "n_jobs" in options:
        limits["concurrency"] = len(os.sched_getaffinity(0)) if options["n_jobs"] == -1 else options["n_jobs"]
    return keys


def _as_written(value: Any) -> str:
    """Text in `params` is in Hydra's syntax, and any other value is fixed."""
    return value if isinstance(value, str) else spelled(value)


def _searcher_of(keys: Mapping[str, Any]) -> Any:
    return keys["search"].get("name") if isinstance(keys.get("search"), Mapping) else keys.get("search")


def _flattened(values: Mapping[str, Any], space: Space, prefix: str = "") -> dict[str, Any]:
    """Hydra's command line turns `model.lr` into nested dicts."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = name_of(f"{prefix}{key}")
        is_nested = isinstance(value, Mapping) and name not in space.definitions
        flat.update(_flattened(value, space, f"{name}.") if is_nested else {name: value})
    return flat


def _from_search_space(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    names = {"choices": "values"}
    definition = {names.get(key, key): value for key, value in given.items() if value is not None}
    return {**definition, "type": "choice"} if definition.get("type") == "categorical" else definition


def _objectives(options: Mapping[str, Any]) -> list[dict[str, Any]]:
    def listed(key: str, default: list[str]) -> list[Any]:
        given = options.get(key, default)
        return given if isinstance(given, list) else [given]

    if "objective" in options:
        if both := options.keys() & {"metric", "direction", "take", "passes"}:
            raise ValueError(f"hydra.sweeper has both 'objective' and {both.pop()!r}; give only one of them")
        return listed("objective", [])
    goals = listed("direction", ["minimize"] * len(listed("metric", ["value"])))
    if not goals or any(goal not in ("minimize", "maximize") for goal in goals):
        raise ValueError(f"hydra.sweeper.direction must be minimize, maximize or a list of those (found {goals})")
    metrics = listed("metric", ["value"] if len(goals) == 1 else [f"value_{index}" for index in range(len(goals))])
    if len(metrics) != len(goals):
        raise ValueError(f"hydra.sweeper.metric must name one metric for each direction (found {metrics} for {goals})")
    if "direction" not in options and (gains := [name for name in metrics if is_named_like_a_gain(str(name))]):
        raise ValueError(f"{gains[0]!r} is named like something to maximize: set hydra.sweeper.direction")
    rules = {key: options[key] for key in ("take", "passes") if key in options}
    return [{"metric": metric, "goal": goal, **rules} for metric, goal in zip(metrics, goals, strict=True)]


def _from_sampler(node: DictConfig | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """The keys `seed` and `search`. Options that the Optuna sweeper's own config fills in are not the user's."""
    kind = None if node is None else OmegaConf.get_type(node)
    usual = {field.name: field.default for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else {}
    given = {key: value for key, value in options.get("sampler", {}).items() if value is not None}
    target = given.get("_target_")
    given = {key: value for key, value in given.items() if not key.startswith("_") and value != usual.get(key)}
    keys = {"seed": given.pop("seed")} if "seed" in given else {}
    if "constraints_func" in given:
        raise ValueError(
            "trimtab takes no constraints_func: report the metric, and bound it in hydra.sweeper.constraints"
        )
    if "search" in options:
        return keys
    known = {sampler: (searcher, names) for sampler, searcher, names in SAMPLERS.values()}
    if (sampler := target and str(target).rpartition(".")[2]) not in known:
        raise ValueError(f"trimtab has no counterpart of the sampler {target}: name a searcher in hydra.sweeper.search")
    searcher, names = known[sampler]
    if ignored := sorted(given.keys() - names.keys()):
        _log.warning("trimtab's searcher '%s' ignores these options of the sampler: %s", searcher, ", ".join(ignored))
    return {**keys, "search": {"name": searcher, **{names[key]: given[key] for key in given.keys() & names.keys()}}}
