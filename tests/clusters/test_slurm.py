"""What only Slurm does to a trial. Tests that disturb a node each have a spare one to themselves."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from collective import SAVES_TOGETHER, gang_sweep
from harness import wait_until
from interruption import SAVES_WHEN_TOLD, await_reason, await_step, outcomes, steps


def slurm(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout.strip()


def jobs_of(project, states="PENDING,RUNNING,SUSPENDED,COMPLETING"):
    """The ids of the project's jobs, oldest first."""
    rows = [line.split(" ", 1) for line in slurm("squeue", "-h", "-t", states, "-o", "%i %Z").splitlines()]
    return sorted((job for job, folder in rows if Path(folder).is_relative_to(project.path)), key=int)


def sweep(project, shell, *, limits=None, resources=None, **executor):
    project.sweep(
        shell=shell,
        executor={"type": "slurm", "poll": "1s", **executor},
        limits={"trials": 1, **(limits or {})},
        resources=resources or {},
    )


def on_spare(number, *options):
    return {"partition": "spare", "options": [f"--nodelist=spare{number}", *options]}


def wrap(project, program, script):
    """Puts a script in front of one of Slurm's programs, which it finds in $real."""
    project.write(f"bin/{program}", f"#!/bin/sh\nreal={shutil.which(program)}\n{script}\n").chmod(0o755)


def fail_node(node):
    slurm("scontrol", "update", f"nodename={node}", "state=down", "reason=test")


def revive_node(node):
    if "down" in slurm("sinfo", "-h", "-n", node, "-o", "%T"):
        subprocess.run(["scontrol", "update", f"nodename={node}", "state=resume"], capture_output=True, check=False)


def end_requeue_delay(project, job, *changes):
    """Not "now": a node refuses to launch a job in the second in which it was told to end it."""
    await_reason(project, f"Slurm job {job} is pending (BeginTime")
    slurm("scontrol", "update", f"job={job}", "starttime=now+1", *changes)


@pytest.fixture(autouse=True)
def no_job_is_left(project, bed):
    yield
    wait_until(lambda: not jobs_of(project), "the jobs to be gone")


def test_slurm_preempt_goes_on_from_the_checkpoint_although_the_trial_exits_with_0(project):
    sweep(project, "code=0\n" + SAVES_WHEN_TOLD, **on_spare(1))
    controller = project.start()
    await_step(project, 1)
    (job,) = jobs_of(project)
    slurm("srun", "--partition=urgent", "--nodelist=spare1", "--exclusive", "true")
    end_requeue_delay(project, job)
    assert controller.wait() == 0

    (trial,) = project.trials()
    assert (trial["state"], trial["value"], outcomes(trial)) == ("succeeded", 2, ["preempted", "succeeded"])
    assert f"Slurm job {job} was preempted and requeued" in trial["attempts"][0]["reason"]
    assert steps(project) == [(1, 0), (2, 0), (3, 1)]
    assert jobs_of(project, "all") == [job]


def test_a_requeued_job_that_its_node_cannot_launch_spends_no_retry(project):
    sweep(project, SAVES_WHEN_TOLD)
    controller = project.start()
    await_step(project, 1)
    (job,) = jobs_of(project)
    slurm("scontrol", "requeue", job)
    end_requeue_delay(project, job, f"stdout={project.path}/no/such/folder")
    assert controller.wait() == 0

    (trial,) = project.trials()
    assert (trial["value"], outcomes(trial)) == (2, ["preempted", "lost", "succeeded"])
    assert f"Slurm job {job} was requeued, and then could not be launched on node" in trial["attempts"][1]["reason"]


def test_slurm_preempt_is_not_what_the_same_signals_mean_at_the_time_limit(project):
    sweep(project, "code=0\n" + SAVES_WHEN_TOLD, time="10m", limits={"retries": 1})
    controller = project.start()
    await_step(project, 1)
    (job,) = jobs_of(project)
    assert slurm("squeue", "-h", "-j", job, "-o", "%l") == "10:00"
    slurm("scontrol", "update", f"job={job}", "endtime=now")
    controller.wait()

    (trial,) = project.trials()
    assert (outcomes(trial), trial["step"]) == (["timed_out"], 2)
    assert f"Slurm job {job} reached its time limit" in trial["reason"]


def test_a_failed_node_spends_no_retry(project):
    sweep(project, SAVES_WHEN_TOLD, **on_spare(2, "--no-requeue"))
    controller = project.start()
    await_step(project, 1)
    fail_node("spare2")
    wait_until(lambda: len(project.trials()[0]["attempts"]) == 2, "the next attempt")
    revive_node("spare2")
    assert controller.wait() == 0

    (trial,) = project.trials()
    assert outcomes(trial) == ["lost", "succeeded"]
    assert "failed (spare2)" in trial["attempts"][0]["reason"]
    assert len(jobs_of(project, "all")) == 2


def test_a_job_that_slurm_has_forgotten_is_still_explained(project):
    """With accounting the job's output is deleted, so that only sacct can tell."""
    sweep(project, SAVES_WHEN_TOLD, **on_spare(3, "--no-requeue"))
    controller = project.start()
    await_step(project, 1)
    (job,) = jobs_of(project)
    output = Path(slurm("squeue", "-h", "-j", job, "-O", "StdOut:"))
    controller.kill()
    controller.wait()
    slurm("srun", "--partition=urgent", "--nodelist=spare3", "--exclusive", "true")
    wait_until(lambda: jobs_of(project, "PREEMPTED"), "the job's end")
    if (Path(os.environ["TRIMTAB_BED_DIR"]) / "slurmdbd.conf").exists():
        wait_until(lambda: slurm("sacct", "-nXP", "-j", job, "-o", "State") == "PREEMPTED", "its record")
        output.write_text(output.read_text().splitlines()[0] + "\n")
    wrap(project, "squeue", f'"$real" "$@" | sed "/|{job}|/d"')
    project.run()

    (trial,) = project.trials()
    assert (trial["value"], outcomes(trial)) == (2, ["preempted", "succeeded"])
    assert f"Slurm job {job} was preempted" in trial["attempts"][0]["reason"]


def test_a_pending_job_shows_why_and_goes_with_its_trial(project):
    sweep(project, "report '\"loss\": 1'", options=["--hold"], limits={"trials": 2, "concurrency": 2})
    controller = project.start()
    for trial in (0, 1):
        await_reason(project, "is pending (JobHeldUser", trial)
    project.cli("cancel", 0)
    wait_until(lambda: len(jobs_of(project)) == 1, "its job to be canceled")
    slurm("scontrol", "release", *jobs_of(project))
    assert controller.wait() == 0
    assert project.states() == ["canceled", "succeeded"]


@pytest.mark.parametrize(
    ("executor", "words"),
    [
        ({"partition": "nowhere"}, "Invalid partition name"),
        ({"gres": "gpu:9"}, "node configuration is not available"),
        ({"partition": "spare", "time": "2h"}, "executor.time is more than the partition allows"),
    ],
)
def test_a_job_that_can_never_run_fails_with_slurms_words(project, executor, words):
    sweep(project, "report '\"loss\": 1'", **executor)
    project.run(code=1)
    assert words in project.trials()[0]["reason"]
    assert words in project.cli("doctor", "sweep.yaml", code=1).stdout


def test_scancel_fails_the_trial(project):
    sweep(project, SAVES_WHEN_TOLD)
    controller = project.start()
    await_step(project, 1)
    slurm("scancel", *jobs_of(project))
    controller.wait()
    (trial,) = project.trials()
    assert trial["state"] == "failed"
    assert "was canceled from outside" in trial["reason"]


def test_a_trial_gets_the_allocation_and_not_that_of_the_controllers_job(project):
    project.env.update(SLURM_JOB_ID="1", SLURM_NTASKS_PER_NODE="7", CUDA_VISIBLE_DEVICES="7", SQUEUE_PARTITION="urgent")
    shell = """
        echo "$SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE $SLURM_NTASKS_PER_NODE:$CUDA_VISIBLE_DEVICES"
        report '"loss": 1'
    """
    sweep(project, shell, resources={"gpus": 2, "cpus": 2, "memory": "512MB"})
    project.run("--dir", project.path / "100%j of it")
    assert project.cli("logs", project.path / "100%j of it", 0).stdout == "2 512 :0,1\n"


def test_reuse_runs_many_trials_in_few_jobs(project):
    sweep(project, 'report "\\"loss\\": $SLURM_JOB_ID"', reuse=True, limits={"trials": 12, "concurrency": 2})
    project.run()
    assert project.states() == ["succeeded"] * 12
    assert len(jobs_of(project, "all")) <= 2


def test_an_sbatch_that_seemed_to_fail_makes_no_second_job(project):
    wrap(project, "sbatch", '"$real" "$@" >/dev/null; echo "sbatch: error: Socket timed out on send/recv" >&2; exit 1')
    sweep(project, "report '\"loss\": 1'")
    project.run()
    assert outcomes(project.trials()[0]) == ["succeeded"]
    assert len(jobs_of(project, "all")) == 1


def test_a_suspended_job_is_not_lost(project):
    sweep(project, f"""report '"loss": 2'; await_file {project.path}/go; report '"loss": 1'""", **on_spare(4))
    controller = project.start()
    await_step(project, 1)
    slurm("scontrol", "suspend", *jobs_of(project))
    await_reason(project, "SUSPENDED")
    slurm("scontrol", "resume", *jobs_of(project))
    project.touch("go")
    assert controller.wait() == 0
    assert steps(project) == [(1, 0), (2, 0)]


def test_gc_cancels_the_jobs_of_a_deleted_experiment(project):
    sweep(project, "report '\"loss\": 1'", options=["--hold"])
    controller = project.start()
    await_reason(project, "JobHeldUser")
    assert project.json("gc", "--force")["hosts"] == []
    controller.kill()
    controller.wait()
    shutil.rmtree(project.state)

    assert [host["removed"] for host in project.json("gc", "sweep.yaml")["hosts"]] == [False]
    assert len(jobs_of(project)) == 1
    assert [host["removed"] for host in project.json("gc", "sweep.yaml", "--force")["hosts"]] == [True]


@pytest.mark.parametrize("signaled", ["every process", "only the agent"])
def test_a_trial_gets_one_sigterm(bed, project, signaled):
    """Sites differ in whom Slurm signals. The trial counts for longer than the agent waits before it sends its own."""
    bed.sweep(
        python="""
            import signal
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
            trimtab.report(step=1, loss=0)
            signal.sigwait({signal.SIGTERM})
            count = 1
            while signal.sigtimedwait({signal.SIGTERM}, 1):
                count += 1
            with open(os.environ["GATE"] + "/signals", "w") as file:
                print(count, file=file)
        """,
        limits={"trials": 1},
    )
    controller = project.start()
    await_step(project, 1)
    (job,) = jobs_of(project)
    slurm("scancel", job, *(["--batch", "--signal=TERM"] if signaled == "only the agent" else []))
    bed.await_marks("signals", 1)
    project.cli("stop")
    controller.wait()
    assert bed.marks("signals") == ["1"]


def test_a_requeued_gang_saves_together_and_no_rank_is_blamed(bed, project):
    gang_sweep(bed, SAVES_TOGETHER, limits={"trials": 1})
    controller = project.start()
    bed.await_marks("started", 2)
    (job,) = jobs_of(project)
    slurm("scontrol", "requeue", job)
    assert controller.wait() == 0
    (trial,) = project.trials()
    assert trial["metrics"]["saved"] == "[0, 1]"
    assert trial["attempts"][0]["reason"].startswith(f"Slurm job {job} was requeued")


@pytest.mark.parametrize(
    ("workers", "resources", "executor", "cards"),
    [
        (4, {"gpus": 0.5}, {}, "0 1 0 1"),
        (2, {"gpus": 1}, {"options": ["--gpus-per-task=1"]}, "0,1 0,1"),
        (4, {}, {"gres": "gpu:fake:1", "options": ["--nodes=1"]}, "0,1 0,1 0,1 0,1"),
    ],
)
def test_each_worker_gets_its_cards(bed, project, workers, resources, executor, cards):
    script = 'trimtab.report(loss=0, cards=" ".join(gather(os.environ["CUDA_VISIBLE_DEVICES"])))'
    gang_sweep(bed, script, workers, together=True, resources=resources, executor=executor, limits={"trials": 1})
    warned = "is left out" in project.run().stderr
    assert project.trials()[0]["metrics"]["cards"] == cards
    assert warned == ("--nodes=1" in executor.get("options", []))


def test_a_gang_that_slurm_refuses_names_workers_per_host(bed, project):
    gang_sweep(bed, "", 6, executor={"workers_per_host": 6}, limits={"trials": 1})
    project.run(code=1)
    assert "1 node with 6 workers each, which executor.workers_per_host" in project.trials()[0]["reason"]
