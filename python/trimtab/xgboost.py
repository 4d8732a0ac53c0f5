"""Reports from XGBoost: `xgboost.train(..., evals=[(held, "val")], callbacks=[trimtab.xgboost.Reporter()])`."""

from __future__ import annotations

from typing import Any

from xgboost.callback import TrainingCallback

import trimtab


class Reporter(TrainingCallback):  # type: ignore[misc, unused-ignore]
    """Reports SET.METRIC after each round, which is a step, and ends the training when the trial is to stop.

    With XGBoost's own early stopping, the closing value is that of `best_iteration`.
    """

    def before_training(self, model: Any) -> Any:
        self._earlier_rounds = int(model.num_boosted_rounds())
        self._reported_rounds = 0
        self._log: dict[str, dict[str, list[Any]]] = {}
        self._is_stopped = False
        return model

    # Stopping here, and not right after a round, lets the other callbacks see that round. It also keeps `cv` from
    # looking for a best round that only early stopping would have set.
    def before_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        return self._is_stopped

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        self._log, self._reported_rounds = evals_log, epoch + 1
        self._report(self._reported_rounds)
        self._is_stopped = trimtab.should_stop()
        return False

    def after_training(self, model: Any) -> Any:
        best = model.attr("best_iteration")
        if best is not None and not self._is_stopped:
            # A model that is trained further may still name a best round of its earlier training.
            best_round = int(best) + 1 - self._earlier_rounds
            if 0 < best_round < self._reported_rounds:
                self._report(best_round)
        self._log = {}  # scikit-learn's estimators keep their callbacks, and are pickled with them
        return model

    def _report(self, number: int) -> None:
        """Reports this training's round of that number, counted from 1."""
        scores = {f"{data}.{name}": log[number - 1] for data, logs in self._log.items() for name, log in logs.items()}
        means = {name: score[0] if isinstance(score, tuple) else score for name, score in scores.items()}  # for `cv`
        if means:
            trimtab.report(means, step=self._earlier_rounds + number, exit=False)
