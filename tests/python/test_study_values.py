"""A study gives values with the types that they were given, and does not guess what was meant."""

import math

import numpy as np
import pytest

import trimtab
from trimtab._arguments import is_named_like_a_gain


def test_tuple_choice_and_other_types_outlast_a_restart(tmp_path):
    values = [(1, 2), [1, 2], ((1,), {"a": (math.inf,)}), 1, 1.0, True, math.inf, "Infinity", math.nan, 2**64 - 1]
    for _ in values:
        with trimtab.Study({"x": values}, search="grid", dir=tmp_path) as study:
            study.ask()
            study.tell(study.trials[-1], 1)
    with trimtab.Study({"x": values}, search="grid", dir=tmp_path) as study:
        assert repr([trial.params["x"] for trial in study.trials]) == repr(values)
        with pytest.raises(trimtab.SpaceExhausted):
            study.ask()
        assert repr([study.add({"x": value}).params["x"] for value in values]) == repr(values)


def test_a_space_in_nnis_form_keeps_tuples_and_digits():
    space = {"x": {"_type": "choice", "_value": [(1, 2)]}, "n": {"_type": "randint", "_value": [2**63 + 1, 2**63 + 2]}}
    assert trimtab.Study(space).ask().params == {"x": (1, 2), "n": 2**63 + 1}


@pytest.mark.parametrize("search", ["auto", "random", "tpe", "gp", "cmaes", "sobol"])
def test_huge_integers_bound_a_range(search):
    study = trimtab.Study({"seed": {"type": "int", "low": 0, "high": 2**64 - 1}}, search=search, seed=0)
    for _ in range(25):
        trial = study.ask()
        study.tell(trial, trial.params["seed"] / 2**64)
    seeds = {trial.params["seed"] for trial in study.trials}
    assert len(seeds) == 25
    assert all(type(seed) is int and 0 <= seed < 2**64 for seed in seeds)


def test_listed_huge_integers_keep_their_last_digits():
    points = [{"seed": 2**62 + last} for last in (1, 2)]
    space = {"seed": {"type": "int", "low": 0, "high": 2**63}}
    study = trimtab.Study(space, search={"name": "list", "points": [*points, points[0]]})
    assert [study.ask().params for _ in points] == points
    with pytest.raises(trimtab.SpaceExhausted):
        study.ask()


@pytest.mark.parametrize("pair", [(1e-5, 1e-1), (1, 8), (np.float32(0.5), np.int64(2)), (1e-5, 1, "log-uniform")])
def test_a_pair_is_refused_as_ambiguous(pair):
    with pytest.raises(ValueError, match=r"'lr' is ambiguous .* write \{'type': .* for a range, \["):
        trimtab.Study({"lr": pair})


@pytest.mark.parametrize("choice", [[1e-5, 1e-1], (1, 2, 4), (True, False), ("adam", "sgd"), (1, 2, "auto")])
def test_other_sequences_are_choices(choice):
    assert trimtab.Study({"x": choice}).ask().params["x"] in choice


def test_a_result_named_like_an_accuracy_needs_a_goal():
    study = trimtab.Study({"x": [1, 2]})
    trial = study.ask()
    study.report(trial, 1, {"val_acc": 0.9})
    for call in (lambda: study.tell(trial), lambda: study.add({"x": 1}, {"val_acc": 0.5})):
        with pytest.raises(ValueError, match=r"goal=\{'val_acc': 'maximize'\}"):
            call()
    study.report(trial, 2, 0.3)
    assert study.tell(trial, {"val_acc": 0.95}).value == 0.3


def test_names_of_gains():
    gains = ["acc", "val_accuracy", "eval/episodeReward", "F1", "mAP50", "top5", "acc1", "val.roc_auc", "mIoU", "R2"]
    others = ["loss", "value", "reward_loss", "neg_accuracy", "top1_error", "accumulated", "mape", "rmse", "latency"]
    assert [name for name in gains + others if is_named_like_a_gain(name)] == gains
