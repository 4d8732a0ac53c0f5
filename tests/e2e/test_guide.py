"""Follows docs/guide.md in an empty folder. Each command must print what the page shows, apart from durations."""

import os
import pickle
import re
import subprocess
from pathlib import Path

from harness import BINARY, PATIENCE, ROOT, Project
from manual import blocks_of, commands_in


def printed_by(project: Project, command: str) -> str:
    done = subprocess.run(
        ["bash", "-ec", command],
        cwd=project.path,
        env=project.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}"
    return done.stdout


def without_durations(text: str) -> str:
    return re.sub(r"after \d[\w.]*", "after a while", text)


def test_the_guide_leads_from_a_script_to_the_best_model(project: Project) -> None:
    project.env["PATH"] = os.pathsep.join([str(Path(BINARY).parent), project.env["PATH"]])
    project.env["PYTHONPATH"] = str(ROOT / "python")
    for block in blocks_of(ROOT / "docs/guide.md"):
        if block.language == "sh":
            for command in commands_in(block.text):
                printed_by(project, command)
        elif block.language == "console":
            for exchange in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
                command, shown = exchange.split("\n", 1)
                assert without_durations(printed_by(project, command)) == without_durations(shown), command
        else:
            project.write(block.text.splitlines()[0].removeprefix("# "), block.text)

    best = project.json("best")
    shipped = pickle.loads((project.path / "best-model.pkl").read_bytes())
    assert {"cost": shipped.C, "gamma": shipped.gamma} == best["params"]
    assert printed_by(project, best["command"]) == f"accuracy: {best['value']:.4f}\n"
    retrained = pickle.loads((project.path / "model.pkl").read_bytes())
    assert (retrained.dual_coef_ == shipped.dual_coef_).all()

    script = project.path / "train.py"
    script.write_text(script.read_text().replace("random_state=0", "random_state=1"))
    refusal = project.run(code=2).stderr
    assert "--fresh" in refusal and "--accept-changes" in refusal
