"""W&B's sweep files, beside what W&B's own engine and agent make of them."""

import bisect
import json
import random
from pathlib import Path
from typing import Any

import pytest
import yaml
from harness import Project
from wandb_support import ask_wandb, isolate

DISTRIBUTIONS: dict[str, dict[str, Any]] = {
    "categorical": {"values": [1, 2, 2, 7]},
    "probable": {"values": [1, 2, 3, 4], "probabilities": [0.7, 0, 0.1, 0.2]},
    "inferred_int": {"min": -2, "max": 3},
    "inferred_float": {"min": 0, "max": 2.0},
    "uniform": {"distribution": "uniform", "min": 1, "max": 5},
    "q_uniform": {"distribution": "q_uniform", "min": 1, "max": 11, "q": 4},
    "q_fraction": {"distribution": "q_uniform", "min": 0.1, "max": 0.5, "q": 0.1},
    "log_uniform": {"distribution": "log_uniform", "min": -9, "max": -2},
    "log_values": {"distribution": "log_uniform_values", "min": 0.001, "max": 10},
    "q_log_uniform": {"distribution": "q_log_uniform", "min": 0, "max": 4, "q": 8},
    "q_log_values": {"distribution": "q_log_uniform_values", "min": 30, "max": 250, "q": 32},
    "inv_log_uniform": {"distribution": "inv_log_uniform", "min": 2, "max": 6},
    "inv_log_values": {"distribution": "inv_log_uniform_values", "min": 0.01, "max": 0.5},
    "normal": {"distribution": "normal"},
    "q_normal": {"distribution": "q_normal", "mu": 10, "sigma": 3, "q": 2},
    "log_normal": {"distribution": "log_normal", "mu": -3, "sigma": 0.5},
    "q_log_normal": {"distribution": "q_log_normal", "q": 1},
    "beta": {"distribution": "beta", "a": 2, "b": 9},
    "beta_at_the_ends": {"distribution": "beta", "a": 0.3, "b": 0.6},
    "q_beta": {"distribution": "q_beta", "a": 5, "b": 2, "q": 0.25},
    "constant": {"value": 3},
}
MACROS = ["args", "args_no_equals", "args_no_hyphens", "args_no_boolean_flags"]
MACROS += ["args_append_hydra", "args_override_hydra", "args_json"]
RECORDS_ARGUMENTS = """
    import json, os, sys
    with open(os.environ["TRIMTAB_TRIAL_DIR"] + "/argv.json", "w") as file:
        json.dump(sys.argv[1:], file)
"""


@pytest.fixture
def offline(project: Project) -> Project:
    project.write("train.py", RECORDS_ARGUMENTS)
    return isolate(project)


def write_sweep(project: Project, /, **keys: Any) -> dict[str, Any]:
    config = {"program": "train.py", "method": "grid", **keys}
    project.write("sweep.yaml", yaml.safe_dump(config, sort_keys=False))
    return config


def arguments_of(trial: dict[str, Any]) -> list[str]:
    return json.loads(Path(trial["dir"], "argv.json").read_text())


def test_every_distribution_is_that_of_wandbs_engine(offline: Project) -> None:
    write_sweep(offline, method="random", parameters=DISTRIBUTIONS)
    samples = offline.json("check", "sweep.yaml", "--set", "seed=1", "--sample", 4000)["samples"]
    script = """
        import numpy
        from sweeps.params import HyperParameter
        levels = (numpy.arange(1000) + 0.5) / 1000
        quantiles = lambda one: [numpy.asarray(one.ppf(level)).item() for level in levels]
        answer = {name: quantiles(HyperParameter(name, config)) for name, config in given.items()}
    """
    for name, quantiles in ask_wandb(offline, script, DISTRIBUTIONS).items():
        theirs = sorted(round(value, 12) for value in quantiles)
        ours = sorted(round(sample[name], 12) for sample in samples)
        gaps = [bisect.bisect(ours, at) / len(ours) - bisect.bisect(theirs, at) / len(theirs) for at in theirs + ours]
        assert max(map(abs, gaps)) < 0.035, name
        assert {type(value) for value in ours} == {type(value) for value in theirs}, name
        if len(set(theirs)) < 10 and "normal" not in name:
            assert set(ours) == set(theirs), name


def test_a_grid_has_wandbs_points_and_each_macro_its_spelling(offline: Project) -> None:
    parameters = {
        "width": {"distribution": "q_uniform", "min": 3, "max": 11, "q": 4},
        "flag": {"values": [True, False]},
        "optim": {"parameters": {"lr": {"value": 1e-05}, "a.b": {"parameters": {"name": {"values": ["it's", None]}}}}},
        "model.layers": {"value": [64, "ré lu", {"p": 0.5, "on": True}]},
        "text": {"value": "two words; $HOME ${{ x }}"},
        "below": {"value": -1e-07},
    }
    command = ["${env}", "${interpreter}", "${program}", *(f"${{{macro}}}" for macro in MACROS), "${args_json_file}"]
    config = write_sweep(offline, parameters=parameters, command=command)
    offline.run()
    script = """
        import sweeps
        from wandb.sdk.launch.sweeps.utils import create_sweep_command_args
        in_order = lambda name, value: json.loads(json.dumps(value, sort_keys=name == "optim"))
        runs = [run.config for run in sweeps.next_runs(given, [], n=99) if run]
        runs = [{name: in_order(name, run[name]) for name in sorted(run)} for run in runs]
        answer = [create_sweep_command_args({"args": run}) for run in runs]
    """
    expected = ask_wandb(offline, script, config)
    trials = offline.trials()
    assert [trial["params"] for trial in trials] == [run["args_dict"] for run in expected]
    for trial, run in zip(trials, expected, strict=True):
        *words, file = arguments_of(trial)
        assert words == [word for macro in MACROS for word in run[macro]]
        assert json.loads(Path(file).read_text()) == run["args_dict"]


def test_a_variable_is_read_where_the_trial_runs_and_is_not_stored(offline: Project) -> None:
    words = ["--data=${envvar:DATA}/${envvar:UNSET_ONE}", "${envvar:DATA}", "it's $HOME ${{ x }}", 7, True, ""]
    command = ["${env}", "A=1", "python", "${program}", *words, "${unknown}", "${args}"]
    write_sweep(offline, parameters={"x": {"value": "a b"}}, command=command)
    offline.env["DATA"] = "secret place"
    assert "${unknown} is no macro" in offline.run().stderr
    expected = ["--data=secret place/UNSET_ONE", "secret place", words[2], "7", "True", "", "--x=a b"]
    assert arguments_of(offline.trials()[0]) == expected
    assert "secret" not in offline.cli("convert", "sweep.yaml").stdout


def test_scalars_have_the_types_that_a_script_gets_from_wandb(offline: Project) -> None:
    text = "{value: [1e-3, 3e6, 1.0, yes, off, 'no', 1_000, None, ~, '1e-3', 0o7]}"
    offline.write("sweep.yaml", f"program: train.py\nmethod: grid\nparameters:\n  x: {text}\n")
    offline.write("native.yaml", offline.cli("convert", "sweep.yaml").stdout)
    for file in ("sweep.yaml", "native.yaml"):
        (sample,) = offline.json("check", file, "--sample", 1)["samples"]
        assert repr(sample["x"]) == "[0.001, 3000000, 1.0, True, False, 'no', 1000, 'None', None, '1e-3', '0o7']"


def test_early_terminate_stops_the_trials_that_wandb_stops(offline: Project) -> None:
    draw = random.Random(1)
    curves = [[round(draw.random() + 1 / step, 1) for step in range(1, 14)] for _ in range(14)]
    offline.write("curves.json", json.dumps(curves))
    script = """
        import json, trimtab
        for value in json.load(open("curves.json"))[trimtab.params()["x"]]:
            trimtab.report(score=value)
    """
    offline.write("train.py", script)
    rules = [{"min_iter": 1}, {"min_iter": 2, "eta": 2.5, "strict": False}, {"max_iter": 20, "s": 3, "eta": 2}]
    configs, ours = [], []
    for rule, goal in zip(rules, ["minimize", "minimize", "maximize"], strict=True):
        keys = {"metric": {"name": "score", "goal": goal}, "early_terminate": {"type": "hyperband", **rule}}
        configs.append(write_sweep(offline, parameters={"x": {"min": 0, "max": 13}}, **keys))
        offline.run("--fresh")
        ours.append([[trial["state"] == "stopped", trial["step"]] for trial in offline.trials()])
        assert {stopped for stopped, _ in ours[-1]} == {True, False}
    script = """
        from sweeps import RunState, SweepRun, stop_runs
        answer = []
        for config in given["configs"]:
            runs = []
            answer.append([])
            for curve in given["curves"]:
                runs.append(run := SweepRun(name=str(len(runs)), state=RunState.running))
                stopped = False
                while not stopped and len(run.history) < len(curve):
                    run.history.append({"score": curve[len(run.history)]})
                    stopped = bool(stop_runs(config, runs))
                run.state = RunState.finished
                answer[-1].append([stopped, len(run.history)])
    """
    assert ours == ask_wandb(offline, script, {"configs": configs, "curves": curves})


def test_a_converted_file_gives_the_same_trials(offline: Project) -> None:
    offline.write("train.py", RECORDS_ARGUMENTS + "    import trimtab; trimtab.report(loss=len(str(sys.argv)))\n")
    parameters = {"all": {"parameters": DISTRIBUTIONS}, "odd": {"values": ["no", "1e-3", None, "a: b", "1..2"]}}
    stopping = {"type": "hyperband", "min_iter": 2}
    keys = {"metric": {"name": "loss"}, "early_terminate": stopping, "run_cap": 4, "project": "mine"}
    write_sweep(offline, method="bayes", parameters=parameters, **keys)
    offline.write("native.yaml", offline.cli("convert", "sweep.yaml").stdout)
    outcomes = []
    for file in ("sweep.yaml", "native.yaml"):
        assert offline.cli("run", file, "--seed", 3).stderr == ""
        outcomes.append([(one["params"], one["value"], arguments_of(one)) for one in offline.json("trials", file)])
    assert len(outcomes[0]) == 4
    assert outcomes[0] == outcomes[1]


def test_the_target_ends_the_sweep_and_set_takes_both_kinds_of_key(offline: Project) -> None:
    offline.write("train.py", "import trimtab; trimtab.report(acc=trimtab.params()['a.b'])")
    metric = {"name": "acc", "goal": "maximize", "target": 3}
    write_sweep(offline, name="my/sweep", metric=metric, parameters={"a.b": {"min": 1, "max": 9}})
    offline.run()
    assert [trial["value"] for trial in offline.trials()] == [1, 2, 3]
    offline.run("--set", "metric.target=9", "--set", "parameters.a.b.max=5", "--set", "limits.concurrency=2")
    assert offline.json("best", "sweep.yaml")["value"] == 5


def test_a_sweep_without_a_metric_keeps_its_reports_and_names_no_winner(offline: Project) -> None:
    offline.write("train.py", "import trimtab; trimtab.report(acc=trimtab.params()['x'] / 2)")
    write_sweep(offline, parameters={"x": {"values": [1, 2]}})
    done = offline.run()
    assert (done.stderr, "Best" in done.stdout) == ("", False)
    offline.cli("add", "sweep.yaml", "x=1")
    offline.run()
    assert [(trial["state"], trial["metrics"]["acc"]) for trial in offline.trials()] == [
        ("succeeded", value) for value in (0.5, 1, 0.5)
    ]
    assert offline.cli("trials", "sweep.yaml").stdout.split()[:3] == ["id", "state", "acc"]
    assert "has no objective" in offline.cli("best", "sweep.yaml", code=1).stderr
    assert "needs an objective" in offline.run("--set", "scheduler=asha", code=2).stderr
    offline.write("train.py", "raise SystemExit(1)")
    offline.run("--fresh", code=1)


def test_a_file_without_a_program_is_checked_and_says_how_to_run_it(offline: Project) -> None:
    offline.write("sweep.yaml", "method: random\nrun_cap: 1\nparameters: {x: {value: 1}}")
    assert "--set program=" in offline.cli("check", "sweep.yaml").stderr
    assert "--set program=" in offline.run(code=2).stderr
    offline.run("--set", "program=train.py")
    assert arguments_of(offline.trials()[0]) == ["--x=1"]


def test_a_file_in_a_subfolder_finds_its_script_above(offline: Project) -> None:
    offline.write("sweeps/one.yaml", "program: train.py\nmethod: grid\nparameters: {x: {value: 1}}")
    offline.cli("run", "sweeps/one.yaml")
    assert arguments_of(offline.json("trials", "sweeps/one.yaml")[0]) == ["--x=1"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"method": "bayes"}, "method bayes needs a 'metric'"),
        ({"method": "bayesian"}, "'method' must be one of grid, random, bayes, custom"),
        ({"metric": {"name": "acc", "goal": "maximise"}}, "did you mean 'maximize'"),
        ({"early_terminate": {"type": "hyperband", "min_iter": 1}}, "'early_terminate' needs a 'metric'"),
        ({"metric": {"name": "a"}, "early_terminate": {"max_iter": 9}}, "needs 'min_iter', or both"),
        ({"metric": {"name": "a"}, "early_terminate": {"max_iter": 2, "s": 2}}, "it has no band"),
        ({"parameters": {"x": {"min": 0.0, "max": 1.0}}}, "a grid cannot walk through 'parameters.x'"),
        ({"parameters": {"x": [1, 2]}}, "write {values: [...]}"),
        ({"parameters": {"x": {"min": 3, "max": 1}}}, "'parameters.x.max' must be at least 'min'"),
        ({"parameters": {"a.b": {"value": 1}, "a": {"parameters": {"b": {"value": 2}}}}}, "two parameters are named"),
        ({"method": "random", "parameters": {"x": {"values": [1, 2], "probabilities": [1, 1]}}}, "sum to 1"),
        ({"method": "random", "parameters": {"x": {"distribution": "log_uniform", "min": 8, "max": 512}}}, "_values"),
        ({"command": "python train.py"}, "'command' must be a list of words"),
        ({"run_cap": 0}, "'run_cap' must be"),
        ({"program": "absent.py"}, "there is no file 'absent.py'"),
    ],
)
def test_a_fault_is_named_in_the_files_own_words(offline: Project, keys: dict[str, Any], message: str) -> None:
    write_sweep(offline, **{"parameters": {"x": {"value": 1}}, **keys})
    assert message in offline.run(code=2).stderr


def test_bounds_that_look_like_values_and_misspelt_keys_get_warnings(offline: Project) -> None:
    parameters = {"lr": {"distribution": "log_uniform", "min": 0.0001, "max": 0.1}}
    write_sweep(offline, method="random", parameters=parameters, run_caps=3)
    warnings = offline.cli("check", "sweep.yaml").stderr
    assert "values are from 1.0001 to 1.10517" in warnings
    assert "did you mean 'run_cap'" in warnings


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"space": {"x": {"type": "choice", "values": [1, 2], "weights": [1]}}}, "a number for each"),
        ({"space": {"x": {"type": "choice", "values": [1, 2], "weights": [1, 0]}}}, "must be above 0"),
        ({"space": {"x": {"type": "float", "low": 0, "high": 1, "beta": 2}}}, "a list of two numbers"),
        ({"space": {"x": {"type": "normal", "mean": 0, "sd": 1, "step": 1, "multiple_of": 2}}}, "exclude each other"),
        ({"space": {"a.x": {"type": "constant", "value": 1, "within": "b"}}}, "the first parts of the parameter's"),
        ({"command": "true ${{ params | yaml }}"}, "names no format"),
        ({"command": "true ${{ params | switches }}", "space": {"x": [1, "1"]}}, "cannot be told apart"),
        ({"objective": "none", "search": "tpe"}, "no objective to learn from"),
    ],
)
def test_a_fault_in_the_native_form_is_refused(project: Project, keys: dict[str, Any], message: str) -> None:
    project.sweep(**{"command": "true", **keys})
    assert message in project.run(code=2).stderr
