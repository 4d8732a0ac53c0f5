"""What needs Slurm's accounting: a second cluster, and the limits of a QOS. These run alone, one after another."""

import os
import subprocess

import pytest
from harness import wait_until
from interruption import outcomes
from test_slurm import jobs_of, no_job_is_left, slurm, sweep, wrap  # noqa: F401
from test_slurm_refusals import REPORTS, await_trial_reason
from test_slurm_refusals import partition as partition


def add_qos(qos, limit):
    slurm("sacctmgr", "--immediate", "add", "qos", qos, limit)
    slurm("sacctmgr", "--immediate", "modify", "user", "root", "set", f"qos+={qos}")


def jobs_on_other(project, states="PENDING,RUNNING"):
    rows = slurm("squeue", "-M", "other", "-h", "-t", states, "-o", "%i %Z").splitlines()
    return [row.split()[0] for row in rows if str(project.path) in row]


@pytest.mark.parametrize("chosen_by", ["options", "variable", "the site's sbatch"])
def test_slurm_clusters_job_is_followed_and_canceled_where_it_is(project, chosen_by):
    if chosen_by == "variable":
        project.env["SBATCH_CLUSTERS"] = "other"
    if chosen_by == "the site's sbatch":
        wrap(project, "sbatch", 'exec "$real" -M other "$@"')
    options = ["--hold", *(["-M", "other"] if chosen_by == "options" else [])]
    sweep(project, f"hostname; {REPORTS}", options=options, limits={"trials": 2, "concurrency": 2})
    controller = project.start()
    for trial in (0, 1):
        await_trial_reason(project, "JobHeldUser", trial)
    controller.kill()
    controller.wait()
    assert len(project.json("gc", "--dry-run")["hosts"]) == 2

    controller = project.start()
    project.cli("cancel", 0)
    wait_until(lambda: len(jobs_on_other(project)) == 1, "one job to be canceled")
    slurm("scontrol", "-M", "other", "release", *jobs_on_other(project))
    assert controller.wait() == 0
    assert project.states() == ["canceled", "succeeded"]
    assert project.cli("logs", 1).stdout == "other1\n"
    assert len(jobs_on_other(project, "all")) == 2


def test_slurm_clusters_cancel_no_job_that_has_the_same_id_elsewhere(project):
    def hold(cluster):
        return int(slurm("sbatch", "-M", cluster, "--parsable", "-H", "-o", "/dev/null", "--wrap=:").split(";")[0])

    held = {cluster: [hold(cluster)] for cluster in ("testbed", "other")}
    while held["other"][-1] < held["testbed"][0]:
        held["other"].append(hold("other"))
    # Asking a cluster when it would start the job uses up an id too.
    while held["testbed"][-1] < held["other"][-1] + 4:
        held["testbed"].append(hold("testbed"))
    # Only `other` has that node.
    sweep(project, "await_file never", options=["--clusters=testbed,other", "--nodelist=other1"])
    controller = project.start()
    (job,) = wait_until(lambda: jobs_on_other(project, "RUNNING"), "the job")
    project.cli("stop")
    controller.wait()
    wait_until(lambda: not jobs_on_other(project), "the job's end")
    assert slurm("squeue", "-h", "-j", job, "-o", "%T") == "PENDING"
    for cluster, jobs in held.items():
        slurm("scancel", "-M", cluster, *map(str, jobs))


def test_slurm_clusters_with_an_unknown_name_fails_at_once(project):
    sweep(project, REPORTS, options=["--clusters=nowhere"])
    project.run(code=1)
    assert "No cluster 'nowhere'" in project.trials()[0]["reason"]
    assert "sacctmgr list clusters" in project.cli("doctor", "sweep.yaml", code=1).stdout


@pytest.mark.parametrize(
    ("limit", "reason"), [("MinTRESPerJob=gres/gpu=1", "QOSMinGRES"), ("MaxTRESPerNode=cpu=1", "QOSMaxCpuPerNode")]
)
def test_slurm_never_starts_under_the_limits_of_a_qos(project, limit, reason):
    qos = reason.lower()
    add_qos(qos, limit)
    sweep(project, REPORTS, qos=qos, resources={"cpus": 2})
    project.run(code=1)
    assert f"can never start ({reason}" in project.trials()[0]["reason"]
    assert reason in project.cli("doctor", "sweep.yaml", code=1).stdout


@pytest.mark.parametrize(
    ("qos", "limit", "words"),
    [
        ("user", "MaxTRESPerUser=gres/gpu=1", "MaxTRESPerUser gres/gpu=1 of the QOS user"),
        ("account", "MaxTRESPerAccount=mem=1G", "MaxTRESPerAccount mem=1024M of the QOS account"),
        ("closed", "MaxJobsPerUser=0", "MaxJobsPerUser 0 of the QOS closed"),
    ],
)
def test_slurm_never_starts_if_it_alone_exceeds_a_limit_on_many_jobs(project, qos, limit, words):
    add_qos(qos, limit)
    sweep(project, REPORTS, qos=qos, resources={"gpus": 2, "memory": "2GB"})
    project.run(code=1)
    assert "can never start" in project.trials()[0]["reason"]
    assert words in project.trials()[0]["reason"]


def test_slurm_never_starts_under_the_limit_of_an_account_above_its_own(project):
    slurm("sacctmgr", "--immediate", "add", "account", "faculty", "GrpTRES=cpu=1")
    slurm("sacctmgr", "--immediate", "add", "account", "lab", "parent=faculty")
    slurm("sacctmgr", "--immediate", "add", "user", "root", "account=lab")
    sweep(project, REPORTS, account="lab", resources={"cpus": 2})
    project.run(code=1)
    assert "GrpTRES cpu=1 of the account faculty" in project.trials()[0]["reason"]


def test_slurm_never_starts_is_not_said_of_a_limit_that_other_jobs_have_reached(project, partition):
    """The partition's limit overrides the lower one of the job's own QOS."""
    add_qos("wide", "MaxTRESPerUser=cpu=2")
    add_qos("narrow", "MaxTRESPerUser=cpu=1")
    partition.set("qos=wide")
    other = slurm("sbatch", "--parsable", "-p", partition.name, "-c2", "-o", "/dev/null", "--wrap=sleep 100")
    wait_until(lambda: slurm("squeue", "-h", "-j", other.split(";")[0], "-o", "%T") == "RUNNING", "the other job")
    wrap(project, "sacctmgr", '"$real" "$@"; touch "$PROJECT/looked"')
    sweep(project, REPORTS, partition=partition.name, qos="narrow", resources={"cpus": 2})
    controller = project.start()
    await_trial_reason(project, "QOSMaxCpuPerUserLimit", 0)
    wait_until((project.path / "looked").exists, "a look at the limits")
    slurm("scancel", other.split(";")[0])
    assert controller.wait() == 0
    assert outcomes(project.trials()[0]) == ["succeeded"]


def test_a_trial_that_ends_while_slurmctld_is_down_past_lost_after_is_collected(project):
    other = {**os.environ, "SLURM_CONF": os.environ["TRIMTAB_BED_DIR"] + "/other.conf"}
    shell = f"echo run >> runs; await_file go; {REPORTS}"
    sweep(project, shell, options=["-Mother"], lost_after="1s", limits={"trials": 2, "concurrency": 1, "retries": 0})
    controller = project.start()
    wait_until(lambda: project.lines("runs"), "the first trial")
    wrap(project, "squeue", '"$real" "$@" || { echo >> "$PROJECT/unanswered"; exit 1; }')
    subprocess.run(["scontrol", "shutdown", "slurmctld"], env=other, check=True)
    try:
        wait_until((project.path / "unanswered").exists, "the outage")
        project.touch("go")
        # The pauses between three calls add up to more than lost_after.
        wait_until(lambda: (project.path / "unanswered").stat().st_size >= 3, "the outage to last")
    finally:
        subprocess.run(["slurmctld"], env=other, check=True)
    assert controller.wait() == 0
    assert [outcomes(trial) for trial in project.trials()] == [["succeeded"]] * 2
    assert project.lines("runs") == ["run"] * 2


def test_more_ended_jobs_than_are_read_at_once_are_all_collected(project):
    """It is here because it holds most of the bed's CPUs."""
    shell = "echo run >> runs; await_file go; report '\"loss\": 1'"
    # An agent notices that its controller is gone after a time that follows from lost_after.
    sweep(project, shell, linger="1s", lost_after="8s", limits={"trials": 5, "concurrency": 5})
    controller = project.start()
    wait_until(lambda: len(project.lines("runs")) == 5, "all trials")
    controller.kill()
    controller.wait()
    project.touch("go")
    wait_until(lambda: not jobs_of(project), "the jobs to end")
    project.run()
    assert [outcomes(trial) for trial in project.trials()] == [["succeeded"]] * 5
