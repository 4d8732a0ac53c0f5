"""Population-based training. A trial's "weights" list the trial and the x that trained each step."""

import json
import math
import os
import statistics

import pytest
from harness import wait_until

MEMBER = """
import json, time
from pathlib import Path

me = int(os.environ["TRIMTAB_TRIAL_ID"])
x = trimtab.params()["x"]
weights = json.loads(Path(trimtab.restore(), "weights").read_text()) if trimtab.restore() else []
assert len(weights) == trimtab.step()

def train(step, loss, save=True):
    weights.append([me, x])
    if save:
        with trimtab.checkpoint() as path:
            Path(path, "weights").write_text(json.dumps(weights))
    trimtab.report(step=step, loss=loss, weights=json.dumps(weights))

def await_file(name):
    while not os.path.exists(name):
        time.sleep(0.01)
"""
TWELVE_STEPS = """
for step in range(trimtab.step() + 1, 13):
    train(step, x + step)
"""


def weights_of(trial):
    return json.loads(trial["metrics"]["weights"])


def clones_of(project):
    return [trial for trial in project.trials() if trial["source"] == "clone"]


def assert_lineages_match_weights(project):
    for trial in project.trials():
        if trial["state"] != "succeeded":
            continue
        stages = project.json("lineage", trial["id"])
        steps = [[s["id"], s["params"]["x"]] for s in stages for _ in range(s["from_step"], s["to_step"])]
        assert steps == weights_of(trial)


@pytest.mark.parametrize("synchronous", [False, True])
@pytest.mark.parametrize("by", ["latest", "best"])
def test_pbt_deleted_checkpoint(project, synchronous, by):
    project.sweep(
        python=MEMBER + TWELVE_STEPS,
        scheduler={"name": "pbt", "population": 4, "interval": 2, "max_step": 12, "synchronous": synchronous},
        limits={"concurrency": 2, "retries": 0},
        checkpoints={"keep": 1, "by": by, "keep_trials": 1},
    )
    project.run()
    assert project.states().count("succeeded") == 4
    assert set(project.states()) == {"succeeded", "stopped"}
    assert_lineages_match_weights(project)
    [kept] = project.json("checkpoints")
    assert [folder for folder, _, files in os.walk(project.state) if "weights" in files] == [kept["path"]]


def test_pbt_deleted_checkpoint_a_donor_without_one_is_skipped(project):
    script = """
for step in range(trimtab.step() + 1, 5):
    train(step, x, save=me == 1 or step == 1)
"""
    project.sweep(
        python=MEMBER + script,
        start_with=[{"x": 0.1}, {"x": 0.9}],
        scheduler={"name": "pbt", "population": 2, "interval": 2, "max_step": 4, "synchronous": True},
        limits={"concurrency": 2},
    )
    project.run()
    assert project.states() == ["succeeded", "succeeded"]
    assert any("the copy of trial 0 was skipped" in warning for warning in project.trials()[1]["warnings"])


@pytest.mark.parametrize("name", ["pbt", "pb2"])
def test_pbt_bounds(project, name):
    script = """
for step in range(trimtab.step() + 1, 7):
    train(step, -x)
"""
    project.sweep(
        python=MEMBER + script,
        space={
            "x": {"type": "float", "low": 0, "high": 0.9},
            "layers": {"type": "int", "low": 1, "high": 3},
            "batch": {"type": "int", "low": 16, "high": 64, "step": 16},
            "width": [32, 64, 128],
        },
        start_with=[{"x": 0.9, "layers": 1, "batch": 64, "width": 32}],
        scheduler={"name": name, "population": 4, "fraction": 0.5, "max_step": 6, "frozen": ["width"]},
        limits={"concurrency": 1},
    )
    project.run()
    trials = project.trials()
    assert any(clone["parent"] == 0 for clone in clones_of(project))
    for clone in clones_of(project):
        params, donor = clone["params"], trials[clone["parent"]]["params"]
        assert params != donor
        assert 0 <= params["x"] <= 0.9
        assert repr(params["layers"]) in ("1", "2", "3")
        assert repr(params["batch"]) in ("16", "32", "48", "64")
        assert params["width"] == donor["width"]


def test_pbt_own_weights(project):
    script = """
for step in range(trimtab.step() + 1, 17):
    if (me, step) == (0, 9):
        Path("donor is at 8").touch()
        await_file("cloned")
    if (me, step) == (1, 1):
        await_file("donor is at 8")
    if me == 2:
        Path("cloned").touch()
    train(step, 1 if me != 1 else 0 if step < 12 else 2)
"""
    project.sweep(
        python=MEMBER + script,
        scheduler={"name": "pbt", "population": 2, "interval": 4, "max_step": 16},
        limits={"concurrency": 2},
    )
    project.run()
    _, weak, clone = project.trials()
    assert (weak["state"], weak["step"]) == ("stopped", 12)
    assert "a copy of trial 0 (loss 1) replaces the trial, from step 8" in weak["reason"]
    assert [trial for trial, _ in weights_of(clone)] == [0] * 8 + [2] * 8
    table = [line.split()[:2] for line in project.cli("lineage", 2).stdout.splitlines()]
    assert table[1:] == [["1-8", "0"], ["9-16", "2"]]


@pytest.mark.parametrize("death", ["sys.exit(1)", "time.sleep(600)"])
def test_pbt_sync_dead(project, death):
    script = f"""
for step in range(trimtab.step() + 1, 7):
    if (me, step) == (3, 2):
        Path("dying").touch()
        {death}
    train(step, x)
"""
    project.sweep(
        python=MEMBER + script,
        scheduler={"name": "pbt", "population": 4, "interval": 2, "max_step": 6, "synchronous": True},
        limits={"concurrency": 4, "retries": 1},
    )
    run = project.start()
    if "sleep" in death:
        project.await_states("paused", "paused", "paused", "running")
        assert "waits for the round to end" in project.trials()[0]["reason"]
        project.cli("cancel", 3)
    assert run.wait() == 0
    assert project.states()[3] in ("failed", "canceled")
    assert [trial["step"] for trial in project.trials() if trial["state"] == "succeeded"] == [6, 6, 6]
    assert clones_of(project)


@pytest.mark.parametrize("synchronous", [False, True])
def test_a_population_larger_than_the_slots_takes_turns(project, synchronous):
    script = """
for step in range(trimtab.step() + 1, 7):
    print(step, file=open("order", "a"), flush=True)
    train(step, x + 1 / step)
"""
    project.sweep(
        python=MEMBER + script,
        scheduler={"name": "pbt", "population": 5, "interval": 2, "synchronous": synchronous},
        limits={"concurrency": 1},
    )
    project.run()
    assert project.lines("order")[:10] == ["1", "2"] * 5
    assert project.states().count("succeeded") == 5
    assert set(project.states()) == {"succeeded", "stopped"}
    assert_lineages_match_weights(project)


def test_a_population_of_shell_scripts_that_never_wait_for_a_verdict(project):
    project.sweep(
        shell="""
        weights=$(cat "${TRIMTAB_RESTORE:-none}/weights" 2>/dev/null)
        for step in $(seq $((TRIMTAB_STEP + 1)) 8); do
          weights="$weights."
          mkdir -p "$TRIMTAB_TRIAL_DIR/$TRIMTAB_ATTEMPT-$step" && cd "$TRIMTAB_TRIAL_DIR/$TRIMTAB_ATTEMPT-$step"
          echo "$weights" > weights
          report '"step": '$step', "loss": '$x', "trained": '${#weights}', "checkpoint": "'$PWD'"'
        done
        """,
        scheduler={"name": "pbt", "population": 4, "interval": 2, "max_step": 8},
        limits={"concurrency": 2, "retries": 0},
        checkpoints={"keep": 1},
    )
    project.run()
    assert set(project.states()) <= {"succeeded", "stopped"}
    assert all(trial["metrics"]["trained"] == trial["step"] for trial in project.trials())
    assert project.states().count("succeeded") >= 4


def test_a_population_survives_its_controller_being_killed_again_and_again(project):
    project.sweep(
        python=MEMBER + TWELVE_STEPS,
        scheduler={"name": "pbt", "population": 4, "interval": 2, "max_step": 12, "synchronous": True},
        limits={"concurrency": 2, "retries": 0},
        checkpoints={"keep": 1},
    )
    # Members train on while there is no controller, so how often they pause and are cloned after a kill is open.
    for steps in (10, 18, 26, 34):
        run = project.start()
        wait_until(lambda: clones_of(project))
        wait_until(lambda least=steps: sum(trial["step"] or 0 for trial in project.trials()) >= least)
        run.kill()
        run.wait()
    project.run()
    assert project.states().count("succeeded") == 4
    assert set(project.states()) == {"succeeded", "stopped"}
    assert_lineages_match_weights(project)


# The expected loss of SGD on a noisy quadratic: a high learning rate gains fast, and a low one gets further.
NOISY_QUADRATIC = """
lr = trimtab.params()["lr"]
loss = float(open(trimtab.restore() + "/loss").read()) if trimtab.restore() else 100
for step in range(trimtab.step() + 1, 13):
    loss = (1 - lr) ** 2 * loss + lr**2
    if step % 2 == 0:
        with trimtab.checkpoint() as path, open(path + "/loss", "w") as file:
            file.write(repr(loss))
    trimtab.report(step=step, loss=loss)
"""


@pytest.mark.parametrize("name", ["pbt", "pb2"])
def test_a_population_beats_random_search_where_the_best_learning_rate_decays(project, name):
    def best_loss(seed, scheduler):
        project.sweep(
            python=NOISY_QUADRATIC,
            space={"lr": {"type": "float", "low": 0.02, "high": 1, "log": True}},
            scheduler=scheduler,
            seed=seed,
            limits={"trials": 6, "concurrency": 2},
        )
        project.run("--fresh")
        assert sum(t["step"] - t["attempts"][0]["from_step"] for t in project.trials()) == 6 * 12
        return project.json("best")["value"]

    population = {"name": name, "population": 6, "interval": 2, "max_step": 12, "fraction": 0.5, "synchronous": True}
    ratios = [best_loss(seed, population) / best_loss(seed, "none") for seed in range(4)]
    assert max(ratios) < 1
    assert math.exp(statistics.fmean(map(math.log, ratios))) < 0.75
