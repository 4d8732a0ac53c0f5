"""The real `nni` package: as a trial's library, as a client, and as the manager whose database is taken over."""

import json
import subprocess
import sys

import pytest
from harness import PATIENCE, wait_until
from nni_support import RELEASES, Served, notes, of_type, real_package, tuner, write_config
from test_own_algorithms import run_nnis_classes


def run_python(project, source, release="3.0", prefix=()):
    project.write("client.py", source)
    env = {**project.env, "PYTHONPATH": real_package(release), "HOME": str(project.path), "no_proxy": "*"}
    done = subprocess.run(
        [*prefix, sys.executable, "client.py"],
        cwd=project.path,
        env=env,
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((project.path / "seen.json").read_text())


@pytest.mark.parametrize("release", RELEASES)
def test_a_trial_reports_through_the_file_and_through_stdout(project, release):
    script = """
        import numpy
        note(nni.__version__, params, nni.get_sequence_id(), nni.get_next_parameter.__module__)
        print("a bar without an end", end="")
        nni.report_intermediate_result(numpy.float32(0.5))
        nni.report_intermediate_result(numpy.array([float("-inf")]))
        nni.report_final_result({"default": numpy.array(0.75), "note": "it's é"})
    """
    command = "[ $NNI_TRIAL_SEQ_ID = 0 ] || export NNI_PLATFORM=remote; python3 trial.py"
    write_config(
        project,
        script,
        trialCommand=command,
        searchSpace={"x": of_type("choice", "é", 2.0)},
        tuner=tuner("GridSearch"),
        trialConcurrency=2,
    )
    project.env.update(PYTHONPATH=real_package(release), NNI_TRIAL_COMMAND_CHANNEL="import://left.over")
    project.run()
    seen = sorted(notes(project), key=lambda noted: noted[2])
    assert all(noted[0].startswith(release) and noted[3] == "nni.trial" for noted in seen)
    assert repr([noted[1] for noted in seen]) == repr([{"x": "é"}, {"x": 2.0}])
    for trial in (0, 1):
        reports = [report["metrics"] for report in project.json("metrics", trial)]
        assert reports == [{"default": 0.5}, {"default": "-Infinity"}, {"default": 0.75, "note": "it's é"}]
        log = project.cli("logs", trial).stdout
        assert "a bar without an end" in log and ("NNISDK_ME" in log) == (trial == 1)


def test_the_stand_in_gives_way_to_a_package_that_comes_after_it(project):
    """PYTHONPATH, where the stand-in is, comes before site-packages."""
    project.write("late/nni/__init__.py", "def get_next_parameter(): raise SystemExit('the installed one')")
    project.write("early/sitecustomize.py", f"import sys; sys.path.append({str(project.path / 'late')!r})")
    write_config(project, trialCommand='PYTHONPATH="$PYTHONPATH:early" python3 trial.py', maxTrialNumber=1)
    assert "the installed one" in project.run(code=1).stderr


def test_classes_built_on_the_real_ones(project):
    project.env["PYTHONPATH"] = real_package("2.10")
    run_nnis_classes(project)
    assert [path.parent for path in project.path.rglob("dispatcher.log")] == [project.path / ".trimtab/sweep/logs"]


@pytest.mark.parametrize("release", RELEASES)
def test_experiment_connect_lists_exports_updates_and_kills(project, release):
    script = """
        nni.report_intermediate_result(0.5)
        if nni.get_sequence_id() == 1:
            await_file("never")
        nni.report_final_result({"default": params["x"], "size": 3})
    """
    write_config(project, script)
    with Served(project) as served:
        wait_until(lambda: served.statuses() == ["SUCCEEDED", "RUNNING"])
        client = f"""
            import json, time
            from nni.experiment import Experiment, rest
            experiment = Experiment.connect({served.port})
            experiment.update_search_space({{"x": {{"_type": "choice", "_value": [5]}}}})
            experiment.update_trial_concurrency(2)
            experiment.update_max_experiment_duration("1h")
            experiment.update_max_trial_number(3)
            doomed = experiment.list_trial_jobs()[1].trialJobId
            if "{release}" == "3.0":
                experiment.kill_trial_job(doomed)
            else:  # 2.10 has no method for it
                rest.delete({served.port}, "/trial-jobs/" + doomed)
            while experiment.get_status() != "DONE":
                time.sleep(0.05)
            jobs = experiment.list_trial_jobs()
            last = experiment.get_trial_job(jobs[2].trialJobId)
            json.dump({{
                "id": experiment.id,
                "statuses": [job.status for job in jobs],
                "last": [last.hyperParameters[0].parameters, last.finalMetricData[0].data],
                "curve": [metric.data for metric in experiment.get_job_metrics()[last.trialJobId]],
                "exported": [[row.parameter, row.value] for row in experiment.export_data()][1:],
                "concurrency": experiment.get_experiment_profile()["params"]["trialConcurrency"],
            }}, open("seen.json", "w"))
            experiment.stop()
        """
        result = {"default": 5, "size": 3}
        assert run_python(project, client, release) == {
            "id": served.id,
            "statuses": ["SUCCEEDED", "USER_CANCELED", "SUCCEEDED"],
            "last": [{"x": 5}, result],
            "curve": [0.5, result],
            "exported": [[{"x": 5}, result]],
            "concurrency": 2,
        }
        wait_until(lambda: served.id not in served.nnictl("experiment", "list").stdout, "the server's end")


# NNI's manager listens on every interface, so it gets a network with loopback alone.
ISOLATED = ("unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
# It gives its tuner ten seconds to start, which a loaded machine does not keep to.
PATIENT_NODE = """
const set = setTimeout;
globalThis.setTimeout = (act, ms, ...rest) => set(act, /Tuner did not connect/.test(act) ? 600000 : ms, ...rest);
"""
MANAGER = """
    import json, time
    from nni.experiment import Experiment, ExperimentConfig, launcher, rest
    launcher._check_rest_server.__defaults__ = (120, None)  # by itself it gives its server three seconds to start
    experiment = Experiment(ExperimentConfig.load("sweep.yaml"))
    experiment.start(8080)
    while sorted(job.status for job in experiment.list_trial_jobs()) != ["FAILED", "RUNNING", "SUCCEEDED", "SUCCEEDED"]:
        time.sleep(0.2)
    while sum(map(len, experiment.get_job_metrics().values())) < 10:
        time.sleep(0.2)
    given = [{"parameter": {"x": 0.5, "decay": 1e-7, "layer": {"_name": "conv", "k": 4}}, "value": 2}]
    rest.post(8080, "/experiment/import-data", given)
    metrics = experiment.get_job_metrics()
    for reports in metrics.values():
        reports.sort(key=lambda metric: (metric.type == "FINAL", metric.sequence))
    jobs = [
        [job.trialJobId, job.hyperParameters[0].parameters, [metric.data for metric in metrics[job.trialJobId]]]
        for job in sorted(experiment.list_trial_jobs(), key=lambda job: job.sequenceId)
    ]
    json.dump([experiment.id, jobs], open("seen.json", "w"))
    experiment.stop()
"""


def test_a_database_that_nnis_manager_wrote_is_imported_whole_and_resumed(project):
    script = """
        nni.report_intermediate_result(0.25)
        nni.report_intermediate_result({"default": 0.5, "loss": 2})
        if nni.get_sequence_id() == 3:
            await_file("never")
        assert nni.get_sequence_id() != 1
        nni.report_final_result(params["x"])
    """
    space = {
        "x": of_type("uniform", 0, 1),
        "decay": of_type("choice", 1e-7),
        "layer": of_type("choice", {"_name": "conv", "k": of_type("quniform", 1, 9, 2)}),
    }
    project.write("space.json", json.dumps(space))
    write_config(
        project,
        script,
        searchSpace=None,
        searchSpaceFile="space.json",
        experimentName="old",
        nniManagerIp="127.0.0.1",
        tuner=tuner("TPE"),
        trialConcurrency=4,
        maxTrialNumber=4,
    )
    project.env["NODE_OPTIONS"] = f"--require {json.dumps(str(project.write('patient.cjs', PATIENT_NODE)))}"
    old, jobs = run_python(project, MANAGER, prefix=ISOLATED)
    folder = project.path / "nni-experiments" / old
    before = {path: path.read_bytes() for path in (folder / "db").iterdir()}

    project.cli("import", folder)
    name = f"old-{old}"
    *trials, given = project.json("trials", name)
    assert (given["params"]["x"], given["value"]) == (0.5, 2)
    assert [trial["state"] for trial in trials] == ["succeeded", "failed", "succeeded", "canceled"]
    for trial, (label, params, values) in zip(trials, jobs, strict=True):
        assert trial["reason"].endswith(label) and trial["params"] == params and trial["duration"] > 0
        reports = [report["metrics"] for report in project.json("metrics", name, trial["id"])]
        assert reports == [value if isinstance(value, dict) else {"default": value} for value in values]
    assert project.json("best", name)["value"] == min(trials[0]["value"], trials[2]["value"])

    with Served(project, "view", old) as served:
        assert [job["trialJobId"] for job in served.get("/trial-jobs")] == [label for label, _, _ in jobs]
        assert [json.loads(text)[0]["value"] for text in served.get("/experiment/imported-data")] == [2]
    with Served(project, "resume", old) as served:
        served.nnictl("update", "trialnum", "-v", 5)
        served.await_done()
        assert served.statuses() == ["SUCCEEDED", "FAILED", "SUCCEEDED", "USER_CANCELED", "SUCCEEDED"]
        assert served.get("/export-data")[-1]["parameter"]["decay"] == 1e-7
    assert {path: path.read_bytes() for path in (folder / "db").iterdir()} == before
