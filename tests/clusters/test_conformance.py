"""One trial program gives the same results on every executor. Each test also checks that nothing is left behind."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from harness import BINARY, PATIENCE, ROOT, wait_until

# Children that ignore SIGTERM, leave the process group, or lose their parent.
STUBBORN_TREE = """
(trap '' TERM; exec sleep 600) &
(setsid sleep 600 &)
report '"loss": 1'
mark started $TRIMTAB_TRIAL_ID
sleep 600
"""


def steps(project, trial):
    return [report["step"] for report in project.json("metrics", trial)]


def test_every_report_arrives_once_and_in_order_also_the_one_just_before_the_exit(bed, project):
    bed.sweep(
        shell="""
            step=0
            while [ $step -lt 2000 ]; do step=$((step + 1)); report "\\"step\\": $step, \\"loss\\": $step"; done
        """,
        limits={"trials": 3, "concurrency": 2},
    )
    project.run()
    assert [(trial["state"], trial["value"]) for trial in project.trials()] == [("succeeded", 2000)] * 3
    assert [steps(project, trial) for trial in range(3)] == [list(range(1, 2001))] * 3


def test_each_run_of_a_repeated_trial_has_its_own_value_log_and_folder(bed, project):
    bed.sweep(
        shell="""
            seed=$(sed 's/.*"seed": *\\([0-9]*\\).*/\\1/' "$TRIMTAB_PARAMS")
            echo $seed | tee "$TRIMTAB_TRIAL_DIR/seed"
            report "\\"loss\\": $seed"
        """,
        repeat={"seed": [7, 1, 4]},
        limits={"trials": 1, "concurrency": 2},
    )
    best = project.json("run", "sweep.yaml")["best"]
    assert (best["value"], Path(best["dir"], "seed").read_text()) == (4, "4\n")
    assert [Path(run["attempts"][0]["log"]).read_text() for run in best["runs"]] == ["7\n", "1\n", "4\n"]


def test_a_trial_without_the_objective_and_one_that_fails_say_why(bed, project):
    bed.sweep(
        shell="""[ $TRIMTAB_TRIAL_ID = 0 ] && report '"other": 1' || { echo 'no such layer' >&2; exit 3; }""",
        limits={"trials": 2, "concurrency": 2},
    )
    project.run(code=1)
    silent, failed = project.trials()
    assert "without reporting the objective 'loss'; it reported other" in silent["reason"]
    assert failed["reason"] == "the command exited with code 3: no such layer"


def test_logs_can_be_read_while_the_trial_runs_and_are_whole_afterwards(bed, project):
    bed.sweep(
        shell="echo early; await_gate go; seq 30000; printf 'last \\377'; report '\"loss\": 1'", limits={"trials": 1}
    )
    controller = project.start()
    wait_until(lambda: project.cli("logs", "sweep.yaml", 0, code=None).stdout == "early\n", "the first line")
    bed.open("go")
    assert controller.wait() == 0
    log = Path(project.trials()[0]["attempts"][0]["log"]).read_bytes()
    assert log == b"early\n" + "".join(f"{number}\n" for number in range(1, 30001)).encode() + b"last \xff"


def test_code_and_inputs_get_there_and_the_trials_folder_comes_back(bed, project):
    project.write("tools/add it's.sh", '#!/bin/sh\necho $(($(cat "$1") + $(cat "$2/part/b")))\n').chmod(0o755)
    project.write("a.txt", "40")
    project.write("data/part/b", "2")
    bed.sweep(
        shell="""
            report "\\"loss\\": $("tools/add it's.sh" "$A" "$DATA")"
            cd "$TRIMTAB_TRIAL_DIR" && mkdir -p model/empty && echo weights > model/run && chmod +x model/run
            ln -s model/run latest
        """,
        inputs={"a": {"path": "a.txt"}, "data": {"path": "data"}},
        env={"A": "${{ inputs.a }}", "DATA": "${{ inputs.data }}"},
        limits={"trials": 1},
    )
    project.run()
    (trial,) = project.trials()
    folder = Path(trial["dir"])
    assert trial["value"] == 42
    assert json.loads((folder / "params.json").read_text()) == trial["params"]
    assert (os.readlink(folder / "latest"), (folder / "latest").read_text()) == ("model/run", "weights\n")
    assert os.access(folder / "model/run", os.X_OK)
    assert (folder / "model/empty").is_dir()


def test_cancel_ends_the_whole_tree(bed, project):
    bed.sweep(shell=STUBBORN_TREE, limits={"trials": 1, "grace": "1s"})
    controller = project.start()
    bed.await_marks("started", 1)
    assert len(bed.trial_processes()) >= 3
    project.cli("cancel", 0)
    project.await_states("canceled")
    assert not bed.trial_processes()
    assert controller.wait() == 1


def test_a_timeout_ends_the_whole_tree(bed, project):
    bed.sweep(shell=STUBBORN_TREE, limits={"trials": 1, "trial_time": "4s", "grace": "1s"})
    project.run()
    assert project.states() == ["timed_out"]
    assert not bed.trial_processes()


def test_early_stopping_ends_a_trial_at_the_step_that_was_judged(bed, project):
    bed.sweep(
        python="""
            for step in range(1, 10):
                trimtab.report(step=step, loss=trimtab.params()["x"])
        """,
        start_with=[{"x": 0.1}, {"x": 0.2}, {"x": 0.3}, {"x": 0.9}],
        scheduler={"name": "asha", "max_step": 9},
        limits={"trials": 4, "concurrency": 1},
    )
    project.run()
    best, *_, worst = project.trials()
    assert (best["state"], best["step"]) == ("succeeded", 9)
    assert (worst["state"], worst["value"]) == ("stopped", 0.9)
    assert f"step {worst['step']}" in worst["reason"]
    assert worst["step"] < 9


def test_a_clone_continues_from_its_donors_checkpoint_on_whichever_host(bed, project):
    bed.sweep(
        python="""
            path = trimtab.restore()
            history = open(f"{path}/weights").read() if path else ""
            for step in range(trimtab.step() + 1, 5):
                history += os.environ["TRIMTAB_TRIAL_ID"]
                with trimtab.checkpoint() as path, open(f"{path}/weights", "w") as weights:
                    weights.write(history)
                trimtab.report(step=step, loss=trimtab.params()["x"], history=history)
        """,
        start_with=[{"x": 0.1}, {"x": 0.9}],
        scheduler={"name": "pbt", "population": 2, "interval": 2, "max_step": 4, "synchronous": True},
        limits={"concurrency": 2},
    )
    project.run()
    donor, replaced, clone = project.trials()
    assert (clone["parent"], replaced["state"]) == (0, "stopped")
    assert (donor["metrics"]["history"], clone["metrics"]["history"]) == ("0000", "0022")
    assert (Path(clone["checkpoint"]) / "weights").read_text() == "0022"
    if bed.executor()["type"] != "local":
        assert {trial["attempts"][-1]["host"] for trial in (donor, clone)} != {donor["attempts"][0]["host"]}


def test_a_hand_added_trial_takes_the_next_free_slot(bed, project):
    bed.sweep(
        shell='mark started $TRIMTAB_TRIAL_ID; await_gate go; report "\\"loss\\": $x"',
        limits={"trials": 3, "concurrency": 1},
    )
    controller = project.start()
    bed.await_marks("started", 1)
    project.cli("add", "x=0.125")
    bed.open("go")
    assert controller.wait() == 0
    assert [(trial["source"], trial["state"]) for trial in project.trials()] == [
        (source, "succeeded") for source in ("search", "manual", "search")
    ]
    assert project.trials()[1]["value"] == 0.125


def test_resume_live_trials(bed, project):
    bed.sweep(
        shell="""
            mark started $TRIMTAB_TRIAL_ID
            report '"step": 1, "loss": 3'
            await_gate meanwhile
            report '"step": 2, "loss": 2'
            mark reported $TRIMTAB_TRIAL_ID
            [ $TRIMTAB_TRIAL_ID = 0 ] || await_gate end
            report '"step": 3, "loss": 1'
        """,
        limits={"trials": 3, "concurrency": 3},
    )
    controller = project.start()
    wait_until(lambda: [trial["step"] for trial in project.trials()] == [1, 1, 1], "the first reports")
    controller.kill()
    controller.wait()
    bed.open("meanwhile")
    bed.await_marks("reported", 3)
    wait_until(lambda: sum(words[:2] == ["sh", "trial.sh"] for words in bed.trial_processes().values()) == 2)

    controller = project.start()
    project.await_states("succeeded", "running", "running")
    wait_until(lambda: [trial["step"] for trial in project.trials()] == [3, 2, 2], "the reports made meanwhile")
    bed.open("end")
    assert controller.wait() == 0
    assert [steps(project, trial) for trial in range(3)] == [[1, 2, 3]] * 3
    assert sorted(bed.marks("started")) == ["0", "1", "2"]


def test_an_interrupted_trial_continues_with_its_checkpoint_and_its_folder(bed, project):
    bed.sweep(
        shell="""
            cd "$TRIMTAB_TRIAL_DIR"
            [ -z "$TRIMTAB_RESTORE" ] || { report "\\"loss\\": $(cat "$TRIMTAB_RESTORE/weights")$(cat notes)"; exit; }
            mkdir saved && echo 4 > saved/weights && echo 2 > notes
            report "\\"step\\": 5, \\"loss\\": 9, \\"checkpoint\\": \\"$PWD/saved\\""
            sleep 600
        """,
        limits={"trials": 1},
    )
    controller = project.start()
    wait_until(lambda: [trial["step"] for trial in project.trials()] == [5], "the checkpoint")
    controller.send_signal(signal.SIGINT)
    assert controller.wait() == 130
    assert not bed.trial_processes()
    project.run()
    (trial,) = project.trials()
    assert (trial["value"], trial["step"], len(trial["attempts"])) == (42, 6, 2)


def test_starting_anew_ends_the_trials_of_a_killed_controller(bed, project):
    bed.sweep(shell='mark started 1; [ -e "$GATE/anew" ] || sleep 600; report \'"loss": 1\'', limits={"trials": 1})
    controller = project.start()
    bed.await_marks("started", 1)
    controller.kill()
    controller.wait()
    bed.open("anew")
    project.run("--fresh")
    assert not bed.trial_processes()


def test_doctor_passes_every_step_and_names_the_one_that_fails(bed, project):
    bed.sweep(python="")
    checks = project.json("doctor", "sweep.yaml")
    assert all(check["passed"] for check in checks)
    assert {"connect", "resources", "ship", "probe", "report", "collect"} <= {check["step"] for check in checks}

    bed.sweep(command=["no-such-trainer"])
    failed = [check for check in project.json("doctor", "sweep.yaml", code=1) if not check["passed"]]
    assert {check["step"] for check in failed} == {"probe"}
    assert "no-such-trainer: not found" in failed[0]["finding"]
    assert not (project.path / ".trimtab").exists()


TUNING_SCRIPT = """
import json, os, sys, helper, trimtab
scale = 2
def objective(params):
    if params["n"] == 2:
        raise KeyError("two")
    return {"loss": helper.double(params["n"]) * scale, "parent": os.getppid(), "pid": os.getpid()}
config = json.load(open("sweep.yaml"))
result = trimtab.tune(objective, {"n": [1, 2, 3]}, metric="loss", name="sweep", search="grid", concurrency=1,
                      executor=config["executor"], env=config["env"])
assert result.best.value == 4 and 'raise KeyError("two")' in "".join(trial.error or "" for trial in result.trials)
"""


def test_a_closure_travels_to_the_hosts_and_its_trials_are_forks(bed, project):
    bed.sweep()
    project.write("helper.py", "def double(n): return 2 * n")
    project.write("script.py", TUNING_SCRIPT)
    path = os.pathsep.join([str(Path(BINARY).parent), project.env["PATH"]])
    env = {**project.env, "PATH": path, "PYTHONPATH": str(ROOT / "python")}
    subprocess.run([sys.executable, "script.py"], cwd=project.path, env=env, timeout=PATIENCE, check=True)
    succeeded = [trial for trial in project.trials() if trial["state"] == "succeeded"]
    assert sorted(trial["value"] for trial in succeeded) == [4, 12]
    assert all(trial["metrics"]["pid"] == trial["attempts"][0]["pid"] for trial in succeeded)
    assert not any("anew" in project.cli("logs", trial["id"]).stdout for trial in succeeded)


OBJECTIVE = """
import os, trimtab
def objective(trial):
    layers = trial.suggest_int("layers", 1, 2)
    loss = sum(trial.suggest_float(f"width{layer}", 0, layers) for layer in range(layers))
    trial.set_user_attr("used", trial.params)
    if trial.number == 1 and os.environ["TRIMTAB_ATTEMPT"] == "0":
        raise KeyError(repr(loss))
    if trial.number == 2:
        raise trimtab.TrialPruned
    return loss
"""


def test_an_objective_asks_for_its_values_on_the_hosts_and_gets_the_same_in_a_retry(bed, project):
    bed.sweep(function="task:objective", limits={"trials": 4, "concurrency": 2, "retries": 1})
    config = json.loads((project.path / "sweep.yaml").read_text())
    del config["space"]
    project.write("sweep.yaml", json.dumps(config))
    project.write("task.py", OBJECTIVE)
    project.run()
    trials = project.trials()
    assert [trial["state"] for trial in trials] == ["succeeded", "succeeded", "stopped", "succeeded"]
    assert [trial["params"] for trial in trials] == [trial["user_attrs"]["used"] for trial in trials]
    assert repr(trials[1]["value"]) in trials[1]["attempts"][0]["reason"]


def test_each_trial_has_a_working_folder_of_its_own_which_comes_back(bed, project):
    project.write("checkpoints/best", "0\n")
    project.write("unread.txt", "")
    bed.sweep(
        shell="""
            echo $x >> checkpoints/best; echo $x >> ../above
            [ $TRIMTAB_ATTEMPT = 1 ] || exit 1
            mark saved $x; await_gate go
            report "\\"loss\\": 1$(cat checkpoints/best ../above | tr -d '\\n')"
        """,
        own_folder=True,
        space={"x": [1, 2, 3]},
        search="grid",
        limits={"concurrency": 2, "retries": 1},
    )
    controller = project.start()
    bed.await_marks("saved", 2)
    project.write("checkpoints/best", "9\n")
    bed.open("go")
    assert controller.wait() == 0
    for trial in project.trials():
        x = trial["params"]["x"]
        assert trial["value"] == int(f"10{x}{x}{x}{x}")
        files = Path(trial["dir"], "files")
        assert {path.relative_to(files).as_posix() for path in files.rglob("*")} == {"checkpoints", "checkpoints/best"}
        assert (files / "checkpoints/best").read_text() == f"0\n{x}\n{x}\n"
    assert not (project.path.parent / "above").exists()
    project.write("unread.txt", "edited")
    project.write("trial.sh", "true")
    assert project.run(code=2).stderr.splitlines()[1:-1] == ["  checkpoints/best changed", "  trial.sh changed"]


def test_the_workers_of_a_trial_on_one_host_share_its_working_folder(bed, project):
    bed.sweep(
        shell="""
            echo $RANK > rank$RANK
            await_file rank0; await_file rank1
            report "\\"loss\\": $(ls rank* | wc -l)"
        """,
        own_folder=True,
        resources={"workers": 2},
        executor={"hosts": ["host1"], "slots": 2} if bed.executor()["type"] == "ssh" else {},
        limits={"trials": 2},
    )
    project.run()
    for trial in project.trials():
        assert (trial["value"], sorted(os.listdir(Path(trial["dir"], "files")))) == (2, ["rank0", "rank1"])
