"""examples/pbt, as it stands."""

import shutil

from harness import ROOT, Project


def test_a_clone_takes_its_donors_weights_and_its_own_learning_rate(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(ROOT / "examples/pbt", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    (tmp_path / "pbt.yaml").rename(tmp_path / "sweep.yaml")
    assert project.start().wait() == 0, project.lines("run.out")

    trials = project.trials()
    clones = [trial for trial in trials if trial["source"] == "clone" and trial["attempts"]]
    assert clones
    for clone in clones:
        assert clone["attempts"][0]["from_step"] > 0
        assert clone["params"]["width"] == trials[clone["parent"]]["params"]["width"]
        assert clone["metrics"]["lr"] == clone["params"]["lr"]
    assert project.json("lineage")[-1]["to_step"] == 20
    project.close()
