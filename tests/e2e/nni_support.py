"""What the tests of NNI's configs, scripts and commands share."""

import json
import re
import sys
import textwrap
import urllib.error
import urllib.request
from pathlib import Path

from harness import wait_until

# scripts/setup.sh puts the real package here, out of the other tests' sight.
PACKAGES = Path(sys.prefix) / "nni"
RELEASES = ("3.0", "2.10")

# For trials: `note(...)` adds a line to notes.jsonl, and `await_file(NAME)` blocks until the test makes that file.
PRELUDE = """
import json, os, sys, time
import nni
def real(name):
    return os.path.join(os.environ.get("PROJECT", ""), name)
def note(*what):
    with open(real("notes.jsonl"), "a") as notes:
        print(json.dumps(what), file=notes)
def await_file(name):
    while not os.path.exists(real(name)):
        time.sleep(0.02)
params = nni.get_next_parameter()
"""
REPORTS_X = 'nni.report_final_result(params["x"])'


def real_package(release):
    """The PYTHONPATH under which `import nni` gives that release."""
    assert (PACKAGES / release / "nni").is_dir(), "run scripts/setup.sh test"
    return f"{PACKAGES / release}:{PACKAGES / 'needs'}"


def of_type(kind, *values):
    return {"_type": kind, "_value": list(values)}


def tuner(name, **arguments):
    return {"name": name, "classArgs": arguments}


def write_config(project, script=REPORTS_X, **fields):
    """A v2 config as sweep.yaml, with its script. A field of None is left out."""
    project.write("trial.py", PRELUDE + textwrap.dedent(script))
    config = {
        "searchSpace": {"x": of_type("uniform", 0, 1)},
        "trialCommand": "python3 trial.py",
        "trialConcurrency": 1,
        "maxTrialNumber": 2,
        "tuner": tuner("Random", optimize_mode="maximize", seed=1),
        "trainingService": {"platform": "local"},
        **fields,
    }
    project.write(
        "sweep.yaml", json.dumps({key: value for key, value in config.items() if value is not None}, indent=1)
    )


def notes(project):
    return [json.loads(line) for line in project.lines("notes.jsonl")]


class Served:
    """An experiment under nnictl, with the project's folder as its home."""

    def __init__(self, project, *arguments):
        self.project = project
        project.env["HOME"] = str(project.path)
        printed = project.cli("nnictl", *(arguments or ("create", "-c", "sweep.yaml")), "-p", 0).stdout
        self.id = re.search(r"Experiment ID: (\w+)", printed)[1]
        self.url, self.port = re.search(r"API: (http://127.0.0.1:(\d+)\S+)", printed).groups()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.project.cli("nnictl", "stop", self.id)

    def nnictl(self, *arguments, code=0):
        return self.project.cli("nnictl", *arguments, code=code)

    def call(self, method, path, body=None, status=200, headers=None):
        return call(self.url, method, path, body, status, headers)

    def get(self, path):
        return self.call("GET", path)

    def statuses(self):
        return [job["status"] for job in self.get("/trial-jobs")]

    def await_done(self):
        wait_until(lambda: self.get("/check-status")["status"] == "DONE", "the experiment's end")


def call(url, method, path, body=None, status=200, headers=None):
    """The answer, decoded if it is JSON."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(
        url + path, data, {"Content-Type": "application/json", **(headers or {})}, method=method
    )
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        text = response.read().decode()
    assert response.status == status, text
    return json.loads(text) if "json" in response.headers["Content-Type"] else text
