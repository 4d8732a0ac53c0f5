"""`setup` on a host with Debian's stock start-up files, and the real conda, mamba and Environment Modules."""

import json

import pytest
from ssh_accounts import Account
from test_ssh import REPORTS_ONCE

ENVIRONMENT = """
mkdir -p .conda/envs/ml/conda-meta .conda/envs/ml/bin && touch .conda/envs/ml/conda-meta/history
printf '#!/bin/sh\\necho trained\\n' > .conda/envs/ml/bin/train && chmod +x .conda/envs/ml/bin/train
"""
CONDA_INIT = "/run/conda/bin/conda init --quiet bash"


def run_on(bed, project, account, script, **config):
    bed.sweep(shell=f"{script}\n{REPORTS_ONCE}", executor={"hosts": account.at()}, limits={"trials": 1}, **config)
    project.run()
    return project.cli("logs", 0).stdout


@pytest.mark.parametrize(
    ("preparation", "setup"),
    [
        (CONDA_INIT, "conda activate ml"),
        (CONDA_INIT + "; echo 'ls' > .bash_profile", 'eval "$(conda shell.bash hook)"; conda activate ml'),
        ("echo 'export PATH=/run/conda/bin:$PATH' >> .bashrc", "source activate ml"),
        ("/run/conda/bin/mamba shell init -q -s bash -r ~/.conda", "mamba activate ml"),
    ],
    ids=["conda init", "a profile that skips .bashrc", "only on the PATH", "mamba"],
)
def test_ssh_conda_is_found_behind_the_stock_bashrc(bed, project, preparation, setup):
    account = Account(bed, [2])
    account.run(2, ENVIRONMENT + preparation)
    assert run_on(bed, project, account, "train", setup=setup) == "trained\n"


def test_ssh_conda_and_module_take_nothing_else_from_the_start_up_files(bed, project):
    account = Account(bed, [3])
    account.run(
        3,
        ENVIRONMENT
        + """
        mkdir modules && printf '#%%Module\\nprepend-path PATH /run/conda/condabin\\n' > modules/anaconda
        echo 'module use ~/modules; echo Welcome; export CUDA_VISIBLE_DEVICES=7 MODE=theirs; sleep 600 &' >> .bashrc
        """,
    )
    setup = ["module load anaconda", "conda activate ml"]
    script = 'train; echo "$LOADEDMODULES $MODE $CUDA_VISIBLE_DEVICES."'
    assert run_on(bed, project, account, script, setup=setup, env={"MODE": "ours"}) == "trained\nanaconda ours .\n"
    project.cli("doctor", "sweep.yaml")


def test_ssh_conda_that_a_host_lacks_is_found_by_doctor(bed, project):
    bed.sweep(shell=REPORTS_ONCE, setup="conda activate ml", executor={"hosts": Account(bed, [1]).at()})
    (failed,) = [check for check in project.json("doctor", "sweep.yaml", code=1) if not check["passed"]]
    assert (failed["step"], "conda: command not found" in failed["finding"]) == ("probe", True)


MODULE = """
mkdir modules && printf '#%%Module\\nsetenv TOOLKIT 12\\n' > modules/cuda
printf '#!/bin/bash\\nset -eu\\nmodule use ~/modules\\nmodule load cuda\\necho toolkit $TOOLKIT\\n' > load.sh
cp load.sh load && chmod +x load load.sh && echo '. ~/load' > outer
"""


def output_of(bed, project, account, command, **config):
    """The command needs to report nothing, since its output is the result."""
    sweep = {
        "command": command,
        "space": {"x": [1]},
        "objective": {"metric": "loss", "goal": "minimize"},
        "executor": {"type": "ssh", "hosts": account.at()},
        "limits": {"trials": 1},
    }
    project.write("sweep.yaml", json.dumps(sweep | config))
    project.start().wait()
    logs = project.cli("logs", 0)
    return logs.stdout + logs.stderr


@pytest.mark.parametrize(
    ("command", "setup"),
    [
        ("true", ["source ~/outer"]),
        ("bash ~/load.sh", []),
        ("~/load", []),
        ("cd && timeout 100 ./load.sh | cat", []),
        (["bash", "-c", "~/load"], []),
    ],
    ids=["sourced by a sourced file", "bash", "no suffix", "within a script", "list"],
)
def test_ssh_module_works_in_the_users_own_files(bed, project, command, setup):
    account = Account(bed, [4])
    account.run(4, MODULE)
    assert output_of(bed, project, account, command, setup=setup) == "toolkit 12\n"


@pytest.mark.parametrize(
    ("command", "setup"),
    [
        ("train", ["source ~/env.sh"]),
        (["conda", "run", "-n", "ml", "train"], []),
        (["timeout", "100", "conda", "run", "-n", "ml", "train"], []),
        ("timeout 100 conda run -n ml train", []),
        ("bash ~/hook.sh", []),
        ("bash ~/hook.sh", ["source /run/conda/etc/profile.d/conda.sh"]),
    ],
    ids=["sourced", "list", "later in a list", "later in a line", "script", "script after conda.sh"],
)
def test_ssh_conda_works_where_it_is_not_the_first_word(bed, project, command, setup):
    account = Account(bed, [1])
    files = """
    echo 'conda activate ml' > env.sh
    echo 'set -eu; eval "$(conda shell.bash hook)"; conda activate ml; train' > hook.sh
    """
    account.run(1, ENVIRONMENT + CONDA_INIT + files)
    assert output_of(bed, project, account, command, setup=setup) == "trained\n"


@pytest.mark.parametrize("ending", ["exec /bin/sh", "builtin exec /bin/sh", "exec false"])
def test_ssh_conda_is_found_though_the_bashrc_ends_in_another_program(bed, project, ending):
    account = Account(bed, [2])
    account.run(2, f"{ENVIRONMENT}{CONDA_INIT}; echo '{ending}' >> .bashrc")
    assert run_on(bed, project, account, "train", setup="conda activate ml") == "trained\n"


def test_ssh_files_that_use_no_tool_start_no_login_shell_and_see_no_conda_that_is_not_there(bed, project):
    account = Account(bed, [3])
    account.run(3, "echo 'touch ~/asked' >> .bashrc; echo 'command -v conda || echo none; absent || :' > look.sh")
    lines = output_of(bed, project, account, "bash ~/look.sh", setup="source ~/look.sh").splitlines()
    complaint = f"/home/{account.name}/look.sh: line 1: absent: command not found"
    assert sorted(lines) == [complaint, complaint, "none", "none"]
    assert not (account.home(3) / "asked").exists()
