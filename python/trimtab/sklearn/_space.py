"""Translates between scikit-learn's spaces, which hold any objects, and a study's, which hold plain values."""

from __future__ import annotations

import collections
import dataclasses
import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy
from sklearn.base import clone

from trimtab._arguments import refuse_pairs

from ._ranges import definition_of, is_distribution

FOLD = "fold"  # the study's repeated parameter
_GRID = "(grid)"  # the study's parameter that picks one dict of a list
_LONGEST_LABEL = 100
_LONGEST_LISTED_RANGE = 100


def _stand_in(value: Any) -> Any:
    """A plain value as it is, so that numbers stay ordered and rules can name it. Any other object gets a label."""
    if isinstance(value, numpy.generic):
        value = value.item()
    if value is None or type(value) in (bool, float, str) or (type(value) is int and abs(value) < 2**63):
        return value
    return re.sub(r" at 0x[0-9a-f]+", "", " ".join(repr(value).split()))[:_LONGEST_LABEL]


def _is_listing(definition: object) -> bool:
    is_sequence = isinstance(definition, Sequence) and not isinstance(definition, str | bytes)
    return is_sequence or (hasattr(definition, "__array__") and numpy.ndim(definition) > 0)


def _long_form(name: str, given: Any) -> dict[str, Any]:
    """The definition as a dict. A choice's "values" are still the user's objects."""
    if is_distribution(given):
        given = definition_of(name, given)
    if isinstance(given, range) and len(given) > _LONGEST_LISTED_RANGE:
        low, high = sorted((given[0], given[-1]))
        return {"type": "int", "low": low, "high": high, "step": abs(given.step)}
    if isinstance(given, tuple) and len(given) == 3:  # a pair is two options, as in scikit-learn
        refuse_pairs({name: given})
    if isinstance(given, set | frozenset):
        given = sorted(given, key=repr)
    if not isinstance(given, Mapping):
        return {"type": "choice", "values": list(given) if _is_listing(given) else [given]}
    if given.get("type") == "constant" and "value" in given:
        rest = {key: value for key, value in given.items() if key != "value"}
        return {**rest, "type": "choice", "values": [given["value"]]}
    return dict(given)


@dataclasses.dataclass
class _Parameter:
    name: str  # the estimator's name for it
    grid: int
    definition: dict[str, Any]  # as a study takes it
    options: dict[str, Any]  # a choice's objects, by the repr of the value that stands for each

    @staticmethod
    def read(name: str, grid: int, given: Any) -> _Parameter:
        definition = _long_form(name, given)
        options: dict[str, Any] = {}
        if definition.get("type") == "choice" and _is_listing(definition.get("values")):
            stand_ins = []
            for option in definition["values"]:
                label = stand_in = _stand_in(option)
                while isinstance(label, str) and not _is_same(options.get(repr(stand_in), option), option):
                    stand_in = f"{stand_in}'"
                if repr(stand_in) not in options:
                    options[repr(stand_in)] = option
                    stand_ins.append(stand_in)
            definition["values"] = stand_ins
        return _Parameter(name, grid, definition, options)

    def count(self) -> float:
        """How many values there are; infinite for a range of floats."""
        if self.options:
            return len(self.options)
        low, high, step = (self.definition.get(key) for key in ("low", "high", "step"))
        if self.definition.get("type") != "int" or not isinstance(low, int) or not isinstance(high, int):
            return math.inf
        return (high - low) // (step if isinstance(step, int) and step > 0 else 1) + 1

    def stand_in_for(self, value: Any) -> Any:
        pairs = zip(self.definition["values"], self.options.values(), strict=True) if self.options else ()
        return next((stand_in for stand_in, option in pairs if _is_same(option, value)), _stand_in(value))

    def holds(self, value: Any) -> bool:
        """Whether the value is one of the options, or a number where this is a range."""
        return repr(self.stand_in_for(value)) in self.options if self.options else isinstance(value, Real)


def _is_same(one: Any, other: Any) -> bool:
    """Objects that print alike may differ, as two lambdas do. Estimators are the same if their settings are."""
    if one is other:
        return True
    if isinstance(one, numpy.generic | str) or isinstance(other, numpy.generic | str):
        return isinstance(one, str) == isinstance(other, str) and repr(_stand_in(one)) == repr(_stand_in(other))
    if type(one) is not type(other) or isinstance(one, type):
        return False
    if hasattr(one, "get_params"):
        return _is_same(one.get_params(deep=False), other.get_params(deep=False))
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_is_same, one, other))
    return isinstance(one, int | float) and one == other


class Space:
    """`definitions` is the study's space. A name that several dicts of a list have is NAME[0], NAME[1] and so on."""

    def __init__(self, given: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        grids = [given] if isinstance(given, Mapping) else list(given)
        if not grids or not all(
            isinstance(grid, Mapping) and all(type(name) is str for name in grid) for grid in grids
        ):
            raise ValueError(f"space must be a dict from parameters' names, or a list of those (found {given!r:.100})")
        uses = collections.Counter(name for grid in grids for name in grid)
        self._grids = [f"dict {index}" for index in range(len(grids))]
        self._parameters: dict[str, _Parameter] = {}
        for index, grid in enumerate(grids):
            keys = {name: name if uses[name] == 1 and name != FOLD else f"{name}[{index}]" for name in grid}
            for name, definition in grid.items():
                parameter = self._parameters[keys[name]] = _Parameter.read(name, index, definition)
                if len(grids) > 1:
                    parameter.definition["when"] = self._within_grid(index, parameter.definition.get("when"), keys)
        self.definitions: dict[str, Any] = {_GRID: self._grids} if len(grids) > 1 or not uses else {}
        for key, parameter in self._parameters.items():
            if isinstance(when := parameter.definition.get("when"), Mapping):
                parameter.definition["when"] = {name: self._condition(name, wanted) for name, wanted in when.items()}
            self.definitions[key] = parameter.definition

    @property
    def objects(self) -> list[list[Any]]:
        """The options of each choice, which `definitions` may only have labels for."""
        return [list(parameter.options.values()) for parameter in self._parameters.values()]

    def most_points(self) -> float:
        """How many points there are, before conditions and rules take any away."""
        grids = (self._of_grid(grid).values() for grid in range(len(self._grids)))
        return sum(math.prod(each.count() for each in grid) for grid in grids)

    def settings_of(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments of `set_params` for a point of the study."""
        chosen = ((self._parameters[key], value) for key, value in point.items() if key in self._parameters)
        return {each.name: each.options[repr(value)] if each.options else value for each, value in chosen}

    def check_names(self, estimator: Any) -> None:
        """Lets the estimator refuse an unknown parameter before anything is fitted."""
        for grid in range(len(self._grids)):
            certain = [each for each in self._of_grid(grid).values() if self._is_unconditional(each)]
            settings = {each.name: next(iter(each.options.values()), each.definition.get("low")) for each in certain}
            clone(estimator).set_params(**clone(settings, safe=False))

    def defaults_of(self, estimator: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The estimator's own settings: as a point of the study, and as arguments of `set_params`."""
        own = clone(estimator).get_params()

        def misfits(grid: int) -> int:
            return sum(each.name not in own or not each.holds(own[each.name]) for each in self._of_grid(grid).values())

        nearest = min(range(len(self._grids)), key=misfits)
        known = {key: each for key, each in self._of_grid(nearest).items() if each.name in own}
        point = {key: each.stand_in_for(own[each.name]) for key, each in known.items()}
        if _GRID in self.definitions:
            point[_GRID] = self._grids[nearest]
        return point, {each.name: own[each.name] for each in known.values()}

    def _of_grid(self, grid: int) -> dict[str, _Parameter]:
        return {key: each for key, each in self._parameters.items() if each.grid == grid}

    @staticmethod
    def _is_unconditional(parameter: _Parameter) -> bool:
        when = parameter.definition.get("when")
        return when is None or (isinstance(when, Mapping) and set(when) == {_GRID})

    def _within_grid(self, grid: int, when: Any, keys: Mapping[str, str]) -> Any:
        if when is None or isinstance(when, Mapping):
            return {_GRID: self._grids[grid], **{keys.get(name, name): value for name, value in (when or {}).items()}}
        for name, key in keys.items():
            when = re.sub(rf"(?<![\w'\"`]){re.escape(name)}(?![\w'\"`])", f"`{key}`", str(when))
        return f"`{_GRID}` == '{self._grids[grid]}' and ({when})"

    def _condition(self, key: str, wanted: Any) -> Any:
        """Lets `when` name an option by the object itself."""
        if key not in self._parameters:
            return wanted
        return [self._parameters[key].stand_in_for(each) for each in (wanted if isinstance(wanted, list) else [wanted])]
