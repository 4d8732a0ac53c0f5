"""Lightning's and Transformers' own ways to log to W&B, in scripts that know nothing of trimtab."""

import json

import pytest
from harness import Project
from wandb_support import isolate

LIGHTNING = """
    import lightning, torch
    from lightning.pytorch.loggers import WandbLogger

    class Line(lightning.LightningModule):
        def __init__(self, lr):
            super().__init__()
            self.save_hyperparameters()
            self.weight = torch.nn.Parameter(torch.zeros(()))
        def training_step(self, batch):
            self.log("train/loss", loss := (self.weight - 1) ** 2)
            return loss
        def validation_step(self, batch):
            self.log("eval/loss", (self.weight - 1) ** 2, batch_size=1)
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), self.hparams.lr)

    logger = WandbLogger(project="mine")
    logger.experiment.log({"tensor": torch.ones(1, requires_grad=True), "matrix": torch.ones(9, 9)})
    trainer = lightning.Trainer(max_epochs=3, logger=logger, log_every_n_steps=1, enable_progress_bar=False)
    trainer.fit(Line(logger.experiment.config.lr), [0, 1], [0])
    print("score", trainer.callback_metrics["eval/loss"].item())
"""
TRANSFORMERS = """
    import torch, wandb
    from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments

    wandb.init()
    wandb.log({"tensor": torch.ones(1, requires_grad=True)})
    torch.manual_seed(0)
    rows = [{"input_ids": tokens, "labels": tokens[0] % 2} for tokens in torch.randint(1, 9, (16, 4))]
    config = BertConfig(vocab_size=9, hidden_size=12, intermediate_size=12, num_hidden_layers=1)
    options = {"num_train_epochs": 3, "eval_strategy": "epoch", "report_to": "wandb", "learning_rate": wandb.config.lr}
    model = BertForSequenceClassification(config)
    trainer = Trainer(model, TrainingArguments("output", **options), train_dataset=rows, eval_dataset=rows)
    trainer.train()
    print("score", trainer.state.log_history[-2]["eval_loss"])
"""


@pytest.mark.parametrize("script", [LIGHTNING, TRANSFORMERS], ids=["lightning", "transformers"])
def test_each_evaluation_is_a_step_and_the_last_is_the_value(project: Project, script: str) -> None:
    isolate(project).write("train.py", script)
    parameters = {"lr": {"value": 0.01}}
    config = {"program": "train.py", "method": "grid", "metric": {"name": "eval/loss"}, "parameters": parameters}
    project.write("sweep.yaml", json.dumps(config))
    project.run()
    (trial,) = project.trials()
    assert (trial["state"], trial["step"], trial["metrics"]["tensor"]) == ("succeeded", 3, 1)
    assert f"score {trial['value']}\n" in project.cli("logs", "sweep.yaml", 0).stdout
