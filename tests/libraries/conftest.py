import shutil

import pytest
from harness import Project
from sweeps import PROGRAMS


@pytest.fixture
def project(tmp_path):
    """A folder with the programs in it. Its trials use the SDK that the agent supplies."""
    made = Project(shutil.copytree(PROGRAMS, tmp_path / "project", ignore=shutil.ignore_patterns("__pycache__")))
    made.env.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
    made.env.pop("PYTHONPATH", None)
    yield made
    made.close()
