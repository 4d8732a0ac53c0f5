"""Running the same command again."""

import shutil
import signal
import sqlite3

import pytest
from harness import wait_until

REPORT_X = 'report "\\"loss\\": $x"'


def test_a_finished_sweep_runs_nothing_until_its_limit_is_raised(project):
    project.sweep(shell=f"echo $TRIMTAB_TRIAL_ID >> ran; {REPORT_X}", limits={"trials": 2})
    project.run()
    project.run()
    assert project.lines("ran") == ["0", "1"]
    project.run("--trials", 3)
    assert project.lines("ran") == ["0", "1", "2"]


@pytest.mark.parametrize("search", ["random", "sobol", "grid", "tpe"])
def test_an_interrupted_run_proposes_what_an_unbroken_one_would(project, search):
    space = {"x": {"type": "float", "low": 0, "high": 1, "step": 0.01}, "kind": ["a", "b", "c"]}
    gate = "case $TRIMTAB_TRIAL_ID in 4|17) touch at$TRIMTAB_TRIAL_ID; await_file go$TRIMTAB_TRIAL_ID ;; esac"
    project.sweep(shell=f"{gate}\n{REPORT_X}", space=space, search=search, limits={"trials": 25})
    for trial, how, code in [(4, signal.SIGINT, 130), (17, signal.SIGKILL, -9)]:
        run = project.start()
        wait_until((project.path / f"at{trial}").exists)
        run.send_signal(how)
        assert run.wait() == code
        project.touch(f"go{trial}")
    project.run()
    project.run("--dir", "unbroken")
    assert [trial["params"] for trial in project.trials()] == [
        trial["params"] for trial in project.json("trials", "unbroken")
    ]


def test_a_changed_script_is_refused_then_accepted_or_set_aside(project):
    project.sweep(shell=REPORT_X, limits={"trials": 2})
    project.run()
    project.sweep(shell=REPORT_X + " # edited", limits={"trials": 3}, env={"MODE": "fast"})
    refusal = project.run(code=2).stderr
    assert all(word in refusal for word in ("trial.sh", "MODE", "--accept-changes", "--fresh"))
    assert len(project.trials()) == 2

    project.run("--accept-changes")
    project.run()
    assert len(project.trials()) == 3
    assert "trial.sh" in str(project.json("status")["accepted_changes"])

    project.run("--fresh", "--trials", 1)
    assert len(project.trials()) == 1
    assert len(project.json("trials", project.state / "earlier/1")) == 3


def test_an_accepted_objective_is_read_from_the_old_reports(project):
    script = 'report "\\"loss\\": $x, \\"gain\\": 9$x"; report "\\"gain\\": $x"'
    project.sweep(shell=script, space={"x": [1, 2]})
    project.run()
    project.sweep(shell=script, space={"x": [1, 2]}, objective={"metric": "gain", "goal": "maximize", "take": "best"})
    project.run("--accept-changes")
    assert project.json("best")["value"] == 92


def test_a_changed_space_and_searcher_are_taken_up(project):
    project.sweep(shell=REPORT_X, space={"x": [1, 2]})
    project.run()
    project.sweep(shell=REPORT_X, space={"x": [2, 3]}, search="tpe")
    project.run()
    assert sorted(trial["params"]["x"] for trial in project.trials()) == [1, 2, 3]


def test_mending_a_script_that_never_worked_needs_no_flag(project):
    project.sweep(shell="exit 1", limits={"trials": 3})
    project.run(code=1)
    project.sweep(shell=REPORT_X, limits={"trials": 3})
    project.run()
    assert project.states() == ["succeeded"] * 3


def test_a_project_can_be_moved_with_its_state(project):
    project.sweep(shell=f"echo hello; {REPORT_X}", file="first/sweep.yaml", limits={"trials": 1})
    shutil.move(project.path / "trial.sh", project.path / "first")
    project.cli("run", "first/sweep.yaml")
    shutil.move(project.path / "first", project.path / "second place")
    project.cli("run", "second place/sweep.yaml", "--trials", 2)
    assert project.cli("logs", "second place", 0).stdout == "hello\n"
    assert all("second place" in trial["dir"] for trial in project.json("trials", "second place"))


def test_trials_run_in_a_copy_of_the_code(project):
    project.sweep(
        shell=f"touch '{project.path}/started'; await_file '{project.path}/go'; {REPORT_X}",
        code=["trial.sh"],
        limits={"trials": 2},
    )
    run = project.start()
    wait_until((project.path / "started").exists)
    project.write("trial.sh", "exit 1")
    project.touch("go")
    assert run.wait() == 0
    assert project.states() == ["succeeded"] * 2


def test_a_journal_from_a_later_release_or_a_damaged_one_is_left_alone(project):
    project.sweep(shell=REPORT_X, limits={"trials": 1})
    project.run()
    journal = project.state / "journal.sqlite"
    database = sqlite3.connect(journal)
    database.execute("PRAGMA user_version = 99")
    database.close()
    assert "upgrade trimtab" in project.run(code=2).stderr
    journal.write_bytes(b"not a database" * 100)
    assert "damaged" in project.cli("status", code=1).stderr
    assert "damaged" in project.run(code=1).stderr
    assert journal.read_bytes() == b"not a database" * 100


def test_a_folder_with_someone_elses_logs_is_refused(project):
    project.sweep(shell=REPORT_X)
    project.write("mine/logs/precious.txt", "keep")
    assert "'logs'" in project.run("--dir", "mine", code=2).stderr


@pytest.mark.parametrize(("loss", "state"), [(0.39, "succeeded"), (0.41, "stopped")])
def test_thinned_curves_set_the_same_standard(project, loss, state):
    """The objective is in every other report, and its running mean at step 8,000 is 0.4."""
    lines = (f'{{"step": {step}, "loss": {step / 10_000}}}\n{{"step": {step}, "other": 1}}\n' for step in range(10_001))
    project.write("reports", "".join(lines))
    script = f"""
        if os.environ["TRIMTAB_TRIAL_ID"] == "30":
            trimtab.report(step=8000, loss={loss})
        else:
            open(os.environ["TRIMTAB_METRICS"], "a").write(open("reports").read())
    """
    project.sweep(python=script, search="random")
    project.run("--trials", 30)
    project.run("--trials", 31, "--set", "scheduler={name: median, min_peers: 30}")
    assert project.json("trials", 30)["state"] == state
