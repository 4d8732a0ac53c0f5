"""Only a trial's own failure spends a trial."""

import shutil
import signal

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
