"""Scripts that know nothing of trimtab give, as trials, what their printed commands give by hand in a clean copy."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).with_name("ordinary")
RATES = [0.01, 0.1, 0.3]
SWEEPS = {
    "argparse": {
        "command": "python regression.py ${{ params }}",
        "params_format": "argparse",
        "space": {"lr": RATES, "center": [True, False], "shift": -1e-05, "clip": None, "powers": [[1, 2]]},
    },
    "hydra": {
        "command": "python hydra_app.py ${{ params }}",
        "params_format": "hydra",
        "space": {"optimizer.lr": RATES, "label": ["a, b", "1e3"]},
    },
    "fixed checkpoint folder": {"command": "python best_model.py ${{ params.lr }}", "space": {"lr": [*RATES, 0.6]}},
    "resumes itself": {"command": "python resuming.py ${{ params }}", "space": {"lr": [*RATES, 0.6]}},
    "shell pipe": {
        "command": "yes | python best_model.py ${{ params.lr }} | tee train.log | tail -n 1",
        "space": {"lr": [*RATES, 0.6]},
    },
}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def printed_command(project, trial):
    """Only the best trial's is printed, so this makes a one-trial sweep of it, which `check` shows."""
    config = json.loads((project.path / "sweep.yaml").read_text())
    config["space"] = {name: {"type": "constant", "value": value} for name, value in trial["params"].items()}
    project.write("../one.yaml", json.dumps(config))
    return project.cli("check", "../one.yaml").stdout.partition("The first sample would run:\n")[2].strip()


@pytest.mark.parametrize("concurrency", [1, 3])
@pytest.mark.parametrize("name", SWEEPS)
def test_each_trial_equals_its_command_run_by_hand(project, name, concurrency):
    project.path = shutil.copytree(SCRIPTS, project.path / "project")
    project.sweep(
        **SWEEPS[name],
        search="grid",
        metrics={"patterns": {"loss": r"loss (\S+)"}},
        limits={"concurrency": concurrency},
    )
    project.run()
    original = files_in(SCRIPTS)
    assert {name: text for name, text in files_in(project.path).items() if name in original} == original
    trials, best = project.trials(), project.json("best")
    assert len({trial["value"] for trial in trials}) == len(trials) > 3
    assert best["command"].endswith(printed_command(project, best))
    for trial in trials:
        copy = shutil.copytree(SCRIPTS, project.path.with_name(f"by-hand-{trial['id']}"))
        command = ["bash", "-c", printed_command(project, trial)]
        printed = subprocess.run(command, cwd=copy, env=project.env, capture_output=True, text=True, check=True).stdout
        assert trial["value"] == float(re.findall(r"loss (\S+)", printed)[-1])
        written = {name: text for name, text in files_in(copy).items() if original.get(name) != text}
        kept = files_in(Path(trial["dir"], "files"))
        assert kept.keys() == written.keys() != set()
        # Hydra notes the folder that it ran in.
        assert [name for name in kept if kept[name] != written[name] and not name.endswith("/hydra.yaml")] == []
