"""Repeats, races, defaults and limits in a Study."""

import random
import statistics

import pytest

import trimtab

SPACE = {"x": {"type": "float", "low": 0, "high": 1}}


def noisy(params, world=0):
    return (params["x"] - 0.3) ** 2 + random.Random(f"{world} {params}").gauss(0, 0.05)


def drain(study, evaluate):
    """Returns the runs that the study gave, and why it ended."""
    runs = []
    while True:
        try:
            runs.append(study.ask())
        except trimtab.SpaceExhausted as end:
            return runs, str(end)
        study.tell(runs[-1], evaluate(runs[-1].params))


def test_the_winner_is_not_flattered_and_its_interval_holds():
    errors, held = [], 0
    for world in range(100):
        study = trimtab.Study(SPACE, search="random", seed=world, repeat={"seed": "auto"}, limits={"runs": 60})
        runs, reason = drain(study, lambda params, world=world: noisy(params, world))
        assert (len(runs), reason[:27]) == (60, "limits.runs (60) is reached")
        truth = (study.best.params["x"] - 0.3) ** 2
        errors.append(study.best.value - truth)
        held += study.best.interval[0] <= truth <= study.best.interval[1]
    assert abs(statistics.fmean(errors)) < 0.01  # the best single run is too good by about 0.08
    assert 82 <= held <= 97


@pytest.mark.parametrize("repeat", ["auto", 3])
@pytest.mark.parametrize("budget", [3, 4, 7, 20])
@pytest.mark.parametrize("at_once", [1, 4, 20])
def test_ask_gives_exactly_the_runs_allowed_however_many_are_open(repeat, budget, at_once):
    study = trimtab.Study(SPACE, search="random", seed=1, repeat={"seed": repeat}, limits={"runs": budget})
    for first in range(0, budget, at_once):
        for run in [study.ask() for _ in range(min(at_once, budget - first))]:
            study.tell(run, noisy(run.params))
    with pytest.raises(trimtab.LimitReached, match=r"limits\.runs"):
        study.ask()
    assert sum(len(trial.runs) for trial in study.trials) == budget
    assert study.best is not None


def test_a_race_goes_on_in_a_reopened_study(tmp_path):
    def outcome(folder, reopens):
        settings = {"seed": 1, "repeat": {"seed": "auto"}, "limits": {"runs": 30}, "dir": folder}
        study = trimtab.Study(SPACE, **settings)
        for _ in range(30):
            if reopens:
                study.close()
                study = trimtab.Study(SPACE, **settings)
            run = study.ask()
            study.tell(run, noisy(run.params))
        study.close()
        return study.trials, study.best

    assert outcome(tmp_path / "broken", True) == outcome(tmp_path / "whole", False)


def test_a_constraint_holds_for_the_mean_of_the_runs():
    study = trimtab.Study({"x": [1, 2, 3]}, search="grid", repeat={"fold": 2}, constraints="size <= 5")
    drain(
        study,
        lambda params: {"value": params["x"], "size": {1: [1, 20], 2: [6, 2], 3: [0, 0]}[params["x"]][params["fold"]]},
    )
    assert (study.best.params, study.best.metrics["size"]) == ({"x": 2}, 4)


def test_with_two_objectives_only_dominated_trials_skip_runs():
    space = {"x": [0, 1, 2, 3], "waste": [0, 5]}
    study = trimtab.Study(space, ["minimize", "minimize"], search="random", seed=1, repeat={"fold": 4})
    drain(study, lambda params: [value + params["waste"] + params["fold"] for value in (params["x"], -params["x"])])
    assert [(trial.params["waste"], len(trial.runs)) for trial in study.pareto] == [(0, 4)] * 4
    assert any(trial.state == "stopped" for trial in study.trials)


def test_with_two_objectives_the_race_repeats_the_front():
    study = trimtab.Study(SPACE, ["minimize", "minimize"], seed=1, repeat={"seed": "auto"}, limits={"runs": 60})
    drain(study, lambda params: [noisy(params), noisy({**params, "x": 1 - params["x"]})])
    assert study.best.id in [trial.id for trial in study.pareto]
    assert sum(len(trial.runs) > 1 for trial in study.trials) > 3


def noise_text(study):
    return next(finding["text"] for finding in study.verdict if finding["kind"] == "noise")


def test_the_winner_seldom_meets_a_noisy_constraint_by_luck():
    def evaluate(params):
        return {"value": params["x"], "latency": 10 - 10 * params["x"] + random.Random(str(params)).gauss(0, 0.4)}

    broken = 0
    for seed in range(40):
        study = trimtab.Study(
            SPACE, seed=seed, repeat={"seed": "auto"}, constraints="latency <= 5", limits={"runs": 50}
        )
        drain(study, evaluate)
        broken += study.best.params["x"] < 0.5
    assert broken <= 1  # choosing by the means alone gives about 29


def test_the_verdict_names_a_constraint_in_doubt_and_a_seed_without_effect():
    study = trimtab.Study({"x": [1]}, repeat={"seed": 3}, constraints="size <= 5")
    drain(study, lambda params: {"value": 1.0, "size": 3.9 + params["seed"]})
    assert "may break the constraint size <= 5" in noise_text(study)
    assert "ignores 'seed'" in noise_text(study)


@pytest.mark.parametrize("effect", [0, 1])
def test_a_tie_on_the_first_fold_shows_no_effect_only_if_later_folds_tie_too(effect):
    study = trimtab.Study({"x": [2, 1], "y": [2, 1]}, search="grid", repeat={"fold": 3})
    drain(study, lambda params: params["x"] + effect * params["y"] * params["fold"] / 8)
    assert any("'y' has had no effect" in finding["text"] for finding in study.verdict) == (effect == 0)


def test_the_verdict_sees_no_room_beyond_a_constraint():
    study = trimtab.Study(SPACE, seed=1, constraints="size >= 0.5", limits={"trials": 30})
    drain(study, lambda params: {"value": params["x"], "size": params["x"]})
    assert study.best.value == pytest.approx(0.5, abs=0.01)
    assert [finding["reached"] for finding in study.verdict if finding["kind"] == "plateau"] == [True]


def test_runs_that_crash_in_a_race_are_named():
    study = trimtab.Study({"x": [0.3, 0.8, 0.9]}, search="grid", repeat={"seed": "auto"}, limits={"runs": 20})
    for left in reversed(range(20)):
        run = study.ask()
        crashes = (run.id, run.run) == (0, 1) or left == 0
        study.fail(run) if crashes else study.tell(
            run, run.params["x"] + random.Random(run.params["seed"]).gauss(0, 0.01)
        )
    assert study.trials[0].reason.startswith("left the race since its run 1 failed")
    assert "worse than that of trial 0, which left the race" in noise_text(study)
    assert "1 failed" in noise_text(study)


def race_with_crashes(crashes):
    """The first of three points is clearly the best. Its runs 1 to 11 are in heats, and later ones measure it."""
    study = trimtab.Study({"x": [0.3, 0.8, 0.9]}, search="grid", repeat={"seed": "auto"}, limits={"runs": 30})
    for _ in range(30):
        run = study.ask()
        if crashes(run):
            study.fail(run)
        else:
            study.tell(run, run.params["x"] + random.Random(run.params["seed"]).gauss(0, 0.01))
    return study


@pytest.mark.parametrize("crashing", [{1}, {8}, {12, 14}])
def test_a_leader_that_alone_crashes_now_and_then_does_not_win(crashing):
    study = race_with_crashes(lambda run: run.id == 0 and run.run in crashing)
    assert study.best.params == {"x": 0.8}
    assert study.trials[0].reason.startswith("left the race since")
    assert "worse than that of trial 0, which left the race" in noise_text(study)


@pytest.mark.parametrize(("own", "others"), [({13}, set()), ({12, 14}, {2})])
def test_a_winner_stays_if_chance_explains_its_crashes(own, others):
    study = race_with_crashes(lambda run: run.run in own if run.id == 0 else run.id in others and run.run == 1)
    assert study.best.params == {"x": 0.3}
    assert f"{len(own)} failed" in noise_text(study)


def test_a_program_that_crashes_at_random_still_gets_a_measured_winner():
    for seed in range(20):
        study = trimtab.Study(SPACE, search="random", repeat={"seed": "auto"}, limits={"runs": 80}, seed=seed)
        chance = random.Random(seed)
        for _ in range(80):
            run = study.ask()
            if chance.random() < 0.25:
                study.fail(run)
            else:
                study.tell(run, noisy(run.params))
        assert study.best.reason.startswith("won the race"), seed


@pytest.mark.parametrize("search", [{"search": "grid"}, {"search": "random", "limits": {"trials": 12}}])
def test_a_sweep_of_every_point_skips_the_hopeless_but_not_the_best(search):
    def loss(x, fold):
        # Points that tie exactly make the folds look free of noise, and the best point is worse on the first fold.
        return fold + {10: 0.02 if fold == 0 else -0.05, 11: 50}.get(x, 0)

    for seed in range(5):
        study = trimtab.Study({"x": list(range(12))}, repeat={"fold": 5}, seed=seed, **search)
        drain(study, lambda params: loss(**params))
        assert study.best.params == {"x": 10}
        hopeless = next(trial for trial in study.trials if trial.params == {"x": 11})
        assert hopeless.id < 3 or hopeless.state == "stopped"


def test_lucky_runs_at_a_target_start_few_races():
    study = trimtab.Study(SPACE, seed=1, repeat={"seed": "auto"}, limits={"trials": 40, "target": -0.04})
    runs, _ = drain(study, noisy)
    assert len(study.trials) == 40
    assert len(runs) < 110


def test_confirm_yields_the_runs_of_a_race():
    study = trimtab.Study(SPACE, seed=1, limits={"trials": 20})
    drain(study, noisy)
    assert study.best.interval is None
    seeds = []
    for run in study.confirm(runs=15, repeat="seed"):
        seeds.append(run.params["seed"])
        study.tell(run, noisy(run.params))
    assert 10 <= len(seeds) <= 15
    assert study.best.interval[0] < study.best.value < study.best.interval[1]


def test_the_defaults_come_first_and_a_target_ends_the_search():
    study = trimtab.Study(SPACE, seed=1, defaults={"x": 7}, limits={"target": 0.01})
    runs, reason = drain(study, lambda params: (params["x"] - 0.3) ** 2)
    assert (runs[0].source, runs[0].params, study.best.id) == ("defaults", {"x": 7}, runs[-1].id)
    assert reason.startswith("limits.target (0.01) is reached")


def test_an_id_stands_for_a_run_only_while_one_is_open():
    study = trimtab.Study(SPACE, repeat={"fold": 3}, limits={"trials": 1})
    study.tell(study.ask().id, 1.0)
    second, third = study.ask(), study.ask()
    with pytest.raises(ValueError, match="several open runs"):
        study.tell(second.id, 2.0)
    study.tell(third, 6.0)
    assert study.tell(second, 2.0).value == 3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"repeat": 3}, "repeat"),
        ({"limits": {"concurrency": 2}}, "concurrency"),
        ({"limits": {"runs": 0}}, "at least 1"),
        ({"defaults": {"y": 1}}, "not in the space"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        trimtab.Study(SPACE, **settings)


def test_open_runs_come_in_the_order_in_which_they_were_queued():
    def order(seed):
        study = trimtab.Study(SPACE, seed=seed, repeat={"fold": 5})
        asked = []
        for _ in range(30):
            runs = [study.ask() for _ in range(4)]
            asked += [run.params for run in runs]
            for run in runs:
                study.tell(run, noisy(run.params))
        return asked

    assert all(order(1) == order(1) for _ in range(5))
