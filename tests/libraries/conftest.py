import shutil

import pytest
from harness import ROOT, Project
from sweeps import PROGRAMS


@pytest.fixture
def project(tmp_path):
    """A folder with the programs in it. Its trials import the package as if it were installed."""
    made = Project(shutil.copytree(PROGRAMS, tmp_path / "project", ignore=shutil.ignore_patterns("__pycache__")))
    made.env.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
    made.env["PYTHONPATH"] = str(ROOT / "python")
    yield made
    made.close()
