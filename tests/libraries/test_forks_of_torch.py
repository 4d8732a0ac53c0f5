"""What only the real torch can show of a fork: its thread pool, its random state, and its tensors in a closure."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BINARY, PATIENCE, ROOT


@pytest.mark.parametrize("seeding", ["", "torch.manual_seed(3)"])
def test_an_import_that_used_the_thread_pool_still_gives_forks_that_compute(project, seeding):
    source = f"""
        import torch
        {seeding}
        torch.set_num_threads(3)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        table = torch.ones(2000, 2000).exp()
        def main(params):
            return {{"loss": table.log().mean(), "draw": torch.rand(1), "threads": torch.get_num_threads()}}
    """
    project.write("train.py", source)
    project.sweep(function="train:main", limits={"trials": 3}, env={"OMP_NUM_THREADS": 2})
    project.run()
    metrics = [trial["metrics"] for trial in project.trials()]
    assert [(each["loss"], each["threads"]) for each in metrics] == [(pytest.approx(1), 3)] * 3
    assert "anew" not in project.cli("logs", 2).stdout
    assert len({each["draw"] for each in metrics}) == (1 if seeding else 3)


def test_a_call_whose_function_holds_a_model_continues(project):
    source = """
        import sys, torch, trimtab
        torch.manual_seed(0)
        class Net(torch.nn.Linear):
            pass
        net = Net(2, 1)
        def objective(params):
            return net(torch.full([2], params["x"]))
        print(len(trimtab.tune(objective, {"x": [1.0, 2.0]}, trials=int(sys.argv[1]), progress=False).trials))
    """
    project.write("script.py", source)
    path = os.pathsep.join([str(Path(BINARY).parent), os.defpath])
    options = {"cwd": project.path, "env": {**project.env, "PYTHONPATH": str(ROOT / "python"), "PATH": path}}
    for trials in ("1", "2"):
        assert subprocess.check_output([sys.executable, "script.py", trials], **options, timeout=PATIENCE).split() == [
            trials.encode()
        ]
