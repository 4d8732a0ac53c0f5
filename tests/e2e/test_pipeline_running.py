"""How steps run: order, failure, interruption, steering, and what they hand on."""

import json
import shutil
import signal

import pytest
from harness import ROOT, wait_until
from pipelines import output_of, step, sweep


def test_independent_steps_run_side_by_side(pipeline):
    pipeline.define(
        joined=step("true", inputs={"left": output_of("left"), "right": output_of("right")}),
        left=step('touch "$SIDE/left"; await_file "$SIDE/right"'),
        right=step('touch "$SIDE/right"; await_file "$SIDE/left"'),
    )
    assert pipeline.run()[-1] == "joined"


@pytest.mark.parametrize(("top", "keys"), [({"parallel": 1}, {}), ({}, {"resources": {"gpus": 1}})])
def test_steps_take_turns_when_they_must(pipeline, top, keys):
    pipeline.project.env["CUDA_VISIBLE_DEVICES"] = "0"
    held = step('await_file "$SIDE/go"', **keys)
    pipeline.define(top=top, first=held, second=held)
    run = pipeline.start()
    wait_until(lambda: pipeline.states().get("first") == "running")
    waiting = pipeline.project.json("status")["steps"][1]
    assert (waiting["state"], "'parallel' is 1" in waiting["reason"]) == ("waiting", bool(top))
    (pipeline.side / "go").touch()
    assert run.wait() == 0


def test_a_failure_blocks_only_what_depends_on_it(pipeline):
    pipeline.define(
        bad=step('echo partial > "$out/$$"; echo boom >&2; test -e "$SIDE/mended"'),
        after=step("true", inputs={"x": output_of("bad")}),
        last=step("true", inputs={"x": output_of("after")}),
        other=step("true"),
    )
    project = pipeline.project
    assert "  | boom" in project.cli("run", "pipeline.yaml", code=1).stderr
    assert pipeline.states() == {"bad": "failed", "after": "blocked", "last": "blocked", "other": "succeeded"}
    assert "boom" in project.cli("logs", "--step", "bad").stdout
    assert "has no result" in project.cli("output", "bad.out", code=1).stderr
    pipeline.ran()
    (pipeline.side / "mended").touch()
    assert pipeline.run() == ["bad", "after", "last"]
    assert len(list(pipeline.output("bad").iterdir())) == 1


def test_on_failure_stop_ends_the_others(pipeline):
    pipeline.define(
        top={"on_failure": "stop"},
        bad=step('await_file "$SIDE/began"; false'),
        slow=step('touch "$SIDE/began"; await_file "$SIDE/never"'),
    )
    pipeline.run(code=1)
    assert pipeline.states() == {"bad": "failed", "slow": "interrupted"}


def test_a_sweep_hands_on_its_best_succeeded_trial(pipeline):
    trial = 'echo "$x" > "$out/x"; report "\\"loss\\": $x, \\"size\\": 7"; test "$x" != 1'
    best = " ".join("${{ steps.tune.best." + name + " }}" for name in ("params.x", "metrics.size", "value", "params"))
    pipeline.define(
        tune=sweep(trial, space={"x": [3, 1, 2]}, search="grid", limits={"concurrency": 2}),
        use=step(f'echo {best} $(cat "$model/x") > "$out/seen"', inputs={"model": output_of("tune")}),
    )
    pipeline.run()
    assert pipeline.output("use.out/seen").read_text() == '2 7 2.0 {"x":2} 2\n'
    assert pipeline.project.json("best")["params"] == {"x": 2}


def test_a_trial_that_the_scheduler_stopped_supplies_no_outputs(pipeline):
    # The second trial is stopped at its first report, which is better than the first trial's last.
    trial = """
        echo "$x" > "$out/x"
        if [ "$x" = 1 ]; then report '"loss": 1'; report '"loss": 9'; exit; fi
        report '"loss": 5'; await_file "$SIDE/never"
    """
    scheduler = {"name": "median", "min_peers": 1}
    pipeline.define(tune=sweep(trial, trials=2, space={"x": [1, 2]}, search="grid", scheduler=scheduler))
    pipeline.run()
    assert [trial["state"] for trial in pipeline.project.json("trials")] == ["succeeded", "stopped"]
    assert pipeline.output("tune.out/x").read_text() == "1\n"


def test_a_sweep_without_a_result_starts_anew(pipeline):
    pipeline.define(tune=sweep('test -e "$SIDE/mended" && report \'"loss": 1\''))
    assert len(pipeline.run(code=1)) == 3
    assert "no trial succeeded" in pipeline.steps["tune"]["reason"]
    (pipeline.side / "mended").touch()
    assert len(pipeline.run()) == 3


def test_a_missing_metric_fails_the_step_that_wants_it(pipeline):
    pipeline.define(a=step("report '\"rows\": 3'"), b=step("echo ${{ steps.a.metrics.columns }}"))
    assert pipeline.run(code=1) == ["a"]
    assert pipeline.steps["b"]["reason"] == "step 'a' did not report the metric 'columns'; it reported rows"


HELD_AT_THIRD = """
    if [ "$TRIMTAB_TRIAL_ID" = 2 ]; then touch "$SIDE/held"; await_file "$SIDE/go"; fi
    report "\\"loss\\": $x"
"""


@pytest.mark.parametrize("how", ["ctrl-c", "stop", "kill"])
def test_an_interrupted_pipeline_continues_inside_the_step(pipeline, how):
    pipeline.define(
        a=step("true"),
        tune=sweep(HELD_AT_THIRD, trials=4, inputs={"a": output_of("a")}),
        z=step("true", inputs={"model": output_of("tune")}),
    )
    run = pipeline.start()
    wait_until((pipeline.side / "held").exists)
    assert "held by a controller" in pipeline.project.cli("run", "pipeline.yaml", code=2).stderr
    if how == "stop":
        pipeline.project.cli("stop")
    else:
        run.send_signal(signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
    assert run.wait() == (-signal.SIGKILL if how == "kill" else 130)
    assert pipeline.project.json("status")["state"] == "interrupted"
    assert pipeline.ran() == ["a", "tune", "tune", "tune"]
    assert "keeping 2 results" in pipeline.plan()["tune"]["reasons"][-1]
    (pipeline.side / "go").touch()
    # A trial outlives a killed controller, and is collected.
    assert pipeline.run() == ["tune"] * (1 if how == "kill" else 2) + ["z"]


def test_an_edit_ends_the_trial_that_a_killed_run_left_going(pipeline):
    pipeline.define(a=step('touch "$SIDE/held"; await_file "$SIDE/never"'))
    run = pipeline.start()
    wait_until((pipeline.side / "held").exists)
    run.kill()
    run.wait()
    pipeline.define(a=step("true"))
    assert pipeline.run() == ["a", "a"]
    wait_until(lambda: not pipeline.project.processes())


def test_a_step_is_steered_while_it_runs_and_after(pipeline):
    project = pipeline.project
    pipeline.define(tune=sweep(HELD_AT_THIRD), z=step('echo ${{ steps.tune.best.params.x }} > "$out/x"'))
    project.cli("run", "pipeline.yaml", "--detach")
    wait_until(lambda: (pipeline.side / "held").exists() and pipeline.states()["tune"] == "running")
    project.cli("cancel", "--step", "tune", 2)
    wait_until(lambda: project.json("status")["state"] == "finished")
    wait_until(lambda: not project.processes())
    pipeline.ran()

    project.cli("add", "pipeline.yaml", "--step", "tune", "x=0")
    assert pipeline.actions() == ["run", "depends"]
    assert pipeline.run() == ["tune", "z"]
    assert float(pipeline.output("z.out/x").read_text()) == 0
    assert pipeline.run() == []
    assert "is no sweep" in project.cli("set", "--step", "z", "limits.trials=2", code=2).stderr
    assert [entry["name"] for entry in project.json("list")] == ["pipeline"]


def test_values_stay_data_and_steps_inherit_the_pipelines_settings(pipeline):
    text = "$(touch pwned); 'x' \"y\" *"
    pipeline.define(
        top={
            "inputs": {"text": text},
            "env": {"A": "top", "B": "top"},
            "setup": "C=set",
            "outputs": {"it": output_of("a")},
        },
        a=step(
            'printf "%s|" "$alias" ${{ inputs.text }} $A $B $C > "$out/f"',
            inputs={"alias": "${{ inputs.text }}"},
            env={"B": "own"},
        ),
    )
    pipeline.run()
    assert pipeline.output("it/f").read_text() == f"{text}|{text}|top|own|set|"


def test_an_ordinary_start_on_another_host_tells_of_no_wait(pipeline):
    project = pipeline.project
    stand_in = pipeline.side.parent / "bin/ssh"
    stand_in.parent.mkdir()
    stand_in.write_text('#!/bin/sh\nexport HOME="$SIDE"; cd; exec sh\n')
    stand_in.chmod(0o755)
    pipeline.define(top={"executor": {"type": "ssh", "hosts": ["elsewhere"]}}, a=step("true"), tune=sweep())
    assert "waiting" not in project.cli("run", "pipeline.yaml").stdout


def test_doctor_tries_each_way_that_the_steps_take(pipeline):
    pipeline.define(
        a=step("true"),
        b=sweep(inputs={"a": output_of("a")}),
        c=step("true", inputs={"b": output_of("b")}, executor={"type": "local", "slots": 1}, setup="exit 3"),
    )
    checks = pipeline.project.json("doctor", "pipeline.yaml", code=1)
    last = {check["subject"]: (check["step"], check["passed"]) for check in checks}
    assert last == {"this machine, for a, b": ("collect", True), "this machine, for c": ("probe", False)}
    assert pipeline.ran() == []
    assert not (pipeline.path / ".trimtab").exists()


def test_the_example_runs_and_is_then_reused(pipeline):
    project = pipeline.project
    shutil.copytree(ROOT / "examples/pipeline", pipeline.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    assert project.json("check", "pipeline.yaml")["warnings"] == []
    pipeline.run("--trials", 4)
    assert json.loads(pipeline.output("evaluate.report/scores.json").read_text())["accuracy"] > 0.8
    assert pipeline.actions("--trials", 4) == ["reuse"] * 3
