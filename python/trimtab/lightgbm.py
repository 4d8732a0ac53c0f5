"""Reports from LightGBM: `lightgbm.train(..., valid_sets=[held], callbacks=[trimtab.lightgbm.Reporter()])`."""

from __future__ import annotations

from typing import Any

from lightgbm.callback import EarlyStopException

import trimtab


class Reporter:
    """Reports SET.METRIC after each round, which is a step, and ends the training when the trial is to stop."""

    def __init__(self) -> None:
        self.order = 25  # after LightGBM's own logging, and before its early stopping

    def __call__(self, env: Any) -> None:
        results = env.evaluation_result_list or []
        trimtab.report({f"{each[0]}.{each[1]}": each[2] for each in results}, step=env.iteration + 1, exit=False)
        if trimtab.should_stop():
            raise EarlyStopException(env.iteration, results)
