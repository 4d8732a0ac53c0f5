import pytest
from harness import Project


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    made.env.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", OMP_NUM_THREADS="1")
    yield made
    made.close()
