"""Writes Python values as the YAML of a sweep's file, so that the program reads back the same values and types."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

_DEEPEST = 64
# JSON allows these within quotes, but YAML refuses them or takes them for line breaks.
_UNFIT_FOR_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def config_text(value: Any) -> str:
    """Raises ValueError for a value that a file cannot hold. The outermost sequence is a list, even if a tuple."""
    return _written(list(value) if isinstance(value, tuple) else value, 0)


def _written(value: Any, depth: int) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return ".nan" if math.isnan(value) else ".inf" if value > 0 else "-.inf"
    if value is None or isinstance(value, str | int | float):
        return _UNFIT_FOR_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))
    if depth > _DEEPEST:
        raise ValueError(f"a value is nested more than {_DEEPEST} deep, or holds itself")
    if hasattr(value, "tolist"):
        return _written(value.tolist(), depth + 1)
    if isinstance(value, os.PathLike):
        return _written(os.fspath(value), depth + 1)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_key(key)}: {_written(item, depth + 1)}" for key, item in value.items()) + "}"
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        tag = "!!python/tuple " if isinstance(value, tuple) else ""
        return tag + "[" + ", ".join(_written(item, depth + 1) for item in value) + "]"
    if type(value).__module__.split(".")[0] in ("ray", "optuna", "hyperopt", "scipy"):
        hint = 'write a range like {"type": "float", "low": 1e-5, "high": 1e-1, "log": True}, and a choice as a list'
    else:
        hint = "use a name to stand for it"
    raise ValueError(f"a value must be None, a number, text, or a list or dict of those (found {value!r:.100}); {hint}")


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise ValueError(
            f"a dict's key must be a str, or it would come back as one (found {key!r:.100}); "
            "give a list of (key, value) pairs, and call dict() on it in the function"
        )
    return _written(key, 0)
