"""examples/pbt, with its own config and training script."""

import shutil

from harness import ROOT, Project, wait_until

# Training takes less time than the members' starts may differ by, and a member that has finished is no donor. So each
# waits after its first two intervals until the test lets it go on.
IN_STEP = """
    import os, time, spirals, trimtab
    def report(step, real=trimtab.report, **metrics):
        real(step=step, **metrics)
        while step in (4, 8) and not os.path.exists(f"{os.environ['PROJECT']}/past-{step}"):
            time.sleep(0.02)
    trimtab.report = report
    spirals.main()
"""


def test_a_clone_takes_its_donors_weights_and_its_own_learning_rate(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(ROOT / "examples/pbt", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    (tmp_path / "pbt.yaml").rename(tmp_path / "sweep.yaml")
    project.write("in_step.py", IN_STEP)
    controller = project.start("--set", "command=python in_step.py")
    wait_until(lambda: [trial["step"] for trial in project.trials()[:4]] == [4] * 4, "every member's first score")
    project.touch("past-4")
    wait_until(lambda: len(project.trials()) > 4, "a clone")
    project.touch("past-8")
    assert controller.wait() == 0, project.lines("run.out")

    trials = project.trials()
    clones = [trial for trial in trials if trial["source"] == "clone" and trial["attempts"]]
    assert clones
    for clone in clones:
        assert clone["attempts"][0]["from_step"] > 0
        assert clone["params"]["width"] == trials[clone["parent"]]["params"]["width"]
        assert clone["metrics"]["lr"] == clone["params"]["lr"]
    assert project.json("lineage")[-1]["to_step"] == 20
    project.close()
