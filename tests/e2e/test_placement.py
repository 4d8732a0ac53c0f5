"""Who gets which GPU and how many threads, with a stand-in for nvidia-smi."""

from collections import Counter

import pytest
from harness import wait_until

ON_A_CARD = """
echo "$CUDA_VISIBLE_DEVICES" > card$TRIMTAB_TRIAL_ID
while [ ! -e go ] && [ ! -e go$TRIMTAB_TRIAL_ID ]; do sleep 0.01; done
report "\\"loss\\": $x"
"""


def card_of(project, trial):
    return wait_until(lambda: project.lines(f"card{trial}"))[0]


def test_manual_trial_gpu(project):
    """manual-trial-gpu"""
    project.stand_in_gpus(4)
    scheduler = {"name": "median", "min_peers": 7}  # it hears of every trial, and never has enough peers to stop one
    project.sweep(shell=ON_A_CARD, search="tpe", scheduler=scheduler, resources={"gpus": 1}, limits={"trials": 7})
    run = project.start()
    assert len({card_of(project, trial) for trial in range(4)}) == 4
    added = project.json("add", "x=0")
    assert added["state"] == "queued"
    assert "GPU" in added["reason"]
    project.touch("go2")
    assert card_of(project, added["id"]) == card_of(project, 2)
    project.touch("go")
    assert run.wait() == 0
    assert project.states() == ["succeeded"] * 7
    assert project.json("best")["id"] == added["id"]


def test_fractions_share_cards_evenly(project):
    project.stand_in_gpus(2)
    project.sweep(shell=ON_A_CARD, resources={"gpus": 0.5}, limits={"trials": 5, "concurrency": 16})
    run = project.start()
    assert sorted(Counter(card_of(project, trial) for trial in range(4)).values()) == [2, 2]
    assert card_of(project, 0) != card_of(project, 1)
    wait_until(lambda: "GPU" in project.json("status")["reason"])
    assert len(project.trials()) == 4
    project.touch("go")
    assert run.wait() == 0


def test_gpu_wait_silent(project):
    """gpu-wait-silent"""
    project.stand_in_gpus(1, "GPU-00000000, 1, desktop\n")
    project.sweep(shell=ON_A_CARD, resources={"gpus": 1}, limits={"trials": 1})
    project.touch("go")
    run = project.start()
    reason = wait_until(lambda: next((trial["reason"] for trial in project.trials() if "GPU" in trial["reason"]), None))
    assert "desktop" in reason
    assert "use_busy_gpus" in reason
    assert "desktop" in project.json("status")["reason"]
    wait_until(lambda: any("desktop" in line for line in project.lines("run.out")))
    project.write("gpu-processes.txt", "")
    assert run.wait() == 0


def test_a_busy_card_is_shared_on_request(project):
    project.stand_in_gpus(1, "GPU-00000000, 1, desktop\n")
    project.sweep(
        shell=ON_A_CARD, resources={"gpus": 1}, executor={"type": "local", "use_busy_gpus": True}, limits={"trials": 1}
    )
    project.touch("go")
    project.run()
    assert project.states() == ["succeeded"]


@pytest.mark.parametrize("resources", [{"gpus": 3}, {"cpus": 100_000}, {"memory": "900TB"}])
def test_gpu_wait_silent_an_impossible_request_is_refused_at_the_start(project, resources):
    project.stand_in_gpus(2)
    project.sweep(shell=ON_A_CARD, resources=resources)
    assert f"resources.{next(iter(resources))}" in project.run(code=2).stderr
    assert not project.state.exists()


def test_gpu_wait_silent_a_failing_query_is_named(project):
    project.write("bin/nvidia-smi", "#!/bin/sh\necho 'Driver/library version mismatch'; exit 18").chmod(0o755)
    project.sweep(shell=ON_A_CARD, resources={"gpus": 1})
    assert "version mismatch" in project.run(code=2).stderr


def test_thread_counts_follow_cpus_unless_the_user_set_them(project):
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        project.env.pop(name, None)
    project.env["OPENBLAS_NUM_THREADS"] = "5"
    project.sweep(
        shell="echo $OMP_NUM_THREADS $MKL_NUM_THREADS $OPENBLAS_NUM_THREADS; report '\"loss\": 1'",
        resources={"cpus": 3},
        executor={"type": "local", "cpus": 8},
        env={"MKL_NUM_THREADS": 7},
        limits={"trials": 1},
    )
    project.run()
    assert project.cli("logs", 0).stdout == "3 7 5\n"
