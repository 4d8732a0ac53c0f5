"""Values arrive as given: on the command line, in the SDK, in a template and in results, also after a restart."""

import ast
import json
import math
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BINARY, PATIENCE, ROOT, SHELL_HELPERS

import trimtab
from trimtab import _binary

HEAD = "objective: {metric: loss, goal: minimize}\nsearch: grid\n"


@pytest.fixture(autouse=True)
def _built_program(monkeypatch):
    monkeypatch.setattr(_binary, "program", lambda: BINARY)


def write_sweep(project, keys, script="got = trimtab.params()", words="${{ params }}"):
    """The script reports the repr of its `got`."""
    project.write("train.py", f"import argparse, sys, trimtab\n{script}\ntrimtab.report(loss=1, got=repr(got))\n")
    project.write("sweep.yaml", f"command: python train.py {words}\n{HEAD}{keys}\n")


def arrivals(project):
    """What each trial got, which must be what the results say that it was given."""
    trials = trimtab.load(project.state).trials
    assert [trial.metrics.get("got", trial.error) for trial in trials] == [repr(trial.params) for trial in trials]
    return [trial.metrics["got"] for trial in trials]


def as_x(*values):
    return [repr({"x": value}) for value in values]


def through_argparse(project, keys, options):
    script = f"parser = argparse.ArgumentParser()\nparser.add_argument({options})\ngot = vars(parser.parse_args())"
    write_sweep(project, keys, script)
    project.run()
    return arrivals(project)


def test_arg_list(project):
    keys = "params_format: argparse\nspace: {x: [[64], [64, -32], []]}"
    assert through_argparse(project, keys, "'--x', type=int, nargs='*'") == as_x([64], [64, -32], [])


def test_arg_null(project):
    assert through_argparse(project, "space: {x: [null, 'null', -O2]}", "'--x'") == as_x(None, "null", "-O2")


@pytest.mark.parametrize(
    ("argument", "options"),
    [
        ("null", "'--x', action='store_true'"),
        ("--no-x", "'--no-x', dest='x', action='store_false'"),
        ("{false: --no-x}", "'--x', action=argparse.BooleanOptionalAction"),
    ],
)
def test_arg_switch(project, argument, options):
    keys = f"params_format: argparse\nspace: {{x: {{type: choice, values: [true, false], argument: {argument}}}}}"
    assert through_argparse(project, keys, options) == as_x(True, False)


def test_hydra_values(project):
    values = ["plain", "q,k,v", "12", "epoch=3.ckpt", "it's\\", {"kind": "a b", "n": [5]}, None, True, 1e-5]
    project.write("config.yaml", "x: null")
    script = """
import hydra, omegaconf
with hydra.initialize(config_path=".", version_base=None):
    got = omegaconf.OmegaConf.to_container(hydra.compose("config", sys.argv[1:]), resolve=True)
"""
    write_sweep(project, f"params_format: hydra\nspace: {{x: {json.dumps(values)}}}", script)
    project.run()
    assert arrivals(project) == as_x(*values)


def test_choice_one_and_one_point_zero(project):
    write_sweep(project, "space: {x: [1, 0.5, true]}")
    project.run()
    write_sweep(project, "space: {x: [1.0, 0.5]}")
    project.run()
    write_sweep(project, "space: {x: [1, 0.5, 1.0, true]}")
    project.cli("add", "sweep.yaml", "x=1.0")
    project.run()
    assert arrivals(project) == as_x(1, 0.5, True, 1.0, 1.0)
    assert "x=1.0" in project.cli("trials", "sweep.yaml", 3).stdout


def test_inf_choice(project):
    write_sweep(project, "space: {x: [.inf, -.inf, .nan, Infinity, [1, .inf]]}", words="")
    for _ in range(2):
        project.run()
    project.cli("add", "sweep.yaml", "x=.inf")
    project.run()
    assert arrivals(project) == as_x(math.inf, -math.inf, math.nan, "Infinity", [1, math.inf], math.inf)


def test_infinity_is_a_number_in_strict_json_and_in_a_request_to_a_running_sweep(project):
    gate, seen = project.path / "go", project.path / "seen"
    project.write(
        "train.sh", SHELL_HELPERS + f"""cat "$TRIMTAB_PARAMS" >> {seen}; await_file {gate}; report '"loss": 1'"""
    )
    project.write(
        "sweep.yaml", f"command: sh train.sh\n{HEAD}space: {{x: [0, -Infinity, -.inf]}}\nlimits: {{trials: 1}}"
    )
    run = project.start()
    project.await_states("running")
    project.cli("add", "sweep.yaml", "x=-.inf")
    gate.touch()
    assert run.wait(PATIENCE) == 0
    assert [json.loads(line, parse_constant=str)["x"] for line in project.lines("seen")] == [0, -math.inf]


def test_a_grid_whose_infinity_was_stored_as_text_is_not_run_again(project):
    write_sweep(project, "space: {x: [1.5, .inf]}")
    project.run()
    with sqlite3.connect(project.state / "journal.sqlite") as journal:
        for table in ("events", "trials", "summary"):
            journal.execute(
                f"UPDATE {table} SET body = json_remove(body, '$.params_types', '$.configuration.spec_types')"
            )
    journal.close()
    project.run()
    assert [trial.params["x"] for trial in trimtab.load(project.state).trials] == [1.5, "Infinity"]


def test_huge_integers(project):
    top, odd = 2**64 - 1, 1234567890123456789
    space = f"space: {{x: {{type: int, low: {top - 1}, high: {top}}}}}"
    assert through_argparse(project, space, "'--x', type=int") == as_x(top - 1, top)
    space = f"space: {{x: [{top}, {top - 2}, {-(2**63)}]}}"
    assert through_argparse(project, space, "'--x', type=int")[2:] == as_x(top - 2, -(2**63))
    space = f"space: {{x: {{type: int, low: 0, high: {2**63 - 1}}}}}\nstart_with: [{{x: {odd}}}]"
    got = through_argparse(project, space, "'--x', type=int")
    assert {*as_x(odd, 0, 2**63 - 1)} <= set(got)
    project.cli("export", "sweep.yaml", "--output", "old.csv")
    project.write("other.yaml", (project.path / "sweep.yaml").read_text())
    project.cli("import", "other.yaml", "old.csv")
    assert [repr(trial["params"]) for trial in project.json("trials", "other.yaml")] == got


def test_template_anchor(project):
    base = "# @package _global_\nx: &rate 0.5  # tuned\noptimizer:\n  rate: *rate\n  decay: 1e-4\n"
    project.write("base.yaml", base)
    script = "import yaml\ngot = {'x': yaml.safe_load(open(sys.argv[1]))['optimizer']['rate']}"
    write_sweep(project, "template: base.yaml\nspace: {x: [0.25, 1e-5]}", script, "${{ trial.config }}")
    project.run()
    assert arrivals(project) == as_x(0.25, 1e-5)
    assert Path(project.trials()[0]["dir"], "config.yaml").read_text() == base.replace("0.5", "0.25")


def test_tuple_choice(project):
    values = "[(1, 2), [1, 2], ((3, math.inf), [()], {'a': (2**64 - 1,)}), 'a\\x85\\U0001f600']"
    project.write(
        "script.py",
        f"""
        import math, trimtab
        for _ in range(2):
            result = trimtab.tune(lambda params: {{"value": 1, "got": repr(params)}}, {{"x": {values}}},
                                  search="grid", name="sweep", progress=False)
        print(ascii([repr(result.best.params), *[repr({{"x": each}}) for each in {values}]]))
        """,
    )
    project.env["PYTHONPATH"] = str(ROOT / "python")
    project.env["PATH"] = os.pathsep.join([str(Path(BINARY).parent), project.env["PATH"]])
    printed = subprocess.check_output(
        [sys.executable, "script.py"], cwd=project.path, env=project.env, timeout=PATIENCE
    )
    best, *given = ast.literal_eval(printed.decode())
    assert arrivals(project) == given
    assert best == given[0]


def test_a_searcher_in_python_can_choose_infinity(project):
    project.write(
        "last.py",
        """
        class Last:
            def setup(self, sweep):
                self.values = sweep["space"]["x"]["values"]
            def suggest(self, trial):
                return {"x": self.values[-1]}
        """,
    )
    write_sweep(project, "space: {x: [1.5, .inf]}\nlimits: {trials: 1}")
    project.run("--set", "search={python: 'last:Last'}")
    assert arrivals(project) == as_x(math.inf)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"space": {"lr": (1e-5, 1e-1)}}, "'lr' is ambiguous"),
        ({"space": {"weights": [{0: 1, 1: 5}]}}, "key must be a str"),
        ({"space": {"x": [1]}, "metric": "val_acc"}, 'give goal="maximize"'),
        ({"space": {"x": [1]}, "metric": "eval/meanReward"}, 'give goal="maximize"'),
    ],
)
def test_tune_refuses_what_it_would_have_to_guess(tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        trimtab.tune(len, **arguments, dir=tmp_path / "state")
    assert not (tmp_path / "state").exists()
