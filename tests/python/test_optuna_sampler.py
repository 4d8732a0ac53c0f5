import gc
import pickle
import warnings

import optuna
import pytest

import trimtab.optuna

optuna.logging.set_verbosity(optuna.logging.ERROR)
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module", autouse=True)
def no_garbage_of_other_tests():
    """A file that another test left open would warn whenever it is collected, and here that is an error."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)
        gc.collect()


def study_with(search="auto", **settings):
    return optuna.create_study(sampler=trimtab.optuna.Sampler(search, seed=0), **settings)


def bowl(trial):
    return (trial.suggest_float("x", -5, 5) - 1) ** 2 + (trial.suggest_float("y [m]", -5, 5) + 2) ** 2


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_finds_the_optimum(direction, sign):
    study = study_with(direction=direction)
    study.optimize(lambda trial: sign * bowl(trial), n_trials=30)
    assert abs(study.best_value) < 0.02


def test_every_kind_of_distribution():
    def objective(trial):
        assert type(trial.suggest_float("whole", 0, 10, step=2)) is float
        assert trial.suggest_int("stepped", 1, 10, step=3) in (1, 4, 7, 10)
        assert trial.suggest_categorical("mixed", [None, True, "#0", 2.5]) in (None, True, "#0", 2.5)
        assert trial.suggest_float("single", 2, 2) == 2
        width = trial.suggest_int("width", 1, 1024, log=True) + trial.suggest_categorical("batch", [64, 16, 32])
        return trial.suggest_float("rate", 1e-6, 1, log=True) + trial.suggest_float("drop", 0, 0.5, step=0.1) + width

    study = study_with()
    study.optimize(objective, n_trials=30)
    assert study.best_params["batch"] == 16


def test_branches_are_searched_jointly():
    def objective(trial):
        if trial.suggest_categorical("model", ["flat", "bowl"]) == "flat":
            return 40 + trial.suggest_float("z", 0, 1)
        return bowl(trial)

    study = study_with()
    study.optimize(objective, n_trials=50)
    assert set(study.sampler.infer_relative_search_space(study, study.trials[-1])) == {"model", "x", "y [m]", "z"}
    assert study.best_value < 0.1


def test_ranges_that_depend_on_other_parameters():
    def objective(trial):
        layers = trial.suggest_int("layers", 1, 3)
        low = trial.suggest_float("low", 0, 1)
        return trial.suggest_float("high", low, 2) + sum(trial.suggest_int(f"units{i}", 1, 9) for i in range(layers))

    study = study_with()
    study.optimize(objective, n_trials=40)
    assert all(trial.params["low"] <= trial.params["high"] for trial in study.trials)
    assert study.best_value < 3


def test_a_small_space_is_covered_before_it_repeats():
    study = study_with("tpe")
    study.optimize(lambda trial: trial.suggest_int("a", 1, 3) + trial.suggest_int("b", 1, 4), n_trials=15, n_jobs=1)
    assert len({str(trial.params) for trial in study.trials[:12]}) == 12
    assert len(study.trials) == 15


def test_failed_pruned_enqueued_and_parallel_trials():
    def objective(trial):
        value = bowl(trial)
        if trial.params["x"] < -3:
            raise MemoryError
        for step in range(4):
            trial.report(value + 1 / (step + 1), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    study = study_with(pruner=optuna.pruners.HyperbandPruner(max_resource=4))
    study.optimize(objective, n_trials=10, catch=[MemoryError])
    study.enqueue_trial({"x": 4.0})
    study.optimize(objective, n_trials=50, catch=[MemoryError], n_jobs=3)
    assert 4.0 in [trial.params["x"] for trial in study.trials]
    assert study.best_value < 2


def test_constraints_and_several_objectives():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        trial.set_constraint("least x", 0.6 - x)
        return x + y, x - y

    study = study_with(directions=["minimize", "maximize"])
    study.optimize(objective, n_trials=40)
    late = [trial.params for trial in study.trials[20:]]
    assert sum(params["x"] > 0.55 and params["y"] < 0.2 for params in late) >= 14


def test_a_pickled_study_goes_on_as_before():
    study = study_with()
    study.optimize(bowl, n_trials=12)
    copy = pickle.loads(pickle.dumps(study))
    for each in (study, copy):
        each.optimize(bowl, n_trials=3)
    assert [trial.params for trial in copy.trials] == [trial.params for trial in study.trials]


@pytest.mark.parametrize(("search", "message"), [("tpee", "tpe"), ({"name": "list", "points": []}, "enqueue_trial")])
def test_an_unusable_searcher_is_refused_at_once(search, message):
    with pytest.raises(ValueError, match=message):
        trimtab.optuna.Sampler(search)
