"""Nothing is lost, whichever process is killed."""

import random
import signal
import sqlite3
import time
from collections import Counter

import pytest
from harness import wait_until

STEPS = 20
COUNTING_TRIAL = f"""
echo $TRIMTAB_TRIAL_ID.$TRIMTAB_ATTEMPT >> started
for step in $(seq {STEPS}); do
  report "\\"step\\": $step, \\"loss\\": $x"
  echo $TRIMTAB_TRIAL_ID.$TRIMTAB_ATTEMPT.$step >> reported
  [ -e hurry ] || sleep 0.004
done
"""


def kill_at_random(project, kills, also_kill):
    """Half of the kills land while the controller starts up, and half once trials have made progress."""
    chance = random.Random(0)
    project.sweep(shell=COUNTING_TRIAL, limits={"trials": 100_000, "concurrency": 3})
    for _ in range(kills):
        started = len(project.lines("started"))
        run = project.start()
        if chance.random() < 0.5:
            wait_until(lambda started=started: len(project.lines("started")) > started, "a new trial")
        time.sleep(chance.uniform(0, 0.05))
        victims = [run.pid, *also_kill(chance)]
        chance.shuffle(victims)
        project.kill(victims)
        assert run.wait() == -signal.SIGKILL, project.lines("run.out")[-5:]
    project.touch("hurry")
    project.run("--trials", len(project.trials()) + 3)
    wait_until(lambda: not project.processes(), "every process to end")
    return project.trials()


def stored_reports(project, trials):
    return Counter(
        f"{trial['id']}.{report['attempt']}.{report['step']}"
        for trial in trials
        for report in project.json("metrics", trial["id"])
    )


def test_fifty_kills_of_the_controller_lose_and_repeat_nothing(project):
    trials = kill_at_random(project, 50, lambda chance: [])
    assert {trial["state"] for trial in trials} == {"succeeded"}
    assert sorted(project.lines("started")) == sorted(f"{trial['id']}.0" for trial in trials)
    assert stored_reports(project, trials) == Counter(project.lines("reported"))
    assert len(project.lines("reported")) == STEPS * len(trials)


def test_with_the_agent_killed_too_interrupted_trials_run_again(project):
    trials = kill_at_random(project, 50, lambda chance: [pid for pid in project.agents() if chance.random() < 0.7])
    assert {trial["state"] for trial in trials} == {"succeeded"}
    assert max(Counter(project.lines("started")).values()) == 1
    assert any(len(trial["attempts"]) > 1 for trial in trials)
    stored = stored_reports(project, trials)
    assert max(stored.values()) == 1
    assert set(project.lines("reported")) <= set(stored)
    for trial in trials:
        assert {attempt["state"] for attempt in trial["attempts"][:-1]} <= {"lost"}
        counting = [report["step"] for report in project.json("metrics", trial["id"]) if report["counts"]]
        assert counting == list(range(1, STEPS + 1))


def test_a_living_controller_replaces_its_killed_agent(project):
    project.sweep(shell="touch started; await_file go; report '\"loss\": 1'", limits={"trials": 1})
    run = project.start()
    wait_until((project.path / "started").exists)
    project.kill(project.agents())
    wait_until(lambda: len(project.trials()[0]["attempts"]) == 2, "a second attempt")
    project.touch("go")
    assert run.wait() == 0
    assert [attempt["state"] for attempt in project.trials()[0]["attempts"]] == ["lost", "succeeded"]


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGHUP])
def test_resume_live_trials(project, death):
    """resume-live-trials"""
    project.sweep(
        shell="""
        report '"loss": 3'; await_file meanwhile
        report '"loss": 2'; touch reported$TRIMTAB_TRIAL_ID
        [ $TRIMTAB_TRIAL_ID = 0 ] || await_file later
        report '"loss": 1'
        """,
        limits={"trials": 3, "concurrency": 3},
    )
    run = project.start()
    wait_until(lambda: [trial["step"] for trial in project.trials()] == [1, 1, 1])
    run.send_signal(death)
    run.wait()
    assert project.json("status")["state"] == "interrupted"
    project.touch("meanwhile")
    wait_until(lambda: len(list(project.path.glob("reported?"))) == 3)

    run = project.start()
    project.await_states("succeeded", "running", "running")
    project.touch("later")
    assert run.wait() == 0
    for trial in project.trials():
        assert len(trial["attempts"]) == 1
        assert [report["metrics"]["loss"] for report in project.json("metrics", trial["id"])] == [3, 2, 1]


def test_a_second_controller_is_refused_and_told_of_the_first(project):
    project.sweep(shell="await_file go; report '\"loss\": 1'", limits={"trials": 1})
    first = project.start()
    project.await_states("running")
    host = project.json("status")["controller"]["host"]
    for extra in ([], ["--fresh"], ["--detach"]):
        assert f"process {first.pid} on {host}" in project.run(*extra, code=2).stderr
    project.touch("go")
    assert first.wait() == 0


def test_the_journal_opens_with_any_sqlite_client(project):
    project.sweep(shell="report '\"loss\": 1'", limits={"trials": 2})
    project.run()
    database = sqlite3.connect(project.state / "journal.sqlite")
    assert database.execute("PRAGMA user_version").fetchone() == (2,)
    losses = database.execute("SELECT trial, json_extract(body, '$.metrics.loss') FROM events WHERE kind = 'reported'")
    assert losses.fetchall() == [(0, 1), (1, 1)]
    database.close()
