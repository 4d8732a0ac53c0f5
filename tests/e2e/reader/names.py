"""What the docs' Python examples leave to the reader."""

from pathlib import Path


def train(*_batch, lr=0.1, **_params):
    return abs(lr - 0.01)


def train_one_epoch(*_params):
    return 0.5


def objective(trial):
    return trial.suggest_float("x", -1, 1) ** 2


def save(folder):
    Path(folder, "weights").write_text("1")


def load(folder):
    return Path(folder, "weights").read_text()
