"""Each callback in its real library, under a scheduler that stops trials and one that pauses and continues them."""

import pytest

# Trial 0 learns, and trial 1 hardly does.
SPACE = {"lr": [0.1, 1e-6]}
STOPPING = {"name": "median", "delay": 2, "min_peers": 1}
PAUSING = {"name": "hyperband", "min_step": 2, "max_step": 4, "reduction_factor": 2}

TABLE = """
import numpy, trimtab
rows = numpy.random.default_rng(0).normal(size=(200, 3))
labels = rows.sum(axis=1)
"""
XGBOOST = """
import xgboost
def main(params):
    table = xgboost.DMatrix(rows, labels)
    log = {}
    model = xgboost.train({"eta": params["lr"]}, table, 4, evals=[(table, "val")], evals_result=log,
                          callbacks=[trimtab.xgboost.Reporter()])
    print("trained", model.num_boosted_rounds(), log["val"]["rmse"][-1])
"""
LIGHTGBM = """
import lightgbm
def main(params):
    table, log = lightgbm.Dataset(rows, labels), {}
    model = lightgbm.train({"learning_rate": params["lr"]}, table, 4, valid_sets=[table.create_valid(rows, labels)],
                           valid_names=["val"],
                           callbacks=[trimtab.lightgbm.Reporter(), lightgbm.record_evaluation(log)])
    print("trained", model.num_trees(), log["val"]["l2"][-1])
"""
LIGHTNING = """
import torch, LIBRARY as L
batches = [(torch.tensor(rows).float(), torch.tensor(labels).float())]
class Line(L.LightningModule):
    def __init__(self, lr):
        super().__init__()
        self.lr, self.weights = lr, torch.nn.Parameter(torch.zeros(3))
    def training_step(self, batch):
        return ((batch[0] @ self.weights - batch[1]) ** 2).mean()
    def validation_step(self, batch):
        self.log("val_loss", self.training_step(batch), batch_size=1)
    def on_train_epoch_end(self):
        self.log("epochs_done", self.current_epoch + 1.0)
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.lr)
def main(params):
    trainer = L.Trainer(max_epochs=4, logger=False, enable_checkpointing=False, enable_progress_bar=False,
                        accelerator="cpu", callbacks=[trimtab.lightning.Reporter(checkpoint=params["saves"])])
    loader = torch.utils.data.DataLoader(batches, batch_size=None)
    trainer.fit(Line(params["lr"]), loader, loader, ckpt_path=trimtab.lightning.restore())
    assert trainer.callback_metrics["epochs_done"] == trainer.current_epoch
    print("trained", trainer.current_epoch, float(trainer.callback_metrics["val_loss"]))
"""
TRANSFORMERS = """
import os, torch
from transformers import Trainer, TrainingArguments
examples = [{"x": torch.tensor(row).float(), "labels": torch.tensor(label).float()} for row, label in zip(rows, labels)]
class Line(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.zeros(3))
    def forward(self, x, labels):
        return {"loss": ((x @ self.weights - labels) ** 2).mean(), "logits": x @ self.weights}
def main(params):
    arguments = TrainingArguments(os.environ["TRIMTAB_TRIAL_DIR"], num_train_epochs=4, learning_rate=params["lr"],
                                  per_device_train_batch_size=100, eval_strategy="epoch", save_strategy="no",
                                  report_to="none", disable_tqdm=True, use_cpu=True)
    trainer = Trainer(Line(), arguments, train_dataset=examples, eval_dataset=examples,
                      callbacks=[trimtab.transformers.Reporter(checkpoint=params["saves"])])
    trainer.train(resume_from_checkpoint=trimtab.restore())
    losses = [entry["eval_loss"] for entry in trainer.state.log_history if "eval_loss" in entry]
    print("trained", round(trainer.state.epoch), losses[-1])
"""
PROGRAMS = {
    "xgboost": (XGBOOST, "val.rmse"),
    "lightgbm": (LIGHTGBM, "val.l2"),
    "lightning": (LIGHTNING.replace("LIBRARY", "lightning"), "val_loss"),
    "pytorch_lightning": (LIGHTNING.replace("LIBRARY", "pytorch_lightning"), "val_loss"),
    "transformers": (TRANSFORMERS, "eval_loss"),
}


def run(project, library, scheduler, saves):
    source, metric = PROGRAMS[library]
    project.write("train.py", TABLE + source)
    space, objective = {**SPACE, "saves": saves}, {"metric": metric, "goal": "minimize"}
    project.sweep(function="train:main", space=space, objective=objective, search="grid", scheduler=scheduler)
    project.run()
    return sorted(project.trials(), key=lambda trial: -trial["params"]["lr"])


def told_by_the_library(project, trial):
    """How many steps it trained, and its last value."""
    log = project.cli("logs", trial["id"]).stdout
    assert "imports the function anew" not in log
    steps, value = [line for line in log.splitlines() if line.startswith("trained")][-1].split()[1:]
    return int(steps), pytest.approx(float(value))


@pytest.mark.parametrize("library", PROGRAMS)
def test_every_step_is_reported_and_a_stopped_training_returns(project, library):
    good, bad = run(project, library, STOPPING, saves=False)
    assert (good["state"], bad["state"]) == ("succeeded", "stopped"), bad["reason"]
    assert [report["step"] for report in project.json("metrics", good["id"])] == [1, 2, 3, 4]
    assert told_by_the_library(project, good) == (4, good["value"])
    assert told_by_the_library(project, bad) == (2, bad["value"])
    assert good["metrics"].get("epochs_done", 4) == 4


@pytest.mark.parametrize("library", ["lightning", "transformers"])
def test_a_paused_training_continues_from_its_checkpoint(project, library):
    good, _ = run(project, library, PAUSING, saves=True)
    assert [attempt["from_step"] for attempt in good["attempts"]] == [0, 2]
    curve = [report["metrics"][PROGRAMS[library][1]] for report in project.json("metrics", good["id"])]
    assert len(curve) == 4 and curve == sorted(set(curve), reverse=True)
    assert told_by_the_library(project, good) == (4, good["value"])
