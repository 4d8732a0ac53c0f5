"""When a run ends, and what it says then."""

import signal

import pytest
from harness import wait_until

REPORT_X = 'report "\\"loss\\": $x"'


@pytest.mark.parametrize("search", ["random", "sobol", "grid", "tpe", "auto"])
def test_search_duplicates(project, search):
    """search-duplicates"""
    space = {"x": [1, 2, 3, 4, 5], "kind": ["a", "b"]}
    project.sweep(shell=REPORT_X, space=space, search=search, limits={"trials": 30, "concurrency": 4})
    project.run()
    assert sorted((trial["params"]["x"], trial["params"]["kind"]) for trial in project.trials()) == [
        (x, kind) for x in space["x"] for kind in space["kind"]
    ]
    status = project.json("status")
    assert status["state"] == "finished"
    assert "space exhausted" in status["reason"]


def test_concurrency_is_used_and_never_exceeded(project):
    project.sweep(shell=f"await_file go; {REPORT_X}", limits={"trials": 5, "concurrency": 3})
    run = project.start()
    project.await_states("running", "running", "running")
    project.touch("go")
    assert run.wait() == 0
    spans = [(trial["attempts"][0]["started"], trial["attempts"][0]["ended"]) for trial in project.trials()]
    assert max(sum(start <= moment < end for start, end in spans) for moment, _ in spans) == 3


def test_a_failing_trial_is_retried_as_often_as_allowed(project):
    project.sweep(
        shell=f"[ $TRIMTAB_ATTEMPT -ge $x ] || exit 3; {REPORT_X}",
        space={"x": [2, 3]},
        search="grid",
        limits={"retries": 2},
    )
    project.run()
    mended, hopeless = project.trials()
    assert [attempt["state"] for attempt in mended["attempts"]] == ["failed", "failed", "succeeded"]
    assert (hopeless["state"], [attempt["exit_code"] for attempt in hopeless["attempts"]]) == ("failed", [3, 3, 3])


def test_a_run_gives_up_early_and_shows_the_failing_trials_stderr(project):
    project.sweep(python="import no_such_module", limits={"trials": 100, "failures": 3})
    errors = project.run(code=1).stderr
    assert "gave up after 3 failures" in errors
    assert "Traceback" in errors
    assert "No module named 'no_such_module'" in errors
    assert project.states() == ["failed"] * 3
    project.sweep(file="other.yaml", shell=REPORT_X, limits={"trials": 1})
    project.cli("run", "other.yaml")
    advised = errors.split("`trimtab ")[1].split("`")[0]
    assert "no_such_module" in project.cli(*advised.split()).stdout


def test_a_slow_success_outweighs_quick_failures(project):
    project.sweep(
        shell=f"[ $TRIMTAB_TRIAL_ID = 0 ] && await_file go; [ -e go ] && {REPORT_X}",
        limits={"trials": 6, "concurrency": 2, "failures": 2},
    )
    run = project.start()
    project.await_states("running", "failed", "failed")
    wait_until(lambda: "limits.failures" in project.json("status")["reason"])
    project.touch("go")
    assert run.wait() == 0
    assert project.states().count("succeeded") == 4


def test_a_trial_that_ignores_sigterm_still_times_out(project):
    project.sweep(
        shell="trap '' TERM; await_file never",
        limits={"trials": 1, "trial_time": "0.2s", "grace": "0.1s", "retries": 1},
    )
    project.run(code=1)
    (trial,) = project.trials()
    assert (trial["state"], len(trial["attempts"])) == ("timed_out", 1)
    assert "trial_time" in trial["reason"]


def test_the_time_limit_counts_all_runs_and_can_be_raised(project):
    script = f"await_file go; {REPORT_X}"
    # The trial is made in a run of its own, since a slow start could use up the limit before there is one.
    project.sweep(shell=script, limits={"trials": 1, "time": "1h"})
    run = project.start()
    project.await_states("running")
    run.send_signal(signal.SIGINT)
    assert run.wait() == 130
    project.sweep(shell=script, limits={"trials": 1, "time": "1s"})
    project.run(code=1)
    assert "limits.time" in project.json("status")["reason"]
    project.touch("go")
    project.run(code=1)
    assert project.states() == ["queued"]
    project.sweep(shell=script, limits={"trials": 1, "time": "1h"})
    project.run()
    assert project.states() == ["succeeded"]


def test_start_with_comes_first_and_only_once(project):
    space = {"x": {"type": "float", "low": 0, "high": 1}, "kind": ["a", "b"]}
    project.sweep(shell=REPORT_X, space=space, start_with=[{"x": 0.5, "kind": "b"}, {"x": 0.25}])
    project.run("--trials", 1)
    project.run("--trials", 4)
    trials = project.trials()
    assert [trial["source"] for trial in trials] == ["start_with", "start_with", "search", "search"]
    assert [trial["params"]["x"] for trial in trials[:2]] == [0.5, 0.25]


def test_a_program_that_does_not_exist_fails_its_trial_by_name(project):
    project.sweep(command=["no-such-program", "--help"], limits={"trials": 1})
    assert "no-such-program" in project.run(code=1).stderr
