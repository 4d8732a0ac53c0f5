"""The sweep of examples/digits from start to end: trimtab.tune beside Optuna with two processes and SQLite.

PYTHONPATH=python python bench/digits_sweep.py [--seeds N] [--trials N]

Both train with the same code, two trials at a time, with TPE and successive halving at 1, 3 and 9 of 27 epochs.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

EPOCHS = 27
STORAGE = "sqlite:///optuna.db"


def accuracies(params: dict[str, Any]) -> Iterator[float]:
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split
    from sklearn.neural_network import MLPClassifier

    images, labels = load_digits(return_X_y=True)
    train_images, held_images, train_labels, held_labels = train_test_split(
        images / 16, labels, test_size=0.25, stratify=labels, random_state=0
    )
    model = MLPClassifier(
        hidden_layer_sizes=[params["width"]],
        solver=params["optimizer"],
        learning_rate_init=params["lr"],
        momentum=params.get("momentum", 0.9),
        alpha=params["weight_decay"],
        batch_size=params["batch_size"],
        random_state=0,
    )
    for _ in range(EPOCHS):
        model.partial_fit(train_images, train_labels, classes=range(10))
        yield model.score(held_images, held_labels)


def with_trimtab(trials: int, seed: int) -> list[tuple[int, float]]:
    """The epochs and the last accuracy of each trial."""
    import trimtab

    space = {
        "lr": {"type": "float", "low": 1e-4, "high": 0.3, "log": True},
        "width": {"type": "int", "low": 16, "high": 256, "step": 16},
        "batch_size": [16, 32, 64, 128],
        "weight_decay": {"type": "float", "low": 1e-6, "high": 1, "log": True},
        "optimizer": ["adam", "sgd"],
        "momentum": {"type": "float", "low": 0, "high": 0.99, "when": {"optimizer": "sgd"}},
    }
    scheduler = {"name": "asha", "max_step": EPOCHS}
    result = trimtab.tune(
        accuracies, space, goal="maximize", trials=trials, concurrency=2, search="tpe", scheduler=scheduler, seed=seed
    )
    return [(trial.step, trial.value or 0) for trial in result.trials]


def with_optuna(trials: int, seed: int) -> list[tuple[int, float]]:
    import optuna

    def objective(trial: optuna.Trial) -> float:
        trial.suggest_float("lr", 1e-4, 0.3, log=True)
        trial.suggest_int("width", 16, 256, step=16)
        trial.suggest_categorical("batch_size", [16, 32, 64, 128])
        trial.suggest_float("weight_decay", 1e-6, 1, log=True)
        if trial.suggest_categorical("optimizer", ["adam", "sgd"]) == "sgd":
            trial.suggest_float("momentum", 0, 0.99)
        for epoch, accuracy in enumerate(accuracies(trial.params), start=1):
            trial.report(accuracy, epoch)
            if epoch < EPOCHS and trial.should_prune():
                raise optuna.TrialPruned
        return accuracy

    optuna.create_study(study_name="digits", storage=STORAGE, direction="maximize")
    second = os.fork()  # the cheapest way to a second process
    study = optuna.load_study(
        study_name="digits",
        storage=STORAGE,
        sampler=optuna.samplers.TPESampler(seed=2 * seed + (second == 0)),
        pruner=optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=3),
    )
    while len(study.get_trials(deepcopy=False)) < trials:
        study.optimize(objective, n_trials=1)
    if second == 0:
        os._exit(0)
    os.waitpid(second, 0)
    return [(trial.last_step or 0, trial.value or 0) for trial in study.trials]


def measure(side: str, trials: int, seed: int) -> tuple[float, int, float]:
    """The seconds of the whole program, the epochs that it trained, and its best accuracy."""
    search_path = os.pathsep.join(map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    env = {**os.environ, "PYTHONPATH": search_path, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    words = [sys.executable, os.path.abspath(__file__), f"--side={side}", f"--trials={trials}", f"--seeds={seed}"]
    with tempfile.TemporaryDirectory(dir=".", prefix="digits-") as folder:
        began = time.perf_counter()
        done = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - began
        if done.returncode != 0:
            sys.exit(f"{side} failed:\n{done.stderr}")
        epochs, values = zip(*json.loads(Path(folder, "trials.json").read_text()), strict=True)
    return seconds, sum(epochs), max(values)


def main() -> None:
    sides = {"trimtab": with_trimtab, "Optuna": with_optuna}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5, help="each figure is the median over this many")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--side", choices=sides, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        Path("trials.json").write_text(json.dumps(sides[options.side](options.trials, options.seeds)))
        return

    runs = [{side: measure(side, options.trials, seed) for side in sides} for seed in range(options.seeds)]
    print("| | Seconds | Epochs trained | Best accuracy |\n|---|---|---|---|")
    for side in sides:
        seconds, epochs, best = map(statistics.median, zip(*(run[side] for run in runs), strict=True))
        print(f"| {side} | {seconds:.1f} | {epochs:.0f} | {best:.4f} |")


if __name__ == "__main__":
    main()
