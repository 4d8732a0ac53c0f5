"""Runs sweeps of the real Ludwig, and Ludwig by itself, in a network namespace that has only loopback."""

import copy
import json
import subprocess
from pathlib import Path

from harness import ROOT

LUDWIG_BIN = ROOT / ".venv/ludwig/bin"
WITHOUT_NETWORK = ["unshare", "--map-root-user", "--net"]

# Without fixed batch sizes, Ludwig would choose them by timing.
MODEL = {
    "input_features": [
        {"name": "a", "type": "number"},
        {"name": "b", "type": "number"},
        {"name": "kind", "type": "category"},
    ],
    "output_features": [{"name": "y", "type": "binary"}],
    "combiner": {"type": "concat", "num_fc_layers": 1, "output_size": 8, "dropout": 0.2},
    "trainer": {"epochs": 4, "batch_size": 32, "eval_batch_size": 16},
}
LEARNING_RATE = {"trainer.learning_rate": {"space": "loguniform", "lower": 0.003, "upper": 0.3}}


def model(**trainer):
    config = copy.deepcopy(MODEL)
    config["trainer"].update(trainer)
    return config


def run(project, config, hyperopt, *arguments, code=0):
    project.write("sweep.yaml", json.dumps({**config, "hyperopt": hyperopt}))
    return project.run("--set", "dataset=train.csv", *arguments, code=code)


def results(project, folder="results/hyperopt"):
    return json.loads((project.path / folder / "hyperopt_statistics.json").read_text())["hyperopt_results"]


def by_hand(project, **questions):
    """The answers of by_hand.py, which takes them all at once since importing Ludwig is slow."""
    project.write("questions.json", json.dumps(questions))
    command = [*WITHOUT_NETWORK, LUDWIG_BIN / "python", Path(__file__).with_name("by_hand.py")]
    done = subprocess.run(command, cwd=project.path, env=project.env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((project.path / "answers.json").read_text())
