import pytest
from sweeps import STOPPING, close_to, curve, printed, run_cases, steps

# The ways to train, by the name that they give the validation score.
WAYS = {
    "val.rmse": [
        *("xgboost_train", "xgboost_save_best", "xgboost_continued"),
        *("lightgbm_train", "lightgbm_by_params", "lightgbm_continued", "lightgbm_own_loop"),
    ],
    "validation_0.rmse": ["xgboost_sklearn"],
    "test.rmse": ["xgboost_cv"],
    "valid_0.rmse": ["lightgbm_sklearn"],
    "valid.rmse": ["lightgbm_cv"],
}
LIBRARIES = ["xgboost", "lightgbm"]


def run(project, cases, metric="val.rmse", **config):
    return run_cases(project, "with_boosting", metric, cases, **config)


@pytest.mark.parametrize("metric", WAYS)
def test_boosting_early_stop(project, metric):
    """Early stopping ends the training, or runs out of rounds, or is not used."""
    cases = [
        {"way": way, "lr": 0.2, "patience": patience}
        for way in WAYS[metric]
        for patience in (3, 100, None)
        if (way, patience) != ("lightgbm_own_loop", 100)
    ]
    for trial, case in zip(run(project, cases, metric), cases, strict=True):
        assert trial["value"] == close_to(*printed(project, trial, "scored")), case
        reported = steps(project, trial, metric)
        if case["patience"]:
            assert reported.pop() < reported[-1], case
        assert reported == list(range(1, len(reported) + 1)), case
        assert (len(reported) == 30) == (case["patience"] != 3), case


@pytest.mark.parametrize("library", LIBRARIES)
def test_boosting_folds(project, library):
    case = {"way": f"{library}_train", "folds": [0.5, 0.8, 0.3], "patience": 3, "returns": True}
    cases = [{**case, "lr": lr, "reuses": reuses} for lr in (0.2, 0.01) for reuses in (False, True)]
    trials = run(project, cases, scheduler=STOPPING)
    assert [trial["state"] for trial in trials] == ["succeeded", "succeeded", "stopped", "stopped"]
    for good in trials[:2]:
        assert good["value"] == close_to(*printed(project, good, "scored"))
    for bad in trials[2:]:
        assert printed(project, bad, "trained") == [2, 1, 1]
        assert (2, bad["value"]) == curve(project, bad, "val.rmse")[1]


def test_the_mean_of_folds_is_that_of_their_kept_models(project):
    """The slope of 0.1 makes a fold's first round its best."""
    cases = [
        {"way": f"{library}_train", "lr": 0.2, "patience": 3, "folds": folds, "reuses": reuses}
        for library in LIBRARIES
        for reuses in (False, True)
        for folds in ([0.5, 1.0, 0.3], [0.1, 0.5, 0.1])
    ]
    for trial, case in zip(run(project, cases, objective={"passes": "mean"}), cases, strict=True):
        assert trial["value"] == close_to(*printed(project, trial, "scored")), case


@pytest.mark.parametrize(("way", "metric"), [("xgboost_cv", "test.rmse"), ("lightgbm_cv", "valid.rmse")])
def test_a_stopped_cross_validation_returns(project, way, metric):
    _, bad = run(project, [{"way": way, "lr": lr} for lr in (0.2, 0.001)], metric, scheduler=STOPPING)
    assert (bad["state"], printed(project, bad, "trained")) == ("stopped", [2])
    assert bad["value"] == close_to(*printed(project, bad, "scored"))
