"""Finds the examples in README.md and docs/, and follows them as a reader would."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import textwrap
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import pyarrow
import pyarrow.parquet
import yaml
from harness import BINARY, PATIENCE, ROOT, wait_until

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)

# What needs a cluster, a large library or a build: how it begins, the test that does the same, and words of that test.
TRIED_ELSEWHERE = [
    ("kubectl apply", "tests/clusters/test_kubernetes.py", "examples/kubernetes/controller.yaml"),
    ("kubectl exec", "tests/clusters/test_kubernetes.py", "examples/kubernetes/controller.yaml"),
    ("FROM scratch", "tests/clusters/test_kubernetes.py", "agent_image"),
    ("scripts/setup.sh build", "tests/packaging/test_install.py", "test_the_readme_leads"),
    ("pip install .", "tests/packaging/test_install.py", "test_pip_installs"),
    ("trimtab check ludwig.yaml", "tests/ludwig/test_ludwig_sweeps.py", "dataset=train.csv"),
    ("tensorboard ", "tests/e2e/test_tensorboard.py", "tensorboard"),
    ("optimizer.load_state_dict(", "tests/torch/test_pbt_example.py", "examples/pbt"),
]
# These reach other machines, and do nothing with trimtab.
NOT_OURS = re.compile(r"ssh -L |pip install [a-zA-Z]")
# Commands that go on until they are ended, and what each prints once it works.
ENDLESS = {"trimtab ui": "?token=", "/events": "event:"}
# With one of these keys a config asks for what a test machine lacks, so it is only checked.
NEEDS_A_SITE = {"executor", "resources", "setup"}
DOCUMENTED_PORT = "8722"


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    text: str


def blocks_of(page):
    text = page.read_text()
    return [
        Block(text.count("\n", 0, found.start()) + 1, found[2], textwrap.dedent(found[3]))
        for found in FENCED.finditer(text)
    ]


def prose_of(page):
    return FENCED.sub("", page.read_text())


def commands_in(script):
    lines = [re.sub(r"(^|\s+)# .*", "", line) for line in script.replace("\\\n", "").splitlines()]
    return [part for line in lines if line for part in line.split(" && ")]


def is_tried_elsewhere(text):
    rows = [(test, words) for start, test, words in TRIED_ELSEWHERE if text.startswith(start)]
    assert all(words in (ROOT / test).read_text() for test, words in rows)
    return bool(rows)


def check_build_command(command):
    """A build or a benchmark takes minutes, so this only sees that its targets, scripts and flags exist."""
    words = shlex.split(command)
    if words[0] == "make":
        subprocess.run([*words, "--dry-run"], cwd=ROOT, check=True, capture_output=True, timeout=PATIENCE)
        return True
    if words[0] == "cmake":
        assert words[-1] in (ROOT / "bench/CMakeLists.txt").read_text()
        return True
    script = next((word for word in words if re.fullmatch(r"(bench|tests|scripts)/\S+\.(py|sh)", word)), None)
    if script:
        source = (ROOT / script).read_text()
        assert [flag for flag in words[words.index(script) :] if flag.startswith("--") and flag not in source] == []
    return script is not None


def alternatives_in(text):
    """A block that gives a key twice shows two ways to write it."""
    keys = re.findall(r"^(\w+):", text, re.MULTILINE)
    return [text] if len(set(keys)) == len(keys) else text.splitlines()


class Reader:
    """Has the files that the docs take for granted (see reader/), and takes one page's blocks in their order."""

    def __init__(self, project):
        self.project = project
        self.port = None
        self._definitions = []
        self._python = "from names import *\nimport trimtab\n"
        self._started = []
        shutil.copytree(Path(__file__).parent / "reader", project.path, dirs_exist_ok=True)
        for name in ("data/raw.csv", "data/train.csv", "iris.csv", "models/__init__.py", "prepare.py", "evaluate.py"):
            project.write(name, "1,2\n")
        (project.path / "rows").mkdir()
        rows = pyarrow.table({"x": [0.5] * 8, "label": [1] * 8})
        pyarrow.parquet.write_table(rows, project.path / "rows/0.parquet")
        self._write_old_nni_experiment()
        project.env["HOME"] = str(project.path)
        project.env["PATH"] = os.pathsep.join([str(Path(BINARY).parent), project.env["PATH"]])
        project.env["PYTHONPATH"] = str(ROOT / "python")
        project.env["no_proxy"] = "*"

    def _write_old_nni_experiment(self):
        file = self.project.write("nni-experiments/1a2b3c4d/db/nni.sqlite", "")
        with contextlib.closing(sqlite3.connect(file)) as database:
            database.executescript((self.project.path / "nni.sql").read_text())

    def follow(self, block):
        text = re.sub(r"\b(trials: |--trials |trials=|_ in range\()\d+", r"\g<1>3", block.text)
        if is_tried_elsewhere(text):
            return
        if (
            re.search(r"^[^#\n]*\bdigits\b", text, re.MULTILINE)
            and not (self.project.path / ".trimtab/digits").exists()
        ):
            self.project.run("--name", "digits", "--trials", 12, "--concurrency", 2, "--search", "random")
        if named := re.match(r"# (\w+\.(?:py|yaml))\b", text):
            self.project.write(named[1], ("from names import *\n" if block.language == "python" else "") + text)
        elif text.startswith("$ "):
            self._follow_session(text)
        elif block.language == "sh" and "$TRIMTAB_METRICS" in text:
            self._run_as_trial("sh", "mkdir epoch-3\n" + text)
        elif block.language == "sh":
            for command in commands_in(text):
                self.shell(command)
        elif block.language == "python" and "trimtab.params(" in text:
            self._run_as_trial(sys.executable, self._python + text)
        elif block.language == "python":
            self._python += text
        elif block.language == "yaml":
            for alternative in alternatives_in(text):
                self._try_config(alternative)
        else:
            assert not block.language, f"no way is known to try a block of {block.language}"

    def finish(self):
        """Runs the page's Python blocks, as the cells of one notebook."""
        if self._python.count("\n") > 2:
            self.project.write("cells.py", self._python)
            self.shell("python cells.py")

    def shell(self, command):
        """Returns what it printed."""
        if is_tried_elsewhere(command) or NOT_OURS.match(command) or check_build_command(command):
            return ""
        if re.match(r"export |\w+\(\) {", command):
            self._definitions.append(self._expanded(command))
            return ""
        script = "\n".join([*self._definitions, command.removesuffix("&")])
        if re.search(r"^trimtab ui\b|--ui\b", command):
            script = script.replace(f"--port {DOCUMENTED_PORT}", "") + " --port 0"
        script = script.replace(DOCUMENTED_PORT, str(self.port))
        log = self.project.path / f".printed-{len(self._started)}"
        with log.open("w") as output:
            process = subprocess.Popen(
                ["bash", "-eo", "pipefail", "-c", script],
                cwd=self.project.path,
                env=self.project.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._started.append(process)
        if sign := next((sign for words, sign in ENDLESS.items() if words in command), None):
            wait_until(lambda: sign in log.read_text() or process.poll() is not None, command)
            assert process.poll() is None, f"{command}\n{log.read_text()}"
            if link := re.search(r":(\d+)/\?token=", log.read_text()):
                self.port = link[1]
        else:
            assert process.wait(PATIENCE) == 0, f"{command}\n{log.read_text()}"
        assert not log.read_text().startswith('{"error"'), f"{command}\n{log.read_text()}"
        return log.read_text()

    def _expanded(self, definition):
        """A variable is set once, as in one shell, though each command gets a shell of its own."""
        variable = re.match(r"export (\w+)=", definition)
        if not variable:
            return definition
        self.project.env[variable[1]] = subprocess.check_output(
            ["bash", "-ec", f'{definition}\nprintf %s "${variable[1]}"'], env=self.project.env, text=True
        )
        return ""

    def _follow_session(self, text):
        """The figures are the author's own, but the output must begin alike."""
        for command, first_word in re.findall(r"^\$ (.*)\n(\S*)", text, re.MULTILINE):
            assert re.search(f"^{re.escape(first_word)}", self.shell(command), re.MULTILINE)

    def _run_as_trial(self, interpreter, text):
        self.project.write("fragment", text)
        metric = "loss" if "loss" in text else "val_acc"
        arguments = ["--name", "fragment", "--fresh", "--trials", 1, "--minimize", metric, "-p", "lr=0.1..1"]
        self.project.cli("run", *arguments, "--", interpreter, "fragment")

    def _try_config(self, text):
        """With the keys of reader/sweep.yaml that it does not give itself."""
        given = yaml.safe_load(text) or {}
        if "scrape_configs" in given:
            return self._scrape(*given["scrape_configs"])
        lacking = yaml.safe_load((Path(__file__).parent / "reader/sweep.yaml").read_text())
        lacking = {key: value for key, value in lacking.items() if key not in given}
        if "function" in given:
            del lacking["command"]
        if "my_search" in text:
            lacking["space"] = {"x": {"type": "float", "low": 0, "high": 1}}
        self.project.write("fragment.yaml", text + "\n" + ("" if "steps" in given else yaml.safe_dump(lacking)))
        if given.keys() & NEEDS_A_SITE:
            return self.project.cli("check", "fragment.yaml")
        self.project.cli("run", "fragment.yaml", "--dir", ".fragment", "--set", "limits.concurrency=2")
        return shutil.rmtree(self.project.path / ".fragment")

    def _scrape(self, job):
        (target,) = job["static_configs"][0]["targets"]
        assert target == f"127.0.0.1:{DOCUMENTED_PORT}"
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{job.get('metrics_path', '/metrics')}",
            headers={"Authorization": f"Bearer {self.project.env['TRIMTAB_UI_TOKEN']}"},
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE) as response:
            assert b"trimtab_trials" in response.read()

    def close(self):
        for process in self._started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
            process.wait(PATIENCE)
