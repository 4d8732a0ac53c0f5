"""What is named as a trial's value, its checkpoint and its cause is what a run by hand shows."""

import random
from pathlib import Path

import pytest

import trimtab


@pytest.mark.parametrize(
    ("pattern", "other"),
    [
        *[(r"loss: (\S+)", f"{name}: 9") for name in ("val_loss", "val/loss", "val-loss", "val.loss", "l1loss")],
        (r"loss.*?([\d.]+)", "loss_scale 9"),
        (r"loss\D+([\d.]+)", "losses 9"),
        (r".*loss: (\S+)", "val_loss: 9"),
        (r"(?i)LOSS.*?([0-9.]+)", "loss_scale=9"),
        (r"[Ll]oss\D*([0-9.]+)", "loss_scale=9"),
        (r"loss[ =:]*([0-9.]+)", "loss5=9"),
        (r"loss.*?: ([0-9.]+)", "loss50-95: 9"),
        (r"loss.*?: ([0-9.]+)", "loss/std: 9"),
    ],
)
def test_pattern_inside_word(project, pattern, other):
    script = f"echo 'loss: 4'; echo '1/2loss: 3'; echo 'done...loss: 2 {other}'; echo '{other}'"
    project.sweep(shell=script, metrics={"patterns": {"loss": pattern}}, limits={"trials": 1})
    project.run()
    assert [report["metrics"]["loss"] for report in project.json("metrics", 0)] == [4, 3, 2]


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        (r"\w*loss=(\S+)", "val_loss=7"),
        (r"val.*loss=(\S+)", "val_loss=7"),
        (r"val.*?loss: (\S+)", "validation loss: 7"),
        (r"val/loss=(\S+)", "val/loss=7"),
        (r"(?:val_)?loss=(\S+)", "val_loss=7"),
        (r"loss\w*=(\S+)", "loss_total=7"),
        (r"loss(\d+)", "loss7"),
        (r"acc@1\s+(\S+)", "acc@1 7 acc@5 9"),
        (r"'loss': ([\d.]+)", "{'loss': 7}"),
    ],
)
def test_a_pattern_may_ask_for_a_longer_name(project, pattern, line):
    project.sweep(shell=f'echo "{line}"', metrics={"patterns": {"loss": pattern}}, limits={"trials": 1})
    project.run()
    assert project.json("best")["value"] == 7


@pytest.mark.parametrize(("take", "by", "kept"), [("best", None, 1), ("last", None, 2), ("best", "latest", 2)])
def test_take_best_checkpoint(project, take, by, kept):
    script = """
        import pathlib, trimtab
        for loss in (3, 1, 2):
            with trimtab.checkpoint() as folder:
                pathlib.Path(folder, "loss").write_text(str(loss))
            trimtab.report(loss=loss)
    """
    objective = {"metric": "loss", "goal": "minimize", "take": take}
    project.sweep(python=script, objective=objective, checkpoints={"by": by} if by else {}, limits={"trials": 1})
    project.run()
    assert Path(project.json("best")["checkpoint"], "loss").read_text() == str(kept)


def test_curve_stops_a_trial_whose_loss_grows_tenfold(project):
    script = """
        import trimtab
        for step in range(1, 21):
            trimtab.report(step=step, loss=10.0**step if trimtab.params()["grows"] else 1 / step)
    """
    scheduler = {"name": "curve", "max_step": 20}
    project.sweep(python=script, space={"grows": [False, True]}, search="grid", scheduler=scheduler)
    project.run()
    trial = project.trials()[1]
    assert (trial["state"], trial["step"]) == ("stopped", 4)
    assert "diverges" in trial["reason"]


@pytest.mark.parametrize("seed", range(4))
def test_importance_outlier(seed):
    draw = random.Random(seed).random
    study = trimtab.Study({name: {"type": "float", "low": 0, "high": 1} for name in ("rate", "idle")}, seed=seed)
    for index in range(40):
        params = {"rate": draw(), "idle": draw()}
        study.add(params, 1000 if index == 20 else (params["rate"] - 0.3) ** 2 + 0.01 * draw())
    assert study.importance()["idle"] < 0.05
