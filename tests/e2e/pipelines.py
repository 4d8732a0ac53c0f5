"""Writes and drives pipeline.yaml. Each step's command first appends the step's name to a log outside the project."""

import json
import subprocess
from pathlib import Path

from harness import SHELL_HELPERS

OBJECTIVE = {"metric": "loss", "goal": "minimize"}
UNIT = {"type": "float", "low": 0, "high": 1}


def output_of(step, name="out"):
    return "${{ steps." + step + ".outputs." + name + " }}"


def step(command, **keys):
    """$out and $NAME hold the step's output and inputs."""
    keys = {"code": [], "outputs": ["out"], **keys}
    names = [("outputs", name) for name in keys["outputs"]] + [("inputs", name) for name in keys.get("inputs", {})]
    names += [("params", name) for name in keys.get("space", {})]
    variables = "".join(name + "=${{ " + kind + "." + name + " }}\n" for kind, name in names)
    return {"command": SHELL_HELPERS + 'echo "$STEP" >> "$SIDE/ran"\n' + variables + command, **keys}


def sweep(command='echo "$x" > "$out/x"; report "\\"loss\\": $x"', trials=3, **keys):
    limits = {"trials": trials, **keys.pop("limits", {})}
    return step(command, **{"objective": OBJECTIVE, "space": {"x": UNIT}, "search": "random", "limits": limits, **keys})


def contents(folder):
    """All that a program could find in a folder."""
    found = {}
    for path in sorted(Path(folder).rglob("*")):
        name = str(path.relative_to(folder))
        if path.is_symlink():
            found[name] = ("link", str(path.readlink()))
        else:
            found[name] = "folder" if path.is_dir() else (path.read_bytes(), bool(path.stat().st_mode & 0o100))
    return found


class Pipeline:
    def __init__(self, project):
        self.project = project
        self.side = project.path / "side"
        self.side.mkdir()
        project.env["SIDE"] = str(self.side)
        project.env.pop("TRIMTAB_CACHE", None)
        self.move_to("checkout")
        self._seen = 0

    def move_to(self, name):
        self.project.path = self.path = self.side.parent / name
        self.path.mkdir(exist_ok=True)

    def define(self, top=None, **steps):
        named = {name: {**keys, "env": {"STEP": name, **keys.get("env", {})}} for name, keys in steps.items()}
        self.project.write("pipeline.yaml", json.dumps({**(top or {}), "steps": named}, indent=1))

    def ran(self):
        """The steps and trials that started since the last call."""
        log = self.side / "ran"
        lines = log.read_text().splitlines() if log.exists() else []
        new, self._seen = lines[self._seen :], len(lines)
        return new

    def run(self, *arguments, code=0):
        """Returns what ran. The steps' records are then in `steps`."""
        self.status = self.project.json("run", "pipeline.yaml", *arguments, code=code)
        self.steps = {record["step"]: record for record in self.status["steps"]}
        return self.ran()

    def start(self, *arguments):
        command = [*self.project.program, "run", "pipeline.yaml", *arguments]
        return subprocess.Popen(command, cwd=self.path, env=self.project.env, stdout=subprocess.DEVNULL)

    def plan(self, *arguments):
        return {entry["step"]: entry for entry in self.project.json("plan", "pipeline.yaml", *arguments)}

    def actions(self, *arguments):
        return [entry["action"] for entry in self.plan(*arguments).values()]

    def states(self):
        """Of the latest run, which may still go on. Empty before the first."""
        done = self.project.cli("status", "pipeline.yaml", "--json", code=None)
        return {record["step"]: record["state"] for record in json.loads(done.stdout or '{"steps": []}')["steps"]}

    def output(self, name):
        return Path(self.project.cli("output", "pipeline.yaml", name).stdout.rstrip("\n"))
