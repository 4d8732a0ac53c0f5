"""Reads parameters from JSON, with the types that JSON lacks."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def restore_types(params: dict[str, Any], types: list[list[Any]] | None) -> dict[str, Any]:
    """Changes `params` in place. Each of `types` is "float" or "tuple" and then a path; inner ones come first."""
    for kind, *path, last in types or ():
        holder: Any = params
        for step in path:
            holder = holder[step]
        holder[last] = tuple(holder[last]) if kind == "tuple" else float(holder[last])
    return params


def _load(path: str) -> Any:
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def load_parameters(path: str) -> dict[str, Any]:
    """The agent writes the file of types only for parameters that need one."""
    types = path + ".types"
    return restore_types(_load(path), _load(types) if os.path.exists(types) else None)
