import os
import subprocess
import sys

import pytest
from harness import BINARY, PATIENCE, ROOT
from sweeps import (
    STOPPING,
    batches_by_rank,
    close_to,
    curve,
    printed,
    run_cases,
    run_population,
    score_of,
    steps,
)


def run(project, cases, **config):
    return run_cases(project, "with_lightning", "val_loss", cases, **config)


def assert_two_ranks_acted_as_one(project, trial, steps_that_count, epochs):
    assert curve(project, trial, "rank")[:steps_that_count] == [(step + 1, 0) for step in range(steps_that_count)]
    assert batches_by_rank(project, trial) == {0: 2 * epochs, 1: 2 * epochs}
    assert trial["value"] == score_of(trial["checkpoint"])


@pytest.mark.parametrize("strategy", ["ddp", "ddp_spawn"])
def test_lightning_ddp(project, strategy):
    """The step after `max_step` is the last, for both ranks."""
    case = {"lr": 0.03, "trainer": {"devices": 2, "strategy": strategy}}
    (trial,) = run(project, [case], scheduler={"name": "median", "max_step": 2})
    assert trial["state"] == "succeeded"
    assert_two_ranks_acted_as_one(project, trial, 2, epochs=3)


def test_lightning_ddp_in_a_function_from_a_script(project):
    source = """
        import trimtab
        def objective(params):
            import with_lightning
            with_lightning.main({**params, "trainer": {"devices": 2}})
        trimtab.tune(objective, {"lr": [0.03]}, metric="val_loss", name="sweep", progress=False)
    """
    project.write("script.py", source)
    path = os.pathsep.join([os.path.dirname(BINARY), project.env["PATH"]])
    env = {**project.env, "PATH": path, "PYTHONPATH": str(ROOT / "python")}
    subprocess.run([sys.executable, "script.py"], cwd=project.path, env=env, timeout=PATIENCE, check=True)
    assert_two_ranks_acted_as_one(project, project.json("best"), 4, epochs=4)


def test_lightning_ddp_by_forks(project):
    case = {"trainer": {"devices": 2, "strategy": "ddp_fork"}, "tests": True}
    good, bad = run(project, [{**case, "lr": lr} for lr in (0.03, 1e-6)], scheduler=STOPPING)
    assert (good["state"], bad["state"]) == ("succeeded", "stopped"), bad["reason"]
    assert_two_ranks_acted_as_one(project, good, 4, epochs=4)
    assert_two_ranks_acted_as_one(project, bad, 2, epochs=2)
    assert good["metrics"]["test_val_loss"] == score_of(good["checkpoint"], "test")


def test_lightning_stale(project):
    """The sanity check runs too, and is no step. An epoch has 4 batches."""
    cases = [
        ({"check_val_every_n_epoch": 3, "max_epochs": 8}, [3, 6], range(1, 9)),
        ({"max_steps": 10}, [1, 2], [1, 2, 3]),
        ({"val_check_interval": 0.5}, range(1, 9), [2, 4, 6, 8]),
        ({"val_check_interval": 3}, [1, 2, 3, 4], [1, 2, 3, 4]),
        ({"val_check_interval": 1, "max_epochs": 1}, [1, 2, 3, 4], [4]),
        ({"val_check_interval": 5, "check_val_every_n_epoch": None}, [1, 2, 3], [0, 1, 2, 3]),
    ]
    trials = run(project, [{"lr": 0.01, "trainer": trainer} for trainer, _, _ in cases])
    for trial, (trainer, validated, trained) in zip(trials, cases, strict=True):
        assert steps(project, trial, "val_loss") == list(validated), trainer
        assert steps(project, trial, "train_loss") == list(trained), trainer
        assert len({value for _, value in curve(project, trial, "val_loss")}) == len(validated), trainer
        assert trial["value"] == score_of(trial["checkpoint"]), trainer


def test_a_stop_ends_the_training_at_once(project):
    cases = [{"min_epochs": 4}, {"min_steps": 16}, {"val_check_interval": 1}]
    trials = run(
        project,
        [{"lr": 0.03}, *({"lr": 0, "trainer": each} for each in cases)],
        scheduler={"name": "bandit", "delay": 2, "slack_factor": 0.1},
    )
    assert [batches_by_rank(project, trial) for trial in trials] == [{0: 16}, {0: 8}, {0: 8}, {0: 2}]
    assert [trial["state"] for trial in trials] == ["succeeded", "stopped", "stopped", "stopped"]


def test_early_stopping_gives_the_value_of_the_model_that_lightning_keeps(project):
    common = {"lr": 0.03, "trainer": {"max_epochs": 20}, "tests": True}
    cases = [{"patience": 2, "monitor": True}, {"patience": 2, "monitor": False}, {"monitor": True}]
    crashing = {**cases[0], "crashes": True}
    best, *others, restored = run(project, [common | each for each in (*cases, crashing)], limits={"retries": 1})
    values = [value for _, value in curve(project, others[0], "val_loss")]
    (kept,) = (project.path / best["dir"] / "files/kept").iterdir()
    assert values[-1] > min(values) == best["value"] == score_of(kept)
    assert best["value"] == score_of(best["checkpoint"])
    assert curve(project, restored, "val_loss") == curve(project, best, "val_loss")
    assert restored["value"] == score_of(restored["checkpoint"])
    for trial in others:
        assert trial["value"] == close_to(*printed(project, trial, "scored")) == score_of(trial["checkpoint"])
        assert trial["metrics"]["test_val_loss"] == score_of(trial["checkpoint"], "test")


def test_one_reporter_serves_several_folds(project):
    case = {"lr": 0.01, "folds": 2, "saves": False, "trainer": {"val_check_interval": 0.5, "max_epochs": 2}}
    (trial,) = run(project, [case], objective={"passes": "mean"})
    assert steps(project, trial, "val_loss") == [1, 2, 3, 4] * 2
    assert trial["value"] == close_to(printed(project, trial, "scored")[0])


def test_a_restored_training_continues_exactly(project):
    variants = [
        {"schedule": "plateau"},
        {"schedule": "decay", "trainer": {"max_epochs": -1, "max_steps": 16}},
        {"schedule": "decay", "trainer": {"val_check_interval": 4}},
        {"schedule": "decay", "trainer": {"check_val_every_n_epoch": 2}},
    ]
    cases = [
        {"lr": 0.01, "momentum": 0.5, **each, "crashes": crashes} for each in variants for crashes in (True, False)
    ]
    trials = run(project, cases, limits={"retries": 1})
    for variant, restored, whole in zip(variants, trials[::2], trials[1::2], strict=True):
        assert [attempt["from_step"] for attempt in restored["attempts"]] == [0, 2], variant
        for metric in ("val_loss", "lr"):
            assert curve(project, restored, metric) == curve(project, whole, metric), variant


def test_a_clone_trains_with_its_own_settings(project):
    """The scheduler halves the rate after each epoch."""
    for trial in run_population(project, "with_lightning", "val_loss", {"schedule": "decay"}):
        rates, decays = (dict(curve(project, trial, metric)) for metric in ("lr", "decay"))
        assert [rates[3], rates[4]] == close_to([trial["params"]["lr"] / 4, trial["params"]["lr"] / 8])
        assert [decays[3], decays[4]] == close_to([trial["params"]["decay"]] * 2)
