"""Repeated runs, races, defaults and the limits that go with them, through the real binary."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT, wait_until

import trimtab

# An ordinary script. Each fold has a level of its own, and the seed adds noise.
SCRIPT = """
    import argparse, random
    parser = argparse.ArgumentParser()
    parser.add_argument("--x", type=float, default=0.9)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fold", type=int, default=0)
    parser.add_argument("--noise", type=float, default=0.02)
    given = parser.parse_args()
    luck = random.Random(f"{given.x} {given.seed} {given.fold}").gauss(0, given.noise)
    loss = (given.x - 0.3) ** 2 + given.fold + luck
    print(f"loss={loss!r}")
    with open("model.txt", "w") as model:
        model.write(repr(loss))
"""
FLOAT = {"type": "float", "low": 0, "high": 1}


def sweep(project, **config):
    project.write("train.py", SCRIPT)
    command = [sys.executable, "-S", "train.py", "${{ params }}"]
    project.sweep(command=command, metrics={"patterns": {"loss": r"loss=(\S+)"}}, **config)


def by_hand(project, params):
    words = [f"--{name}={value}" for name, value in params.items()]
    folder = project.path.parent / f"{project.path.name}-by-hand"
    folder.mkdir(exist_ok=True)
    printed = subprocess.check_output([sys.executable, "-S", project.path / "train.py", *words], cwd=folder, text=True)
    return float(printed.removeprefix("loss="))


def all_runs(project):
    return [run for trial in project.trials() for run in trial["runs"]]


def test_a_trial_is_the_mean_of_its_folds_and_has_the_files_of_its_median_run(project):
    sweep(project, repeat={"fold": 5}, limits={"trials": 12, "concurrency": 2})
    project.run()
    trials, best = project.trials(), project.json("best")
    assert [trial["id"] for trial in trials] == list(range(12))
    values = [by_hand(project, {**best["params"], "fold": fold}) for fold in range(5)]
    assert [(run["params"]["fold"], run["value"]) for run in best["runs"]] == list(enumerate(values))
    assert best["value"] == pytest.approx(statistics.fmean(values))
    reach = 2.131847 * statistics.stdev(values) / 5**0.5
    assert best["interval"] == pytest.approx([best["value"] - reach, best["value"] + reach], abs=1e-5)
    assert float(Path(best["dir"], "files/model.txt").read_text()) == statistics.median(values)
    assert project.cli("logs", "sweep", best["id"], "--run", 4).stdout == f"loss={values[4]!r}\n"
    assert project.json("metrics", "sweep", best["id"])[0]["metrics"]["loss"] == statistics.median(values)
    assert "has 5 runs" in project.cli("logs", "sweep", best["id"], "--run", 5, code=2).stderr

    # The first fold is the easiest, so a trial that skipped the others shows a lower value, and must still lose.
    skipped = [trial for trial in trials if trial["state"] == "stopped"]
    assert min(trial["value"] for trial in skipped) < best["value"]
    assert all(len(trial["runs"]) < 5 and "skipped" in trial["reason"] for trial in skipped)
    assert len(all_runs(project)) < 45


def test_the_runs_of_one_trial_go_in_parallel(project):
    script = """
        import time
        open(f"started-{trimtab.params()['data']}", "w").close()
        while len([name for name in os.listdir() if name.startswith("started-")]) < 3:
            time.sleep(0.01)
        trimtab.report(loss=len(trimtab.params()["data"]))
    """
    project.sweep(python=script, repeat={"data": ["a", "bb", "cccccc"]}, limits={"trials": 1, "concurrency": 3})
    project.run()
    assert project.json("best")["value"] == 3


def test_a_failed_run_fails_its_trial_and_retry_repeats_that_run_alone(project):
    script = """
        seed = trimtab.params()["seed"]
        if seed == 1 and not os.path.exists("/".join([os.environ["TRIMTAB_TRIAL_DIR"], "tried"])):
            open("/".join([os.environ["TRIMTAB_TRIAL_DIR"], "tried"]), "w").close()
            sys.exit(3)
        trimtab.report(loss=seed)
    """
    project.sweep(python=script, repeat={"seed": 3}, limits={"trials": 1})
    assert "--run 1" in project.cli("run", "sweep.yaml", code=1).stderr
    assert (project.states(), project.trials()[0]["reason"][:6]) == (["failed"], "run 1:")
    project.cli("retry", "sweep")
    project.run()
    best = project.json("best")
    assert (best["value"], [len(run["attempts"]) for run in best["runs"]]) == (1, [1, 2, 1])


def test_a_run_continues_from_its_own_checkpoint(project):
    script = """
        import signal
        from pathlib import Path
        seed = trimtab.params()["seed"]
        if trimtab.restore():
            trimtab.report(step=2, loss=int(Path(trimtab.restore(), "seed").read_text()))
            sys.exit()
        with trimtab.checkpoint() as folder:
            Path(folder, "seed").write_text(str(seed))
        trimtab.report(step=1, loss=9)
        signal.pause()
    """
    project.sweep(python=script, repeat={"seed": [5, 7, 6]}, limits={"trials": 1, "concurrency": 3, "grace": 1})
    controller = project.start()
    wait_until(lambda: len([run for run in all_runs(project) if run["checkpoint"]]) == 3)
    controller.kill()
    controller.wait()
    project.cli("stop", "sweep")
    project.run()
    best = project.json("best")
    assert [run["value"] for run in best["runs"]] == [5, 7, 6]
    assert Path(best["checkpoint"], "seed").read_text() == "6"


def test_early_stopping_judges_first_runs_and_the_winner_makes_all(project):
    script = """
        params = trimtab.params()
        for step in range(1, 20):
            trimtab.report(step=step, loss=params["x"] + params["fold"] + 1 / step)
    """
    scheduler = {"name": "asha", "max_step": 9}
    space = {"x": [0.5, 0.9, 0.1, 0.7]}
    project.sweep(python=script, space=space, search="grid", scheduler=scheduler, repeat={"fold": 3})
    project.run()
    best = project.json("best")
    assert (best["params"], best["step"]) == ({"x": 0.1}, 9)
    assert [run["value"] for run in best["runs"]] == pytest.approx([0.1 + fold + 1 / 9 for fold in range(3)])
    worst = project.trials()[1]
    assert (worst["state"], len(worst["runs"]), worst["step"]) == ("stopped", 1, 1)


def test_auto_values_the_winner_by_runs_that_did_not_choose_it(project):
    sweep(project, repeat={"seed": "auto"}, defaults={}, limits={"runs": 40, "concurrency": 2})
    status = project.json("run", "sweep.yaml")
    assert status["reason"].startswith("limits.runs (40) ")
    assert "won a race" in status["reason"]
    best = status["best"]
    fresh = [by_hand(project, run["params"]) for run in best["runs"] if run["purpose"] == "confirmation"]
    assert len(fresh) >= 2
    assert best["value"] == pytest.approx(statistics.fmean(fresh))
    assert best["interval"][0] < best["value"] < best["interval"][1]
    assert len({run["params"]["seed"] for run in best["runs"]}) == len(best["runs"])
    assert len(all_runs(project)) == status["runs"] <= 40
    baseline = project.trials()[0]
    assert (baseline["source"], baseline["params"], len(baseline["runs"]) > 1) == ("defaults", {}, True)

    project.run()
    assert len(all_runs(project)) == status["runs"]
    again = project.json("run", "sweep.yaml", "--set", "limits.runs=70")
    assert 60 < again["runs"] <= 70
    assert [trial["id"] for trial in project.trials() if trial["reason"].startswith("won")] == [again["best"]["id"]]


def test_auto_stops_repeating_where_runs_agree(project):
    sweep(project, space={"x": FLOAT, "noise": 0}, repeat={"seed": "auto"}, limits={"runs": 30, "concurrency": 2})
    status = project.json("run", "sweep.yaml")
    assert (len(project.trials()), status["runs"]) == (27, 30)
    assert status["best"]["interval"] == [status["best"]["value"]] * 2


def test_confirm_races_a_plain_sweep(project):
    sweep(project, limits={"trials": 12, "concurrency": 2})
    project.run()
    assert "--repeat seed" in project.json("confirm", "sweep")["reason"]
    assert "were tuned" in project.cli("confirm", "sweep", "--repeat", "x", code=2).stderr

    result = trimtab.load(project.state).confirm(runs=14, repeat="seed", progress=False)
    assert (len(result.trials), sum(len(trial.runs) for trial in result.trials)) == (12, 12 + 3 + 14)
    fresh = [by_hand(project, run["params"]) for run in result.best.runs if run["purpose"] == "confirmation"]
    assert result.best.value == pytest.approx(statistics.fmean(fresh))

    project.write("train.py", SCRIPT + "    print()\n")
    assert "train.py changed" in project.cli("confirm", "sweep", code=2).stderr


def test_confirm_counts_equal_parameters_as_one_point(project):
    # One of the three trials at x=1 is lucky, but their mean is the worst.
    script = (
        "trimtab.report(loss={0: 0, 1: 9, 2: 9}.get(int(os.environ['TRIMTAB_TRIAL_ID']), 1 + trimtab.params()['x']))"
    )
    points = [{"x": x} for x in (1, 1, 1, 2, 3)]
    project.sweep(python=script, space={"x": [1, 2, 3]}, start_with=points, limits={"trials": 5})
    assert project.json("run", "sweep.yaml")["best"]["id"] == 0
    assert project.json("confirm", "sweep", "--runs", 2)["best"]["params"] == {"x": 2}


def test_a_race_whose_runs_all_fail_leaves_the_sweep_as_it_was(project):
    sweep(project, limits={"trials": 6})
    before = project.json("run", "sweep.yaml")["best"]
    assert "the race was given up" in project.cli("confirm", "sweep", "--repeat", "no-such-flag", code=1).stderr
    after = project.json("best")
    assert (after["id"], after["value"], after["dir"]) == (before["id"], before["value"], before["dir"])
    assert project.json("confirm", "sweep", "--repeat", "seed")["best"]["interval"]


def test_confirm_after_folds_goes_through_all_of_them(project):
    sweep(project, repeat={"fold": 2}, space={"x": [0.3, 0.31, 0.32]}, search="grid", limits={"concurrency": 2})
    project.run()
    best = project.json("confirm", "sweep", "--repeat", "seed", "--runs", 16)["best"]
    folds = [run["params"]["fold"] for run in best["runs"] if run["purpose"] == "confirmation"]
    assert folds == [0, 1] * (len(folds) // 2) != []
    assert best["interval"][1] - best["interval"][0] < 0.2


def test_defaults_run_first_outside_the_space_and_may_win(project):
    space = {"x": {"type": "float", "low": 0.6, "high": 1}, "fold": [0, 1], "noise": 0}
    sweep(project, space=space, defaults={"x": 0.3}, limits={"trials": 3})
    best = project.json("run", "sweep.yaml")["best"]
    assert (best["id"], best["source"], best["params"], best["value"]) == (0, "defaults", {"x": 0.3, "noise": 0}, 0)
    project.run("--trials", 4)
    assert [trial["source"] for trial in project.trials()] == ["defaults", "search", "search", "search"]


@pytest.mark.parametrize(
    ("limits", "count", "reason"),
    [
        ({"runs": 3}, 3, "limits.runs (3) is reached"),
        ({"target": 0.5}, 4, "limits.target (0.5) is reached, by trial 3 with loss=0.5"),
        ({"patience": 3}, 7, "limits.patience (3) is reached: there was no real gain since trial 3"),
    ],
)
def test_the_reason_for_the_end_names_the_limit(project, limits, count, reason):
    space = {"x": [3, 4, 5, 0.5, 0.4999, 6, 7, 0.1]}
    project.sweep(python="trimtab.report(loss=trimtab.params()['x'])", space=space, search="grid", limits=limits)
    assert (project.json("run", "sweep.yaml")["reason"], len(project.trials())) == (reason, count)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"repeat": 3}, "{seed: 3}"),
        ({"repeat": {"seed": 0}}, "a count from 1"),
        ({"repeat": {"seed": "often"}}, "a count from 1"),
        ({"repeat": {"seed": [1, 1]}}, "lists 1 twice"),
        ({"repeat": {"seed": 2, "fold": 2}}, "one name"),
        ({"repeat": {"x": 2}}, "both in 'space' and in 'repeat'"),
        ({"repeat": {"seed": 5}, "limits": {"runs": 4}}, "one trial has 5 runs"),
        ({"repeat": {"seed": 2}, "scheduler": {"name": "pbt", "population": 4, "interval": 1}}, "other's checkpoints"),
        ({"defaults": {"y": 1}}, "not in the space"),
        ({"defaults": {}}, "leaves out 'x'"),
    ],
)
def test_what_makes_no_sense_is_refused(project, config, cause):
    project.sweep(shell="true", **config)
    assert cause in project.cli("check", "sweep.yaml", code=2).stderr


def test_check_shows_the_repeat_and_the_defaults(project):
    sweep(project, repeat={"fold": [3, 4]}, defaults={"x": 7}, limits={"runs": 20})
    shown = project.cli("check", "sweep.yaml").stdout
    for part in ("fold is 3, 4", "x=7", "20 runs", "--fold 3\n"):
        assert part in shown


def test_a_seed_that_would_miss_its_place_in_the_template_is_refused(project):
    project.write("base.json", '{"x": 1, "train": {"seed": 0}}')
    project.sweep(command="cat ${{ trial.config }}", template="base.json", repeat={"seed": 2})
    assert "name 'train.seed' in 'repeat'" in project.cli("check", "sweep.yaml", code=2).stderr


def test_rounds_that_agree_leave_the_interval_of_the_folds(project):
    sweep(project, repeat={"fold": 2}, space={"x": [0.3, 0.31, 0.32]}, search="grid")
    before = project.json("run", "sweep.yaml")["best"]["interval"]
    assert project.json("confirm", "sweep")["best"]["interval"] == pytest.approx(before)


def test_a_list_may_grow_but_not_change(project):
    sweep(project, repeat={"fold": 2}, limits={"trials": 1})
    project.run()
    refused = project.cli("run", "sweep.yaml", "--set", "repeat.fold=[1, 2]", "--accept-changes", code=2)
    assert "'repeat' has changed" in refused.stderr
    best = project.json("run", "sweep.yaml", "--set", "repeat.fold=3")["best"]
    assert [len(run["attempts"]) for run in best["runs"]] == [1, 1, 1]


def test_an_export_with_repeats_can_be_imported(project):
    sweep(project, repeat={"fold": 2}, limits={"trials": 2})
    best = project.json("run", "sweep.yaml")["best"]
    project.cli("export", "sweep", "-o", "trials.csv")
    assert project.lines("trials.csv")[0].endswith("runs,interval.low,interval.high")
    project.sweep(shell="true", file="other.yaml")
    project.cli("import", "other.yaml", "trials.csv")
    assert {key: project.json("best", "other")[key] for key in ("params", "value")} == {
        key: best[key] for key in ("params", "value")
    }


def test_a_pipeline_passes_on_the_median_run(project):
    tune = {
        "command": "echo ${{ params.seed }} > ${{ outputs.model }}/seed; "
        'echo "{\\"loss\\": ${{ params.seed }}.${{ params.x }}}" >> "$TRIMTAB_METRICS"',
        "code": [],
        "outputs": ["model"],
        "objective": {"metric": "loss", "goal": "minimize"},
        "space": {"x": [2, 1]},
        "search": "grid",
        "repeat": {"seed": [9, 1, 5]},
    }
    use = {
        "command": "cp ${{ inputs.model }}/seed ${{ outputs.copy }}",
        "code": [],
        "inputs": {"model": "${{ steps.tune.outputs.model }}"},
        "outputs": ["copy"],
    }
    project.write("pipeline.yaml", json.dumps({"steps": {"tune": tune, "use": use}}))
    assert project.json("run", "pipeline.yaml")["best"]["value"] == pytest.approx(5.1)
    assert Path(project.json("output", "pipeline", "use.copy")["path"], "seed").read_text() == "5\n"
    assert {step["action"] for step in project.json("plan", "pipeline.yaml")} == {"reuse"}
    assert project.json("plan", "pipeline.yaml", "--set", "tune.repeat.seed=4")[0]["action"] == "run"


def test_tune_repeats_and_confirms_a_function(project):
    project.write(
        "search.py",
        """
        import random, trimtab
        def loss(params):
            return params.get("x", 0.9) + random.Random(str(params)).gauss(0, 0.05)
        space = {"x": {"type": "float", "low": 0, "high": 1}}
        result = trimtab.tune(loss, space, trials=6, seed=1, defaults={}, repeat={"seed": 2}, progress=False)
        assert [run["value"] for run in result.best.runs] == [loss(run["params"]) for run in result.best.runs]
        result.confirm(runs=10, progress=False)
        print(len([run for run in result.best.runs if run["purpose"] == "confirmation"]) > 1, len(result.best.interval))
        """,
    )
    env = {**project.env, "PYTHONPATH": str(ROOT / "python")}
    printed = subprocess.check_output([sys.executable, "search.py"], cwd=project.path, env=env, text=True)
    assert printed == "True 2\n"


def test_defaults_whose_shares_do_not_sum_to_one_are_named(project):
    space = {"mix": {"type": "shares", "names": ["web", "code"]}}
    project.sweep(space=space, command=["true"], defaults={"mix": {"web": 0.7, "code": 0.7}})
    assert "the shares of 'mix' sum to 1.4" in project.json("check", "sweep.yaml")["warnings"][-1]
