"""Reports from PyTorch Lightning: `Trainer(callbacks=[trimtab.lightning.Reporter()])`."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

import trimtab

# The library has two names, whose classes do not mix.
if TYPE_CHECKING or "pytorch_lightning" not in sys.modules or "lightning.pytorch" in sys.modules:
    from lightning.pytorch.callbacks import EarlyStopping
else:
    from pytorch_lightning.callbacks import EarlyStopping

_FILE = "lightning.ckpt"


# As an EarlyStopping it is called after the module's own hooks, and so sees what they log.
class Reporter(EarlyStopping):  # type: ignore[misc, unused-ignore]
    """Reports all logged metrics after each epoch, which is a step, and ends `fit` when the trial is to stop.

    With `checkpoint=True` each report has a checkpoint; continue with `fit(..., ckpt_path=restore())`.
    """

    def __init__(self, checkpoint: bool = False) -> None:
        super().__init__(monitor="trimtab")
        self._saves = checkpoint

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        pass

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        if self._saves:
            with trimtab.checkpoint() as folder:
                trainer.save_checkpoint(os.path.join(folder, _FILE))
        trimtab.report(trainer.callback_metrics, step=trainer.current_epoch + 1, exit=False)
        trainer.should_stop |= trainer.strategy.reduce_boolean_decision(trimtab.should_stop(), all=False)


def restore() -> str | None:
    """The file to continue from, or None on a fresh start."""
    folder = trimtab.restore()
    return folder and os.path.join(folder, _FILE)
