"""A user's entries in the state folder stay where they are, also under names like trimtab's."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT

SAVES = """
    import pathlib
    x = trimtab.params()["x"]
    print(x)
    for _ in range(2):
        with trimtab.checkpoint() as folder:
            pathlib.Path(folder, "x").write_text(repr(x))
        trimtab.report(loss=x)
"""
LOOKALIKES = [
    "trials/2024/params.json",
    "trials/001/notes",
    "checkpoints/1.0.0/model",
    "checkpoints/2.0.0/model",
    "checkpoints/2.0.1",
    "checkpoints/9.1.0/model",
    "work/2026/notes",
    "work/1/notes",
    "logs/2024.10.log",
    "logs/1.00.log",
    "snapshots/project-20260101/notes",
    "incoming/stage-second/data",
    "code/20260101/model.py",
]
MINE = '{"mine":1}\n'


def plant(project, folder, names):
    for name in names:
        project.write(folder / name, MINE)


def assert_in_place(folder, names):
    assert [name for name in names if not (folder / name).is_file() or (folder / name).read_text() != MINE] == []


def assert_each_has_its_own_checkpoint(trials):
    assert [Path(trial["checkpoint"], "x").read_text() for trial in trials] == [
        repr(trial["params"]["x"]) for trial in trials
    ]


def test_lookalikes_outlast_a_run_a_restored_journal_and_a_fresh_start(project):
    project.sweep(python=SAVES)
    project.run("--trials", 2)
    backup = (project.state / "journal.sqlite").read_bytes()
    plant(project, project.state, LOOKALIKES)
    assert "forgotten" not in project.run("--trials", 4).stderr
    assert_in_place(project.state, LOOKALIKES)
    assert [len(trial["attempts"]) for trial in project.trials()] == [1] * 4
    assert_each_has_its_own_checkpoint(project.trials())

    (project.state / "journal.sqlite").write_bytes(backup)
    project.run("--trials", 4, "--search", "sobol")
    assert_in_place(project.state, LOOKALIKES)
    assert_each_has_its_own_checkpoint(project.trials())
    moved = sorted(
        str(path.relative_to(project.state / "forgotten/1")) for path in project.state.glob("forgotten/1/*/*")
    )
    assert moved == ["checkpoints/2.0.3", "checkpoints/3.0.1", "logs/2.0.log", "logs/3.0.log", "trials/2", "trials/3"]

    project.run("--trials", 1, "--fresh")
    assert_in_place(project.state, LOOKALIKES)
    assert_each_has_its_own_checkpoint(project.json("trials", project.state / "earlier/1"))


def test_a_copy_of_a_checkpoint_is_the_users_and_a_stray_is_deleted(project):
    project.sweep(python=SAVES, limits={"trials": 2})
    project.run()
    kept = Path(project.trials()[1]["checkpoint"])
    shutil.copytree(kept, kept.with_name("1.0.0"))
    # A kill between a checkpoint's commit and its report leaves such a stray.
    shutil.copytree(kept, kept.with_name("1.0.7"))
    (project.state / ".trimtab-marks/1.0.7").touch()
    project.run("--trials", 3)
    assert sorted(path.name for path in kept.parent.glob("1.*")) == ["1.0.0", "1.0.1"]


@pytest.mark.parametrize("entry", ["trials/1", "work/1"])
def test_a_trial_whose_place_is_taken_waits_for_it_and_is_not_spent(project, entry):
    project.sweep(python=SAVES, limits={"trials": 2, "retries": 0})
    project.run("--trials", 1)
    plant(project, project.state, [f"{entry}/files/notes"])
    assert f"{project.state / entry}, which trimtab did not make" in project.run("--trials", 2, code=1).stderr
    assert project.states() == ["succeeded", "queued"]
    assert [path.name for path in (project.state / entry).rglob("*")] == ["files", "notes"]
    (project.state / entry).rename(project.path / "elsewhere")
    project.run("--trials", 2)
    assert project.states() == ["succeeded"] * 2


def test_a_log_whose_place_is_taken_goes_to_the_next_attempt(project):
    project.sweep(python=SAVES, limits={"trials": 2, "retries": 0})
    project.run("--trials", 1)
    plant(project, project.state, ["logs/1.0.log"])
    project.run("--trials", 2)
    assert project.states() == ["succeeded"] * 2
    project.run("--trials", 1, "--fresh")
    assert_in_place(project.state, ["logs/1.0.log"])
    assert (project.state / "earlier/1/trials/1/params.json").exists()


@pytest.mark.parametrize("has_journal", [True, False])
def test_what_the_last_release_stored_is_told_from_lookalikes(project, has_journal):
    archive = ROOT / "tests/fixtures/0.1.0.tar.gz"
    subprocess.run(["tar", "-xzpf", archive, "--no-same-owner"], cwd=project.path, check=True)
    state = project.path / ".trimtab/population"
    stored = sorted(path.relative_to(state) for path in [*state.glob("trials/*"), *state.glob("checkpoints/*")])
    names = ["trials/2024/params.json", "work/2026/notes", "checkpoints/9.1.0/model"]
    if has_journal:
        names.append("checkpoints/1.0.0/model")
    else:
        (state / "journal.sqlite").unlink()
    plant(project, state, names)
    project.cli("run", "population.yaml")
    assert_in_place(state, names)
    moved = sorted(path.relative_to(state / "forgotten/1") for path in state.glob("forgotten/*/*/*"))
    assert moved == ([] if has_journal else stored)
    listed = {checkpoint["id"] for checkpoint in project.json("checkpoints", "population")}
    assert {path.name for path in state.glob("checkpoints/*")} - listed == {name.split("/")[1] for name in names[2:]}
