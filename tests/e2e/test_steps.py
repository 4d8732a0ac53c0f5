"""Which of a trial's reports give its value (docs/steps.md)."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

import trimtab

ONE = {"trials": 1}
SAVE = """
import pathlib
def save(text):
    with trimtab.checkpoint() as folder:
        pathlib.Path(folder, "model").write_text(str(text))
"""


def objective(**more):
    return {"metric": "loss", "goal": "minimize", **more}


def only_trial(project, script, **config):
    project.sweep(python=SAVE + script, limits=ONE, **config)
    project.run()
    return project.trials()[0]


def model_of(trial):
    return Path(trial["checkpoint"], "model").read_text()


def test_bar_stale_metric(project):
    script = """
        import signal
        shown = ""
        curve = {"steady": [0.9, 0.7, 0.6, 0.5], "good": [1.0, 0.8, 0.3, 0.1], "bad": [0.1, 0.1, 0.9, 0.0]}
        kind = trimtab.params()["kind"]
        for epoch, loss in enumerate(curve[kind]):
            print(f"\\rEpoch {epoch}: 0% {shown}", end="")
            shown = f"loss={loss}"
            print(f"\\rEpoch {epoch}: 100% {shown}", end="")
        if kind == "bad":
            print()
            signal.pause()
    """
    project.sweep(
        python=script,
        space={"kind": ["steady", "good", "bad"]},
        search="grid",
        scheduler={"name": "asha", "min_step": 2},
        metrics={"patterns": {"step": r"Epoch (\d+)", "loss": r"loss=(\S+)"}},
    )
    project.run()
    ends = [(trial["state"], trial["step"], trial["value"]) for trial in project.trials()]
    assert ends == [("succeeded", 3, 0.5), ("succeeded", 3, 0.1), ("stopped", 2, 0.9)]


def test_a_bar_without_steps_makes_none_by_redrawing(project):
    script = r"printf '\rloss=3\rloss=3\rloss=2\rloss=2\n'; printf 'loss=1\r\nloss=1\r\n'"
    project.sweep(shell=script, metrics={"patterns": {"loss": r"loss=(\S+)"}}, limits=ONE)
    project.run()
    assert [(one["step"], one["metrics"]["loss"]) for one in project.json("metrics", 0)] == [
        (1, 3),
        (2, 2),
        (3, 1),
        (4, 1),
    ]


@pytest.mark.parametrize(("take", "value"), [("last", 6), ("best", 1), ("mean", 3)])
def test_a_step_counts_with_its_last_value(project, take, value):
    lines = [(1, 0), (1, 2), (2, 90), (2, 1), (3, 6)]
    script = "\n".join(f"""report '"step": {step}, "loss": {loss}'""" for step, loss in lines)
    project.sweep(shell=script, objective=objective(take=take), limits=ONE)
    project.run()
    assert project.json("best")["value"] == value


def test_checkpoint_only_report(project, monkeypatch):
    def train(params):
        for epoch in range(1, 6):
            trimtab.report(loss=1 / epoch)
            with trimtab.checkpoint() as folder:
                Path(folder, "model").write_text(str(epoch))
            trimtab.report()
        return {"loss": 0.01}

    monkeypatch.chdir(project.path)
    best = trimtab.tune(
        train, {"x": [1]}, metric="loss", progress=False, scheduler={"name": "asha", "max_step": 5}
    ).best
    assert (best.step, best.value, Path(best.checkpoint, "model").read_text()) == (5, 0.01, "5")


@pytest.mark.parametrize(
    "epoch",
    [
        "save(epoch); trimtab.report(loss=loss)",
        "save(epoch); trimtab.report(train=1); trimtab.report(loss=loss)",
        "trimtab.report(train=1); trimtab.report(loss=loss); save(epoch); trimtab.report()",
        "trimtab.report(step=100 * epoch, train=1); save(epoch); trimtab.report(loss=loss)",
    ],
)
def test_only_the_objective_advances_a_step(project, epoch):
    script = f"for epoch, loss in enumerate([3, 1, 2], 1): {epoch}"
    trial = only_trial(project, script, objective=objective(take="best"))
    assert (trial["step"], trial["value"], model_of(trial)) == (3, 1, "2")


def test_checkpoints_without_the_objective_are_a_step_each(project):
    script = "for epoch in (1, 2, 3): save(epoch); trimtab.report(train=1)\ntrimtab.report(loss=1)"
    trial = only_trial(project, script)
    assert (trial["step"], model_of(trial)) == (3, "3")


@pytest.mark.parametrize(("take", "model"), [("best", "2"), ("last", "4")])
def test_a_checkpoint_between_validations_earned_nothing(project, take, model):
    script = """
for epoch in range(1, 6):
    save(epoch)
    trimtab.report({"loss": epoch} if epoch % 2 == 0 else {"train": 1}, step=epoch)
"""
    assert model_of(only_trial(project, script, objective=objective(take=take))) == model


def test_a_returned_best_value_does_not_make_the_last_checkpoint_the_best(project, monkeypatch):
    def train(params):
        for loss in (3, 1, 2):
            with trimtab.checkpoint() as folder:
                Path(folder, "model").write_text(str(loss))
            trimtab.report(value=loss)
        return 1

    monkeypatch.chdir(project.path)
    best = trimtab.tune(train, {"x": [1]}, take="best", progress=False).best
    assert Path(best.checkpoint, "model").read_text() == "1"


@pytest.mark.parametrize("closing", ["latency=5", "step=4, latency=5"])
def test_report_after_last_step(project, closing):
    script = f"""
for epoch in (1, 2, 3):
    trimtab.report(step=epoch, loss=1 / epoch)
trimtab.report({closing})
pathlib.Path("finished").touch()
"""
    trial = only_trial(project, script, scheduler={"name": "asha", "max_step": 3}, constraints=["latency <= 20"])
    assert (trial["state"], trial["step"], trial["feasible"]) == ("succeeded", 3, True)
    assert (project.path / "finished").exists()


def test_nothing_of_the_objective_counts_once_it_has_gone_past_max_step(project):
    script = """
for epoch, loss in [(1, 1), (2, 0.5), (3, 0.3), (2, 0.1)]:
    trimtab.report(step=epoch, loss=loss, exit=False)
trimtab.report(latency=5, exit=False)
"""
    trial = only_trial(project, script, scheduler={"name": "asha", "max_step": 2})
    assert (trial["state"], trial["step"], trial["metrics"]) == ("succeeded", 2, {"loss": 0.5, "latency": 5})


def test_after_a_stop_the_value_and_the_checkpoint_are_those_that_were_judged(project):
    script = f"""{SAVE}
x = trimtab.params()["x"]
for epoch in (1, 2, 3):
    save(epoch)
    trimtab.report(step=epoch, loss=x / epoch, exit=False)
    trimtab.should_stop()
trimtab.report(latency=5, exit=False)
"""
    project.sweep(python=script, space={"x": [1, 2]}, search="grid", scheduler="asha")
    project.run()
    trial = project.trials()[1]
    assert (trial["state"], trial["step"], trial["metrics"]) == ("stopped", 1, {"loss": 2, "latency": 5})
    assert model_of(trial) == "1"


@pytest.mark.parametrize(
    "odd",
    [
        r'worst=os.fsdecode(b"caf\xe9.png")',
        "**{f'm{i}': 1 for i in range(10000)}",
        "tree=__import__('functools').reduce(lambda inner, _: {'a': inner}, range(200), 1)",
        "model=object()",
        "lazy=type('Lazy', (), {'__float__': lambda self: 1 // 0})()",
        "pairs={(1, 2): 3}",
        "pixels=[0.123456] * 500_000",
    ],
)
def test_report_dropped_whole(project, odd):
    trial = only_trial(project, f"trimtab.report(acc=2, {odd}, loss=1)")
    assert (trial["value"], trial["metrics"]["acc"], len(trial["warnings"])) == (1, 2, 1)


def test_an_odd_member_of_a_line_costs_only_itself(project):
    script = (
        """report '"loss": 1, "empty": , "word": None, "shape": (3, 4), "n": 1,024, "acc": 2'; report '"loss": 0,5'"""
    )
    project.sweep(shell=script, limits=ONE)
    project.run()
    trial = project.trials()[0]
    assert (trial["metrics"], len(trial["warnings"])) == ({"loss": 1, "acc": 2}, 2)


FOLDS = """
for curve in ([9, 2, 4], [9, 5, 7], [6, 8, 10 * trimtab.params()["x"]]):
    for epoch, loss in enumerate(curve, 1):
        trimtab.report(step=epoch, loss=loss)
"""


@pytest.mark.parametrize(
    ("take", "passes", "value"),
    [
        ("last", "mean", 7),
        ("last", "last", 10),
        ("best", "mean", 13 / 3),
        ("best", "last", 6),
        ("mean", "mean", 20 / 3),
    ],
)
def test_steps_restart(project, take, passes, value):
    project.sweep(python=FOLDS, space={"x": [1, 2, 3]}, search="grid", objective=objective(take=take))
    assert "objective.passes" in project.run(code=1).stderr
    assert project.states() == ["succeeded"]
    assert project.json("status")["best"] is None
    project.run(code=1)
    assert project.states() == ["succeeded"]

    project.run("--set", f"objective.passes={passes}")
    assert [len(trial["attempts"]) for trial in project.trials()] == [1, 1, 1]
    assert project.json("best")["value"] == pytest.approx(value)


def test_running_trials_finish_when_steps_turn_out_to_start_over(project):
    script = """
        if [ "$x" = 2 ]; then await_file go; fi
        for step in 1 2 1 2; do report "\\"step\\": $step, \\"loss\\": $x"; done
    """
    project.sweep(shell=script, space={"x": [2, 1, 3]}, search="grid", limits={"concurrency": 2})
    controller = project.start()
    project.await_states("running", "succeeded")
    project.touch("go")
    assert controller.wait() == 1
    assert project.states() == ["succeeded", "succeeded"]


@pytest.mark.parametrize("take", ["last", "best", "mean"])
def test_a_closing_result_settles_the_passes(project, take):
    scheduler = {"name": "asha", "max_step": 3}
    trial = only_trial(project, FOLDS + "trimtab.report(loss=77)", objective=objective(take=take), scheduler=scheduler)
    assert trial["value"] == 77


def test_a_summary_of_each_fold_is_no_closing_result(project):
    project.sweep(python=FOLDS + "    trimtab.report(loss=min(curve))", space={"x": [1]})
    project.run(code=1)
    project.run("--set", "objective.passes=mean")
    assert project.json("best")["value"] == pytest.approx(13 / 3)


def test_going_back_once_is_no_pass(project):
    script = "for step, loss in [(1, 3), (2, 1), (3, 2), (2, 1)]: save(step); trimtab.report(step=step, loss=loss)"
    trial = only_trial(project, script)
    assert (trial["step"], trial["value"], model_of(trial)) == (2, 1, "2")


def test_only_the_first_pass_is_judged(project):
    script = """
        for fold in (0, 1):
            for epoch in (1, 2, 3):
                trimtab.report(step=epoch, loss=trimtab.params()["x"] + (10 if fold == 0 else 0))
    """
    config = {"space": {"x": [2, 1, 3]}, "search": "grid", "scheduler": "asha", "objective": objective(passes="mean")}
    project.sweep(python=script, **config)
    project.run()
    ends = [(trial["state"], trial["value"]) for trial in project.trials()]
    assert ends == [("succeeded", 7), ("succeeded", 6), ("stopped", 13)]


def test_a_retry_that_ignores_its_checkpoint_makes_no_pass(project):
    script = f"""{SAVE}
for epoch in (1, 2, 3):
    save(epoch)
    trimtab.report(step=epoch, loss=epoch)
sys.exit(0 if trimtab.restore() else 1)
"""
    project.sweep(python=script, objective=objective(take="mean"), limits={"trials": 1, "retries": 1})
    project.run()
    assert project.json("best")["value"] == 2


def test_a_resume_between_folds_keeps_the_earlier_ones(project):
    script = f"""{SAVE}
done = int(pathlib.Path(trimtab.restore(), "model").read_text()) if trimtab.restore() else 0
for fold, loss in list(enumerate([9, 1, 2], 1))[done:]:
    trimtab.report(step=1, loss=99)
    save(fold)
    trimtab.report(step=2, loss=loss)
    if not done:
        sys.exit(1)
"""
    project.sweep(python=script, objective=objective(passes="mean"), limits={"trials": 1, "retries": 1})
    project.run()
    assert project.json("best")["value"] == 4


SCORED_FOLDS = "for score in (9, 1, 2):\n    for epoch in (1, 2, 3): {each}\n    {after}\n"


@pytest.mark.parametrize(
    ("each", "after"),
    [
        ("trimtab.report(step=epoch, train=1)", "trimtab.report(step=3, loss=score)"),
        ("trimtab.report(step=epoch, loss=99)", "trimtab.report(loss=score)"),
        ("trimtab.report(step=epoch, loss=99)", "trimtab.report(step=2, loss=score)"),
    ],
)
def test_folds_count_however_they_give_their_scores(project, each, after):
    config = {"space": {"x": [1]}, "scheduler": {"name": "asha", "max_step": 3}}
    project.sweep(python=SCORED_FOLDS.format(each=each, after=after), **config)
    project.run(code=1)
    project.run("--set", "objective.passes=mean")
    assert project.json("best")["value"] == 4


@pytest.mark.parametrize(("closing", "value"), [("", 4), ("mlflow.log_metric('loss', 77)", 77)])
def test_folds_through_mlflow(project, closing, value):
    each = "mlflow.log_metric('loss', score if epoch == 3 else 99, step=epoch - 1)"
    script = "import mlflow\n" + SCORED_FOLDS.format(each=each, after="") + closing
    project.sweep(python=script, space={"x": [1]}, metrics={"mlflow": True}, objective=objective(passes="mean"))
    project.run()
    assert project.json("best")["value"] == value


@pytest.mark.parametrize(
    ("lines", "value"),
    [
        (["before: loss=9", "Epoch 0 loss=2", "Epoch 1 loss=1"], 1),
        (["Epoch 1 loss=9", "Epoch 2 loss=1", "Epoch 1 loss=9", "Epoch 2 loss=3", "mean: loss=2"], 2),
    ],
)
def test_a_printed_baseline_or_summary_is_no_pass(project, lines, value):
    patterns = {"step": r"Epoch (\d+)", "loss": r"loss=(\S+)"}
    project.sweep(shell="\n".join(f"echo '{line}'" for line in lines), metrics={"patterns": patterns}, limits=ONE)
    project.run()
    assert project.json("best")["value"] == value


def test_a_plateau_in_one_bar_after_another_has_its_steps(project):
    script = r"for epoch in 1 2 3; do printf '\r1/2\r2/2 loss=1\n'; done"
    project.sweep(shell=script, metrics={"patterns": {"loss": r"loss=(\S+)"}}, limits=ONE)
    project.run()
    assert project.json("best")["step"] == 3


def test_what_a_trial_both_prints_and_reports_counts_once(project):
    script = "for step in range(1, 200): print(f'Epoch {step} loss={step}'); trimtab.report(step=step, loss=step)"
    patterns = {"step": r"Epoch (\d+)", "loss": r"loss=(\S+)"}
    assert only_trial(project, script, metrics={"patterns": patterns}, objective=objective(take="mean"))["value"] == 100


@pytest.mark.parametrize(
    "script",
    [
        "for e, loss in enumerate([3, 1, 2]): save(loss); trimtab.report(step=e, train=1); trimtab.report(loss=loss)",
        "for e, loss in [(1, 3), (2, 1), (2, 2), (3, 4)]: save(loss); trimtab.report(step=e, loss=loss)",
    ],
)
def test_the_best_checkpoint_and_the_best_value_agree(project, script):
    trial = only_trial(project, script, objective=objective(take="best"))
    assert (trial["value"], model_of(trial)) == (1, "1")


def test_best_says_when_its_checkpoint_did_not_earn_the_value(project):
    # The last report waits until step 1's checkpoint is deleted, since that one would otherwise be kept and named.
    script = """
import time
for epoch in (1, 2, 3):
    save(epoch)
    trimtab.report(step=epoch, loss=epoch)
while [path.name for path in pathlib.Path(".trimtab/sweep/checkpoints").glob("0.*")] != ["0.0.2"]:
    time.sleep(0.01)
trimtab.report(step=1, loss=1)
"""
    only_trial(project, script)
    assert project.json("best")["notes"] == ["its checkpoint is from step 3, where loss was 3"]


def test_a_closing_report_past_max_step_keeps_its_new_metrics(project):
    script = "for e in (1, 2): trimtab.report(loss=e, acc=e)\ntrimtab.report(loss=9, acc=9, latency=5)"
    trial = only_trial(project, script, scheduler={"name": "asha", "max_step": 2})
    assert trial["metrics"] == {"loss": 2, "acc": 2, "latency": 5}


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_mean_survives_export_and_import(project, form):
    project.sweep(python=FOLDS, space={"x": [1]}, objective=objective(passes="mean"))
    project.run()
    project.cli("export", "-o", f"trials.{form}")
    project.cli("import", "sweep.yaml", f"trials.{form}", "--dir", "other")
    assert project.json("best", "other")["value"] == 7


@pytest.mark.parametrize(("passes", "end"), [({"passes": "mean"}, ("succeeded", 5)), ({}, ("stopped", 2))])
def test_a_fold_that_goes_past_max_step_does_not_stand_for_all(project, passes, end):
    script = FOLDS.replace("loss=loss)", "loss=loss, exit=False)")
    if not passes:
        script += "while not trimtab.should_stop(): pass"
    config = {"space": {"x": [1]}, "scheduler": {"name": "asha", "max_step": 2}, "objective": objective(**passes)}
    trial = only_trial(project, script, **config)
    assert (trial["state"], trial["value"]) == end


def test_a_closing_value_through_mlflow_counts_after_max_step(project):
    script = "import mlflow\nfor e in range(3): mlflow.log_metric('loss', 9, step=e)\nmlflow.log_metric('loss', 1)"
    assert (
        only_trial(project, script, metrics={"mlflow": True}, scheduler={"name": "asha", "max_step": 3})["value"] == 1
    )


def test_a_bar_that_shows_only_its_last_state_is_named(project):
    patterns = {"step": r"Epoch (\d+)", "loss": r"loss: (\S+)"}
    script = r"print('Epoch 8 loss: 3\b\b\b\rEpoch 8 loss: 2')"
    trial = only_trial(project, script, metrics={"patterns": patterns}, objective=objective(take="best"))
    assert (trial["value"], ["at step 8 alone" in warning for warning in trial["warnings"]]) == (2, [True])


def test_checkpoints_keep_quadratic(project):
    trial = only_trial(project, "for e in range(1, 301): save(e); trimtab.report(loss=e)", checkpoints={"keep": 1000})
    assert ([one["step"] for one in project.json("checkpoints")], model_of(trial)) == (list(range(1, 301)), "300")
    with contextlib.closing(sqlite3.connect(project.state / "journal.sqlite")) as journal:
        assert journal.execute("SELECT length(body) FROM trials").fetchone()[0] < 2000


def test_passes_are_set_in_a_pipeline_without_a_rerun(project):
    project.write("folds.py", "import trimtab\n" + FOLDS)

    def run(code, **more):
        step = {"command": "python folds.py", "space": {"x": [1, 2]}, "search": "grid", "objective": objective(**more)}
        project.write("pipeline.yaml", json.dumps({"steps": {"tune": step}}))
        return project.cli("run", "pipeline.yaml", code=code)

    assert "objective.passes" in run(1).stderr
    first = project.json("trials", "pipeline", "--step", "tune")[0]
    run(0, passes="mean")
    best = project.json("best", "pipeline", "--step", "tune")
    assert (best["value"], best["attempts"][0]["started"]) == (7, first["attempts"][0]["started"])
    run(0, passes="last")
    assert project.json("best", "pipeline", "--step", "tune")["value"] == 10
    run(0, passes="mean")
    assert project.json("best", "pipeline", "--step", "tune")["value"] == 7
