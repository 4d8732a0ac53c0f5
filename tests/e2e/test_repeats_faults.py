"""Repeated runs and races where things go wrong: failures, interruptions, damage and changed limits."""

import json
import shutil
import sqlite3
import statistics
import sys

import pytest
from harness import wait_until
from pipelines import sweep

# The loss is x and some noise that follows from x and the seed.
NOISY = """
loss=$(echo "$x $seed" | cksum | awk -v x="$x" '{ print x + $1 % 1000 / 5000 }')
report "\\"loss\\": $loss"
"""
IN_RACE = '[ "$seed" -ge 1000000 ]'
AUTO = {"seed": "auto"}


def repeated(project, shell, repeat, **config):
    """Writes a sweep whose script finds its run's value in $seed."""
    file = project.sweep(shell=shell, repeat=repeat, **config)
    written = json.loads(file.read_text())
    file.write_text(json.dumps({**written, "command": "seed=${{ params.seed }} " + written["command"]}))


def best(project):
    return project.json("best", "sweep.yaml")


def runs_made(project):
    return sum(len(trial["runs"]) for trial in project.trials())


def test_a_value_that_always_fails_ends_the_sweep_early(project):
    repeated(project, '[ "$seed" != 1 ] || exit 3' + NOISY, {"seed": 3}, limits={"trials": 30, "failures": 3})
    status = project.json("run", "sweep.yaml", code=1)
    assert status["reason"].startswith("gave up after 3 failures with no success (limits.failures); trial 2 run 1")
    assert project.states() == ["failed"] * 3


def test_trials_that_skip_runs_spend_patience(project):
    script = 'report "\\"loss\\": $((x * 10 + seed))"'
    space = {"x": {"type": "int", "low": 0, "high": 29}}
    start_with = [{"x": x} for x in range(30)]
    repeated(project, script, {"seed": 3}, space=space, start_with=start_with, limits={"patience": 6})
    assert project.json("run", "sweep.yaml")["reason"].startswith("limits.patience (6)")
    states = project.states()
    assert (len(states), states[-1]) == (7, "stopped")


SEARCHER = """
import os, time

class Searcher:
    def observe(self, trial):
        with open("heard", "a") as heard:
            print(trial["id"], trial["state"], file=heard)

    def suggest(self, trial_id):
        while trial_id == int(os.environ.get("THINKS_AT", -1)) and not os.path.exists("raced"):
            open("thinking", "w").close()
            time.sleep(0.01)
        return {"x": 0.1 + trial_id / 100} if trial_id < 4 else None
"""
OWN_SEARCH = {"python": "own:Searcher", "interpreter": sys.executable}


@pytest.mark.parametrize("repeat", [AUTO, {"seed": 3}], ids=["auto", "count"])
def test_a_searcher_hears_of_each_result_once(project, repeat):
    project.write("own.py", SEARCHER)
    repeated(project, NOISY, repeat, search=OWN_SEARCH)
    project.run()
    assert runs_made(project) > 4
    assert sorted(project.lines("heard")) == [f"{id} {state}" for id in range(4) for state in ("pending", "succeeded")]


def test_a_race_follows_a_target_that_is_met_while_the_searcher_thinks(project):
    project.write("own.py", SEARCHER)
    project.env["THINKS_AT"] = "1"
    script = f"await_file thinking; if {IN_RACE}; then touch raced; fi" + NOISY
    repeated(project, script, AUTO, search=OWN_SEARCH, limits={"target": 5, "concurrency": 2})
    project.run()
    assert best(project)["interval"] is not None


def test_an_imported_trial_is_not_retried_without_its_runs(project):
    repeated(project, NOISY, {"seed": 2}, limits={"trials": 1})
    project.run()
    project.write("old.json", json.dumps([{"params": {"x": 0.5}, "state": "failed"}]))
    project.cli("import", "sweep.yaml", "old.json")
    assert "was imported" in project.cli("retry", "sweep.yaml", 1, code=2).stderr


def test_a_killed_race_goes_on_to_the_same_answer(project):
    script = f'echo "$x $seed" >> ran; if {IN_RACE} && [ "$(wc -l < ran)" = 17 ]; then await_file go; fi' + NOISY
    repeated(project, script, AUTO, limits={"runs": 20})
    controller = project.start()
    wait_until(lambda: len(project.lines("ran")) == 17)
    controller.kill()
    controller.wait()
    project.touch("go")
    project.run()
    continued, ran = best(project), project.lines("ran")
    assert len(set(ran)) == len(ran) > 17

    project.run("--fresh")
    assert project.lines("ran")[len(ran) :] == ran
    assert [best(project)[key] for key in ("id", "value")] == [continued["id"], continued["value"]]


def test_a_winner_whose_later_runs_time_out_is_not_said_to_be_measured(project):
    script = "await_file go" + NOISY + f"if {IN_RACE}; then await_file never; fi"
    repeated(project, script, AUTO, limits={"trials": 1, "runs": 3, "concurrency": 2})
    controller = project.start()
    project.await_states("running")
    project.cli("set", "limits.trial_time=0.5s")  # the first run has begun, and so may take as long as it needs
    project.touch("go")
    assert controller.wait() == 1
    assert "no run that was to measure it" in project.json("status")["reason"]
    assert "did not choose it" not in project.trials()[0]["reason"]


def test_a_race_that_failed_is_held_again_once_the_program_is_mended(project):
    repeated(project, f"if {IN_RACE} && [ ! -e mended ]; then exit 3; fi" + NOISY, AUTO, limits={"runs": 40})
    assert "the race was given up" in project.json("run", "sweep.yaml", code=1)["reason"]
    trials = len(project.trials())
    project.touch("mended")
    assert "won a race" in project.json("run", "sweep.yaml")["reason"]
    assert len(project.trials()) == trials


def test_several_objectives_race_a_point_that_was_tried_twice(project):
    script = 'report "\\"loss\\": $(wc -l < left), \\"size\\": 1"; sed -i 1d left'
    project.write("left", "line\n" * 20)
    objectives = [{"metric": "loss", "goal": "minimize"}, {"metric": "size", "goal": "minimize"}]
    project.sweep(shell=script, objective=objectives, start_with=[{"x": 0.5}] * 2, limits={"trials": 2})
    project.run()
    project.cli("confirm", "sweep.yaml", "--runs", 6)
    assert "won the race" in best(project)["reason"]


def test_a_winner_does_not_outlast_its_objective(project):
    repeated(project, NOISY, AUTO, limits={"trials": 5})
    project.run()
    repeated(project, NOISY, AUTO, limits={"trials": 5}, objective={"metric": "loss", "goal": "maximize"})
    project.run("--accept-changes")
    assert best(project)["params"]["x"] > 0.7
    assert "won the race" in best(project)["reason"]


def test_a_program_that_begins_to_heed_its_seed_gets_a_race(project):
    repeated(project, "seed=0" + NOISY, AUTO, limits={"trials": 4})
    assert "ignores 'seed'" in project.json("run", "sweep.yaml")["reason"]
    repeated(project, NOISY, AUTO, limits={"trials": 4})
    assert "won a race" in project.json("run", "sweep.yaml", "--accept-changes")["reason"]


def test_a_longer_list_and_more_runs_repeat_nothing(project):
    script = 'echo "$x $seed" >> ran' + NOISY
    repeated(project, script, {"seed": 2}, limits={"runs": 4})
    project.run()
    repeated(project, script, {"seed": 3}, limits={"runs": 5})
    project.run()
    assert project.states() == ["succeeded", "queued"]
    project.cli("set", "sweep.yaml", "limits.runs=9")
    project.run()
    ran = project.lines("ran")
    assert len(set(ran)) == len(ran) <= 9
    runs = best(project)["runs"]
    assert [run["params"]["seed"] for run in runs] == [0, 1, 2]
    assert best(project)["value"] == pytest.approx(statistics.mean(run["value"] for run in runs))


@pytest.mark.parametrize(
    "lost",
    [
        "seq > (SELECT min(seq) FROM events WHERE kind = 'race_changed')",
        "kind IN ('run_added', 'standing_changed')",
        "seq % 7 = 0",
    ],
)
def test_repair_keeps_a_race_and_its_winner(project, lost):
    repeated(project, NOISY, AUTO, limits={"runs": 20})
    project.run()

    def results():
        return [(trial["value"], [run["params"] for run in trial["runs"]]) for trial in project.trials()]

    before = results(), best(project)["id"], best(project)["interval"]
    journal = sqlite3.connect(project.state / "journal.sqlite")
    with journal:
        journal.execute(f"UPDATE events SET body = '{{' WHERE {lost}")
    journal.close()
    project.cli("repair")
    project.run()
    assert (results(), best(project)["id"], best(project)["interval"]) == before


@pytest.mark.parametrize("repeat", [AUTO, {"seed": 3}], ids=["auto", "count"])
def test_a_pipeline_passes_on_the_median_run_and_makes_good_its_loss(pipeline, repeat):
    cache = pipeline.side / "cache"
    pipeline.project.env["TRIMTAB_CACHE"] = str(cache)
    script = "seed=${{ params.seed }}" + NOISY + 'echo "$loss" | tee -a "$SIDE/made" > "$out/loss"'
    pipeline.define(a=sweep(script, repeat=repeat, seed=1))
    assert len(pipeline.run()) > 3

    def median_of_best():
        return str(statistics.median_high(run["value"] for run in pipeline.project.json("best", "--step", "a")["runs"]))

    median = median_of_best()
    assert (pipeline.output("a") / "loss").read_text().strip() == median
    assert pipeline.run() == []

    for path in [cache, *cache.rglob("*")]:
        if path.is_dir():
            path.chmod(0o755)
    shutil.rmtree(cache)
    pipeline.project.cli("set", "limits.trials=4")
    pipeline.run()
    made = (pipeline.side / "made").read_text().splitlines()
    assert [loss for loss in set(made) if made.count(loss) > 1] == [median]
    assert (pipeline.output("a") / "loss").read_text().strip() == median_of_best()
