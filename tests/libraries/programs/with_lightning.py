"""Fits the line with Lightning: as the function `main`, or as a script with its parameters in JSON."""

import json
import os
import sys

import lightning as L
import line
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint, TQDMProgressBar
from torch.optim import lr_scheduler
from torch.utils.data import DataLoader, TensorDataset

SCHEDULERS = {
    "none": lambda optimizer: [],
    "decay": lambda optimizer: [lr_scheduler.ExponentialLR(optimizer, 0.5)],
    "plateau": lambda optimizer: [
        {"scheduler": lr_scheduler.ReduceLROnPlateau(optimizer, "max", 0.5, patience=0), "monitor": "val_loss"}
    ],
}


class Line(L.LightningModule):
    def __init__(self, params):
        super().__init__()
        self.params, self.weights = params, torch.nn.Parameter(torch.zeros(3))

    def loss(self, batch):
        return ((batch[0] @ self.weights - batch[1]) ** 2).mean()

    def training_step(self, batch):
        self.log("train_loss", self.loss(batch), on_step=False, on_epoch=True, sync_dist=True)
        return self.loss(batch)

    def validation_step(self, batch):
        self.log("val_loss", self.loss(batch), prog_bar=True, sync_dist=True)

    test_step = validation_step

    def on_train_epoch_start(self):
        if self.params.get("crashes") and self.current_epoch == 2 and os.environ["TRIMTAB_ATTEMPT"] == "0":
            raise RuntimeError("the first attempt ends here")
        group = self.trainer.optimizers[0].param_groups[0]
        self.log_dict({"lr": group["lr"], "decay": group["weight_decay"]})

    def on_train_epoch_end(self):
        self.log("rank", float(self.global_rank))

    def on_train_end(self):
        sys.stdout.write(f"\nrank {self.global_rank} trained {self.global_step} batches\n")

    def configure_optimizers(self):
        lr, decay = self.params["lr"], self.params.get("decay", 0.0)
        optimizer = torch.optim.SGD(self.parameters(), lr, momentum=self.params.get("momentum", 0), weight_decay=decay)
        return [optimizer], SCHEDULERS[self.params.get("schedule", "none")](optimizer)


def batches(part, size=16):
    table = TensorDataset(torch.tensor(line.ROWS), torch.tensor(line.labels(part)))
    return DataLoader(table, size)


def fit(params, callbacks, **restoring):
    if params.get("patience"):
        callbacks = [*callbacks, EarlyStopping("val_loss", patience=params["patience"])]
    if params.get("monitor"):
        callbacks = [*callbacks, ModelCheckpoint("kept", monitor="val_loss")]
    options = {"max_epochs": 4, "enable_progress_bar": False, "enable_checkpointing": "monitor" in params}
    options.update(params.get("trainer", {}))
    trainer = L.Trainer(accelerator="cpu", logger=False, enable_model_summary=False, callbacks=callbacks, **options)
    model = Line(params)
    trainer.fit(model, batches("train"), batches("val"), **restoring)
    if params.get("tests"):
        trainer.validate(model, batches("test"))
        trainer.test(model, batches("test"))
    if trainer.is_global_zero:
        sys.stdout.write(f"\nscored {line.loss(model.weights.detach())}\n")


def main(params):
    import trimtab.lightning

    reporter = trimtab.lightning.Reporter(checkpoint=params.get("saves", True))
    for _ in range(params.get("folds", 1)):
        fit(params, [reporter], ckpt_path=trimtab.lightning.restore())


if __name__ == "__main__":
    given = {"lr": float(sys.argv[2]), **json.loads(sys.argv[3])}
    if sys.argv[1] == "reporting":
        main(given)
    else:
        fit(given, [TQDMProgressBar()] if given["trainer"].get("enable_progress_bar") else [])
