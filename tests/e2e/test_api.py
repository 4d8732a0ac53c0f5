import json
import math
import signal
import sqlite3
import statistics
import subprocess
from contextlib import closing

import pytest
from harness import ROOT, wait_until
from openapi_spec_validator import validate
from pipelines import output_of, step, sweep
from prometheus_client.parser import text_string_to_metric_families
from serving import GATED, openapi

SPACE = {"x": {"type": "float", "low": 0, "high": 1}, "kind": ["a", "b", "c"]}
MIXED = """
    echo "x is $x"
    case $TRIMTAB_TRIAL_ID in 3) exit 7 ;; 5) report '"loss": NaN'; exit ;; esac
    mkdir "$TRIMTAB_TRIAL_DIR/saved"
    report "\\"step\\": 1, \\"loss\\": 2, \\"checkpoint\\": \\"$TRIMTAB_TRIAL_DIR/saved\\""
    report "\\"step\\": 2, \\"loss\\": $x, \\"size\\": $TRIMTAB_TRIAL_ID"
"""


@pytest.fixture
def finished(project, servers):
    """Twelve trials, of which 3 failed and 5 ended with NaN."""
    project.sweep(shell=MIXED, space=SPACE, limits={"trials": 12})
    project.run()
    return servers.ui()


def ids(page):
    return [trial["id"] for trial in page["trials"]]


def test_every_operation_is_served_and_agrees_with_the_command_line(project, finished):
    served = finished.ask("GET", "/openapi.json")
    assert served == openapi()
    validate(served)
    assert finished.ask("GET", "/") == {"version": project.cli("--version").stdout.split()[1], "read_only": False}

    assert finished.ask("GET", "/experiments") == [{**entry, "id": "sweep"} for entry in project.json("list")]
    assert finished.get("/trials")["trials"] == project.json("trials")
    assert finished.get("/trials/3").items() >= project.json("trials", 3).items()
    for path, words in {
        "": ["status"],
        "/best": ["best"],
        "/pareto": ["best", "--pareto"],
        "/importance": ["importance"],
        "/checkpoints": ["checkpoints"],
        "/trials/1/metrics": ["metrics", 1],
        "/trials/1/lineage": ["lineage", 1],
    }.items():
        assert finished.get(path) == project.json(*words), path
    assert finished.get("/export").splitlines() == project.cli("export").stdout.splitlines()
    assert finished.get("/export", format="json") == project.json("export")
    assert finished.get("/trials/1/log")["text"] == project.cli("logs", 1).stdout
    assert [checkpoint["trial"] for checkpoint in finished.get("/trials/1/checkpoints")] == [1]
    assert finished.get("/trials/3/files")["dir"] == project.json("trials", 3)["dir"]
    assert finished.get("/config")["space"]["kind"] == {"type": "choice", "values": ["a", "b", "c"]}
    assert finished.get("/overview")["metrics"] == ["loss", "size"]
    assert finished.get("/curves", ids="1")[0]["values"] == [2, project.json("trials", 1)["value"]]
    assert len(finished.get("/timeline")["attempts"]) == len(finished.get("/population")) == 12
    history = finished.get("/history")
    assert history["total"] == 10
    assert history["best_by_trial"][-1]["trial"] == history["best_by_time"][-1]["trial"] == project.json("best")["id"]
    with finished.events() as events:
        assert next(events)["data"]["status"] == project.json("status")

    # No controller runs, so the server stores these itself.
    added = finished.post("/trials", {"params": {"kind": "b"}, "assignments": ["x=0.5"]}, status=201)
    assert (added["id"], added["params"], added["state"]) == (12, {"x": 0.5, "kind": "b"}, "queued")
    assert finished.post("/trials/12/cancel") == {"trials": [12], "running": False, "warnings": []}
    assert finished.post("/trials/12/retry")["trials"] == [12]
    assert finished.post("/retry")["trials"] == [3]
    assert finished.post("/cancel", {"ids": [3]})["trials"] == [3]
    assert finished.post("/import", "x,kind,loss\n0.25,a,0.125\n")["trials"] == [13]
    finished.ask("PATCH", "/experiments/sweep/settings", {"limits.trials": 14, "limits.time": "2h"})
    assert finished.post("/stop")["trials"] == []
    project.run()
    assert project.states()[12:] == ["succeeded"] * 3
    assert finished.get() == project.json("status")
    assert finished.get("/trials")["trials"] == project.json("trials")
    assert finished.get()["limits"]["time"] == 7200
    results = finished.get("/history")["results"]
    assert 0 < max(result["elapsed"] for result in results) <= finished.get("/overview")["compute"]["spent"] + 0.001

    project.write("other.yaml", (project.path / "sweep.yaml").read_text())
    project.cli("run", "other.yaml", "--trials", 2)
    compared = finished.ask("GET", "/comparison", experiment=["sweep", "other"])
    assert compared == project.json("compare", "sweep", "other")

    described = [item for path in openapi()["paths"].values() for item in path.values() if "operationId" in item]
    assert finished.operations == {item["operationId"] for item in described}


def test_the_page_is_given_what_it_would_otherwise_parse_or_add_up(project, finished):
    status = finished.get()
    assert {"text": "1 trial ended with loss NaN", "trial": 5} in status["warning_details"]
    assert "1 trial ended with loss NaN (see trial 5)" in status["warnings"]
    page = finished.get("/trials")
    assert page["time"] >= page["trials"][-1]["attempts"][-1]["ended"]
    durations = {span["trial"]: span["trial_duration"] for span in finished.get("/timeline")["attempts"]}
    assert durations == {trial["id"]: trial["duration"] for trial in page["trials"]}


def test_the_list_of_experiments_does_not_read_their_trials(project, servers):
    project.sweep(shell=MIXED, space=SPACE, limits={"trials": 5})
    project.run()
    listed = project.json("list")
    with closing(sqlite3.connect(project.state / "journal.sqlite")) as journal, journal:
        journal.execute("UPDATE trials SET body = 'unreadable' WHERE id = 3")
    assert servers.ui().ask("GET", "/experiments") == [{**entry, "id": "sweep"} for entry in listed]


def test_trials_are_paged_sorted_and_filtered(project, finished):
    trials = project.json("trials")
    by_value = sorted((trial for trial in trials if isinstance(trial["value"], float)), key=lambda t: t["value"])
    ordered = [trial["id"] for trial in by_value]
    page = finished.get("/trials", offset=10, limit=5)
    assert (page["total"], ids(page)) == (12, [10, 11])
    assert ids(finished.get("/trials", offset=2**62)) == []
    assert ids(finished.get("/trials", sort="value")) == [*ordered, 5, 3]
    assert ids(finished.get("/trials", sort="-value")) == [*reversed(ordered), 5, 3]
    assert ids(finished.get("/trials", sort="value", offset=2, limit=3)) == ordered[2:5]
    assert ids(finished.get("/trials", sort="rank", limit=4)) == [t["id"] for t in project.json("trials", "--top", 4)]
    assert ids(finished.get("/trials", sort="-metrics.size", limit=2)) == [11, 10]
    assert ids(finished.get("/trials", state="failed,queued")) == ids(finished.get("/trials", search="CODE 7")) == [3]

    wanted = [t["id"] for t in trials if t["params"]["x"] >= 0.3 and t["params"]["kind"] != "b"]
    assert 0 < len(wanted) < 12
    assert ids(finished.get("/trials", filter=["params.x>=0.3", 'params.kind=["a","c"]'])) == wanted
    assert ids(finished.get("/trials", filter=["params.x > 0.3", "params.kind != b"])) == wanted
    assert ids(finished.get("/trials", filter=['"params.x" > 0.3', '"params.\\u006bind"!=b'])) == wanted
    assert finished.get("/trials", ids="4,2", fields="id,state")["trials"] == [
        {"id": 2, "state": "succeeded"},
        {"id": 4, "state": "succeeded"},
    ]
    sample = finished.get("/trials", sample=5)
    assert (sample["total"], len(sample["trials"])) == (12, 5)
    assert ordered[0] in ids(sample)


def test_a_bad_request_names_its_fault_and_changes_nothing(project, finished):
    before = project.json("trials"), project.json("status")
    for method, path, body, query, status, complaint in [
        ("GET", "/trials", None, {"sort": "lr"}, 400, "no column 'lr'"),
        ("GET", "/trials", None, {"filter": "params.x"}, 400, "a filter is"),
        ("GET", "/trials", None, {"filter": "value<low"}, 400, "compares with a number"),
        ("GET", "/trials", None, {"limit": -1}, 400, "from 0 to 5000"),
        ("GET", "/trials", None, {"state": "done"}, 400, "no state 'done'"),
        ("GET", "/trials", None, {"fields": "id,nope"}, 400, "no field 'nope'"),
        ("GET", "/trials", None, {"step": "tune"}, 404, "single sweep"),
        ("GET", "/trials/12", None, {}, 404, "from 0 to 11"),
        ("GET", "/trials/x/log", None, {}, 404, "whole number"),
        ("GET", "/trials/0/log", None, {"attempt": 1}, 400, "from 0 to 0"),
        ("GET", "/curves", None, {}, 400, "ids=0,1,2"),
        ("GET", "/curves", None, {"ids": "1", "runs": "-1"}, 400, "whole number from 0"),
        ("GET", "/curves", None, {"ids": "1", "runs": "0,1"}, 400, "has 1 run"),
        ("GET", "/trials/1/files", None, {"run": 1}, 400, "has 1 run"),
        ("GET", "/importance", None, {"metric": "size"}, 400, "must name an objective"),
        ("POST", "/trials", {"params": {"x": 2}}, {}, 400, "from 0 to 1"),
        ("POST", "/trials", {"x": 0.5}, {}, 400, "no key 'x'"),
        ("POST", "/trials", "{", {}, 400, "not valid JSON"),
        ("POST", "/trials/0/cancel", None, {}, 400, "has ended already"),
        ("POST", "/retry", {"id": [3]}, {}, 400, "no key 'id'"),
        ("POST", "/retry", {"ids": []}, {}, 400, "names no trial"),
        ("POST", "/cancel", {"ids": ["3"]}, {}, 400, "whole number"),
        ("POST", "/import", "nothing,of,use\n1,2,3\n", {}, 400, "upload"),
        ("PATCH", "/settings", {"limits.trials": "many"}, {}, 400, "limits.trials"),
        ("PATCH", "/settings", {"command": "touch owned"}, {}, 400, "command"),
    ]:
        answer = finished.ask(method, f"/experiments/sweep{path}", body, status, **query)
        assert complaint in answer["error"], (path, answer)
    assert "no experiment 'other'" in finished.ask("GET", "/experiments/other", status=404)["error"]
    assert finished.raw("DELETE", "/api/v1/experiments/sweep/trials").getheader("Allow") == "GET, POST"
    assert (project.json("trials"), project.json("status")) == before


def test_a_thinned_curve_keeps_its_ends_and_extremes(project, servers):
    script = """
        for step in range(1, 5001):
            trimtab.report(step=step, loss={1234: 50.0, 4321: -50.0}.get(step, 1 / step))
    """
    project.sweep(python=script, limits={"trials": 1})
    project.run()
    [curve] = servers.ui().get("/curves", ids="0", points=20)
    points = dict(zip(curve["steps"], curve["values"], strict=True))
    assert (curve["reports"], curve["steps"]) == (5000, sorted(points))
    assert len(points) <= 20
    assert {1: 1, 1234: 50, 4321: -50, 5000: 1 / 5000}.items() <= points.items()


def test_events_carry_only_changes_and_survive_a_reconnect(project, servers):
    project.sweep(shell=GATED, limits={"trials": 4, "concurrency": 4})
    run = project.start()
    wait_until(lambda: [trial["step"] for trial in project.trials()] == [1] * 4)
    first = servers.ui()
    with first.events() as events:
        assert next(events)["event"] == "reset"
        project.touch("go-1")
        for event in events:
            assert event["event"] == "change"
            if "succeeded" in [trial["state"] for trial in event["data"]["trials"]]:
                break
    first.process.terminate()

    # What happens while nobody listens arrives from another server.
    project.touch("go-2")
    project.await_states("running", "succeeded", "succeeded", "running")
    with servers.ui().events(last=event["id"]) as events:
        missed = next(events)
        assert missed["event"] == "change"
        assert [(trial["id"], trial["state"]) for trial in missed["data"]["trials"]] == [(2, "succeeded")]

        # No event records a kill.
        run.send_signal(signal.SIGKILL)
        dead = next(event for event in events if event["data"]["status"]["state"] == "interrupted")
        assert [trial["id"] for trial in dead["data"]["trials"] if "outlived" in trial["reason"]] == [0, 3]

        project.touch("go")
        project.run("--fresh", "--trials", 1)
        fresh = (event for event in events if "id" in event and not event["id"].startswith(dead["id"].split("-")[0]))
        assert next(fresh)["event"] == "reset"


def test_a_run_serves_and_is_steered_until_it_is_stopped(project, servers):
    project.stand_in_gpus(2)
    project.sweep(shell=GATED, limits={"trials": 9, "concurrency": 1}, resources={"gpus": 1})
    server = servers.run()
    assert "no trial has ended" in server.get("/best", status=404)["error"]
    assert server.ask("PATCH", "/experiments/sweep/settings", {"limits.concurrency": 2})["running"]
    project.await_states("running", "running")
    overview = server.get("/overview")
    assert [(host["trials"], host["gpus"]) for host in overview["hosts"]] == [([0, 1], ["0", "1"])]
    assert overview["time_left"] is None

    piece = wait_until(lambda: (piece := server.get("/trials/0/log"))["text"] and piece)
    project.touch("go-0")
    project.await_states("succeeded", "running", "running")
    assert server.get("/trials/0/log", offset=piece["next"], check=piece["check"])["text"] == "trial 0 is ending\n"
    assert server.get("/overview")["time_left"] > 0

    assert server.post("/stop")["trials"] == [1, 2]
    assert server.process.wait() == 130


def test_a_log_is_given_in_whole_characters_and_found_again_when_it_is_cut(project, finished):
    log = project.state / "logs/0.0.log"
    log.write_bytes("é€😀".encode() * 3 + b"\xff end")
    text, piece = "", {"next": 0, "size": 1}
    while piece["next"] < piece["size"]:
        piece = finished.get("/trials/0/log", offset=piece["next"], limit=5)
        text += piece["text"]
    assert text == "é€😀" * 3 + "\ufffd end"
    assert finished.get("/trials/0/log", limit=11)["text"] == "😀\ufffd end"
    log.write_text("it was cut, and has grown past where the reader stood")
    moved = finished.get("/trials/0/log", offset=piece["next"], check=piece["check"])
    assert (moved["moved"], moved["text"]) == (True, log.read_text())


def test_compute_saved_is_what_the_stopped_trials_had_left(project, servers):
    script = (
        "import time\nfor step in range(1, 10): time.sleep(0.02); trimtab.report(step=step, loss=trimtab.params()['x'])"
    )
    project.sweep(python=script, scheduler={"name": "asha", "max_step": 9}, limits={"trials": 8, "concurrency": 1})
    project.run()
    stopped = [trial for trial in project.trials() if trial["state"] == "stopped"]
    compute = servers.ui().get("/overview")["compute"]
    assert compute["stopped_early"] == len(stopped) > 0
    assert compute["spent"] == pytest.approx(sum(trial["duration"] for trial in project.trials()))
    full = statistics.mean(trial["duration"] for trial in project.trials() if trial["state"] == "succeeded")
    would_take = [min(full, trial["duration"] * 9 / trial["step"]) for trial in stopped]
    saved = sum(max(0, whole - trial["duration"]) for whole, trial in zip(would_take, stopped, strict=True))
    assert compute["saved"] == pytest.approx(saved, abs=0.002)


def test_the_command_repeats_a_trial_that_reads_its_parameters_from_the_file(project, servers):
    project.sweep(python="print(trimtab.params(x=-1)); trimtab.report(loss=1)", limits={"trials": 1})
    project.run()
    trial = servers.ui().get("/trials/0")
    env = {**project.env, "PYTHONPATH": str(ROOT / "python")}
    printed = subprocess.check_output(trial["command"], shell=True, cwd=project.path, env=env, text=True)
    assert str(trial["params"]) in printed


def test_a_pipeline_and_its_steps_are_served(project, pipeline, servers):
    pipeline.define(prepare=step("echo ready"), tune=sweep(inputs={"data": output_of("prepare")}))
    server = servers.ui()
    assert server.ask("GET", "/experiments") == []
    pipeline.run()
    root = "/experiments/pipeline"
    status = server.ask("GET", root)
    assert status == project.json("status")
    assert [record["needs"] for record in status["steps"]] == [[], ["prepare"]]
    assert server.ask("GET", f"{root}/best") == project.json("best")
    assert server.ask("GET", f"{root}/trials/0/log", step="prepare")["text"] == "ready\n"
    assert "has no step 'nope'" in server.ask("GET", root, status=404, step="nope")["error"]
    with server.events("pipeline") as events:
        assert next(events)["data"] == status
        pipeline.run()
        assert any(event["data"]["counts"]["reused"] == 2 for event in events)
    assert 'trimtab_trials{experiment="pipeline",step="tune",state="succeeded"} 3' in server.raw("GET", "/metrics").text


def test_prometheus_reads_the_metrics(project, servers):
    metric = 'a "loss"\\'
    script = f"trimtab.report(**{{{metric!r}: float('-inf')}})"
    project.sweep(python=script, objective={"metric": metric, "goal": "minimize"}, limits={"trials": 2})
    project.run()
    project.write(".trimtab/broken/journal.sqlite", "this is no database, though it is long enough to look like one")
    server = servers.ui()
    families = text_string_to_metric_families(server.raw("GET", "/metrics").text)
    samples = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert samples["trimtab_trials", "sweep", "succeeded"] == samples["trimtab_trials_limit", "sweep"] == 2
    assert samples["trimtab_best_value", "sweep", metric] == -math.inf
    assert samples["trimtab_state", "sweep", "finished"] == 1
    assert samples["trimtab_readable", "broken"] == 0
    assert [entry["state"] for entry in server.ask("GET", "/experiments")] == ["unreadable", "finished"]


def test_a_detached_run_prints_its_link_and_a_folder_elsewhere_goes_by_its_name(project, servers):
    project.sweep(shell=GATED, limits={"trials": 1})
    done = project.run("--detach", "--ui", "--port", 0, "--dir", "elsewhere", "--json")
    assert json.loads(done.stdout)["state"] == "running"
    assert "Dashboard: http://127.0.0.1:" in done.stderr
    assert servers.ui("--dir", "elsewhere").get()["state"] == "running"
    project.cli("stop", "elsewhere")
