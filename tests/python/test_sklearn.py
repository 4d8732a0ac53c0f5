"""trimtab.sklearn.SearchCV, against scikit-learn's own cross-validation."""

import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy
import optuna
import pandas
import pytest
import sklearn
from scipy import sparse, stats
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_classification, make_regression
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_squared_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, cross_val_score, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from trimtab.sklearn import SearchCV

X, Y = make_classification(120, 8, n_informative=5, flip_y=0.1, random_state=0)
ROWS, TARGETS = make_regression(60, 20, noise=60, random_state=0)
ALPHAS = {"alpha": stats.loguniform(1e-2, 1e4)}
PACKAGES = str(Path(__file__).parents[2] / "python")


class Formula(BaseEstimator):
    """Its score is known for each `x` and fold. The rows hold their own numbers, and the first fold is the easiest."""

    def __init__(self, x=0.9, other=None, fails_above=None):
        self.x = x
        self.other = other
        self.fails_above = fails_above

    def fit(self, rows, y=None):
        if self.fails_above is not None and self.x > self.fails_above:
            raise RuntimeError("x is too large")
        self.is_fitted_ = True
        return self

    def score(self, rows, y=None):
        return (10 if rows[0, 0] == 0 else 0) - abs(self.x - 0.3) + 0.01 * numpy.sin(rows[0, 0] + 50 * self.x)


NUMBERED = numpy.arange(10.0)[:, None]
UNIT = {"x": stats.uniform(0, 1)}


def by_hand(search, rows, targets, **options):
    best = clone(search.estimator).set_params(**clone(search.best_params_, safe=False))
    return cross_val_score(best, rows, targets, cv=search.cv, **options).mean()


def run_alone(script, folder):
    subprocess.run([sys.executable, "-c", script], env={**os.environ, "PYTHONPATH": PACKAGES}, cwd=folder, check=True)


CHECKS = """
import sys, trimtab
assert "sklearn" not in sys.modules
from sklearn import linear_model, tree
from sklearn.utils.estimator_checks import check_estimator

check_estimator(trimtab.sklearn.SearchCV(linear_model.Ridge(), {"alpha": [0.1, 0.5]}, cv=2, random_state=0))
classifier = tree.DecisionTreeClassifier(random_state=0)
check_estimator(trimtab.sklearn.SearchCV(classifier, {"max_depth": [5, 9]}, cv=2, trials=2, random_state=0))
"""


def test_a_plain_import_loads_it_on_demand_and_it_passes_check_estimator(tmp_path):
    run_alone(CHECKS, tmp_path)  # here the checks would import tests/torch as torch, which misleads later tests


def test_the_best_score_is_that_of_cross_validation_by_hand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    space = {"C": stats.loguniform(1e-2, 1e2), "gamma": {"type": "float", "low": 1e-3, "high": 10, "log": True}}
    search = SearchCV(SVC(), space, cv=5, trials=15, random_state=0).fit(X, Y)

    assert search.best_score_ == by_hand(search, X, Y)
    assert search.cv_results_["params"][0] == {"C": 1.0, "gamma": "scale"}
    assert search.cv_results_["mean_test_score"][0] == cross_val_score(SVC(), X, Y).mean()
    assert len(search.trials_) == 15
    assert search.n_fits_ == search.cv_results_["n_splits_fitted"].sum() < 75
    assert {"gain", "cost"} <= {finding["kind"] for finding in search.verdict_}
    assert (search.decision_function(X) == SVC(**search.best_params_).fit(X, Y).decision_function(X)).all()
    assert not hasattr(search, "transform")
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()
    assert clone(search).fit(X, Y).cv_results_["params"] == search.cv_results_["params"]
    assert not list(tmp_path.iterdir())


def test_a_trial_that_skipped_the_hard_folds_does_not_outrank_the_winner():
    search = SearchCV(Formula(), UNIT, trials=20, random_state=0).fit(NUMBERED)
    table = pandas.DataFrame(search.cv_results_)
    skipped = table[table.n_splits_fitted < 5]
    folds = skipped.filter(regex=r"split\d_test_score")

    assert len(skipped) > 5
    assert (folds.mean(axis=1) > search.best_score_).all()
    assert (folds.notna().sum(axis=1) == skipped.n_splits_fitted).all()
    assert (skipped.mean_test_score < search.best_score_).all()
    assert (skipped.rank_test_score > 1).all()
    assert numpy.argmax(search.cv_results_["mean_test_score"]) == search.best_index_
    for index, row in skipped.iterrows():
        assert row.mean_test_score == pytest.approx(cross_val_score(Formula(row.param_x), NUMBERED).mean(), abs=0.03)
        assert "skipped" in search.trials_[index].reason


def test_on_a_small_grid_a_setting_that_starts_badly_wins_as_in_a_grid_search():
    rows, labels = load_wine(return_X_y=True)
    tree, grid = DecisionTreeClassifier(random_state=0), {"max_features": [0.5, 0.75, 1.0], "min_samples_leaf": [1, 2]}
    ours = SearchCV(tree, grid, random_state=0).fit(rows, labels)
    theirs = GridSearchCV(tree, grid).fit(rows, labels)

    assert set(ours.cv_results_["n_splits_fitted"]) == {5}
    assert (ours.best_params_, ours.best_score_) == (theirs.best_params_, pytest.approx(theirs.best_score_))


def test_a_callable_refit_gets_the_table_of_a_grid_search():
    def strongest_near_best(results):
        is_near = results["mean_test_r2"] >= results["mean_test_r2"].max() - 0.1
        return int(numpy.argmax(numpy.where(is_near, results["param_alpha"], 0)))

    grid = {"alpha": numpy.logspace(-1, 3, 9), "solver": ["svd"]}
    options = {"scoring": ["r2", "neg_max_error"], "refit": strongest_near_best, "return_train_score": True}
    ours = SearchCV(Ridge(), grid, search="grid", defaults=False, **options).fit(ROWS, TARGETS)
    theirs = GridSearchCV(Ridge(), grid, **options).fit(ROWS, TARGETS)

    assert ours.best_params_ == theirs.best_params_
    assert not hasattr(ours, "best_score_")
    tables = [pandas.DataFrame(each.cv_results_) for each in (ours, theirs)]
    assert set(tables[0]) - set(tables[1]) == {"n_splits_fitted"}
    columns = [name for name in tables[1] if "time" not in name]
    pandas.testing.assert_frame_equal(tables[0][columns], tables[1][columns])


def two_scores(estimator, rows, targets):
    return {"r2": estimator.score(rows, targets), "small": -numpy.abs(estimator.coef_).sum()}


def test_several_scorers_are_tuned_for_the_one_that_refit_names():
    search = SearchCV(Ridge(), ALPHAS, trials=10, scoring=two_scores, refit="small", random_state=0).fit(ROWS, TARGETS)
    assert search.best_params_["alpha"] > 1e3
    scores = cross_validate(search.best_estimator_, ROWS, TARGETS, scoring=two_scores)
    assert search.best_score_ == scores["test_small"].mean()
    assert search.cv_results_["mean_test_r2"][search.best_index_] == scores["test_r2"].mean()
    assert search.score(ROWS, TARGETS) == two_scores(search.best_estimator_, ROWS, TARGETS)["small"]

    without = SearchCV(Ridge(), ALPHAS, trials=2, scoring=["r2", "neg_max_error"], refit=False).fit(ROWS, TARGETS)
    assert "rank_test_neg_max_error" in without.cv_results_
    assert not hasattr(without, "best_params_")
    for scoring in (two_scores, ["r2", "neg_max_error"]):
        with pytest.raises(ValueError, match="refit must be set to a scorer key"):
            SearchCV(Ridge(), ALPHAS, scoring=scoring).fit(ROWS, TARGETS)


def test_a_list_of_dicts_chooses_among_estimators_and_leaves_them_unfitted():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", SVC())])
    linear, tree = LogisticRegression(), DecisionTreeClassifier(random_state=0)
    space = [
        {"model": [linear], "model__C": stats.loguniform(1e-3, 1e-1), "scale": ["passthrough", PCA(3)]},
        {"model": [tree], "model__max_depth": stats.randint(1, 6), "model__class_weight": [None, {0: 1, 1: 3}]},
        {"model": [SVC()], "model__C": [2, 4], "model__kernel": ("rbf", "poly")},
    ]
    space[2]["model__degree"] = {"type": "int", "low": 2, "high": 3, "when": "model__kernel == 'poly' and model__C > 0"}
    search = SearchCV(pipeline, space, cv=3, trials=25, search="random", random_state=0).fit(X, Y)

    own, *tried = search.cv_results_["params"]
    assert (type(own["model"]), own["model__C"]) == (SVC, 1.0)
    assert {type(params["model"]) for params in tried} == {LogisticRegression, DecisionTreeClassifier, SVC}
    for params in tried:
        [grid] = [grid for grid in space if grid["model"][0] is params["model"]]
        assert set(grid) - set(params) == ({"model__degree"} if params.get("model__kernel") == "rbf" else set())
        assert set(params) <= set(grid)
        assert params["model"] is not linear or params["model__C"] <= 0.1
    lacks_depth = ["model__max_depth" not in params for params in (own, *tried)]
    assert list(search.cv_results_["param_model__max_depth"].mask) == lacks_depth
    assert search.best_score_ == by_hand(search, X, Y)
    assert not hasattr(linear, "coef_")


def test_options_that_print_alike_stay_apart_and_keep_their_types():
    options = [lambda: 1, lambda: 2, "(1, 2)", (1, 2), [1, 2], 1, 1.0, True, "1", None, numpy.float32(0.1), 2**70]
    options += [
        numpy.zeros(2000),
        numpy.zeros(2000),
        FunctionTransformer(lambda x: x),
        FunctionTransformer(lambda x: 1),
    ]
    search = SearchCV(Formula(), {"other": options}, cv=2, search="grid", defaults=False).fit(NUMBERED)
    assert [id(params["other"]) for params in search.cv_results_["params"]] == list(map(id, options))
    assert all(cell is option for cell, option in zip(search.cv_results_["param_other"].data, options, strict=True))


def test_a_parameter_may_be_named_fold():
    class Folded(Formula):
        def __init__(self, fold=0.9):
            super().__init__(x=fold)
            self.fold = fold

    assert SearchCV(Folded(), {"fold": [0.3]}).fit(NUMBERED).cv_results_["params"] == [{"fold": 0.9}, {"fold": 0.3}]


def test_when_can_name_an_object():
    scaler = StandardScaler()
    space = {"other": [scaler, PCA()], "x": {"type": "float", "low": 0, "high": 1, "when": {"other": scaler}}}
    search = SearchCV(Formula(), space, cv=2, trials=6, defaults=False, random_state=0).fit(NUMBERED)
    assert {(params["other"] is scaler, "x" in params) for params in search.cv_results_["params"]} == {
        (True, True),
        (False, False),
    }


class PowersOfTwo:
    def rvs(self, random_state):
        return 2 ** int(random_state.randint(1, 4))


@pytest.mark.parametrize(
    ("given", "kind", "low", "median", "high"),
    [
        (stats.uniform(2, 3), float, 2, 3.5, 5),
        (stats.uniform(loc=-1, scale=1), float, -1, -0.5, 0),
        (stats.loguniform(1e-4, 1), float, 1e-4, 1e-2, 1),
        (stats.randint(1, 4), int, 1, 2, 3),
        (stats.norm(100, 1), float, 90, 100, 110),
        (stats.expon(scale=100), float, 0.1, 8, 700),
        (stats.beta(5, 5), float, 0.1, 0.5, 0.9),
        (stats.poisson(20), int, 8, 20, 35),
        (stats.Uniform(a=2, b=4), float, 2, 3, 4),
        (stats.rv_discrete(values=([1, 10, 100], [0.2, 0.5, 0.3])), numpy.integer, 1, 10, 100),
        (PowersOfTwo(), int, 2, 4, 8),
        (range(1000, 0, -2), int, 2, 500, 1000),
        (optuna.distributions.IntDistribution(10, 1000, log=True), int, 10, 100, 1000),
        ({"_type": "uniform", "_value": [2, 4]}, float, 2, 3, 4),
    ],
)
def test_a_distribution_is_searched_over_its_range_and_on_its_scale(given, kind, low, median, high):
    options = {"cv": [([0], [1])], "trials": 31, "search": "sobol", "defaults": False, "random_state": 0}
    values = [
        params["x"] for params in SearchCV(Formula(), {"x": given}, **options).fit(NUMBERED).cv_results_["params"]
    ]
    assert all(isinstance(value, kind) and low <= value <= high for value in values)
    assert numpy.median(values) == pytest.approx(median, rel=0.4)


def test_groups_and_weights_reach_the_splitter_the_estimator_and_the_scorer():
    groups, weights = numpy.arange(60) % 7, numpy.linspace(0.1, 3, 60)
    options = {"cv": GroupKFold(3), "trials": 4, "random_state": 0}
    plain = SearchCV(Ridge(), ALPHAS, **options).fit(ROWS, TARGETS, groups=groups, sample_weight=weights)
    grid = {"alpha": [plain.best_params_["alpha"]]}
    theirs = GridSearchCV(Ridge(), grid, cv=GroupKFold(3)).fit(ROWS, TARGETS, groups=groups, sample_weight=weights)
    assert plain.best_score_ == theirs.best_score_
    assert (plain.best_estimator_.coef_ == theirs.best_estimator_.coef_).all()

    with sklearn.config_context(enable_metadata_routing=True):
        scorer = make_scorer(mean_squared_error, greater_is_better=False).set_score_request(sample_weight="judged")
        routed = SearchCV(Ridge().set_fit_request(sample_weight="fitted"), ALPHAS, scoring=scorer, **options)
        params = {"groups": groups, "fitted": weights, "judged": weights[::-1]}
        routed.fit(ROWS, TARGETS, **params)
        assert routed.best_score_ == by_hand(routed, ROWS, TARGETS, scoring=scorer, params=params)


@pytest.mark.parametrize(
    ("estimator", "rows"),
    [
        (SVC(kernel="precomputed"), X @ X.T),
        (SVC(), sparse.coo_matrix(X)),
        (SVC(), pandas.DataFrame(X, columns=list("abcdefgh"), index=range(240, 0, -2))),
    ],
    ids=["precomputed", "sparse", "pandas"],
)
def test_it_takes_any_kind_of_input_also_when_nested(estimator, rows):
    search = SearchCV(estimator, {"C": stats.loguniform(0.01, 1)}, cv=3, trials=3, random_state=0)
    assert cross_val_score(search, rows, Y, cv=2, error_score="raise").min() > 0.6
    assert search.fit(rows, Y).best_score_ == by_hand(search, rows, Y)
    assert list(getattr(search, "feature_names_in_", [])) == list(getattr(rows, "columns", []))


def test_it_needs_no_targets_and_takes_more_splits_than_runs():
    clusters = SearchCV(KMeans(2, random_state=0), {"n_clusters": [2, 5]}, cv=2).fit(X)
    assert clusters.transform(X).shape == (120, 5)
    search = SearchCV(Formula(), UNIT, cv=LeaveOneOut(), trials=3, random_state=0).fit(X)
    assert search.best_score_ == pytest.approx(by_hand(search, X, None))


def test_failed_fits_follow_error_score():
    failing = Formula(x=0.1, fails_above=0.4)
    with pytest.warns(FitFailedWarning, match="(?s)fits failed out of.*x is too large"):
        search = SearchCV(failing, UNIT, trials=8, random_state=0).fit(NUMBERED)
    table = pandas.DataFrame(search.cv_results_)
    failed = table[table.param_x > 0.4]
    assert failed.mean_test_score.isna().all()
    assert (failed.rank_test_score == len(table) - len(failed) + 1).all()
    assert search.trials_[failed.index[0]].reason.endswith("RuntimeError: x is too large")

    with pytest.warns(FitFailedWarning):
        numeric = SearchCV(failing, {"x": [0.2, 0.5]}, error_score=-7).fit(NUMBERED)
    assert numeric.cv_results_["split0_test_score"][numeric.cv_results_["param_x"] == 0.5] == -7
    with pytest.raises(RuntimeError, match="x is too large"):
        SearchCV(failing, {"x": [0.5]}, error_score="raise").fit(NUMBERED)
    with pytest.raises(ValueError, match=r"(?s)All the 3 fits failed.*x is too large"):
        SearchCV(Formula(fails_above=-1), UNIT, trials=3).fit(NUMBERED)


def test_own_settings_that_fail_or_break_a_rule_do_not_disturb_the_search():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        search = SearchCV(Formula(fails_above=0.5), {"x": [0.1, 0.3]}, error_score="raise").fit(NUMBERED)
    assert search.best_params_ == {"x": 0.3}
    ruled = SearchCV(Formula(x=0.3), UNIT, trials=3, rules="x > 0.5").fit(NUMBERED)
    assert ruled.cv_results_["param_x"].min() > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"y": [1, 2]}}, "Invalid parameter 'y'"),
        ({"space": {"x": []}}, "x"),
        ({"space": [["x"]]}, "space must be a dict"),
        ({"space": {"x": (1e-3, 1.0, "log-uniform")}}, "ambiguous"),
        ({"space": {"x": stats.loguniform(0, 1)}}, "distribution of 'x' has no values"),
        ({"space": {"x": {"type": "float", "low": 0, "high": 1, "log": True}}}, "above 0"),
        ({"trials": 0}, "'trials' parameter"),
        ({"trials": None}, "needs another end"),
        ({"search": "tpee"}, "tpe"),
        ({"cv": iter([])}, "no splits"),
    ],
)
def test_a_mistake_is_refused_before_any_fit(options, message):
    with pytest.raises(ValueError, match=message):
        SearchCV(Formula(x="unfit", fails_above=0), **{"space": UNIT, **options}).fit(NUMBERED)


def test_dir_continues_an_interrupted_search_and_never_mixes_two(tmp_path, monkeypatch):
    fitted, plain_fit = [], Formula.fit

    def counted_fit(self, rows, y=None):
        fitted.append(self.x)
        if len(fitted) == 13:
            raise KeyboardInterrupt
        return plain_fit(self, rows)

    options = {"trials": 8, "random_state": 0, "refit": False}
    whole = SearchCV(Formula(), UNIT, **options).fit(NUMBERED)
    monkeypatch.setattr(Formula, "fit", counted_fit)
    search = SearchCV(Formula(), UNIT, dir=tmp_path, **options)
    with pytest.raises(KeyboardInterrupt):
        search.fit(NUMBERED)
    search.fit(NUMBERED)

    assert len(fitted) == whole.n_fits_ + 1
    assert search.cv_results_["params"] == whole.cv_results_["params"]
    assert list(search.cv_results_["mean_test_score"]) == list(whole.cv_results_["mean_test_score"])
    assert clone(search).set_params(trials=9).fit(NUMBERED).dir_ == search.dir_
    others = [
        clone(search).fit(NUMBERED + 1),
        clone(search).set_params(estimator__other=1).fit(NUMBERED),
        clone(search).set_params(cv=KFold(5, shuffle=True, random_state=0)).fit(NUMBERED),
        clone(search).set_params(scoring=lambda estimator, rows: estimator.x).fit(NUMBERED),
    ]
    assert len({each.dir_ for each in (search, *others)}) == 5


SHARING = """
import os, numpy, trimtab
from sklearn.base import BaseEstimator

class Rows:
    '''Gives, in place of a fold, where the whole array lives in the process that asks.'''
    def __init__(self):
        self.array = numpy.ones((1000, 500))
        self.shape = self.array.shape
    def __len__(self):
        return len(self.array)
    def __getitem__(self, _):
        file = getattr(self.array, "filename", None)
        place = os.stat(file).st_ctime_ns % 10**12 if file else self.array.ctypes.data
        return numpy.array([place, os.getpid()])

class Probe(BaseEstimator):
    def __init__(self, x=0):
        self.x = x
    def fit(self, rows):
        return self

def scores(probe, rows):
    return {"x": probe.x, "place": rows[0], "pid": rows[1]}

def search(n_jobs):
    space = {"x": {"type": "float", "low": 0, "high": 1}}
    made = trimtab.sklearn.SearchCV(Probe(), space, trials=8, scoring=scores, refit=False, random_state=0)
    results = made.set_params(n_jobs=n_jobs).fit(rows).cv_results_
    seen = lambda name: {value for fold in range(5) for value in results[f"split{fold}_test_{name}"] if value == value}
    return seen("place"), seen("pid"), results["params"]

rows = Rows()
assert search(None)[:2] == ({rows.array.ctypes.data}, {os.getpid()})
places, pids, params = search(2)
assert len(places) == 1 and os.getpid() not in pids, (places, pids)
assert search(2)[2] == params
"""


def test_all_fits_share_one_copy_of_a_large_array_and_workers_keep_the_search_repeatable(tmp_path):
    run_alone(SHARING, tmp_path)
    assert not list(tmp_path.iterdir())
