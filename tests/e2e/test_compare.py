"""`trimtab compare`, on sweeps of a real script and on stored Studies."""

import random
import sys

import pytest

import trimtab

UNIT = {"type": "float", "low": 0, "high": 1}
SCRIPT = """
    import sys
    print("loss=" + repr((float(sys.argv[1]) - float(open("target.txt").read())) ** 2))
"""


def sweep(project, **config):
    project.write("train.py", SCRIPT)
    command = [sys.executable, "-S", "train.py", "${{ params.x }}"]
    project.sweep(command=command, metrics={"patterns": {"loss": r"loss=(\S+)"}}, search="auto", **config)


def study(project, name, loss, trials=30, space=None, **settings):
    with trimtab.Study(space or {"x": UNIT, "idle": UNIT}, dir=project.path / name, **settings) as made:
        for _ in range(trials):
            trial = made.ask()
            made.tell(trial, loss(trial.params))


def moves(comparison):
    return {one["parameter"]: one["moves"][0] for one in comparison["parameters"] if one["moves"]}


def test_a_sweep_is_compared_with_its_results_before_a_change(project):
    project.write("target.txt", "0.8")
    sweep(project, limits={"trials": 12})
    project.run()
    assert "has set no earlier results aside" in project.cli("compare", code=None).stderr
    project.write("target.txt", "0.3")
    project.run("--retune", "--trials", 14)

    comparison = project.json("compare")
    assert [one["label"] for one in comparison["sweeps"]] == ["earlier/1", "sweep"]
    assert comparison["sweeps"][1]["best"] == project.json("best")
    assert comparison["contrasts"][0]["differences"] == {
        "results": ["target.txt changed"],
        "search": ["limits.trials: 12 -> 14", "learn_from: (not set) -> earlier/1"],
        "unchecked": [],
    }
    move = moves(comparison)["x"]
    assert (move["from"], move["to"]) == pytest.approx((0.8, 0.3), abs=0.05)
    assert move["certain"]
    text = project.cli("compare").stdout
    for words in ("Compute", "12 succeeded", "target.txt changed", "The best x moved from", "did not run the same"):
        assert words in text


def test_a_folder_that_trials_only_listed_is_not_called_too_large(project):
    project.write("data/rows.txt", "1")
    project.write("train.py", "import os\ndef main(params):\n    return len(os.listdir('data'))")
    project.sweep(function="train:main", limits={"trials": 1})
    project.run()
    project.run("--fresh")
    assert project.json("compare")["contrasts"][0]["differences"]["unchecked"] == []


def test_only_a_parameter_that_matters_is_said_to_have_moved(project):
    false_moves = 0
    for seed in range(8):
        noise = random.Random(seed)
        for name, target in (("a", 0.2), ("b", 0.7)):
            study(project, f"{name}{seed}", lambda p: (p["x"] - target) ** 2 + noise.gauss(0, 0.01), seed=seed)  # noqa: B023
        found = moves(project.json("compare", f"a{seed}", f"b{seed}"))
        assert found.pop("x")["certain"]
        false_moves += len(found)
    assert false_moves <= 1


def test_a_gap_is_real_only_beyond_noise_and_luck(project):
    noise = random.Random(0)
    for seed, (name, floor) in enumerate((("a", 1), ("twin", 1), ("better", 0.5))):
        loss = lambda params, floor=floor: floor + (params["x"] - 0.5) ** 2 + noise.gauss(0, 0.05)  # noqa: E731
        study(project, name, loss, 60, seed=seed, repeat={"seed": "auto"}, limits={"runs": 60})
    comparison = project.json("compare", "a", "twin", "better")
    twin, better = (contrast["gap"] for contrast in comparison["contrasts"])
    assert (twin["beyond_noise"], better["beyond_noise"]) == (False, True)
    assert better["gain"] == pytest.approx(0.5, abs=0.1)
    assert "90% interval" in project.cli("compare", "a", "twin").stdout


def test_other_objectives_and_spaces_are_named(project):
    study(project, "a", lambda params: params["x"], space={"x": UNIT, "kind": ["p", "q"]}, seed=0)
    study(project, "b", lambda params: params["x"], space={"x": {**UNIT, "low": 2, "high": 3}}, seed=0, goal="maximize")
    study(project, "empty", None, trials=0, seed=0)
    comparison = project.json("compare", "a", "b", "empty")
    other, empty = comparison["contrasts"]
    assert (other["gap"]["gain"], empty["gap"]["gain"]) == (None, None)
    assert "their objectives differ" in other["gap"]["text"]
    assert "empty has no best trial" in empty["gap"]["text"]
    assert other["differences"]["search"] == [
        "space.x: a number from 0 to 1 -> a number from 2 to 3",
        'space.kind: ["p","q"] -> (not set)',
    ]
    assert "none" in project.cli("compare", "a", "b", "empty").stdout
    assert "are the same sweep" in project.cli("compare", "a", "./a", code=None).stderr


def test_secrets_stay_hidden(project):
    project.write("target.txt", "0.8")
    for name in ("a", "b"):
        env = {"API_TOKEN": f"hunter2-of-{name}", "SIZE": name}
        sweep(project, file=f"{name}.yaml", limits={"trials": 1}, env=env)
        assert "hunter2" not in project.cli("check", f"{name}.yaml").stdout
        project.cli("run", f"{name}.yaml")
    for flags in ([], ["--json"]):
        text = project.cli("compare", "a", "b", *flags).stdout
        assert "hunter2" not in text
        assert "env.API_TOKEN: [a secret] -> [another secret]" in text
        assert "env.SIZE: a -> b" in text
