"""Reports from Hugging Face's Trainer: `Trainer(callbacks=[trimtab.transformers.Reporter()])`."""

from __future__ import annotations

import os
import shutil
from typing import Any

from transformers import TrainerCallback

import trimtab


class Reporter(TrainerCallback):  # type: ignore[misc, unused-ignore]
    """Reports each evaluation, which is a step, and ends `train` when the trial is to stop.

    With `checkpoint=True` each has a checkpoint; continue with `train(resume_from_checkpoint=trimtab.restore())`.
    """

    def __init__(self, checkpoint: bool = False) -> None:
        self._saves = checkpoint
        self._step = trimtab.step()
        self._evaluated_at: int | None = None
        self._is_training = False
        self._unsent: dict[str, Any] = {}

    def on_train_begin(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        self._is_training = True

    def on_train_end(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        self._is_training = False

    def on_evaluate(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        if state.global_step != self._evaluated_at:  # several evaluation sets make one step
            self._step, self._evaluated_at = self._step + 1, state.global_step
        self._unsent.update(more["metrics"])
        if self._saves and self._is_training:
            control.should_save = True
        else:
            self._report(control)

    def on_save(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        if not self._unsent:
            return
        if args.should_save:
            with trimtab.checkpoint() as folder:
                saved = os.path.join(args.output_dir, f"checkpoint-{state.global_step}")
                shutil.copytree(saved, folder, dirs_exist_ok=True)
        self._report(control)

    def _report(self, control: Any) -> None:
        trimtab.report(self._unsent, step=self._step, exit=False)
        self._unsent = {}
        control.should_training_stop |= trimtab.should_stop()
