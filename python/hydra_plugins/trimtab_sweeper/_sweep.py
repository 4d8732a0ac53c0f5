"""Runs or continues a sweep on the `trimtab` program, and writes its results where Hydra's users look for them."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.errors import CompactHydraException
from omegaconf import DictConfig, OmegaConf

from trimtab import _binary
from trimtab._config_text import config_text
from trimtab._controller import Controller
from trimtab._progress import progress_for
from trimtab.results import NoResult, Result, Trial
from trimtab.tuning import _own_python, _result_of

from ._folder import SweepFolder
from ._identity import config_digests, reads_outside_project, sweep_name
from ._names import FLAGS
from ._options import read_options, read_space, sweep_keys
from ._overrides import value_for
from ._program import Program, pack, write_whole
from ._space import Space

_log = logging.getLogger(__package__)
_WHERE_KEYS_ARE = "Keys and flags are set under hydra.sweeper, as in hydra.sweeper.fresh=true."


def run_sweep(loader: ConfigLoader, config: DictConfig, arguments: list[str]) -> Result:
    """Hydra prints a CompactHydraException without a traceback."""
    try:
        options = read_options(config)
        space = read_space(loader, options, arguments)
        result = _run(loader, config, options, space, arguments)
    except (ValueError, NoResult) as error:
        raise CompactHydraException(str(error)) from None
    _write_results(result, space, Path(config.hydra.sweep.dir))
    failed, rate = result.counts["failed"], options.get("max_failure_rate", 1)
    if failed > rate * len(result.trials):
        raise CompactHydraException(f"{failed} of {len(result.trials)} trials failed, and max_failure_rate is {rate}")
    return result


def _run(
    loader: ConfigLoader, config: DictConfig, options: Mapping[str, Any], space: Space, arguments: list[str]
) -> Result:
    program, python = Program.running(), _own_python()
    keys = {"name": sweep_name(config, options, program), **sweep_keys(config, options, space)}
    state = Path(os.path.abspath(os.path.expanduser(options.get("dir", f".trimtab/{keys['name']}"))))
    digests = config_digests(loader, config, space)
    with SweepFolder(config, state, is_anew=bool(options.get("fresh") or options.get("retune"))) as folder:
        plan = {
            **program.plan,
            "arguments": arguments,
            "slots": space.slots,
            "objectives": [each.get("metric") for each in keys["objective"] if isinstance(each, Mapping)],
            "cwd": os.getcwd(),
            "sweep_dir": str(folder.path),
            "resolved": folder.resolved,
        }
        # These are the two inputs of `trimtab.tune`: a continued sweep compares the digests, and not the file.
        handed = {"trimtab_pickle": {"path": str(pack(plan, folder.records))}, "trimtab_digests": {"value": digests}}
        keys["inputs"] = {**keys.get("inputs", {}), **handed}
        keys["command"] = [python, "${{ inputs.trimtab_pickle }}", *program.entry]
        keys["shared"] = [*_listed(keys.get("shared", [])), *folder.to_share()]
        flags = [f"--{flag.replace('_', '-')}" for flag in FLAGS if options.get(flag)]
        _log.info("The jobs' output goes to %s", folder.path)
        controller = Controller(progress_for([str(state)]), front_end="tune")
        controller.run(["run", "-", f"--dir={state}", *flags], config_text(keys), python)
        if controller.code == _binary.BAD_INPUT:
            raise ValueError(f"{controller.error.strip()}\n{_WHERE_KEYS_ARE}")
    if reads_outside_project(config) and config_digests(loader, config, space) != digests:
        raise ValueError(
            "the config changed while the sweep ran, and jobs read files outside the project in place, so the results "
            "may be of either version. Start anew with hydra.sweeper.fresh=true"
        )
    return _result_of(controller, str(state), True)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _write_results(result: Result, space: Space, folder: Path) -> None:
    """As the Optuna sweeper writes them."""
    slots = {slot["name"]: slot for slot in space.slots if "name" in slot}

    def params_of(trial: Trial) -> dict[str, Any]:
        named = ((slots.get(name, {"key": name}), value) for name, value in trial.params.items())
        return {slot["key"]: value_for(slot, value) for slot, value in named}

    if result.best is None:
        return
    if len(result.best.values) > 1:
        solutions = [{"params": params_of(trial), "values": trial.values} for trial in result.pareto]
        results: dict[str, Any] = {"solutions": solutions}
        _log.info("Number of Pareto solutions: %s", len(solutions))
        for solution in solutions:
            _log.info("    Values: %s, Params: %s", solution["values"], solution["params"])
    else:
        results = {"best_params": params_of(result.best), "best_value": result.best.value}
        _log.info("Best parameters: %s", results["best_params"])
        _log.info("Best value: %s", results["best_value"])
    text = OmegaConf.to_yaml(OmegaConf.create({"name": "trimtab", **results}))
    write_whole(folder / "optimization_results.yaml", text.encode())
