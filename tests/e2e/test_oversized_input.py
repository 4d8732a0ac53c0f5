"""docs/limits.md. Every process here is held to little memory and CPU time, so a slow or greedy refusal fails too."""

import json

import pytest
from harness import BINARY

HEAD = "command: train\nobjective: {metric: loss, goal: minimize}\n"
SWEEP = HEAD + "space: {x: {type: float, low: 0, high: 1}}\n"
NNI = "trialCommand: train\ntrialConcurrency: 1\ntuner: {name: TPE}\ntrainingService: {platform: local}\n"


@pytest.fixture
def frugal(project):
    project.program = ["prlimit", f"--data={512 << 20}", "--cpu=20", BINARY]
    return project


def numbered(pattern, count, separator=", "):
    return separator.join(pattern.replace("#", str(number)) for number in range(count))


CONFIGS = {
    "larger than the limit of 16 MB": lambda: SWEEP + "#" * (16 << 20),
    "zero:1:1: the file is larger than the limit": lambda: SWEEP + "template: /dev/zero",
    "1:1: the file is larger than the limit of 16 MB": lambda: NNI + "searchSpaceFile: /dev/zero",
    "nested more than 64 levels": lambda: "[" * 1_000_000,
    "more than 500000 keys and values": lambda: "[" + "1," * 4_000_000 + "1]",
    "the file holds more than": lambda: "a: " + numbered("&a# [", 60, "") + "1," * 100_000 + "]" * 60,
    "aliases expand to more than 200000": lambda: f"a: &a [{'1,' * 1000}]\nb: [{'*a,' * 1000}]",
    "this map has more than 10000 keys": lambda: "{" + numbered('"k#": 1', 300_000) + "}",
    "has 2001 parameters, and may have 2000": lambda: HEAD + "space: {" + numbered("p#: [1, 2]", 2001) + "}",
    "lists 200000 values, and may list 10000": lambda: HEAD + "space: {x: [" + numbered("#", 200_000) + "]}",
    "more than 5000 placeholders": lambda: SWEEP.replace("train", "train" + " ${{ " * 500_000),
    "1 to 2000 steps": lambda: "steps: {" + numbered("s#: {command: a}", 2001) + "}",
    "at most 4096": lambda: SWEEP + "resources: {workers: 4097}",
    "and at least 900 more": lambda: SWEEP + "code: [" + numbered("missing#", 100_000) + "]",
}

TABLES = {
    "may have 20000 columns": lambda: "x,loss," + numbered("m#", 100_000, ",") + "\n0.5,1\n",
    "and 20000000 cells": lambda: "x,loss\n" + "0,1\n" * 10_000_000,
    "wider than the limit of 20000 keys": lambda: '[{"x": 0.5, "loss": 1, ' + numbered('"m#": 1', 200_000) + "}]",
    "and at least 900 more": lambda: "x,loss\n" + "a,1\n" * 100_000,
}


@pytest.mark.parametrize("message", CONFIGS)
def test_a_config_past_a_limit_is_refused(frugal, message):
    (frugal.path / "sweep.yaml").write_text(CONFIGS[message]())
    assert message in frugal.cli("check", "sweep.yaml", code=2).stderr


@pytest.mark.parametrize("message", TABLES)
def test_an_import_past_a_limit_is_refused(frugal, message):
    frugal.write("sweep.yaml", SWEEP)
    (frugal.path / "trials.txt").write_text(TABLES[message]())
    assert message in frugal.cli("import", "sweep.yaml", "trials.txt", code=2).stderr


def test_a_huge_file_is_refused_unread(frugal):
    frugal.write("sweep.yaml", SWEEP)
    with open(frugal.path / "weights.bin", "wb") as file:
        file.truncate(1 << 40)
    assert "limit of 512 MB" in frugal.cli("import", "sweep.yaml", "weights.bin", code=2).stderr
    for endless in ("weights.bin", "/dev/zero"):
        assert "limit of 16 MB" in frugal.cli("run", endless, code=2).stderr


def test_the_largest_space_runs(frugal):
    space = {f"p{number}": {"type": "float", "low": 0, "high": 1} for number in range(1999)}
    frugal.sweep(python="trimtab.report(loss=len(trimtab.params()))", space={**space, "x": list(range(10_000))})
    assert frugal.json("run", "sweep.yaml", "--trials", 1)["best"]["value"] == 2000


def test_metrics_past_the_most_names_are_left_out_with_a_warning(frugal):
    frugal.sweep(
        python="""
        for step in range(1, 11):
            trimtab.report({"loss": step, "layers": {f"n{n}": step for n in range(9999)}})
        trimtab.report({**{f"{n:x}": 0 for n in range(150_000)}, "loss": 11})
        """,
        limits={"trials": 1},
    )
    best = frugal.json("run", "sweep.yaml")["best"]
    assert (best["value"], len(best["metrics"]), best["metrics"]["layers.n9998"]) == (11, 10_000, 10)
    assert ["may report 10000 names" in warning for warning in best["warnings"]] == [True]


def test_a_report_that_is_too_long_or_too_deep_costs_only_itself(frugal):
    too_deep = '{"deep": ' + "[" * 99 + "]" * 99 + ', "loss": 2}'
    frugal.write("reports", f"{json.dumps({'text': 'x' * 3_000_000})}\n{too_deep}\n")
    frugal.sweep(shell='cat reports >> "$TRIMTAB_METRICS"', limits={"trials": 1})
    best = frugal.json("run", "sweep.yaml")["best"]
    assert best["metrics"] == {"loss": 2}
    assert "over 2 MB long" in best["warnings"][0]
    assert "nested 32 levels" in best["warnings"][-1]


def test_a_trial_that_floods_its_metrics_file_fails_alone(frugal):
    shell = """
    report '"loss": 1'
    [ $x = 2 ] || { yes '{"loss": 1}' | head -c 300M >> "$TRIMTAB_METRICS"; await_file never; }
    """
    frugal.sweep(shell=shell, space={"x": [1, 2]}, search="grid", limits={"concurrency": 2})
    frugal.run()
    trials = {trial["params"]["x"]: trial for trial in frugal.trials()}
    assert (trials[1]["state"], trials[1]["metrics"], trials[2]["state"]) == ("failed", {"loss": 1}, "succeeded")
    assert "an attempt may write 256 MB" in trials[1]["reason"]
    assert not list((frugal.state / "agent/metrics").iterdir())


def test_a_trial_that_prints_without_end_harms_nothing(frugal):
    frugal.sweep(
        shell="head -c 300M /dev/zero; head -c 300M /dev/zero >&2; echo; echo loss=0.5",
        metrics={"patterns": {"loss": r"loss=(\S+)"}},
        limits={"trials": 1},
    )
    assert frugal.json("run", "sweep.yaml")["best"]["value"] == 0.5
    assert (frugal.state / "logs/0.0.log").stat().st_size <= 16 << 20
