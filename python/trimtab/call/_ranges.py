"""The ranges in which an objective asks for values, and how a trial's offer becomes a value in one."""

from __future__ import annotations

import json
import math
import re
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import Any

_LEAST_WHOLE, _MOST_WHOLE = -(1 << 63), (1 << 64) - 1
_DEEPEST_CHOICE = 16
_LONGEST_LABEL = 200


def _tidy(number: float) -> float:
    """0.3 for 0.30000000000000004, as the engine rounds the points of a grid."""
    return float(f"{number:.13e}")


class Numbers:
    """Floats or whole numbers from `low` to `high`, both included. Raises ValueError for a range that has none."""

    def __init__(self, name: str, kind: type[float], low: Any, high: Any, step: Any, log: bool) -> None:
        self.kind, self.log = kind, bool(log)
        found = f"(found low={low!r}, high={high!r}, step={step!r}, log={log!r})"
        if not (math.isfinite(low) and math.isfinite(high) and low <= high):
            raise ValueError(f"{name!r} needs finite bounds with low <= high {found}")
        self.low, self.high = kind(low), kind(high)
        self.step = None if step is None else kind(step)
        if self.step is not None and not 0 < self.step < math.inf:
            raise ValueError(f"{name!r} needs a step above 0 {found}")
        if log and (self.low <= 0 or self.step != (1 if kind is int else None)):
            raise ValueError(f"{name!r} is on a log scale, so it needs low above 0 and takes no step {found}")
        if kind is int and not _LEAST_WHOLE <= self.low <= self.high <= _MOST_WHOLE:
            raise ValueError(f"{name!r} needs bounds that fit into 64 bits {found}")
        self._last = 0  # the index of the grid's last point
        if self.step is not None:
            span = self.high - self.low
            self._last = int(span // self.step if kind is int else span / self.step + 1e-9)
            self.high = self._nth(self._last)

    def __str__(self) -> str:
        grid = "" if self.step is None or (self.kind is int and self.step == 1) else f" in steps of {self.step}"
        return f"{'a whole' if self.kind is int else 'a'} number from {self.low} to {self.high}{grid}"

    def declaration(self) -> dict[str, Any]:
        declared: dict[str, Any] = {"type": self.kind.__name__, "low": self.low, "high": self.high}
        if self.log:
            declared["log"] = True
        if self.step != (1 if self.kind is int else None):
            declared["step"] = self.step
        return declared

    def stored(self, value: Any) -> Any:
        return value

    def admit(self, value: Any) -> Any:
        """The value with the range's type. Raises LookupError unless the range has it."""
        if not isinstance(value, (int, float)) or isinstance(value, bool) or not self.low <= value <= self.high:
            raise LookupError(value)
        if self.step is None:
            return float(value)
        if self.kind is int:
            if value != int(value) or (int(value) - self.low) % self.step:
                raise LookupError(value)
            return int(value)
        if abs(math.remainder((value - self.low) / self.step, 1)) > 1e-6:
            raise LookupError(value)
        return float(value)

    def offered(self, entry: Mapping[str, Any]) -> Any:
        """Raises LookupError where the offer says nothing of this range."""
        if "position" not in entry:
            return self.admit(entry["value"])
        if (entry["low"], entry["high"]) == (self.low, self.high):
            try:
                return self.admit(entry["value"])
            except LookupError:  # the value is off this range's grid
                pass
        return self.at(entry["position"])

    def at(self, position: float) -> Any:
        """The value at a position from 0 to 1. A grid's first and last value get whole cells."""
        if self.step is not None and not self.log:
            return self._nth(min(int(position * (self._last + 1)), self._last))
        margin = 0 if self.step is None else 0.5
        start, end = self.low - margin, self.high + margin
        if self.log:
            value = math.exp((1 - position) * math.log(start) + position * math.log(end))
        else:
            value = (1 - position) * start + position * end
        if self.kind is int:
            value = round(value)
        elif position == 0.5:  # the centre of 1e-5 and 0.1 is 0.001
            value = _tidy(value)
        return min(max(value, self.low), self.high)

    def _nth(self, index: int) -> Any:
        assert self.step is not None
        point = self.low + index * self.step
        if self.kind is float and index > 0:
            point = 0.0 if abs(point) < self.step * 1e-9 else _tidy(point)
        return min(max(point, self.low), self.high)


def _label(value: Any) -> str:
    """A text for an object that is the same in every process."""
    if isinstance(value, (type, types.FunctionType, types.BuiltinFunctionType)):
        return value.__name__
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(map(_label, value))) + "}"
    return re.sub(r" at 0x[0-9a-f]+", "", ascii(value))[:_LONGEST_LABEL]


def storable(value: Any, depth: int = 0) -> Any:
    """The value as the journal can hold it, with a label in place of each object that it cannot."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value).encode(errors="backslashreplace").decode()
    if isinstance(value, float):
        return float(value)
    if isinstance(value, int) and _LEAST_WHOLE <= value <= _MOST_WHOLE:
        return int(value)
    if depth >= _DEEPEST_CHOICE:
        return _label(value)
    if isinstance(value, (list, tuple)):
        items = [storable(item, depth + 1) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, dict):
        return {str(storable(key, depth + 1)): storable(item, depth + 1) for key, item in value.items()}
    if hasattr(value, "tolist") and not isinstance(value, type):
        return storable(value.tolist(), depth + 1)
    return _label(value)


def lost_types(value: Any, *path: str | int) -> Iterator[list[str | int]]:
    """The places where JSON loses a type, as `_parameters.restore_types` reads them."""
    if isinstance(value, (list, tuple, dict)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from lost_types(item, *path, key)
    if isinstance(value, tuple):
        yield ["tuple", *path]
    elif isinstance(value, float) and not math.isfinite(value):
        yield ["float", *path]


def _identity(stored: Any) -> str:
    """Tells 1 from 1.0 and True, and is the same for a value and for what an offer's JSON makes of it."""
    return json.dumps(json.loads(json.dumps(stored), parse_constant=str), sort_keys=True)


class Choices:
    """The options of a categorical parameter. The objective gets its own objects, whatever is stored for them."""

    def __init__(self, name: str, options: Iterable[Any]) -> None:
        self.options = tuple(options)
        if not self.options:
            raise ValueError(f"{name!r} needs at least one choice")
        self._by_identity: dict[str, tuple[Any, Any]] = {}  # each distinct option, and what is stored for it
        for index, option in enumerate(self.options):
            stored = storable(option)
            known = self._by_identity.get(_identity(stored))
            if known is not None and not _are_alike(known[0], option):
                stored = f"{stored} #{index}"
            self._by_identity.setdefault(_identity(stored), (option, stored))

    def __str__(self) -> str:
        return f"one of {self.declaration()['values']!r:.300}"

    def declaration(self) -> dict[str, Any]:
        return {"type": "choice", "values": [stored for _, stored in self._by_identity.values()]}

    def stored(self, value: Any) -> Any:
        return next(stored for option, stored in self._by_identity.values() if option is value)

    def admit(self, value: Any) -> Any:
        """The option that a stored value stands for. Raises LookupError if there is none."""
        if (found := self._by_identity.get(_identity(value))) is not None:
            return found[0]
        for option, stored in self._by_identity.values():
            if stored == value and isinstance(stored, bool) == isinstance(value, bool):
                return option
        raise LookupError(value)

    def offered(self, entry: Mapping[str, Any]) -> Any:
        """An option that this call lacks always gives way to the same one, so that the searcher can learn of it."""
        try:
            return self.admit(entry["value"])
        except LookupError:
            return self.at(uniform_from(_identity(entry["value"])))

    def at(self, position: float) -> Any:
        distinct = list(self._by_identity.values())
        return distinct[int(position * len(distinct))][0]


def _are_alike(one: Any, other: Any) -> bool:
    return one is other or (isinstance(one, (str, int, float, tuple, list, dict)) and repr(one) == repr(other))


def uniform_from(text: str) -> float:
    """A number from 0 up to 1 that depends on nothing but the text, and leaves the objective's generators alone."""
    from _blake2 import blake2b  # hashlib would load OpenSSL

    return (int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "big") >> 11) / (1 << 53)
