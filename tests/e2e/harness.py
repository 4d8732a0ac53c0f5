"""Drives the real binary as a user would."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("TRIMTAB_BIN", str(ROOT / "build/release/bin/trimtab"))
PATIENCE = 120

# For shell trials: `report '"loss": 1'`, and `await_file NAME`, which blocks until the test makes that file.
SHELL_HELPERS = """
report() { echo "{$1}" >> "$TRIMTAB_METRICS"; }
await_file() { while [ ! -e "$1" ]; do sleep 0.01; done; }
"""


def wait_until(condition, what="the condition"):
    """Returns the condition's first true value."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < PATIENCE, f"gave up waiting for {what}"
        time.sleep(min(0.01 + waited / 10, 0.5))
    return result


def parent_of(pid):
    """0 once the process is gone."""
    try:
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    except OSError:
        return 0


class Project:
    def __init__(self, path):
        self.path = path
        self.program = [BINARY]
        self.state = path / ".trimtab" / "sweep"
        # Every process that the test starts inherits this mark, so that it can find its own and no others.
        self._mark = f"TRIMTAB_TEST_MARK={uuid.uuid4().hex}"
        self.env = {
            name: value for name, value in os.environ.items() if not name.endswith(("_VISIBLE_DEVICES", "NO_COLOR"))
        }
        self.env.update([self._mark.split("=")])
        self.env["PATH"] = os.pathsep.join([str(path / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env["PROJECT"] = str(path)
        self._started = []

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"))
        return file

    def touch(self, name):
        (self.path / name).touch()

    def sweep(self, *, shell=None, python=None, file="sweep.yaml", own_folder=False, **config):
        """Writes a config that minimises `loss` over `x`. A shell trial finds its parameters in $x and so on.

        The script first changes into the real project, $PROJECT, so that it and the test see each other's files. With
        `own_folder` or `code` it stays in its working folder.
        """
        stays = own_folder or "code" in config
        config = {
            "objective": {"metric": "loss", "goal": "minimize"},
            "space": {"x": {"type": "float", "low": 0, "high": 1}},
            "search": "random",
            "seed": 1,
            **config,
        }
        if shell is not None:
            self.write("trial.sh", SHELL_HELPERS + ("" if stays else 'cd "${PROJECT:-.}"\n') + textwrap.dedent(shell))
            variables = "".join(name + "=${{ params." + name + " }} " for name in config["space"])
            config["command"] = variables + "sh trial.sh"
        if python is not None:
            start = "import os, sys, trimtab" + ("" if stays else "; os.chdir(os.environ.get('PROJECT', '.'))")
            self.write("trial.py", f"{start}\n{textwrap.dedent(python)}")
            config["command"] = [sys.executable, "trial.py"]
        return self.write(file, json.dumps(config, indent=1))

    def stand_in_gpus(self, cards, processes=""):
        """Puts an nvidia-smi on the path. Its processes, as `UUID, pid, name` lines, are in gpu-processes.txt."""
        self.write("gpu-processes.txt", processes)
        listing = "".join(f"{index}, GPU-{index:08}\\n" for index in range(cards))
        script = self.write(
            "bin/nvidia-smi",
            f"""
            #!/bin/sh
            case "$*" in
              *query-gpu*) printf '{listing}' ;;
              *query-compute-apps*) cat '{self.path}/gpu-processes.txt' ;;
            esac
            """,
        )
        script.chmod(0o755)

    def cli(self, *arguments, code=0, **options):
        done = subprocess.run(
            [*self.program, *map(str, arguments)],
            **{"cwd": self.path, "env": self.env, **options},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *arguments, code=0):
        return json.loads(self.cli(*arguments, "--json", code=code).stdout)

    def run(self, *arguments, code=0):
        """Runs sweep.yaml to its end."""
        return self.cli("run", "sweep.yaml", *arguments, code=code)

    def start(self, *arguments):
        """Starts sweep.yaml and returns the controller's process. Its output goes to run.out."""
        with open(self.path / "run.out", "a") as output:
            process = subprocess.Popen(
                [*self.program, "run", "sweep.yaml", *map(str, arguments)],
                cwd=self.path,
                env=self.env,
                stdout=output,
                stderr=output,
            )
        self._started.append(process)
        return process

    def trials(self):
        """Empty until the experiment exists."""
        done = self.cli("trials", "sweep.yaml", "--json", code=None)
        return json.loads(done.stdout) if done.returncode == 0 else []

    def states(self):
        return [trial["state"] for trial in self.trials()]

    def await_states(self, *states):
        wait_until(lambda: self.states() == list(states), f"the states {states}")

    def lines(self, name):
        file = self.path / name
        return file.read_text().splitlines() if file.exists() else []

    def processes(self):
        """The command lines of this test's living processes, by pid."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if self._mark.encode() in (entry / "environ").read_bytes():
                    found[int(entry.name)] = (entry / "cmdline").read_bytes().decode(errors="replace").split("\0")
            except OSError:
                continue
        return found

    def agents(self):
        """Agents and their keepers. A keeper's child is a trial, though until exec it has the keeper's command line."""
        found = {pid: words for pid, words in self.processes().items() if words[1:2] == ["agent"]}
        keepers = {pid for pid, words in found.items() if "--keeper" in words}
        return [pid for pid in found if parent_of(pid) not in {0, *keepers}]

    def kill(self, pids):
        for pid in pids:
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                continue

    def close(self):
        deadline = time.monotonic() + 10
        while (left := self.processes()) and time.monotonic() < deadline:
            time.sleep(0.02)
        self.kill(left)
        for process in self._started:
            process.wait()
        assert not left, f"processes were left behind: {left}"
