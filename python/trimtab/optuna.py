"""trimtab's searchers for an Optuna study: `optuna.create_study(sampler=trimtab.optuna.Sampler())`."""

from __future__ import annotations

import math
import secrets
import threading
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.pruners import BasePruner, MedianPruner, NopPruner, PercentilePruner
from optuna.samplers import BaseSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from trimtab import _native

_Distributions = dict[str, BaseDistribution]
# For a parameter: its parent, and the indices of the parent's choices under which it is suggested.
_Conditions = dict[str, tuple[str, list[int]]]

_STATES = {TrialState.COMPLETE: "succeeded", TrialState.PRUNED: "stopped", TrialState.FAIL: "failed"}


def _options(distribution: CategoricalDistribution) -> Sequence[Any]:
    """Distinct numbers stand for themselves, and so keep their order. Any other choice stands as its index."""
    choices: Sequence[Any] = distribution.choices
    numeric = all(type(choice) in (int, float) and abs(choice) < 2**53 for choice in choices)
    return choices if numeric and len(set(choices)) == len(choices) else [f"#{i}" for i in range(len(choices))]


def _definition(distribution: BaseDistribution) -> dict[str, Any]:
    if isinstance(distribution, CategoricalDistribution):
        return {"type": "choice", "values": _options(distribution)}
    if not isinstance(distribution, FloatDistribution | IntDistribution):
        raise TypeError(f"trimtab cannot sample from {distribution!r}")
    if distribution.single():
        return {"type": "constant", "value": distribution.low}
    kind = "int" if isinstance(distribution, IntDistribution) else "float"
    step = {"step": distribution.step} if distribution.step else {}
    return {"type": kind, "low": distribution.low, "high": distribution.high, "log": distribution.log, **step}


def _choice_index(trial: FrozenTrial, name: str) -> int:
    return int(trial.distributions[name].to_internal_repr(trial.params[name]))


def _losses(study: Study, trial: FrozenTrial) -> list[float]:
    values = trial.values or ([] if trial.last_step is None else [trial.intermediate_values[trial.last_step]])
    goals = study.directions
    return [-value if goal == StudyDirection.MAXIMIZE else value for value, goal in zip(values, goals, strict=False)]


def _violations(trial: FrozenTrial) -> Mapping[str, float]:
    return getattr(trial, "constraints", {})  # Optuna 5 has them


class _Shape:
    """The space, as far as the completed trials reveal it."""

    def __init__(self) -> None:
        self.constraints: list[str] = []
        self._distributions: dict[str, BaseDistribution | None] = {}  # None if it changes between trials
        self._patterns: set[tuple[frozenset[str], frozenset[tuple[str, int]]]] = set()  # names, and choices made
        self._conditions: _Conditions | None = None
        self._space: _Distributions = {}

    def learn(self, trial: FrozenTrial) -> None:
        self.constraints = sorted({*self.constraints, *_violations(trial)})
        for name, distribution in trial.distributions.items():
            if self._distributions.setdefault(name, distribution) not in (distribution, None):
                self._distributions[name] = self._conditions = None
        choices = [name for name, each in trial.distributions.items() if isinstance(each, CategoricalDistribution)]
        pattern = (frozenset(trial.params), frozenset((name, _choice_index(trial, name)) for name in choices))
        if pattern not in self._patterns:
            self._patterns.add(pattern)
            self._conditions = None

    def joint_space(self) -> tuple[_Distributions, _Conditions]:
        """The parameters that every trial has, and those whose presence follows from one categorical parameter."""
        if self._conditions is None:
            self._space, self._conditions = {}, {}
            for name, distribution in self._distributions.items():
                if distribution is None:
                    continue
                if all(name in names for names, _ in self._patterns):
                    self._space[name] = distribution
                elif condition := self._condition_of(name):
                    self._space[name], self._conditions[name] = distribution, condition
        return self._space, self._conditions

    def _condition_of(self, name: str) -> tuple[str, list[int]] | None:
        for parent in self._space:
            present = {dict(made).get(parent) for names, made in self._patterns if name in names}
            absent = {dict(made).get(parent) for names, made in self._patterns if name not in names}
            if None not in present and not present & absent:
                return parent, sorted(index for index in present if index is not None)
        return None


class _Model:
    """A searcher over some of a study's parameters, kept in step with its trials."""

    def __init__(self, space: _Distributions, conditions: _Conditions, constraints: list[str], **settings: Any) -> None:
        self.signature = (space, conditions, constraints)
        self._space, self._constraints = space, constraints
        self._aliases = {name: f"p{index}" for index, name in enumerate(space)}  # Optuna's names are any text
        definitions = {self._aliases[name]: _definition(distribution) for name, distribution in space.items()}
        for name, (parent, indices) in conditions.items():
            options = definitions[self._aliases[parent]]["values"]
            definitions[self._aliases[name]]["when"] = {self._aliases[parent]: [options[index] for index in indices]}
        self._settings = {"space": definitions, "constraints": len(constraints), **settings}
        self._restart()

    def _restart(self) -> None:
        self._searcher = _native.Searcher(self._settings)
        self._suggested: dict[int, dict[str, Any]] = {}
        self._unfinished: list[int] = []
        self._seen = 0

    def suggest(self, study: Study, trials: list[FrozenTrial], number: int) -> dict[str, Any]:
        """Empty once every point has been tried."""
        self._catch_up(study, trials, number)
        point = self._searcher.suggest(number)
        if point is None:
            return {}
        self._suggested[number] = point
        self._searcher.observe({"id": number, "state": "running", "params": point})
        return {name: self._decode(name, point[alias]) for name, alias in self._aliases.items() if alias in point}

    def _catch_up(self, study: Study, trials: list[FrozenTrial], asking: int) -> None:
        news = [trials[index] for index in [*self._unfinished, *range(self._seen, len(trials))]]
        points = [self._encode(trial) for trial in news]
        for trial, point in zip(news, points, strict=True):
            suggested = self._suggested.get(trial.number, {})
            if any(suggested.get(alias, value) != value for alias, value in point.items()):
                self._restart()  # it ran with other values than it was given
                return self._catch_up(study, trials, asking)
        self._seen, self._unfinished = len(trials), [trial.number for trial in news if trial.state not in _STATES]
        for trial, point in zip(news, points, strict=True):
            if trial.number == asking or trial.state == TrialState.WAITING:
                continue
            suggested = self._suggested.pop(trial.number, {}) if trial.state in _STATES else {}
            unknown = 0.0 if trial.state == TrialState.PRUNED else math.inf
            self._searcher.observe(
                {
                    "id": trial.number,
                    "state": _STATES.get(trial.state, "running"),
                    "params": {**suggested, **point},
                    "losses": _losses(study, trial),
                    "violations": [_violations(trial).get(name, unknown) for name in self._constraints],
                }
            )
        return None

    def _encode(self, trial: FrozenTrial) -> dict[str, Any]:
        point = {}
        for name, distribution in self._space.items():
            own = trial.distributions.get(name)
            if isinstance(distribution, CategoricalDistribution):
                if own == distribution:
                    point[self._aliases[name]] = _options(distribution)[_choice_index(trial, name)]
            elif own is not None and not isinstance(own, CategoricalDistribution):
                point[self._aliases[name]] = trial.params[name]
        return point

    def _decode(self, name: str, value: Any) -> Any:
        distribution = self._space[name]
        if isinstance(distribution, CategoricalDistribution):
            return distribution.choices[_options(distribution).index(value)]
        return value if isinstance(distribution, IntDistribution) else distribution.to_external_repr(float(value))


class _Follower:
    """All that the sampler has gathered from one study. It can be rebuilt from the trials."""

    def __init__(self, study: Study) -> None:
        self.study_name = study.study_name
        self.shape = _Shape()
        self.models: dict[str | None, _Model] = {}  # None is the joint one
        self._unfinished: list[int] = []
        self._seen = 0

    def follows(self, study: Study, trials: list[FrozenTrial]) -> bool:
        return study.study_name == self.study_name and len(trials) >= self._seen

    def catch_up(self, trials: list[FrozenTrial]) -> None:
        news = [trials[index] for index in [*self._unfinished, *range(self._seen, len(trials))]]
        self._seen, self._unfinished = len(trials), [trial.number for trial in news if trial.state not in _STATES]
        for trial in news:
            if trial.state in (TrialState.COMPLETE, TrialState.PRUNED) and trial.params:
                self.shape.learn(trial)


class Sampler(BaseSampler):
    """Samples with one of trimtab's searchers, given by its name or as a dict of its name and options.

    The space is learnt from the finished trials, with the branches that follow from a categorical parameter.
    A parameter that fits no such pattern, or whose range changes, is sampled alone by TPE.
    """

    def __init__(self, search: str | Mapping[str, Any] = "auto", seed: int | None = None) -> None:
        if isinstance(search, Mapping) and search.get("name") == "list":
            raise ValueError("the searcher 'list' cannot be a sampler; give the points to study.enqueue_trial")
        self._search = search
        self._seed = secrets.randbits(31) if seed is None else seed
        self._lock = threading.Lock()
        self._follower: _Follower | None = None
        # So that a mistake in `search` shows here, not in the second trial.
        _Model({"x": FloatDistribution(0, 1)}, {}, [], objectives=1, seed=self._seed, search=search)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._search, self._seed)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> _Distributions:
        with self._lock:
            return dict(self._follow(study)[0].shape.joint_space()[0])

    def sample_relative(self, study: Study, trial: FrozenTrial, search_space: _Distributions) -> dict[str, Any]:
        with self._lock:
            follower, trials = self._follow(study)
            space, conditions = follower.shape.joint_space()
            if not space:
                return {}
            model = self._model(study, follower, None, space, conditions)
            suggested = model.suggest(study, trials, trial.number)
            return {name: value for name, value in suggested.items() if name in search_space}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        with self._lock:
            follower, trials = self._follow(study)
            model = self._model(study, follower, param_name, {param_name: param_distribution}, {})
            return model.suggest(study, trials, trial.number)[param_name]

    def _follow(self, study: Study) -> tuple[_Follower, list[FrozenTrial]]:
        # Hyperband's pruner hands samplers a view of one bracket, in which a trial's number is not its place.
        trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
        if self._follower is None or not self._follower.follows(study, trials):
            self._follower = _Follower(study)
        self._follower.catch_up(trials)
        return self._follower, trials

    def _model(
        self, study: Study, follower: _Follower, alone: str | None, space: _Distributions, conditions: _Conditions
    ) -> _Model:
        signature = (space, conditions, follower.shape.constraints)
        if alone not in follower.models or follower.models[alone].signature != signature:
            search = self._search if alone is None else {"name": "tpe", "repeats": True}
            seed = self._seed ^ zlib.crc32((alone or "").encode())
            follower.models[alone] = _Model(*signature, objectives=len(study.directions), seed=seed, search=search)
        return follower.models[alone]


def scheduler_for(pruner: BasePruner) -> str | dict[str, Any]:
    """The scheduler that decides as the pruner does. Raises ValueError if there is none."""
    if type(pruner) is NopPruner:
        return "none"
    if not isinstance(pruner, PercentilePruner) or type(pruner) not in (MedianPruner, PercentilePruner):
        raise ValueError(
            f"no scheduler decides exactly as {type(pruner).__name__} does. MedianPruner and PercentilePruner are "
            'taken as they are; in place of the others name a scheduler, such as "auto" or "asha"'
        )
    return {
        "name": "median",
        "against": "finished",
        "percentile": pruner._percentile,
        "startup_trials": pruner._n_startup_trials,
        "delay": pruner._n_warmup_steps + 1,
        "interval": pruner._interval_steps,
        "min_peers": pruner._n_min_trials,
    }
