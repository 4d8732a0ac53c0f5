"""Makes the sweeper known to Hydra. Every Hydra program runs this file, so it imports nothing of trimtab's."""

from __future__ import annotations

import os
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.object_type import ObjectType
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, StringNode

from ._names import JOB_VARIABLE, OPTIONS, SAMPLERS, SWEEP_KEYS, TARGET

_OPTUNAS_TARGET = "hydra_plugins.hydra_optuna_sweeper.optuna_sweeper.OptunaSweeper"


class TrimtabSweeper(Sweeper):
    """Each job starts the program anew, and there this class runs that one job in place of the sweep."""

    def __init__(self, **_options: Any) -> None:
        """The options are read from the config that `setup` gets."""

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self._setting = hydra_context, task_function, config

    def sweep(self, arguments: list[str]) -> Any:
        if JOB_VARIABLE in os.environ:
            from ._job import run_one_job

            run_one_job(*self._setting, arguments)
        from ._sweep import run_sweep

        context, _, config = self._setting
        return run_sweep(context.config_loader, config, arguments)


class _Target(StringNode):
    """Many configs restate the Optuna sweeper's `_target_`, which would undo the choice of this sweeper."""

    def _validate_and_convert_impl(self, value: Any) -> str:
        return TARGET if value == _OPTUNAS_TARGET else super()._validate_and_convert_impl(value)

    def __deepcopy__(self, memo: dict[int, Any]) -> _Target:
        twin = _Target()
        self._deepcopy_impl(twin, memo)
        return twin


def _register() -> None:
    store = ConfigStore.instance()
    sweeper = {"_target_": _Target(TARGET), "_recursive_": False, "defaults": [{"sampler": "auto"}, "_self_"]}
    store.store("trimtab", {**sweeper, **dict.fromkeys(OPTIONS + SWEEP_KEYS)}, "hydra/sweeper", provider="trimtab")
    for name, (sampler, _, options) in SAMPLERS.items():
        if store.get_type(f"hydra/sweeper/sampler/{name}.yaml") == ObjectType.NOT_FOUND:  # else it is Optuna's own
            node = {"_target_": sampler and f"optuna.samplers.{sampler}", "seed": None, **dict.fromkeys(options)}
            store.store(name, node, "hydra/sweeper/sampler", provider="trimtab")


_register()
if JOB_VARIABLE in os.environ:
    from ._job import mute_sweep_events

    mute_sweep_events()
