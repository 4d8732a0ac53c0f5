"""Jobs that Slurm refuses or leaves pending: what passes is waited out, and what cannot pass fails at once."""

import subprocess
import uuid

import pytest
from harness import wait_until
from interruption import await_reason, outcomes
from test_slurm import jobs_of, no_job_is_left, slurm, sweep, wrap  # noqa: F401

REPORTS = "report '\"loss\": 1'"


class Partition:
    """One test's own, on the nodes of `main`."""

    def __init__(self):
        self.name = "p" + uuid.uuid4().hex[:8]
        slurm("scontrol", "create", f"partitionname={self.name}", "nodes=node1,node2")

    def set(self, *settings):
        slurm("scontrol", "update", f"partitionname={self.name}", *settings)


@pytest.fixture
def partition():
    made = Partition()
    yield made
    deletion = ["scontrol", "delete", f"partitionname={made.name}"]
    wait_until(lambda: subprocess.run(deletion, capture_output=True, check=False).returncode == 0, "its last job's end")


def await_trial_reason(project, words, trial):
    wait_until(lambda: len(project.trials()) > trial, f"trial {trial}")
    await_reason(project, words, trial)


def test_slurm_drained_partition_is_waited_out_from_the_start(project, partition):
    partition.set("state=drain")
    sweep(project, REPORTS, partition=partition.name, limits={"trials": 3, "concurrency": 2, "retries": 0})
    failed = [check for check in project.json("doctor", "sweep.yaml", code=1) if not check["passed"]]
    assert [check["step"] for check in failed] == ["sbatch", "sinfo"]
    assert "passes with time" in failed[0]["advice"]

    controller = project.start()
    await_trial_reason(project, "Required partition not available (inactive or drain)", 1)
    partition.set("state=up")
    assert controller.wait() == 0
    assert [outcomes(trial) for trial in project.trials()] == [["succeeded"]] * 3


def test_slurm_drained_in_any_words_is_waited_out_once_a_job_was_taken_and_after_a_restart(project, partition):
    """The same refusal, or the same limit, would fail a sweep's first job."""
    shell = f"touch started; await_file go; {REPORTS}"
    limits = {"trials": 2, "concurrency": 1, "retries": 0}
    sweep(project, shell, partition=partition.name, time="10m", resources={"cpus": 2}, limits=limits)
    controller = project.start()
    wait_until((project.path / "started").exists, "the first trial")
    partition.set("maxcpuspernode=1")
    project.touch("go")
    await_trial_reason(project, "does not take its job yet", 1)
    controller.kill()
    controller.wait()

    wrap(project, "sbatch", '"$real" "$@" || { touch "$PROJECT/refused"; exit 1; }')
    controller = project.start()
    wait_until((project.path / "refused").exists, "the next refusal")
    partition.set("maxcpuspernode=4", "maxtime=5")
    await_reason(project, "is pending (PartitionTimeLimit", 1)
    partition.set("maxtime=60")
    assert controller.wait() == 0
    assert [outcomes(trial) for trial in project.trials()] == [["succeeded"]] * 2


@pytest.mark.parametrize(
    ("settings", "resources", "words"),
    [
        (["maxmempernode=100"], {"memory": "200MB"}, "MaxMemPerLimit"),
        (["allowaccounts=others"], {}, "use this partition"),
        (["nodes=node1"], {"cpus": 6}, "PartitionConfig"),
    ],
)
def test_slurm_never_starts_fails_at_once(project, partition, settings, resources, words):
    partition.set(*settings)
    sweep(project, REPORTS, partition=partition.name, resources=resources)
    project.run(code=1)
    assert "can never start" in project.trials()[0]["reason"]
    assert words in project.trials()[0]["reason"]
    project.cli("doctor", "sweep.yaml", code=1)


@pytest.mark.parametrize(
    ("setting", "words"), [("maxmempernode=100", "MaxMemPerNode 100"), ("allowaccounts=others", "allowed accounts")]
)
def test_slurm_never_starts_in_any_of_several_partitions(project, partition, setting, words):
    partition.set(setting)
    sweep(project, REPORTS, partition=f"spare,{partition.name}", time="2h", resources={"memory": "200MB"})
    project.run(code=1)
    assert "MaxTime 01:00:00 in spare" in project.trials()[0]["reason"]
    assert f"{words} in {partition.name}" in project.trials()[0]["reason"]


def test_slurm_never_starts_is_not_said_while_one_of_several_partitions_may_take_the_job(project, partition):
    """A stand-in shows the reason of the other partition, as Slurm may."""
    partition.set("state=down")
    wrap(project, "squeue", '"$real" "$@" | sed s/PartitionDown/PartitionTimeLimit/')
    wrap(project, "sacctmgr", 'touch "$PROJECT/looked"; exec "$real" "$@"')
    sweep(project, REPORTS, partition=f"spare,{partition.name}", time="2h")
    controller = project.start()
    await_trial_reason(project, "PartitionTimeLimit", 0)
    wait_until((project.path / "looked").exists, "a look at the limits")
    partition.set("state=up")
    assert controller.wait() == 0
    assert outcomes(project.trials()[0]) == ["succeeded"]


def test_slurm_never_starts_is_not_said_of_a_partition_that_is_down(project, partition):
    partition.set("state=down")
    sweep(project, REPORTS, partition=partition.name)
    assert f"{partition.name} is in the state down" in project.cli("doctor", "sweep.yaml", code=1).stdout
    controller = project.start()
    await_trial_reason(project, "PartitionDown", 0)
    partition.set("state=up")
    assert controller.wait() == 0


def test_slurm_clusters_without_accounting_fails_at_once(project):
    sweep(project, REPORTS, options=["--clusters=other"])
    project.run(code=1)
    assert "Slurm cannot be asked" in project.trials()[0]["reason"]
