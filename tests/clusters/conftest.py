"""`--bed NAME` runs the conformance suite on that executor, and the files called test_NAME*.py. The default is local;
the others need `tests/beds/NAME.sh exec`, with the bed's folder in $TRIMTAB_BED_DIR."""

import os
from pathlib import Path

import pytest
from beds import BEDS
from harness import Project


def pytest_addoption(parser):
    parser.addoption("--bed", choices=sorted(BEDS), default="local", help="the executor to test")


def has_accounting():
    return "TRIMTAB_BED_DIR" in os.environ and Path(os.environ["TRIMTAB_BED_DIR"], "slurmdbd.conf").exists()


def pytest_ignore_collect(collection_path, config):
    if collection_path.name == "test_slurm_accounting.py" and not has_accounting():
        return True
    others = set(BEDS) - {config.getoption("--bed", "local")}
    return True if any(collection_path.name.startswith(f"test_{name}") for name in others) else None


@pytest.fixture
def project(tmp_path):
    """An empty folder to run sweeps in. The test fails if it leaves a process behind."""
    made = Project(tmp_path)
    yield made
    made.close()


@pytest.fixture
def bed(request, project, tmp_path_factory):
    """The executor under test. The test fails if its experiment leaves anything there."""
    made = BEDS[request.config.getoption("--bed", "local")](project, tmp_path_factory.mktemp("bed"))
    yield made
    made.close()
