"""`trimtab nnictl` and /api/v1/nni."""

import csv
import json
import re

from harness import BINARY, wait_until
from nni_support import Served, call, notes, of_type, tuner, write_config

GATED = """
    note(params)
    nni.report_intermediate_result({"default": 0.5, "loss": float("inf")})
    print("hello")
    await_file("go")
    nni.report_final_result(params["x"])
"""
NESTED = {"x": of_type("uniform", 0, 1), "layer": of_type("choice", {"_name": "conv", "k": of_type("randint", 3, 5)})}


def update(served, kind, field, value, status=200):
    profile = served.get("/experiment")
    profile["params"][field] = value
    return served.call("PUT", f"/experiment?update_type={kind}", profile, status)


def test_the_api_has_nnis_shapes(project):
    write_config(project, GATED, searchSpace=NESTED, maxTrialNumber=3, maxExperimentDuration="2h")
    with Served(project) as served:
        wait_until(lambda: served.get("/metric-data"))
        params = served.get("/experiment")["params"]
        assert (params["searchSpace"], params["maxExperimentDuration"], params["tuner"]["name"]) == (
            NESTED,
            "2h",
            "Random",
        )
        own = {"x": 7, "layer": {"_name": "conv", "k": 4}}
        assert "Python object" in served.call("POST", "/trial-jobs", {"x": [{"__nni_obj__": ""}]}, 400)["error"]
        assert served.call("POST", "/trial-jobs", own) == {"sequenceId": 1}
        assert served.statuses() == ["RUNNING", "WAITING"]
        first = served.get("/trial-jobs")[0]["trialJobId"]
        served.call("DELETE", f"/trial-jobs/{first}")
        wait_until(lambda: len(notes(project)) == 2)
        project.touch("go")
        served.await_done()

        assert notes(project)[1] == [own]
        job = served.get("/trial-jobs?status=SUCCEEDED")[0]
        assert set(job) == {
            "trialJobId",
            "sequenceId",
            "status",
            "hyperParameters",
            "startTime",
            "endTime",
            "logPath",
            "finalMetricData",
        }
        assert json.loads(job["hyperParameters"][0]) == {
            "parameter_id": 1,
            "parameter_source": "customized",
            "parameters": own,
            "parameter_index": 0,
        }
        metrics = served.get(f"/metric-data/{job['trialJobId']}")
        assert [(one["type"], json.loads(one["data"])) for one in metrics] == [
            ("PERIODICAL", '{"default": 0.5, "loss": Infinity}'),
            ("FINAL", "7"),
        ]
        assert metrics[1:] == job["finalMetricData"] == served.get("/metric-data-range/0/1?type=FINAL")
        assert served.get("/export-data")[0] == {"parameter": own, "value": "7", "trialJobId": job["trialJobId"]}
        assert served.get("/job-statistics") == [
            {"trialJobStatus": "SUCCEEDED", "trialJobNumber": 2},
            {"trialJobStatus": "USER_CANCELED", "trialJobNumber": 1},
        ]
        assert served.get(f"/trial-file/{job['trialJobId']}/stdout") == "hello\n"
        assert "cannot learn from it" in project.json("trials", f"nni-experiments/{served.id}")[1]["warnings"][0]
        assert "maxTrialNumber (3) is reached" in served.call("POST", "/trial-jobs", own, 400)["error"]
        served.call("GET", "/trial-jobs/absent", status=404)


def test_a_raised_limit_restarts_the_search_with_the_new_space(project):
    write_config(project, maxTrialNumber=1)
    with Served(project) as served:
        served.await_done()
        update(served, "SEARCH_SPACE", "searchSpace", {"x": of_type("randint", 5, 7)})
        assert (
            "no _type" in update(served, "SEARCH_SPACE", "searchSpace", {"x": of_type("unifrom", 0, 1)}, 400)["error"]
        )
        update(served, "TRIAL_CONCURRENCY", "trialConcurrency", 0, 400)
        served.call("POST", "/experiment/import-data", [{"parameter": {"x": 5}, "value": 0}])
        update(served, "MAX_TRIAL_NUM", "maxTrialNumber", 9)
        served.await_done()
        assert [row["parameter"]["x"] for row in served.get("/export-data")][1:] == [6]
        assert served.get("/experiment/imported-data") == ['[{"parameter": {"x": 5}, "value": 0}]']


def test_other_sites_pages_are_refused_and_the_dashboard_keeps_its_token(project):
    write_config(project)
    with Served(project, "create", "--config", "sweep.yaml", "--url_prefix", "lab") as served:
        assert served.url.endswith("/lab/api/v1/nni")
        served.call("DELETE", "/experiment", status=403, headers={"Origin": "http://other.invalid"})
        served.call("GET", "/experiment", status=403, headers={"Host": "other.invalid"})
        call(served.url.removesuffix("/nni"), "GET", "/experiments", status=401)
        token = served.nnictl("webui", "url").stdout.split("token=")[1].strip()
        assert token not in json.dumps(served.get("/experiments-info"))
    assert "this machine only" in project.run("--nni-api", "--host", "0.0.0.0", code=2).stderr


def test_run_serves_the_api_for_any_sweep(project):
    project.sweep(shell='report \'"loss": 1, "size": 2\'; await_file never')
    controller = project.start("--nni-api", "--port", 0)
    found = wait_until(lambda: re.search(r"http://127.0.0.1:\d+", "".join(project.lines("run.out"))))
    url = found[0] + "/api/v1/nni"
    (metric,) = wait_until(lambda: call(url, "GET", "/metric-data-latest"))
    assert json.loads(json.loads(metric["data"])) == {"loss": 1, "size": 2, "default": 1}
    call(url, "DELETE", "/experiment")
    assert controller.wait() == 130


def test_from_create_to_delete_under_the_name_nnictl(project):
    write_config(project, GATED, searchSpace=NESTED, maxTrialNumber=3, experimentWorkingDirectory="runs")
    with Served(project) as served:
        (project.path / "nnictl").symlink_to(BINARY)
        project.program = [project.path / "nnictl"]
        project.cli("update", "concurrency", "-v", 2)
        wait_until(lambda: served.statuses() == ["RUNNING"] * 2)
        project.cli("trial", "kill", "-T", json.loads(project.cli("trial", "ls").stdout)[0]["trialJobId"])
        wait_until(lambda: served.statuses() == ["USER_CANCELED", "RUNNING", "RUNNING"])
        assert json.loads(project.cli("experiment", "status").stdout) == {"status": "NO_MORE_TRIAL", "errors": []}
        assert "is running" in project.cli("resume", served.id, code=2).stderr
        project.cli("update", "trialnum", "--value", 4)
        project.cli("update", "duration", "-v", "10H")
        project.cli("stop", "--port", served.port)
        project.program = [BINARY]
    assert (project.path / "runs" / served.id / "journal.sqlite").exists()
    assert f"Id: {served.id}    Name: sweep    Status: STOPPED" in served.nnictl("experiment", "list", "--all").stdout

    project.touch("go")
    with Served(project, "resume", served.id[:5]) as served:
        served.await_done()
        assert served.statuses() == ["USER_CANCELED"] + ["SUCCEEDED"] * 3
        assert json.loads(served.nnictl("experiment", "show").stdout)["params"]["maxExperimentDuration"] == "10h"
        (best,) = json.loads(served.nnictl("trial", "ls", "--head", 1).stdout)
        rows = served.get("/export-data")
        assert best["trialJobId"] == max(rows, key=lambda row: float(row["value"]))["trialJobId"]
        assert served.nnictl("log", "trial", "-T", best["trialJobId"]).stdout.endswith(".log\n")
        wait_until(
            lambda: served.nnictl("log", "stdout", "--tail", 1).stdout == "finished: limits.trials (4) is reached\n"
        )

    with Served(project, "view", served.id) as served:
        assert served.get("/check-status")["status"] == "VIEWED"
        served.call("POST", "/trial-jobs", {"x": 1}, 403)
        served.nnictl("update", "trialnum", "-v", 9, code=2)
        served.nnictl("experiment", "export", "-t", "json", "-f", "out.json", "-i")
        served.nnictl("experiment", "export", "--type", "csv", "--filename", "out.csv", "--intermediate")
    first = rows[0]
    between = '{"default": 0.5, "loss": Infinity}'
    assert json.loads((project.path / "out.json").read_text())[0] == {
        **first,
        "intermediate": [between, first["value"]],
    }
    assert next(csv.DictReader(project.lines("out.csv"))) == {
        "trialJobId": first["trialJobId"],
        **{name: str(value) for name, value in first["parameter"].items()},
        "reward": first["value"],
        "intermediate": f"[{between},{first['value']}]",
    }

    served.nnictl("experiment", "save", served.id)
    project.cli("nnictl", "experiment", "delete", served.id, input="n\n", code=1)
    project.cli("nnictl", "experiment", "delete", served.id, input="y\n")
    assert not (project.path / "runs" / served.id).exists()
    served.nnictl("experiment", "load", "-p", f"nni_experiment_{served.id}.zip", "-c", ".")
    assert len(json.loads(served.nnictl("trial", "ls", served.id).stdout)) == 4


def test_a_taken_port_and_a_bad_config_leave_nothing(project):
    write_config(project)
    with Served(project) as served:
        assert "--port" in served.nnictl("create", "-c", "sweep.yaml", "-p", served.port, code=2).stderr
        write_config(project, tuner=tuner("TPF"))
        assert "did you mean 'TPE'" in served.nnictl("create", "-c", "sweep.yaml", "-p", 0, code=2).stderr
        assert sorted(path.name for path in (project.path / "nni-experiments").iterdir()) == [".trimtab", served.id]
