"""How many fits does racing the folds save, and at what regret? Five-fold boosting on scikit-learn's data sets.

python bench/raced_folds.py [--data diabetes breast_cancer] [--trials 40] [--seeds 10]

Both tuners get the same number of trials. Regret is that of the winner's five-fold loss: 0 at the lowest that any
sweep found, and 1 at the median of random points.
"""

from __future__ import annotations

import argparse
import os
import statistics
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")

from sklearn import datasets, ensemble, metrics, model_selection

import trimtab

FOLDS = 5
SPACE = {
    "learning_rate": {"type": "float", "low": 0.01, "high": 1, "log": True},
    "max_iter": {"type": "int", "low": 10, "high": 100, "log": True},
    "max_leaf_nodes": {"type": "int", "low": 2, "high": 32, "log": True},
    "min_samples_leaf": {"type": "int", "low": 2, "high": 100, "log": True},
    "l2_regularization": {"type": "float", "low": 1e-3, "high": 100, "log": True},
    "max_features": {"type": "float", "low": 0.1, "high": 1},
}


class Task:
    """Gives one fold's loss, and counts the fits."""

    def __init__(self, name: str) -> None:
        self.features, self.labels = getattr(datasets, f"load_{name}")(return_X_y=True)
        self.is_regression = name == "diabetes"
        self.folds = list(model_selection.KFold(FOLDS, shuffle=True, random_state=0).split(self.features))
        self.fits = 0

    def loss(self, fold: int, **params: Any) -> float:
        self.fits += 1
        train, test = self.folds[fold]
        kind = ensemble.HistGradientBoostingRegressor if self.is_regression else ensemble.HistGradientBoostingClassifier
        model = kind(random_state=0, max_bins=32, **params).fit(self.features[train], self.labels[train])
        if self.is_regression:
            return float(metrics.mean_squared_error(self.labels[test], model.predict(self.features[test])))
        return float(metrics.log_loss(self.labels[test], model.predict_proba(self.features[test])))

    def sweep(self, trials: int, seed: int, races: bool, search: str = "auto") -> list[float]:
        """The five-fold losses of the trials that have one, best first."""
        repeat = {"fold": FOLDS} if races else None
        study = trimtab.Study(SPACE, search=search, seed=seed, repeat=repeat, limits={"trials": trials})
        while True:
            try:
                run = study.ask()
            except trimtab.LimitReached:
                return sorted(one.value for one in study.trials if one.state == "succeeded" and one.value is not None)
            losses = [self.loss(**run.params)] if races else [self.loss(fold, **run.params) for fold in range(FOLDS)]
            study.tell(run, statistics.fmean(losses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", nargs="+", default=["diabetes", "breast_cancer"])
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    print("| Data | Folds | Fits | Regret (standard error) |\n|---|---|---|---|")
    for name in options.data:
        task = Task(name)
        median = statistics.median(task.sweep(options.trials, 0, races=False, search="random"))
        results = {}
        for label in ("all", "raced"):
            task.fits = 0
            winners = [task.sweep(options.trials, seed, label == "raced")[0] for seed in range(options.seeds)]
            results[label] = (task.fits / options.seeds, winners)
        lowest = min(min(winners) for _, winners in results.values())
        for label, (fits, winners) in results.items():
            regrets = [(loss - lowest) / (median - lowest) for loss in winners]
            error = statistics.stdev(regrets) / len(regrets) ** 0.5
            print(f"| {name} | {label} | {fits:.0f} | {statistics.fmean(regrets):.3f} ({error:.3f}) |", flush=True)


if __name__ == "__main__":
    main()
