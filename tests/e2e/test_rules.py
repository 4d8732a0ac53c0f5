"""Rules between parameters, expressions in `when`, and shares."""

import itertools
import json
import signal
import sys

import pytest
import yaml
from harness import wait_until
from pipelines import Pipeline, sweep

UNIT = {"type": "float", "low": 0, "high": 1}
DIGIT = {"type": "int", "low": 0, "high": 9}
MIX = {"type": "shares", "names": ["web", "code", "books"]}
LOSS = 'report "\\"loss\\": $a"'


def pairs(project):
    return [(trial["params"]["a"], trial["params"]["b"]) for trial in project.trials()]


def test_check_counts_the_points_that_a_run_then_tries(project):
    rules = ["a % b == 1 or a / b == 2", "not 3 <= a - b < 5"]
    space = {"a": DIGIT, "b": DIGIT, "c": {"type": "choice", "values": ["p", "q"], "when": "a > b + 4"}}
    project.sweep(shell=LOSS, space=space, rules=rules, search="auto")
    expected = [
        {"a": a, "b": b, **extra}
        for a, b in itertools.product(range(10), range(1, 10))
        if all(eval(rule, {"a": a, "b": b}) for rule in rules)
        for extra in ([{"c": "p"}, {"c": "q"}] if a > b + 4 else [{}])
    ]
    assert project.json("check", "sweep.yaml")["points"] == len(expected)
    assert f"leave {len(expected)} points" in project.cli("check", "sweep.yaml").stdout
    project.run()
    assert sorted((trial["params"] for trial in project.trials()), key=str) == expected
    assert "exhausted" in project.json("status")["reason"]


def test_no_point_that_a_user_gives_may_break_a_rule(project):
    config = {"shell": LOSS, "space": {"a": DIGIT, "b": DIGIT}, "rules": "a + b == 10", "limits": {"trials": 1}}
    project.sweep(**config, search={"name": "list", "points": [{"a": 5, "b": 6}]})
    assert "does not allow a=5, b=6" in project.run(code=2).stderr
    project.sweep(**config, start_with=[{"a": 3}])
    project.run()
    assert "does not allow a=1, b=1" in project.cli("add", "sweep.yaml", "a=1", "b=1", code=2).stderr
    assert "no values of the other parameters" in project.cli("add", "sweep.yaml", "a=0", code=2).stderr
    project.cli("add", "sweep.yaml", "b=2")
    assert pairs(project) == [(3, 7), (8, 2)]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_waiting_trials_that_break_a_new_rule_never_start(project, ending):
    config = {
        "shell": f'echo "$a" >> started; await_file go; {LOSS}',
        "space": {"a": DIGIT, "b": DIGIT},
        "start_with": [{"a": 9}],
        "limits": {"trials": 5, "concurrency": 1},
    }
    project.sweep(**config)
    controller = project.start()
    wait_until(lambda: project.lines("started"))
    project.cli("add", "sweep.yaml", "a=8")
    project.cli("add", "sweep.yaml", "a=1")
    controller.send_signal(ending)
    controller.wait()
    project.kill(project.agents())  # an agent that saw its trial die would note a failure
    project.kill(project.processes())
    wait_until(lambda: not project.processes())

    project.touch("go")
    project.sweep(**{**config, "start_with": []}, rules=["a < 5"])
    project.run()
    assert project.states()[:3] == ["canceled", "canceled", "succeeded"]
    assert 'the rule "a < 5" does not allow a=8' in project.trials()[1]["reason"]
    assert all(int(a) < 5 for a in project.lines("started")[1:])
    assert "does not allow a=9" in project.cli("retry", "sweep.yaml", 0, code=2).stderr


def test_a_result_from_before_a_rule_is_not_the_best(project):
    config = {"shell": LOSS, "space": {"a": [1, 2, 3]}, "repeat": {"seed": 2}, "search": "grid"}
    project.sweep(**config)
    project.run()
    project.sweep(**config, rules="a > 1")
    project.run()
    assert project.json("best")["params"]["a"] == 2
    assert not project.trials()[0]["feasible"]
    assert "does not allow a=1" in project.trials()[0]["reason"]


@pytest.mark.parametrize("scheduler", ["pbt", "pb2"])
def test_clones_keep_the_rules_and_frozen_values(project, scheduler):
    script = """
    for step in range(trimtab.step() + 1, 9):
        with trimtab.checkpoint() as path:
            open(os.path.join(path, "weights"), "w").close()
        trimtab.report(step=step, loss=-trimtab.params()["x"] - trimtab.params()["mix"]["web"])
    """
    project.sweep(
        python=script,
        space={"x": UNIT, "width": {"type": "int", "low": 1, "high": 8}, "mix": MIX},
        rules=["x * width <= 0.5", "mix.web <= 0.4"],
        scheduler={"name": scheduler, "population": 4, "interval": 1, "max_step": 8, "frozen": ["width"]},
        limits={"concurrency": 2},
    )
    project.run()
    trials = project.trials()
    assert sum(trial["source"] == "clone" for trial in trials) >= 2
    for trial in trials:
        x, width, mix = trial["params"].values()
        assert x * width <= 0.5
        assert mix["web"] <= 0.4
        assert sum(mix.values()) == pytest.approx(1, abs=1e-12)
        assert trial["parent"] is None or width == trials[trial["parent"]]["params"]["width"]


def test_a_users_searcher_is_asked_again_and_then_corrected(project):
    searcher = """
    class Counting:
        def setup(self, sweep):
            assert sweep["rules"] == ["a % 3 == 0", "a <= 6"]
            self.a = 0

        def suggest(self, trial_id):
            self.a = min(self.a + 1, 8)
            return {"a": self.a, "b": trial_id}

        def reject(self, params, reason):
            print(params["a"], reason, flush=True)
    """
    project.write("counting.py", searcher)
    project.sweep(
        shell=LOSS,
        space={"a": DIGIT, "b": DIGIT},
        rules=["a % 3 == 0", "a <= 6"],
        search={"python": "counting:Counting", "interpreter": sys.executable},
        limits={"trials": 3, "concurrency": 1},
    )
    project.run()
    assert pairs(project) == [(3, 0), (6, 1), (6, 2)]
    assert '1 the rule "a % 3 == 0" does not allow a=1' in (project.state / "logs" / "search.log").read_text()


@pytest.mark.parametrize(
    ("params_format", "words"),
    [
        ("--{name} {value}", ["--mix", '{"web":0.5,"code":0.25,"books":0.25}']),
        ("argparse", ["--mix.web", "0.5", "--mix.code", "0.25", "--mix.books", "0.25"]),
        ("hydra", ["mix.web=0.5", "mix.code=0.25", "mix.books=0.25"]),
    ],
)
def test_shares_reach_the_program_in_every_way(project, params_format, words):
    mix = {"web": 0.5, "code": 0.25, "books": 0.25}
    script = """
    import json, sys, trimtab
    trimtab.report(loss=1, seen=json.dumps([trimtab.params(), open(sys.argv[1]).read(), *sys.argv[2:]]))
    """
    project.write("show.py", script)
    project.write("base.yaml", "mix:\n  web: 1  # crawled\n")
    placeholders = ["${{ trial.config }}", "${{ params.mix.web }}", "${{ params.mix }}", "${{ params }}"]
    project.sweep(
        command=[sys.executable, "show.py", *placeholders],
        template="base.yaml",
        params_format=params_format,
        space={"mix": MIX},
        start_with=[{"mix": mix}],
        limits={"trials": 1},
    )
    project.run()
    params, template, web, whole, *rest = json.loads(project.trials()[0]["metrics"]["seen"])
    assert params == yaml.safe_load(template) == {"mix": mix}
    assert (web, json.loads(whole), rest) == ("0.5", mix, words)


@pytest.mark.parametrize("table", ["trials.csv", "trials.json"])
def test_shares_survive_add_convert_export_and_import(project, table):
    config = {
        "python": "trimtab.report(loss=trimtab.params()['mix']['web'])",
        "space": {"mix": MIX, "x": {**UNIT, "when": "mix.web > 0.5"}},
        "limits": {"trials": 10},
    }
    project.sweep(**config, rules=["mix.code < 0.9"])
    project.write("sweep.yaml", project.cli("convert", "sweep.yaml").stdout)
    assert project.json("check", "sweep.yaml")["space"] == config["space"]
    project.run()
    project.cli("add", "sweep.yaml", "mix={web: 0.2, code: 0.8, books: 0}")
    project.cli("add", "sweep.yaml", "mix.books=0.25", "x=1")
    assert "sum to 1" in project.cli("add", "sweep.yaml", "mix.web=0.8", "mix.code=0.8", code=2).stderr
    project.run()
    tried = [trial["params"] for trial in project.trials()]
    assert tried[10] == {"mix": {"web": 0.2, "code": 0.8, "books": 0}}
    assert (tried[11]["mix"]["books"], tried[11]["x"]) == (0.25, 1)
    assert all(("x" in params) == (params["mix"]["web"] > 0.5) for params in tried)
    assert "mix" in project.cli("importance", "sweep.yaml").stdout.split()

    project.cli("export", "sweep.yaml", "-o", table)
    project.sweep(**config, rules=["mix.code < 0.7"], file="other.yaml")
    assert "it breaks a rule" in project.cli("import", "other.yaml", table).stderr
    assert [trial["params"] for trial in project.json("trials", "other.yaml")] == tried


def test_a_steps_rules_are_a_part_of_its_fingerprint(project):
    pipeline = Pipeline(project)
    for bound in (0.1, 0.01):
        pipeline.define(tune=sweep(rules=[f"x < {bound}"]))
        assert pipeline.run() == ["tune"] * 3
        assert pipeline.steps["tune"]["best"]["params"]["x"] < bound
