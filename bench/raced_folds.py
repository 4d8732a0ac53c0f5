"""How many fits does racing the folds save, and at what regret? Five-fold boosting on scikit-learn's data sets.

python bench/raced_folds.py [--data diabetes breast_cancer] [--trials 40] [--seeds 10]

Each sweep gets the same number of trials. Regret is that of the winner's five-fold loss: 0 at the lowest that any sweep
found, and 1 at the median of random points. A search soon takes another path once one result differs, so the last row
races the very points that the sweep with all folds tried.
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
        self.known: dict[str, float] = {}

    def loss(self, fold: int, **params: Any) -> float:
        self.fits += 1
        key = repr((fold, sorted(params.items())))
        if key not in self.known:
            self.known[key] = self.fit(fold, params)
        return self.known[key]

    def fit(self, fold: int, params: dict[str, Any]) -> float:
        train, test = self.folds[fold]
        kind = ensemble.HistGradientBoostingRegressor if self.is_regression else ensemble.HistGradientBoostingClassifier
        model = kind(random_state=0, max_bins=32, **params).fit(self.features[train], self.labels[train])
        if self.is_regression:
            return float(metrics.mean_squared_error(self.labels[test], model.predict(self.features[test])))
        return float(metrics.log_loss(self.labels[test], model.predict_proba(self.features[test])))

    def sweep(self, trials: int, seed: int, races: bool, search: Any = "auto") -> list[trimtab.StudyTrial]:
        """The trials that have a five-fold loss."""
        repeat = {"fold": FOLDS} if races else None
        study = trimtab.Study(SPACE, search=search, seed=seed, repeat=repeat, limits={"trials": trials})
        while True:
            try:
                run = study.ask()
            except trimtab.SpaceExhausted:
                return [trial for trial in study.trials if trial.state == "succeeded"]
            losses = [self.loss(**run.params)] if races else [self.loss(fold, **run.params) for fold in range(FOLDS)]
            study.tell(run, statistics.fmean(losses))


def losses_of(trials: list[trimtab.StudyTrial]) -> list[float]:
    return [trial.value for trial in trials if trial.value is not None]


def compare(name: str, task: Task, trials: int, seeds: int) -> None:
    median = statistics.median(losses_of(task.sweep(trials, 0, races=False, search="random")))
    sweeps: dict[str, list[list[trimtab.StudyTrial]]] = {"all": [], "raced": [], "raced, same points": []}
    fits = dict.fromkeys(sweeps, 0)
    for seed in range(seeds):
        for label, done in sweeps.items():
            task.fits = 0
            search: Any = "auto"
            if label == "raced, same points":
                search = {"name": "list", "points": [trial.params for trial in sweeps["all"][seed]]}
            done.append(task.sweep(trials, seed, label != "all", search))
            fits[label] += task.fits
    winners = {label: [min(losses_of(sweep)) for sweep in done] for label, done in sweeps.items()}
    lowest = min(min(losses) for losses in winners.values())
    for label, losses in winners.items():
        regrets = [(loss - lowest) / (median - lowest) for loss in losses]
        regret = f"{statistics.fmean(regrets):.3f} ({statistics.stdev(regrets) / seeds**0.5:.3f})"
        print(f"| {name} | {label} | {fits[label] / fits['all']:.0%} | {regret} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", nargs="+", default=["diabetes", "breast_cancer"])
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    print("| Data | Folds | Fits | Regret (standard error) |\n|---|---|---|---|")
    for name in options.data:
        compare(name, Task(name), options.trials, options.seeds)


if __name__ == "__main__":
    main()
