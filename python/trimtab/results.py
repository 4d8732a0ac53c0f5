"""An experiment's results, as objects and as a DataFrame."""

from __future__ import annotations

import dataclasses
import functools
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from trimtab import _binary
from trimtab._parameters import restore_types

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_MOST_TRACEBACK_BYTES = 1 << 16


def _number(value: Any) -> Any:
    return float(value) if value in _NOT_FINITE else value


def _numbers(metrics: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _number(value) for name, value in metrics.items()}


def to_data_frame(trials: Iterable[Mapping[str, Any]], columns: list[str]) -> Any:
    """With the columns given, and then params.NAME and metrics.NAME."""
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas needs pandas: pip install pandas") from error
    rows = [{key: fields[key] for key in [*columns, "params", "metrics"]} for fields in trials]
    return pandas.json_normalize(rows) if rows else pandas.DataFrame(columns=columns)


@dataclasses.dataclass(frozen=True, slots=True, repr=False)
class Trial:
    """A trial as it stood when its experiment was read. The fields are those of `trimtab trials --json`."""

    id: int
    state: str
    reason: str
    source: str
    parent: int | None
    params: dict[str, Any]
    value: float | None
    values: list[float | None]
    interval: list[float] | None
    feasible: bool
    step: int
    metrics: dict[str, Any]
    duration: float
    attempts: list[dict[str, Any]]
    runs: list[dict[str, Any]]
    dir: str | None
    checkpoint: str | None
    user_attrs: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def log(self) -> str:
        """What its last attempt printed."""
        return self._end_of_log(None)

    @property
    def error(self) -> str | None:
        """For one that failed or timed out: its traceback, or else the end of its stderr, or else its reason."""
        if self.state not in ("failed", "timed_out"):
            return None
        tail: str = (self.attempts[-1]["stderr"] if self.attempts else None) or ""
        text = tail if "Traceback (" in tail or not tail else self._end_of_log(_MOST_TRACEBACK_BYTES)
        start = text.find("Traceback (most recent call last)")
        return (text[start:] if start >= 0 else f"{self.reason}\n{tail}").rstrip()

    def _end_of_log(self, most_bytes: int | None) -> str:
        file = Path(self.attempts[-1]["log"]) if self.attempts else None
        content = file.read_bytes() if file is not None and file.exists() else b""
        return content[-(most_bytes or 0) :].decode(errors="replace")

    def __repr__(self) -> str:
        return f"Trial(id={self.id}, state={self.state!r}, value={self.value!r}, params={self.params!r})"


def _run_from(view: Mapping[str, Any]) -> dict[str, Any]:
    run = {**view, "value": _number(view["value"])}
    run["params"] = restore_types(view["params"], run.pop("params_types", None))
    return run


def _trial_from(view: Mapping[str, Any]) -> Trial:
    fields: dict[str, Any] = {field.name: view.get(field.name) for field in dataclasses.fields(Trial)}
    fields.update(
        params=restore_types(view["params"], view.get("params_types")),
        value=_number(view["value"]),
        values=[_number(value) for value in view.get("values", [])],
        metrics=_numbers(view["metrics"]),
        user_attrs=_numbers(view.get("user_attrs", {})),
        attempts=view.get("attempts", []),
        runs=[_run_from(run) for run in view.get("runs", [])],
    )
    return Trial(**fields)


class Result:
    """An experiment as it stood when it was read. `load` reads it again.

    Attributes:
        state: "running", "finished", "interrupted" or "failed"; `reason` says why.
        counts: The number of trials in each state; for a pipeline, of steps.
        best: The best feasible trial by the first objective, if there is one.
        verdict: What the results support. Each finding is a dict of "kind", "text" and its figures.
        priors: A dict for each source of `learn_from`, and for `defaults`, with its "name" and the "trust" in it.
        steps: A pipeline's, by name, as in `trimtab status --json`: each has "state", "outputs" and more.
    """

    def __init__(self, experiment: str, step: str | None = None) -> None:
        status = json.loads(_binary.ask("status", *([f"--step={step}"] if step else []), experiment))
        self.name: str = status["name"]
        self.state: str = status["state"]
        self.reason: str = status["reason"]
        self.dir: str = status["dir"]
        self.counts: dict[str, int] = status["counts"]
        self.steps: dict[str, dict[str, Any]] = {each["step"]: each for each in status.get("steps", [])}
        sweeps = [each["dir"] for each in self.steps.values() if each["kind"] == "sweep" and each["dir"]]
        self._sweep_dir = self.dir if not self.steps else sweeps[-1] if sweeps else None
        self._listing = _binary.ask("trials", self._sweep_dir) if self._sweep_dir else b"[]"
        self.best: Trial | None = _trial_from(status["best"]) if status["best"] else None
        self.verdict: list[dict[str, Any]] = status["verdict"]
        self.priors: list[dict[str, Any]] = status.get("priors", [])
        self._objectives: list[dict[str, Any]] = status.get("objective", [])

    @functools.cached_property
    def trials(self) -> list[Trial]:
        """All of them, by id. For a pipeline they are its last sweep's, as is `best`."""
        return [_trial_from(view) for view in json.loads(self._listing)]

    @property
    def pareto(self) -> list[Trial]:
        """The feasible trials that no other beats in every objective."""
        return [_trial_from(view) for view in self._ask("best", "--pareto")] if self.best else []

    def confirm(
        self, runs: int | None = None, repeat: str | None = None, *, accept_changes: bool = False, progress: bool = True
    ) -> Result:
        """Races the leading trials on at most `runs` new runs, as `trimtab confirm` does, and returns the new result.

        `repeat` names the parameter that takes the program's seed. This object shows the new result too.
        """
        from trimtab.tuning import confirm

        confirmed = confirm(self.dir, runs, repeat, accept_changes, progress)
        self.__dict__ = dict(confirmed.__dict__)
        return self

    def reports(self, trial: Trial | int, run: int | None = None) -> list[dict[str, Any]]:
        """The reports that count, each as a dict of "step" and its metrics: of one run, by default the median one."""
        which = [] if run is None else [f"--run={run}"]
        stored = self._ask("metrics", str(trial.id if isinstance(trial, Trial) else trial), *which)
        return [{"step": report["step"], **_numbers(report["metrics"])} for report in stored if report["counts"]]

    def importance(self, metric: str | None = None) -> dict[str, float | None]:
        """Each parameter's share of the variation in an objective, largest first; empty with too few results.

        A parameter whose values were not really compared has None.
        """
        if self._sweep_dir is None:
            return {}
        which = [] if metric is None else [f"--metric={metric}"]
        return {row["name"]: row["share"] for row in self._ask("importance", *which)}

    def to_pandas(self) -> Any:
        """A pandas.DataFrame with a row for each trial, and columns params.NAME and metrics.NAME."""
        columns = ["id", "state", "reason", "source", "value", "step", "feasible", "duration"]
        rows = ({name: getattr(trial, name) for name in [*columns, "params", "metrics"]} for trial in self.trials)
        return to_data_frame(rows, columns)

    def _ask(self, command: str, *words: str) -> Any:
        return json.loads(_binary.ask(command, self._sweep_dir or self.dir, *words))

    def _repr_html_(self) -> str:
        from trimtab._result_html import result_html

        objectives = self._objectives or (self._ask("status")["objective"] if self.best and self._sweep_dir else [])
        return result_html(self, objectives[0] if objectives else None)

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {state}" for state, count in self.counts.items() if count)
        return f"<Result {self.name!r}: {self.state}; {counts or 'no trials'}; best: {self.best!r}>"


class NoResult(RuntimeError):
    """The run ended without a best trial, or gave up. `result` has its trials."""

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result


def load(experiment: str | os.PathLike[str] = ".", *, step: str | None = None) -> Result:
    """Reads an experiment, while it runs or after.

    Args:
        experiment: Its name, state folder or config file. It may be left out where there is only one.
        step: One step of a pipeline.

    Raises:
        ValueError: There is no such experiment.
    """
    given = os.path.expanduser(experiment)
    return Result(os.path.abspath(given) if given.startswith("-") else given, step)
