"""What is made of trials' reports."""

import pytest

MAXIMIZE = {"metric": "loss", "goal": "maximize"}


def in_turn(project, *bodies, **config):
    """Runs one shell trial for each body, in order."""
    cases = "\n".join(f"{index}) {body} ;;" for index, body in enumerate(bodies))
    project.sweep(shell=f"case $TRIMTAB_TRIAL_ID in\n{cases}\nesac", limits={"trials": len(bodies)}, **config)


def curve(*losses):
    return "; ".join(f"report '\"loss\": {loss}'" for loss in losses)


@pytest.mark.parametrize(("goal", "best"), [("maximize", 0.7), ("minimize", 0.4)])
def test_metric_nan(project, goal, best):
    """metric-nan"""
    in_turn(project, curve("NaN"), curve(0.4), curve(0.7), objective={"metric": "loss", "goal": goal})
    assert f"loss={best}" in project.run().stdout.split("Best:")[1]
    assert [trial["value"] for trial in project.trials()] == ["NaN", 0.4, 0.7]
    assert project.json("best")["value"] == project.json("status")["best"]["value"] == best
    assert project.json("list")[0]["best"]["value"] == best
    ranked = [trial["value"] for trial in project.json("trials", "--top", 3)]
    assert (ranked[0], ranked[-1]) == (best, "NaN")
    assert "NaN" in project.cli("export").stdout


def test_metric_nan_alone_gives_no_best(project):
    in_turn(project, curve("NaN"), curve(1, "NaN"))
    assert "NaN" in project.run(code=1).stderr
    assert project.states() == ["succeeded", "succeeded"]
    assert project.json("status")["best"] is None
    assert project.json("best", code=1) is None


def test_infinity_is_a_value(project):
    in_turn(project, curve("Infinity"), curve("-Infinity"), curve(3))
    project.run()
    assert project.json("best")["value"] == "-Infinity"


def test_metric_nested(project):
    """metric-nested"""
    project.sweep(
        python="""
        x = trimtab.params()["x"]
        for step in range(1, 5):
            with trimtab.checkpoint() as path:
                open(os.path.join(path, "step"), "w").write(str(step))
            trimtab.report(eval={"reward": x - abs(step - 2)}, loss=0.3)
        """,
        objective={"metric": "eval.reward", "goal": "maximize"},
        space={"x": [12, 1, 2]},
        search={"name": "list", "points": [{"x": 12}, {"x": 2}, {"x": 1}]},
        scheduler={"name": "asha", "max_step": 4, "reduction_factor": 2},
        checkpoints={"by": "best"},
    )
    project.run()
    best = project.json("best")
    assert (best["value"], best["metrics"]) == (10, {"eval.reward": 10, "loss": 0.3})
    assert (project.path / best["checkpoint"] / "step").read_text() == "2"
    last = project.trials()[-1]
    assert last["state"] == "stopped"
    assert "eval.reward" in last["reason"]
    assert "eval.reward" in project.cli("trials").stdout.splitlines()[0]


def test_metric_missing(project):
    """metric-missing"""
    mixed = "report '\"train_loss\": 9'; report '\"val_loss\": 2'; report '\"train_loss\": 1'"
    in_turn(project, 'report \'"train_loss": 0, "lr": 1\'', mixed, objective={"metric": "val_loss", "goal": "minimize"})
    project.run()
    silent, fine = project.trials()
    assert (silent["state"], silent["value"]) == ("failed", None)
    assert all(name in silent["reason"] for name in ("val_loss", "train_loss", "lr"))
    assert (fine["state"], fine["value"]) == ("succeeded", 2)
    assert [report["step"] for report in project.json("metrics", 1)] == [1, 1, 1]
    assert "1 trial ended without val_loss" in project.cli("status").stdout


@pytest.mark.parametrize(("take", "winner", "value"), [("last", 1, 0.6), ("best", 0, 0.9)])
def test_metric_last_or_best(project, take, winner, value):
    """metric-last-or-best"""
    in_turn(project, curve(0.2, 0.9, "NaN", 0.5), curve(0.3, 0.6), objective={**MAXIMIZE, "take": take})
    assert f"{take} value" in project.run().stdout.split("Best:")[1]
    best = project.json("best")
    assert (best["id"], best["value"], best["objective"][0]["take"]) == (winner, value, take)
    assert project.json("trials", "--top", 1)[0]["id"] == winner
    assert f"{take} value" in project.cli("best").stdout


def test_stop_result(project):
    """stop-result"""
    project.sweep(
        python="""
        weak = os.environ["TRIMTAB_TRIAL_ID"] == "3"
        for accuracy in [0.31, 0.33, 0.34, 0.35, 0.36] if weak else [0.8] * 5:
            trimtab.report(accuracy=accuracy)
        """,
        objective={"metric": "accuracy", "goal": "maximize"},
        space={"x": [1, 2, 3, 4]},
        search="tpe",
        scheduler={"name": "median", "delay": 3, "min_peers": 3},
    )
    project.run()
    weak = project.trials()[3]
    assert (weak["state"], weak["value"], weak["step"]) == ("stopped", 0.34, 3)
    assert "median" in weak["reason"]
    assert "0.8" in weak["reason"]
    assert len(project.trials()) == 4
    assert "space exhausted" in project.json("status")["reason"]


def test_a_trial_finishes_its_work_after_the_last_step_but_takes_no_more(project):
    project.sweep(
        python="""
        for step in range(1, trimtab.params()["x"] + 1):
            trimtab.report(loss=1 / step)
        open(os.path.join(os.environ["TRIMTAB_TRIAL_DIR"], "model"), "w").close()
        """,
        space={"x": [2, 10**9]},
        search="grid",
        scheduler={"name": "asha", "max_step": 2},
    )
    project.run()
    assert [(trial["state"], trial["step"], trial["value"]) for trial in project.trials()] == [
        ("succeeded", 2, 0.5)
    ] * 2
    assert (project.state / "trials/0/model").exists()


def test_an_infeasible_trial_is_never_the_best(project):
    both = 'report \'"loss": {}, "ms": {}\''.format
    in_turn(project, both(1, 30), both(2, 20), curve(0), constraints=["ms <= 20"])
    project.run()
    assert project.json("best")["id"] == 1
    assert [trial["feasible"] for trial in project.trials()] == [False, True, False]
    assert "ms <= 20 (found 30)" in project.trials()[0]["reason"]


def test_the_pareto_front_leaves_out_what_is_beaten_in_every_objective(project):
    points = [(1, 1), (2, 5), (3, 4), (4, 9), ("NaN", 99)]
    objectives = [{"metric": "loss", "goal": "minimize"}, {"metric": "speed", "goal": "maximize"}]
    in_turn(project, *(f'report \'"loss": {loss}, "speed": {speed}\'' for loss, speed in points), objective=objectives)
    project.run()
    assert [trial["values"] for trial in project.json("best", "--pareto")] == [[1, 1], [2, 5], [4, 9]]


def test_steps_past_the_last_do_not_count_however_fast_they_come(project):
    burst = "".join(f'{{"loss": {step}}}\\n' for step in range(1, 7))
    project.sweep(
        shell=f"printf '{burst}' >> $TRIMTAB_METRICS", scheduler={"name": "asha", "max_step": 3}, limits={"trials": 1}
    )
    project.run()
    assert [(trial["state"], trial["value"], trial["step"]) for trial in project.trials()] == [("succeeded", 3, 3)]
    assert [report["counts"] for report in project.json("metrics", 0)] == [True] * 3 + [False] * 3
