"""Carries the values of cached resolvers, such as `${now:...}`, to the jobs and to later runs of a sweep."""

from __future__ import annotations

from typing import Any

from omegaconf import DictConfig, OmegaConf


def resolved_in(config: DictConfig) -> list[list[Any]]:
    """Each entry is a resolver's name, its arguments and its value, and can be written as JSON."""
    return [
        [name, list(arguments), value]
        for name, cache in OmegaConf.get_cache(config).items()
        for arguments, value in cache.items()
        if isinstance(value, str | int | float)
    ]


def restore_resolved(config: DictConfig, entries: list[list[Any]]) -> None:
    cache = OmegaConf.get_cache(config)
    for name, arguments, value in entries:
        cache.setdefault(name, {})[tuple(arguments)] = value
