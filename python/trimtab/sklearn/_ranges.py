"""Turns other libraries' distributions into the ranges of a space."""

from __future__ import annotations

import math
from typing import Any

import numpy

_TAIL = 0.001  # the share of a distribution that is cut off at each end
_DRAWS = 256


def is_distribution(definition: object) -> bool:
    return hasattr(definition, "rvs") or hasattr(definition, "icdf") or _is_optunas(definition)


def definition_of(name: str, distribution: Any) -> dict[str, Any] | list[Any]:
    """A range, or the list of options that stands for the distribution."""
    if _is_optunas(distribution):
        return _from_optuna(distribution)
    family = getattr(distribution, "dist", distribution)
    if hasattr(family, "xk"):  # rv_discrete(values=...)
        return [value for value in family.xk - family.a + distribution.support()[0] if distribution.pmf(value) > 0]
    quantile = getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None)
    if quantile is None:
        random = numpy.random.RandomState(0)
        return [distribution.rvs(random_state=random) for _ in range(_DRAWS)]
    kind = str(getattr(family, "name", type(family).__name__)).lower()
    is_bounded = kind in ("uniform", "loguniform", "reciprocal", "randint")
    low, high = map(float, distribution.support() if is_bounded else (quantile(_TAIL), quantile(1 - _TAIL)))
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"the distribution of {name!r} has no values; check its arguments")
    if kind in ("norm", "normal"):
        sd = distribution.std() if kind == "norm" else distribution.standard_deviation()
        return {"type": "normal", "mean": float(distribution.mean()), "sd": float(sd)}
    median = float(quantile(0.5))
    is_log = low > 0 and abs(median - math.sqrt(low * high)) < abs(median - (low + high) / 2)
    is_log = is_log and kind not in ("uniform", "randint")
    if _is_discrete(distribution, median) and low.is_integer():
        return {"type": "int", "low": int(low), "high": int(high), "log": is_log}
    return {"type": "float", "low": low, "high": high, "log": is_log}


def _is_discrete(distribution: Any, median: float) -> bool:
    """scipy's newer classes have `pmf` even where they are continuous, and there it is 0."""
    return hasattr(distribution, "pmf") and bool(distribution.pmf(median) > 0)


def _is_optunas(definition: object) -> bool:
    return type(definition).__module__ == "optuna.distributions"


def _from_optuna(distribution: Any) -> dict[str, Any] | list[Any]:
    if hasattr(distribution, "choices"):
        return list(distribution.choices)
    kind = "int" if isinstance(distribution.low, int) and "Int" in type(distribution).__name__ else "float"
    step = {} if distribution.step is None else {"step": distribution.step}
    return {"type": kind, "low": distribution.low, "high": distribution.high, "log": distribution.log, **step}
