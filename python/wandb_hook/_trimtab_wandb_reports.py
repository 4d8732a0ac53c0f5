"""Turns what one W&B run logs into the trial's reports, so that the trial's value is the one in the run's summary.

A step is a row of W&B's history with a finite value of the objective. Where the summary is not the last such value, it
is appended to a file, whose last entries the agent reports as the trial's result however the process ends.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import trimtab

_SUMMARY_FILE = "wandb-summary.jsonl"  # in TRIMTAB_SCRATCH; src/agent/reporting/wandb_protocol.cpp reads it
_LONGEST_TEXT = 200
_STATISTICS = ("min", "max", "mean", "first", "last")


def _scalar(value: Any) -> float | str | None:
    """None for media, tables and arrays, which stay with W&B."""
    if isinstance(value, str):
        return value if len(value) <= _LONGEST_TEXT else None
    if isinstance(value, int):
        return int(value)
    try:
        if math.prod(getattr(value, "shape", ())) == 1:
            number = value.item() if hasattr(value, "item") else value
            return int(number) if isinstance(number, int) else float(number)
    except Exception:  # converting a value runs its own code
        pass
    return None


def _flattened(data: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        name = f"{prefix}{key}"
        if name.startswith("_"):
            continue
        if not isinstance(value, Mapping):
            yield f"wandb.{name}" if name in ("step", "checkpoint") else name, value
        elif "_type" not in value:
            yield from _flattened(value, f"{name}.")


def _is_finite(value: Any) -> bool:
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def _append(path: str, entry: dict[str, Any]) -> None:
    """Of a distributed trial only the first process counts, as in the SDK."""
    if all(os.environ.get(name, "") in ("", "0") for name in ("RANK", "LOCAL_RANK", "NODE_RANK")):
        with open(path, "ab", buffering=0) as file:
            file.write(json.dumps(entry).encode() + b"\n")


def announce_hook() -> None:
    """Without the file, the agent tells a trial that has no reports to keep its PYTHONPATH."""
    with contextlib.suppress(KeyError, OSError):
        _append(os.path.join(os.environ["TRIMTAB_SCRATCH"], _SUMMARY_FILE), {})


class _Statistics:
    """Of one metric's finite values. A row counts with its last value."""

    def __init__(self, row: int, value: float) -> None:
        self._row, self._value = row, value
        self._count, self._sum, self._min, self._max = 0, 0.0, math.inf, -math.inf
        self._first: float | None = None

    def add(self, row: int, value: float) -> None:
        if row != self._row:
            self._first, self._min, self._max = self.get("first"), self.get("min"), self.get("max")
            self._count += 1
            self._sum += self._value
        self._row, self._value = row, value

    def get(self, kind: str) -> float:
        if kind == "mean":
            return (self._sum + self._value) / (self._count + 1)
        if kind == "first" and self._first is not None:
            return self._first
        return {"min": min(self._min, self._value), "max": max(self._max, self._value)}.get(kind, self._value)


class RunReports:
    """One run's part in the trial. After an earlier run that logged the objective, it is a further pass."""

    def __init__(self, earlier: list[RunReports]) -> None:
        self.is_logging = False  # a disabled run updates its own summary as it logs
        self._earlier = earlier
        self._lock = threading.RLock()
        self._objective = os.environ.get("TRIMTAB_OBJECTIVE", "")
        self._kinds: dict[str, list[str]] = {}  # what define_metric says, by a name or by a prefix and a star
        self._statistics: dict[str, _Statistics] = {}
        self._held: dict[str, str] = {}  # each name's latest entry in the file, as JSON
        self._remarks: set[str] = set()
        self._row = 0
        self._step = 0  # of the objective's latest value; 0 before the first
        self._valued_row = -1
        self._unjudged: float | None = None  # the objective's value in the open row, if the scheduler is yet to see it
        self._rewrites_rows: bool | None = None  # whether a row gets the objective twice; None until one has ended

    def log(self, data: Mapping[str, Any], step: int | None, commit: bool | None) -> None:
        """Raises SystemExit if the trial is to stop."""
        with self._lock:
            metrics = self._metrics_in(data)
            if step is not None and step < self._row:
                if self._objective in metrics:
                    self._remark(f"ignored '{self._objective}' where wandb.log's step went back, as W&B does")
                return
            if step is not None and step > self._row:
                self._end_row(int(step))
            ends_row = step is None if commit is None else commit
            for name, value in list(metrics.items()):
                if name in self._statistics and _is_finite(value):
                    self._statistics[name].add(self._row, float(value))
                elif _is_finite(value):
                    self._statistics[name] = _Statistics(self._row, float(value))
                metrics.update(self._summarize(name, value))
            self._report(metrics, ends_row)
            if ends_row:
                self._end_row(self._row + 1)

    def define(self, name: str, kinds: list[str]) -> None:
        with self._lock:
            self._kinds[name] = [kind for kind in kinds if kind in _STATISTICS]
            for known, statistics in self._statistics.items():
                if self._kinds_of(known) is self._kinds[name]:
                    self._set_summary(self._summarize(known, statistics.get("last")))

    def set_summary(self, values: Mapping[str, Any]) -> None:
        with self._lock:
            self._set_summary(self._metrics_in(values))

    def add_unseen(self, summary: Mapping[str, Any]) -> None:
        with self._lock:
            unseen = {name: value for name, value in _flattened(summary) if name not in self._held}
            self.set_summary({name: value for name, value in unseen.items() if isinstance(value, (int, float))})

    def _metrics_in(self, data: Mapping[str, Any]) -> dict[str, Any]:
        metrics = {}
        for name, logged in _flattened(data):
            value = _scalar(logged)
            if name == self._objective and not isinstance(value, (int, float)):
                if logged is not None:
                    self._remark(f"ignored a value of '{name}' that is no number, but of type {type(logged).__name__}")
            elif value is not None:
                metrics[name] = value
        return metrics

    def _kinds_of(self, name: str) -> list[str]:
        if name in self._kinds:
            return self._kinds[name]
        matches = [glob for glob in self._kinds if glob.endswith("*") and name.startswith(glob[:-1])]
        return self._kinds[max(matches, key=len)] if matches else []

    def _summarize(self, name: str, value: Any) -> dict[str, float]:
        """Holds the summary of a metric that has just been logged, and returns its statistics, such as loss.min."""
        kinds = self._kinds_of(name) if name in self._statistics else []
        statistics = {f"{name}.{kind}": self._statistics[name].get(kind) for kind in kinds}
        if len(kinds) == 1 and kinds != ["last"]:
            self._hold(name, *statistics.values())
        else:
            self._hold(name, value if name == self._objective and not _is_finite(value) else None)
        for own in statistics:
            self._hold(own, None)
        return statistics

    def _hold(self, name: str, value: float | None) -> None:
        """None withdraws an entry, which may also be from an earlier run or process."""
        if self._held.get(name) != (text := json.dumps(value)):
            self._held[name] = text
            _append(os.path.join(os.environ["TRIMTAB_SCRATCH"], _SUMMARY_FILE), {name: value})

    def _set_summary(self, metrics: dict[str, Any]) -> None:
        """A summary is no step, so the scheduler does not judge it."""
        for name in metrics:
            self._hold(name, metrics[name] if name == self._objective else None)
        value = metrics.pop(self._objective, None)
        if value is not None and not any(run._step for run in (*self._earlier, self)):
            _append(os.environ["TRIMTAB_METRICS"], {self._objective: value, "step": trimtab.step() + 1})
        if metrics:
            trimtab.report(metrics, exit=False)

    def _report(self, metrics: dict[str, Any], ends_row: bool) -> None:
        if not _is_finite(metrics.get(self._objective)):
            metrics.pop(self._objective, None)
            if metrics:
                trimtab.report(metrics)
            return
        if self._valued_row == self._row:
            self._rewrites_rows = True
        elif self._step > 0:
            self._step += 1
        elif any(run._step for run in self._earlier):
            self._step, metrics["_new_pass"] = 1, True
        else:
            self._step = trimtab.step() + 1
        self._valued_row = self._row
        # With step= a row ends only when the next begins, which may be an epoch later. So a value is judged at once
        # where the script has shown that it logs one for each row.
        if ends_row or self._rewrites_rows is False:
            self._unjudged = None
            trimtab.report(metrics, step=self._step)
        else:
            self._unjudged = metrics[self._objective]
            _append(os.environ["TRIMTAB_METRICS"], {**metrics, "step": self._step})

    def _end_row(self, following: int) -> None:
        if self._valued_row == self._row and self._rewrites_rows is None:
            self._rewrites_rows = False
        self._row = following
        value, self._unjudged = self._unjudged, None
        if value is not None:
            trimtab.report({self._objective: value}, step=self._step)

    def _remark(self, text: str) -> None:
        if text not in self._remarks:
            self._remarks.add(text)
            _append(os.environ["TRIMTAB_METRICS"], {"_left_out": text})
