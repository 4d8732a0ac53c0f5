"""`setup` on a host with Debian's stock start-up files, and the real conda, mamba and Environment Modules."""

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
