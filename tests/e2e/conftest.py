import pytest
from harness import Project
from pipelines import Pipeline
from serving import Servers

pytest.register_assert_rewrite("browsing")


@pytest.fixture
def project(tmp_path):
    """An empty folder to run sweeps in. The test fails if it leaves a process behind."""
    made = Project(tmp_path)
    yield made
    made.close()


@pytest.fixture
def pipeline(project):
    return Pipeline(project)


@pytest.fixture
def servers(project):
    made = Servers(project)
    yield made
    made.close()
