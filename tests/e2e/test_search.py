"""The searchers, as a sweep meets them."""

import os
import subprocess
import sys

import pytest
from harness import ROOT

UNIT = {"type": "float", "low": 0, "high": 1}


def reports(**formulas):
    """A shell trial that reports these awk formulas of the parameters x and y."""
    fields = ", ".join(f'\\"{name}\\": %.9g' for name in formulas)
    program = f'BEGIN {{ printf "{fields}", {", ".join(formulas.values())} }}'
    return f"""report "$(awk -v x="$x" -v y="$y" '{program}')"\n"""


@pytest.mark.parametrize("search", ["auto", "tpe"])
def test_search_failed_region(project, search):
    """search-failed-region"""
    space = {"x": {"type": "int", "low": 1, "high": 1024}, "y": UNIT}
    trial = '[ "$x" -le 512 ] || exit 137\n' + reports(loss="(x / 1024 - 0.4) ^ 2 + (y - 0.3) ^ 2")
    project.sweep(shell=trial, space=space, search=search, limits={"trials": 60, "retries": 0, "concurrency": 1})
    project.run()
    failed = [state == "failed" for state in project.states()]
    assert sum(failed[:10]) >= 2
    assert sum(failed[30:]) <= 6  # at random, 15 would


@pytest.mark.parametrize("search", ["auto", "tpe", "nsga2"])
def test_several_objectives_spread_along_the_front(project, search):
    objectives = [{"metric": "loss", "goal": "minimize"}, {"metric": "speed", "goal": "maximize"}]
    limits = {"trials": 70, "concurrency": 1}
    trial = reports(loss="x + y", speed="x - y")
    project.sweep(shell=trial, space={"x": UNIT, "y": UNIT}, objective=objectives, search=search, limits=limits)
    project.run()
    front = [trial["params"] for trial in project.json("best", "--pareto")]
    assert max(point["x"] for point in front) - min(point["x"] for point in front) > 0.5
    assert sum(trial["params"]["y"] < 0.2 for trial in project.trials()[40:]) >= 15  # at random, 6 would


def test_the_search_closes_in_on_a_constraint(project):
    project.sweep(
        shell=reports(loss="1 - x + (y - 0.5) ^ 2", latency_ms="50 * x"),
        space={"x": UNIT, "y": UNIT},
        search="auto",
        constraints=["latency_ms <= 20"],
        limits={"trials": 30, "concurrency": 1},
    )
    project.run()
    best = project.json("best")
    assert 19.5 < best["metrics"]["latency_ms"] <= 20
    assert any(trial["value"] < best["value"] for trial in project.trials())


def test_a_list_runs_in_order_and_says_when_it_ends(project):
    project.sweep(shell=reports(loss="x"), search={"name": "list", "points": [{"x": 0.75}, {"x": 0.25}]})
    project.run()
    assert [trial["value"] for trial in project.trials()] == [0.75, 0.25]
    assert "every point of the list" in project.json("status")["reason"]


def test_status_says_what_auto_uses(project):
    project.sweep(shell=reports(loss="x"), search="auto", limits={"trials": 2})
    project.run()
    assert project.json("status")["search"] == "auto: gp"
    project.write("old.csv", "x,loss\n" + "".join(f"{index / 1000},{index}\n" for index in range(1000)))
    project.cli("import", "sweep.yaml", "old.csv")
    project.run("--trials", 3)
    assert "auto: tpe" in project.cli("status").stdout


def test_importance_ranks_the_parameters_for_each_objective(project):
    objectives = [{"metric": "loss", "goal": "minimize"}, {"metric": "speed", "goal": "maximize"}]
    trial = reports(loss="x + y / 20", speed="y")
    project.sweep(shell=trial, space={"x": UNIT, "y": UNIT, "epochs": 3}, objective=objectives, limits={"trials": 3})
    project.run()
    assert "at least 8 trials" in project.cli("importance", code=1).stderr
    project.run("--trials", 30)
    shares = project.json("importance")
    assert [row["name"] for row in shares] == ["x", "y"]
    assert shares[0]["share"] > 0.9
    assert project.cli("importance", "--metric", "speed").stdout.splitlines()[1].startswith("y ")
    assert "loss, speed" in project.cli("importance", "--metric", "sped", code=2).stderr


def test_the_commands_read_a_durable_study(project):
    script = f"""
import trimtab
study = trimtab.Study({{"x": {UNIT}, "y": {UNIT}}}, goal={{"accuracy": "maximize"}}, seed=0, dir=".trimtab/notebook")
for _ in range(12):
    trial = study.ask()
    study.report(trial, 1, 0.0)
    study.report(trial, 2, 1 - abs(trial.params["x"] - 0.3))
    study.tell(trial)
print(study.ask().id, study.best.id, flush=True)
input()
"""
    environment = {**project.env, "PYTHONPATH": os.environ.get("PYTHONPATH", str(ROOT / "python"))}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=project.path, env=environment, text=True, **pipes
    ) as live:
        running, best = map(int, live.stdout.readline().split())
        assert project.json("status")["state"] == "running"
        assert project.json("trials")[running]["state"] == "running"
        assert "held by a Python study" in project.cli("cancel", running, code=2).stderr
        live.communicate("\n")
    assert project.json("status", "notebook")["counts"]["succeeded"] == 12
    assert project.json("best")["id"] == best
    assert [report["step"] for report in project.json("metrics", best)] == [1, 2]
    assert project.json("importance")[0]["name"] == "x"
    assert "accuracy" in project.cli("export").stdout.splitlines()[0]
