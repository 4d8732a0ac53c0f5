"""A W&B sweep file on a host that has wandb, but neither trimtab nor the project."""

import json
import subprocess
import sysconfig
from importlib.metadata import distribution

from loopback import LOOPBACK_ONLY
from packaging.requirements import Requirement


def top_level_files(name, found):
    """Adds what the package and those that it requires have put into site-packages."""
    package = distribution(name)
    own = {file.parts[0] for file in package.files} - {"..", "__pycache__"}
    if not own <= found:
        found |= own
        for required in map(Requirement, package.requires or []):
            if not required.marker or required.marker.evaluate({"extra": ""}):
                top_level_files(required.name, found)
    return found


def test_the_real_package_gets_its_config_and_reports(bed, project):
    (gate,) = [gate for gate in bed.gates if "/host1/" in str(gate)]
    (gate / "site").mkdir()
    copy = [*top_level_files("wandb", set()), gate / "site"]
    site = sysconfig.get_path("purelib")
    if subprocess.run(["cp", "-al", *copy], cwd=site, capture_output=True, check=False).returncode != 0:
        subprocess.run(["cp", "-an", *copy], cwd=site, check=True)
    script = """
        import wandb
        run = wandb.init()
        run.define_metric("loss", summary="min")
        for loss in (9, run.config.optim["lr"], 8):
            run.log({"loss": loss})
    """
    project.write("train.py", script)
    isolated = [*LOOPBACK_ONLY[:2], "/usr/bin/python3", *LOOPBACK_ONLY[3:]]
    config = {
        "command": [*isolated, "/usr/bin/python3", "train.py"],
        "method": "grid",
        "metric": {"name": "loss"},
        "parameters": {"optim": {"parameters": {"lr": {"value": 1e-05}}}},
    }
    project.write("sweep.yaml", json.dumps(config))
    executor = json.dumps({**bed.executor(), "hosts": ["ssh://trial@host1:22"]})
    project.run("--set", f"executor={executor}", "--set", f"env.PYTHONPATH={bed.gate}/site")
    (trial,) = project.trials()
    assert (trial["state"], trial["step"], trial["value"]) == ("succeeded", 3, 1e-05)
