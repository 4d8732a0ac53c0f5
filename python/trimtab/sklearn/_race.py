"""Fits the folds that a study asks for, and tells it their scores."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel

from trimtab.study import SpaceExhausted, Study, StudyTrial

from ._fits import Fits, as_fit, score_of
from ._space import FOLD

_MOST_RUNS = 100


def splits_by_run(splits: int, is_raced: bool) -> list[list[int]]:
    """A run is one split. Very many splits, as of leave-one-out, are dealt out among fewer runs."""
    runs = min(splits, _MOST_RUNS) if is_raced else 1
    return [list(range(run, splits, runs)) for run in range(runs)]


@dataclasses.dataclass
class Race:
    study: Study
    fits: Fits
    splits_by_run: list[list[int]]
    job_for: Callable[[StudyTrial, int], Any]  # joblib's job that fits a trial on a split
    objective_of: Callable[[dict[str, Any]], str | None]  # the scorer to tune for, given a fit

    def run(self, n_jobs: int | None) -> None:
        """Works in rounds, so that the fits' timing has no influence on the search."""
        # Within one context, joblib writes each large array once, and all workers map that file.
        with Parallel(n_jobs=n_jobs) as parallel:
            while runs := self._ask(effective_n_jobs(n_jobs)):
                wanted = [(run, split) for run in runs for split in self._splits_of(run)]
                missing = [(run, split) for run, split in wanted if self.fits.get(run.id, split) is None]
                outcomes: Iterable[Any] = parallel(self.job_for(run, split) for run, split in missing)
                for (run, split), outcome in zip(missing, outcomes, strict=True):
                    self.fits.add(run.id, split, as_fit(outcome))
                for run in runs:
                    self._tell(run)

    def _splits_of(self, run: StudyTrial) -> list[int]:
        index: int = run.params.get(FOLD, 0)
        return self.splits_by_run[index]

    def _ask(self, workers: int) -> list[StudyTrial]:
        runs: list[StudyTrial] = []
        with contextlib.suppress(SpaceExhausted):
            while sum(len(self._splits_of(run)) for run in runs) < workers:
                runs.append(self.study.ask())
        return sorted(runs, key=lambda run: (run.id, run.run))  # the study's own order depends on the clock

    def _tell(self, run: StudyTrial) -> None:
        fits = [fit for split in self._splits_of(run) if (fit := self.fits.get(run.id, split))]
        score = float(numpy.mean([score_of(fit, self.objective_of(fit)) for fit in fits]))
        errors = [fit["fit_error"] for fit in fits if fit["fit_error"]]
        if errors and math.isnan(score):
            self.study.fail(run, errors[0].strip().splitlines()[-1])
        else:
            self.study.tell(run, score)
