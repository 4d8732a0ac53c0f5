"""What `Study` and `tune` take alike."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence


def goals_by_metric(goal: str | Sequence[str] | Mapping[str, str]) -> dict[str, str]:
    if isinstance(goal, Mapping):
        return dict(goal)
    if isinstance(goal, str) or not isinstance(goal, Sequence):
        return {"value": goal}
    return {f"value_{index}": each for index, each in enumerate(goal)}


def warn_of_pairs(space: object) -> None:
    """Other tuners write a range as a tuple of its ends."""
    for name, definition in space.items() if isinstance(space, Mapping) else ():
        if isinstance(definition, tuple) and [type(each) in (int, float) for each in definition] == [True, True]:
            kind = "float" if float in map(type, definition) else "int"
            as_range = {"type": kind, "low": min(definition), "high": max(definition)}
            message = (
                f"{name!r} is a choice of two values; write {list(definition)} for that, or {as_range} for a range"
            )
            warnings.warn(message, stacklevel=3)
