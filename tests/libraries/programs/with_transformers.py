"""Fits the line with Hugging Face's Trainer: as the function `main`, or as a script with its parameters in JSON."""

import json
import os
import sys

import line
import torch
from transformers import EarlyStoppingCallback, Trainer, TrainerCallback, TrainingArguments


class Line(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.zeros(3))

    def forward(self, x, labels):
        return {"loss": ((x @ self.weights - labels) ** 2).mean(), "logits": x @ self.weights}


class Crasher(TrainerCallback):
    def on_step_begin(self, args, state, control, **more):
        if state.global_step == 9 and os.environ["TRIMTAB_ATTEMPT"] == "0":
            raise RuntimeError("the first attempt ends here")


class Printer(TrainerCallback):
    def on_step_begin(self, args, state, control, optimizer, **more):
        decays = [group["weight_decay"] for group in optimizer.param_groups]
        sys.stdout.write(f"\nsettings {json.dumps([state.global_step, optimizer.param_groups[0]['lr'], decays])}\n")

    def on_train_end(self, args, state, control, **more):
        sys.stdout.write(f"\nrank {args.process_index} trained {state.global_step} batches\n")


def examples(part):
    return [
        {"x": x, "labels": y} for x, y in zip(torch.tensor(line.ROWS), torch.tensor(line.labels(part)), strict=True)
    ]


def make_trainer(params, model, callbacks):
    """An epoch has 4 batches."""
    options = {
        "num_train_epochs": 4,
        "per_device_train_batch_size": 16,
        "per_device_eval_batch_size": 16,
        "learning_rate": params["lr"],
        "weight_decay": params.get("decay", 0.0),
        "lr_scheduler_type": "constant",
        "eval_strategy": "epoch",
        "save_strategy": "no",
        **params.get("arguments", {}),
    }
    arguments = TrainingArguments(**options, report_to="none", disable_tqdm=True, use_cpu=True)
    sets = {part: examples(part) for part in params["sets"]} if "sets" in params else examples("val")
    if params.get("patience"):
        callbacks = [*callbacks, EarlyStoppingCallback(params["patience"])]
    return Trainer(model, arguments, train_dataset=examples("train"), eval_dataset=sets, callbacks=callbacks)


def fit(params, make_callbacks, restore=None):
    model = Line()
    trainer = make_trainer(params, model, [*make_callbacks(), Printer()])
    if params.get("crashes"):
        trainer.add_callback(Crasher())
    for call in params.get("before", []):
        trainer.evaluate(examples(call))
    trainer.train(resume_from_checkpoint=restore)
    for call in params.get("after", []):
        if call == "another trainer":
            make_trainer(params, model, make_callbacks()).evaluate(examples("test"))
        elif call == "prefixed":
            trainer.evaluate(examples("test"), metric_key_prefix="test")
        else:
            trainer.evaluate(examples(call))
    if trainer.is_world_process_zero():
        sys.stdout.write(f"\nleft {json.dumps(sorted(os.listdir(trainer.args.output_dir)))}\n")
        sys.stdout.write(f"\nscored {line.loss(model.weights.detach())}\n")


def main(params):
    import trimtab.transformers

    if params.get("plain"):
        fit(params, list)
        return {"eval_loss": 0}
    for _ in range(params.get("folds", 1)):
        fit(params, lambda: [trimtab.transformers.Reporter(checkpoint=params.get("saves", True))], trimtab.restore())
    return None


if __name__ == "__main__":
    given = {"lr": float(sys.argv[2]), **json.loads(sys.argv[3])}
    if sys.argv[1] == "reporting":
        main(given)
    else:
        fit(given, list)
