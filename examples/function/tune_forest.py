"""Tunes a forest on scikit-learn's digits from Python. Run it again with more trials, and it continues."""

import sys
from typing import Any

from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_val_score

import trimtab

images, labels = load_digits(return_X_y=True)


def forest(params: dict[str, Any]) -> float:
    model = ExtraTreesClassifier(n_estimators=20, random_state=0, **params)
    return float(cross_val_score(model, images, labels, cv=3).mean())


if __name__ == "__main__":
    space = {
        "max_features": {"type": "float", "low": 0.02, "high": 1, "log": True},
        "min_samples_leaf": {"type": "int", "low": 1, "high": 20},
        "criterion": ["gini", "entropy"],
    }
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    result = trimtab.tune(forest, space, metric="accuracy", goal="maximize", trials=trials, concurrency=2, seed=0)
    print(result.best)
