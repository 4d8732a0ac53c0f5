"""Optuna's own pruning callbacks, in a sweep without a space."""

import json

import pytest
from sweeps import curve, log_of


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "lightning", "two_lightning_processes"])
def test_the_callback_reports_each_step_and_prunes_the_worse_trial(project, library):
    config = {
        "function": f"with_optuna_callbacks:with_{library}",
        "objective": {"metric": "loss", "goal": "minimize"},
        "start_with": [{"lr": 0.05}, {"lr": 1e-5}],
        "scheduler": {"name": "median", "startup_trials": 1, "delay": 2},
        "limits": {"trials": 2},
    }
    project.write("sweep.yaml", json.dumps(config))
    project.run(code=None)
    good, bad = project.trials()
    assert (good["state"], bad["state"]) == ("succeeded", "stopped"), log_of(project, good) + log_of(project, bad)
    *steps, result = curve(project, good, "loss")
    assert [step for step, _ in steps] == [1, 2, 3, 4]
    assert good["value"] == result[1] == pytest.approx(steps[-1][1])
    assert (curve(project, bad, "loss")[-1], bad["params"]) == ((2, bad["value"]), {"lr": 1e-5})
    assert "median" in bad["reason"] and "Traceback" not in log_of(project, bad)
