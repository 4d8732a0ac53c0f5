"""Reading, checking and converting Ludwig configs. tests/ludwig runs them with the real Ludwig."""

import json
import sys

import pytest
from harness import wait_until

MODEL = """
input_features:
  - {name: title, type: text, encoder: {type: rnn, bidirectional: yes}}
  - {name: size.cm, type: number}
output_features:
  - {name: class, type: category}
"""
RATE = {"trainer.learning_rate": {"space": "loguniform", "lower": 1e-4, "upper": 0.1}}
LAYERS = {"combiner.num_fc_layers": {"space": "grid_search", "values": [1, 2]}}
CELLS = {"title.encoder.cell_type": {"space": "grid_search", "values": ["rnn", "gru", "lstm"]}}
DATA = ("--set", "dataset=train.csv")


def write(project, extra="", parameters=RATE, **hyperopt):
    project.touch("train.csv")
    project.write("sweep.yaml", f"{MODEL}{extra}\nhyperopt: {json.dumps({'parameters': parameters, **hyperopt})}\n")


def convert(project, *overrides, **config):
    """The native document and the warnings. The converted file must mean the same as the original."""
    write(project, **config)
    arguments = ["sweep.yaml", *DATA, *(word for one in overrides for word in ("--set", one))]
    done = project.cli("convert", *arguments)
    project.write("native.yaml", done.stdout)
    native = project.json("convert", *arguments)
    assert project.json("convert", "native.yaml") == native
    return native, done.stderr


def trainer(native):
    return native["inputs"]["config"]["value"].get("trainer")


def test_the_defaults_are_ludwigs(project):
    native, warnings = convert(project)
    assert warnings == ""
    assert native["objective"] == {"metric": "metric_score", "goal": "minimize", "take": "best"}
    assert native["limits"] == {"trials": 10, "time": 3600, "time_out": True, "retries": 1}
    assert (native["search"], native["seed"], native["resources"]) == ({"name": "random"}, 42, {"cpus": 1})
    assert native["inputs"]["config"]["value"]["input_features"][0]["encoder"]["bidirectional"] is True
    assert native["results_file"]["path"] == "results/hyperopt/hyperopt_statistics.json"
    section = native["results_file"]["header"]["hyperopt_config"]
    assert (section["parameters"], section["metric"], section["executor"]["num_samples"]) == (RATE, "loss", 10)
    assert project.json("check", "sweep.yaml", *DATA)["format"] == "ludwig"


@pytest.mark.parametrize(
    ("space", "wanted"),
    [
        ("choice, categories: [a, [1], {b: 2}]", {"type": "choice", "values": ["a", [1], {"b": 2}]}),
        ("Uniform, lower: 0, upper: 1, q: 3", {"type": "float", "low": 0, "high": 1}),
        ("quniform, lower: 0.1, upper: 1, q: 0.25", {"type": "float", "low": 0.25, "high": 1, "round": 0.25}),
        ("loguniform, lower: 1e-5, upper: 1, base: 2", {"type": "float", "low": 1e-5, "high": 1, "log": True}),
        (
            "qloguniform, lower: 0.1, upper: 3, q: 0.1",
            {"type": "float", "low": 0.1, "high": 3, "round": 0.1, "log": True},
        ),
        ("randn", {"type": "normal", "mean": 0, "sd": 1}),
        ("qrandn, mean: 5, sd: 2, q: 0.5", {"type": "normal", "mean": 5, "sd": 2, "round": 0.5}),
        ("randint, lower: 2, upper: 6", {"type": "int", "low": 2, "high": 5}),
        ("qrandint, lower: 32, upper: 255, q: 5", {"type": "int", "low": 35, "high": 255, "step": 5}),
        ("qrandint, lower: 1, upper: 5, q: 4", {"type": "int", "low": 4, "high": 4}),
        ("lograndint, lower: 1, upper: 9", {"type": "int", "low": 1, "high": 8, "log": True}),
        ("qlograndint, lower: 8, upper: 64, q: 8", {"type": "int", "low": 8, "high": 64, "step": 8, "log": True}),
    ],
)
def test_spaces(project, space, wanted):
    native, warnings = convert(project, f"hyperopt.parameters.size.cm.encoder.x={{space: {space}}}")
    assert (native["space"]["size.cm.encoder.x"], warnings) == (wanted, "")


@pytest.mark.parametrize(
    ("parameters", "samples", "points"),
    [({**LAYERS, **CELLS}, None, 6), (LAYERS, 3, 2), ({**LAYERS, **RATE, **CELLS}, 2, 12), (RATE, 3, 3)],
)
def test_each_point_of_a_grid_runs_once_for_each_sample(project, parameters, samples, points):
    native, _ = convert(project, parameters=parameters, executor={"num_samples": samples})
    del native["function"]
    project.write("sweep.yaml", json.dumps({**native, "command": "echo '{\"metric_score\": 1}' >> $TRIMTAB_METRICS"}))
    project.run()
    tried = [trial["params"] for trial in project.trials()]
    on_grid = [[params[name] for name in (*LAYERS, *CELLS) if name in params] for params in tried]
    assert {on_grid.count(point) for point in on_grid} == {samples or 1}
    assert len({json.dumps(params) for params in tried}) == points


@pytest.mark.parametrize(
    ("extra", "scheduler", "wanted", "epochs"),
    [
        ("trainer: {epochs: 20}", {"type": "asha"}, ("asha", {"max_step": 20, "reduction_factor": 4}), 20),
        ("", {"type": "async_hyperband", "max_t": 9, "grace_period": 2}, ("asha", {"max_step": 9, "min_step": 2}), 9),
        ("training: {epochs: 9}", {"type": "hyperband", "max_t": None}, ("hyperband", {"max_step": 9}), 9),
        ("", {"type": "hb_bohb"}, ("bohb", {"max_step": 81, "reduction_factor": 3}), 81),
        (
            "trainer: {epochs: 5}",
            {"type": "asynchyperband", "time_attr": "time_total_s", "max_t": 7200, "grace_period": 72},
            ("asha", {"max_step": 7200, "min_step": 72}),
            5,
        ),
        ("", {"type": "median_stopping_rule"}, ("median", {"delay": 60, "min_peers": 3}), None),
        ("", {"type": "pbt", "perturbation_factors": [0.5, 1.5]}, ("pbt", {"interval": 60, "perturb": 0.5}), None),
        ("", {"type": "pb2", "synch": True}, ("pb2", {"population": 10, "synchronous": True}), None),
    ],
)
def test_schedulers(project, extra, scheduler, wanted, epochs):
    native, warnings = convert(project, extra=extra, executor={"scheduler": scheduler})
    name, options = wanted
    assert (native["scheduler"]["name"], warnings) == (name, "")
    assert options.items() <= native["scheduler"].items()
    assert (trainer(native).get("epochs"), trainer(native)["early_stop"]) == (epochs, -1)
    in_seconds = "time_attr" in scheduler or name in ("median", "pbt", "pb2")
    assert ("time_attr" in native["inputs"]["options"]["value"]) == in_seconds


def test_a_population_changes_only_what_its_scheduler_lists(project):
    scheduler = {"type": "pbt", "hyperparam_mutations": {"combiner.dropout": [0.1, 0.2]}}
    native, _ = convert(project, executor={"scheduler": scheduler})
    assert native["space"]["combiner.dropout"] == {"type": "choice", "values": [0.1, 0.2]}
    assert native["scheduler"]["frozen"] == ["trainer.learning_rate"]
    scheduler = {"type": "pb2", "hyperparam_bounds": {"combiner.dropout": [0.1, 0.2]}}
    assert convert(project, executor={"scheduler": scheduler})[0]["space"]["combiner.dropout"]["high"] == 0.2
    native, _ = convert(project, parameters={**RATE, **LAYERS}, executor={"scheduler": {"type": "pbt"}})
    assert (native["scheduler"]["frozen"], native["scheduler"]["population"]) == (["combiner.num_fc_layers"], 2)


def test_a_scheduler_that_cannot_act_is_named(project):
    native, warnings = convert(project, "trainer.epochs=1", executor={"scheduler": {"type": "asha"}})
    assert "scheduler" not in native
    assert "the scheduler has no effect" in warnings
    native, warnings = convert(project, executor={"scheduler": {"type": "resource_changing", "base_scheduler": "asha"}})
    assert native["scheduler"]["name"] == "asha"
    assert "resources never change" in warnings


@pytest.mark.parametrize(
    ("types", "wanted"),
    [
        ("variant_generator random", "random"),
        ("hyperopt optuna bohb", "tpe"),
        ("ax bayesopt hebo skopt dragonfly", "gp"),
        ("blendsearch", "auto"),
        ("cfo", "anneal"),
        ("nevergrad", "cmaes"),
        ("zoopt", "evolution"),
    ],
)
def test_searchers(project, types, wanted):
    for name in types.split():
        native, warnings = convert(project, search_alg={"type": name})
        assert (native["search"], warnings) == ({"name": wanted}, "")


def test_options_are_passed_on_or_named_in_a_warning(project):
    first = {"training.learning_rate": 0.01}
    search = {
        "type": "hyperopt",
        "gamma": 0.2,
        "random_state_seed": 7,
        "points_to_evaluate": [first],
        "space": {"a": 1},
    }
    scheduler = {"type": "asha", "brackets": 2, "stop_last_trials": True, "grace_periods": 3}
    executor = {
        "max_concurrent_trials": 3,
        "gpu_resources_per_trial": 0.5,
        "time_budget_s": None,
        "scheduler": scheduler,
    }
    native, warnings = convert(project, extra="backend: {type: ray}", search_alg=search, executor=executor)
    assert (native["search"], native["seed"]) == ({"name": "tpe", "good_share": 0.2}, 7)
    assert native["start_with"] == [{"trainer.learning_rate": 0.01}]
    assert native["limits"] == {"trials": 10, "concurrency": 3, "retries": 1}
    assert native["resources"] == {"cpus": 1, "gpus": 0.5}
    assert "CUDA_VISIBLE_DEVICES" not in native["env"]
    assert "backend" not in native["inputs"]["config"]["value"]
    for words in ("search_alg.space", "scheduler.brackets", "did you mean 'grace_period'?", "'backend' has no effect"):
        assert words in warnings
    assert len(warnings.splitlines()) == 4


def test_old_spellings(project):
    sampler = {"type": "ray", "num_samples": 3, "search_alg": {"type": "bohb"}, "scheduler": {"type": "hb_bohb"}}
    parameters = {"training.learning_rate": RATE["trainer.learning_rate"]}
    native, _ = convert(project, parameters=parameters, sampler=sampler, executor={"type": "serial"})
    assert (list(native["space"]), native["limits"]["trials"]) == (["trainer.learning_rate"], 3)
    assert (native["search"]["name"], native["scheduler"]["name"]) == ("auto", "bohb")
    assert convert(project, executor={"search_alg": "optuna"})[0]["search"]["name"] == "tpe"


def test_the_optuna_executor(project):
    parameters = {"trainer.batch_size": {"space": "randint", "lower": 16, "upper": 256}}
    executor = {"type": "optuna", "sampler": "gp", "pruner": "median", "storage": "sqlite:///study.db"}
    native, warnings = convert(project, parameters=parameters, executor=executor, metric="validation.class.loss")
    assert (native["search"]["name"], native["scheduler"]) == ("gp", "median")
    assert native["space"]["trainer.batch_size"]["high"] == 256
    assert native["inputs"]["options"]["value"]["output_feature"] == "class"
    assert "storage" in warnings


def test_set_takes_ludwigs_keys_and_trimtabs(project):
    native, _ = convert(
        project,
        "hyperopt.executor.num_samples=4",
        "hyperopt.parameters.trainer.learning_rate.upper=0.5",
        "training.epochs=2",
        "size.cm.preprocessing.normalization=minmax",
        "defaults.text.encoder.type=embed",
        "random_seed=7",
        "limits.time=2h",
    )
    config = native["inputs"]["config"]["value"]
    assert (native["limits"]["trials"], native["limits"]["time"], native["seed"]) == (4, "2h", 7)
    assert native["space"]["trainer.learning_rate"]["high"] == 0.5
    assert config["input_features"][1]["preprocessing"] == {"normalization": "minmax"}
    assert (config["trainer"], config["defaults"]) == ({"epochs": 2}, {"text": {"encoder": {"type": "embed"}}})


def test_thousands_of_features_are_spread_over_several_variables(project):
    features = [{"name": f"column{number}", "type": "number"} for number in range(4000)]
    config = {"input_features": features, "output_features": features[:1], "hyperopt": {"parameters": RATE}}
    project.write("sweep.yaml", json.dumps(config))
    inputs = project.json("convert", "sweep.yaml")["inputs"]
    parts = [inputs["config"]["value"]["input_features"]]
    parts += [one["value"] for name, one in inputs.items() if name.startswith("features_")]
    assert [feature for part in parts for feature in part] == features
    assert max(len(json.dumps(part)) for part in parts) < 100_000


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"parameters": {"titel.encoder.type": CELLS["title.encoder.cell_type"]}}, "did you mean 'title'?"),
        ({"parameters": {".": {"space": "choice", "categories": [{"combinr": {}}]}}}, "did you mean 'combiner'?"),
        ({"parameters": {".": RATE["trainer.learning_rate"]}}, "must list maps"),
        ({"parameters": {"trainer.x": {"space": "logunifrom"}}}, "did you mean 'loguniform'?"),
        ({"parameters": {"trainer.x": {"type": "float", "low": 1, "high": 2}}}, "has no 'space'"),
        ({"parameters": {"trainer.x": {"space": "uniform", "lower": 1}}}, "has no 'upper'"),
        ({"parameters": {"trainer.x": {"space": "loguniform", "lower": 0, "upper": 1}}}, "must be above 0"),
        ({"parameters": {"trainer.x": {"space": "randint", "lower": 3, "upper": 3}}}, "never drawn"),
        ({"parameters": {"trainer.x": {"space": "qrandint", "lower": 1, "upper": 3, "q": 4}}}, "with a multiple"),
        ({"parameters": {}}, "needs a map of 'parameters'"),
        ({"output_feature": "clas"}, "did you mean 'class'?"),
        ({"output_feature": "class", "metric": "acuracy"}, "did you mean 'accuracy'?"),
        ({"metric": "accuracy"}, "output_feature: class"),
        ({"search_alg": {"type": "hyperop"}}, "did you mean 'hyperopt'?"),
        ({"executor": {"num_samples": 0}}, "num_samples"),
        ({"executor": {"scheduler": {"type": "asha", "time_attr": "epoch"}}}, "time_total_s"),
        (
            {"executor": {"scheduler": {"type": "pbt_replay", "policy_file": "train.csv"}}},
            "a policy that Ray has logged",
        ),
        ({"extra": "trainer: {epochs: 5}", "executor": {"scheduler": {"type": "asha", "max_t": 9}}}, "trainer.epochs"),
    ],
)
def test_mistakes_are_named_with_their_place(project, config, message):
    write(project, **config)
    error = project.cli("check", "sweep.yaml", *DATA, code=2).stderr
    assert message in error
    assert "sweep.yaml:" in error


def test_a_goal_against_the_metric_is_warned_of(project):
    native, warnings = convert(project, output_feature="class", metric="accuracy")
    assert native["objective"]["take"] == "last"
    assert "write goal: maximize" in warnings


def test_a_run_needs_a_section_data_and_ludwig(project):
    project.write("sweep.yaml", MODEL)
    assert "no 'hyperopt' section" in project.run(*DATA, code=2).stderr
    write(project)
    assert "--set dataset=FILE" in project.cli("check", "sweep.yaml").stderr
    assert "--set dataset=FILE" in project.run(code=2).stderr
    assert "did you mean 'train.csv'?" in project.run("--set", "dataset=trian.csv", code=2).stderr
    assert "no-python" in project.run(*DATA, "--set", "function.python=no-python", code=2).stderr
    error = project.run(*DATA, "--set", f"function.python={sys.executable}", code=2).stderr
    assert "Ludwig cannot be imported" in error
    assert project.trials() == []


def test_trials_that_the_time_limit_cuts_off_compete_and_are_in_the_results_file(project):
    project.sweep(
        shell="""
        report "\\"loss\\": $x"
        [ "$x" = 3 ] || await_file never
        """,
        space={"x": [3, 2, 1]},
        search="grid",
        objective={"metric": "loss", "goal": "minimize", "take": "best"},
        limits={"time": "1h", "time_out": True, "concurrency": 3},
        results_file={"format": "ludwig", "path": "out/statistics.json", "header": {"note": "kept"}},
    )
    controller = project.start()
    wait_until(lambda: [trial["value"] for trial in project.trials()] == [3, 2, 1], "all reports")
    project.await_states("succeeded", "running", "running")
    project.cli("set", "sweep.yaml", "limits.time=1ms")
    assert controller.wait() == 0
    assert project.states() == ["succeeded", "timed_out", "timed_out"]
    written = json.loads((project.path / "out/statistics.json").read_text())
    assert written["note"] == "kept"
    assert [one["parameters"]["x"] for one in written["hyperopt_results"]] == [1, 2, 3]
    assert written["hyperopt_results"][0] == {
        "parameters": {"x": 1},
        "metric_score": 1,
        "training_stats": {},
        "eval_stats": {},
    }
