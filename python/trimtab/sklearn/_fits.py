"""The outcome of each fit of a search, and scikit-learn's table of them."""

from __future__ import annotations

import contextlib
import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy
from scipy.stats import rankdata

_Array = Any  # from numpy


def as_fit(outcome: Mapping[str, Any]) -> dict[str, Any]:
    """What scikit-learn gives for one fit, with plain floats. Scores are a number, or a dict of numbers by scorer."""
    fit = dict(outcome)
    for key in fit.keys() & {"test_scores", "train_scores"}:
        scores = fit[key]
        fit[key] = {name: float(each) for name, each in scores.items()} if isinstance(scores, dict) else float(scores)
    return fit


def score_of(fit: Mapping[str, Any], scorer: str | None, kind: str = "test") -> float:
    """`scorer` None is the first. A fit that failed may have one number for all scorers."""
    scores = fit[f"{kind}_scores"]
    return float(scores[next(iter(scores)) if scorer is None else scorer] if isinstance(scores, dict) else scores)


class Fits:
    """By trial and split. With a folder they are stored, and those of an earlier search are read."""

    def __init__(self, folder: Path | None) -> None:
        self._file = None if folder is None else folder / "fits.jsonl"
        self._fits: dict[tuple[int, int], dict[str, Any]] = {}
        if self._file is not None and self._file.exists():
            for line in self._file.read_bytes().splitlines():
                with contextlib.suppress(ValueError):  # a crash may have cut the line short
                    trial, split, fit = json.loads(line)
                    self._fits[trial, split] = fit

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self._fits.values())

    def __len__(self) -> int:
        return len(self._fits)

    def get(self, trial: int, split: int) -> dict[str, Any] | None:
        return self._fits.get((trial, split))

    def add(self, trial: int, split: int, fit: dict[str, Any]) -> None:
        self._fits[trial, split] = fit
        if self._file is not None:
            with self._file.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps([trial, split, fit]))
                file.flush()
                os.fsync(file.fileno())

    @property
    def scorers(self) -> list[str] | None:
        """Their names, if there are several."""
        return next((list(fit["test_scores"]) for fit in self if isinstance(fit["test_scores"], dict)), None)

    def table(self, settings: Sequence[dict[str, Any]], splits: int) -> dict[str, Any]:
        """`cv_results_`, with a row for each trial's `settings`."""
        rows = [[self.get(trial, split) for split in range(splits)] for trial in range(len(settings))]
        is_made = numpy.array([[fit is not None for fit in row] for row in rows])
        table: dict[str, Any] = {}
        for key in ("fit_time", "score_time"):
            times = numpy.array([[fit[key] if fit else math.nan for fit in row] for row in rows])
            table[f"mean_{key}"], table[f"std_{key}"] = _mean(times, is_made), _std(times, is_made)
        for name in dict.fromkeys(name for each in settings for name in each):
            table[f"param_{name}"] = _column(name, settings)
        table["params"] = list(settings)
        table["n_splits_fitted"] = is_made.sum(axis=1)
        kinds = [kind for kind in ("test", "train") if all(f"{kind}_scores" in fit for fit in self)]
        for scorer in self.scorers or ["score"]:
            for kind in kinds:
                scores = numpy.array(
                    [[score_of(fit, scorer, kind) if fit else math.nan for fit in row] for row in rows]
                )
                table.update({f"split{split}_{kind}_{scorer}": scores[:, split] for split in range(splits)})
                means = _comparable_means(scores, is_made) if kind == "test" else _mean(scores, is_made)
                table[f"mean_{kind}_{scorer}"], table[f"std_{kind}_{scorer}"] = means, _std(scores, is_made)
                if kind == "test":
                    table[f"rank_test_{scorer}"] = _ranks(means)
        return table


def _mean(values: _Array, is_made: _Array) -> _Array:
    with numpy.errstate(invalid="ignore"):
        return numpy.where(is_made, values, 0).sum(axis=1) / is_made.sum(axis=1)


def _std(values: _Array, is_made: _Array) -> _Array:
    """One fold of several says nothing of the scatter."""
    with numpy.errstate(invalid="ignore"):
        spread = numpy.sqrt(_mean((values - _mean(values, is_made)[:, None]) ** 2, is_made))
    return numpy.where((is_made.sum(axis=1) > 1) | is_made.all(axis=1), spread, math.nan)


def _comparable_means(scores: _Array, is_made: _Array) -> _Array:
    """Folds differ in difficulty, so a trial that skipped some is measured against the best one on the same folds."""
    means, is_complete = _mean(scores, is_made), is_made.all(axis=1)
    complete = numpy.where(is_complete, means, math.nan)
    if numpy.isnan(complete).all():
        return complete
    best = numpy.nanargmax(complete)
    with numpy.errstate(invalid="ignore"):
        estimates = means[best] + _mean(scores - scores[best], is_made)
    return numpy.where(is_complete, means, numpy.minimum(estimates, numpy.nextafter(means[best], -math.inf)))


def _ranks(means: _Array) -> _Array:
    """Equal means share a rank, and NaN comes last."""
    is_known = ~numpy.isnan(means)
    ranks = numpy.full(len(means), is_known.sum() + 1, dtype=numpy.int32)
    ranks[is_known] = rankdata(-means[is_known], method="min")
    return ranks


def _column(name: str, settings: Sequence[Mapping[str, Any]]) -> _Array:
    """It is masked where a trial lacks the parameter."""
    values = {trial: each[name] for trial, each in enumerate(settings) if name in each}
    is_numeric = all(isinstance(value, int | float | numpy.number) for value in values.values())
    dtype = numpy.array(list(values.values())).dtype if is_numeric else object
    column: _Array = numpy.ma.MaskedArray(numpy.empty(len(settings), dtype=dtype), mask=True)
    for trial, value in values.items():
        column.data[trial], column.mask[trial] = value, False
    return column
