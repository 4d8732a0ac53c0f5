"""Sweeps over the programs, and what the libraries themselves say of each trial."""

import json
import re
from pathlib import Path

import pytest
import safetensors.numpy
import torch
from programs import line

PROGRAMS = Path(__file__).with_name("programs")
# Stops a trial at step 2 if the one before it was better there.
STOPPING = {"name": "median", "delay": 2, "min_peers": 1}
# Of two trials, replaces the worse one at step 2 by a clone of the other.
CLONING = {"name": "pbt", "population": 2, "interval": 2, "max_step": 4, "synchronous": True, "resample": 0}


def run_cases(project, program, metric, cases, objective=None, **config):
    """Runs one trial for each dict of parameters, in their order. They are forks, so the imports are paid for once."""
    project.write("cases.py", f"import {program}\ndef main(params): return {program}.main({cases!r}[params['case']])")
    project.sweep(
        function="cases:main",
        objective={"metric": metric, "goal": "minimize", **(objective or {})},
        space={"case": list(range(len(cases)))},
        start_with=[{"case": number} for number in range(len(cases))],
        search="grid",
        **config,
    )
    project.run()
    trials = project.trials()
    assert [trial["params"]["case"] for trial in trials] == list(range(len(cases)))
    for trial in trials:
        assert trial["state"] != "failed", f"{cases[trial['id']]}: {trial['reason']}\n{log_of(project, trial)}"
    return trials


def run_population(project, program, metric, fixed):
    """Returns the donor and the clone of a population of two, which differ in `lr` and `decay`."""
    project.write("member.py", f"import {program}\ndef main(params): {program}.main({{**params, **{fixed!r}}})")
    project.sweep(
        function="member:main",
        objective={"metric": metric, "goal": "minimize"},
        space={name: {"type": "float", "low": 1e-6, "high": 1, "log": True} for name in ("lr", "decay")},
        start_with=[{"lr": 0.02, "decay": 0.01}, {"lr": 1e-5, "decay": 0.5}],
        scheduler=CLONING,
        limits={"trials": 2},
    )
    project.run()
    donor, _, clone = project.trials()
    assert (clone["parent"], clone["attempts"][0]["from_step"], clone["state"]) == (donor["id"], 2, "succeeded")
    assert all(clone["params"][name] != donor["params"][name] for name in ("lr", "decay"))
    return donor, clone


def script(program, mode, lr, params):
    """The command line of a program, `plain` or `reporting`."""
    return ["python", f"{program}.py", mode, str(lr), json.dumps(params)]


def log_of(project, trial):
    return project.cli("logs", trial["id"]).stdout


def printed(project, trial, word):
    """What followed that word at the start of each line, read as JSON."""
    return [json.loads(text) for text in re.findall(rf"^{word} (.*)", log_of(project, trial), re.MULTILINE)]


def batches_by_rank(project, trial):
    found = re.findall(r"^rank (\d) trained (\d+) batches", log_of(project, trial), re.MULTILINE)
    return {int(rank): int(batches) for rank, batches in found}


def curve(project, trial, metric):
    """The steps and values of a metric, in the order of their reports."""
    reports = project.json("metrics", trial["id"])
    return [(report["step"], report["metrics"][metric]) for report in reports if metric in report["metrics"]]


def steps(project, trial, metric):
    return [step for step, _ in curve(project, trial, metric)]


def close_to(value):
    """The libraries add up in single precision."""
    return pytest.approx(value, rel=1e-4, abs=1e-6)


def score_of(checkpoint, part="val"):
    """Loads the weights from Lightning's file, or from a folder of either library, and scores them again."""
    path = Path(checkpoint)
    if (path / "model.safetensors").exists():
        return close_to(line.loss(safetensors.numpy.load_file(path / "model.safetensors")["weights"], part))
    saved = torch.load(path / "lightning.ckpt" if path.is_dir() else path)
    return close_to(line.loss(saved["state_dict"]["weights"].numpy(), part))
