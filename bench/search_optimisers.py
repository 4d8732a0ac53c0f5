"""trimtab and its peers behind one interface, for search_quality.py. Peers keep their default settings.

Numeric choices are given to the peers as ordered integers, and branches share parameters of the same name.
"""

from __future__ import annotations

import logging
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

Params = dict[str, Any]


class Optimiser(Protocol):
    """Minimises. `ask` also gives a ticket, which `tell` takes, so that several trials can be in flight."""

    def ask(self) -> tuple[Any, Params]: ...
    def tell(self, ticket: Any, loss: float) -> None: ...


class Axis(NamedTuple):
    kind: str  # "float", "int" or "category"
    low: Any
    high: Any
    log: bool


def axis_of(spec: dict[str, Any]) -> Axis:
    """One parameter of the suite's spaces. A choice ranges over the indices of its options."""
    kind, value = spec["_type"], spec["_value"]
    if kind == "choice":
        ordered = all(type(option) in (int, float) for option in value)
        return Axis("int" if ordered else "category", 0, len(value) - 1, False)
    if kind == "randint":
        return Axis("int", value[0], value[1] - 1, False)
    return Axis("int" if kind == "qloguniform" else "float", value[0], value[1], "log" in kind)


class Trimtab:
    def __init__(self, search: str, suite: Any, space: Params, seed: int) -> None:
        import trimtab

        self._study = trimtab.Study(space, search=search, seed=seed)

    def ask(self) -> tuple[Any, Params]:
        trial = self._study.ask()
        return trial, trial.params

    def tell(self, ticket: Any, loss: float) -> None:
        self._study.tell(ticket, loss)


class Optuna:
    def __init__(self, sampler: str, suite: Any, space: Params, seed: int) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study: Any = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed))
        self._build = partial(suite.build, space)

    def ask(self) -> tuple[Any, Params]:
        trial = self._study.ask()

        def pick(name: str, spec: dict[str, Any]) -> Any:
            axis = axis_of(spec)
            if axis.kind == "category":
                return trial.suggest_categorical(name, list(range(axis.high + 1)))
            suggest = trial.suggest_int if axis.kind == "int" else trial.suggest_float
            return suggest(name, axis.low, axis.high, log=axis.log)

        return trial.number, self._build(pick)

    def tell(self, ticket: Any, loss: float) -> None:
        self._study.tell(ticket, loss)


class Rustuna(Optuna):
    def __init__(self, suite: Any, space: Params, seed: int) -> None:
        import rustuna

        self._study = rustuna.create_study(sampler=rustuna.samplers.TPESampler(seed=seed))
        self._build = partial(suite.build, space)


def python_number(axis: Axis, value: Any) -> Any:
    return min(max(float(value) if axis.kind == "float" else int(value), axis.low), axis.high)


class Smac:
    def __init__(self, suite: Any, space: Params, seed: int) -> None:
        import smac

        self._folder = tempfile.TemporaryDirectory()
        scenario = smac.Scenario(
            self._configuration_space(suite, space),
            deterministic=True,
            n_trials=suite.TRIALS,
            seed=seed,
            output_directory=Path(self._folder.name),
        )
        logging.disable(logging.WARNING)
        self._smac = smac.HyperparameterOptimizationFacade(scenario, lambda config, seed: 0.0, logging_level=False)
        self._build = partial(suite.build, space)

    @staticmethod
    def _configuration_space(suite: Any, space: Params) -> Any:
        import ConfigSpace

        result = ConfigSpace.ConfigurationSpace()
        for name, spec in dict(suite.leaves(space)).items():
            axis = axis_of(spec)
            if axis.kind == "category":
                result.add(ConfigSpace.Categorical(name, list(range(axis.high + 1))))
            else:
                make = ConfigSpace.Integer if axis.kind == "int" else ConfigSpace.Float
                result.add(make(name, (axis.low, axis.high), log=axis.log))
        for parent, spec in space.items():
            branches = [option if isinstance(option, dict) else {} for option in spec["_value"]]
            for child in sorted({name for branch in branches for name in branch} - {"_name"}):
                options = [index for index, branch in enumerate(branches) if child in branch]
                result.add(ConfigSpace.InCondition(result[child], result[parent], options))
        return result

    def ask(self) -> tuple[Any, Params]:
        info = self._smac.ask()
        return info, self._build(lambda name, spec: python_number(axis_of(spec), info.config[name]))

    def tell(self, ticket: Any, loss: float) -> None:
        from smac.runhistory import TrialValue

        self._smac.tell(ticket, TrialValue(cost=loss), save=False)


class Hebo:
    """HEBO has no conditions, so it searches all branches' parameters at once."""

    def __init__(self, suite: Any, space: Params, seed: int) -> None:
        import numpy
        import torch
        from hebo.design_space.design_space import DesignSpace
        from hebo.optimizers.hebo import HEBO

        numpy.random.seed(seed)
        torch.manual_seed(seed)
        parameters = [self._parameter(name, axis_of(spec)) for name, spec in dict(suite.leaves(space)).items()]
        self._hebo = HEBO(DesignSpace().parse(parameters), scramble_seed=seed)
        self._build = partial(suite.build, space)

    @staticmethod
    def _parameter(name: str, axis: Axis) -> dict[str, Any]:
        if axis.kind == "category":
            return {"name": name, "type": "cat", "categories": [str(index) for index in range(axis.high + 1)]}
        kinds = {"float": ("num", "pow"), "int": ("int", "pow_int")}[axis.kind]
        return {"name": name, "type": kinds[axis.log], "lb": axis.low, "ub": axis.high}

    def ask(self) -> tuple[Any, Params]:
        frame = self._hebo.suggest()
        return frame, self._build(lambda name, spec: python_number(axis_of(spec), frame[name].iloc[0]))

    def tell(self, ticket: Any, loss: float) -> None:
        import numpy

        self._hebo.observe(ticket, numpy.array([[loss]]))


class Ax:
    """Like HEBO, Ax searches all branches' parameters at once."""

    def __init__(self, suite: Any, space: Params, seed: int) -> None:
        import ax
        import torch

        logging.disable(logging.WARNING)
        torch.manual_seed(seed)
        self._client = ax.Client(random_seed=seed)
        leaves = dict(suite.leaves(space))
        self._client.configure_experiment([self._parameter(name, axis_of(spec)) for name, spec in leaves.items()])
        self._client.configure_optimization(objective="-loss")
        self._build = partial(suite.build, space)

    @staticmethod
    def _parameter(name: str, axis: Axis) -> Any:
        import ax

        if axis.kind == "category":
            options = [str(index) for index in range(axis.high + 1)]
            return ax.ChoiceParameterConfig(name, options, "str", is_ordered=False)
        return ax.RangeParameterConfig(name, (axis.low, axis.high), axis.kind, scaling="log" if axis.log else None)

    def ask(self) -> tuple[Any, Params]:
        ((index, point),) = self._client.get_next_trials(max_trials=1).items()
        return index, self._build(lambda name, spec: python_number(axis_of(spec), point[name]))

    def tell(self, ticket: Any, loss: float) -> None:
        self._client.complete_trial(ticket, {"loss": loss})


Factory = Callable[[Any, Params, int], Optimiser]

PEERS: dict[str, Factory] = {
    "optuna5-tpe": partial(Optuna, "TPESampler"),
    "optuna5-gp": partial(Optuna, "GPSampler"),
    "rustuna-tpe": Rustuna,
    "smac3": Smac,
    "hebo": Hebo,
    "ax": Ax,
}


def factory(name: str) -> Factory:
    """A peer by its name, or `trimtab-SEARCHER`."""
    warnings.simplefilter("ignore")
    if name.startswith("trimtab-"):
        return partial(Trimtab, name.removeprefix("trimtab-"))
    if name not in PEERS:
        raise SystemExit(f"there is no optimiser {name!r}: use trimtab-SEARCHER or one of {', '.join(PEERS)}")
    return PEERS[name]
