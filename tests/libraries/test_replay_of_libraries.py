"""With two trials at once, the winner is the one that plain runs by hand give, and its saved model has its value."""

import re
import shutil
import subprocess
from pathlib import Path

import lightgbm
import numpy
import pytest
import xgboost
from harness import PATIENCE
from programs import line
from sweeps import PROGRAMS, close_to, score_of, script

LOADS_BEST = {"save_strategy": "epoch", "load_best_model_at_end": True}


def score_of_trees(predictions):
    return close_to(numpy.sqrt(((predictions - line.labels("val")) ** 2).mean()))


# The program, its parameters, the rates to try, the objective, and how to score what a trial saved.
SWEEPS = {
    "lightning on two devices": (
        "with_lightning",
        {"trainer": {"devices": 2}},
        [0.2, 0.05],
        "val_loss",
        lambda trial: score_of(trial["checkpoint"]),
    ),
    "transformers": (
        "with_transformers",
        {"arguments": LOADS_BEST, "after": ["test"]},
        [0.025, 0.06],
        "eval_loss",
        lambda trial: score_of(trial["checkpoint"]),
    ),
    "xgboost": (
        "with_boosting",
        {"way": "xgboost_train", "patience": 5},
        [0.9, 0.2, 0.01],
        "val.rmse",
        lambda trial: score_of_trees(
            xgboost.Booster(model_file=Path(trial["dir"], "files/model.json")).inplace_predict(line.ROWS)
        ),
    ),
    "lightgbm": (
        "with_boosting",
        {"way": "lightgbm_train", "patience": 5},
        [0.9, 0.2, 0.01],
        "val.rmse",
        lambda trial: score_of_trees(
            lightgbm.Booster(model_file=Path(trial["dir"], "files/model.txt")).predict(line.ROWS)
        ),
    ),
}


def by_hand(project, program, lr, params):
    """The score of the model that a run without trimtab ends with, in a clean copy."""
    copy = shutil.copytree(PROGRAMS, project.path.with_name(f"by-hand-{lr}"))
    command = script(program, "plain", lr, params)
    output = subprocess.check_output(command, cwd=copy, env=project.env, text=True, timeout=PATIENCE)
    return float(re.search(r"^scored (.*)", output, re.MULTILINE)[1])


def sweep(project, command, rates, metric, **config):
    project.sweep(
        command=command,
        objective={"metric": metric, "goal": "minimize"},
        space={"lr": rates},
        start_with=[{"lr": lr} for lr in rates],
        search="grid",
        limits={"concurrency": 2},
        **config,
    )
    project.run()
    return project.json("best")


@pytest.mark.parametrize("name", SWEEPS)
def test_replay_with_a_reporter(project, name):
    program, params, rates, metric, score_saved = SWEEPS[name]
    best = sweep(project, script(program, "reporting", "${{ params.lr }}", params), rates, metric)
    scores = {lr: by_hand(project, program, lr, params) for lr in rates}
    assert best["params"]["lr"] == min(scores, key=scores.get)
    for trial in project.trials():
        assert trial["value"] == close_to(scores[trial["params"]["lr"]])
        assert trial["value"] == score_saved(trial)


def test_replay_with_lightnings_progress_bar(project):
    """The bar begins each epoch with the last one's loss, which is worse than what any trial has at its end."""
    params = {"trainer": {"enable_progress_bar": True, "enable_checkpointing": True, "max_epochs": 5}}
    rates = [0.01, 0.0105, 0.011]
    best = sweep(
        project,
        script("with_lightning", "plain", "${{ params.lr }}", params),
        rates,
        "val_loss",
        metrics={"patterns": {"step": r"Epoch (\d+)", "val_loss": r"val_loss=([\d.e+-]+)"}},
        scheduler={"name": "median", "min_peers": 1},
    )
    scores = {lr: by_hand(project, "with_lightning", lr, params) for lr in rates}
    assert (
        (best["params"]["lr"], best["state"]) == (min(scores, key=scores.get), "succeeded") == (rates[-1], "succeeded")
    )
    assert best["value"] == float(f"{scores[rates[-1]]:.3g}")  # the bar shows three digits
    (saved,) = Path(best["dir"], "files").rglob("*.ckpt")
    assert scores[rates[-1]] == score_of(saved)
