"""The state folder lies on a small file system of its own, which really runs out of space."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, wait_until
from pipelines import output_of, step, sweep


class SmallDisk:
    """A tmpfs over the project's .trimtab, in a mount namespace that the project's commands enter."""

    def __init__(self, project):
        self._project = project
        mount_point = project.path / ".trimtab"
        mount_point.mkdir()
        script = 'mount -t tmpfs -o size=8m tmpfs "$0" && echo mounted && read line'
        self._holder = subprocess.Popen(
            ["unshare", "-Urm", "sh", "-c", script, mount_point], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._holder.stdout.readline() == b"mounted\n"
        self.root = Path(f"/proc/{self._holder.pid}/root{mount_point}")
        enter = ["nsenter", "-t", str(self._holder.pid), "-U", "-m", "--preserve-credentials"]
        project.program = [*enter, "env", "-C", str(project.path), BINARY]

    def fill(self, leaving=0):
        (self.root / "spare").write_bytes(bytes(leaving))
        with open(self.root / "ballast", "wb", buffering=0) as ballast, pytest.raises(OSError, match="No space"):
            while True:
                ballast.write(bytes(4096))
        (self.root / "spare").unlink()

    def files_named(self, name):
        """Unlike Path.rglob, os.walk bears a folder that is deleted under it."""
        return [Path(folder, name) for folder, _, files in os.walk(self.root) if name in files]

    def free(self):
        """A trial's failure is put down to the disk only while that is full, so trials and agents end first."""
        wait_until(lambda: not self._project.processes(), "every process to end")
        (self.root / "ballast").unlink()

    def close(self):
        self._holder.communicate()


@pytest.fixture
def disk(project):
    made = SmallDisk(project)
    yield made
    made.close()


def test_resume_disk_full(project, disk):
    project.sweep(
        python="""
        import time
        from pathlib import Path

        if restored := trimtab.restore():
            assert Path(restored, "weights").read_bytes() == bytes([trimtab.step()]) * 1_000_000
        for step in range(trimtab.step() + 1, 5):
            while step == 3 and not os.path.exists("go"):
                time.sleep(0.01)
            with trimtab.checkpoint() as path:
                Path(path, "weights").write_bytes(bytes([step]) * 1_000_000)
            trimtab.report(step=step, loss=1 / step)
        """,
        limits={"trials": 1},
    )
    run = project.start()
    wait_until(lambda: project.trials() and [c["step"] for c in project.json("checkpoints")] == [2], "two steps")
    wait_until(lambda: len(disk.files_named("weights")) == 1, "the first checkpoint to be deleted")
    disk.fill(leaving=500_000)
    project.touch("go")
    assert run.wait() == 1
    assert "disk is full" in (project.path / "run.out").read_text()

    disk.free()
    project.run()
    (trial,) = project.trials()
    assert (trial["state"], trial["value"]) == ("succeeded", 0.25)
    assert [attempt["from_step"] for attempt in trial["attempts"]] == [0, 2]
    assert [path.stat().st_size for path in disk.files_named("weights")] == [1_000_000]


@pytest.mark.parametrize("leaving", [0, 20_000, 150_000])
def test_a_disk_that_fills_under_the_journal_costs_no_trial(project, disk, leaving):
    project.sweep(
        shell="""
        [ $TRIMTAB_TRIAL_ID -lt 5 ] || await_file go
        echo working
        for step in 1 2 3; do report "\\"step\\": $step, \\"loss\\": $x" || exit 1; done
        """,
        limits={"trials": 80, "concurrency": 2},
    )
    run = project.start()
    project.await_states(*["succeeded"] * 5, "running", "running")
    disk.fill(leaving)
    project.touch("go")
    assert run.wait() == 1
    assert "disk is full" in (project.path / "run.out").read_text()
    assert project.states()[:5] == ["succeeded"] * 5

    disk.free()
    project.run()
    trials = project.trials()
    assert [(trial["state"], trial["step"]) for trial in trials] == [("succeeded", 3)] * 80
    assert all(len(trial["attempts"]) == 1 for trial in trials[:5])


def test_a_disk_that_is_full_from_the_start_is_named(project, disk):
    project.sweep(shell="report '\"loss\": 1'", limits={"trials": 2})
    disk.fill()
    assert "disk is full" in project.run(code=1).stderr
    disk.free()
    project.run()
    disk.fill()
    assert project.json("best")["value"] == 1
    assert "disk is full" in project.run("--trials", 3, code=1).stderr
    disk.free()
    project.run("--trials", 3)
    assert project.states() == ["succeeded"] * 3


@pytest.mark.parametrize("leaving", [0, 30_000, 200_000, 700_000])
def test_a_disk_that_fills_under_a_pipeline_costs_no_finished_work(pipeline, disk, leaving):
    trial = """
        if [ $TRIMTAB_TRIAL_ID = 2 ]; then touch "$SIDE/held"; await_file "$SIDE/go"; fi
        head -c 300000 "$a/rows" > "$out/model" && report "\\"loss\\": $x"
    """
    pipeline.define(
        a=step('head -c 500000 /dev/zero > "$out/rows"'),
        tune=sweep(trial, inputs={"a": output_of("a")}),
        z=step('cat "$model/model" "$a/rows" > "$out/all"', inputs={"model": output_of("tune"), "a": output_of("a")}),
    )
    run = pipeline.start()
    wait_until(lambda: (pipeline.side / "held").exists() and pipeline.states()["tune"] == "running")
    disk.fill(leaving)
    (pipeline.side / "go").touch()
    assert run.wait() == 1
    assert "disk is full" in pipeline.project.cli("run", "pipeline.yaml", code=1).stderr

    disk.free()
    pipeline.run()
    trials = pipeline.project.json("trials")
    assert [trial["state"] for trial in trials] == ["succeeded"] * 3
    assert [len(trial["attempts"]) for trial in trials[:2]] == [1, 1]
    assert pipeline.steps["a"]["state"] == "reused"
    output = disk.root / pipeline.output("z.out/all").relative_to(pipeline.path / ".trimtab")
    assert output.stat().st_size == 800_000
