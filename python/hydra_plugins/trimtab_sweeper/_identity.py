"""Decides which earlier sweep a command continues, and notes what its results depend on."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from ._names import FLAGS
from ._overrides import overrides_for
from ._program import Program
from ._space import Space

_KEYS_THAT_CONTINUE = ("n_trials", "n_jobs", "max_failure_rate", "limits", "executor", "resources", "passes", *FLAGS)
_CONTINUES = re.compile(rf"[+~]*hydra[./](mode|verbose|launcher|sweeper\.({'|'.join(_KEYS_THAT_CONTINUE)}))\b")


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()[:16]


def _overrides(config: DictConfig, kind: str) -> Any:
    """As they were typed, with their interpolations."""
    return OmegaConf.to_container(config.hydra.overrides[kind], resolve=False)


def sweep_name(config: DictConfig, options: Mapping[str, Any], program: Program) -> str:
    """In Hydra another command is another sweep, so the name has a digest of the command, unless the user fixes it."""
    if "name" in options:
        return str(options["name"])
    stem = re.sub(r"[^\w.-]+", "-", str(options.get("study_name", config.hydra.job.name)), flags=re.ASCII)
    stem = stem.strip(".-")[:48] or "sweep"
    if "study_name" in options and "storage" in options:  # then Optuna's study would continue too
        return stem
    lines = [*_overrides(config, "task"), *sorted(_overrides(config, "hydra"))]
    lines = [line for line in lines if not _CONTINUES.match(line)]
    return f"{stem}-{_digest([program.entry, config.hydra.job.config_name, lines])[:6]}"


def config_digests(loader: ConfigLoader, config: DictConfig, space: Space) -> dict[str, str]:
    """A digest of the jobs' config for each option of a swept group. It also covers files outside the project.

    Raises:
        HydraException: Hydra can compose none of the sample jobs, as when a key is misspelled.
    """
    where = {"config_name": config.hydra.job.config_name, "overrides": _overrides(config, "hydra")}
    groups = [name for name in space.definitions if loader.get_group_options(name.partition("@")[0], **where)]
    digests: dict[str, str] = {}
    errors = []
    for point in space.samples():
        chosen = " ".join(f"{name}={point[name]}" for name in groups if name in point)
        label = f"the config with {chosen}" if chosen else "the config"
        try:
            if label not in digests:
                job = loader.load_sweep_config(config, overrides_for(space.slots, point))
                digests[label] = _digest(_fixed_part(job, space.definitions.keys() - groups))
        except HydraException as error:
            errors.append(error)
    if not digests:
        raise errors[0]
    return digests


def reads_outside_project(config: DictConfig) -> bool:
    """Whether the program has a folder of configs that jobs may read in place."""
    folders = [source.path for source in config.hydra.runtime.config_sources if source.schema == "file"]
    return any(not Path(folder).resolve().is_relative_to(os.getcwd()) for folder in folders)


def _fixed_part(job: DictConfig, swept: set[str]) -> Any:
    """The job's config as it is written, without the swept values and Hydra's own settings."""
    content: Any = OmegaConf.to_container(job, resolve=False)
    own = content.pop("hydra")["job"]
    for name in swept:
        holder = content
        *path, last = (part for part in re.split(r"[.\[\]]", name) if part)
        for part in path:
            holder = holder.get(part) if isinstance(holder, dict) else None
        if isinstance(holder, dict):
            holder.pop(last, None)
    return [content, {name: value for name, value in own["env_set"].items() if name not in own["env_copy"]}]
