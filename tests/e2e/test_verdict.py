"""The verdict closes a run, and is the same wherever it is read."""

import json
import re

from harness import wait_until
from pipelines import step, sweep

SPACE = {"x": {"type": "float", "low": 2, "high": 3}, "y": {"type": "float", "low": 2, "high": 3}}
# The loss falls as x rises up to 3.5, and y has no effect. The noise has a standard deviation of about 0.006.
SLOPE = """
    loss=$(awk -v x=$x -v id=$TRIMTAB_TRIAL_ID 'BEGIN { printf "%.9f", (x - 3.5) ^ 2 + (id * id * 37 % 101) / 5000 }')
    report "\\"loss\\": $loss"
"""


def by_kind(verdict):
    return {finding["kind"]: finding for finding in verdict}


def lines_under(heading, text):
    return [line.removeprefix("  - ") for line in text.split(f"{heading}:\n")[1].splitlines()]


def test_a_run_ends_with_the_verdict_that_status_and_the_api_give(project, servers):
    project.sweep(shell=SLOPE, space=SPACE, defaults={"x": 2.2, "y": 2.5}, limits={"trials": 40})
    printed = project.run().stdout
    verdict = project.json("status")["verdict"]
    assert lines_under("Verdict", printed) == [finding["text"] for finding in verdict]
    assert lines_under("Verdict", project.cli("status").stdout) == lines_under("Verdict", printed)
    assert project.json("run", "sweep.yaml")["verdict"] == servers.ui().get()["verdict"] == verdict

    found, trials = by_kind(verdict), project.trials()
    assert found["gain"]["real"] is True
    assert found["gain"]["gain"] == trials[0]["value"] - project.json("best")["value"]
    assert found["noise"]["basis"] == "model" and 0.003 < found["noise"]["sd"] < 0.02
    assert found["no_effect"]["parameters"] == ["y"]
    assert abs(found["cost"]["spent"] - sum(trial["duration"] for trial in trials)) < 1e-6


def test_the_wider_range_can_be_pasted_and_leads_past_the_edge(project):
    project.sweep(shell=SLOPE, space=SPACE, search="auto", limits={"trials": 20})
    [pasted] = re.findall(r"Try x: (.*)", project.run().stdout)
    edge = by_kind(project.json("status")["verdict"])["edge"]
    assert (edge["parameter"], edge["side"], edge["bound"]) == ("x", "high", 3)
    config = project.path / "sweep.yaml"
    config.write_text(json.dumps(json.loads(config.read_text())).replace(json.dumps(SPACE["x"]), pasted, 1))
    assert project.json("check", "sweep.yaml")["space"]["x"] == edge["range"]
    status = project.json("run", "sweep.yaml", "--trials", 35)
    assert 3.3 < status["best"]["params"]["x"] < 3.7
    assert "edge" not in by_kind(status["verdict"])


def test_the_best_value_is_rounded_by_the_noise_of_trials_with_equal_parameters(project):
    search = {"name": "random", "repeats": True}
    project.sweep(shell=SLOPE, space={"x": [2, 3]}, search=search, limits={"trials": 12})
    for printed in (project.run().stdout, project.cli("status").stdout, project.cli("best").stdout):
        assert re.search(r"Best: trial \d+, loss=0\.25\d \(", printed)
    status = project.json("status")
    assert by_kind(status["verdict"])["noise"]["basis"] == "runs"
    assert status["best"]["value"] == min(trial["value"] for trial in project.trials())


def test_a_repeated_best_value_is_shown_with_its_interval(project):
    body = "p = trimtab.params(); trimtab.report(loss=p['x'] + [0.11111, 0.13333, 0.15555][p['seed']])"
    project.sweep(python=body, space={"x": [1]}, repeat={"seed": 3})
    assert "loss=1.13 (90% interval: 1.10 to 1.17; last value" in project.run().stdout
    assert abs(project.json("best")["value"] - 1.13333) < 1e-9


def test_a_parameter_that_ties_is_a_finding_and_is_said_once(project):
    project.sweep(shell='report "\\"loss\\": $x"', space={"x": [1, 2], "y": [1, 2, 3]}, search="grid")
    project.run()
    found = by_kind(project.json("status")["verdict"])
    assert (found["no_effect"]["parameters"], found["no_effect"]["basis"]) == (["y"], "ties")
    assert found["plateau"]["reached"] is True
    assert project.cli("status").stdout.count("no effect") == 1


def test_the_servers_verdict_follows_a_running_sweep(project, servers):
    gate = project.path / "gate"
    shell = f"    [ $TRIMTAB_TRIAL_ID -lt 3 ] || await_file {gate}" + SLOPE
    project.sweep(shell=shell, space=SPACE, search="auto", limits={"trials": 20})
    controller = project.start()
    wait_until(lambda: project.states().count("succeeded") == 3)
    server = servers.ui()
    assert set(by_kind(server.get()["verdict"])) == {"noise", "cost"}
    gate.touch()
    assert controller.wait() == 0
    assert "edge" in by_kind(server.get()["verdict"])


def test_a_sweep_without_a_result_has_only_its_cost(project):
    project.sweep(shell="exit 1", limits={"trials": 2})
    assert [finding["kind"] for finding in project.json("run", "sweep.yaml", code=1)["verdict"]] == ["cost"]


def test_a_pipelines_sweep_has_a_verdict_also_when_it_is_reused(pipeline):
    pipeline.define(prepare=step("true"), tune=sweep())
    printed = pipeline.project.cli("run", "pipeline.yaml").stdout
    pipeline.run()
    assert pipeline.steps["tune"]["state"] == "reused"
    verdict = pipeline.steps["tune"]["verdict"]
    assert by_kind(verdict)["cost"]["trials"] == 3
    assert lines_under("Verdict on tune", printed) == [finding["text"] for finding in verdict]
    assert pipeline.status["verdict"] == verdict == pipeline.project.json("status", "--step", "tune")["verdict"]
    assert pipeline.steps["prepare"]["verdict"] == []
