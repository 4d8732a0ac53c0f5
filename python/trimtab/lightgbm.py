"""Reports from LightGBM: `lightgbm.train(..., valid_sets=[held], callbacks=[trimtab.lightgbm.Reporter()])`."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from lightgbm.callback import EarlyStopException

import trimtab


class Reporter:
    """Reports SET.METRIC after each round, which is a step, and ends the training when the trial is to stop.

    With LightGBM's own early stopping, the closing value is that of `best_iteration`.
    """

    def __init__(self) -> None:
        self.order = 25  # after LightGBM's own logging, and before its early stopping
        self._own_loop: _OwnLoop | None = None

    def __call__(self, env: Any) -> None:
        if env.iteration == getattr(env, "begin_iteration", 0):
            self._begin_training()
        results = env.evaluation_result_list or []
        _report(env.iteration, results)
        if self._own_loop is not None:
            self._own_loop.note(env)
        if trimtab.should_stop():
            raise EarlyStopException(env.iteration, results)

    def _begin_training(self) -> None:
        """LightGBM tells no callback that a training has ended, so its early stopping is watched where it is called."""
        if self._own_loop is not None:
            self._own_loop.close()
            self._own_loop = None
        callbacks = _callbacks_of_running_training()
        if callbacks is None:
            self._own_loop = _OwnLoop()
            weakref.finalize(self, self._own_loop.close)
        else:
            callbacks[:] = [each if each is self else functools.partial(_call_watched, each) for each in callbacks]


def _report(iteration: int, results: Sequence[Any]) -> None:
    if results:
        trimtab.report({f"{each[0]}.{each[1]}": each[2] for each in results}, step=iteration + 1, exit=False)


def _callbacks_of_running_training() -> list[Any] | None:
    """The list that `train` or `cv` goes through after each round, with the early stopping that `params` ask for."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__") != "lightgbm.engine":
        frame = frame.f_back
    return None if frame is None else frame.f_locals.get("callbacks_after_iter")


def _call_watched(callback: Callable[[Any], None], env: Any) -> None:
    try:
        callback(env)
    except EarlyStopException as stop:
        if stop.best_iteration < env.iteration and not trimtab.should_stop():
            _report(stop.best_iteration, stop.best_score)
        raise


class _OwnLoop:
    """A training by a loop other than LightGBM's, whose early stopping cannot be watched.

    Its end shows only when the Reporter is dropped or used again. If it ended short of `end_iteration`, it is taken to
    have kept the round that is best by the first metric of the last set.
    """

    def __init__(self) -> None:
        self._best: tuple[float, int, Sequence[Any]] | None = None  # the score to minimize, its round and results
        self._is_past_best = False

    def note(self, env: Any) -> None:
        results = env.evaluation_result_list
        if not results:
            return
        _, _, score, maximize, *_ = next(each for each in results if each[0] == results[-1][0])
        score = -score if maximize else score
        if self._best is None or score < self._best[0]:
            self._best = score, env.iteration, results
        is_complete = env.iteration + 1 == getattr(env, "end_iteration", None)
        self._is_past_best = env.iteration > self._best[1] and not is_complete

    def close(self) -> None:
        if self._best is not None and self._is_past_best and not trimtab.should_stop():
            _report(*self._best[1:])
        self._best = None
