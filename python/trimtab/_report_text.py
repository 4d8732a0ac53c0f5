"""A report as a line of JSON."""

from __future__ import annotations

import json

from ._steps import has_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST_LINE = 2 << 20  # the agent reads no longer one whole


def plain(value: Any) -> Any:
    """Turns numpy's, torch's and other libraries' numbers and arrays into Python's."""
    if hasattr(value, "tolist"):
        listed = value.tolist()
        while isinstance(listed, list) and len(listed) == 1:
            listed = listed[0]
        if type(listed) is not type(value):  # numpy's long double stays what it is
            return listed
    if hasattr(value, "keys"):
        return dict(value)
    if hasattr(value, "__float__"):
        return float(value)
    raise TypeError(f"trimtab.report takes numbers, text, and lists and dicts of them, not {type(value).__name__}")


_encode = json.JSONEncoder(separators=(",", ":"), default=plain).encode


def report_text(metrics: dict[str, Any], objective: str) -> str:
    """Leaves out, with a word for the trial's warnings, the metrics that cannot be written. The objective raises."""
    try:
        text = _encode(metrics)
        if len(text) < _LONGEST_LINE:
            return text
    except Exception:  # converting a value runs its own code
        pass
    sizes: dict[str, int] = {}
    left_out: dict[str, str] = {}
    parts = _taken_apart(metrics, objective)
    for name, value in parts.items():
        try:
            sizes[name] = len(_encode({name: value}))
        except Exception as error:
            if name == objective:
                raise
            left_out[name] = str(error)
    room = _LONGEST_LINE // 2
    for name in sorted(sizes, key=lambda each: (each != objective, sizes[each])):
        room -= sizes[name]
        if room < 0:
            left_out[name] = "the report is over 2 MB long; save large values in TRIMTAB_TRIAL_DIR"
    kept = {name: value for name, value in parts.items() if name not in left_out}
    if left_out:
        name, why = next(iter(left_out.items()))
        others = f", and {len(left_out) - 1} more" if len(left_out) > 1 else ""
        kept["_left_out"] = f"ignored the metric {name!a:.80}{others}: {why}"
    return _encode(kept)


def _taken_apart(metrics: Any, objective: str, prefix: str = "") -> dict[str, Any]:
    """With the dict that holds the objective spread out under dotted names, so that the objective stands alone."""
    parts: dict[str, Any] = {}
    for key, value in metrics.items():
        name = f"{prefix}{key}"
        if name != objective and hasattr(value, "get") and has_value({name: value}, objective):
            parts.update(_taken_apart(value, objective, f"{name}."))
        else:
            parts[name] = value
    return parts
