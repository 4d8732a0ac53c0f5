"""The estimator that searches."""

from __future__ import annotations

import collections
import copy
import hashlib
import json
import math
import os
import time
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar

import numpy
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._validation import _fit_and_score
from sklearn.utils import check_random_state, get_tags, indexable
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import delayed
from sklearn.utils.validation import _check_method_params

from trimtab._sources import Source
from trimtab.study import Study, StudyTrial

from ._fits import Fits
from ._race import Race, splits_by_run
from ._space import FOLD, Space


class NoScore(ValueError, TypeError):
    """No trial has a score. This stands for the fits' own errors, which for bad data are of either kind."""


class SearchCV(BaseSearchCV):  # type: ignore[misc]
    """Tunes an estimator by cross-validation, and skips a trial's remaining folds once it is likely to lose.

    `scoring`, `cv`, `refit`, `n_jobs`, `random_state`, `error_score`, `return_train_score` and `verbose` are as for
    scikit-learn's `RandomizedSearchCV`, and so are the methods and the fitted attributes.

    Args:
        space: A dict from the estimator's parameters to lists of any objects, scipy's distributions or trimtab's
            ranges; or a list of such dicts.
        trials: How many settings to try. None leaves the end to `limits`.
        defaults: Whether the estimator's own settings are the first trial, and the baseline of the verdict.
        race: Whether a trial that is likely to lose skips its remaining folds. With "auto" it does, unless
            `trials` covers all of a grid.
        search: A searcher's name, or a dict of its name and options.
        rules: What each trial's parameters must meet, such as "min_samples_leaf <= min_samples_split".
        limits: Any of "runs", which counts the fits, "time", "target" and "patience".
        learn_from: Earlier searches that guide this one, such as another's `dir_`.
        dir: A folder that keeps each fit's scores. The same search on the same data continues from it.

    Attributes:
        verdict_: What the results support. Each finding is a dict of "kind", "text" and its figures.
        trials_: The trial of each row of `cv_results_`, with its `state` and the `reason` for it.
        n_fits_: The number of fits on folds.
        dir_: This search's folder within `dir`, or None.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{name: each for name, each in BaseSearchCV._parameter_constraints.items() if name != "pre_dispatch"},
        "space": [Mapping, list, tuple],
        "trials": [Interval(Integral, 1, None, closed="left"), None],
        "random_state": ["random_state"],
        "defaults": ["boolean"],
        "race": ["boolean", StrOptions({"auto"})],
        "search": [str, Mapping],
        "rules": [str, list, tuple],
        "limits": [Mapping, None],
        "learn_from": "no_validation",
        "dir": [str, os.PathLike, None],
    }

    def __init__(
        self,
        estimator: Any,
        space: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        trials: int | None = 50,
        scoring: Any = None,
        cv: Any = None,
        refit: Any = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        error_score: float | str = numpy.nan,
        return_train_score: bool = False,
        verbose: int = 0,
        defaults: bool = True,
        race: bool | str = "auto",
        search: str | Mapping[str, Any] = "auto",
        rules: str | Sequence[str] = (),
        limits: Mapping[str, Any] | None = None,
        learn_from: Source | Sequence[Source] = (),
        dir: str | os.PathLike[str] | None = None,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.trials = trials
        self.scoring = scoring
        self.cv = cv
        self.refit = refit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.error_score = error_score
        self.return_train_score = return_train_score
        self.verbose = verbose
        self.defaults = defaults
        self.race = race
        self.search = search
        self.rules = rules
        self.limits = limits
        self.learn_from = learn_from
        self.dir = dir

    def __sklearn_tags__(self) -> Any:
        """The data goes to the estimator as it is, so the search takes whatever the estimator takes."""
        tags, own = super().__sklearn_tags__(), copy.deepcopy(get_tags(self.estimator))
        tags.input_tags, tags.target_tags, tags.transformer_tags = own.input_tags, own.target_tags, own.transformer_tags
        tags.target_tags.required = False  # the estimator, not the search, refuses a missing y
        return tags

    def fit(self, X: Any, y: Any = None, **params: Any) -> SearchCV:
        """Runs the search. `params`, such as `groups`, are routed as by scikit-learn's own searches."""
        self._validate_params()
        space = Space(self.space)
        space.check_names(self.estimator)
        scorer, _ = self._get_scorers()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(_check_method_params(X, params=params))
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(cv.split(X, y, **routed.splitter.split))
        if not splits:
            raise ValueError("cv gave no splits; an iterator of splits is used up after one fit, so give a list")
        arguments = {
            "scorer": scorer,
            "fit_params": dict(routed.estimator.fit),
            "score_params": dict(routed.scorer.score),
            "return_train_score": self.return_train_score,
            "error_score": self.error_score,
        }
        self._search(space, X, y, splits, arguments)
        self.n_splits_ = len(splits)
        self.scorer_ = getattr(scorer, "_scorers", scorer)
        self._choose_best()
        if self.refit:
            self._refit(X, y, routed.estimator.fit)
        if self.verbose:
            print("Verdict:", *(finding["text"] for finding in self.verdict_), sep="\n  - ")
        return self

    @available_if(lambda self: self.refit and hasattr(self, "transform"))  # type: ignore[untyped-decorator]
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Runs the search, and transforms the data with the best estimator."""
        return self.fit(X, y, **params).transform(X)

    def _is_raced(self, space: Space) -> bool:
        """Where the trials suffice for a whole grid, users expect a grid search's answer, which a race may miss."""
        if self.race != "auto":
            return bool(self.race)
        return space.most_points() > (self.trials or 0)

    def _search(self, space: Space, X: Any, y: Any, splits: list[Any], arguments: dict[str, Any]) -> None:
        """`arguments` are those that all calls of `_fit_and_score` share."""
        # A callable may prefer a simpler model to the best one, so it needs every trial's true scores.
        runs = splits_by_run(len(splits), is_raced=self._is_raced(space) and not callable(self.refit))
        own_point, own_settings = space.defaults_of(self.estimator) if self.defaults else (None, {})
        objective = self.refit if isinstance(self.refit, str) else None
        searched = [clone(self.estimator), space.definitions, space.objects, self.defaults, objective]
        folder = self._folder_for([*searched, X, y, splits, runs, arguments])

        def settings_of(trial: StudyTrial) -> dict[str, Any]:
            return own_settings if trial.source == "defaults" else space.settings_of(trial.params)

        def job_for(run: StudyTrial, split: int) -> Any:
            # The estimator's own settings may be mere placeholders, so their failure is no error of the search.
            lenient = {"error_score": math.nan} if run.source == "defaults" else {}
            return delayed(_fit_and_score)(
                clone(self.estimator),
                X,
                y,
                train=splits[split][0],
                test=splits[split][1],
                parameters=settings_of(run),
                return_times=True,
                verbose=self.verbose,
                split_progress=(split, len(splits)),
                **{**arguments, **lenient},
            )

        def objective_of(fit: dict[str, Any]) -> str | None:
            if isinstance(fit["test_scores"], dict):  # a callable's names are known only now
                self._check_refit_for_multimetric(fit["test_scores"])
            return objective

        with self._study(space, len(runs), own_point, folder) as study:
            fits = Fits(folder)
            Race(study, fits, runs, job_for, objective_of).run(self.n_jobs)
            trials, verdict = study.trials, study.verdict
        self._report_failures(fits, trials, len(splits))
        self.trials_, self.verdict_, self.n_fits_ = trials, verdict, len(fits)
        self.dir_ = None if folder is None else str(folder)
        self.multimetric_ = fits.scorers is not None
        self.cv_results_ = fits.table([settings_of(trial) for trial in trials], len(splits))

    def _study(self, space: Space, runs: int, defaults: dict[str, Any] | None, folder: Path | None) -> Study:
        limits = {**({} if self.trials is None else {"trials": int(self.trials)}), **(self.limits or {})}
        if not any(limits.get(name) for name in ("trials", "runs", "time", "patience")):
            raise ValueError("with trials=None the search needs another end, such as limits={'runs': 200}")
        is_drawn_by_study = self.random_state is None and folder is not None  # which then keeps the seed
        options: dict[str, Any] = {
            "goal": {"score": "maximize"},
            "search": self.search,
            "seed": None if is_drawn_by_study else int(check_random_state(self.random_state).randint(2**31 - 1)),
            "rules": self.rules,
            "repeat": {FOLD: runs} if runs > 1 else None,
            "limits": limits,
            "learn_from": self.learn_from,
            "dir": folder,
        }
        try:
            return Study(space.definitions, defaults=defaults, **options)
        except ValueError:  # the estimator's own settings may break a rule; any other mistake raises again
            if defaults is None or not self.rules:
                raise
        return Study(space.definitions, **options)

    def _folder_for(self, ingredients: list[Any]) -> Path | None:
        """Each search has its own, so that clones on other data, as in nested validation, never mix their scores."""
        if self.dir is None:
            return None
        from trimtab._digests import Survey

        try:
            digests = Survey(ingredients).digests
        except TypeError as error:
            raise TypeError("with dir, the estimator, space, scoring and data must all be picklable") from error
        digest = hashlib.sha256(json.dumps(digests, sort_keys=True).encode())
        return Path(os.path.abspath(os.path.expanduser(self.dir)), digest.hexdigest()[:12])

    def _report_failures(self, fits: Fits, trials: list[StudyTrial], splits: int) -> None:
        if not len(fits):
            raise ValueError("the search met one of its limits before the first fit")
        if all(fit["fit_error"] for fit in fits):
            raise NoScore(f"All the {len(fits)} fits failed. {_summary(list(fits))}")
        searched = (
            fits.get(trial.id, split) for trial in trials if trial.source != "defaults" for split in range(splits)
        )
        if failed := [fit for fit in searched if fit and fit["fit_error"]]:
            message = f"{len(failed)} fits failed out of a total of {len(fits)}, and scored {self.error_score}."
            warnings.warn(f"{message} {_summary(failed)}", FitFailedWarning, stacklevel=4)

    def _choose_best(self) -> None:
        results = self.cv_results_
        if callable(self.refit):
            self.best_index_ = self._select_best_index(self.refit, None, results)
        elif self.refit or not self.multimetric_:
            means = results[f"mean_test_{self.refit if self.multimetric_ else 'score'}"]
            if numpy.isnan(means).all():
                reasons = "; ".join(dict.fromkeys(trial.reason for trial in self.trials_ if trial.reason))
                raise NoScore(f"no trial has a score for all {self.n_splits_} splits: {reasons:.1000}")
            self.best_index_ = int(numpy.nanargmax(means))
            self.best_score_ = means[self.best_index_]
        else:
            return
        self.best_params_ = results["params"][self.best_index_]

    def _refit(self, X: Any, y: Any, params: Mapping[str, Any]) -> None:
        self.best_estimator_ = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        began = time.monotonic()
        self.best_estimator_.fit(*((X,) if y is None else (X, y)), **params)
        self.refit_time_ = time.monotonic() - began
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _summary(failed: list[dict[str, Any]]) -> str:
    errors = collections.Counter(fit["fit_error"] for fit in failed).most_common(3)
    details = "".join(f"\n\n{count} failed with:\n{error}" for error, count in errors)
    return f"With error_score='raise' the first error is raised.{details}"
