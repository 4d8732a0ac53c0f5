"""The journal survives what its users do to it."""

import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PATIENCE, wait_until

import trimtab

REPORT = """report "\\"loss\\": $x" """
# Trials from the third on wait for the test.
TWO_THEN_WAIT = f"""[ "$TRIMTAB_TRIAL_ID" -lt 2 ] || await_file go; {REPORT}"""


def values(project):
    return [trial["value"] for trial in project.trials()]


def await_held_trial(project, succeeded):
    """A trial counts as running before it has a process, and the controller stores that in a later commit."""
    project.await_states(*["succeeded"] * succeeded, "running")
    wait_until(lambda: project.trials()[-1]["attempts"][-1]["pid"], "the trial's process")


def empty_the_log(journal):
    """As another program would. Without the timeout it would give up beside a commit, and still exit with 0."""
    statements = "SELECT count(*) FROM trials; PRAGMA wal_checkpoint(TRUNCATE)"
    printed = subprocess.check_output(["sqlite3", "-cmd", f".timeout {PATIENCE * 1000}", journal, statements])
    assert printed.split()[-1] == b"0|0|0"


@pytest.mark.parametrize(
    "look",
    [
        "shutil.copytree(folder, folder + '-copy'); trimtab.load(folder)",
        "c = sqlite3.connect(folder + '/journal.sqlite'); c.execute('select * from events').fetchall(); c.close()",
    ],
)
def test_study_loses_results(project, look):
    script = f"""
import os, shutil, sqlite3, sys, trimtab
folder = sys.argv[1]
study = trimtab.Study({{"x": {{"type": "float", "low": 0, "high": 1}}}}, dir=folder, search="random")
for number in range(25):
    if number == 5:
        {look}
    study.tell(study.ask(), number)
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script, project.state], cwd=Path(trimtab.__file__).parents[1], check=True)
    assert [trial["value"] for trial in project.json("trials", project.state)] == list(range(25))


@pytest.mark.parametrize("deleted", ["journal.sqlite*", "journal.sqlite-wal"])
def test_journal_deleted_runs_on(project, deleted):
    project.sweep(shell=TWO_THEN_WAIT, limits={"trials": 4})
    controller = project.start()
    await_held_trial(project, 2)
    before = values(project)
    for file in project.state.glob(deleted):
        file.unlink(missing_ok=True)  # a controller that has noticed may take its side files along
    assert controller.wait() == 1
    assert "trimtab repair" in project.lines("run.out")[-1]
    assert "trimtab repair" in project.run(code=1).stderr

    project.cli("repair")
    project.touch("go")
    project.run()
    assert (values(project)[:2], [len(trial["attempts"]) for trial in project.trials()]) == (before[:2], [1] * 4)


@pytest.mark.parametrize("take", ["last", "best", "mean"])
def test_a_journal_that_is_written_over_in_use_loses_no_result(project, take):
    script = """
        [ "$TRIMTAB_TRIAL_ID" -lt 40 ] || await_file go
        mkdir "$TRIMTAB_TRIAL_DIR/saved" && echo $x > "$TRIMTAB_TRIAL_DIR/saved/x"
        report "\\"loss\\": $x, \\"checkpoint\\": \\"$TRIMTAB_TRIAL_DIR/saved\\""
        report '"loss": 2'
    """
    project.sweep(shell=script, objective={"metric": "loss", "goal": "minimize", "take": take})
    project.run("--trials", 2)
    journal = project.state / "journal.sqlite"
    backup = journal.read_bytes()
    controller = project.start("--trials", 42)
    await_held_trial(project, 40)
    before = [(trial["value"], trial["checkpoint"]) for trial in project.trials()[:40]]
    # While the log holds every change, the journal's own pages do not count.
    empty_the_log(journal)
    journal.write_bytes(backup)
    assert controller.wait() == 1
    assert "trimtab repair" in project.lines("run.out")[-1]

    project.cli("repair")
    project.touch("go")
    project.run("--trials", 42)
    assert project.states() == ["succeeded"] * 42
    assert [(trial["value"], trial["checkpoint"]) for trial in project.trials()[:40]] == before
    assert all(float(Path(one["checkpoint"], "x").read_text()) == one["params"]["x"] for one in project.trials())


def test_a_touch_or_a_checkpoint_by_another_program_does_no_harm(project):
    project.sweep(shell=TWO_THEN_WAIT, limits={"trials": 4})
    controller = project.start()
    await_held_trial(project, 2)
    empty_the_log(project.state / "journal.sqlite")
    (project.state / "journal.sqlite").touch()
    project.touch("go")
    assert controller.wait() == 0


def test_a_new_trial_does_not_take_over_a_forgotten_one_that_still_runs(project):
    project.sweep(shell=f"""echo $x >> began; [ "$TRIMTAB_TRIAL_ID" -lt 1 ] || await_file go; {REPORT}""")
    project.run("--trials", 1)
    backup = (project.state / "journal.sqlite").read_bytes()
    controller = project.start("--trials", 2)
    wait_until(lambda: len(project.lines("began")) == 2)
    controller.kill()
    controller.wait()
    for file in project.state.glob("journal.sqlite*"):
        file.unlink()
    (project.state / "journal.sqlite").write_bytes(backup)

    controller = project.start("--trials", 2, "--search", "sobol")
    wait_until(lambda: len(project.lines("began")) == 3)
    project.touch("go")
    assert controller.wait() == 0
    trial = project.trials()[1]
    assert (trial["value"], len(trial["attempts"])) == (trial["params"]["x"], 1)
    assert trial["value"] != float(project.lines("began")[1])


def test_files_that_a_user_adds_to_the_state_folder_stay(project):
    project.sweep(python="trimtab.report(loss=1)", limits={"trials": 2})
    project.run("--dir", ".")
    names = ["work/notes.txt", "snapshots/20260101", "hosts/list", "incoming/data.csv", "checkpoints/1.pt"]
    names += ["checkpoints/9.pt", "logs/7.log", "code/model.py", "agent/ppo.py"]
    for name in names:
        project.write(name, "mine")
    project.run("--dir", ".", "--trials", 3)
    project.run("--dir", ".", "--fresh")
    assert [name for name in names if not (project.path / name).exists()] == []
    assert len(project.json("trials", "earlier/1")) == 3
    assert sorted(folder.name for folder in project.path.glob("earlier/1/trials/*")) == ["0", "1", "2"]


def test_a_folder_that_is_moved_ends_the_run_and_loses_nothing(project):
    project.sweep(shell=TWO_THEN_WAIT, limits={"trials": 4})
    controller = project.start()
    await_held_trial(project, 2)
    project.state.rename(project.path / "moved")
    assert controller.wait() == 1
    assert "was moved" in project.lines("run.out")[-1]
    (project.path / "moved").rename(project.state)
    project.touch("go")
    project.run()
    assert project.states() == ["succeeded"] * 4


def test_a_writer_that_was_superseded_commits_nothing(project):
    space = {"x": [1, 2, 3]}
    first = trimtab.Study(space, dir=project.state)
    trial = first.ask()
    (project.state / "controller.lock").unlink()
    with trimtab.Study(space, dir=project.state) as second:
        second.tell(second.ask(), 2)
        with pytest.raises(OSError, match="another process has taken over"):
            first.tell(trial, 1)
    assert [trial["value"] for trial in project.json("trials", project.state)] == [2]


def test_stale_checkpoint_adopted(project):
    script = """
        import pathlib
        x = trimtab.params()["x"]
        with trimtab.checkpoint() as folder:
            pathlib.Path(folder, "x").write_text(repr(x))
        pathlib.Path(os.environ["TRIMTAB_TRIAL_DIR"], repr(x)).touch()
        trimtab.report(loss=x)
    """
    project.sweep(python=script)
    project.run("--trials", 1)
    backup = (project.state / "journal.sqlite").read_bytes()
    project.run("--trials", 3)
    (project.state / "journal.sqlite").write_bytes(backup)
    assert "forgotten/1" in project.run("--trials", 3, "--search", "sobol").stderr
    for trial in project.trials():
        assert Path(trial["checkpoint"], "x").read_text() == repr(trial["params"]["x"])
        assert [file.name for file in Path(trial["dir"]).glob("0.*")] == [repr(trial["params"]["x"])]
    assert len(list(project.state.glob("forgotten/1/checkpoints/*/x"))) == 2


def await_later_file_time(project, file):
    """File times advance in ticks, and no person puts a backup back within the tick of the last commit."""
    wait_until(lambda: project.write("clock", "tick").stat().st_ctime_ns > file.stat().st_mtime_ns, "the next tick")


def test_a_backup_that_is_put_back_after_a_kill_is_not_damaged_by_the_log(project):
    project.sweep(shell=f"""[ "$TRIMTAB_TRIAL_ID" -lt 100 ] || await_file go; {REPORT}""")
    project.run("--trials", 2)
    backup = (project.state / "journal.sqlite").read_bytes()
    project.run("--trials", 97)
    controller = project.start("--trials", 101)
    await_held_trial(project, 100)
    controller.kill()
    controller.wait()
    await_later_file_time(project, project.state / "journal.sqlite-wal")
    (project.state / "journal.sqlite").write_bytes(backup)
    assert project.states() == ["succeeded"] * 2
    assert (project.state / "journal.sqlite").read_bytes() == backup
    project.run("--trials", 3)
    assert project.states() == ["succeeded"] * 3


def test_a_controller_whose_folder_was_replaced_leaves_the_new_one_alone(project):
    space = {"x": [1, 2, 3]}
    first = trimtab.Study(space, dir=project.state)
    trial = first.ask()
    project.state.rename(project.path / "old")
    with trimtab.Study(space, dir=project.state) as second:
        second.tell(second.ask(), 2)
    with pytest.raises(OSError, match="was moved"):
        first.tell(trial, 1)
    assert not (project.state / "journal.rescued.sqlite").exists()


@pytest.mark.parametrize("how", [Path.unlink, lambda journal: journal.write_bytes(b"")])
def test_a_run_says_that_the_journal_is_gone(project, how):
    project.sweep(shell=REPORT, limits={"trials": 1})
    project.run()
    how(project.state / "journal.sqlite")
    assert "forgotten/1" in project.run().stderr
    assert (project.state / "forgotten/1/trials/0/params.json").exists()


@pytest.mark.parametrize("take", ["best", "mean"])
def test_repair_keeps_each_value_and_who_is_feasible(project, take):
    script = """
        x = trimtab.params()["x"]
        for loss, size in [(9, 5), (x, 50 if x == 1 else 5), (8, 5)]:
            trimtab.report(loss=loss, size=size)
    """
    objective = {"metric": "loss", "goal": "minimize", "take": take}
    project.sweep(python=script, objective=objective, constraints=["size <= 10"], space={"x": [1, 2]}, search="grid")
    project.run()
    with sqlite3.connect(project.state / "journal.sqlite") as journal:
        journal.execute("UPDATE events SET body = 'noise' WHERE kind = 'reported' AND body ->> 'step' = 2")
    journal.close()
    before = [(trial["state"], trial["value"], trial["feasible"]) for trial in project.trials()]
    assert project.json("repair")["originals"]
    assert [(trial["state"], trial["value"], trial["feasible"]) for trial in project.trials()] == before
    assert project.json("best")["id"] == 1


def test_best_says_that_its_checkpoint_is_gone(project):
    script = """
        with trimtab.checkpoint() as folder:
            open(folder + "/weights", "w").close()
        trimtab.report(loss=1)
    """
    project.sweep(python=script, limits={"trials": 1})
    project.run()
    shutil.rmtree(project.json("best")["checkpoint"])
    best = project.json("best", code=1)
    assert (best["id"], best["checkpoint"], best["notes"]) == (0, None, ["its checkpoint's folder is gone"])
    printed = project.cli("best", code=1)
    assert "trial 0 is the best, but its checkpoint's folder is gone" in printed.stderr
    assert "Checkpoint:" not in printed.stdout
    assert project.trials()[0]["checkpoint"] is None


def damage(journal, how):
    content = bytearray(journal.read_bytes())
    if how == "truncated":
        del content[-4096:]
    else:
        with sqlite3.connect(journal) as database:
            table = "trials" if how == "trials" else "events"
            leaves = database.execute(
                f"SELECT pageno FROM dbstat WHERE name = '{table}' AND pagetype = 'leaf'"
            ).fetchall()
        database.close()
        page = leaves[len(leaves) // 2 if how != "first events" else 0][0]
        content[(page - 1) * 4096 : page * 4096] = bytes(4096)
    journal.write_bytes(content)
    return bytes(content)


@pytest.mark.parametrize(("how", "least"), [("truncated", 50), ("events", 60), ("first events", 60), ("trials", 60)])
def test_truncated_journal_no_rescue(project, how, least):
    project.sweep(shell=REPORT, limits={"trials": 60})
    project.run()
    before = project.trials()
    damaged = damage(project.state / "journal.sqlite", how)
    if how in ("truncated", "trials"):
        assert "trimtab repair" in project.cli("export", code=1).stderr

    assert Path(project.json("repair")["originals"], "journal.sqlite").read_bytes() == damaged
    rescued = [trial for trial in project.trials() if trial["state"] == "succeeded"]
    assert len(rescued) >= least
    assert all(
        (one["params"], one["value"]) == (before[one["id"]]["params"], before[one["id"]]["value"]) for one in rescued
    )
    project.run("--trials", 62)
    assert project.json("repair")["originals"] is None


def test_a_journal_that_is_beyond_repair_stays_as_it_is(project):
    project.sweep(shell=REPORT, limits={"trials": 1})
    project.run()
    (project.state / "journal.sqlite").write_bytes(b"noise" * 2000)
    assert "--fresh" in project.cli("repair", code=1).stderr
    assert (project.state / "journal.sqlite").read_bytes() == b"noise" * 2000


def test_group_shared_journal(project):
    project.sweep(shell=TWO_THEN_WAIT, limits={"trials": 3})
    former = os.umask(0o002)
    try:
        controller = project.start()
    finally:
        os.umask(former)
    wait_until(project.trials)
    assert [file.stat().st_mode & 0o777 for file in project.state.glob("journal.sqlite*")] == [0o664] * 3
    project.touch("go")
    assert controller.wait() == 0


def test_long_path(project):
    deep = project.path.joinpath(*["a" * 200] * 4)
    deep.mkdir(parents=True)
    project.sweep(shell=REPORT, own_folder=True, limits={"trials": 2})
    for name in ("sweep.yaml", "trial.sh"):
        shutil.move(project.path / name, deep)
    project.cli("run", "sweep.yaml", cwd=deep)
    assert len(project.json("trials", deep / "sweep.yaml")) == 2
