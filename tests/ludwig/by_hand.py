"""Uses Ludwig without trimtab. It answers questions.json, whose keys name the functions here, in answers.json."""

import json
import tempfile
from pathlib import Path

import torch
from ludwig.api import LudwigModel
from ludwig.train import cli


def train(config):
    """The statistics of `ludwig train`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        arguments = ["--config", f"{folder}/config.json", "--dataset", "train.csv", "--output_directory", folder]
        cli([*arguments, "--backend", "local", "--skip_save_processed_input", "--logging_level", "error"])
        return json.loads(next(Path(folder).glob("*/training_statistics.json")).read_text())


def evaluate(checkpoint):
    """The metrics of a saved model on the validation split."""
    model = LudwigModel.load(checkpoint, backend="local")
    return model.evaluate(model.preprocess("train.csv").validation_set)[0]


def trainer_state(checkpoint):
    """The settings with which the checkpoint's last step was trained."""
    state = torch.load(Path(checkpoint, "trainer_state.pt"), weights_only=False)
    progress = json.loads(state["progress"])
    return {
        "lr": state["optimizer"]["param_groups"][0]["lr"],
        **{key: progress[key] for key in ("batch_size", "epoch")},
    }


questions = json.loads(Path("questions.json").read_text())
answers = {name: [globals()[name](one) for one in asked] for name, asked in questions.items()}
Path("answers.json").write_text(json.dumps(answers))
