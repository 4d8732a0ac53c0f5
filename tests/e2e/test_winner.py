"""Which trial may win, and what `best` says of it."""

import json
import re
from pathlib import Path

import pytest

import trimtab

RISING = """
    for step in range(1, 10):
        trimtab.report(step=step, loss=step + trimtab.params()["x"] / 10)
"""
TIME_BOXED = """
    import signal
    trimtab.report(loss=trimtab.params()["x"])
    if trimtab.params()["x"] < 100:
        signal.pause()
"""
GRID = {"space": {"x": [1, 2, 3]}, "search": "grid"}


def test_stopped_is_best(project):
    project.sweep(python=RISING, scheduler={"name": "asha", "max_step": 9}, **GRID)
    project.run()
    assert project.states() == ["succeeded", "stopped", "stopped"]
    assert (project.json("best")["id"], project.json("best")["notes"]) == (0, [])
    assert [trial["id"] for trial in project.json("best", "--pareto")] == [0]
    assert trimtab.load(project.state).best.id == 0

    project.cli("report", "sweep", "-o", "report.html")
    ranks = re.findall(
        r'"value":([\d.]+),"values".*?"checkpoint":null,"rank":(\d+)',
        (project.path / "report.html").read_text().partition('"checkpoints":[]')[2],
    )
    assert ranks == [("9.1", "0"), ("1.2", "1"), ("1.3", "2")]


def test_take_best_lets_a_trial_win_that_did_not_finish(project):
    project.sweep(
        python=TIME_BOXED,
        space={"x": [100, 1]},
        search="grid",
        objective={"metric": "loss", "goal": "minimize", "take": "best"},
        limits={"trial_time": "5s", "concurrency": 2},
    )
    project.run()
    assert project.json("best")["notes"] == ["it timed out at step 1"]
    project.run("--set", "objective.take=last", "--accept-changes")
    assert project.json("best")["id"] == 0


def test_timed_out_discarded(project):
    script = """report "\\"loss\\": $x"; await_file never"""
    limits = {"trial_time": "2s", "failures": 1, "concurrency": 2}
    project.sweep(shell=script, space={"x": [3, 2, 1]}, search="grid", limits=limits)
    assert "no trial ran to its end: it timed out at step 1" in project.run().stdout
    assert (project.states(), project.json("best")["value"]) == (["timed_out"] * 3, 1)


def test_a_pipeline_hands_on_no_trial_that_timed_out(project):
    command = """echo '{"loss": 1}' >> "$TRIMTAB_METRICS"; sleep 100 # ${{ params.x }}"""
    step = {"command": command, "space": {"x": [1]}, "objective": {"metric": "loss", "goal": "minimize"}}
    project.write("pipeline.yaml", json.dumps({"steps": {"tune": {**step, "limits": {"trial_time": "1s"}}}}))
    assert project.json("run", "pipeline.yaml", code=1)["steps"][0]["state"] == "failed"


@pytest.mark.parametrize(("flags", "source"), [([], "search"), (["--comparable"], "imported")])
def test_import_wins(project, flags, source):
    project.sweep(shell="""report "\\"loss\\": $x" """, **GRID)
    project.write("last-week.csv", "x,loss\n3,0.01\n")
    project.cli("import", "sweep.yaml", "last-week.csv", *flags)
    assert project.json("best")["notes"] == ["it was imported, and did not run here"]
    project.run()
    assert project.json("best")["source"] == source


def test_an_import_does_not_hide_that_every_trial_failed(project):
    project.sweep(shell="exit 1", **GRID)
    project.write("last-week.csv", "x,loss\n3,0.01\n")
    project.cli("import", "sweep.yaml", "last-week.csv")
    assert "imported ones only guide the search" in project.run(code=1).stderr


def test_best_says_when_it_predates_a_change_or_lies_outside_the_space(project):
    project.sweep(shell="""report "\\"loss\\": $x" """, **GRID)
    project.run()
    project.sweep(shell="""report "\\"loss\\": 1$x" """, space={"x": [2, 3, 4]}, search="grid")
    printed = project.run("--accept-changes").stdout
    predates, outside = project.json("best")["notes"]
    assert ("predates" in predates, "trial.sh" in predates, "outside" in outside) == (True, True, True)
    assert outside in printed


@pytest.mark.parametrize(("limits", "advice"), [({"trials": 2}, "--trials 4"), ({"time": "1s"}, "--set limits.time=")])
def test_a_run_whose_limits_are_spent_says_how_to_add_more(project, limits, advice):
    project.sweep(shell="""report '"loss": 1'""", limits={"trials": 100_000, **limits})
    assert "spent" not in project.run(code=None).stderr
    assert advice in project.run(code=None).stderr


def test_the_best_of_one_fold_does_not_beat_the_result_of_all(project):
    script = """
        x = trimtab.params()["x"]
        for floor in (x / 10, 5):
            for step in (1, 2, 3):
                trimtab.report(step=step, loss=floor)
        trimtab.report(loss=(x / 10 + 5) / 2)
    """
    objective = {"metric": "loss", "goal": "minimize", "take": "best"}
    project.sweep(python=script, objective=objective, scheduler="asha", **GRID)
    for _ in range(2):
        project.run()
        assert (project.states(), project.json("best")["id"]) == (["succeeded", "stopped", "stopped"], 0)


def test_a_clone_does_not_win_with_its_donors_value(project):
    script = """
        import pathlib
        for step in range(trimtab.step() + 1, 7):
            loss = trimtab.params()["x"] if step == 1 else 10 + step + trimtab.params()["x"]
            with trimtab.checkpoint() as folder:
                pathlib.Path(folder, "loss").write_text(repr(loss))
            trimtab.report(step=step, loss=loss)
    """
    objective = {"metric": "loss", "goal": "minimize", "take": "best"}
    scheduler = {"name": "pbt", "population": 4, "interval": 2, "max_step": 6}
    project.sweep(python=script, objective=objective, scheduler=scheduler)
    project.run()
    best = project.json("best")
    assert any(trial["parent"] == best["id"] for trial in project.trials())
    assert float(Path(best["checkpoint"], "loss").read_text()) == best["value"]


def test_a_constraint_is_held_to_the_step_that_has_the_value(project):
    script = """
        x = trimtab.params()["x"]
        sizes = {1: [5, 50, 5], 2: [50, 5, 50], 3: [5, 5, 5]}[x]
        for step, (loss, size) in enumerate(zip([9, x, 8], sizes), 1):
            trimtab.report(step=step, loss=loss)
            trimtab.report(step=step, size=size)
        trimtab.report(latency=1)
    """
    objective = {"metric": "loss", "goal": "minimize", "take": "best"}
    project.sweep(python=script, objective=objective, constraints=["size <= 10", "latency <= 1"], **GRID)
    project.run()
    assert [trial["feasible"] for trial in project.trials()] == [False, True, True]
    assert "(found 50)" in project.trials()[0]["reason"]
    assert project.json("best")["value"] == 2


def test_a_constraint_is_held_to_the_mean_of_the_passes(project):
    script = """
        x = trimtab.params()["x"]
        for recall in {1: [0, 0.9], 2: [0.9, 0.4], 3: [1, 1]}[x]:
            for step in (1, 2):
                trimtab.report(step=step, loss=x, recall=recall)
    """
    objective = {"metric": "loss", "goal": "minimize", "passes": "mean"}
    project.sweep(python=script, objective=objective, constraints=["recall >= 0.5"], **GRID)
    project.run()
    assert [trial["feasible"] for trial in project.trials()] == [False, True, True]
