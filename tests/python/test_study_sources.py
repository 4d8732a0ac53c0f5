"""A Study that learns from earlier sweeps and from its defaults."""

import json
import math
import random
import shutil
import statistics

import pytest

import trimtab

UNIT = {"type": "float", "low": 0, "high": 1}
SPACE = {"x": UNIT, "y": UNIT, "z": UNIT}
BEST = {"x": 0.8, "y": 0.2, "z": 0.7}


def bowl(params):
    return sum((params.get(name, 0.5) - best) ** 2 for name, best in BEST.items())


def run(study, count, loss=bowl):
    for _ in range(count):
        trial = study.ask()
        study.tell(trial, loss(trial.params))
    return study


def points(study):
    return [trial.params for trial in study.trials]


def table(path, value=bowl, count=60, names=tuple(SPACE), low=0, high=1):
    draw = random.Random(0).uniform
    rows = [{name: draw(low, high) for name in names} for _ in range(count)]
    path.write_text(json.dumps([{"params": row, "value": value(row)} for row in rows]))
    return path


def mean_best(count, **settings):
    return statistics.mean(run(trimtab.Study(SPACE, seed=seed, **settings), count).best.value for seed in range(8))


@pytest.mark.parametrize("search", ["auto", "gp", "tpe", "random", "sobol", "cmaes", "smac", "anneal", "evolution"])
def test_a_source_gives_a_head_start_and_no_trials(tmp_path, search):
    source = table(tmp_path / "old.json", lambda params: 100 * bowl(params) + 7)
    assert trimtab.Study(SPACE, search=search, learn_from=source).trials == []
    assert mean_best(4, search=search, learn_from=source) < mean_best(4, search=search) / 3


@pytest.mark.parametrize("search", ["gp", "tpe"])
def test_trust_follows_how_a_source_orders_the_results(tmp_path, search):
    sources = [table(tmp_path / "right.json"), table(tmp_path / "wrong.json", lambda params: -bowl(params))]
    study = trimtab.Study(SPACE, search=search, seed=0, learn_from=sources)
    assert len({prior["trust"] for prior in study.priors}) == 1
    right, wrong = run(study, 20).priors
    assert right["trust"] > 0.9 > 0.05 > wrong["trust"]


def test_a_misleading_source_does_not_keep_the_search_from_the_best(tmp_path):
    assert mean_best(30, learn_from=table(tmp_path / "wrong.json", lambda params: -bowl(params))) < 0.002


def test_defaults_help_when_good_and_fade_when_bad():
    good, bad = {"x": 0.75, "y": 0.3, "z": 0.65}, {"x": 0.1, "y": 0.9, "z": 0.1}
    with_prior, without = [], []
    for seed in range(8):
        with_prior += points(run(trimtab.Study(SPACE, seed=seed, defaults=good), 8))
        control = trimtab.Study(SPACE, seed=seed)
        control.add(good)
        without += points(run(control, 8))
    assert statistics.mean(map(bowl, with_prior)) < 0.75 * statistics.mean(map(bowl, without))
    study = run(trimtab.Study(SPACE, seed=0, defaults=bad), 30)
    assert study.priors[0]["kind"] == "defaults"
    assert study.priors[0]["trust"] < 0.05
    assert study.best.value < 0.002
    assert trimtab.Study(SPACE, defaults={}).priors == []


def test_an_experiment_may_have_another_metric_goal_and_space(tmp_path):
    space = {"x": {"type": "float", "low": -1, "high": 2}, "y": UNIT, "unused": ["a", "b"]}
    old = trimtab.Study(space, {"score": "maximize"}, seed=0, dir=tmp_path / "old")
    run(old, 40, lambda params: -bowl(params))
    study = trimtab.Study(SPACE, seed=0, learn_from=tmp_path / "old")
    (prior,) = study.priors
    assert (prior["objective"], prior["trials"]) == ("maximize score", 40)
    notes = " ".join(prior["notes"])
    assert "'x' is outside" in notes
    assert "'z' is new" in notes
    assert "ignored: unused" in notes
    first = study.ask().params
    assert math.dist([first["x"], first["y"]], [0.8, 0.2]) < 0.1


def test_repeated_trials_count_once_by_their_comparable_value(tmp_path):
    old = trimtab.Study(SPACE, seed=0, repeat={"fold": [0, 1, 2]}, dir=tmp_path / "old")
    run(old, 90, lambda params: bowl(params) + 10 * params["fold"])
    study = trimtab.Study(SPACE, seed=0, learn_from=tmp_path / "old")
    assert study.priors[0]["trials"] <= len(old.trials)
    assert bowl(study.ask().params) < 0.02


@pytest.mark.parametrize("search", ["gp", "tpe", "random"])
def test_rules_hold_although_the_source_favours_breaking_them(tmp_path, search):
    study = trimtab.Study(SPACE, search=search, seed=0, rules="x + z <= 1", learn_from=table(tmp_path / "old.json"))
    waiting = [study.ask() for _ in range(6)]
    for trial in waiting:
        study.tell(trial, bowl(trial.params))
    assert all(params["x"] + params["z"] <= 1 for params in points(run(study, 20)))


@pytest.mark.parametrize("search", ["gp", "tpe", "cmaes"])
def test_a_study_continues_alike_when_its_source_is_gone(tmp_path, search):
    settings = {"search": search, "seed": 3, "learn_from": table(tmp_path / "old.json", count=300)}
    unbroken = run(trimtab.Study(SPACE, **settings), 14)
    run(trimtab.Study(SPACE, **settings, dir=tmp_path / "new"), 7).close()
    settings["learn_from"].unlink()
    assert points(run(trimtab.Study(SPACE, **settings, dir=tmp_path / "new"), 7)) == points(unbroken)


def test_many_suggestions_at_once_differ(tmp_path):
    study = run(trimtab.Study(SPACE, seed=0, learn_from=table(tmp_path / "old.json")), 8)
    assert len({json.dumps(study.ask().params) for _ in range(60)}) == 60


def test_every_kind_of_parameter_is_mapped(tmp_path):
    space = {
        "rate": {"type": "float", "low": 1e-4, "high": 1, "log": True},
        "width": [16, 32, 64],
        "kind": ["a", "b"],
        "depth": {"type": "int", "low": 1, "high": 4, "when": {"kind": "b"}},
        "mix": {"type": "shares", "names": ["p", "q"]},
    }
    wider = {**space, "rate": {"type": "float", "low": -1, "high": 3}, "width": [8, 24, 500], "kind": ["b", "c"]}
    loss = lambda params: abs(params["rate"] - 0.1) + params["mix"]["p"] + params["width"] / 100  # noqa: E731
    run(trimtab.Study(wider, seed=0, search="random", dir=tmp_path / "old"), 40, loss)
    study = run(trimtab.Study(space, seed=0, learn_from=tmp_path / "old"), 15, loss)
    assert study.priors[0]["trust"] > 0.7
    assert all(params["width"] in space["width"] and params["kind"] in space["kind"] for params in points(study))


def test_a_table_with_another_metric_needs_its_name_and_goal(tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text("x,acc\n" + "".join(f"{x / 10},{-abs(x - 8)}\n" for x in range(11)))
    with pytest.raises(ValueError, match="metric: NAME"):
        trimtab.Study({"x": UNIT}, learn_from=path)
    with pytest.raises(ValueError, match="which way 'acc' is better"):
        trimtab.Study({"x": UNIT}, learn_from={"path": path, "metric": "acc"})
    study = trimtab.Study({"x": UNIT}, learn_from={"path": path, "metric": "acc", "goal": "maximize"})
    assert study.ask().params["x"] == pytest.approx(0.8)


def test_an_optuna_database_keeps_its_own_direction(tmp_path):
    import optuna

    storage = f"sqlite:///{tmp_path}/old.db"
    old = optuna.create_study(storage=storage, direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    old.optimize(lambda trial: -abs(trial.suggest_float("x", 0, 1) - 0.8), n_trials=15)
    assert trimtab.Study({"x": UNIT}, learn_from=storage).ask().params["x"] == pytest.approx(0.8, abs=0.1)


def test_bad_sources_are_refused_and_leave_no_folder(tmp_path):
    trimtab.Study(SPACE, dir=tmp_path / "empty").close()
    run(trimtab.Study({"other": UNIT}, dir=tmp_path / "unrelated"), 2)
    shutil.copytree(tmp_path / "empty", tmp_path / "damaged")
    (tmp_path / "damaged/journal.sqlite").write_text("no database " * 500)
    for source, cause in [
        (tmp_path / "absent", "there is no such"),
        (tmp_path / "empty", "no finished trials"),
        (tmp_path / "unrelated", "none of the parameters"),
        (tmp_path / "damaged", "cannot learn from"),
        ({"path": "old", "gaol": "minimize"}, "goal"),
        ([f"old{number}" for number in range(9)], "9 sources"),
        (trimtab.Study(SPACE), "its dir"),
    ]:
        with pytest.raises(ValueError, match=cause):
            trimtab.Study(SPACE, learn_from=source, dir=tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_searcher_with_a_plan_warns(tmp_path):
    with pytest.warns(UserWarning, match="no effect"):
        trimtab.Study({"x": [0.1, 0.8]}, search="grid", learn_from=table(tmp_path / "old.json"))
