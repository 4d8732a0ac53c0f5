"""Sweeps without a space, whose function asks a trial for its values as an Optuna objective does."""

import contextlib
import csv
import io
import json
import math
import os
import signal
import sqlite3
import subprocess
import sys
import textwrap
from pathlib import Path

import optuna
import pytest
from harness import BINARY, PATIENCE, ROOT, wait_until

# Returns a loss, and notes each value as the function saw it.
BRANCHING = """
def objective(trial):
    layers = trial.suggest_int("layers", 1, 3)
    width, loss = 256, abs(layers - 2)
    for layer in range(layers):
        before, width = width, trial.suggest_int(f"width {layer}", 4, width, log=True)
        assert type(width) is int and 4 <= width <= before
        loss += abs(width - 32) / 256
    if trial.suggest_categorical("optimizer", ["adam", "sgd"]) == "sgd":
        loss += trial.suggest_float("momentum", 0, 0.9, step=0.1)
    low = trial.suggest_loguniform("low", 1e-3, 1)
    high = trial.suggest_uniform("high", low, 2 * low)
    assert low <= high <= 2 * low
    assert trial.suggest_int("layers", 1, 3) == layers
    trial.set_user_attr("used", trial.params)
    return loss + low + high
"""


def write_sweep(project, source, **config):
    project.write("task.py", "import math, os, sys, time, trimtab\n" + textwrap.dedent(source))
    defaults = {"function": "task:objective", "objective": {"metric": "loss", "goal": "minimize"}, "seed": 1}
    project.write("sweep.yaml", json.dumps({**defaults, **config}))


def learnt_space(project):
    with contextlib.closing(sqlite3.connect(project.state / "journal.sqlite")) as journal:
        [[body]] = journal.execute("SELECT body FROM summary WHERE name = 'configured'")
    return json.loads(body)["configuration"]["spec"]["space"]


def run_script(project, source):
    project.write("script.py", "import math, os, sys, trimtab\n" + textwrap.dedent(source))
    env = {**project.env, "PYTHONPATH": str(ROOT / "python")}
    env["PATH"] = os.pathsep.join([str(Path(BINARY).parent), env["PATH"]])
    words = [sys.executable, "script.py"]
    done = subprocess.run(
        words, cwd=project.path, env=env, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("env", [{}, {"OWN": "${{ trial.id }}"}], ids=["forked", "unforked"])
def test_branches_loops_and_dependent_bounds_are_learnt(project, env):
    trials = 8 if env else 30
    source = BRANCHING.replace("    return", "    assert 'optuna' not in sys.modules\n    return")
    write_sweep(project, source, env=env, limits={"trials": trials, "concurrency": 3})
    assert "learnt as trials run" in project.cli("check", "sweep.yaml").stdout
    status = project.json("run", "sweep.yaml")
    found = project.trials()
    assert [trial["state"] for trial in found] == ["succeeded"] * trials
    assert [trial["params"] for trial in found] == [trial["user_attrs"]["used"] for trial in found]
    assert status["best"]["value"] == min(trial["value"] for trial in found)
    assert (status["warnings"], project.json("best", "sweep.yaml")["notes"]) == ([], [])
    rows = list(csv.DictReader(io.StringIO(project.cli("export", "sweep.yaml", "--format", "csv").stdout)))
    assert [int(row["params.layers"]) for row in rows] == [trial["params"]["layers"] for trial in found]
    space = learnt_space(project)
    assert set(space) == {name for trial in found for name in trial["params"]}
    assert space["low"] == {"type": "float", "low": 1e-3, "high": 1, "log": True}
    assert space["high"]["high"] == max(2 * trial["params"]["low"] for trial in found)


def test_the_conditions_are_those_of_the_function(project):
    source = """
        def objective(trial):
            layers = trial.suggest_int("layers", 1, 3)
            loss = sum(trial.suggest_float(f"width{layer}", 0, 1) for layer in range(layers))
            if trial.suggest_categorical("optimizer", ["adam", "sgd"]) == "sgd":
                loss += trial.suggest_float("momentum", 0, 1)
                if layers == 1:
                    loss += trial.suggest_float("both", 0, 1)
            if trial.suggest_float("share", 0, 1) > 0.5:
                loss += trial.suggest_float("extra", 0, 1)
            return loss
    """
    write_sweep(project, source, search="random", limits={"trials": 50})
    project.run()
    when = {name: declared.get("when") for name, declared in learnt_space(project).items()}
    threshold = max(trial["params"]["share"] for trial in project.trials() if "extra" not in trial["params"])
    assert when == {
        **dict.fromkeys(("layers", "width0", "optimizer", "share")),
        "width1": {"layers": [2, 3]},
        "width2": {"layers": [3]},
        "momentum": {"optimizer": ["sgd"]},
        "both": {"layers": [1], "optimizer": ["sgd"]},
        "extra": f"share > {threshold}",
    }


@pytest.mark.parametrize("search", ["auto", "grid"])
def test_a_finite_space_is_used_up_only_when_every_branch_is(project, search):
    source = """
        def objective(trial):
            kind = trial.suggest_categorical("kind", ["a", "b", "c"])
            if kind == "a":
                return trial.suggest_int("size", 1, 3)
            return 10 if kind == "b" else trial.suggest_categorical("flag", [False, True]) + 20
    """
    write_sweep(project, source, search=search)
    assert "exhausted" in project.json("run", "sweep.yaml")["reason"]
    assert sorted(trial["value"] for trial in project.trials()) == [1, 2, 3, 10, 20, 21]


def test_choices_of_any_type_arrive_as_they_are_and_are_stored_with_their_types(project):
    run_script(
        project,
        """
        class Model:
            pass
        CHOICES = [None, True, False, 1, 1.0, 0.5, math.inf, "1", (3, 3), [4], {"a": (1,)}, Model, lambda: 0, lambda: 1]
        def objective(trial):
            choice = trial.suggest_categorical("choice", CHOICES)
            assert trial.params["choice"] is choice is trial.suggest_categorical("choice", CHOICES)
            return next(index for index, each in enumerate(CHOICES) if each is choice)
        result = trimtab.tune(objective, seed=1)
        stored = [trial.params["choice"] for trial in sorted(result.trials, key=lambda trial: trial.value)]
        assert repr(stored) == repr([*CHOICES[:-3], "Model", "<lambda>", "<lambda> #13"]), stored
        """,
    )


def test_grids_wide_ranges_and_the_same_name_twice(project):
    source = """
        def objective(trial):
            assert trial.suggest_discrete_uniform("q", -0.3, 0.35, 0.1) in (-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3)
            assert type(trial.suggest_float("whole", 1, 5, step=1)) is float
            assert trial.suggest_int("odd", 1, 10, step=2) in (1, 3, 5, 7, 9)
            assert trial.suggest_int("one", 7, 7) == 7 and trial.suggest_float("point", 0.5, 0.5) == 0.5
            assert 2**62 <= trial.suggest_int("wide", 2**62, 2**64 - 1) < 2**64
            x = trial.suggest_float("x", 0, 1)
            assert trial.suggest_float("x", -5, 5) == x
            for wrong in (("x", 2, 3), ("y", 1, 0), ("y", 0, math.inf), ("y", 0, 1, None, True), ("y", 0, 1, -1)):
                try:
                    trial.suggest_float(*wrong)
                except ValueError as error:
                    assert wrong[0] in str(error)
                else:
                    raise AssertionError(wrong)
            trial.set_user_attr("used", trial.params)
            return x
    """
    write_sweep(project, source, limits={"trials": 12})
    project.run()
    trials = project.trials()
    assert {trial["state"] for trial in trials} == {"succeeded"}, trials[0]["attempts"][0]["stderr"]
    assert [repr(trial["params"]) for trial in trials] == [repr(trial["user_attrs"]["used"]) for trial in trials]


def test_retries_repeats_and_confirmations_get_the_same_values(project):
    source = """
        def objective(trial):
            def ask(name, high):
                value = trial.suggest_float(name, 0, high)
                with open(os.environ["PROJECT"] + f"/{trial.number}.{name}", "a") as file:
                    print(value, file=file)
                return value
            first = ask("first", 1)
            if os.environ["TRIMTAB_ATTEMPT"] == "0" and trial.number < 3:
                os._exit(3)
            return first + ask("second", first) + trial.suggest_int("fold", 0, 1)
    """
    write_sweep(project, source, repeat={"fold": 2}, limits={"trials": 5, "concurrency": 2, "retries": 1})
    project.run()
    project.cli("confirm", "sweep.yaml", "--runs", 4)
    trials = project.trials()
    assert max(len(trial["runs"]) for trial in trials) > 2
    for trial in trials:
        assert list(trial["params"]) == ["first", "second"]
        for name, value in trial["params"].items():
            assert set(project.lines(f"{trial['id']}.{name}")) == {repr(value)}
        for run in trial["runs"]:
            assert run["value"] == pytest.approx(sum(run["params"].values()), rel=1e-12)
    assert len(project.lines("0.first")) >= 2


def test_a_killed_sweep_continues_with_its_space_and_its_running_trial(project):
    waiting = """
    while trial.number == 6 and not os.path.exists(os.environ["PROJECT"] + "/go"):
        time.sleep(0.01)
    """
    write_sweep(project, BRANCHING.replace("\n    low =", waiting + "low ="), limits={"trials": 10})
    controller = project.start()
    wait_until(lambda: any("optimizer" in trial["params"] for trial in project.trials()[6:]))
    controller.send_signal(signal.SIGKILL)
    controller.wait()
    project.touch("go")
    project.run()
    continued = project.trials()
    assert [len(trial["attempts"]) for trial in continued] == [1] * 10
    project.run("--fresh")
    assert [trial["params"] for trial in continued] == [trial["user_attrs"]["used"] for trial in project.trials()]


def test_an_interrupted_trial_is_not_taken_for_pruned(project):
    source = """
        def objective(trial):
            x = trial.suggest_float("x", 0, 1)
            trial.report(x, 0)
            while os.environ["TRIMTAB_ATTEMPT"] == "0":
                if trial.should_prune():
                    raise trimtab.TrialPruned
                time.sleep(0.01)
            return x
    """
    write_sweep(project, source, search="random", limits={"trials": 1})
    controller = project.start()
    [before] = wait_until(lambda: [trial for trial in project.trials() if trial["value"] is not None])
    controller.send_signal(signal.SIGINT)
    controller.wait()
    assert project.states() == ["queued"]
    project.run()
    [after] = project.trials()
    assert (after["state"], after["params"]) == ("succeeded", before["params"])
    assert "has no scheduler" in after["warnings"][0]


def test_the_median_prunes_the_trials_that_optunas_pruner_does(project):
    source = """
        def objective(trial):
            x = trial.suggest_float("x", 0, 1)
            for step in range(6):
                trial.report(math.sin((step + 1) * x * 40) + x - step, step)
                if trial.should_prune():
                    raise optuna.TrialPruned
            return x
    """
    write_sweep(project, "import optuna" + textwrap.dedent(source), scheduler="median", search="random")
    project.run("--trials", 30)
    trials = project.trials()
    study = optuna.create_study()
    for trial in trials:
        study.enqueue_trial(trial["params"])
    names = {"optuna": optuna, "math": math}
    exec(textwrap.dedent(source), names)
    study.optimize(names["objective"], n_trials=len(trials))
    states = {"COMPLETE": "succeeded", "PRUNED": "stopped"}
    expected = [(states[trial.state.name], trial.last_step + 1, trial.value) for trial in study.trials]
    assert [(trial["state"], trial["step"], trial["value"]) for trial in trials] == expected
    assert len({trial["step"] for trial in trials if trial["state"] == "stopped"}) > 1


def test_a_trial_that_returns_nothing_cannot_win_with_an_intermediate_value(project):
    source = """
        def objective(trial):
            x = trial.suggest_int("x", 0, 1)
            trial.report(-100, 0)
            return 5 if x else None
    """
    write_sweep(project, source, start_with=[{"x": 1}, {"x": 0}], limits={"trials": 2})
    project.run()
    assert project.states() == ["succeeded", "failed"]
    assert "returned None" in project.trials()[1]["reason"]
    assert project.json("best")["value"] == 5


def test_a_function_may_prune_itself_and_set_constraints(project):
    source = """
        def objective(trial):
            x = trial.suggest_int("x", 0, 5)
            trial.set_user_attr("double", 2 * x)
            if x == 0:
                raise trimtab.TrialPruned("too small")
            if x == 1:
                trial.report(-100, 0)
                raise trimtab.TrialPruned
            if x != 4:
                trial.set_constraint("x < 4 ", 3.5 - x)
            return x
    """
    write_sweep(project, source, constraints=["double <= 20"], limits={"concurrency": 2, "trials": 20})
    for _ in range(2):
        status = project.json("run", "sweep.yaml")
        assert (status["best"]["params"], status["warnings"]) == ({"x": 4}, [])
    by_x = {trial["params"]["x"]: trial for trial in project.trials()}
    assert (by_x[0]["state"], by_x[0]["reason"]) == ("stopped", "the function pruned the trial: too small")
    assert (by_x[1]["state"], by_x[1]["value"], by_x[1]["user_attrs"]) == ("stopped", -100, {"double": 2})
    assert [by_x[x]["feasible"] for x in (2, 3, 4, 5)] == [False, False, True, True]


def test_tune_takes_several_goals_a_function_of_constraints_and_a_pruner(project):
    run_script(
        project,
        """
        import copy, pickle, optuna, pytest
        def objective(trial):
            assert isinstance(trial, optuna.Trial) and copy.deepcopy(trial) is trial
            assert trial.study.directions == list(optuna.study.StudyDirection)[1:]
            x = trial.suggest_float("x", 0, 1)
            assert trial.distributions == {"x": optuna.distributions.FloatDistribution(0, 1)}
            assert pickle.loads(pickle.dumps(trial)).params == {"x": x}
            trial.set_user_attr("limits", (x - 0.5, -1))
            return x, x * x
        limits_of = lambda trial: trial.user_attrs["limits"]
        result = trimtab.tune(objective, goal=["minimize", "maximize"], constraints=limits_of, trials=6, seed=1)
        for trial in result.trials:
            x = trial.params["x"]
            assert (trial.values, trial.feasible, trial.user_attrs) == ([x, x * x], x <= 0.5, {"limits": [x - 0.5, -1]})
        assert {trial.feasible for trial in result.trials} == {False, True}

        def curve(trial):
            trial.report(trial.suggest_float("x", 0, 1), 0)
            if trial.should_prune():
                raise optuna.TrialPruned
            return trial.params["x"]
        result = trimtab.tune(
            curve, scheduler=optuna.pruners.MedianPruner(1), start_with=[{"x": 0.5}, {"x": 0.6}, {"x": 0.4}], trials=3
        )
        assert [trial.state for trial in result.trials] == ["succeeded", "stopped", "succeeded"]
        with pytest.raises(ValueError, match="HyperbandPruner"):
            trimtab.tune(curve, scheduler=optuna.pruners.HyperbandPruner())
        with pytest.raises(trimtab.NoResult, match="has no space"):
            trimtab.tune(lambda params: params["x"], trials=1)
        with pytest.raises(TypeError, match="needs a space"):
            trimtab.tune(lambda: 1)
        """,
    )


def test_tune_prunes_by_default_just_the_objectives_that_ask(project):
    project.write("training.py", "def is_over(trial):\n    return trial.should_prune()\n")
    project.write("quiet.py", "def is_over(trial):\n    return False  # trial.should_prune()\n")
    run_script(
        project,
        """
        import quiet, training
        def objective_with(is_over):
            def objective(trial):
                x = trial.suggest_int("x", 0, 9)
                for step in range(2):
                    trial.report(x, step)
                    if is_over(trial):
                        raise trimtab.TrialPruned
                return x
            return objective
        def last_state(name, is_over, **keys):
            points = [{"x": x} for x in range(6)]
            result = trimtab.tune(objective_with(is_over), name=name, start_with=points, trials=6, **keys)
            return result.trials[-1].state
        assert last_state("asks", lambda trial: trial.should_prune()) == "stopped"
        assert last_state("module", training.is_over) == "stopped"
        assert last_state("never", quiet.is_over) == "succeeded"
        assert last_state("none", training.is_over, scheduler="none") == "succeeded"
        """,
    )


def test_values_that_the_user_gives_are_used_exactly_or_fail_the_trial(project):
    source = """
        def objective(trial):
            return trial.suggest_float("x", 0, 1) + trial.suggest_categorical("y", [1.0, 2.0])
    """
    write_sweep(project, source, defaults={"x": 0.25, "y": 2}, start_with=[{"x": 5}, {"x": 1, "why": 1}])
    project.run("--trials", 3)
    project.cli("add", "sweep.yaml", "x=0.125")
    project.run("--trials", 5)
    default, outside, misspelt, added, searched = project.trials()
    assert (default["source"], repr(default["params"])) == ("defaults", "{'x': 0.25, 'y': 2.0}")
    assert (outside["state"], outside["params"]) == ("failed", {})
    assert "given x=5, but the function asks for a number from 0.0 to 1.0" in outside["reason"]
    assert (misspelt["params"]["x"], "'why', which the function never asked for" in misspelt["warnings"][0]) == (
        1,
        True,
    )
    assert (added["params"]["x"], searched["source"]) == (0.125, "search")


def test_a_changed_function_has_its_space_learnt_anew_and_can_learn_from_the_old_results(project):
    source = """
        def objective(trial):
            return abs(trial.suggest_float("x", 0, 10) - 3) + trial.suggest_float("old", 0, 0.01)
    """
    write_sweep(project, source)
    project.run("--trials", 12)
    write_sweep(project, source.replace("0, 10", "2, 4").replace("old", "new"))
    project.run("--trials", 16, code=2)
    project.run("--trials", 16, "--accept-changes")
    space = learnt_space(project)
    assert (list(space), space["x"]["low"], space["x"]["high"]) == (["x", "new"], 2, 4)
    assert all(2 <= trial["params"]["x"] <= 4 for trial in project.trials()[12:])

    best = project.json("best", "sweep.yaml")
    status = project.json("run", "sweep.yaml", "--name", "next", "--learn-from", "sweep", "--trials", 5)
    assert project.json("trials", "next")[0]["params"]["x"] == best["params"]["x"]
    assert [(prior["name"], prior["trials"]) for prior in status["priors"]] == [("sweep", 16)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rules": ["x < 1"]}, "'rules' need a 'space'"),
        ({"scheduler": {"name": "pbt", "population": 4, "interval": 1}}, "'pbt' needs a 'space'"),
        ({"search": {"python": "mine:Searcher"}}, "'python' needs a 'space'"),
        ({"env": {"X": "${{ params.x }}"}}, "the sweep has no 'space'"),
    ],
)
def test_what_needs_a_space_is_refused(project, keys, message):
    write_sweep(project, BRANCHING, **keys)
    assert message in project.cli("check", "sweep.yaml", code=2).stderr


def test_unsound_declarations_are_left_out(project):
    source = """
        def objective(trial):
            with open(os.environ["TRIMTAB_METRICS"], "a") as file:
                print('{"_declared": {"params": 3}}', file=file)
                for range in ('{"type": "float", "low": 2, "high": 1}', '{"type": "choice"}', '{"type": "int"}', "7"):
                    print('{"_declared": {"params": {"bad": 1}, "ranges": {"bad": %s}}}' % range, file=file)
            return trial.suggest_float("x", 0, 1)
    """
    write_sweep(project, source)
    project.run("--trials", 2)
    for trial in project.trials():
        assert (list(trial["params"]), "ignored a declaration" in trial["warnings"][0]) == (["x"], True)


def test_the_dashboard_and_the_verdict_know_the_learnt_space(project, servers):
    source = """
        def objective(trial):
            return trial.suggest_float("x", 1, 2) * 10 + trial.suggest_float("y", 0, 1) / 100
    """
    write_sweep(project, source)
    verdict = project.json("run", "sweep.yaml", "--trials", 25)["verdict"]
    [edge] = [finding for finding in verdict if (finding["kind"], finding.get("parameter")) == ("edge", "x")]
    assert edge["side"] == "low" and "Try asking for it from" in edge["text"]
    server = servers.ui()
    assert list(server.get("/config")["space"]) == ["x", "y"]
    assert server.get("/importance")[0]["name"] == "x"
    assert server.post("/trials", {"assignments": ["x=1.5", "z=1"]}, status=201)["params"] == {"x": 1.5, "z": 1}
