"""Inputs that change under a running step, and files that only look like a change."""

import os
import shutil
import signal
import subprocess

import pytest
from harness import BINARY, wait_until
from pipelines import contents, output_of, step, sweep

RAW = {"raw": {"path": "current/data"}}
# Reads its input between two gates.
READER = """
    touch "$SIDE/began"; await_file "$SIDE/read"; seen=$(cat "$raw"/*); touch "$SIDE/has read"
    await_file "$SIDE/end"; echo $seen > "$out/seen"; report '"loss": 1'
"""


def lay_out_data(pipeline):
    pipeline.project.write("v1/data/rows", "right")
    pipeline.project.write("v2/data/rows", "wrong")
    (pipeline.path / "current").symlink_to("v1")


def shell(pipeline, line):
    subprocess.run(line, shell=True, cwd=pipeline.path, check=True)


def let_it_read(pipeline):
    (pipeline.side / "read").touch()
    wait_until((pipeline.side / "has read").exists)


OVERWRITE = ("cp -p v1/data/rows kept; echo wrong > v1/data/rows", "cp -p kept v1/data/rows")
SWAP = "mv v1/data spare; mv v2/data v1; mv spare v2/data"


@pytest.mark.parametrize(
    ("change", "restore"),
    [
        OVERWRITE,
        ("cp v2/data/rows v1/data/more", "rm v1/data/more"),
        (SWAP, SWAP),
        ("ln -sfn v2 current", "ln -sfn v1 current"),
    ],
    ids=["overwritten", "added to", "folder swapped", "link turned"],
)
def test_an_input_that_is_changed_and_restored_leaves_no_entry(pipeline, change, restore):
    lay_out_data(pipeline)
    pipeline.define(a=step(READER, inputs=RAW))
    run = pipeline.start()
    wait_until((pipeline.side / "began").exists)
    shell(pipeline, change)
    let_it_read(pipeline)
    shell(pipeline, restore)
    (pipeline.side / "end").touch()
    assert run.wait() == 1
    assert "current/data" in pipeline.project.json("status")["steps"][0]["reason"]
    assert "that work is repeated" in pipeline.plan()["a"]["reasons"][-1]
    assert pipeline.run() == ["a", "a"]
    assert pipeline.output("a.out/seen").read_text() == "right\n"


@pytest.mark.parametrize("runs_between", [False, True])
def test_an_input_that_changes_under_a_trial_that_outlived_its_run(pipeline, runs_between):
    lay_out_data(pipeline)
    pipeline.define(a=step(READER, inputs=RAW))
    run = pipeline.start()
    wait_until((pipeline.side / "began").exists)
    run.kill()
    run.wait()
    shell(pipeline, OVERWRITE[0])
    let_it_read(pipeline)
    (pipeline.side / "end").touch()
    wait_until(lambda: len(pipeline.project.processes()) == len(pipeline.project.agents()))
    if runs_between:
        pipeline.run()
    shell(pipeline, OVERWRITE[1])
    pipeline.run()
    assert pipeline.output("a.out/seen").read_text() == "right\n"


def test_accept_changes_keeps_the_work_of_a_step_whose_input_was_touched(pipeline):
    lay_out_data(pipeline)
    pipeline.define(a=step('touch "$raw/rows"', inputs=RAW))
    assert pipeline.run(code=1) == ["a"]
    assert "current/data/rows was written to or touched" in pipeline.steps["a"]["reason"]
    assert pipeline.run("--accept-changes") == pipeline.run() == []
    assert pipeline.run("--accept-changes", "--force", "a") == ["a"]


def test_reading_an_input_as_programs_do_is_no_change(pipeline):
    lay_out_data(pipeline)
    pipeline.define(a=sweep('mkdir -p "$raw/__pycache__"; ln "$raw/rows" "$out"; report \'"loss": 1\'', inputs=RAW))
    assert pipeline.run() == ["a"] * 3


HELD_AT_THIRD = """
    if [ "$TRIMTAB_TRIAL_ID" = 2 ]; then touch "$SIDE/held"; await_file "$SIDE/go"; fi
    cp "$raw/rows" "$out"; report "\\"loss\\": -$TRIMTAB_TRIAL_ID.5"
"""


def start_held_sweep(pipeline):
    lay_out_data(pipeline)
    pipeline.define(a=sweep(HELD_AT_THIRD, trials=4, inputs=RAW))
    run = pipeline.start()
    wait_until((pipeline.side / "held").exists)
    wait_until(lambda: pipeline.project.json("status")["steps"][0]["reason"].startswith("trial 1 is the best"))
    return run


def attempts(pipeline):
    return [len(trial["attempts"]) for trial in pipeline.project.json("trials")]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_sweep_continues_after_its_inputs_were_touched_or_copied(pipeline, how):
    run = start_held_sweep(pipeline)
    run.send_signal(how)
    run.wait()
    pipeline.project.cli("stop")
    wait_until(lambda: not pipeline.project.processes())
    shutil.copytree(pipeline.path, pipeline.path.with_name("copy"), symlinks=True)
    pipeline.move_to("copy")
    os.utime(pipeline.path / "v1/data/rows")
    (pipeline.side / "go").touch()
    pipeline.run()
    assert attempts(pipeline) == [1, 1, 2, 1]


def test_a_change_costs_a_sweep_only_the_trials_that_may_have_seen_it(pipeline):
    run = start_held_sweep(pipeline)
    shell(pipeline, OVERWRITE[0])
    (pipeline.side / "go").touch()
    assert run.wait() == 1
    shell(pipeline, OVERWRITE[1])
    pipeline.run()
    assert attempts(pipeline)[:3] == [1, 1, 2]
    assert pipeline.output("a.out/rows").read_text() == "right"


def test_a_checkpoint_that_may_have_seen_a_change_is_not_restored(pipeline):
    lay_out_data(pipeline)
    save = 'mkdir "$TRIMTAB_TRIAL_DIR/c"; report "\\"step\\": 1, \\"checkpoint\\": \\"$TRIMTAB_TRIAL_DIR/c\\""'
    touch_once = 'test -e "$SIDE/touched" || touch "$SIDE/touched" "$raw/rows"'
    pipeline.define(a=step(f'{touch_once}; echo $TRIMTAB_STEP > "$out/from"; {save}', inputs=RAW))
    pipeline.run(code=1)
    pipeline.run()
    assert pipeline.output("a.out/from").read_text() == "0\n"


def test_bookkeeping_in_an_output_is_handed_on_but_does_not_count(pipeline):
    pipeline.define(
        a=step('mkdir "$out/__pycache__"; echo $$ > "$out/__pycache__/m.pyc"; touch "$out/m.py"'),
        b=step('ls "$a" > "$out/names"', inputs={"a": output_of("a")}),
    )
    pipeline.run()
    assert set(pipeline.output("b.out/names").read_text().split()) == {"__pycache__", "m.py"}
    assert pipeline.run("--force", "a") == ["a"]


def test_setting_a_path_leaves_the_default_code_of_other_steps_alone(pipeline):
    for name in ("one.csv", "two.csv"):
        pipeline.project.write(name, name)
    pipeline.define(
        a=step('cp * "$out" || true', code=None, inputs={"raw": {"path": "one.csv"}}), other=step("true", code=None)
    )
    pipeline.run()
    assert pipeline.run("--set", "raw=two.csv") == ["a"]
    assert contents(pipeline.output("a")) == {}


def test_a_log_of_one_command_is_not_code_for_the_next(pipeline):
    pipeline.define(a=step("true", code=None))
    for command, log in [("run", "first.log"), ("plan", "plan.txt"), ("run", "second.log")]:
        shell_line = f"exec '{BINARY}' {command} pipeline.yaml > {log} 2>&1"
        subprocess.run(shell_line, shell=True, cwd=pipeline.path, env=pipeline.project.env, check=True)
    assert pipeline.run() == ["a"]
    assert pipeline.states() == {"a": "reused"}
