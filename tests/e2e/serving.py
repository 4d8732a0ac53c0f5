"""Starts trimtab's server, and asks it. Every answer of the API is checked against the OpenAPI file."""

import http.client
import json
import re
import subprocess
from contextlib import contextmanager
from functools import cache
from urllib.parse import parse_qs, urlencode, urlsplit

import yaml
from harness import PATIENCE, ROOT, wait_until
from jsonschema import Draft202012Validator

# A trial reports once, prints, and then waits until the test makes the file go-ID, or go.
GATED = """
    report "\\"step\\": 1, \\"loss\\": 9"
    echo "trial $TRIMTAB_TRIAL_ID has begun"
    while [ ! -e go ] && [ ! -e "go-$TRIMTAB_TRIAL_ID" ]; do sleep 0.02; done
    echo "trial $TRIMTAB_TRIAL_ID is ending"
    report "\\"step\\": 2, \\"loss\\": $x"
"""


@cache
def openapi():
    return yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())


def check_schema(value, schema):
    Draft202012Validator({**schema, "components": openapi()["components"]}).validate(value)


def operation_for(method, path):
    for template, item in openapi()["paths"].items():
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path) and method.lower() in item:
            return item[method.lower()]
    return None


class Server:
    def __init__(self, link, process):
        self.link, self.process = link, process
        parts = urlsplit(link)
        self.port, self.prefix = parts.port, parts.path.rstrip("/")
        self.token = parse_qs(parts.query)["token"][0]
        self.operations = set()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def raw(self, method, target, body=None, **headers):
        """The response, with its body as `text`. A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **{k.replace("_", "-"): v for k, v in headers.items()}}
        connection = self.connect()
        connection.request(method, target, body, {name: value for name, value in headers.items() if value is not None})
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def ask(self, method, path, body=None, status=200, **query):
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        response = self.raw(method, f"{self.prefix}/api/v1{path}?{urlencode(query, doseq=True)}", text)
        assert response.status == status, response.text
        operation = operation_for(method, path)
        described = operation["responses"][str(status) if status < 400 else "default"]
        if "$ref" in described:
            described = openapi()["components"]["responses"][described["$ref"].split("/")[-1]]
        kind = response.getheader("Content-Type").split(";")[0]
        answer = json.loads(response.text) if kind == "application/json" else response.text
        check_schema(answer, described["content"][kind]["schema"])
        if status < 400:
            self.operations.add(operation["operationId"])
        return answer

    def get(self, path="", **query):
        return self.ask("GET", f"/experiments/sweep{path}", **query)

    def post(self, path, body=None, **query):
        return self.ask("POST", f"/experiments/sweep{path}", body, **query)

    @contextmanager
    def events(self, experiment="sweep", last=None, **query):
        """Gives an iterator over the events, each a dict with `event`, `id` and `data`."""
        connection = self.connect()
        target = f"/api/v1/experiments/{experiment}/events?{urlencode({'token': self.token, **query})}"
        connection.request("GET", target, headers={"Last-Event-ID": last} if last else {})
        response = connection.getresponse()
        assert response.getheader("Content-Type") == "text/event-stream"
        self.operations.add("events")
        try:
            yield parse_events(response)
        finally:
            response.close()


def parse_events(response):
    event = {}
    for line in response:
        name, _, value = line.decode().rstrip("\n").partition(": ")
        if name in ("event", "id", "data"):
            event[name] = json.loads(value) if name == "data" else value
        elif name == "" and event:
            if schema := {"change": "Change", "reset": "Change", "pipeline": "PipelineStatus"}.get(event["event"]):
                check_schema(event["data"], {"$ref": f"#/components/schemas/{schema}"})
            yield event
            event = {}


class Servers:
    """Those of one test."""

    def __init__(self, project):
        self.project = project
        self._started = []

    def ui(self, *arguments, port=0):
        command = [*self.project.program, "ui", "--json", "--port", str(port), *map(str, arguments)]
        process = subprocess.Popen(command, cwd=self.project.path, env=self.project.env, stdout=subprocess.PIPE)
        self._started.append(process)
        with process.stdout:
            return Server(json.loads(process.stdout.readline())["url"], process)

    def run(self, *arguments):
        """Starts sweep.yaml with its dashboard."""
        process = self.project.start("--ui", "--port", 0, *arguments)
        self._started.append(process)
        found = wait_until(lambda: re.search(r"Dashboard: (\S+)\n", (self.project.path / "run.out").read_text()))
        return Server(found[1], process)

    def close(self):
        for process in self._started:
            if process.poll() is None:
                process.terminate()
            process.wait(PATIENCE)
