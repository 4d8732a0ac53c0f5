"""Changing a sweep while it runs, and between runs."""

import shutil
import signal

import pytest
from harness import wait_until

REPORT_X = 'report "\\"loss\\": $x"'
GATED = f"await_file go; {REPORT_X}"


def test_retry_failed(project):
    """retry-failed"""
    script = f"[ -e roomy ] || [ $((TRIMTAB_TRIAL_ID % 5)) -lt 3 ] || {{ echo out of memory >&2; exit 1; }}; {REPORT_X}"
    project.sweep(shell=script, search="tpe", limits={"trials": 50, "concurrency": 4})
    project.run()
    before = project.trials()
    failed = [trial["id"] for trial in before if trial["state"] == "failed"]
    assert len(failed) == 20

    project.touch("roomy")
    assert project.json("retry")["trials"] == failed
    project.run("--concurrency", 1)
    after = project.trials()
    assert [trial["params"] for trial in after] == [trial["params"] for trial in before]
    for trial in after:
        expected = ["failed", "succeeded"] if trial["id"] in failed else ["succeeded"]
        assert [attempt["state"] for attempt in trial["attempts"]] == expected
    assert "out of memory" in project.cli("logs", failed[0], "--attempt", 0).stdout

    # The searcher goes on exactly as in a sweep that was handed these results.
    project.cli("export", "-o", "all.json")
    project.cli("import", "sweep.yaml", "all.json", "--dir", "twin")
    project.run("--trials", 1, "--dir", "twin")
    project.run("--trials", 51)
    assert project.trials()[-1]["params"] == project.json("trials", "twin")[-1]["params"]


def test_add_cancel_and_set_reach_a_running_sweep(project):
    project.sweep(shell=GATED, limits={"trials": 4, "concurrency": 1})
    run = project.start()
    project.await_states("running")
    added = project.json("add", "x=0.125")
    assert (added["id"], added["source"], added["params"]) == (1, "manual", {"x": 0.125})
    assert "limits.concurrency is 1" in added["reason"]
    project.cli("cancel", 0)
    project.await_states("canceled", "running")
    project.cli("set", "limits.concurrency=3")
    project.await_states("canceled", "running", "running", "running")
    project.cli("retry", 0)
    project.touch("go")
    assert run.wait() == 0
    assert project.states() == ["succeeded"] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "x=7"], "from 0 to 1"),
        (["add", "xx=0.5"], "did you mean 'x'"),
        (["cancel", "0", "9"], "no trial 9"),
        (["retry", "0"], "is running"),
        (["set", "limits.concurency=2"], "concurrency"),
        (["set", "command=true"], "command"),
        (["set", "resources.cpus=100000"], "resources.cpus"),
    ],
)
def test_a_bad_request_is_refused_and_harms_nothing(project, arguments, message):
    project.sweep(shell=GATED, limits={"trials": 1})
    run = project.start()
    project.await_states("running")
    assert message in project.cli(*arguments, code=2).stderr
    project.touch("go")
    assert run.wait() == 0
    assert project.states() == ["succeeded"]


def test_a_setting_lasts_until_the_file_changes_that_key(project):
    project.sweep(shell=REPORT_X, limits={"trials": 1})
    project.run()
    project.cli("set", "limits.trials=2")
    project.cli("set", "limits.trials=3")
    assert "limits.trials=3" in project.run().stderr
    assert len(project.trials()) == 3
    project.sweep(shell=REPORT_X, limits={"trials": 5})
    project.run()
    assert len(project.trials()) == 5


@pytest.mark.parametrize("how", ["stop", "ctrl-c", "stop after a kill"])
def test_stopping_ends_the_trials_and_the_next_run_continues_them(project, how):
    project.sweep(shell=GATED, limits={"trials": 2, "concurrency": 2})
    run = project.start()
    wait_until(
        lambda: [bool(trial["attempts"] and trial["attempts"][0]["pid"]) for trial in project.trials()] == [True] * 2
    )
    if how != "stop":
        run.send_signal(signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
        run.wait()
    if how != "ctrl-c":
        project.cli("stop")
    assert run.wait() == (-9 if how == "stop after a kill" else 130)
    wait_until(lambda: not project.processes())
    assert project.states() == ["queued"] * 2
    assert project.json("status")["state"] == "interrupted"
    project.touch("go")
    project.run()
    assert [[attempt["state"] for attempt in trial["attempts"]] for trial in project.trials()] == [
        ["interrupted", "succeeded"]
    ] * 2


def test_cancel_ends_a_trial_that_outlived_its_controller(project):
    project.sweep(shell=f"touch started; {GATED}", limits={"trials": 1})
    run = project.start()
    wait_until((project.path / "started").exists)
    run.kill()
    run.wait()
    project.cli("cancel", 0)
    wait_until(lambda: not project.processes())
    project.run(code=1)
    assert project.states() == ["canceled"]


@pytest.mark.parametrize("format", ["csv", "json"])
def test_exported_trials_warm_start_a_new_sweep(project, format):
    space = {"x": [1, 2, 3, 4], "kind": ["=SUM(A1)", 'plain, with "quotes"']}
    project.sweep(shell=f"[ $x != 4 ] && {REPORT_X}", space=space, search="grid", limits={"trials": 7})
    project.run()
    project.cli("export", "--format", format, "-o", "old")
    project.sweep(shell=REPORT_X, space=space, search="tpe", file="new.yaml", limits={"trials": 5})
    assert len(project.json("import", "new.yaml", "old")["trials"]) == 7
    assert project.json("import", "new.yaml", "old")["trials"] == []
    project.cli("run", "new.yaml")
    old, new = project.trials(), project.json("trials", "new")
    essence = [[(trial["params"], trial["state"], trial["value"]) for trial in trials[:7]] for trials in (old, new)]
    assert essence[0] == essence[1]
    assert [trial["source"] for trial in new] == ["imported"] * 7 + ["search"]


def test_a_detached_run_goes_on_after_its_command_returns(project):
    project.sweep(shell=GATED, limits={"trials": 1})
    assert project.json("run", "sweep.yaml", "--detach")["state"] == "running"
    project.await_states("running")
    project.touch("go")
    wait_until(lambda: not project.processes())
    assert project.states() == ["succeeded"]
    assert "Best: trial 0" in (project.state / "controller.log").read_text()


def test_a_setting_outlasts_a_flag_that_is_repeated_or_left_off(project):
    project.sweep(shell=REPORT_X, limits={"trials": 2})
    project.run("--trials", 3)
    project.cli("set", "limits.trials=5")
    for flags in (["--trials", 3], [], []):
        assert "keeping limits.trials=5" in project.run(*flags).stderr
    assert len(project.trials()) == 5
    assert "dropping limits.trials=5" in project.run("--trials", 6).stderr
    assert len(project.trials()) == 6


def test_an_impossible_setting_is_refused_at_the_start(project):
    project.sweep(shell=REPORT_X, limits={"trials": 1})
    project.cli("set", "sweep.yaml", "resources.cpus=100000")
    assert "another `trimtab set`" in project.run(code=2).stderr
    project.cli("set", "resources.cpus=1")
    project.cli("run")
    assert project.states() == ["succeeded"]


def test_a_config_that_is_being_edited_still_names_its_experiment(project):
    config = project.sweep(shell=REPORT_X, limits={"trials": 1}, name="other")
    project.run()
    project.cli("export", "-o", "sweep.yaml", code=2)
    config.write_text(config.read_text() + "\nbad: [")
    assert project.json("status", "sweep.yaml")["name"] == "other"


def test_a_retry_goes_on_without_a_checkpoint_that_was_deleted(project):
    project.sweep(
        python="""
        with trimtab.checkpoint() as path:
            open(path + "/weights", "w").close()
        trimtab.report(step=1, loss=1)
        sys.exit(not os.path.exists("mended"))
        """,
        limits={"trials": 1},
    )
    project.run(code=1)
    shutil.rmtree(project.state / "checkpoints")
    project.touch("mended")
    project.cli("retry")
    project.run()
    (trial,) = project.trials()
    assert (trial["state"], trial["attempts"][1]["from_step"]) == ("succeeded", 0)
    assert "folder is gone" in trial["warnings"][0]


def test_starting_afresh_keeps_what_the_trials_reported_without_a_controller(project):
    project.sweep(shell=f"touch started; await_file go; {REPORT_X}; touch done", limits={"trials": 1})
    run = project.start()
    wait_until((project.path / "started").exists)
    project.kill([run.pid])
    run.wait()
    project.touch("go")
    wait_until((project.path / "done").exists)
    project.run("--fresh")
    (earlier,) = project.json("trials", project.state / "earlier/1")
    assert earlier["value"] == earlier["params"]["x"]
