"""What trimtab asks of sbatch beside the user's own options, and what a trial's program finds in the job."""

import subprocess

import pytest
from collective import gang_sweep
from test_slurm import no_job_is_left, sweep  # noqa: F401
from test_slurm_refusals import REPORTS, partition  # noqa: F401

# What Lightning's SLURMEnvironment.detect() goes by, and what other libraries take for a rank.
TASK_VARIABLES = ["SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE", "SLURM_PROCID", "SLURM_LOCALID"]


def output_of(project, script, **settings):
    sweep(project, f"{script}\n{REPORTS}", **settings)
    project.run()
    return project.cli("logs", 0).stdout.split()


@pytest.mark.parametrize("options", [[], ["--ntasks-per-node=1", "--nodes=1"]])
def test_slurm_lightning_does_not_take_the_job_for_its_launcher(project, options):
    script = f"printenv {' '.join(TASK_VARIABLES)}; srun echo task; echo ${{SLURM_JOB_ID:+job}}"
    assert output_of(project, script, options=options) == ["task", "job"]


def test_slurm_lightning_gets_the_tasks_that_the_user_asked_for(project):
    script = "srun printenv SLURM_NTASKS"
    assert output_of(project, script, options=["--ntasks-per-node", "2"]) == ["2", "2"]


def test_slurm_lightning_sees_only_trimtabs_ranks_in_a_gang(bed, project):
    script = f"trimtab.report(loss=0, seen=str(gather([name for name in {TASK_VARIABLES} if name in os.environ])))"
    gang_sweep(bed, script, limits={"trials": 1})
    project.run()
    assert project.trials()[0]["metrics"]["seen"] == "[[], []]"


@pytest.mark.parametrize(
    ("options", "variables", "granted"),
    [
        (["--cpus-per-gpu=2", "--mem-per-gpu", "300M"], {}, ["2", "1"]),
        (["--mem-per-c=100M", "-G", "fake:1"], {}, ["1", "1"]),
        ([], {"SBATCH_CPUS_PER_GPU": "3", "SBATCH_GPUS_PER_NODE": "2"}, ["1", "1"]),
    ],
)
def test_slurm_exclusive_options_prevail_over_trimtabs_own(project, options, variables, granted):
    project.env.update(variables)
    resources = {"gpus": 1, "cpus": 1, "memory": "200MB"}
    script = "echo $SLURM_CPUS_ON_NODE $SLURM_GPUS_ON_NODE"
    assert output_of(project, script, options=options, resources=resources) == granted
    project.cli("doctor", "sweep.yaml")


@pytest.mark.parametrize(("together", "cpus"), [(True, "[4, 4]"), (False, "[2, 2]")])
def test_slurm_exclusive_options_leave_a_gang_the_sites_cpus_per_gpu(bed, project, partition, together, cpus):  # noqa: F811
    partition.set("jobdefaults=DefCpuPerGPU=2")
    script = 'trimtab.report(loss=0, cpus=str(gather(int(os.environ["SLURM_CPUS_ON_NODE"]))))'
    executor = {"partition": partition.name}
    gang_sweep(bed, script, together=together, resources={"gpus": 1}, executor=executor, limits={"trials": 1})
    project.run()
    assert project.trials()[0]["metrics"]["cpus"] == cpus


def test_conda_and_modules_work_in_a_job_that_inherits_neither(bed, project, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    preparation = """
        cp -r /etc/skel/. . && /run/conda/bin/conda init --quiet bash
        mkdir -p .conda/envs/ml/conda-meta && touch .conda/envs/ml/conda-meta/history
    """
    subprocess.run(["sh", "-ec", preparation], cwd=home, env={"HOME": str(home), "PATH": "/usr/bin"}, check=True)
    project.env = {name: text for name, text in project.env.items() if not any(map(name.count, ["CONDA", "MODULE"]))}
    bed.sweep(
        shell=f"echo $CONDA_DEFAULT_ENV $LOADEDMODULES; {REPORTS}",
        setup=["module load null", "conda activate ml"],
        env={"HOME": str(home)},
        limits={"trials": 1},
    )
    project.run()
    assert project.cli("logs", 0).stdout == "ml null\n"


def test_a_signal_for_the_batch_script_reaches_the_command(bed, project):
    script = """
        import signal, subprocess
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        subprocess.run(["scancel", "--batch", "--signal=USR1", os.environ["SLURM_JOB_ID"]], check=True)
        trimtab.report(loss=int(signal.sigwait([signal.SIGUSR1]) == signal.SIGUSR1))
    """
    bed.sweep(python=script, limits={"trials": 1})
    project.run()
    assert project.trials()[0]["value"] == 1


def test_slurm_never_starts_a_longer_job_than_those_that_ran(bed, project):
    for trials, time_limit in [(1, "2m"), (2, "1000h")]:
        limits = {"trials": trials, "trial_time": time_limit}
        bed.sweep(shell=REPORTS, executor={"partition": "spare"}, limits=limits)
        project.run("--accept-changes", code=None)
    assert project.states() == ["succeeded", "failed"]
    assert "PartitionTimeLimit" in project.trials()[1]["reason"]
