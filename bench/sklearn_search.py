"""Does SearchCV, with half the fits, match the held-out scores of scikit-learn's and Optuna's searches?

python bench/sklearn_search.py [--tasks svc svr tree] [--seeds 10] [--trials 50]

It needs optuna-integration. Each seed draws its own training rows and five folds, which all searches share. The peers
try `--trials` settings, and SearchCV gets half of the fits that those take on all folds. A difference is from the best
peer's mean, with the standard error of the seeds' paired differences.
"""

from __future__ import annotations

import argparse
import dataclasses
import os
import statistics
import time
import warnings
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")

import optuna
from optuna_integration import OptunaSearchCV
from scipy import stats
from sklearn import datasets, model_selection, svm, tree
from sklearn.experimental import enable_halving_search_cv  # noqa: F401

from trimtab.sklearn import SearchCV

FOLDS = 5


@dataclasses.dataclass
class Task:
    estimator: Any
    ranges: dict[str, tuple[float, float]]  # floats are on a log scale, and whole numbers on a linear one
    data: tuple[Any, Any]
    training_rows: int

    def space(self, whole: Any, logarithmic: Any) -> dict[str, Any]:
        return {name: (whole if isinstance(ends[0], int) else logarithmic)(*ends) for name, ends in self.ranges.items()}


def tasks() -> dict[str, Task]:
    rows, labels = datasets.load_digits(return_X_y=True)
    return {
        "svc": Task(svm.SVC(), {"C": (1e-2, 1e3), "gamma": (1e-4, 1e1)}, (rows / 16, labels), 400),
        "svr": Task(
            svm.SVR(),
            {"C": (1e-1, 1e3), "gamma": (1e-3, 1e1), "epsilon": (1e-2, 1e1)},
            datasets.make_friedman1(5000, noise=1, random_state=0),
            300,
        ),
        "tree": Task(
            tree.DecisionTreeRegressor(random_state=0),
            {"max_depth": (1, 20), "min_samples_leaf": (1, 60), "max_features": (0.1, 1.0), "ccp_alpha": (1e-4, 1.0)},
            datasets.make_friedman1(6000, noise=3, random_state=0),
            1000,
        ),
    }


def searches(task: Task, trials: int, seed: int) -> dict[str, Any]:
    common = {"cv": model_selection.KFold(FOLDS, shuffle=True, random_state=seed), "random_state": seed}
    space = task.space(lambda low, high: stats.randint(low, high + 1), stats.loguniform)
    kinds = optuna.distributions
    optunas = task.space(kinds.IntDistribution, lambda low, high: kinds.FloatDistribution(low, high, log=True))
    return {
        "RandomizedSearchCV": model_selection.RandomizedSearchCV(task.estimator, space, n_iter=trials, **common),
        "HalvingRandomSearchCV": model_selection.HalvingRandomSearchCV(
            task.estimator, space, n_candidates=trials, min_resources="exhaust", return_train_score=False, **common
        ),
        "OptunaSearchCV": OptunaSearchCV(task.estimator, optunas, n_trials=trials, **common),
        "SearchCV": SearchCV(task.estimator, space, trials=None, limits={"runs": trials * FOLDS // 2}, **common),
    }


def compare(name: str, task: Task, trials: int, seeds: int) -> None:
    figures: dict[str, list[tuple[float, float, float, float]]] = {}
    for seed in range(seeds):
        parts = model_selection.train_test_split(*task.data, train_size=task.training_rows, random_state=seed)
        rows, held_rows, targets, held_targets = parts
        for label, search in searches(task, trials, seed).items():
            began = time.process_time()
            search.fit(rows, targets)
            seconds = time.process_time() - began
            fits = getattr(search, "n_fits_", FOLDS * len(search.cv_results_["mean_test_score"]))
            held_out = search.best_estimator_.score(held_rows, held_targets)
            figures.setdefault(label, []).append((fits, seconds, search.best_score_, held_out))
    means = {label: [statistics.fmean(column) for column in zip(*each, strict=True)] for label, each in figures.items()}
    best = max((label for label in means if label != "SearchCV"), key=lambda label: means[label][-1])
    for label, (fits, seconds, validated, held_out) in means.items():
        gaps = [own[-1] - theirs[-1] for own, theirs in zip(figures[label], figures[best], strict=True)]
        gap = f"{statistics.fmean(gaps):+.4f} ± {statistics.stdev(gaps) / seeds**0.5:.4f}" if label != best else ""
        print(
            f"| {name} | {label} | {fits:.0f} | {seconds:.1f} | {validated:.4f} | {held_out:.4f} | {gap} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", nargs="+", default=["svc", "svr", "tree"], choices=["svc", "svr", "tree"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--trials", type=int, default=50)
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    warnings.filterwarnings("ignore", "`optuna.terminator`")
    print("| Task | Search | Fits | CPU seconds | Cross-validated | Held out | Difference |\n|" + "---|" * 7)
    for name in options.tasks:
        compare(name, tasks()[name], options.trials, options.seeds)


if __name__ == "__main__":
    main()
