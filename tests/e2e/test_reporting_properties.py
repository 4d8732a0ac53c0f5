"""How a trial reports, and what else it reports, changes no verdict and no winner."""

import json
import random

import pytest

import trimtab

STEPS = 9
TRIALS = 8
SCHEDULERS = {
    "auto": {"max_step": STEPS, "scouts": 0},
    "asha": {"max_step": STEPS},
    "median": {},
    "bandit": {"slack_factor": 0.1},
    "truncation": {"percentage": 40},
    "curve": {"max_step": STEPS},
    "hyperband": {"max_step": STEPS},
    "pbt": {"population": 4, "interval": 3, "max_step": STEPS},
}
NEED_CHECKPOINTS = {"hyperband", "pbt"}

# A program that cannot wait for a verdict might end before it comes. So one that is expected to be stopped stays.
PROGRAM = """
import json, os, random, signal, sys, trimtab

way, seed, x = os.environ["WAY"], os.environ["SEED"], trimtab.params()["x"]
plan = json.load(open("plan.json"))
luck = random.Random(f"{seed} {x}")

def line(**report):
    with open(os.environ["TRIMTAB_METRICS"], "a") as file:
        print(json.dumps(report), file=file)

shown = ""
for step in range(trimtab.step() + 1, len(plan["curves"][x]) + 1):
    loss = plan["curves"][x][step - 1]
    for batch in range(luck.randrange(3)):
        if way == "others":
            trimtab.report(train=luck.random(), step=luck.choice([None, 100 * step + batch]))
        elif way == "lines":
            line(step=step, **luck.choice([{"train": 1}, {"loss": luck.random()}]))
        elif way == "bar":
            print(f"\\rEpoch {step}: {batch}/3 train={luck.random()} {shown}", end="")
    if plan["saves"]:
        with trimtab.checkpoint() as folder:
            open(folder + "/model", "w").close()
    if way == "lines":
        line(step=step, loss=loss)
    elif way == "bar":
        shown = f"loss={loss}"
        print(f"\\rEpoch {step}: 3/3 {shown}", end="")
    else:
        trimtab.report(loss=loss, step=step if way == "plain" else None)
if way == "others":
    trimtab.report(test_loss=luck.random())
elif way == "lines":
    line(step=step + 1, test_loss=luck.random())
elif way == "bar":
    print(f"\\nEpoch {step + 1}: train=0")
if x in plan["stopped"]:
    signal.pause()
"""


def random_curves(seed):
    luck = random.Random(seed)
    shapes = [(luck.uniform(0.1, 1), luck.uniform(0.2, 1)) for _ in range(TRIALS)]
    return [[floor + gap / step + luck.gauss(0, 0.01) for step in range(1, STEPS + 1)] for floor, gap in shapes]


def sweep(project, way, seed, scheduler, take, stopped=()):
    saves = scheduler["name"] in NEED_CHECKPOINTS
    project.write("plan.json", json.dumps({"curves": random_curves(seed), "saves": saves, "stopped": list(stopped)}))
    project.sweep(
        python=PROGRAM,
        space={"x": list(range(TRIALS))},
        search="grid",
        scheduler=scheduler,
        objective={"metric": "loss", "goal": "minimize", "take": take},
        env={"WAY": way, "SEED": str(seed)},
        metrics={"patterns": {"step": r"Epoch (\d+)", "loss": r"loss=(\S+)", "train": r"train=(\S+)"}},
        limits={"trial_time": "1m", "trials": TRIALS},
    )
    project.run("--fresh")
    ends = [(trial["state"], trial["step"], trial["value"], trial["params"]["x"]) for trial in project.trials()]
    return ends, project.json("best")["id"]


def study(seed, scheduler, take):
    searched = trimtab.Study({"x": list(range(TRIALS))}, {"loss": "minimize"}, "grid", scheduler=scheduler, take=take)
    for curve in random_curves(seed):
        trial = searched.ask()
        for step, loss in enumerate(curve, 1):
            searched.report(trial, 100 * step, {"train": 1})
            if searched.report(trial, step, loss):
                break
        searched.tell(trial, metrics={"test_loss": 0})
    return [(trial.state, trial.step, trial.value, trial.params["x"]) for trial in searched.trials], searched.best.id


@pytest.mark.parametrize(("seed", "name"), list(enumerate(2 * list(SCHEDULERS))))
def test_no_way_of_reporting_changes_a_verdict(project, seed, name):
    scheduler, take = {"name": name, **SCHEDULERS[name]}, ["last", "best", "mean"][seed % 3]
    plain = sweep(project, "plain", seed, scheduler, take)
    stopped = [x for state, _, _, x in plain[0] if state == "stopped"]
    assert stopped
    assert sweep(project, "others", seed, scheduler, take) == plain
    if name not in NEED_CHECKPOINTS:
        assert sweep(project, "lines", seed, scheduler, take, stopped) == plain
        assert sweep(project, "bar", seed, scheduler, take, stopped) == plain
        assert study(seed, scheduler, take) == plain
