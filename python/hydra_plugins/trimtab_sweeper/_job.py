"""Runs one job, in the process of a trial. Of trimtab it needs only what a trial's host is given."""

from __future__ import annotations

import functools
import json
import os
import sys
import zipfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from hydra._internal.callbacks import Callbacks
from hydra.core.utils import run_job
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, OmegaConf, open_dict

import trimtab
from trimtab import _trial

from ._names import JOB_VARIABLE, PLAN_FILE, TARGET
from ._overrides import overrides_for
from ._resolvers import restore_resolved


def mute_sweep_events() -> None:
    """Callbacks hear of the sweep's start and end once, from the sweep's own process, and not again from each job."""

    def unless_ours(notify: Callable[..., None]) -> Callable[..., None]:
        def filtered(self: Callbacks, config: DictConfig, **arguments: Any) -> None:
            if OmegaConf.select(config, "hydra.sweeper._target_") != TARGET:
                notify(self, config, **arguments)

        return filtered

    for event in ("on_multirun_start", "on_multirun_end"):
        setattr(Callbacks, event, unless_ours(getattr(Callbacks, event)))


def run_one_job(context: HydraContext, task: TaskFunction, master: DictConfig, arguments: list[str]) -> NoReturn:
    """It ends the process, since what follows the sweep in the program is not for each job to do."""
    with zipfile.ZipFile(os.environ[JOB_VARIABLE]) as archive:
        plan = json.loads(archive.read(PLAN_FILE))
    if arguments != plan["arguments"]:
        sys.exit(
            f"a job starts the program anew, and this time it reached a sweep over {arguments} and not over "
            f"{plan['arguments']}. A program can run only one trimtab sweep, with the same overrides each time"
        )
    restore_resolved(master, plan["resolved"])
    config = context.config_loader.load_sweep_config(master, overrides_for(plan["slots"], trimtab.params()))
    with open_dict(config):
        config.hydra.job.id = os.environ["TRIMTAB_TRIAL_ID"]
        config.hydra.job.num = int(config.hydra.job.id)
        if os.path.exists(os.path.join(plan["sweep_dir"], "multirun.yaml")):
            config.hydra.sweep.dir = plan["sweep_dir"]
            config.hydra.runtime.cwd = plan["cwd"] if os.path.isdir(plan["cwd"]) else os.getcwd()
        else:  # this host has other disks, and the trial's folder is what comes back from it
            config.hydra.sweep.dir = os.path.join(os.environ["TRIMTAB_TRIAL_DIR"], "hydra")
    job = run_job(
        hydra_context=context,
        task_function=_ending_quietly(task),
        config=config,
        job_dir_key="hydra.sweep.dir",
        job_subdir_key="hydra.sweep.subdir",
    )
    if (outcome := job.return_value) is not None:
        _trial.conclude(_metrics_of(outcome, plan["objectives"]))
    sys.exit(0)


def _ending_quietly(task: TaskFunction) -> TaskFunction:
    """`trimtab.report` stops a job with SystemExit, which would bypass the callbacks' `on_job_end`."""

    @functools.wraps(task)
    def run(config: DictConfig) -> Any:
        try:
            return task(config)
        except SystemExit as request:
            if request.code or not trimtab.should_stop():
                raise
            return None

    return run


def _metrics_of(outcome: Any, objectives: list[str]) -> dict[str, Any]:
    plain: Any = OmegaConf.to_container(outcome, resolve=True) if OmegaConf.is_config(outcome) else outcome
    if isinstance(plain, Mapping):
        return dict(plain)
    plain = plain.tolist() if hasattr(plain, "tolist") else plain
    values = plain if isinstance(plain, Sequence) and not isinstance(plain, str) else [plain]
    try:
        return dict(zip(objectives, map(float, values), strict=True))
    except (TypeError, ValueError):
        sys.exit(
            f"the function must return one number for each direction ({len(objectives)} in all), a dict of metrics, "
            f"or None after reporting (found {outcome!r:.100})"
        )
