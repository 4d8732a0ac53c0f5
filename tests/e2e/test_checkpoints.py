"""Saving, restoring and deleting checkpoints. A trial's "weights" list the attempts that trained each step."""

import os
import signal
from pathlib import Path

import pytest
from harness import wait_until

TRAINER = """
import json, time
from pathlib import Path

attempt = int(os.environ["TRIMTAB_ATTEMPT"])
weights = json.loads(Path(trimtab.restore(), "weights").read_text()) if trimtab.restore() else []
assert len(weights) == trimtab.step()

def train(step, loss, save=True):
    weights.append(attempt)
    if save:
        with trimtab.checkpoint() as path:
            Path(path, "weights").write_text(json.dumps(weights))
    trimtab.report(step=step, loss=loss, weights=json.dumps(weights))

def hang(marker):
    Path(marker).write_text(f"{os.getpid()}\\n")
    time.sleep(600)
"""


def stored(project):
    """The (trial, step) of each listed checkpoint. Each is held, and the disk has these and no others."""
    listed = project.json("checkpoints")
    assert all(checkpoint["holders"] for checkpoint in listed)
    expected = {Path(checkpoint["path"], "weights") for checkpoint in listed}
    wait_until(lambda: weight_files(project) == expected, "the disk to hold only what is listed")
    return [(checkpoint["trial"], checkpoint["step"]) for checkpoint in listed]


def weight_files(project):
    return {Path(folder, "weights") for folder, _, files in os.walk(project.state) if "weights" in files}


def counted_steps(project, trial):
    return [report["step"] for report in project.json("metrics", trial) if report["counts"]]


def test_a_retry_continues_from_the_latest_checkpoint(project):
    script = """
for step in range(trimtab.step() + 1, 7):
    train(step, 1 / step, save=step % 2 == 0)
    if (attempt, step) in [(0, 3), (1, 5)]:
        sys.exit(3)
"""
    project.sweep(python=TRAINER + script, limits={"trials": 1, "retries": 2})
    project.run()
    [trial] = project.trials()
    assert trial["metrics"]["weights"] == "[0, 0, 1, 1, 2, 2]"
    assert [attempt["from_step"] for attempt in trial["attempts"]] == [0, 2, 4]
    assert counted_steps(project, 0) == [1, 2, 3, 4, 5, 6]


def test_a_failed_trial_keeps_its_latest_checkpoint_for_the_retry_command(project):
    script = """
for step in range(trimtab.step() + 1, 5):
    train(step, step)
    if (attempt, step) == (0, 3):
        sys.exit(3)
"""
    project.sweep(python=TRAINER + script, limits={"trials": 1, "retries": 0}, checkpoints={"keep": 1, "by": "best"})
    project.run(code=1)
    assert stored(project) == [(0, 1), (0, 3)]
    project.cli("retry")
    project.run()
    assert project.trials()[0]["metrics"]["weights"] == "[0, 0, 0, 1]"
    assert stored(project) == [(0, 1)]


@pytest.mark.parametrize("how", ["interrupt", "kill everything"])
def test_an_interrupted_trial_continues_from_its_latest_checkpoint(project, how):
    script = """
for step in range(trimtab.step() + 1, 5):
    train(step, 1 / step, save=step != 3)
    if (attempt, step) == (0, 3):
        hang("hanging")
"""
    project.sweep(python=TRAINER + script, limits={"trials": 1, "retries": 0})
    run = project.start()
    wait_until(lambda: project.lines("hanging") and project.trials()[0]["step"] == 3, "three steps")
    if how == "interrupt":
        run.send_signal(signal.SIGINT)
    else:
        project.kill([run.pid, *project.agents(), int(project.lines("hanging")[0])])
    run.wait()
    project.run()
    assert project.trials()[0]["metrics"]["weights"] == "[0, 0, 1, 1]"
    assert counted_steps(project, 0) == [1, 2, 3, 4]


@pytest.mark.parametrize("accident", ["os.kill(os.getpid(), 9)", "raise OSError"])
def test_a_half_written_checkpoint_is_never_used(project, accident):
    script = f"""
for step in range(trimtab.step() + 1, 4):
    if (attempt, step) == (0, 3):
        try:
            with trimtab.checkpoint() as path:
                Path(path, "weights").write_text("[0, 0,")
                {accident}
        except OSError:
            trimtab.report(step=step, loss=1)
            sys.exit(1)
    train(step, 1 / step)
"""
    project.sweep(python=TRAINER + script, limits={"trials": 1, "retries": 1}, checkpoints={"keep": 5})
    project.run()
    assert project.trials()[0]["metrics"]["weights"] == "[0, 0, 1]"
    assert stored(project) == [(0, 1), (0, 2), (0, 3)]


def test_a_checkpoint_that_no_report_follows_is_dropped_with_a_warning(project):
    script = """
train(1, 1)
with trimtab.checkpoint() as path:
    Path(path, "weights").write_text("late")
"""
    project.sweep(python=TRAINER + script, limits={"trials": 1})
    assert "its last checkpoint was not kept, since no report followed it" in project.run().stdout
    assert stored(project) == [(0, 1)]


def test_a_trial_cannot_spoil_the_checkpoint_that_it_restores(project):
    script = """
if attempt == 1:
    Path(trimtab.restore(), "weights").write_text("spoilt")
    sys.exit(1)
train(trimtab.step() + 1, 1)
sys.exit(attempt == 0)
"""
    project.sweep(python=TRAINER + script, limits={"trials": 1, "retries": 2})
    project.run()
    assert project.trials()[0]["metrics"]["weights"] == "[0, 2]"


@pytest.mark.parametrize(
    ("policy", "kept"),
    [
        ({"keep": 1}, [(0, 5), (1, 5), (2, 5)]),
        ({"keep": 2, "keep_trials": 1}, [(1, 4), (1, 5)]),
        ({"keep": 2, "by": "best", "keep_trials": 2}, [(1, 2), (1, 3), (2, 2), (2, 3)]),
    ],
)
def test_the_policy_says_what_stays_on_the_disk(project, policy, kept):
    script = """
for step, loss in enumerate([float("nan"), 1, 2, 4, 5], 1):
    train(step, loss + trimtab.params()["x"])
"""
    starts = [{"x": 0.9}, {"x": 0.1}, {"x": 0.5}]
    project.sweep(python=TRAINER + script, start_with=starts, limits={"trials": 3}, checkpoints=policy)
    project.run()
    assert stored(project) == kept


def test_the_disk_is_bounded_while_trials_run_and_shrinks_with_the_policy(project):
    script = """
for step in range(1, 21):
    train(step, 1 / step)
hang("hanging")
"""
    project.sweep(python=TRAINER + script, limits={"trials": 1}, checkpoints={"keep": 3})
    run = project.start()
    wait_until(lambda: project.lines("hanging") and project.trials()[0]["step"] == 20, "twenty steps")
    wait_until(lambda: len(project.json("checkpoints")) == 3, "all but three to be released")
    assert stored(project) == [(0, 18), (0, 19), (0, 20)]
    project.cli("set", "checkpoints.keep=1")
    assert stored(project) == [(0, 20)]
    table = project.cli("checkpoints").stdout
    assert "trial 0 continues from it" in table
    assert table.endswith("1 checkpoint, 60 B\n")
    project.cli("stop")
    run.wait()


def test_any_program_hands_over_a_folder_and_naming_it_twice_is_harmless(project):
    project.sweep(
        shell="""
        if [ -n "$TRIMTAB_RESTORE" ]; then
          report '"step": 2, "loss": '"$(cat "$TRIMTAB_RESTORE/weights")"', "from": '"$TRIMTAB_STEP"
          exit
        fi
        mkdir saved && echo 7 > saved/weights
        report '"step": 1, "loss": 9, "checkpoint": "saved"'
        report '"step": 1, "loss": 9, "checkpoint": "saved"'
        exit 1
        """,
        own_folder=True,
        limits={"trials": 1, "retries": 1},
        checkpoints={"keep": 1},
    )
    project.run()
    [trial] = project.trials()
    assert trial["metrics"] == {"loss": 7, "from": 1}
    assert stored(project) == [(0, 1)]
    assert Path(trial["checkpoint"], "weights").read_text() == "7\n"
    assert not (project.path / "saved").exists()


RANKED = """
for step in range(trimtab.step() + 1, 10):
    train(step, trimtab.params()["x"] + 1 / step)
"""


def assert_no_step_was_repeated(project):
    for trial in project.trials():
        assert [report["step"] for report in project.json("metrics", trial["id"])] == list(range(1, trial["step"] + 1))


@pytest.mark.parametrize(("name", "slots"), [("hyperband", 1), ("hyperband", 3), ("bohb", 2)])
def test_brackets_resume_their_best_trials_from_checkpoints(project, name, slots):
    project.sweep(
        python=TRAINER + RANKED,
        search="auto" if name == "bohb" else "random",
        scheduler={"name": name, "max_step": 9},
        limits={"trials": 17, "concurrency": slots},
        checkpoints={"keep": 1, "keep_trials": 1},
    )
    project.run()
    trials = project.trials()
    for bracket, ends in [(trials[:9], [9, 3, 3, 1, 1, 1, 1, 1, 1]), (trials[9:14], [9, 3, 3, 3, 3])]:
        assert [trial["step"] for trial in sorted(bracket, key=lambda trial: trial["params"]["x"])] == ends
    assert [trial["state"] for trial in trials[14:]] == ["succeeded"] * 3
    assert any(attempt["restored"] for trial in trials for attempt in trial["attempts"])
    assert_no_step_was_repeated(project)
    assert stored(project) == [(project.json("best")["id"], 9)]
    assert project.json("status")["search"] == ("auto: bohb" if name == "bohb" else "random")


def test_asha_promotes_a_paused_trial_once_worse_ones_have_come(project):
    project.sweep(
        python=TRAINER + RANKED,
        start_with=[{"x": tenths / 10} for tenths in range(9)],
        scheduler={"name": "asha", "max_step": 9, "promote": True},
        limits={"trials": 9, "concurrency": 1},
    )
    project.run()
    trials = project.trials()
    assert [trial["step"] for trial in trials] == [9, 3, 3, 1, 1, 1, 1, 1, 1]
    assert [trial["state"] for trial in trials] == ["succeeded"] + ["stopped"] * 8
    assert [attempt["state"] for attempt in trials[0]["attempts"]] == ["paused", "paused", "succeeded"]
    assert trials[0]["metrics"]["weights"] == "[0, 1, 1, 2, 2, 2, 2, 2, 2]"
    assert_no_step_was_repeated(project)


def test_a_paused_trial_without_checkpoints_starts_over_and_says_so(project):
    script = """
for step in range(1, 4):
    trimtab.report(step=step, loss=trimtab.params()["x"])
"""
    project.sweep(python=script, scheduler={"name": "hyperband", "max_step": 3}, limits={"trials": 3, "concurrency": 1})
    project.run()
    best = project.json("best")
    assert (best["state"], best["step"]) == ("succeeded", 3)
    assert any("paused without a checkpoint" in warning for warning in best["warnings"])
