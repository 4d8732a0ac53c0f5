"""Reads Hydra's sweep syntax into a space."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, IntervalSweep, Override, RangeSweep

from ._overrides import spelled


def name_of(key: str) -> str:
    """A parameter is named by its key without Hydra's "+" or "++"."""
    return key.lstrip("+")


class Space:
    """`definitions` is the sweep's space, and `slots` is what `overrides_for` takes.

    Of two entries for one key the later counts, as in Hydra's own sweepers.
    """

    def __init__(self, loader: ConfigLoader) -> None:
        self._parser = OverridesParser.create(config_loader=loader)
        self.definitions: dict[str, Any] = {}
        self.slots: list[dict[str, Any]] = []

    def add_override(self, line: str) -> None:
        [override] = self._parser.parse_overrides([line])
        key = override.get_key_element()
        sweep = override.value()
        if not override.is_sweep_override():
            self._add_slot({"key": key, "line": line})
        elif override.is_delete() or override.is_hydra_override():
            raise ValueError(f"{line!r} cannot be swept, since it deletes a key or configures Hydra")
        elif isinstance(sweep, RangeSweep) and not getattr(sweep, "transformers", ()):  # Hydra 1.4 casts each value
            definition = _range(line, sweep)
            self.add_definition(key, definition, is_float=definition["type"] == "float")
        elif isinstance(sweep, IntervalSweep):
            kind = "int" if isinstance(sweep.start, int) and isinstance(sweep.end, int) else "float"
            self.add_definition(key, {"type": kind, "low": sweep.start, "high": sweep.end, "log": "log" in sweep.tags})
        else:
            options = _options(line, override)
            values = [option if _is_storable(option) else spelled(option) for option in options]
            verbatim = [spelled(option) for option in options if not _is_storable(option)]
            self.add_definition(key, {"type": "choice", "values": values}, verbatim=verbatim)

    def add_definition(self, key: str, definition: Any, **spelling: Any) -> None:
        """`definition` is as in a sweep's file."""
        self._add_slot({"key": key, "name": name_of(key), **spelling})
        self.definitions[name_of(key)] = definition

    def add_repeated(self, key: str) -> None:
        """The parameter of `repeat` takes the place of a fixed override of its key."""
        if name_of(key) in self.definitions:
            raise ValueError(f"{name_of(key)!r} is swept, so it cannot be the parameter of 'repeat' too")
        self._add_slot({"key": key, "name": name_of(key)})

    def samples(self) -> Iterator[dict[str, Any]]:
        """Points that hold each option of each choice among names once, and no conditional parameter."""
        options = {}
        for name, definition in self.definitions.items():
            if not isinstance(definition, Mapping):
                options[name] = definition if isinstance(definition, list) else [definition]
            elif "when" not in definition and (definition.get("values") or "low" in definition):
                options[name] = definition.get("values") or [definition["low"]]
        first = {name: values[0] for name, values in options.items() if values}
        yield first
        for name, values in options.items():
            yield from ({**first, name: value} for value in values[1:] if not isinstance(value, int | float))

    def _add_slot(self, slot: dict[str, Any]) -> None:
        name = name_of(slot["key"])
        self.slots = [each for each in self.slots if each["key"] != slot["key"] and each.get("name") != name]
        self.slots.append(slot)
        self.definitions.pop(name, None)


def _is_storable(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_storable(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_storable, value))
    return not isinstance(value, int) or abs(value) < 2**63


def _options(line: str, override: Override) -> list[Any]:
    """They keep their written order under `shuffle`, so that the space is the same in each run."""
    sweep = override.value()
    listed = sweep.list if isinstance(sweep, ChoiceSweep) else list(override.sweep_iterator())
    if not listed:
        raise ValueError(f"{line!r} matches no option of that config group")
    options = [Override._convert_value(option) for option in listed]
    return list({repr(option): option for option in options}.values())


def _range(line: str, sweep: RangeSweep) -> dict[str, Any]:
    """It leaves out its stop, as Hydra's own sweeper does."""
    numbers = sweep.start, sweep.stop, sweep.step
    start, stop, step = (Decimal(str(number)) for number in numbers)
    count = math.ceil((stop - start) / step) if step and all(map(math.isfinite, (start, stop, step))) else 0
    if count < 1:
        raise ValueError(f"{line!r} has no values; a range leaves out its stop")
    kind = int if all(isinstance(number, int) for number in numbers) else float
    low, high = sorted((start, start + (count - 1) * step))
    ends = {"low": kind(low), "high": kind(high)}
    return {"type": kind.__name__, **ends, "step": kind(abs(step)), "log": "log" in sweep.tags}
