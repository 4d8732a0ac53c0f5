"""Tuning inside one Python process: ask for parameters, evaluate them, tell the result."""

from __future__ import annotations

import contextlib
import operator
import os
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

from trimtab import _native
from trimtab._arguments import goals_by_metric, is_named_like_a_gain, refuse_pairs
from trimtab._sources import Source, source_entries
from trimtab._steps import has_value
from trimtab.results import to_data_frame

# One number, one for each objective, or metrics by name.
Outcome = SupportsFloat | Sequence[SupportsFloat] | Mapping[str, Any]


class SpaceExhausted(Exception):
    """The searcher has no point left that has not been tried."""


class LimitReached(SpaceExhausted):
    """One of the study's `limits` has ended the search."""


@dataclass(frozen=True, slots=True)
class StudyTrial:
    """A trial as it stood when the study returned it.

    With `repeat`, `ask` gives one run of a trial: `run` is its number, and `params` has the repeated parameter too.
    Elsewhere `runs` lists the trial's runs, and `interval` is the 90% interval of `value`.
    """

    id: int
    params: dict[str, Any]
    state: str
    reason: str
    source: str
    value: float | None
    values: list[float | None]
    step: int
    metrics: dict[str, Any]
    feasible: bool
    duration: float = field(compare=False)  # in seconds
    interval: list[float] | None = None
    runs: list[dict[str, Any]] = field(default_factory=list)
    run: int | None = None


def _close_if_possible(core: _native.Study) -> None:
    """A forked child, or a disk that has gone, cannot; the next study continues all the same."""
    with contextlib.suppress(ValueError, OSError):
        core.close()


class Study:
    """Suggests parameters and learns from their results. Any thread may use it.

    Args:
        space: As in a sweep's file, or in NNI's form.
        goal: "minimize" or "maximize"; for several objectives a list of those, or a dict from metric to goal.
            By default "minimize", but a result that is named like an accuracy or a reward needs one.
        search: A searcher's name, or a dict of its name and options.
        seed: By default one is drawn, and kept with `dir`.
        scheduler: Decides in `report` which trials stop early. A name or a dict, as for `search`.
        rules: What each trial's parameters must meet, such as "batch * length <= 65536".
        constraints: Bounds on metrics, such as "latency_ms <= 20". A trial that breaks one is never the best.
        take: Whether a trial's "last" or "best" reported value counts, or their "mean".
        passes: Where a trial's steps start over, as with folds: whether the "mean" of the passes counts, or the "last".
        repeat: Gives each trial several runs, as {"seed": 3}, {"fold": [0, 1, 2]} or {"seed": "auto"}.
        defaults: The parameters that would run without tuning. They are the first trial, the baseline and a prior.
        learn_from: Earlier sweeps that guide the search: results, experiments' names or folders, or files of trials.
        limits: Any of "trials", "runs", "time", "target" and "patience". `ask` raises LimitReached once one is met.
        dir: A folder in which every call is stored before it returns. A later study continues from it, and the
            `trimtab` command reads it.

    Mistakes raise ValueError and change nothing.
    """

    def __init__(
        self,
        space: Mapping[str, Any],
        goal: str | Sequence[str] | Mapping[str, str] | None = None,
        search: str | Mapping[str, Any] = "auto",
        seed: int | None = None,
        *,
        scheduler: str | Mapping[str, Any] | None = None,
        rules: str | Sequence[str] = (),
        constraints: str | Sequence[str] = (),
        take: str = "last",
        passes: str | None = None,
        repeat: Mapping[str, Any] | None = None,
        defaults: Mapping[str, Any] | None = None,
        learn_from: Source | Sequence[Source] = (),
        limits: Mapping[str, Any] | None = None,
        dir: str | os.PathLike[str] | None = None,
    ) -> None:
        refuse_pairs(space)
        goals = goals_by_metric("minimize" if goal is None else goal)
        folder = None if dir is None else os.path.abspath(os.path.expanduser(dir))
        self._objectives = list(goals)
        self._core = _native.Study(
            {
                "name": os.path.basename(folder or "study"),
                "space": space,
                "rules": rules,
                "goals": goals,
                "take": take,
                "passes": passes,
                "constraints": [constraints] if isinstance(constraints, str) else constraints,
                "search": search,
                "scheduler": "none" if scheduler is None else scheduler,
                "seed": seed,
                "keys": {
                    "repeat": repeat,
                    "defaults": defaults,
                    "limits": limits,
                    "learn_from": source_entries(learn_from),
                },
                "dir": folder,
            }
        )
        self._has_goal = goal is not None
        self._asked: dict[tuple[int, int | None], dict[str, Any]] = {}
        if folder is not None:
            weakref.finalize(self, _close_if_possible, self._core)
        if warning := self._core.sources_warning():
            warnings.warn(warning, stacklevel=2)

    def ask(self) -> StudyTrial:
        """The next trial to run: one that was added or left unfinished, or else a new one.

        Raises:
            SpaceExhausted: Every point has been tried.
            LimitReached: A limit is met. It is a kind of SpaceExhausted.
        """
        fields = self._core.ask()
        if "ended" in fields and not fields["exhausted"]:
            raise LimitReached(fields["ended"])
        if "ended" in fields:
            raise SpaceExhausted("every point has been tried; the searcher's option 'repeats' allows them again")
        self._asked[fields["id"], fields.get("run")] = fields["params"]
        return StudyTrial(**fields)

    def report(self, trial: StudyTrial | int, step: int, value: Outcome) -> bool:
        """Records a value on the way, after `step` steps. True means that the scheduler has ended the trial."""
        return self._core.report(self._run_of(trial), operator.index(step), self._metrics_of(value))

    def tell(
        self, trial: StudyTrial | int, value: Outcome | None = None, metrics: Mapping[str, Any] | None = None
    ) -> StudyTrial:
        """Ends a trial with its result and any further metrics.

        Without a value its reports stand, and if there are none it has failed. NaN is kept and ranks last.
        """
        run, given = self._run_of(trial), self._metrics_of(value, metrics)
        self._require_goal(given, run["id"])
        return StudyTrial(**self._core.tell(run, given))

    def fail(self, trial: StudyTrial | int, reason: object = "failed") -> StudyTrial:
        """Ends a trial that gave no result. The searcher takes this as evidence against its region."""
        return StudyTrial(**self._core.fail(self._run_of(trial), str(reason)))

    def cancel(self, trial: StudyTrial | int, reason: object = "canceled by the user") -> StudyTrial:
        """Ends a trial without holding it against its parameters."""
        return StudyTrial(**self._core.cancel(self._run_of(trial), str(reason)))

    def add(
        self, params: Mapping[str, Any], value: Outcome | None = None, metrics: Mapping[str, Any] | None = None
    ) -> StudyTrial:
        """Records a result from elsewhere. Without one, `ask` gives this trial next, with missing parameters drawn."""
        given = self._metrics_of(value, metrics)
        self._require_goal(given, None)
        return StudyTrial(**self._core.add(params, given))

    def confirm(self, runs: int | None = None, repeat: str | None = None) -> Iterator[StudyTrial]:
        """Races the leading trials on at most `runs` new runs, which it yields as `ask` does. Tell each one's result.

        `repeat` names the parameter that takes the program's seed.
        """
        self._core.confirm(None if runs is None else operator.index(runs), repeat or "")
        return (self.ask() for _ in iter(self._core.is_racing, False))

    @property
    def trials(self) -> list[StudyTrial]:
        return [StudyTrial(**fields) for fields in self._core.trials()]

    @property
    def best(self) -> StudyTrial | None:
        """The best feasible trial by the first objective, if there is one yet."""
        fields = self._core.best()
        return None if fields is None else StudyTrial(**fields)

    @property
    def pareto(self) -> list[StudyTrial]:
        """The feasible trials that no other beats in every objective."""
        return [StudyTrial(**fields) for fields in self._core.pareto()]

    @property
    def searcher(self) -> str:
        """What made the latest suggestion, such as "auto: gp"."""
        return self._core.searcher()

    @property
    def verdict(self) -> list[dict[str, Any]]:
        """What the results so far support. Each finding is a dict of "kind", "text" and its figures."""
        return self._core.verdict()

    @property
    def priors(self) -> list[dict[str, Any]]:
        """A dict for each source of `learn_from`, and for `defaults`, with its "name" and the "trust" in it."""
        return self._core.priors()

    def importance(self, metric: str | None = None) -> dict[str, float | None]:
        """Each parameter's share of the variation in an objective, largest first; empty with too few results.

        A parameter whose values were not really compared has None.
        """
        if metric is not None and metric not in self._objectives:
            raise ValueError(f"there is no objective {metric!r} (the study has {', '.join(self._objectives)})")
        return self._core.importance(0 if metric is None else self._objectives.index(metric))

    def to_pandas(self) -> Any:
        """A pandas.DataFrame with a row for each trial, and columns params.NAME and metrics.NAME."""
        columns = ["id", "state", "reason", "source", "value", "step", "feasible", "duration"]
        return to_data_frame(self._core.trials(), columns)

    def close(self) -> None:
        """Frees `dir` for another study. The trials can still be read."""
        self._core.close()

    def __enter__(self) -> Study:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run_of(self, trial: StudyTrial | int) -> dict[str, int | None]:
        if not isinstance(trial, StudyTrial):
            return {"id": operator.index(trial)}
        asked = self._asked.get((trial.id, trial.run), trial.params)
        if asked != trial.params and repr(asked) != repr(trial.params):  # NaN is unequal to itself
            raise ValueError(f"this is another study's trial {trial.id}; add() records a result from elsewhere")
        return {"id": trial.id, "run": trial.run}

    def _require_goal(self, given: Mapping[str, Any], trial: int | None) -> None:
        """Refuses a result that has no plain value, but a metric that the user seems to want maximized."""
        if self._has_goal or "value" in given:
            return
        names = [*given, *(() if trial is None else self._core.trial(trial)["metrics"])]
        gains = [name for name in names if isinstance(name, str) and is_named_like_a_gain(name)]
        if gains and "value" not in names:
            raise ValueError(
                f"{gains[0]!r} is named like something to maximize, but this study has no goal, and so minimizes "
                f"'value': make it with goal={ {gains[0]: 'maximize'} }"
            )

    def _metrics_of(self, value: Any, metrics: Mapping[str, Any] | None = None) -> dict[str, Any]:
        if type(value) is float and not metrics and len(self._objectives) == 1:
            return {self._objectives[0]: value}
        if hasattr(value, "tolist"):
            value = value.tolist()
        if value is None or isinstance(value, Mapping):
            return self._storable({**(metrics or {}), **(value or {})})
        values = value if isinstance(value, list | tuple) else [value]
        if len(values) != len(self._objectives):
            raise ValueError(f"give one value for each of {', '.join(self._objectives)} (found {value!r})")
        return self._storable({**(metrics or {}), **dict(zip(self._objectives, values, strict=True))})

    def _storable(self, metrics: dict[str, Any]) -> dict[str, Any]:
        """Leaves out, with a warning, the metrics that cannot be stored. A mistake in an objective raises later."""
        for name, value in list(metrics.items()):
            if isinstance(value, int | float | str) or any(has_value({name: value}, each) for each in self._objectives):
                continue
            try:
                _native.check_value(value)
            except Exception as error:  # converting a value runs its own code
                del metrics[name]
                warnings.warn(f"ignored the metric {name!r}: {error}", stacklevel=4)
        return metrics
