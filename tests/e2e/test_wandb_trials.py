"""Scripts that use the real wandb package, in a network namespace that has only loopback."""

import json
import subprocess
import textwrap
from pathlib import Path
from typing import Any

import pytest
from harness import PATIENCE, Project
from loopback import LOOPBACK_ONLY
from wandb_support import isolate


@pytest.fixture
def offline(project: Project) -> Project:
    return isolate(project)


def run_script(project: Project, script: str, *flags: str, code: int = 0, **keys: Any) -> list[dict[str, Any]]:
    project.write("train.py", "import os, sys, wandb\n" + textwrap.dedent(script))
    config = {"program": "train.py", "method": "grid", "metric": {"name": "loss"}, "parameters": {"x": {"value": 1}}}
    project.write("sweep.yaml", json.dumps({**config, **keys}))
    project.run(*flags, code=code)
    return project.trials()


def curve_of(project: Project, trial: int, metric: str) -> list[list[float]]:
    reports = [report for report in project.json("metrics", "sweep.yaml", trial) if metric in report["metrics"]]
    return list({report["step"]: [report["step"], report["metrics"][metric]] for report in reports}.values())


def test_an_unchanged_script_gets_its_config_and_has_the_value_of_wandbs_summary(offline: Project) -> None:
    script = """
        import numpy
        wandb.login()
        run = wandb.init(project="mine", config={"lr": 5, "epochs": 3, "optim": {"eps": 1}})
        wandb.config.lr = 7
        print("name", run.name)
        assert dict(run.config) == {"lr": 1e-05, "epochs": 3, "optim": {"eps": 1, "kind": "no"}, "text": 'é😀"\\\\'}
        for epoch in range(run.config.epochs):
            wandb.log({"val": {"loss": 99}, "step": epoch, "checkpoint": "best.pt"}, commit=False)
            media = {"table": wandb.Table(columns=["a"], data=[[1]]), "bins": wandb.Histogram([1, 2, 3])}
            run.log({"val": {"loss": numpy.float32(2 - epoch / 2)}, "weights": numpy.ones(40), **media})
            wandb.log({"rate": numpy.array([epoch])})
        run.log({"val": {"loss": -1}}, step=0)
        run.summary["size"] = 12
        print("summary", run.summary["val"]["loss"])
    """
    parameters = {
        "lr": {"value": 1e-05},
        "optim": {"parameters": {"kind": {"value": "no"}}},
        "text": {"value": 'é😀"\\'},
    }
    offline.write("own/sitecustomize.py", "print('my sitecustomize ran')")
    offline.env["PYTHONPATH"] = str(offline.path / "own")
    keys = {"metric": {"name": "val.loss"}, "parameters": parameters, "command": ["python", "${program}"]}
    (trial,) = run_script(offline, script, **keys)
    assert trial["metrics"] == {"val.loss": 1, "wandb.step": 2, "wandb.checkpoint": "best.pt", "rate": 2, "size": 12}
    assert curve_of(offline, 0, "val.loss") == [[1, 2], [2, 1.5], [3, 1]]
    assert "step went back" in offline.cli("trials", "sweep.yaml", 0).stdout
    log = offline.cli("logs", "sweep.yaml", 0).stdout
    assert "summary 1\n" in log.replace("1.0\n", "1\n")
    assert "my sitecustomize ran" in log
    assert "-trial-0\n" in log
    assert list(Path(trial["dir"]).glob("files/wandb/offline-run-*/run-*.wandb"))

    by_hand = subprocess.run(
        [*LOOPBACK_ONLY, "/bin/sh", "-c", offline.json("best", "sweep.yaml")["command"]],
        cwd=offline.path,
        env={**offline.env, "WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=True,
    )
    assert float(by_hand.stdout.partition("summary ")[2].split()[0]) == trial["value"]


def test_early_terminate_stops_a_script_within_its_call_of_log(offline: Project) -> None:
    script = """
        with wandb.init(mode="online") as run:
            assert run.sweep_id == os.environ["WANDB_SWEEP_ID"]
            for epoch in range(1, 6):
                print("epoch", epoch)
                run.log({"loss": float("nan")}, step=epoch * 10)
                run.log({"loss": run.config.x / epoch}, step=epoch * 10 + 1)
    """
    keys = {
        "parameters": {"x": {"values": [1, 2, 3]}},
        "early_terminate": {"type": "hyperband", "min_iter": 2, "eta": 2},
    }
    trials = run_script(offline, script, **keys)
    assert [(trial["state"], trial["step"], trial["value"]) for trial in trials] == [
        ("succeeded", 5, 0.2),
        ("succeeded", 5, 0.4),
        ("stopped", 2, 1.5),
    ]
    log = offline.cli("logs", "sweep.yaml", 2).stdout
    assert "epoch 3" not in log
    assert "Traceback" not in log


# Each row is what a script does after wandb.init, the trial's value, and how many steps it has.
SUMMARIES = [
    ("run.define_metric('loss', summary='min'); log(3, 1, 2)", 1, 3),
    ("run.define_metric('lo*', summary='mean'); log(3, 1, 8); os._exit(0)", 4, 3),
    ("log(3, 1, 2); wandb.define_metric('loss', summary='max')", 3, 3),
    ("log(3, 1, 2); wandb.summary['loss'] = 0.5; run.finish()", 0.5, 3),
    ("run.summary.loss = 0.5; log(3, 2)", 2, 2),
    ("run.summary['loss'] = 5; run.summary.update({'loss': 4})", 4, 1),
    ("[run.log({'loss': value}, step=value // 10) for value in (11, 12, 21, 22)]", 22, 2),
    ("log(3, float('nan'))", "NaN", 1),
    ("log(3, 1); run.finish(); wandb.init(); log(5)", 5, 1),
    ("log(3); run.finish(); del os.environ['WANDB_SWEEP_PARAM_PATH']; wandb.init(); log(5)", 3, 1),
    ("run.config.update({'case': -1}, allow_val_change=True); log(run.config.case)", 10, 1),
]


def test_a_function_of_a_native_sweep_has_the_value_of_the_summary_with_wandb_disabled(offline: Project) -> None:
    script = f"""
        import os, wandb
        def log(*values):
            for value in values:
                wandb.log({{"loss": value}})
        def main():
            run = wandb.init()
            assert run.disabled
            exec({[code for code, _, _ in SUMMARIES]!r}[run.config.case], {{**globals(), "run": run}})
    """
    offline.write("train.py", script)
    offline.write("wandb/settings", "[default]\nmode = disabled\n")
    objective = {"metric": "loss", "goal": "minimize", "passes": "last"}
    space = {"case": list(range(len(SUMMARIES)))}
    offline.sweep(function="train:main", objective=objective, space=space, search="grid", metrics={"wandb": True})
    assert "anew" not in offline.run().stderr + offline.cli("logs", "sweep.yaml", 0).stdout
    assert [(trial["value"], trial["step"]) for trial in offline.trials()] == [row[1:] for row in SUMMARIES]


def test_a_script_with_its_own_agent_runs_one_trial_and_a_statistic_can_be_the_metric(offline: Project) -> None:
    script = """
        def train():
            run = wandb.init()
            run.define_metric("loss", summary="min,max")
            for value in (3, run.config.x, 2):
                run.log({"loss": value})
            print("summary", run.summary["loss"]["min"])
        wandb.agent(wandb.sweep({"method": "random"}, project="mine"), function=train, count=50)
        wandb.Api()
    """
    (trial,) = run_script(offline, script, metric={"name": "loss.min"})
    assert (trial["state"], trial["metrics"]) == ("succeeded", {"loss": 2, "loss.min": 1, "loss.max": 3})
    assert "summary 1" in offline.cli("logs", "sweep.yaml", 0).stdout


def test_trials_do_not_share_the_run_that_a_script_names_but_may_resume_their_own(offline: Project) -> None:
    script = """
        with wandb.init(id="mine", resume="must") as first:
            first.log({"loss": 1, "first": first.id})
        with wandb.init(id=first.id, resume="allow") as again:
            again.log({"again": again.id})
    """
    runs = [trial["metrics"] for trial in run_script(offline, script, parameters={"x": {"values": [1, 2]}})]
    assert len({"mine", *(run["first"] for run in runs)}) == 3
    assert all(run["again"] == run["first"] for run in runs)


def test_wandb_is_contacted_only_by_a_user_who_has_a_key(offline: Project) -> None:
    script = """
        import http.server, threading
        requests = []
        class Refusing(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                requests.append(self.path)
                self.send_error(401)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusing)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["WANDB_BASE_URL"] = f"http://127.0.0.1:{server.server_port}"
        os.environ["NETRC"] = os.path.abspath("netrc")
        if sys.argv[1] == "--key=True":
            with open("netrc", "w") as file:
                file.write(f"machine 127.0.0.1:{server.server_port} login user password {'a' * 40}")
        try:
            wandb.init().finish()
        except wandb.Error:
            pass
        import trimtab
        trimtab.report(loss=len(requests))
    """
    without_key, with_key = run_script(offline, script, parameters={"key": {"values": [False, True]}})
    assert without_key["value"] == 0
    assert with_key["value"] > 0


def test_metrics_that_wandb_takes_from_tensorboard_give_the_result(offline: Project) -> None:
    script = """
        wandb.init(sync_tensorboard=True)
        from tensorboard.compat.proto import event_pb2, summary_pb2
        from tensorboard.summary.writer.event_file_writer import EventFileWriter
        writer = EventFileWriter("runs")
        for step, value in enumerate([2, 0.5]):
            summary = summary_pb2.Summary(value=[summary_pb2.Summary.Value(tag="loss", simple_value=value)])
            writer.add_event(event_pb2.Event(step=step, summary=summary))
        writer.close()
    """
    (trial,) = run_script(offline, script)
    assert trial["value"] == 0.5


def test_a_command_that_drops_the_hook_is_told_so(offline: Project) -> None:
    offline.write("quiet.py", "")
    run_script(offline, "", code=1, command=["${env}", "PYTHONPATH=src", "python", "quiet.py"])
    assert "keep the PYTHONPATH" in offline.cli("trials", "sweep.yaml", 0).stdout


def test_a_script_that_crashes_before_it_logs_is_not_told_that_it_dropped_the_hook(offline: Project) -> None:
    run_script(offline, "wandb.init(mode='disabled'); 1 / 0", code=1)
    details = offline.cli("trials", "sweep.yaml", 0).stdout
    assert "ZeroDivisionError" in details
    assert "keep the PYTHONPATH" not in details


def test_a_run_that_the_script_marks_as_failed_fails_its_trial_unless_another_follows(offline: Project) -> None:
    script = """
        wandb.init()
        wandb.log({"loss": 0})
        retries = wandb.config.x
        wandb.finish(exit_code=1)
        if retries:
            wandb.init().log({"loss": 1})
    """
    failed, retried = run_script(offline, script, parameters={"x": {"values": [0, 1]}})
    assert (failed["state"], retried["state"], retried["value"]) == ("failed", "succeeded", 1)
