"""Tunes a classifier, changes its data, and tunes it again in a quarter of the trials. Needs scikit-learn."""

import sys
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.svm import SVC

import trimtab

SPACE = {
    "C": {"type": "float", "low": 1e-3, "high": 1e3, "log": True},
    "gamma": {"type": "float", "low": 1e-7, "high": 1e1, "log": True},
    "kernel": ["rbf", "sigmoid"],
}


def write_data(count: int, noise: float) -> None:
    images, labels = load_digits(return_X_y=True)
    noisy = images + np.random.default_rng(0).normal(0, noise, images.shape)
    np.savez("digits.npz", images=noisy[:count], labels=labels[:count])


def accuracy(params: dict[str, Any]) -> float:
    data = np.load("digits.npz")
    images, labels = data["images"], data["labels"]
    return float(SVC(**params).fit(images[::2], labels[::2]).score(images[1::2], labels[1::2]))


def tune(label: str, trials: int, **options: Any) -> trimtab.Result:
    result = trimtab.tune(accuracy, SPACE, goal="maximize", trials=trials, seed=0, progress=False, **options)
    assert result.best is not None
    print(f"{label}, {trials} trials give an accuracy of {result.best.value:.3f}")
    return result


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 24
    write_data(count=600, noise=1)
    tune("On the first data", trials, fresh=True)

    # The old accuracies say nothing exact about the new data, so without retune=True this call would be refused.
    write_data(count=1200, noise=3)
    again = tune("On new data, with what those taught", max(1, trials // 4), retune=True)
    for prior in again.priors:
        print(f"  {prior['name']} is trusted {prior['trust']:.0%}")

    tune("On the new data from a cold start", trials, name="cold", fresh=True)
