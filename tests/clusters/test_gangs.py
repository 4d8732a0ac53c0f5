"""Trials of several workers, on every executor. Where it can, each test puts them on different hosts."""

import json
import signal
from pathlib import Path

import pytest
from collective import gang_sweep
from harness import wait_until


def last_line(worker):
    return Path(worker["log"]).read_text().splitlines()[-1]


@pytest.mark.parametrize("together", [False, True])
def test_workers_meet_and_only_rank_0_counts(bed, project, together):
    names = ["RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "GROUP_RANK"]
    gang_sweep(
        bed,
        f"""
            seen = gather([int(os.environ[name]) for name in {names}])
            print("I am", rank)
            trimtab.report(loss=rank + 10, seen=json.dumps(seen))
        """,
        together=together,
        limits={"trials": 2, "concurrency": 2},
    )
    project.run()
    for trial in project.trials():
        workers = trial["attempts"][0]["workers"]
        apart = workers[0]["host"] != workers[1]["host"]
        assert together or apart == (bed.executor()["type"] != "local")
        expected = [[0, 2, 0, 1, 0], [1, 2, 0, 1, 1]] if apart else [[0, 2, 0, 2, 0], [1, 2, 1, 2, 0]]
        assert (trial["state"], trial["value"], trial["step"]) == ("succeeded", 10, 1)
        assert json.loads(trial["metrics"]["seen"]) == expected
    assert [project.cli("logs", 1, "--rank", rank).stdout for rank in (0, 1)] == ["I am 0\n", "I am 1\n"]


def test_one_ranks_death_ends_the_rest_and_is_named(bed, project):
    gang_sweep(
        bed,
        """
            gather(None)
            if rank == 1:
                sys.exit("no such layer")
            time.sleep(600)
        """,
        limits={"trials": 1},
    )
    project.run(code=1)
    (trial,) = project.trials()
    assert trial["state"] == "failed"
    assert trial["reason"].startswith("rank 1")
    assert trial["reason"].endswith(": the command exited with code 1: no such layer")
    assert not bed.trial_processes()


def test_the_scheduler_stops_every_rank_at_the_step_that_it_judged(bed, project):
    gang_sweep(
        bed,
        """
            for step in range(1, 10):
                gather(None)
                print("trained", step)
                trimtab.report(step=step, throughput=1, exit=False)
                gather(None)
                trimtab.report(step=step, loss=trimtab.params()["x"], exit=False)
                if trimtab.should_stop():
                    sys.exit()
        """,
        start_with=[{"x": 0.1}, {"x": 0.2}, {"x": 0.3}, {"x": 0.9}],
        scheduler={"name": "asha", "max_step": 9},
        limits={"trials": 4, "concurrency": 1, "grace": "60s"},
    )
    project.run()
    best, *_, worst = project.trials()
    assert (best["state"], best["step"], worst["state"]) == ("succeeded", 9, "stopped")
    assert f"step {worst['step']}" in worst["reason"]
    assert [last_line(worker) for worker in worst["attempts"][0]["workers"]] == [f"trained {worst['step']}"] * 2


def test_an_interrupted_gang_stops_at_one_step_and_every_rank_restores(bed, project):
    gang_sweep(
        bed,
        """
            if path := trimtab.restore():
                restored = gather([trimtab.step(), open(f"{path}/weights").read()])
                trimtab.report(loss=0, restored=json.dumps(restored))
                sys.exit()
            for step in range(1, 100_000):
                gather(None)
                time.sleep(0.05)
                print("trained", step)
                with trimtab.checkpoint() as path, open(f"{path}/weights", "w") as weights:
                    weights.write(f"rank {rank} at {step}")
                trimtab.report(step=step, loss=1)
        """,
        limits={"trials": 1, "grace": "60s"},
    )
    controller = project.start()
    wait_until(lambda: any(trial["step"] > 2 for trial in project.trials()), "some steps")
    controller.send_signal(signal.SIGINT)
    assert controller.wait() == 130
    assert not bed.trial_processes()
    (trial,) = project.trials()
    step = trial["step"]
    assert (trial["state"], trial["attempts"][0]["state"]) == ("queued", "interrupted")
    assert [last_line(worker) for worker in trial["attempts"][0]["workers"]] == [f"trained {step}"] * 2
    project.run()
    assert json.loads(project.trials()[0]["metrics"]["restored"]) == [[step, f"rank 0 at {step}"]] * 2


def test_a_gang_outlives_its_controller(bed, project):
    gang_sweep(
        bed,
        """
            mark("started", rank)
            trimtab.report(step=1, loss=2)
            await_gate("go")
            trimtab.report(step=2, loss=sum(gather(rank)))
            mark("reported", rank)
        """,
        limits={"trials": 1},
    )
    controller = project.start()
    bed.await_marks("started", 2)
    controller.kill()
    controller.wait()
    bed.open("go")
    bed.await_marks("reported", 2)
    project.run()
    (trial,) = project.trials()
    assert (trial["state"], trial["value"], len(trial["attempts"])) == ("succeeded", 1, 1)
    assert sorted(bed.marks("started")) == ["0", "1"]


def test_the_number_of_workers_can_be_searched(bed, project):
    gang_sweep(
        bed,
        "trimtab.report(loss=len(gather(None)))",
        workers="${{ params.n }}",
        together=True,
        space={"n": [1, 3, 2]},
        search="grid",
        limits={"concurrency": 2},
    )
    project.run()
    assert sorted((trial["params"]["n"], trial["value"]) for trial in project.trials()) == [(1, 1), (2, 2), (3, 3)]


def test_doctor_has_the_workers_meet(bed, project):
    gang_sweep(bed, "")
    findings = [check["finding"] for check in project.json("doctor", "sweep.yaml") if check["step"] == "workers"]
    assert len(findings) == {"local": 0, "ssh": 4}.get(bed.executor()["type"], 1)
    assert all(finding.startswith("2 on ") for finding in findings)
