"""Trials that report with MLflow's own client. They run in a network namespace that has only loopback."""

import json
from pathlib import Path

import pytest
from loopback import LOOPBACK_ONLY


@pytest.fixture
def offline(project):
    project.program = [*LOOPBACK_ONLY, *project.program]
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


MODEL_SCRIPT = """
        import mlflow, mlflow.sklearn, pytest
        from sklearn.dummy import DummyRegressor
        def log(constant, name="model", **options):
            model = DummyRegressor(strategy="constant", constant=constant).fit([[0]], [0])
            # Inferring the requirements would take a process for each model.
            return mlflow.sklearn.log_model(
                model, name=name, pip_requirements=[], serialization_format="cloudpickle", **options
            )
        def constant_of(uri):
            return mlflow.sklearn.load_model(uri).constant
        client = mlflow.MlflowClient()
"""


def run_to_success(project, script):
    """Returns the trial's reports and its log."""
    project.sweep(python=script, metrics={"mlflow": True}, limits={"trials": 1})
    done = project.cli("run", "sweep.yaml", "--dir", "odd % place", code=None)
    log = project.cli("logs", "odd % place", 0).stdout
    assert done.returncode == 0, log
    return [report["metrics"] for report in project.json("metrics", "odd % place", 0)], log


def test_mlflow_load_model(offline):
    script = """
        with mlflow.start_run() as run:
            own = f"runs:/{run.info.run_id}"
            mlflow.log_metric("loss", 3)
            first = log(1, params={"depth": "2"}, tags={"kind": "plain"})
            log(2, name="other")
            with mlflow.start_run(nested=True):
                log(3)
            assert [constant_of(uri) for uri in (own + "/model", own + "/other", first.model_uri)] == [1, 2, 1]
            assert list(mlflow.pyfunc.load_model(own + "/model").predict([[0]])) == [1]
            assert "model/MLmodel" in [file.path for file in mlflow.artifacts.list_artifacts(own + "/model")]
            with pytest.raises(mlflow.MlflowException):
                constant_of(own + "/absent")

            assert log(4, step=1, registered_model_name="net").registered_model_version == "1"
            assert constant_of(own + "/model") == 4
            assert mlflow.register_model(own + "/other", "net").version == "2"
            assert mlflow.register_model(own + "/model", "net").version == "3"
            client.set_registered_model_alias("net", "champion", 2)
            client.transition_model_version_stage("net", 1, "staging")
            client.copy_model_version("models:/net/2", "copy")
            names = ["net/1", "net/2", "net/latest", "net@champion", "net/Staging", "copy/1"]
            assert [constant_of("models:/" + name) for name in names] == [4, 2, 4, 2, 4, 2]
            with pytest.raises(mlflow.MlflowException, match="only what it has registered itself"):
                constant_of("models:/elsewhere/1")
            mlflow.log_metrics({"loss": 2, "size": 1})
    """
    assert run_to_success(offline, MODEL_SCRIPT + script)[0] == [{"loss": 3}, {"loss": 2, "size": 1}]


def test_a_script_finds_and_edits_its_models(offline):
    script = """
        def found(text):
            return [model.name for model in mlflow.search_logged_models(filter_string=text, output_format="list")]
        first = log(1, params={"depth": "2"}, tags={"kind": "plain"}, registered_model_name="net")
        log(2, name="other", registered_model_name="net")
        assert found("status = 'READY'") == ["other", "model"]
        assert found("params.depth = '2' and tags.`kind` != 'odd'") == ["model"]
        with pytest.raises(mlflow.MlflowException, match="only by = and !="):
            found("metrics.loss < 1")
        mlflow.delete_logged_model_tag(first.model_id, "kind")
        assert found("tags.kind = 'plain'") == []
        assert mlflow.set_active_model(name="model").model_id == first.model_id
        mlflow.log_metric("loss", 1)

        client.update_model_version("net", 1, description="small")
        client.set_model_version_tag("net", 1, "checked", "yes")
        version = client.get_model_version("net", 1)
        assert (version.description, version.source) == ("small", first.model_uri)
        assert version.tags == {"kind": "plain", "checked": "yes"}
        assert [version.version for version in client.search_model_versions("name='net'")] == ["2", "1"]
        client.delete_model_version("net", 2)
        assert [model.latest_versions[0].version for model in client.search_registered_models()] == ["1"]
    """
    assert run_to_success(offline, MODEL_SCRIPT + script)[0] == [{"loss": 1}]


def test_autolog_gives_a_model_that_loads_and_scores(offline):
    script = """
        import mlflow, mlflow.sklearn, pandas
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import GridSearchCV
        mlflow.sklearn.autolog(registered_model_name="ridge", serialization_format="cloudpickle")
        table = pandas.DataFrame({"x": [0.0, 1, 2, 3, 4, 5], "y": [0.0, 2, 4, 6, 8, 10]})
        with mlflow.start_run() as run:
            GridSearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=2).fit(table[["x"]], table["y"])
            uri = f"runs:/{run.info.run_id}/best_estimator"
            search = mlflow.sklearn.load_model("models:/ridge/1")
            assert mlflow.sklearn.load_model(uri).alpha == search.best_params_["alpha"]
            mlflow.log_table(table, "table.json")
            mlflow.log_metric("loss", abs(mlflow.pyfunc.load_model(uri).predict(table[["x"]]) - table["y"]).max())
    """
    reports, log = run_to_success(offline, script)
    assert "trimtab serves only" not in log
    assert "error during" not in log
    assert sum("training_score" in report for report in reports) == 1
    assert 0 < reports[-1]["loss"] < 0.1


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


@pytest.mark.parametrize("nested", [True, False])
@pytest.mark.parametrize("curve", ["", "mlflow.log_metric('loss', 9)", "mlflow.log_metric('loss', 9, step=3)"])
def test_a_run_for_each_fold_is_a_pass(offline, nested, curve):
    script = f"""
        import mlflow
        if {nested}:
            mlflow.start_run()
        for score in (1, 2, 6):
            with mlflow.start_run(nested={nested}):
                {curve}
                mlflow.log_metric("loss", score)
        if trimtab.params()["closes"]:
            mlflow.log_metric("loss", 4)
    """
    space = {"closes": [True, False] if nested else [False]}
    config = {"python": script, "metrics": {"mlflow": True}, "space": space, "search": "grid"}
    offline.sweep(**config)
    assert "objective.passes" in offline.run(code=1).stderr
    offline.sweep(objective={"metric": "loss", "goal": "minimize", "passes": "mean"}, **config)
    offline.run()
    assert [trial["value"] for trial in offline.trials()] == ([4, 3] if nested else [3])
