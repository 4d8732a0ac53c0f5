"""What the tests of working folders have in common."""

import tempfile
from pathlib import Path

import pytest
from harness import BINARY
from pipelines import contents

LARGE = 9 << 20
FORBID_MOUNTS = 'echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"'
SYSTEMS = {
    "as it is": [],
    "as a user": ["unshare", "-U", "--map-user=1000", "--map-group=1000"],
    "without overlays": ["unshare", "-Ur", "sh", "-c", FORBID_MOUNTS, "sh"],
}
# Holds a trial until as many as it says have come this far.
MEET = """
meet() { touch "$GATES/$1-$TRIMTAB_TRIAL_ID"; while [ $(ls "$GATES" | grep -c "^$1-") -lt $2 ]; do sleep 0.01; done; }
"""


@pytest.fixture(autouse=True)
def room_around(project):
    """Puts the project two folders down, with $GATES at the top, in the tests of each module that imports this."""
    project.path = project.path / "above" / "project"
    project.path.mkdir(parents=True)
    project.state = project.path / ".trimtab/sweep"
    project.gates = project.path.parents[1] / ".gates"
    project.gates.mkdir()
    project.env.update(GATES=str(project.gates), PROJECT=str(project.path))
    with tempfile.TemporaryDirectory() as project.env["TRIMTAB_RUNTIME_DIR"]:
        yield


def use(project, system):
    project.program = [*SYSTEMS[system], BINARY]


def own_sweep(project, shell, values=(1, 2), **config):
    project.sweep(shell=MEET + shell, space={"x": list(values)}, search="grid", own_folder=True, **config)


def values(project):
    return {trial["params"]["x"]: trial["value"] for trial in project.trials()}


def files_of(trial):
    folder = Path(trial["dir"])
    return {str(path.relative_to(folder)): path.read_text() for path in folder.glob("files*/**/*") if path.is_file()}


def users_files(project):
    return {name: content for name, content in contents(project.path.parent).items() if ".trimtab" not in name}


def crowd(folder, count=1100):
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"{number}.txt").write_text("1")
