"""Follows one section of docs/recipes.md, and repeats its best trial without a sweep."""

import re
import subprocess
import sys

from harness import PATIENCE, ROOT, Project
from manual import FENCED

INTRODUCTION, *_SECTIONS = re.split(r"^## ", (ROOT / "docs/recipes.md").read_text(), flags=re.MULTILINE)
RECIPES = dict(section.split("\n", 1) for section in _SECTIONS)
# tests/libraries runs these recipes, in the environment that has their libraries. tests/e2e runs all others.
NEED_LARGE_LIBRARIES = ["Lightning", "Transformers", "hyperparameter_search", "XGBoost"]


def check_recipe(project: Project, name: str) -> None:
    """Each script ends by printing the score that its library computed, which must be trimtab's best value."""
    for _, _, text in FENCED.findall(RECIPES[name]):
        project.write(text.splitlines()[0].removeprefix("# "), text)
    ((_, _, command),) = FENCED.findall(INTRODUCTION)
    project.cli(*command.split()[1:], "--seed", 1)

    trials = project.trials()
    assert {trial["state"] for trial in trials} <= {"succeeded", "stopped"}, [trial["reason"] for trial in trials]
    assert len({trial["value"] for trial in trials}) > 1, "the parameters have no effect"

    best = project.json("best")
    if "function: train:main" in RECIPES[name]:
        by_hand = [sys.executable, "-c", f"import train; train.main({best['params']!r})"]
    elif "function: train:objective" in RECIPES[name]:
        call = f"train.objective(optuna.trial.FixedTrial({best['params']!r}))"
        by_hand = [sys.executable, "-c", f"import optuna, train; {call}"]
    else:
        by_hand = ["sh", "-c", best["command"]]
    env = {**project.env, "PYTHONPATH": str(ROOT / "python")}
    done = subprocess.run(
        by_hand, cwd=project.path, env=env, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[-1]) == best["value"]
