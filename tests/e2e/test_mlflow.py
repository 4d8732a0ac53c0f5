"""Trials that report with MLflow's own client. They run in a network namespace that has only loopback."""

import json
import sys
from pathlib import Path

import pytest

LOOPBACK_UP = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture
def offline(project):
    project.program = ["unshare", "-Urn", sys.executable, "-c", LOOPBACK_UP, *project.program]
    project.env |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
    return project


def test_the_client_logs_to_its_trial(offline):
    script = """
        import mlflow
        class Flavor:
            __name__ = "flavor"
            @staticmethod
            def save_model(path, mlflow_model):
                os.makedirs(path); mlflow_model.save(path + "/MLmodel")
        mlflow.set_experiment("any name")
        with mlflow.start_run(run_name="mine") as run:
            mlflow.log_params({"lr": 0.1}); mlflow.log_param("depth", 3); mlflow.set_tag("note", "text")
            mlflow.log_metric("warmup", 1)
            mlflow.log_metric("loss", 0.5, step=100)
            mlflow.log_metrics({"loss": float("nan"), "step": 7, "val/acc": 0.9})
            with mlflow.start_run(nested=True):
                mlflow.log_metric("loss", 0.25, synchronous=False)
                mlflow.flush_async_logging()
            mlflow.log_text("hello", "notes/a.txt")
            mlflow.models.Model.log(artifact_path=None, name="model", flavor=Flavor())
            data = mlflow.get_run(run.info.run_id).data
            assert (data.params, data.metrics["val/acc"]) == ({"lr": "0.1", "depth": "3"}, 0.9), data
        try:
            mlflow.search_experiments()
        except mlflow.MlflowException as error:
            print(error)
    """
    # Nothing listens at the proxy, so a request that went there would fail.
    offline.env["http_proxy"] = "http://127.0.0.1:9"
    offline.sweep(python=script, metrics={"mlflow": True}, limits={"trials": 1})
    offline.run("--dir", "odd % place")
    reports = [(report["step"], report["metrics"]) for report in offline.json("metrics", "odd % place", 0)]
    assert reports == [
        (1, {"warmup": 1}),
        (1, {"loss": 0.5}),
        (2, {"loss": "NaN", "mlflow.step": 7, "val/acc": 0.9}),
        (3, {"loss": 0.25}),
    ]
    best = offline.json("best", "odd % place")
    assert best["value"] == 0.25
    artifacts = Path(best["dir"]) / "artifacts"
    assert (artifacts / "notes/a.txt").read_text() == "hello"
    assert len(list(artifacts.glob("models/*/MLmodel"))) == 1
    assert "trimtab serves only" in offline.cli("logs", "odd % place", 0).stdout


def test_an_azure_sweep_stops_a_trial_by_what_it_logs(offline):
    offline.write(
        "src/main.py",
        """
        import signal, sys, mlflow
        for _ in range(3):
            mlflow.log_metric("accuracy", float(sys.argv[1]))
        if sys.argv[1] == "0.1":
            signal.pause()
        """,
    )
    job = {
        "type": "sweep",
        "trial": {"command": "python main.py ${{search_space.x}}", "code": "src"},
        "search_space": {"x": {"type": "choice", "values": [0.8, 0.1]}},
        "sampling_algorithm": "grid",
        "objective": {"primary_metric": "accuracy", "goal": "maximize"},
        "early_termination": {"type": "bandit", "slack_factor": 0.2, "delay_evaluation": 2},
        "limits": {"max_concurrent_trials": 1},
    }
    offline.write("sweep.yaml", json.dumps(job))
    offline.run()
    assert [(trial["state"], trial["value"]) for trial in offline.trials()] == [("succeeded", 0.8), ("stopped", 0.1)]
    assert "0.666667" in offline.trials()[1]["reason"]


def test_bad_requests_harm_nothing(offline):
    script = """
        import http.client, json, socket, urllib.parse
        address = urllib.parse.urlsplit(os.environ["MLFLOW_TRACKING_URI"])
        def post(root, body):
            connection = http.client.HTTPConnection(address.netloc)
            connection.request("POST", root + "/api/2.0/mlflow/runs/log-metric", body)
            return connection.getresponse().status
        def metric(value):
            return json.dumps({"run_id": os.environ["MLFLOW_RUN_ID"], "key": "loss", "value": value})
        for junk in (b"nonsense\\r\\n\\r\\n", b"POST / HTTP/1.1\\r\\nContent-Length: -1\\r\\n\\r\\n"):
            with socket.create_connection((address.hostname, address.port)) as raw:
                raw.sendall(junk)
                assert raw.makefile("rb").read().startswith(b"HTTP/1.1 400 ")
        idle = socket.create_connection((address.hostname, address.port))
        idle.sendall(b"POST /half")
        assert post("/guess", metric(-1)) == 403
        assert [post(address.path, body) for body in ("{", "[]", metric("text"), metric(2))] == [400, 400, 400, 200]
    """
    offline.sweep(python=script, metrics={"mlflow": True}, limits={"trials": 1})
    offline.run()
    assert [report["metrics"] for report in offline.json("metrics", 0)] == [{"loss": 2}]
