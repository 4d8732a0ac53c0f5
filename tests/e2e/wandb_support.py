"""Keeps W&B's packages away from the network, and from the account of whoever runs the tests."""

import json
import subprocess
import sys
import textwrap
from typing import Any

from harness import PATIENCE, ROOT, Project
from loopback import LOOPBACK_ONLY


def isolate(project: Project) -> Project:
    project.program = [*LOOPBACK_ONLY, *project.program]
    project.env = {
        name: text
        for name, text in project.env.items()
        if not name.lower().startswith(("wandb_", "xdg_", "netrc", "pythonpath"))
        and not name.lower().endswith("_proxy")
    }
    home = project.path.parent / f"{project.path.name}-home"
    home.mkdir()
    project.env["HOME"] = str(home)
    return project


def ask_wandb(project: Project, script: str, given: Any) -> Any:
    """Runs a script that turns `given` into `answer`. It may import wandb, and sweeps, which is W&B's engine."""
    text = f"import json, sys\ngiven = json.load(sys.stdin)\n{textwrap.dedent(script)}\nprint(json.dumps(answer))"
    done = subprocess.run(
        [*LOOPBACK_ONLY, sys.executable, "-c", text],
        input=json.dumps(given),
        env={**project.env, "PYTHONPATH": str(ROOT / ".venv/sweeps"), "WANDB_ERROR_REPORTING": "false"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
