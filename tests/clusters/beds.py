"""What the conformance suite needs to know of each executor."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import textwrap
import uuid
from pathlib import Path

from harness import wait_until
from kube_api import IMAGE, Namespace

# Trials and the test see one another through the gate, a folder that trimtab knows nothing of.
GATE_HELPERS = """
await_gate() { while [ ! -e "$GATE/$1" ]; do sleep 0.05; done; }
mark() { echo "$2" >> "$GATE/$1"; }
"""


def processes_with(part, text):
    """The command lines of the processes whose `cmdline` or `environ` holds the text, by pid."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if text.encode() in (entry / part).read_bytes():
                found[int(entry.name)] = (entry / "cmdline").read_bytes().decode(errors="replace").split("\0")
    return found


class Local:
    def __init__(self, project, scratch):
        self.project = project
        self.token = uuid.uuid4().hex
        self.gate = str(scratch)  # as trials see it
        self.gates = [scratch]  # as the test sees it, once for each disk

    def executor(self):
        return {"type": "local"}

    def one_worker_a_host(self):
        """Options for the executor, as far as it has any for that."""
        return {"local": {}, "ssh": {"slots": 1}}.get(self.executor()["type"], {"workers_per_host": 1})

    def leftovers(self, experiment):
        """What the executor still holds of the experiment, other than processes."""
        return [*self.project.state.glob("agent/*.spool"), *self.project.state.glob("hosts/*")]

    def sweep(self, *, shell=None, python=None, executor=None, env=None, **config):
        """As Project.sweep. A map for `executor` adds to the bed's own; a list replaces it."""
        if shell is not None:
            config["shell"] = GATE_HELPERS + textwrap.dedent(shell)
        if python is not None:
            self.project.write("trial.py", "import os, sys, trimtab\n" + textwrap.dedent(python))
            config["command"] = ["python3", "-S", "trial.py"]
        self.project.write(".trimtabignore", "run.out\nbin\n")
        self.project.sweep(
            executor=executor if isinstance(executor, list) else {**self.executor(), **(executor or {})},
            env={"GATE": self.gate, "TRIAL_OF_TEST": self.token, **(env or {})},
            **config,
        )

    def open(self, name):
        for gate in self.gates:
            (gate / name).touch()

    def marks(self, name):
        return [line for gate in self.gates if (gate / name).exists() for line in (gate / name).read_text().split()]

    def await_marks(self, name, count):
        wait_until(lambda: len(self.marks(name)) >= count, f"{count} marks in {name}")

    def trial_processes(self):
        return processes_with("environ", f"TRIAL_OF_TEST={self.token}")

    def experiment(self):
        with contextlib.closing(sqlite3.connect(self.project.state / "journal.sqlite")) as journal:
            (body,) = journal.execute("SELECT body FROM summary WHERE name = 'configured'").fetchone()
        return json.loads(body)["configuration"]["experiment_id"]

    def close(self):
        if not (self.project.state / "journal.sqlite").exists():
            return
        abandoned = self.project.json("status", self.project.state)["counts"]["running"]
        self.project.cli("stop", self.project.state, code=None)
        assert not abandoned, "the test ended while trials were running"
        experiment = self.experiment()
        wait_until(lambda: not self.trial_processes(), "the trials' processes to be gone")
        wait_until(lambda: not processes_with("cmdline", experiment), "the agents to be gone")
        wait_until(lambda: not self.leftovers(experiment), "the executor to be clear")


class Ssh(Local):
    """Hosts 1 to 4 serve all tests. Each of the others belongs to one test, which disturbs it."""

    def __init__(self, project, scratch):
        super().__init__(project, scratch)
        self.folder = Path(os.environ["TRIMTAB_BED_DIR"])
        self.gate = f"/tmp/gate-{self.token}"
        self.gates = [Path(f"{root}{self.gate}") for root in self.folder.glob("host[0-9]*")]
        for gate in self.gates:
            gate.mkdir()
            shutil.chown(gate, 1000, 1000)

    def executor(self):
        return {"type": "ssh", "hosts": ["host1", "host2", "host3", "host4"]}

    def leftovers(self, experiment):
        return list(self.folder.glob(f"host*/home/trial/.cache/trimtab/experiments/{experiment}"))

    def on_host(self, number, path):
        return Path(f"{self.folder}/host{number}{path}")

    @contextlib.contextmanager
    def cut_off(self, number):
        subprocess.run(["ip", "link", "set", f"port{number}", "nomaster"], check=True)
        try:
            yield
        finally:
            subprocess.run(["ip", "link", "set", f"port{number}", "master", "br0"], check=True)


class Slurm(Local):
    def executor(self):
        return {"type": "slurm", "poll": "1s"}

    def leftovers(self, experiment):
        queue = subprocess.run(["squeue", "-h", "-o", "%j"], check=True, capture_output=True, text=True).stdout
        return super().leftovers(experiment) + [name for name in queue.split() if experiment[:12] in name]


class Kubernetes(Local):
    """trimtab has the documented role in a namespace of its own, and no more."""

    def __init__(self, project, scratch):
        super().__init__(project, scratch)
        self.gate = "/gate"
        self.cluster = Namespace(scratch)
        project.env["KUBECONFIG"] = str(self.cluster.kubeconfig)

    def executor(self):
        pod = {
            "volumes": [{"name": "gate", "hostPath": {"path": str(self.gates[0])}}],
            "containers": [{"name": "trial", "volumeMounts": [{"name": "gate", "mountPath": self.gate}]}],
        }
        return {"type": "kubernetes", "image": IMAGE, "pod": {"spec": pod}}

    def leftovers(self, experiment):
        return self.cluster.workloads() + self.cluster.names("pods")


BEDS = {"local": Local, "ssh": Ssh, "slurm": Slurm, "kubernetes": Kubernetes}
