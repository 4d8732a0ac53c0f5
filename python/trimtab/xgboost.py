"""Reports from XGBoost: `xgboost.train(..., evals=[(held, "val")], callbacks=[trimtab.xgboost.Reporter()])`."""

from __future__ import annotations

from typing import Any

from xgboost.callback import TrainingCallback

import trimtab


class Reporter(TrainingCallback):  # type: ignore[misc, unused-ignore]
    """Reports SET.METRIC after each round, which is a step, and ends the training when the trial is to stop."""

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        latest = {f"{data}.{name}": values[-1] for data, log in evals_log.items() for name, values in log.items()}
        means = {name: value[0] if isinstance(value, tuple) else value for name, value in latest.items()}  # for `cv`
        trimtab.report(means, step=trimtab.step() + epoch + 1, exit=False)
        return trimtab.should_stop()
