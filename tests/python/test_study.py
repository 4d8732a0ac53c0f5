import math
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import trimtab
from trimtab import _binary

UNIT = {"type": "float", "low": 0, "high": 1}
SPACE = {"x": UNIT, "y": UNIT}


def bowl(params):
    return (params["x"] - 0.3) ** 2 + (params["y"] - 0.8) ** 2


def run(study, trials, function=bowl):
    for _ in range(trials):
        trial = study.ask()
        study.tell(trial, function(trial.params))
    return study


@pytest.mark.parametrize(("goal", "sign"), [("minimize", 1), ("maximize", -1)])
def test_finds_the_optimum_with_the_users_sign(goal, sign):
    study = run(trimtab.Study(SPACE, goal=goal, seed=0), 25, lambda params: sign * (1 + bowl(params)))
    assert study.best.value == pytest.approx(sign, abs=1e-3)
    assert study.searcher == "auto: gp"


def test_parameters_have_their_types_and_conditions():
    space = {
        "width": {"type": "int", "low": 16, "high": 64, "step": 16},
        "optimizer": ("adam", "sgd"),
        "momentum": {**UNIT, "when": {"optimizer": "sgd"}},
        "layers": {"type": "constant", "value": [64, None]},
        "depth": range(3),
    }
    for trial in run(trimtab.Study(space, seed=0), 15, lambda params: params["width"]).trials:
        assert type(trial.params["width"]) is int
        assert ("momentum" in trial.params) == (trial.params["optimizer"] == "sgd")
        assert trial.params["layers"] == [64, None]


def test_metric_nan():
    """metric-nan"""
    study = trimtab.Study(SPACE, goal="maximize")
    study.tell(study.ask(), math.nan)
    assert study.best is None
    study.tell(study.ask(), np.float32(0.5))
    study.tell(study.ask(), np.array([0.7]))
    assert study.best.value == 0.7
    assert math.isnan(study.trials[0].value)


def test_search_duplicates():
    """search-duplicates"""
    study = trimtab.Study({"a": [1, 2], "b": ["x", "y", "z"]})
    study.add({"a": 1, "b": "x"}, 0.5)
    assert len({str(study.ask().params) for _ in range(5)}) == 5
    with pytest.raises(trimtab.SpaceExhausted):
        study.ask()


def test_failures_keep_their_reasons():
    study = trimtab.Study(SPACE)
    assert study.fail(study.ask(), MemoryError("too wide")).reason == "too wide"
    assert study.cancel(study.ask().id).state == "canceled"
    silent = study.tell(study.ask(), {"loss": 1})
    assert (silent.state, silent.reason) == (
        "failed",
        "the trial ended without reporting the objective 'value'; it reported loss",
    )
    assert study.best is None


def test_an_added_trial_without_a_result_runs_next():
    study = trimtab.Study(SPACE, seed=1)
    study.add({"x": 0.25})
    trial = study.ask()
    assert (trial.id, trial.source, trial.params["x"]) == (0, "manual", 0.25)
    assert 0 <= trial.params["y"] <= 1


def test_an_infeasible_trial_is_never_the_best():
    study = trimtab.Study(SPACE, constraints=["latency.ms <= 20"], seed=0)
    for _ in range(30):
        trial = study.ask()
        study.tell(trial, bowl(trial.params), {"latency": {"ms": 40 * trial.params["y"]}})
    assert not study.add({"x": 0.3, "y": 0.8}, 0.0).feasible
    assert study.best.params == pytest.approx({"x": 0.3, "y": 0.5}, abs=0.03)
    assert study.best.params["y"] <= 0.5


def test_several_objectives_give_a_pareto_front():
    study = trimtab.Study(SPACE, goal={"error": "minimize", "speed": "maximize"})
    for index, values in enumerate([(1, 1), (2, 3), (2, 2), {"speed": 4, "error": 3}]):
        study.add({"x": index / 10, "y": 0}, values)
    assert [trial.values for trial in study.pareto] == [[1, 1], [2, 3], [3, 4]]
    with pytest.raises(ValueError, match="one value for each of error, speed"):
        study.tell(study.ask(), 1.0)


def test_stop_result():
    """stop-result"""
    study = trimtab.Study(SPACE, search="random", scheduler={"name": "asha", "max_step": 9}, seed=0)
    for _ in range(30):
        trial = study.ask()
        assert not study.report(trial, 0, 99.0)
        for step in range(1, 10):
            loss = bowl(trial.params) + 1 / step
            if study.report(trial, step, loss):
                break
        study.tell(trial, loss)
    stopped = [trial for trial in study.trials if trial.state == "stopped"]
    assert len(stopped) >= 15
    assert all(trial.reason and trial.value == bowl(trial.params) + 1 / trial.step for trial in stopped)
    assert (study.best.state, study.best.step) == ("succeeded", 9)


def test_importance_and_pandas():
    study = trimtab.Study(SPACE, search="sobol", seed=0)
    assert study.importance() == {}
    assert study.to_pandas().empty
    run(study, 60, lambda params: params["y"] + params["x"] / 100)
    assert next(iter(study.importance())) == "y"
    assert sum(study.importance().values()) == pytest.approx(1)
    assert list(study.to_pandas()["params.x"]) == [trial.params["x"] for trial in study.trials]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"space": {"lr": {"type": "float", "low": 0, "high": 1, "log": True}}}, "above 0"),
        ({"space": {"act": [len, abs]}}, "built-in function len"),
        ({"space": {1: [1, 2]}}, "must be a str"),
        ({"space": None}, "space"),
        ({"goal": "max"}, "'minimize' or 'maximize'"),
        ({"goal": []}, "goal is empty"),
        ({"search": "tpee"}, "tpe"),
        ({"search": {"name": "tpe", "candidates": 0}}, "candidates"),
        ({"search": "cmaes", "goal": ["minimize", "maximize"]}, "one objective"),
        ({"seed": 1.5}, "whole number"),
        ({"constraints": ["fast"]}, "latency_ms <= 20"),
        ({"scheduler": {"name": "hyperband", "max_step": 9}}, "only stops them"),
    ],
)
def test_bad_settings_are_explained(settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        trimtab.Study(**{"space": SPACE, **settings}, dir=tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_a_mistaken_call_changes_nothing():
    study = run(trimtab.Study(SPACE), 1)
    trial = study.ask()
    before = study.trials
    for call, message in [
        (lambda: study.tell(0, 1.0), "already ended"),
        (lambda: study.tell(7, 1.0), "trial 7"),
        (lambda: study.tell(trial, "good"), "must be a number"),
        (lambda: study.report(trial, -1, 1.0), "0 or more"),
        (lambda: study.add({"x": 2, "y": 0}, 1.0), "from 0 to 1"),
        (lambda: study.add({"x": 0, "y": 0}, "good"), "must be a number"),
        (lambda: study.importance("loss"), "no objective"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert study.trials == before


def test_threads_share_a_study():
    study = trimtab.Study(SPACE, search="tpe")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: run(study, 50), range(8)))
    assert [trial.value for trial in study.trials] == [bowl(trial.params) for trial in study.trials]
    assert len({trial.params["x"] for trial in study.trials}) == 400


def test_other_threads_run_during_a_suggestion():
    study = run(trimtab.Study(SPACE, search="gp", seed=0), 10)
    go, ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # now only a call that releases the GIL lets the other thread on
    try:
        other.start()
        go.set()
        assert any(study.ask() and ran.is_set() for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("search", ["auto", "tpe"])
def test_a_killed_study_goes_on_as_an_unbroken_one(search, tmp_path):
    script = f"""
import os, signal, trimtab
study = trimtab.Study({SPACE}, search={search!r}, seed=3, dir={str(tmp_path)!r})
for _ in range(14):
    trial = study.ask()
    study.tell(trial, (trial.params["x"] - 0.3) ** 2 + (trial.params["y"] - 0.8) ** 2)
study.ask()
os.kill(os.getpid(), signal.SIGKILL)
"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=Path(trimtab.__file__).parents[1], check=False)
    assert killed.returncode == -signal.SIGKILL
    with trimtab.Study(SPACE, search=search, dir=tmp_path) as continued:
        run(continued, 6)
    assert continued.trials == run(trimtab.Study(SPACE, search=search, seed=3), 20).trials


def test_a_folder_has_one_study_and_one_goal(tmp_path):
    with run(trimtab.Study(SPACE, dir=tmp_path), 2) as first, pytest.raises(ValueError, match="process"):
        trimtab.Study(SPACE, dir=tmp_path)
    with pytest.raises(ValueError, match="closed"):
        first.ask()
    with pytest.raises(ValueError, match="is to minimize"):
        trimtab.Study(SPACE, goal="maximize", dir=tmp_path)
    with trimtab.Study({**SPACE, "z": [1, 2]}, dir=tmp_path) as wider:
        assert wider.trials == first.trials
        assert "z" in wider.ask().params


def nni(kind, *values):
    return {"_type": kind, "_value": list(values)}


def values_of(definition):
    study = trimtab.Study({"x": definition}, search="grid")
    with pytest.raises(trimtab.SpaceExhausted):
        run(study, 99, lambda params: 0)
    return [trial.params["x"] for trial in study.trials]


@pytest.mark.parametrize(
    ("definition", "values"),
    [
        (nni("randint", 0.5, 4), [1, 2, 3]),
        (nni("quniform", 2, 10, 5), [2.0, 5.0, 10.0]),
        (nni("quniform", 0.12, 0.42, 0.1), [0.12, 0.2, 3 * 0.1, 0.4]),
        (nni("qloguniform", "1e1", 30, 10), [10.0, 20.0, 30.0]),
        (nni("qloguniform", 1, 30, 10), [1.0, 10.0, 20.0, 30.0]),
        (nni("choice", None, [1], {"a": 1}), [None, [1], {"a": 1}]),
    ],
)
def test_nni_values(definition, values):
    assert repr(values_of(definition)) == repr(values)


@pytest.mark.parametrize("search", ["gp", "tpe", "smac", "metis", "cmaes", "nsga2", "evolution", "anneal", "sobol"])
def test_every_searcher_keeps_to_nnis_grids(search):
    space = {"a": nni("quniform", 2, 10, 5), "b": nni("qloguniform", 1, 30, 10), "c": nni("qlognormal", 0, 1, 2)}
    study = run(trimtab.Study(space, search=search, seed=0), 30, lambda params: sum(params.values()))
    points = [tuple(trial.params.values()) for trial in study.trials]
    assert len(set(points)) == 30 and all(type(value) is float for point in points for value in point)
    assert all(a in (2, 5, 10) and b in (1, 10, 20, 30) and c >= 0 and c % 2 == 0 for a, b, c in points)
    assert study.best.value <= 7


def test_nni_nested_choices_stay_nested():
    shared = nni("uniform", 0, 1)
    inner = nni("choice", {"_name": "none"}, {"_name": "l2", "weight": shared})
    branches = [
        {"_name": "empty"},
        {"_name": "conv", "size": nni("choice", 3, 5), "drop": shared, "fixed": 7},
        {"_name": "dense", "size": nni("randint", 10, 20), "drop": shared, "penalty": inner},
    ]
    study = run(trimtab.Study({"layer": nni("choice", *branches)}, search="random", seed=0), 40, lambda params: 0)
    layers = [trial.params["layer"] for trial in study.trials]
    assert {tuple(layer) for layer in layers} >= {("_name",), ("_name", "size", "drop", "fixed")}
    assert all((layer["size"] < 10) == (layer["_name"] == "conv") for layer in layers if "size" in layer)
    params = {"layer": {"_name": "dense", "size": 11, "drop": 0.5, "penalty": {"_name": "l2", "weight": 0.25}}}
    assert study.add(params, -1).params == params


def test_nni_mistakes_come_at_once():
    space = {"a": nni("qloguniform", 0, 30, 10), "b": nni("unifrom", 0, 1), "c": nni("randint", 3, 3), "d": UNIT}
    with pytest.raises(ValueError, match=r"(?s)not exponents.*did you mean 'uniform'.*upper end.*one form"):
        trimtab.Study(space)


def test_another_studys_trial_is_refused():
    ours, theirs = (trimtab.Study({"x": {"type": "float", "low": low, "high": low + 1}}) for low in (0, 5))
    ours.ask()
    with pytest.raises(ValueError, match="another study's"):
        ours.tell(theirs.ask(), 7)
    assert ours.trials[0].value is None


def reopen(folder, **more):
    return trimtab.Study({"x": [1, 2]}, dir=folder, **more)


def test_study_abandoned_reports(tmp_path):
    with reopen(tmp_path, take="best") as study:
        study.report(study.ask(), 5, 0.001)
    with reopen(tmp_path, take="best") as study:
        trial = study.ask()
        study.report(trial, 1, 0.9)
        study.report(trial, 2, 0.8)
        assert study.tell(trial).value == 0.8
        study.report(study.ask(), 5, 0.001)
    with reopen(tmp_path, take="best") as study:
        assert study.tell(study.ask()).state == "failed"


@pytest.mark.parametrize("ending", ["study.close()", "import os; os._exit(0)"])
@pytest.mark.parametrize("command", ["stop", "cancel"])
def test_study_stop_segfault(tmp_path, ending, command):
    script = f"import sys, trimtab; study = trimtab.Study({{'x': [1, 2]}}, dir=sys.argv[1]); study.ask(); {ending}"
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "study"], cwd=Path(trimtab.__file__).parents[1], check=True
    )
    words = [command, "study", *(["0"] if command == "cancel" else [])]
    subprocess.run([_binary.program(), *words], cwd=tmp_path, check=True)
    result = trimtab.load(tmp_path / "study")
    assert (result.state, result.trials[0].state) == ("interrupted", "queued" if command == "stop" else "canceled")


def test_a_trial_has_the_duration_of_its_evaluation(tmp_path):
    with reopen(tmp_path) as study:
        trial = study.ask()
        began = time.time()
        time.sleep(0.02)
        least = time.time() - began - 0.002
        assert study.tell(trial, 1).duration >= least
    assert trimtab.load(tmp_path).best.duration >= least


def test_steps_that_start_over_need_passes_or_a_result():
    def with_folds(study):
        trial = study.ask()
        for step, value in [(1, 9), (2, 1), (1, 9), (2, 3)]:
            assert not study.report(trial, step, value)
        return trial

    study = reopen(None)
    trial = with_folds(study)
    with pytest.raises(ValueError, match="passes='mean'"):
        study.tell(trial)
    assert study.tell(trial, 7).value == 7
    study = reopen(None, passes="mean", scheduler={"name": "asha", "max_step": 2})
    assert study.tell(with_folds(study)).value == 2


def test_a_value_told_after_a_stop_does_not_count():
    study = reopen(None, scheduler="asha")
    first, second = study.ask(), study.ask()
    assert (study.report(first, 1, 1), study.report(second, 1, 2)) == (False, True)
    told = study.tell(second, 0, {"latency": 5})
    assert (told.state, told.metrics) == ("stopped", {"value": 2, "latency": 5})
    study.tell(first, 3)
    assert study.best.id == first.id
    assert study.add({"x": 1}, 2.5).id == study.best.id


@pytest.mark.parametrize("odd", [Path("model.pt"), {1, 2}, object()])
def test_an_odd_metric_costs_only_itself(odd):
    study = reopen(None)
    with pytest.warns(UserWarning, match="ignored the metric 'odd'"):
        assert study.tell(study.ask(), 1, {"odd": odd, "acc": 2}).metrics == {"acc": 2, "value": 1}
