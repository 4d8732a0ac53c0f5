"""Stands for the program that a reader of the docs tunes. It takes any arguments, and reports what the docs name."""

import os

import trimtab


def main(_params):
    for step in range(trimtab.step() + 1, 4):
        score = 1 / (step + int(os.environ["TRIMTAB_TRIAL_ID"]))
        print(f"Epoch {step} val_acc: {score}")
        with trimtab.checkpoint():
            pass
        scores = dict.fromkeys(["loss", "val_acc", "accuracy", "eval.acc"], score)
        trimtab.report({**scores, "size_mb": 1, "latency_ms": 1, "recall": 1}, step=step)


if __name__ == "__main__":
    main(trimtab.params())
