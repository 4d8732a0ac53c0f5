"""Only a trial's own failure spends a trial."""

import shutil
import signal

import pytest
from harness import BINARY, wait_until


def test_nofile_concurrency(project):
    script = """await_file go; report '"loss": 1'"""
    project.sweep(shell=script, limits={"trials": 60, "concurrency": 60})
    project.program = ["sh", "-c", 'ulimit -n 128 && exec "$@"', "sh", BINARY]
    controller = project.start()
    wait_until(lambda: project.trials() and "ulimit -n" in project.json("status")["reason"])
    project.touch("go")
    assert controller.wait() == 0
    assert project.states() == ["succeeded"] * 60


def test_spawn_failures_burn_budget(project):
    folder = project.path / "inner"
    script = """touch began; await_file go; report '"loss": 1'"""
    project.sweep(shell=script, workdir="inner", shared=["."], limits={"trials": 20})
    folder.mkdir()
    (project.path / "trial.sh").rename(folder / "trial.sh")
    controller = project.start()
    project.await_states("running")
    wait_until((project.path / "began").exists)
    folder.rename(project.path / "renamed")
    project.touch("go")
    assert controller.wait() == 1
    assert "no trial can start on this machine" in "".join(project.lines("run.out"))
    assert project.states() == ["succeeded", "queued"]

    (project.path / "renamed").rename(folder)
    project.run()
    assert project.states() == ["succeeded"] * 20


def test_a_deleted_checkpoint_spends_no_trial(project):
    script = """
        import signal
        with trimtab.checkpoint() as folder:
            open(folder + "/weights", "w").close()
        trimtab.report(step=1, loss=1)
        if not os.path.exists("go"):
            signal.pause()
    """
    project.sweep(python=script, limits={"trials": 1, "grace": 0})
    controller = project.start()
    saved = wait_until(lambda: [trial["checkpoint"] for trial in project.trials() if trial["checkpoint"]])
    controller.send_signal(signal.SIGINT)
    assert controller.wait() == 130
    shutil.rmtree(saved[0])
    project.touch("go")
    project.run()
    (trial,) = project.trials()
    assert (trial["state"], trial["attempts"][-1]["from_step"]) == ("succeeded", 0)
    assert "folder is gone" in trial["warnings"][0]


@pytest.mark.parametrize("command", ["tools/train ${{ params.x }}", ["tools/train", "${{ params.x }}"]])
def test_a_program_that_vanishes_spends_no_trial(project, command):
    script = """
        #!/bin/sh
        [ $TRIMTAB_TRIAL_ID != 1 ] || mv tools moved
        echo '{"loss": 1}' >> "$TRIMTAB_METRICS"
    """
    project.write("tools/train", script).chmod(0o755)
    project.sweep(command=command, shared=["."], limits={"trials": 20})
    assert "tools/train" in project.run(code=1).stderr
    assert project.states() == ["succeeded", "succeeded", "queued"]
    (project.path / "moved").rename(project.path / "tools")
    project.run()
    assert project.states() == ["succeeded"] * 20


def test_a_program_that_a_parameter_names_is_the_trials_own_affair(project):
    command = """${{ params.x }} && echo '{"loss": 1}' >> "$TRIMTAB_METRICS" """
    project.sweep(command=command, space={"x": ["true", "absent"]}, search="grid")
    project.run()
    assert project.states() == ["succeeded", "failed"]


def test_a_renamed_project_spends_no_trial_that_needs_its_path(project):
    inner = project.path / "inner"
    script = f"""test $TRIMTAB_TRIAL_ID != 1 || mv {inner} {inner}-renamed; cat {inner}/data >> "$TRIMTAB_METRICS" """
    project.write("inner/data", '{"loss": 1}\n')
    config = project.sweep(file="inner/sweep.yaml", command=script, limits={"trials": 20})
    assert "was moved or deleted" in project.cli("run", config, "--dir", "state", code=1).stderr
    assert [trial["state"] for trial in project.json("trials", "state")] == ["succeeded", "queued"]


def test_trials_that_ran_while_their_folder_was_moved_run_again(project):
    project.sweep(shell="""touch began; await_file go; report '"loss": 1' || { touch refused; exit 1; }""")
    controller = project.start("--trials", 1)
    wait_until((project.path / "began").exists)
    project.state.rename(project.path / "moved")
    assert controller.wait() == 1
    project.touch("go")
    wait_until((project.path / "refused").exists)
    project.run("--dir", "moved", "--trials", 1)
    (trial,) = project.json("trials", "moved")
    assert [attempt["state"] for attempt in trial["attempts"]] == ["lost", "succeeded"]


def test_a_deleted_agent_folder_spends_no_trial(project):
    project.sweep(shell="""touch began; await_file go; report '"loss": 1' """, limits={"trials": 3})
    controller = project.start()
    wait_until((project.path / "began").exists)
    shutil.rmtree(project.state / "agent")
    project.touch("go")
    assert controller.wait() == 1
    assert "'agent' was deleted" in "".join(project.lines("run.out"))
    project.run()
    assert project.states() == ["succeeded"] * 3
