"""A sweep continues unless something has changed that its trials were given, or were seen to read."""

import os
import shutil
import subprocess
import sys

import pytest
from harness import wait_until

TRAIN = """
    import glob, losses, trimtab
    rows = [open(name).read() for name in ["labels.csv", *sorted(glob.glob("shards/*.txt"))]]
    open("big.bin", "rb").read(1), open("images/3.png").read()
    open("model.txt", "w").write("new")
    open("history.txt", "a").write("more")
    trimtab.report(loss=losses.loss(len(rows)) + len(open("model.txt").read()))
"""


@pytest.fixture
def swept(project):
    """Two trials have run. The user has also run the script by hand, so there is compiled code."""
    files = ["labels.csv", "other.csv", "shards/a.txt", "NOTES.md", "plot.py", "model.txt", "history.txt"]
    for name in [*files, *(f"images/{number}.png" for number in range(1100)), ".venv/pyvenv.cfg", ".venv/lib.py"]:
        project.write(name, "1")
    for name in ("big.bin", "unread.bin"):
        project.write(name, "")
        os.truncate(project.path / name, 9 << 20)
    project.write("losses.py", "def loss(x):\n    return x\n")
    project.write("train.py", TRAIN)
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "losses.py"], cwd=project.path, check=True)
    project.sweep(command="cat .venv/lib.py && python train.py plot.py", limits={"trials": 2})
    project.run()
    return project


def append(project, name):
    with open(project.path / name, "a") as file:
        file.write("\n")


def test_edit_imported_module(swept):
    swept.write("losses.py", "def loss(x):\n    return 2 * x\n")
    assert "  losses.py changed\n" in swept.run("--trials", 3, code=2).stderr
    assert len(swept.trials()) == 2
    swept.run("--trials", 3, "--accept-changes")
    assert [trial["value"] for trial in swept.trials()] == [5, 5, 7]
    swept.run()


def test_each_change_to_what_trials_read_is_named(swept):
    for name in ("train.py", "labels.csv", "big.bin", "images/700.png", "shards/b.txt"):
        append(swept, name)
    assert swept.run(code=2).stderr.splitlines()[1:-1] == [
        "  big.bin changed, or was touched",
        "  images/700.png changed, or was touched",
        "  labels.csv changed",
        "  shards/b.txt was added",
        "  train.py changed",
    ]
    (swept.path / "labels.csv").unlink()
    assert "labels.csv was removed" in swept.run(code=2).stderr


def test_what_trials_did_not_read_refuses_nothing(swept):
    unread = ["NOTES.md", "plot.py", "other.csv", "unread.bin", "model.txt", "history.txt", ".venv/lib.py"]
    for name in [*unread, "new.py", "new.csv", "shards/README.md", "images/README.md"]:
        append(swept, name)
    os.utime(swept.path / "train.py")
    swept.run("--trials", 3)
    assert swept.json("status")["accepted_changes"] == []


def test_an_edit_that_is_undone_refuses_nothing(swept):
    swept.write("labels.csv", "2")
    swept.run(code=2)
    swept.write("labels.csv", "1")
    swept.run()


def test_a_moved_project_is_the_same_experiment(swept):
    names = os.listdir(swept.path)
    (swept.path / "moved").mkdir()
    for name in set(names) - {"big.bin", "images"}:
        shutil.move(swept.path / name, swept.path / "moved")
    for name in ("big.bin", "images"):
        (swept.path / "moved" / name).symlink_to(swept.path / name)
    swept.cli("run", "moved/sweep.yaml", "--trials", 3)


def test_what_is_read_by_an_absolute_path_counts(project):
    project.write("lib/losses.py", "LOSS = 1")
    project.write("rows.csv", "1")
    script = """
        sys.path.append(os.environ["PROJECT"] + "/lib")
        import losses
        trimtab.report(loss=losses.LOSS + len(open(os.environ["PROJECT"] + "/rows.csv").read()))
    """
    project.sweep(python=script, own_folder=True, limits={"trials": 2})
    project.run()
    append(project, "lib/losses.py")
    append(project, "rows.csv")
    assert project.run(code=2).stderr.splitlines()[1:-1] == ["  lib/losses.py changed", "  rows.csv changed"]


@pytest.mark.parametrize(
    ("script", "changed"),
    [
        ("echo x >> rows; cat rows", "rows"),
        ("ln rows linked; cat linked; rm linked", "rows"),
        ("mv rows moved; cat moved", "rows"),
        ("python -c \"import mmap; mmap.mmap((file := open('rows', 'r+b')).fileno(), 0)[0]\"", "rows"),
        ("ls many", "many/new"),
    ],
)
def test_less_direct_reads_count(project, script, changed):
    for name in ["rows", *(f"many/{number}" for number in range(1100))]:
        project.write(name, "1")
    project.sweep(shell=f"{script}; report '\"loss\": 1'", own_folder=True, limits={"trials": 1})
    project.run()
    project.run()
    project.write(changed, "2")
    assert f"  {changed} changed" in project.run(code=2).stderr


def test_what_trials_write_by_an_absolute_path_does_not_count(project):
    for name in ["results.csv", "a.txt", *(f"data/{number}.png" for number in range(1100))]:
        project.write(name, "1")
    script = """
        cat data/1.png "$PROJECT/results.csv"
        [ $TRIMTAB_TRIAL_ID = 0 ] || echo row | tee -a "$PROJECT/results.csv" "$PROJECT/data/index.cache"
        report '"loss": 1'
    """
    project.sweep(shell=script, own_folder=True, limits={"trials": 3})
    assert project.run().stderr == ""
    project.run("--trials", 4)


def test_git_in_a_trial_reads_no_file_and_finds_the_project_clean(project):
    others = [project.write(name, "1") for name in ("NOTES.md", "plot.py")]
    project.sweep(shell="git describe --always --dirty; report '\"loss\": 1'", own_folder=True, limits={"trials": 1})
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm first"
    subprocess.run(commit, shell=True, cwd=project.path, check=True)
    project.run()
    assert "dirty" not in project.cli("logs", 0).stdout
    for file in others:
        file.write_text("2")
    project.run()


def test_what_the_user_opens_while_trials_run_does_not_count(project):
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    others = [project.write(name, "1") for name in ("NOTES.md", "plot.py", "tool.sh")]
    project.sweep(shell="touch began; await_file go; report '\"loss\": 1'", limits={"trials": 1})
    run = project.start()
    wait_until((project.path / "began").exists)
    assert [file.read_text() for file in others] == ["1"] * 3
    project.touch("go")
    assert run.wait() == 0
    for file in others:
        file.write_text("2")
    project.run()


def test_a_trial_that_outlives_its_controller_still_counts_what_it_reads(project):
    project.write("late", "1")
    script = 'touch "$PROJECT/began"; await_file "$PROJECT/go"; report "\\"loss\\": $(cat late)"'
    project.sweep(shell=script, own_folder=True, limits={"trials": 3})
    run = project.start()
    wait_until((project.path / "began").exists)
    run.kill()
    run.wait()
    project.write("late", "2")
    project.touch("go")
    assert "late changed after trials had begun to read it" in project.run(code=1).stderr
    assert "late changed" in project.run(code=2).stderr


def test_a_mended_script_does_not_resume_from_what_the_broken_one_left(project):
    project.sweep(shell="echo broken >> state; exit 1", own_folder=True, limits={"trials": 1})
    project.run(code=1)
    project.sweep(shell='echo x >> state; report "\\"loss\\": $(wc -l < state)"', own_folder=True, limits={"trials": 1})
    project.run()
    assert project.json("best")["value"] == 1


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        ({"epochs": 1}, {"epochs": 50}, "space.epochs: 1 -> 50"),
        ({"epochs": [1]}, {"epochs": [50]}, "space.epochs: 1 -> 50"),
        ({"epochs": 1}, {"epochs": 1.0}, "space.epochs: 1 -> 1.0"),
        ({"epochs": 1}, {}, "space.epochs: 1 -> (not set)"),
        ({}, {"epochs": 1}, "space.epochs: (not set) -> 1"),
        ({"epochs": 1}, {"epochs": [1, 50]}, None),
        ({"epochs": [1, 50]}, {"epochs": 50}, None),
    ],
)
def test_constant_changed(project, before, after, line):
    for constants, code in ((before, 0), (after, 2 if line else 0)):
        project.sweep(command="echo '{\"loss\": 1}' >> $TRIMTAB_METRICS", space={"x": [1, 2], **constants})
        said = project.run(code=code).stderr
    assert line is None or f"  {line}\n" in said


def test_workers_image_mix(project):
    project.write("bin/kubectl", "#!/bin/sh\nexit 1\n").chmod(0o755)

    def run(workers, image, code):
        executor = [{"type": "local"}, {"type": "kubernetes", "image": image}]
        resources = {"workers": workers}
        project.sweep(shell="report '\"loss\": 1'", resources=resources, executor=executor, limits={"trials": 1})
        return project.run(code=code).stderr

    run(1, "torch:1", 0)
    refusal = run(2, "torch:2", 2)
    assert "executor.image: torch:1 -> torch:2" in refusal
    assert "resources.workers: (not set) -> 2" in refusal
