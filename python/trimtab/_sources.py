"""The argument `learn_from` of `tune` and `Study`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from trimtab.results import Result

# A result, a name or a path, or a dict of such a "path" and any of "metric", "goal" and "study".
Source = Result | str | os.PathLike[str] | Mapping[str, Any]


def source_entries(sources: Source | Sequence[Source] | None) -> list[Any]:
    """The sources as a config file lists them."""
    if sources is None:
        return []
    is_several = isinstance(sources, Sequence) and not isinstance(sources, str | bytes)
    listed: Any = sources if is_several else [sources]
    return [
        {**source, "path": _path_of(source.get("path"))} if isinstance(source, Mapping) else _path_of(source)
        for source in listed
    ]


def _path_of(source: object) -> str:
    if isinstance(source, Result):
        return str(source.dir)
    if isinstance(source, str | os.PathLike):
        return os.path.expanduser(source)
    raise ValueError(
        f"learn_from takes results, experiments' names or folders, and files of trials (found {source!r:.100}); "
        "for a Study, give the folder that was its dir"
    )
