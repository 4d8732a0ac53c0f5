"""examples/ddp, with PyTorch's own rendezvous and collectives."""

import shutil
import subprocess
import sys

from harness import ROOT, Project

TRAINING_ROWS = 40_111


def test_a_promoted_gang_continues_mid_epoch_and_sees_every_row_once(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(ROOT / "examples/ddp", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "rows"))
    (tmp_path / "ddp.yaml").rename(tmp_path / "sweep.yaml")
    subprocess.run([sys.executable, "make_rows.py"], cwd=tmp_path, check=True)
    # The first is paused for want of rivals, and goes on once two worse ones have come.
    with open(tmp_path / "sweep.yaml", "a") as config:
        config.write("start_with: [{lr: 0.02, batch_size: 128}, {lr: 1.0e-4}, {lr: 2.0e-4}]\n")
    assert project.start("--trials", 3).wait() == 0, project.lines("run.out")

    promoted = project.trials()[0]
    assert [attempt["from_step"] for attempt in promoted["attempts"]][:2] == [0, 1]
    assert [len(attempt["workers"]) for attempt in promoted["attempts"]] == [2] * len(promoted["attempts"])
    rows = {report["step"]: report["metrics"]["rows"] for report in project.json("metrics", promoted["id"])}
    assert 0 < rows[1] < TRAINING_ROWS == rows[3]
    assert {trial["state"] for trial in project.trials()} <= {"stopped", "succeeded"}
    project.close()
